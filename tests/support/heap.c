#define _POSIX_C_SOURCE 200809L

#include "support/heap.h"

#include <malloc.h>
#include <stdlib.h>

#include "runners/xnnpack/heap.h"

static size_t size_of(void* block) { return block != NULL ? malloc_usable_size(block) : 0; }

static bool refuses(xgr_test_heap* heap, size_t size) {
  const bool fails = ++heap->allocations == heap->fail_at || (heap->did_fail && heap->keeps_failing) ||
                     (heap->limit != 0 && (size > heap->limit || heap->live_size > heap->limit - size));
  heap->did_fail |= fails;
  return fails;
}

static void* count(xgr_test_heap* heap, void* block) {
  heap->live_blocks += block != NULL;
  heap->live_size += size_of(block);
  return block;
}

static void* discount(xgr_test_heap* heap, void* block) {
  heap->live_blocks -= block != NULL;
  heap->live_size -= size_of(block);
  return block;
}

static void release(void* heap, void* block) { free(discount(heap, block)); }

static void* reallocate(void* heap, void* block, size_t size) {
  if (size == 0) {
    release(heap, block);
    return NULL;
  }
  return refuses(heap, size) ? NULL : count(heap, realloc(discount(heap, block), size));
}

xgr_allocator xgr_test_allocator(xgr_test_heap* heap) { return (xgr_allocator){heap, reallocate}; }

/* XNNPACK needs no block of size 0, so that never fails. */
static void* allocate(void* heap, size_t size) {
  return size > 0 ? reallocate(heap, NULL, size) : count(heap, malloc(1));
}

static void* allocate_aligned(void* heap, size_t alignment, size_t size) {
  void* block = NULL;
  return !refuses(heap, size) && posix_memalign(&block, alignment, size) == 0 ? count(heap, block) : NULL;
}

xgr_test_heap* xgr_test_heap_of_xnnpack(void) {
  static xgr_test_heap heap;
  static const struct xnn_allocator allocator = {&heap, allocate, reallocate, release, allocate_aligned, release};
  xgr_xnn_use_heap(&allocator);
  return &heap;
}
