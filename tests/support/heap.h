/* An allocator that counts its blocks, and can be made to fail. It serves one thread at a time. */
#ifndef XGR_TESTS_SUPPORT_HEAP_H
#define XGR_TESTS_SUPPORT_HEAP_H

#include "xgr/types.h"

typedef struct xgr_test_heap {
  size_t fail_at;     /* The allocation that fails, counting from 1. 0: none does. */
  bool keeps_failing; /* Every later one fails too. */
  size_t limit;       /* On `live_size`. 0: none. */
  size_t allocations;
  size_t live_blocks;
  size_t live_size;
  bool did_fail;
} xgr_test_heap;

xgr_allocator xgr_test_allocator(xgr_test_heap* heap);

/* Gives XNNPACK a heap of this kind, which it returns. It must come before any other use of XNNPACK. */
xgr_test_heap* xgr_test_heap_of_xnnpack(void);

#endif
