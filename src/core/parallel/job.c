#include "core/parallel/job.h"

#include "core/numbers.h"

enum { MOST_RANGES = 1 << 20, TAKES_LEFT = 3 };

static xgr_job cut(const xgr_pool_loop* loop, size_t range_count) {
  return (xgr_job){.task = loop->task,
                   .context = loop->context,
                   .count = loop->count,
                   .range_count = (uint32_t)xgr_min_size(range_count, MOST_RANGES)};
}

void xgr_job_run_ranges(const xgr_job* job, size_t thread, xgr_ranges ranges) {
  job->task(job->context, thread, job->count * ranges.first / job->range_count,
            job->count * (ranges.first + ranges.count) / job->range_count);
}

void xgr_run_alone(const xgr_pool_loop* loop, xgr_watch watch) {
  const xgr_job job = cut(loop, loop->ranges_alone);
  for (uint32_t range = 0; range < job.range_count && !xgr_watch_is_cancelled(watch); range++) {
    xgr_job_run_ranges(&job, 0, (xgr_ranges){range, 1});
  }
}

xgr_job xgr_job_make(const xgr_pool_loop* loop, xgr_share* shares, size_t width) {
  xgr_job job = cut(loop, loop->ranges_shared);
  job.activity = xgr_get_watch().activity;
  job.most_joined = (uint32_t)loop->most_joined;
  job.shares = shares;
  job.width = (uint32_t)width;
  job.mode = xgr_get_float_mode();
  for (uint64_t i = 0, begin = 0; i < width; i++) {
    const uint64_t end = xgr_divide_up(job.range_count * (i + 1), width);
    atomic_store_explicit(&shares[i].left, end << 32 | begin, memory_order_relaxed);
    begin = end;
  }
  return job;
}

/* Takes shrink as the share does, so that the threads end together, whatever their speeds. */
static bool take_range(xgr_share* share, bool from_end, uint32_t most, xgr_ranges* out_ranges) {
  uint64_t left = atomic_load_explicit(&share->left, memory_order_relaxed);
  while ((uint32_t)left != left >> 32) {
    const uint32_t first = (uint32_t)left;
    const uint32_t end = (uint32_t)(left >> 32);
    const uint64_t count =
        xgr_min_size(xgr_max_size((end - first) / (from_end ? 2 * TAKES_LEFT : TAKES_LEFT), 1), most);
    if (atomic_compare_exchange_weak_explicit(&share->left, &left, from_end ? left - (count << 32) : left + count,
                                              memory_order_relaxed, memory_order_relaxed)) {
      *out_ranges = (xgr_ranges){from_end ? end - (uint32_t)count : first, (uint32_t)count};
      return true;
    }
  }
  return false;
}

bool xgr_job_take(const xgr_job* job, size_t thread, size_t* emptied, xgr_ranges* out_ranges) {
  for (; *emptied < job->width; ++*emptied) {
    const size_t owner = thread >= *emptied ? thread - *emptied : thread + job->width - *emptied;
    if (take_range(&job->shares[owner], *emptied > 0, job->most_joined, out_ranges)) {
      return true;
    }
  }
  return false;
}

void xgr_job_take_part(const xgr_job* job, size_t thread, xgr_watch watch) {
  size_t emptied = 0;
  for (xgr_ranges ranges = {0}; xgr_job_take(job, thread, &emptied, &ranges) && !xgr_watch_is_cancelled(watch);) {
    xgr_job_run_ranges(job, thread, ranges);
  }
}

/* Its address tells a thread from the others. */
static _Thread_local char this_thread;

typedef struct hosted_job {
  const xgr_job* job;
  const char* caller;
  _Atomic xgr_nanoseconds first_end;
} hosted_job;

/* It leaves the host's thread as it found it. */
static void take_part_for_host(void* argument, size_t index) {
  hosted_job* hosted = argument;
  const xgr_job* job = hosted->job;
  const xgr_watch watch = {job->activity, hosted->caller == &this_thread && xgr_get_watch().is_caller};
  const xgr_float_mode mode = xgr_set_float_mode(job->mode);
  const xgr_watch outer = xgr_set_watch(watch);
  xgr_job_take_part(job, index, watch);
  (void)xgr_set_watch(outer);
  (void)xgr_set_float_mode(mode);
  if (atomic_load_explicit(&hosted->first_end, memory_order_relaxed) == 0) {
    atomic_store_explicit(&hosted->first_end, xgr_now(), memory_order_relaxed);
  }
}

xgr_nanoseconds xgr_job_run_on(xgr_host_threads host, const xgr_job* job) {
  hosted_job hosted = {.job = job, .caller = &this_thread};
  host.run(host.context, take_part_for_host, &hosted, job->width);
  return hosted.first_end;
}
