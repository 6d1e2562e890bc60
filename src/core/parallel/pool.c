#include "core/parallel/pool.h"

#include <stdlib.h>
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/os/cores.h"
#include "core/os/system.h"
#include "core/parallel/backoff.h"

#define PAUSING_TIME (50 * XGR_MICROSECOND)
#define SPINNING_TIME (2 * XGR_MILLISECOND)
#define WATCHING_PERIOD (10 * XGR_MILLISECOND)
#define LAP_LENGTH XGR_MILLISECOND
#define SMALLEST_LOSS (100 * XGR_MICROSECOND) /* Of one lap. Less is the system's own upkeep. */
#define WAKING_TIME (200 * XGR_MICROSECOND)   /* What even an idle core may take. */
enum { PAUSES_PER_CLOCK_READING = 16 };

/* A host's threads may spin for tens of milliseconds after a loop, perhaps on the caller's core. */
enum { CAUTION_WITH_A_HOST = 8 };

/* The gate is one word, through which workers enter and leave the current loop. From the top it holds the loop's serial
 * number, its width (0 once it is closed), whether the caller sleeps until it is empty, and the workers inside. */
enum { SERIAL_SHIFT = 32, WIDTH_SHIFT = 16, WIDTH_MASK = 0x7FFF0000, CALLER_SLEEPS = 0x8000, INSIDE_MASK = 0x7FFF };

/* A worker's place in the pool. The first is not used, as the caller has that number. */
typedef struct seat {
  alignas(XGR_SHARING_DISTANCE) atomic_bool is_asleep; /* Whoever else clears this owes `alarm` a post. */
  xgr_semaphore alarm;
  xgr_nanoseconds woken_at;
  xgr_thread thread;
  pthreadpool_t pool;
} seat;

struct pthreadpool {
  alignas(XGR_SHARING_DISTANCE) _Atomic uint64_t gate;
  xgr_job job; /* Only those inside the gate may read it. */

  alignas(XGR_SHARING_DISTANCE) atomic_bool is_resting;
  atomic_bool is_ending;
  size_t thread_count;
  xgr_host_threads host;
  xgr_share* shares; /* They follow the seats. */

  alignas(XGR_SHARING_DISTANCE) atomic_bool is_taken; /* By a caller, who then owns the job and the next three. */
  uint32_t serial;
  size_t started_count; /* The caller, and the workers that this process has. */
  xgr_backoff backoff;
  atomic_uint generation; /* Twice the fork generation of the workers; one less while they are being started. */
  _Atomic xgr_nanoseconds worked, lost; /* Since the backoff was last told. */
  xgr_semaphore is_empty;

  seat seats[];
};

/* ---- Lost time ---- */

/* Runs while its thread wants a core. */
typedef struct meter {
  xgr_nanoseconds wall; /* At the start of the lap. 0: it is stopped. */
  xgr_nanoseconds on_core;
} meter;

static _Thread_local meter callers_meter;

/* Starts the next lap. A clock too coarse to have moved shows nothing. */
static void report_loss(pthreadpool_t pool, meter* lap, xgr_nanoseconds now) {
  const meter next = {now, xgr_thread_time()};
  const xgr_nanoseconds lost = (now - lap->wall) - (next.on_core - lap->on_core);
  if (lost >= SMALLEST_LOSS && next.on_core > lap->on_core) {
    atomic_fetch_add_explicit(&pool->lost, lost, memory_order_relaxed);
  }
  *lap = next;
}

static void end_callers_lap(pthreadpool_t pool, meter* lap, xgr_nanoseconds now) {
  atomic_fetch_add_explicit(&pool->worked, now - lap->wall, memory_order_relaxed);
  if (now - lap->wall >= SMALLEST_LOSS) {
    report_loss(pool, lap, now);
  }
}

static void stop_callers_meter(pthreadpool_t pool) {
  meter* lap = &callers_meter;
  if (lap->wall != 0) {
    end_callers_lap(pool, lap, xgr_now());
    lap->wall = 0;
  }
}

static xgr_nanoseconds take_sum(_Atomic xgr_nanoseconds* sum) {
  return atomic_load_explicit(sum, memory_order_relaxed) != 0 ? atomic_exchange(sum, 0) : 0;
}

