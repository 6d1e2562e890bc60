#include "runners/xnnpack/heap.h"

#include <stdlib.h>

#include "core/os/system.h"

static const struct xnn_allocator* other_heap;
static _Thread_local bool has_failed;

static void* noted(void* block, size_t size) {
  has_failed = has_failed || (block == NULL && size > 0);
  return block;
}

static void* allocate(void* context, size_t size) {
  (void)context;
  return noted(other_heap != NULL ? other_heap->allocate(other_heap->context, size) : malloc(size), size);
}

static void* reallocate(void* context, void* block, size_t size) {
  (void)context;
  return noted(other_heap != NULL ? other_heap->reallocate(other_heap->context, block, size) : realloc(block, size),
               size);
}

static void* allocate_aligned(void* context, size_t alignment, size_t size) {
  (void)context;
  return noted(other_heap != NULL ? other_heap->aligned_allocate(other_heap->context, alignment, size)
                                  : xgr_system_allocate_aligned(alignment, size),
               size);
}

static void release(void* context, void* block) {
  (void)context;
  if (other_heap != NULL) {
    other_heap->deallocate(other_heap->context, block);
  } else {
    free(block);
  }
}

static void release_aligned(void* context, void* block) {
  if (other_heap != NULL) {
    release(context, block);
  } else {
    xgr_system_free_aligned(block);
  }
}

enum xnn_status xgr_xnn_start(void) {
  static const struct xnn_allocator watched = {NULL, allocate, reallocate, release, allocate_aligned, release_aligned};
  return xnn_initialize(&watched);
}

void xgr_xnn_use_heap(const struct xnn_allocator* heap) { other_heap = heap; }

bool xgr_xnn_ran_out_of_memory(void) {
  const bool answer = has_failed;
  has_failed = false;
  return answer;
}
