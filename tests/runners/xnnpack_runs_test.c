/* Which runs of nodes XNNPACK gets as one subgraph, and that they are right. */
#include "support/graphs.h"

enum { WIDTH = 5, FILTER_COUNT = WIDTH * WIDTH };

static xgr_value_id emit_layer(xgr_rig* rig, xgr_value_id x, uint64_t filter_seed, uint64_t bias_seed) {
  xgr_emitter* e = &rig->emitter;
  const xgr_value_id y = xgr_emit(e, &xgr_op_linear, NULL, x, xgr_rig_constant(rig, SHAPE(WIDTH, WIDTH), filter_seed),
                                  xgr_rig_constant(rig, SHAPE(WIDTH), bias_seed));
  return xgr_emit(e, &xgr_op_subtract, NULL, xgr_emit(e, &xgr_op_tanh, NULL, y), xgr_emit(e, &xgr_op_abs, NULL, x));
}

static void apply_layer(float* x, uint64_t filter_seed, uint64_t bias_seed) {
  float filter[FILTER_COUNT];
  float sums[WIDTH];
  xgr_test_fill(filter, FILTER_COUNT, filter_seed);
  xgr_test_fill(sums, WIDTH, bias_seed);
  for (size_t i = 0; i < FILTER_COUNT; i++) {
    sums[i / WIDTH] += filter[i] * x[i % WIDTH];
  }
  for (size_t i = 0; i < WIDTH; i++) {
    x[i] = tanhf(sums[i]) - fabsf(x[i]);
  }
}

/* Runs the layers on inputs at several addresses, with a trim between, and gives the number of steps. */
static uint32_t check_layers(uint64_t layers, uint64_t filters) {
  const xgr_shape* shape = SHAPE(1, WIDTH);
  xgr_rig rig = {0};
  xgr_rig_start(&rig);
  xgr_value_id value = xgr_rig_input(&rig, XGR_FLOAT32, shape);
  for (uint64_t i = 0; i < layers; i++) {
    value = emit_layer(&rig, value, 1 + i % filters, 100 + i);
  }
  xgr_rig_output(&rig, value);
  xgr_rig_plan(&rig, (xgr_plan_options){0}, 2);
  float inputs[3][WIDTH];
  for (size_t run = 0; run < XGR_COUNT_OF(inputs); run++) {
    xgr_test_fill(inputs[run], WIDTH, 200 + run);
    xgr_rig_run(&rig, (xgr_tensor[]){xgr_test_tensor(XGR_FLOAT32, shape, inputs[run])}, 1);
    for (uint64_t i = 0; i < layers; i++) {
      apply_layer(inputs[run], 1 + i % filters, 100 + i);
    }
    xgr_expect_floats((xgr_tensor[]){xgr_rig_result(&rig, 0)}, inputs[run], WIDTH);
    if (run == 1) {
      assert_int_equal(xgr_workspace_trim(rig.workspace, NULL), XGR_OK);
      xgr_executor_trim(rig.executor);
    }
  }
  const uint32_t steps = rig.plan->step_count;
  xgr_rig_finish(&rig);
  return steps;
}

static void small_layers_are_one_step_until_it_is_full(void** state) {
  (void)state;
  assert_int_equal(check_layers(15, 15), 1);
  assert_int_equal(check_layers(16, 16), 2);
}

static void equal_filters_keep_their_own_biases(void** state) {
  (void)state;
  assert_in_range(check_layers(3, 1), 1, 3);
}

/* Of four nodes in a row. */
static uint32_t count_steps(int64_t length, bool shows_middle, bool is_literal) {
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(length));
  const xgr_value_id middle = xgr_emit(e, &xgr_op_floor, NULL, xgr_emit(e, &xgr_op_tanh, NULL, x));
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_abs, NULL, xgr_emit(e, &xgr_op_sin, NULL, middle)));
  if (shows_middle) {
    xgr_rig_output(&rig, middle);
  }
  xgr_rig_plan(&rig, (xgr_plan_options){.target.is_literal = is_literal}, 1);
  const uint32_t steps = rig.plan->step_count;
  xgr_rig_finish(&rig);
  return steps;
}

static void a_run_has_one_output_and_small_known_shapes(void** state) {
  (void)state;
  assert_int_equal(count_steps(1 << 14, false, false), 1);
  assert_int_equal(count_steps((1 << 14) + 1, false, false), 4);
  assert_int_equal(count_steps(XGR_UNKNOWN, false, false), 4);
  assert_int_equal(count_steps(8, true, false), 2);
  assert_int_equal(count_steps(8, false, true), 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_layers_are_one_step_until_it_is_full),
      cmocka_unit_test(equal_filters_keep_their_own_biases),
      cmocka_unit_test(a_run_has_one_output_and_small_known_shapes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