static size_t choose_width(pthreadpool_t pool, xgr_nanoseconds now) {
  meter* lap = &callers_meter;
  if (lap->wall != 0 && now - lap->wall >= LAP_LENGTH) {
    end_callers_lap(pool, lap, now);
  }
  const size_t width = xgr_backoff_update(&pool->backoff, now, take_sum(&pool->worked), take_sum(&pool->lost));
  if (width == 1) {
    lap->wall = 0;
  } else if (lap->wall == 0) {
    *lap = (meter){now, xgr_thread_time()};
  }
  return width;
}

/* ---- Waiting ---- */

typedef struct spinner {
  size_t turns;
  xgr_nanoseconds began, waited;
} spinner;

/* One turn of waiting. A short wait never reads the clock. */
static void spin(spinner* self) {
  if (self->waited < PAUSING_TIME) {
    xgr_thread_pause();
    if (++self->turns % PAUSES_PER_CLOCK_READING != 0) {
      return;
    }
  } else {
    xgr_thread_yield();
  }
  const xgr_nanoseconds now = xgr_now();
  self->began = self->began != 0 ? self->began : now;
  self->waited = now - self->began;
}

/* ---- A worker ---- */

typedef struct worker {
  pthreadpool_t pool;
  size_t index;
  uint64_t serial; /* Of the last loop that it entered. */
  meter lap;
} worker;

static bool admits(uint64_t gate, const worker* self) {
  return gate >> SERIAL_SHIFT != self->serial && self->index < (gate & WIDTH_MASK) >> WIDTH_SHIFT;
}

/* False: it has waited long enough. */
static bool enter_next_loop(worker* self) {
  pthreadpool_t pool = self->pool;
  for (spinner waiting = {0}; waiting.waited < SPINNING_TIME; spin(&waiting)) {
    uint64_t gate = atomic_load_explicit(&pool->gate, memory_order_relaxed);
    while (admits(gate, self)) {
      if (atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1)) {
        self->serial = gate >> SERIAL_SHIFT;
        return true;
      }
    }
    if (waiting.waited >= PAUSING_TIME && atomic_load_explicit(&pool->is_resting, memory_order_relaxed)) {
      break;
    }
  }
  return false;
}

static void serve_loop(worker* self) {
  pthreadpool_t pool = self->pool;
  const xgr_job work = pool->job;
  const xgr_watch watch = {.activity = work.activity};
  (void)xgr_set_float_mode(work.mode);
  (void)xgr_set_watch(watch);
  xgr_job_take_part(&work, self->index, watch);
  if ((atomic_fetch_sub(&pool->gate, 1) & (CALLER_SLEEPS | INSIDE_MASK)) == (CALLER_SLEEPS | 1)) {
    xgr_semaphore_post(&pool->is_empty);
  }
  const xgr_nanoseconds now = xgr_now();
  if (now - self->lap.wall >= LAP_LENGTH) {
    report_loss(pool, &self->lap, now);
  }
}

/* Its next lap starts when it should be awake, so the wait for a core counts. */
static void sleep_until_needed(worker* self) {
  pthreadpool_t pool = self->pool;
  seat* own = &pool->seats[self->index];
  report_loss(pool, &self->lap, xgr_now());
  atomic_store(&own->is_asleep, true);
  const bool is_needed = admits(atomic_load(&pool->gate), self) || atomic_load(&pool->is_ending);
  if (!is_needed || !atomic_exchange(&own->is_asleep, false)) {
    xgr_semaphore_wait(&own->alarm);
    self->lap.wall = own->woken_at + WAKING_TIME;
  }
}

static void* work_until_the_end(void* context) {
  seat* own = context;
  worker self = {own->pool, (size_t)(own - own->pool->seats), 0, {xgr_now(), xgr_thread_time()}};
  while (!atomic_load(&self.pool->is_ending)) {
    if (enter_next_loop(&self)) {
      serve_loop(&self);
    } else {
      sleep_until_needed(&self);
    }
  }
  return NULL;
}

/* ---- The caller ---- */

