#include "core/parallel.h"

#include <stdatomic.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/threads.h"

/* A few microseconds of work, against about one for handing it over. Several ranges for each thread let a fast
 * thread take work from a slow one. */
enum { SMALLEST_RANGE_COST = 8192, RANGES_PER_THREAD = 4 };

static atomic_size_t claimed_cores;
static _Thread_local bool stays_on_caller;

xgr_status xgr_pool_create(size_t thread_count, pthreadpool_t* out_pool, xgr_error* error) {
  *out_pool = NULL;
  if (thread_count > XGR_MAX_THREADS) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%zu threads are over the limit of %u", thread_count, XGR_MAX_THREADS);
  }
  const size_t count = thread_count > 0 ? thread_count : xgr_min_size(xgr_system_core_count(), XGR_MAX_THREADS);
  if (count == 1) {
    return XGR_OK;
  }
  *out_pool = pthreadpool_create(count);
  if (*out_pool == NULL) {
    return xgr_fail(error, XGR_OUT_OF_MEMORY, "cannot start %zu threads", count);
  }
  xgr_pool_rest(*out_pool);
  return XGR_OK;
}

void xgr_pool_destroy(pthreadpool_t pool) {
  if (pool != NULL) {
    pthreadpool_destroy(pool);
  }
}

size_t xgr_pool_thread_count(pthreadpool_t pool) { return pthreadpool_get_threads_count(pool); }

static void do_nothing(void* context, size_t index) {
  (void)context;
  (void)index;
}

void xgr_pool_rest(pthreadpool_t pool) {
  if (pool != NULL && !stays_on_caller) {
    pthreadpool_parallelize_1d(pool, do_nothing, NULL, 2, PTHREADPOOL_FLAG_YIELD_WORKERS);
  }
}

size_t xgr_claim_cores(pthreadpool_t pool, size_t core_count) {
  const size_t others = atomic_fetch_add(&claimed_cores, 1);
  const size_t wanted = xgr_pool_thread_count(pool);
  stays_on_caller = others + wanted > core_count;
  const size_t claim = stays_on_caller ? 1 : wanted;
  atomic_fetch_add(&claimed_cores, claim - 1);
  return claim;
}

void xgr_release_cores(size_t claim) {
  stays_on_caller = false;
  atomic_fetch_sub(&claimed_cores, claim);
}

typedef struct ranged_loop {
  xgr_task* task;
  const void* context;
  size_t count;
  size_t range_count;
} ranged_loop;

static void run_range(void* context, size_t thread, size_t range) {
  const ranged_loop* loop = context;
  loop->task(loop->context, thread, loop->count * range / loop->range_count,
             loop->count * (range + 1) / loop->range_count);
}

static void run_loop(pthreadpool_t pool, ranged_loop loop, size_t item_cost, uint32_t flags) {
  pool = stays_on_caller ? NULL : pool;
  const size_t smallest_range = xgr_divide_up(SMALLEST_RANGE_COST, xgr_max_size(item_cost, 1));
  const size_t most_ranges = pool != NULL ? RANGES_PER_THREAD * xgr_pool_thread_count(pool) : 1;
  loop.range_count = xgr_max_size(xgr_min_size(loop.count / smallest_range, most_ranges), 1);
  if (loop.count > 0) {
    pthreadpool_parallelize_1d_with_thread(pool, run_range, &loop, loop.range_count, flags);
  }
}

void xgr_parallel_for(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context) {
  run_loop(pool, (ranged_loop){.task = task, .context = context, .count = count}, item_cost, 0);
}

void xgr_parallel_for_flushed(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context) {
  run_loop(pool, (ranged_loop){.task = task, .context = context, .count = count}, item_cost,
           PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}
