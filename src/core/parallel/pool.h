/* The thread pool, for our kernels and XNNPACK's alike. It is made for cores that are shared with other work:
 *
 * - The caller takes tasks itself, and would take them all. A worker joins a loop when it can, and is waited for only
 *   while it is inside one.
 * - Whoever waits spins for microseconds, then offers its core to others, and then sleeps.
 * - The threads measure the time that they are kept off their cores, and the pool uses fewer while that is much.
 * - A caller that finds the pool serving another runs its loop alone.
 * - The child of a fork starts workers of its own. */
#ifndef XGR_CORE_PARALLEL_POOL_H
#define XGR_CORE_PARALLEL_POOL_H

#include <pthreadpool.h>

#include "core/status.h"

/* A `thread_count` of 0 asks the system. If workers cannot be started, the pool has fewer threads. One thread gives
 * NULL, which every function here accepts. */
xgr_status xgr_pool_create(size_t thread_count, pthreadpool_t* out_pool, xgr_error* error);
void xgr_pool_destroy(pthreadpool_t pool);

/* The most that a loop uses, with the caller's. It never changes. */
size_t xgr_pool_thread_count(pthreadpool_t pool);

/* One of these ends a series of loops. The first lets the workers sleep; after the second they spin for two
 * milliseconds, as they do between loops. */
void xgr_pool_rest(pthreadpool_t pool);
void xgr_pool_stand_by(pthreadpool_t pool);

/* `thread` is below xgr_pool_thread_count, and no two running tasks of a loop have the same: it can index scratch. */
typedef void xgr_task(const void* context, size_t thread, size_t begin, size_t end);

typedef struct xgr_pool_loop {
  xgr_task* task;
  const void* context;
  size_t count;
  size_t ranges_alone;  /* How many it is cut into on one thread, */
  size_t ranges_shared; /* and on several. Both are from 1 to `count`. */
} xgr_pool_loop;

/* Stands for task(context, 0, 0, count). Each thread starts on a share of neighbouring ranges, and then takes from the
 * ends of the others'. All run in the caller's floating-point mode and under its watch (core/parallel/cancel.h): once
 * that is cancelled, no further range starts. */
void xgr_pool_run(pthreadpool_t pool, const xgr_pool_loop* loop);

#endif