static void wake_workers(pthreadpool_t pool, size_t width, xgr_nanoseconds now) {
  for (size_t i = 1; i < width; i++) {
    seat* other = &pool->seats[i];
    if (atomic_load(&other->is_asleep) && atomic_exchange(&other->is_asleep, false)) {
      other->woken_at = now;
      xgr_semaphore_post(&other->alarm);
    }
  }
}

static void set_resting(pthreadpool_t pool, bool is_resting) {
  if (atomic_load_explicit(&pool->is_resting, memory_order_relaxed) != is_resting) {
    atomic_store_explicit(&pool->is_resting, is_resting, memory_order_relaxed);
  }
}

/* Also in the child of a fork, where all that the parent's threads left is stale. */
static void start_workers(pthreadpool_t pool) {
  atomic_store(&pool->gate, 0);
  atomic_store(&pool->is_resting, true);
  xgr_semaphore_init(&pool->is_empty);
  const bool is_hosted = pool->host.run != NULL;
  for (pool->started_count = 1; !is_hosted && pool->started_count < pool->thread_count; pool->started_count++) {
    seat* next = &pool->seats[pool->started_count];
    next->pool = pool;
    atomic_store(&next->is_asleep, false);
    xgr_semaphore_init(&next->alarm);
    if (!xgr_thread_start(&next->thread, work_until_the_end, next)) {
      xgr_semaphore_destroy(&next->alarm);
      break;
    }
  }
  pool->backoff = xgr_backoff_make(is_hosted ? pool->thread_count : pool->started_count);
  pool->backoff.caution = is_hosted ? CAUTION_WITH_A_HOST : 1;
}

/* After a fork the pool may still look taken, so the first caller there takes it by its generation. */
static bool take(pthreadpool_t pool) {
  const unsigned generation = xgr_fork_generation();
  unsigned seen = atomic_load_explicit(&pool->generation, memory_order_acquire);
  if (seen == 2 * generation) {
    return !atomic_exchange_explicit(&pool->is_taken, true, memory_order_acquire);
  }
  const unsigned restarting = 2 * generation - 1;
  if (seen == restarting || !atomic_compare_exchange_strong(&pool->generation, &seen, restarting)) {
    return false;
  }
  atomic_store(&pool->is_taken, true);
  start_workers(pool);
  atomic_store(&pool->generation, 2 * generation);
  return true;
}

static void open_gate(pthreadpool_t pool, const xgr_job* work) {
  pool->job = *work;
  set_resting(pool, false);
  atomic_store(&pool->gate, (uint64_t)++pool->serial << SERIAL_SHIFT | (uint64_t)work->width << WIDTH_SHIFT);
}

/* Asleep, the caller still looks at its watch, as only it may ask the condition that cancels the workers' tasks. */
static void close_gate(pthreadpool_t pool, xgr_watch watch) {
  uint64_t gate = atomic_fetch_and(&pool->gate, ~(uint64_t)WIDTH_MASK);
  for (spinner waiting = {0}; (gate & INSIDE_MASK) != 0 && waiting.waited < SPINNING_TIME; spin(&waiting)) {
    gate = atomic_load_explicit(&pool->gate, memory_order_acquire);
    if ((gate & INSIDE_MASK) == 0) {
      return;
    }
  }
  if ((gate & INSIDE_MASK) != 0 && (atomic_fetch_or(&pool->gate, CALLER_SLEEPS) & INSIDE_MASK) != 0) {
    stop_callers_meter(pool);
    while (!xgr_semaphore_wait_for(&pool->is_empty, WATCHING_PERIOD)) {
      (void)xgr_watch_is_cancelled(watch);
    }
  }
}

/* These two are false if the caller is to run it alone. */
static bool run_on_workers(pthreadpool_t pool, const xgr_pool_loop* loop, xgr_watch watch) {
  const xgr_nanoseconds now = xgr_now();
  const size_t width = xgr_min_size(choose_width(pool, now), loop->ranges_shared);
  if (width > 1) {
    const xgr_job work = xgr_job_make(loop, pool->shares, width);
    open_gate(pool, &work);
    wake_workers(pool, width, now);
    xgr_job_take_part(&work, 0, watch);
    close_gate(pool, watch);
  }
  return width > 1;
}

