/* Several threads at once. `scripts/test --threads` runs this under ThreadSanitizer. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "xgr/inspect.h"

static xgr_error error;

enum { CALLERS = 4, THREADS_OF_A_CALLER = 2 };

static const xgr_instance_options threads = {.struct_size = sizeof threads, .thread_count = THREADS_OF_A_CALLER};

typedef struct caller {
  pthread_t thread;
  const xgr_loaded* model;
  const xgr_program_options* options;
  xgr_instance* instance;
  xgr_status status;
} caller;

static void start_callers(caller* callers, void* (*work)(void*)) {
  for (size_t i = 0; i < CALLERS; i++) {
    assert_int_equal(pthread_create(&callers[i].thread, NULL, work, &callers[i]), 0);
  }
}

static void join_callers(caller* callers) {
  for (size_t i = 0; i < CALLERS; i++) {
    assert_int_equal(pthread_join(callers[i].thread, NULL), 0);
    assert_int_equal(callers[i].status, XGR_OK);
  }
}

static void* run_and_destroy(void* context) {
  caller* self = context;
  xgr_error own;
  for (int i = 0; i < 50 && self->status == XGR_OK; i++) {
    self->status = xgr_fixture_run(self->model->program, self->instance, &self->model->call, &own);
  }
  xgr_instance_destroy(self->instance);
  return NULL;
}

static void instances_run_at_once_and_outlive_their_program(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("channels_last_image", NULL, &threads);
  caller callers[CALLERS];
  for (size_t i = 0; i < CALLERS; i++) {
    callers[i] = (caller){.model = &model};
    EXPECT_OK(xgr_instance_create(model.program, &threads, &callers[i].instance, &error));
  }
  start_callers(callers, run_and_destroy);
  xgr_instance_destroy(model.instance);
  xgr_program_destroy(model.program);
  join_callers(callers);
  xgr_region_free(&model.region);
}

static void* load_run_and_destroy(void* context) {
  caller* self = context;
  xgr_error own;
  for (int i = 0; i < 20 && self->status == XGR_OK; i++) {
    xgr_loaded model = xgr_load_fixture(i % 2 == 0 ? "channels_last_image" : "language_model", self->options, &threads);
    self->status = xgr_fixture_run(model.program, model.instance, &model.call, &own);
    xgr_unload(&model);
  }
  return NULL;
}

static void loads_that_share_weights_come_and_go_at_once(void** state) {
  (void)state;
  const xgr_option list[] = {{.key = "weight_cache_enabled", .type = XGR_OPTION_BOOL, .number = 1},
                             {.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = 0}};
  const xgr_program_options options[] = {{.struct_size = sizeof options[0], .options = list, .option_count = 1},
                                         {.struct_size = sizeof options[0], .options = list, .option_count = 2}};
  caller callers[CALLERS];
  for (size_t i = 0; i < CALLERS; i++) {
    callers[i] = (caller){.options = &options[i % 2]};
  }
  start_callers(callers, load_run_and_destroy);
  join_callers(callers);
}

/* Holds a run before its first step, until another thread has called into its instance. */
typedef struct meeting {
  xgr_loaded* model;
  atomic_bool has_started, may_go_on;
  xgr_status run, trim;
} meeting;

static void wait_for(const atomic_bool* flag) {
  while (!atomic_load((atomic_bool*)flag)) {
    sched_yield();
  }
}

static void pause_run(void* context, const xgr_step_info* step) {
  (void)step;
  meeting* self = context;
  self->has_started = true;
  wait_for(&self->may_go_on);
}

static void* intrude(void* context) {
  meeting* self = context;
  const xgr_loaded* model = self->model;
  wait_for(&self->has_started);
  self->run = xgr_instance_run(model->instance, model->method, model->call.inputs, model->call.input_count, NULL);
  self->trim = xgr_instance_trim(model->instance, NULL);
  xgr_instance_cancel(model->instance);
  self->may_go_on = true;
  return NULL;
}

static void a_busy_instance_refuses_calls_but_can_be_cancelled(void** state) {
  (void)state;
  static const char* const fixtures[] = {"dynamic_batch", "scan_nested", "language_model"};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    xgr_loaded model = xgr_load_fixture(fixtures[i], NULL, &threads);
    meeting both = {.model = &model};
    const xgr_observation pausing = {.struct_size = sizeof pausing, .observer = {&both, pause_run, NULL}};
    pthread_t other;
    EXPECT_OK(xgr_instance_observe(model.instance, &pausing, &error));
    assert_int_equal(pthread_create(&other, NULL, intrude, &both), 0);
    EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &model.call, &error), XGR_CANCELLED, "cancelled");
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_true(both.run == XGR_BUSY && both.trim == XGR_BUSY);
    xgr_instance_cancel(model.instance); /* No run is in progress. */
    EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
    xgr_unload(&model);
  }
}

typedef struct heckler {
  xgr_instance* instance;
  atomic_bool is_done;
} heckler;

static void* keep_cancelling(void* context) {
  heckler* self = context;
  for (long turn = 0; !self->is_done; turn++) {
    nanosleep(&(struct timespec){.tv_nsec = turn * 7919 % 300000}, NULL);
    xgr_instance_cancel(self->instance);
  }
  return NULL;
}

static void a_run_that_races_with_cancels_is_cancelled_or_right(void** state) {
  (void)state;
  static const char* const fixtures[] = {"channels_last_image", "scan_nested", "language_model"};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    xgr_loaded model = xgr_load_fixture(fixtures[i], NULL, &threads);
    heckler other = {.instance = model.instance};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &other), 0);
    for (int cancelled = 0; cancelled < 100;) {
      const xgr_status status = xgr_fixture_run(model.program, model.instance, &model.call, &error);
      assert_true(status == XGR_OK || status == XGR_CANCELLED);
      cancelled += status == XGR_CANCELLED;
      EXPECT_OK(xgr_instance_reset_state(model.instance, &error));
    }
    other.is_done = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
    xgr_unload(&model);
  }
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Workers that are left to spin would use as much time as passes, for tens of milliseconds. */
static void an_idle_instance_uses_no_cpu(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("channels_last_image", NULL, &threads);
  double least = 1;
  for (int attempt = 0; attempt < 5; attempt++) {
    EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
    const double before = cpu_seconds();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    const double used = cpu_seconds() - before;
    least = used < least ? used : least;
  }
  assert_true(least < 0.005);
  xgr_unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(instances_run_at_once_and_outlive_their_program),
      cmocka_unit_test(loads_that_share_weights_come_and_go_at_once),
      cmocka_unit_test(a_busy_instance_refuses_calls_but_can_be_cancelled),
      cmocka_unit_test(a_run_that_races_with_cancels_is_cancelled_or_right),
      cmocka_unit_test(an_idle_instance_uses_no_cpu),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
