/* A loop as threads share it. Each has a share of neighbouring ranges, and then takes from the ends of the others', so
 * a slow or absent thread holds up no more than the range that it has begun. */
#ifndef XGR_CORE_PARALLEL_JOB_H
#define XGR_CORE_PARALLEL_JOB_H

#include <stdalign.h>

#include "core/parallel/cancel.h"
#include "xgr/types.h"

/* `thread` is below xgr_pool_thread_count, and no two running tasks of a loop have the same: it can index scratch. */
typedef void xgr_task(const void* context, size_t thread, size_t begin, size_t end);

typedef struct xgr_pool_loop {
  xgr_task* task;
  const void* context;
  size_t count;
  size_t ranges_alone;  /* How many it is cut into on one thread, */
  size_t ranges_shared; /* and on several. Both are from 1 to `count`. */
  size_t most_joined;   /* Up to so many of the latter go as one, while plenty are left. At least 1. */
} xgr_pool_loop;

/* Words that different threads write lie this far apart. */
enum { XGR_SHARING_DISTANCE = 128 };

typedef struct xgr_share {
  alignas(XGR_SHARING_DISTANCE) _Atomic uint64_t left; /* The first range in the low half, and their end in the high. */
} xgr_share;

typedef struct xgr_job {
  xgr_task* task;
  const void* context;
  size_t count;
  xgr_activity* activity;
  xgr_share* shares;
  uint32_t range_count, most_joined;
  uint32_t width;
  xgr_float_mode mode;
} xgr_job;

typedef struct xgr_ranges {
  uint32_t first, count;
} xgr_ranges;

void xgr_run_alone(const xgr_pool_loop* loop, xgr_watch watch);

/* Gives out the loop's ranges among `width` shares. The job has the caller's watch and floating-point mode. */
xgr_job xgr_job_make(const xgr_pool_loop* loop, xgr_share* shares, size_t width);

/* False if none is left. `emptied` starts at 0, and counts the shares that the thread has found empty. */
bool xgr_job_take(const xgr_job* job, size_t thread, size_t* emptied, xgr_ranges* out_ranges);
void xgr_job_run_ranges(const xgr_job* job, size_t thread, xgr_ranges ranges);

/* Takes and runs ranges until none is left. No two threads do so at once with one number. */
void xgr_job_take_part(const xgr_job* job, size_t thread, xgr_watch watch);

/* Has the host's threads take part. Returns when the first of them found no range left. */
xgr_nanoseconds xgr_job_run_on(xgr_host_threads host, const xgr_job* job);

#endif
