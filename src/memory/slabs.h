/* An allocator that lays blocks end to end on huge pages. Weights are read from start to end in every run, and small
 * pages would cost them a miss in the TLB every 4 KiB. A slab is freed with the last of its blocks. Thread-safe. */
#ifndef XGR_MEMORY_SLABS_H
#define XGR_MEMORY_SLABS_H

#include "core/allocator.h"
#include "core/os/system.h"
#include "core/os/threads.h"

typedef struct xgr_slabs {
  xgr_mutex mutex;
  struct xgr_slab* current;
  size_t live_size;
} xgr_slabs;

void xgr_slabs_init(xgr_slabs* slabs);

/* Every block must have been freed. */
void xgr_slabs_destroy(xgr_slabs* slabs);

/* Gives back the rest of the huge page that the last block ends in. */
void xgr_slabs_trim(xgr_slabs* slabs);

/* Its memory comes from the C library. */
xgr_allocator xgr_slabs_allocator(xgr_slabs* slabs);

#endif
