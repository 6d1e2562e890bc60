/* Places buffers of known size and lifetime in one arena, so that no two that are live together overlap. */
#ifndef XGR_MEMORY_PLACEMENT_H
#define XGR_MEMORY_PLACEMENT_H

#include "core/allocator.h"

/* Live from `first_step` to `last_step` inclusive. */
typedef struct xgr_interval {
  size_t size;
  size_t offset; /* Set by placing: a multiple of XGR_ALIGNMENT, with XGR_OVERREAD free bytes after the buffer. */
  uint32_t first_step;
  uint32_t last_step;
} xgr_interval;

typedef struct xgr_placement {
  size_t size;        /* Of the arena. */
  size_t lower_bound; /* The most bytes that are live at one step, padding included. No placement can need less. */
} xgr_placement;

/* The intervals must be in order of `first_step`, and each size within XGR_MAX_TENSOR_SIZE.
 * Takes time O((n + pairs that are live together) log n), with a cap that costs memory instead. */
xgr_status xgr_place_intervals(xgr_allocator allocator, xgr_interval* intervals, size_t count,
                               xgr_placement* out_placement, xgr_error* error);

#endif
