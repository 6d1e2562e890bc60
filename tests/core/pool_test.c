#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/numbers.h"
#include "core/parallel/parallel.h"
#include "support/fixture.h"

enum { THREADS = 3, ITEMS = 1000, COSTLY = 1 << 20 };

static size_t threads_allowed = SIZE_MAX;

/* Stands in front of the C library's, to refuse as a system at its limits does. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*), void* context) {
  if (threads_allowed == 0) {
    return EAGAIN;
  }
  threads_allowed--;
  int (*real)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) = NULL;
  void* symbol = dlsym(RTLD_NEXT, "pthread_create");
  memcpy(&real, &symbol, sizeof real);
  return real(thread, attributes, work, context);
}

static pthreadpool_t make_pool(size_t thread_count) {
  pthreadpool_t pool = NULL;
  assert_int_equal(xgr_pool_create(thread_count, &pool, NULL), XGR_OK);
  return pool;
}

typedef struct tally {
  int visits[ITEMS];
  atomic_int tasks_on[THREADS];
  atomic_bool shared_an_index;
} tally;

static void count_visits(const void* context, size_t thread, size_t begin, size_t end) {
  tally* self = *(tally* const*)context;
  if (atomic_fetch_add(&self->tasks_on[thread], 1) != 0) {
    self->shared_an_index = true;
  }
  for (size_t i = begin; i < end; i++) {
    self->visits[i]++;
  }
  atomic_fetch_sub(&self->tasks_on[thread], 1);
}

static bool loops_visit_each_item_once(pthreadpool_t pool, size_t loop_count) {
  bool is_right = true;
  for (size_t loop = 0; loop < loop_count; loop++) {
    const size_t count = loop * 37 % (loop % 2 == 0 ? ITEMS : 7);
    tally result = {0};
    xgr_parallel_for(pool, count, (size_t)1 << loop % 24, count_visits, &(tally*){&result});
    for (size_t i = 0; i < ITEMS; i++) {
      is_right = is_right && result.visits[i] == (i < count) && !result.shared_an_index;
    }
    if (loop % 100 == 0) {
      xgr_pool_rest(pool);
      usleep(200);
    }
  }
  xgr_pool_rest(pool);
  return is_right;
}

static void* call_loops(void* pool) { return loops_visit_each_item_once(pool, 5000) ? pool : NULL; }

static void each_item_runs_once_also_when_callers_share_a_pool(void** state) {
  (void)state;
  pthreadpool_t pool = make_pool(THREADS);
  pthread_t other;
  void* result = NULL;
  assert_true(loops_visit_each_item_once(NULL, 100) && call_loops(pool) == pool);
  assert_int_equal(pthread_create(&other, NULL, call_loops, pool), 0);
  assert_ptr_equal(call_loops(pool), pool);
  assert_int_equal(pthread_join(other, &result), 0);
  assert_ptr_equal(result, pool);
  xgr_pool_destroy(pool);
}

static atomic_bool worker_is_parked, worker_may_go_on;

static void park(int signal) {
  (void)signal;
  worker_is_parked = true;
  while (!worker_may_go_on) {
  }
}

static void a_worker_that_does_not_run_is_not_waited_for(void** state) {
  (void)state;
#ifdef __SANITIZE_THREAD__
  skip(); /* It holds signals back. */
#endif
  pthreadpool_t pool = make_pool(2);
  sigset_t only_workers_take;
  sigemptyset(&only_workers_take);
  sigaddset(&only_workers_take, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &only_workers_take, NULL);
  (void)signal(SIGPROF, park);
  kill(getpid(), SIGPROF);
  while (!worker_is_parked) {
    usleep(1000);
  }
  const bool is_right = loops_visit_each_item_once(pool, 1000);
  worker_may_go_on = true;
  xgr_pool_destroy(pool);
  assert_true(is_right);
}

typedef struct sighting {
  atomic_bool has_worker;
  xgr_float_mode mode;
  useconds_t delay;
} sighting;

static void look_for_worker(const void* context, size_t thread, size_t begin, size_t end) {
  (void)begin;
  (void)end;
  sighting* self = *(sighting* const*)context;
  if (thread == 1) {
    usleep(self->delay);
    self->mode = xgr_get_float_mode();
    self->has_worker = true;
  } else {
    usleep(200);
  }
}

