/* Parallel loops over a thread pool. */
#ifndef XGR_CORE_PARALLEL_H
#define XGR_CORE_PARALLEL_H

#include <pthreadpool.h>

#include "core/status.h"
#include "xgr/types.h"

/* A `thread_count` of 0 asks the system. One thread gives NULL, which every function here accepts. */
xgr_status xgr_pool_create(size_t thread_count, pthreadpool_t* out_pool, xgr_error* error);
void xgr_pool_destroy(pthreadpool_t pool);
size_t xgr_pool_thread_count(pthreadpool_t pool);

/* Puts the workers to sleep. They would otherwise spin for tens of milliseconds, waiting for more. */
void xgr_pool_rest(pthreadpool_t pool);

/* Brackets a run. A pool's threads wait for each other by spinning, which costs a time slice at each loop once they
 * outnumber the cores. So if the runs in progress leave too few of `core_count`, this thread's loops stay on it. */
size_t xgr_claim_cores(pthreadpool_t pool, size_t core_count);
void xgr_release_cores(size_t claim);

/* `thread` is below xgr_pool_thread_count, and no two running tasks have the same: it can index scratch. */
typedef void xgr_task(const void* context, size_t thread, size_t begin, size_t end);

/* Stands for task(context, 0, 0, count), cut into ranges. `item_cost` is roughly the simple operations or the
 * elements moved for one item; a loop too small to repay waking a thread stays on the caller's. */
void xgr_parallel_for(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context);

/* The same with denormals flushed to zero, as in XNNPACK's tasks, for tuned float kernels. */
void xgr_parallel_for_flushed(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context);

#endif
