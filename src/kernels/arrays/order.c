/* A few of many keys are chosen with a heap. Otherwise all are sorted: by their bytes, or by merging if they are few.
 */
#include "kernels/arrays/order.h"

#include <stdbool.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel/cancel.h"

enum { LEAST_SHARE_SORTED = 16, SHORTEST_RUN = 8, LEAST_FOR_RADIX = 128, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static bool uses_heap(size_t count, size_t wanted) { return wanted <= count / LEAST_SHARE_SORTED; }

size_t xgr_order_room(size_t count, size_t wanted) { return uses_heap(count, wanted) ? wanted : 4 * count; }

static bool comes_first(const int64_t* keys, int64_t a, int64_t b) {
  return keys[a] > keys[b] || (keys[a] == keys[b] && a < b);
}

/* Puts `index` into the hole at `place` of a heap whose root is what comes last. */
static void sift_down(const int64_t* keys, int64_t* heap, size_t count, size_t place, int64_t index) {
  for (size_t child = 2 * place + 1; child < count; child = 2 * place + 1) {
    child += child + 1 < count && comes_first(keys, heap[child], heap[child + 1]);
    if (!comes_first(keys, index, heap[child])) {
      break;
    }
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = index;
}

static void choose_with_heap(int64_t* keys, size_t count, size_t wanted, int64_t* heap) {
  XGR_FOR_UNTIL_CANCELLED (i, 0, wanted) {
    sift_down(keys, heap, wanted, wanted - 1 - i, (int64_t)(wanted - 1 - i));
  }
  if (wanted > XGR_SPAN && xgr_is_cancelled()) {
    return; /* The heap may have holes. */
  }
  XGR_FOR_UNTIL_CANCELLED (i, wanted, count) {
    if (comes_first(keys, (int64_t)i, heap[0])) {
      sift_down(keys, heap, wanted, 0, (int64_t)i);
    }
  }
  XGR_FOR_UNTIL_CANCELLED (i, 1, wanted) {
    const size_t left = wanted - i;
    const int64_t last = heap[0];
    sift_down(keys, heap, left, 0, heap[left]);
    heap[left] = last;
  }
  memcpy(keys, heap, wanted * sizeof *heap);
}

/* The sorts below put ranks in rising order. Each takes the entries and as many spare ones, and returns whichever of
 * the two holds the result. */
typedef struct entry {
  uint64_t rank;
  int64_t index;
} entry;

static void sort_by_insertion(entry* entries, size_t count) {
  for (size_t i = 1; i < count; i++) {
    const entry next = entries[i];
    size_t place = i;
    for (; place > 0 && entries[place - 1].rank > next.rank; place--) {
      entries[place] = entries[place - 1];
    }
    entries[place] = next;
  }
}

static void merge(const entry* left, const entry* middle, const entry* end, entry* to) {
  const entry* right = middle;
  while (left < middle && right < end) {
    const bool takes_right = right->rank < left->rank;
    *to++ = *(takes_right ? right : left);
    right += takes_right;
    left += !takes_right;
  }
  memcpy(to, left < middle ? left : right, (size_t)((middle - left) + (end - right)) * sizeof *to);
}

static entry* sort_by_merging(entry* entries, entry* spare, size_t count) {
  for (size_t first = 0; first < count; first += SHORTEST_RUN) {
    sort_by_insertion(entries + first, xgr_min_size(count - first, SHORTEST_RUN));
  }
  for (size_t run = SHORTEST_RUN; run < count; run *= 2) {
    for (size_t first = 0; first < count; first += 2 * run) {
      merge(entries + first, entries + xgr_min_size(first + run, count), entries + xgr_min_size(first + 2 * run, count),
            spare + first);
    }
    entry* merged = spare;
    spare = entries;
    entries = merged;
  }
  return entries;
}

static void scatter_by_digit(const entry* entries, size_t count, unsigned shift, entry* to) {
  size_t places[DIGITS] = {0};
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    places[entries[i].rank >> shift & (DIGITS - 1)]++;
  }
  if (count > XGR_SPAN && xgr_is_cancelled()) {
    return; /* The counts may be short. */
  }
  for (size_t digit = 0, total = 0; digit < DIGITS; digit++) {
    const size_t size = places[digit];
    places[digit] = total;
    total += size;
  }
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    to[places[entries[i].rank >> shift & (DIGITS - 1)]++] = entries[i];
  }
}

/* Bits that no two ranks differ in are skipped: half of them, if the keys come from float32. */
static entry* sort_by_digits(entry* entries, entry* spare, size_t count) {
  uint64_t differing = 0;
  XGR_FOR_UNTIL_CANCELLED (i, 1, count) {
    differing |= entries[i].rank ^ entries[0].rank;
  }
  while (differing != 0) {
    const unsigned shift = (unsigned)__builtin_ctzll(differing);
    differing &= ~((uint64_t)(DIGITS - 1) << shift);
    scatter_by_digit(entries, count, shift, spare);
    entry* scattered = spare;
    spare = entries;
    entries = scattered;
  }
  return entries;
}

void xgr_order_largest(int64_t* keys, size_t count, size_t wanted, int64_t* room) {
  if (uses_heap(count, wanted)) {
    choose_with_heap(keys, count, wanted, room);
    return;
  }
  entry* entries = (entry*)room;
  bool is_sorted = true;
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    entries[i] = (entry){(uint64_t)keys[i] ^ INT64_MAX, (int64_t)i};
    is_sorted &= i == 0 || keys[i] <= keys[i - 1];
  }
  if (!is_sorted) {
    entries = (count < LEAST_FOR_RADIX ? sort_by_merging : sort_by_digits)(entries, entries + count, count);
  }
  XGR_FOR_UNTIL_CANCELLED (i, 0, wanted) {
    keys[i] = entries[i].index;
  }
}