/* The mode that a worker has in a task, which takes it `delay` microseconds. */
static xgr_float_mode mode_of_a_worker(pthreadpool_t pool, useconds_t delay) {
  sighting seen = {.delay = delay};
  while (!seen.has_worker) {
    xgr_parallel_for(pool, 4, COSTLY, look_for_worker, &(sighting*){&seen});
    xgr_pool_rest(pool);
  }
  return seen.mode;
}

static void workers_take_the_callers_floating_point_mode(void** state) {
  (void)state;
  pthreadpool_t pool = make_pool(2);
  const xgr_float_mode usual = xgr_set_float_mode(xgr_get_float_mode() | XGR_FLUSHES_SUBNORMALS);
  const xgr_float_mode flushing = mode_of_a_worker(pool, 0);
  (void)xgr_set_float_mode(usual);
  assert_int_equal(flushing, usual | XGR_FLUSHES_SUBNORMALS);
  assert_int_equal(mode_of_a_worker(pool, 30000), usual); /* So long that the caller goes to sleep. */
  xgr_pool_destroy(pool);
}

static void a_pool_makes_do_with_the_workers_that_start(void** state) {
  (void)state;
  for (size_t allowed = 0; allowed < THREADS; allowed++) {
    threads_allowed = allowed;
    pthreadpool_t pool = make_pool(THREADS);
    threads_allowed = SIZE_MAX;
    assert_int_equal(xgr_pool_thread_count(pool), allowed + 1);
    assert_true(loops_visit_each_item_once(pool, 200));
    xgr_pool_destroy(pool);
  }
}

