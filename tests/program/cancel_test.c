#include <stdlib.h>
#include <string.h>

#include "support/graphs.h"
#include "xgr/graph.h"
#include "xgr/inspect.h"

static xgr_error error;

typedef struct countdown {
  xgr_instance* instance;
  int events_left;
} countdown;

static void count_event(void* context, const xgr_step_info* step) {
  (void)step;
  countdown* self = context;
  if (self->events_left-- == 0) {
    xgr_instance_cancel(self->instance);
  }
}

/* Cancels a first call at the start or the end of a step. False if it has fewer of those than `event`. */
static bool cancel_at(const char* fixture, int event) {
  xgr_loaded model = xgr_load_fixture(fixture, NULL, NULL);
  countdown until = {model.instance, event};
  const xgr_observation counting = {.struct_size = sizeof counting, .observer = {&until, count_event, count_event}};
  const xgr_bytes before = xgr_saved_state(model.instance, &model.region);
  EXPECT_OK(xgr_instance_observe(model.instance, &counting, &error));
  const xgr_status status = xgr_fixture_run(model.program, model.instance, &model.call, &error);
  const bool was_cancelled = until.events_left < 0;
  if (was_cancelled) {
    EXPECT_REFUSAL(status, XGR_CANCELLED, "cancelled");
    if (xgr_instance_state_is_partial(model.instance)) {
      EXPECT_OK(xgr_instance_reset_state(model.instance, &error));
    }
    assert_memory_equal(xgr_saved_state(model.instance, &model.region).data, before.data, before.size);
    EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
  }
  xgr_unload(&model);
  return was_cancelled;
}

static void a_cancel_in_any_step_is_reported_and_leaves_a_known_state(void** state) {
  (void)state;
  static const char* const fixtures[] = {"dynamic_batch", "scan_nested", "state_cache"};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    int event = 0;
    while (cancel_at(fixtures[i], event)) {
      event++;
    }
    assert_true(event >= 2);
  }
}

/* A run that asked only between steps could not ask three times about one. */
static bool is_third_time(void* context) { return ++*(int*)context == 3; }

typedef xgr_value_id step_maker(xgr_emitter* e, xgr_value_id x);

static void expect_cancel_inside(step_maker* make, xgr_dtype dtype, const xgr_shape* shape, bool prefers_in_tree) {
  const size_t size = (size_t)xgr_shape_count(shape) * xgr_dtype_size(dtype);
  uint8_t* data = calloc(size, 1);
  assert_non_null(data);
  memset(data, 0x3F, size / 2);
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  xgr_rig_output(&rig, make(e, xgr_rig_input(&rig, dtype, shape)));
  xgr_program* program = NULL;
  const xgr_option option = {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = prefers_in_tree};
  const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = 1};
  EXPECT_OK(xgr_program_from_graph(e->graph, &options, &program, &error));
  const xgr_tensor input = xgr_test_tensor(dtype, shape, data);
  for (size_t threads = 1; threads <= 2; threads++) {
    xgr_instance* instance = NULL;
    int times_asked = 0;
    const xgr_instance_options of_instance = {.struct_size = sizeof of_instance, .thread_count = threads};
    EXPECT_OK(xgr_instance_create(program, &of_instance, &instance, &error));
    EXPECT_OK(xgr_instance_cancel_when(instance, is_third_time, &times_asked, &error));
    EXPECT_REFUSAL(xgr_instance_run(instance, xgr_program_method(program, 0), &input, 1, &error), XGR_CANCELLED,
                   "cancelled");
    xgr_instance_destroy(instance);
  }
  xgr_program_destroy(program);
  free(data);
}

static xgr_value_id square(xgr_emitter* e, xgr_value_id x) { return xgr_emit(e, &xgr_op_matmul, NULL, x, x); }

static xgr_value_id sum_of_copies(xgr_emitter* e, xgr_value_id x) {
  const xgr_value_id copies = xgr_emit(e, &xgr_op_expand, &(xgr_shape_params){INTS(1 << 20, 4096)}, x);
  return xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0, 1)}, copies);
}

static xgr_value_id order(xgr_emitter* e, xgr_value_id x) {
  const xgr_value_id count = xgr_emit_int(e, XGR_INT64, xgr_emitted(e, x).shape.dims[0]);
  return xgr_emit(e, &xgr_op_argsort, &(xgr_axis_params){0}, x, count);
}

static xgr_value_id spectrum(xgr_emitter* e, xgr_value_id x) {
  const xgr_value_id length = xgr_emit_int(e, XGR_INT64, xgr_emitted(e, x).shape.dims[0]);
  return xgr_emit(e, &xgr_op_fft, &(xgr_fft_params){0}, x, length);
}

/* Each would take from many tenths of a second up. */
static void a_cancel_stops_one_long_step(void** state) {
  (void)state;
  expect_cancel_inside(square, XGR_FLOAT32, SHAPE(5000, 5000), false);
  expect_cancel_inside(square, XGR_FLOAT32, SHAPE(5000, 5000), true);
  expect_cancel_inside(square, XGR_FLOAT64, SHAPE(2000, 2000), true);
  expect_cancel_inside(sum_of_copies, XGR_INT32, SHAPE(1, 4096), true);
  expect_cancel_inside(order, XGR_INT64, SHAPE(1 << 24), true);
  expect_cancel_inside(spectrum, XGR_FLOAT32, SHAPE(2000003), true);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_cancel_in_any_step_is_reported_and_leaves_a_known_state),
      cmocka_unit_test(a_cancel_stops_one_long_step),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
