#include "memory/spans.h"

#include "core/numbers.h"

static xgr_span span_of(const void* data, size_t size) {
  return (xgr_span){(uintptr_t)data, (uintptr_t)data + xgr_min_size(size, UINTPTR_MAX - (uintptr_t)data)};
}

void xgr_spans_add(xgr_spans* spans, const void* data, size_t size) {
  if (size > 0) {
    spans->items[spans->count++] = span_of(data, size);
  }
}

/* Puts `span` at `at` or below it, in a heap that has the latest beginning on top. */
static void sink(xgr_span* heap, size_t count, size_t at, xgr_span span) {
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && heap[child + 1].begin > heap[child].begin;
    if (heap[child].begin <= span.begin) {
      break;
    }
    heap[at] = heap[child];
  }
  heap[at] = span;
}

/* By heapsort, since qsort may allocate. Each span then ends where the furthest so far does. */
void xgr_spans_sort(xgr_spans* spans) {
  xgr_span* items = spans->items;
  for (size_t i = spans->count / 2; i-- > 0;) {
    sink(items, spans->count, i, items[i]);
  }
  for (size_t i = spans->count; i-- > 1;) {
    const xgr_span last = items[i];
    items[i] = items[0];
    sink(items, i, 0, last);
  }
  for (size_t i = 1; i < spans->count; i++) {
    items[i].end = xgr_max_size(items[i].end, items[i - 1].end);
  }
}

bool xgr_spans_overlap(const xgr_spans* spans, const void* data, size_t size) {
  const xgr_span asked = span_of(data, size);
  size_t earlier = 0; /* How many begin before it ends. */
  for (size_t limit = spans->count; earlier < limit;) {
    const size_t middle = earlier + (limit - earlier) / 2;
    if (spans->items[middle].begin < asked.end) {
      earlier = middle + 1;
    } else {
      limit = middle;
    }
  }
  return size > 0 && earlier > 0 && spans->items[earlier - 1].end > asked.begin;
}
