#include "core/parallel/parallel.h"

#include "core/numbers.h"

/* The smallest range is a few microseconds of work, against about one for handing it over, and the largest is some
 * milliseconds, which a cancel must wait for. Several ranges for each thread let a fast one take work from a slow. */
enum { SMALLEST_RANGE_COST = 8192, LARGEST_RANGE_COST = 1 << 20, RANGES_PER_THREAD = 4, FINER_CUT = 4 };

void xgr_parallel_for(pthreadpool_t pool, size_t count, size_t item_cost, xgr_task* task, const void* context) {
  if (count == 0) {
    return;
  }
  const size_t cost = xgr_max_size(item_cost, 1);
  /* By this name, so that a static link takes in xnn_loops.c before it comes to XNNPACK. */
  const size_t threads = pthreadpool_get_threads_count(pool);
  const size_t fewest = xgr_divide_up(count, xgr_max_size(LARGEST_RANGE_COST / cost, 1));
  const size_t most = xgr_max_size(count / xgr_divide_up(SMALLEST_RANGE_COST, cost), 1);
  const size_t even = xgr_round_up(fewest, RANGES_PER_THREAD * threads);
  const size_t ranges = xgr_min_size(threads > XGR_FEW_THREADS ? even * FINER_CUT : even, most);
  xgr_pool_run(pool, &(xgr_pool_loop){task, context, count, fewest, ranges, xgr_max_size(ranges / even, 1)});
}

size_t xgr_cost_for_long_ranges(size_t count, size_t item_cost) {
  return xgr_min_size(item_cost, LARGEST_RANGE_COST / xgr_max_size(count, 1));
}
