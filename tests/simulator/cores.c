/* Makes the xgr command time itself on simulated cores. The linker puts these functions in front of the real ones.
 *
 * XGR_SIMULATED_CORES lists the cores' speeds, such as 1,1,0.4,0.4. Work is cut as for so many threads. Each piece
 * really runs, here and alone, and its measured time is charged to the simulated thread that would have taken it. The
 * command's clock then shows only the longest of the threads' times. Caches and memory bandwidth are not modelled. */
#include <stdlib.h>

#include "core/numbers.h"
#include "core/parallel/pool.h"

enum { MOST_CORES = 64 };

/* In nanoseconds: from the start of a loop until a worker is in it, and for taking a range of another's share. */
static const double joining_time = 1000, stealing_time = 200;

static double speeds[MOST_CORES];
static size_t core_count;
static double time_saved;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
size_t __wrap_xgr_system_core_count(void);
void __wrap_xgr_pool_run(pthreadpool_t pool, const xgr_pool_loop* loop);
double __wrap_now_in_seconds(void);

size_t __wrap_xgr_system_core_count(void) {
  char* text = getenv("XGR_SIMULATED_CORES");
  for (core_count = 0; text != NULL && core_count < MOST_CORES && (speeds[core_count] = strtod(text, &text)) > 0;) {
    core_count++;
    text += *text == ',';
  }
  return xgr_max_size(core_count, 1);
}

double __wrap_now_in_seconds(void) { return ((double)xgr_now() - time_saved) * 1e-9; }

/* The thread that is free first takes the next range. Returns when the last has ended. */
static double simulate(const xgr_job* job) {
  double clocks[MOST_CORES] = {0};
  size_t visited[MOST_CORES] = {0};
  for (size_t thread = 1; thread < job->width; thread++) {
    clocks[thread] = joining_time;
  }
  for (double end = 0;;) {
    size_t thread = 0;
    for (size_t other = 1; other < job->width; other++) {
      thread = clocks[other] < clocks[thread] ? other : thread;
    }
    xgr_ranges ranges = {0};
    if (!xgr_job_take(job, thread, &visited[thread], &ranges)) {
      return end;
    }
    const xgr_nanoseconds start = xgr_now();
    xgr_job_run_ranges(job, thread, ranges);
    clocks[thread] += (double)(xgr_now() - start) / speeds[thread] + (visited[thread] > 0 ? stealing_time : 0);
    end = clocks[thread] > end ? clocks[thread] : end;
  }
}

void __wrap_xgr_pool_run(pthreadpool_t pool, const xgr_pool_loop* loop) {
  const size_t width = xgr_min_size(xgr_min_size(xgr_pool_thread_count(pool), core_count), loop->ranges_shared);
  if (width <= 1) {
    xgr_run_alone(loop, xgr_get_watch());
    return;
  }
  static xgr_share shares[MOST_CORES];
  const xgr_nanoseconds start = xgr_now();
  const xgr_job job = xgr_job_make(loop, shares, width);
  const double simulated = simulate(&job);
  time_saved += (double)(xgr_now() - start) - simulated;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
