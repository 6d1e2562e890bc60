/* Starts XNNPACK, and watches its allocations. When the zero buffer of a padded convolution cannot be allocated,
 * XNNPACK reports success and leaves the operator out, so its status alone cannot be trusted. */
#ifndef XGR_RUNNERS_XNNPACK_HEAP_H
#define XGR_RUNNERS_XNNPACK_HEAP_H

#include <xnnpack.h>

/* May be called any number of times, from any thread. */
enum xnn_status xgr_xnn_start(void);

/* For tests: XNNPACK's memory comes from `heap` rather than the C library. It must come before any start. */
void xgr_xnn_use_heap(const struct xnn_allocator* heap);

/* Whether one of XNNPACK's allocations has failed on this thread since it last asked. */
bool xgr_xnn_ran_out_of_memory(void);

#endif
