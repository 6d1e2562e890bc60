/* Parallel loops over a thread pool. */
#ifndef XGR_CORE_PARALLEL_PARALLEL_H
#define XGR_CORE_PARALLEL_PARALLEL_H

#include "core/parallel/cancel.h"
#include "core/parallel/pool.h"
#include "xgr/types.h"

/* More threads than this get their work in finer pieces, as they are likelier to differ in speed. */
enum { XGR_FEW_THREADS = 2 };

/* Stands for task(context, 0, 0, count), cut into ranges. `item_cost` is roughly the simple operations or the
 * elements moved for one item; a loop too small to repay waking a thread stays on the caller's. In a run that has been
 * cancelled the remaining ranges are skipped, so what follows a loop must be safe whatever its results hold. */
void xgr_parallel_for(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context);

/* The `item_cost` for a task that gains from long ranges and asks xgr_is_cancelled itself: the loop is then cut only to
 * share it among threads. */
size_t xgr_cost_for_long_ranges(size_t count, size_t item_cost);

#endif
