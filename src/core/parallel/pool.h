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

#include "core/parallel/job.h"
#include "core/status.h"

/* A `thread_count` of 0 gives one for each big core. If workers cannot be started, the pool has fewer threads. One
 * thread gives NULL, which every function here accepts. */
xgr_status xgr_pool_create(size_t thread_count, pthreadpool_t* out_pool, xgr_error* error);

/* The same on the host's threads, if it has a `run`. The pool then starts none, and its loops wait for the host. */
xgr_status xgr_pool_create_on(xgr_host_threads host, size_t thread_count, pthreadpool_t* out_pool, xgr_error* error);
void xgr_pool_destroy(pthreadpool_t pool);

/* The most that a loop uses, with the caller's. It never changes. */
size_t xgr_pool_thread_count(pthreadpool_t pool);

/* One of these ends a series of loops. The first lets the workers sleep; after the second they spin for two
 * milliseconds, as they do between loops. */
void xgr_pool_rest(pthreadpool_t pool);
void xgr_pool_stand_by(pthreadpool_t pool);

/* Stands for task(context, 0, 0, count). All ranges run in the caller's floating-point mode and under its watch
 * (core/parallel/cancel.h): once that is cancelled, no further range starts. */
void xgr_pool_run(pthreadpool_t pool, const xgr_pool_loop* loop);

#endif