/* The host waits for all its threads, and their clocks tell nothing, as they may sleep. So what counts as lost is a
 * wait for the last of them that is longer than the work before it. */
static bool run_on_host(pthreadpool_t pool, const xgr_pool_loop* loop) {
  const xgr_nanoseconds now = xgr_now();
  const size_t width = xgr_min_size(
      xgr_backoff_update(&pool->backoff, now, take_sum(&pool->worked), take_sum(&pool->lost)), loop->ranges_shared);
  if (width > 1) {
    const xgr_job work = xgr_job_make(loop, pool->shares, width);
    const xgr_nanoseconds worked = xgr_job_run_on(pool->host, &work) - now;
    const xgr_nanoseconds lost = xgr_now() - now - 2 * worked;
    atomic_store_explicit(&pool->worked, worked, memory_order_relaxed);
    atomic_store_explicit(&pool->lost, lost >= WAKING_TIME ? lost : 0, memory_order_relaxed);
  }
  return width > 1;
}

void xgr_pool_run(pthreadpool_t pool, const xgr_pool_loop* loop) {
  const xgr_watch watch = xgr_get_watch();
  bool has_run = false;
  if (pool != NULL && loop->ranges_shared > 1 && take(pool)) {
    has_run = pool->host.run != NULL ? run_on_host(pool, loop) : run_on_workers(pool, loop, watch);
    atomic_store_explicit(&pool->is_taken, false, memory_order_release);
  }
  if (!has_run) {
    xgr_run_alone(loop, watch);
  }
}

void xgr_pool_stand_by(pthreadpool_t pool) {
  if (pool != NULL) {
    stop_callers_meter(pool);
  }
}

void xgr_pool_rest(pthreadpool_t pool) {
  if (pool != NULL) {
    stop_callers_meter(pool);
    set_resting(pool, true);
  }
}

size_t xgr_pool_thread_count(pthreadpool_t pool) { return pool != NULL ? pool->thread_count : 1; }

xgr_status xgr_pool_create(size_t thread_count, pthreadpool_t* out_pool, xgr_error* error) {
  return xgr_pool_create_on((xgr_host_threads){0}, thread_count, out_pool, error);
}

xgr_status xgr_pool_create_on(xgr_host_threads host, size_t thread_count, pthreadpool_t* out_pool, xgr_error* error) {
  *out_pool = NULL;
  if (thread_count > XGR_MAX_THREADS) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%zu threads are over the limit of %u", thread_count, XGR_MAX_THREADS);
  }
  const size_t count = thread_count > 0 ? thread_count : xgr_min_size(xgr_system_big_core_count(), XGR_MAX_THREADS);
  if (count == 1) {
    return XGR_OK;
  }
  const size_t size = sizeof(struct pthreadpool) + count * (sizeof(seat) + sizeof(xgr_share));
  pthreadpool_t pool = xgr_system_allocate_aligned(XGR_SHARING_DISTANCE, size);
  if (pool == NULL) {
    return xgr_out_of_memory(error);
  }
  memset(pool, 0, size);
  pool->thread_count = count;
  pool->host = host;
  pool->shares = (xgr_share*)(pool->seats + count);
  atomic_store(&pool->generation, 2 * xgr_fork_generation());
  start_workers(pool);
  pool->thread_count = pool->backoff.full_width;
  if (pool->thread_count == 1) {
    xgr_pool_destroy(pool);
    return XGR_OK;
  }
  *out_pool = pool;
  return XGR_OK;
}

void xgr_pool_destroy(pthreadpool_t pool) {
  if (pool != NULL && atomic_load(&pool->generation) == 2 * xgr_fork_generation()) {
    xgr_pool_rest(pool);
    atomic_store(&pool->is_ending, true);
    wake_workers(pool, pool->started_count, xgr_now());
    for (size_t i = 1; i < pool->started_count; i++) {
      xgr_thread_join(pool->seats[i].thread);
      xgr_semaphore_destroy(&pool->seats[i].alarm);
    }
    xgr_semaphore_destroy(&pool->is_empty);
  }
  xgr_system_free_aligned(pool);
}
