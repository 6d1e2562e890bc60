#include "support/heap.h"

#include <stdlib.h>

static void* reallocate(void* context, void* block, size_t size) {
  xgr_test_heap* heap = context;
  if (size == 0) {
    heap->live_blocks -= block != NULL;
    free(block);
    return NULL;
  }
  if (++heap->allocations == heap->fail_at || (heap->did_fail && heap->keeps_failing)) {
    heap->did_fail = true;
    return NULL;
  }
  heap->live_blocks += block == NULL;
  return realloc(block, size);
}

xgr_allocator xgr_test_allocator(xgr_test_heap* heap) { return (xgr_allocator){heap, reallocate}; }