static void the_child_of_a_fork_uses_and_destroys_pools(void** state) {
  (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__aarch64__)
  const size_t most_allowed = 0; /* Neither the sanitizer nor QEMU can start a thread there. */
#else
  const size_t most_allowed = THREADS - 1;
#endif
  pthreadpool_t used = make_pool(THREADS);
  pthreadpool_t unused = make_pool(THREADS);
  for (size_t allowed = 0; allowed <= most_allowed; allowed++) {
    assert_true(loops_visit_each_item_once(used, 200));
    const pid_t child = fork();
    if (child == 0) {
      threads_allowed = allowed;
      const bool is_right =
          loops_visit_each_item_once(used, 200) && (allowed == 0 || mode_of_a_worker(used, 0) == xgr_get_float_mode());
      xgr_pool_destroy(used);
      xgr_pool_destroy(unused);
      _exit(is_right ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
  }
  xgr_pool_destroy(used);
  xgr_pool_destroy(unused);
}

typedef struct host {
  useconds_t delay; /* As if a thread had lost its core. */
  size_t loop_count;
} host;

typedef struct host_task {
  void (*task)(void* argument, size_t index);
  void* argument;
  size_t index;
  bool is_left_as_found;
} host_task;

static void* run_host_task(void* context) {
  host_task* self = context;
  const xgr_float_mode mode = xgr_get_float_mode();
  (void)xgr_set_float_mode(mode & ~XGR_FLUSHES_SUBNORMALS);
  self->task(self->argument, self->index);
  self->is_left_as_found =
      xgr_set_float_mode(mode) == (mode & ~XGR_FLUSHES_SUBNORMALS) && xgr_get_watch().activity == NULL;
  return NULL;
}

static void run_on_new_threads(void* context, void (*task)(void*, size_t), void* argument, size_t count) {
  host* self = context;
  host_task tasks[THREADS];
  pthread_t threads[THREADS];
  assert_in_range(count, 2, THREADS);
  for (size_t i = 0; i < count; i++) {
    tasks[i] = (host_task){task, argument, i, false};
    assert_int_equal(pthread_create(&threads[i], NULL, run_host_task, &tasks[i]), 0);
  }
  for (size_t i = 0; i < count; i++) {
    assert_true(pthread_join(threads[i], NULL) == 0 && tasks[i].is_left_as_found);
  }
  self->loop_count++;
}

static void run_in_turn(void* context, void (*task)(void*, size_t), void* argument, size_t count) {
  host* self = context;
  while (count-- > 0) {
    task(argument, count);
  }
  usleep(self->delay);
  self->loop_count++;
}

static void a_hosts_threads_serve_in_place_of_workers(void** state) {
  (void)state;
  for (size_t i = 0; i < 2; i++) {
    host lender = {0};
    pthreadpool_t pool = NULL;
    threads_allowed = 0;
    assert_int_equal(xgr_pool_create_on((xgr_host_threads){&lender, i == 0 ? run_on_new_threads : run_in_turn}, THREADS,
                                        &pool, NULL),
                     XGR_OK);
    threads_allowed = SIZE_MAX;
    assert_int_equal(xgr_pool_thread_count(pool), THREADS);
    const xgr_float_mode usual = xgr_set_float_mode(xgr_get_float_mode() | XGR_FLUSHES_SUBNORMALS);
    const xgr_float_mode flushing = i == 0 ? mode_of_a_worker(pool, 0) : xgr_get_float_mode();
    assert_int_equal(xgr_set_float_mode(usual), flushing);
    assert_true(loops_visit_each_item_once(pool, 200) && lender.loop_count > 0);
    xgr_pool_destroy(pool);
  }
}

static void a_host_that_keeps_its_loops_waiting_gets_few(void** state) {
  (void)state;
  host lender = {.delay = 5000};
  pthreadpool_t pool = NULL;
  assert_int_equal(xgr_pool_create_on((xgr_host_threads){&lender, run_in_turn}, THREADS, &pool, NULL), XGR_OK);
  for (size_t loop = 0; loop < 1000; loop++) {
    tally result = {0};
    xgr_parallel_for(pool, THREADS, COSTLY, count_visits, &(tally*){&result});
  }
  assert_in_range(lender.loop_count, 1, 100);
  xgr_pool_destroy(pool);
}

static atomic_size_t items_started;

static void cancel_at_once(const void* context, size_t thread, size_t begin, size_t end) {
  (void)context;
  (void)thread;
  xgr_activity_cancel(xgr_get_watch().activity);
  items_started += end - begin;
}

static void cancel_in_tile(void* context, size_t row, size_t column) {
  cancel_at_once(context, row, column, column + 1);
}

static void no_item_starts_after_a_cancel(void** state) {
  (void)state;
  for (size_t run = 0; run < 4; run++) {
    pthreadpool_t pool = make_pool(run % 2 == 0 ? 1 : THREADS);
    xgr_activity activity = {0};
    assert_true(xgr_activity_begin(&activity));
    const xgr_watch before = xgr_set_watch((xgr_watch){&activity, true});
    items_started = 0;
    if (run < 2) {
      xgr_parallel_for(pool, ITEMS, COSTLY, cancel_at_once, NULL);
    } else {
      pthreadpool_parallelize_2d(pool, cancel_in_tile, NULL, ITEMS, ITEMS, 0);
    }
    (void)xgr_set_watch(before);
    assert_in_range(items_started, 1, xgr_pool_thread_count(pool));
    xgr_pool_destroy(pool);
  }
}

enum { PLANES = 3, ROWS = 11, COLUMNS = 14 };

static void mark_tile(void* context, uint32_t uarch, size_t plane, size_t row, size_t column, size_t rows,
                      size_t columns) {
  int* visits = context;
  for (size_t i = 0; i < rows * columns; i++) {
    visits[(plane * ROWS + row + i / columns) * COLUMNS + column + i % columns] += 1 + (int)uarch;
  }
}

static void xnnpacks_tiles_cover_their_ranges_once(void** state) {
  (void)state;
  pthreadpool_t pool = make_pool(THREADS);
  for (size_t tile = 1; tile <= COLUMNS + 1; tile++) {
    int visits[ITEMS] = {0};
    pthreadpool_parallelize_3d_tile_2d_with_uarch(tile % 3 == 0 ? NULL : pool, mark_tile, visits, 0, 2, PLANES, ROWS,
                                                  COLUMNS, 1 + tile / 2, tile, PTHREADPOOL_FLAG_DISABLE_DENORMALS);
    for (int i = 0; i < ITEMS; i++) {
      assert_int_equal(visits[i], i < PLANES * ROWS * COLUMNS);
    }
  }
  xgr_pool_destroy(pool);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_item_runs_once_also_when_callers_share_a_pool),
      cmocka_unit_test(a_worker_that_does_not_run_is_not_waited_for),
      cmocka_unit_test(workers_take_the_callers_floating_point_mode),
      cmocka_unit_test(a_pool_makes_do_with_the_workers_that_start),
      cmocka_unit_test(the_child_of_a_fork_uses_and_destroys_pools),
      cmocka_unit_test(a_hosts_threads_serve_in_place_of_workers),
      cmocka_unit_test(a_host_that_keeps_its_loops_waiting_gets_few),
      cmocka_unit_test(no_item_starts_after_a_cancel),
      cmocka_unit_test(xnnpacks_tiles_cover_their_ranges_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
