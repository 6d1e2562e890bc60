#include <string.h>

#include "support/graphs.h"

static void plan_block(xgr_rig* rig, bool prefer_in_tree_kernel) {
  xgr_emitter* e = xgr_rig_start(rig);
  xgr_value_id x = xgr_rig_input(rig, XGR_FLOAT32, SHAPE(4, 8));
  x = xgr_emit(e, &xgr_op_floor, NULL, x);
  x = xgr_emit(e, &xgr_op_transpose, &(xgr_axes_params){INTS(1, 0)}, x);
  x = xgr_emit(e, &xgr_op_sin, NULL, x);
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_layer_norm, &(xgr_norm_params){.epsilon = 0.5}, x));
  xgr_rig_plan(rig, (xgr_plan_options){.target.prefers_in_tree = prefer_in_tree_kernel}, 1);
}

static void without_the_preference_xnnpack_gets_all_that_it_has(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_block(&rig, false);
  xgr_test_text text;
  xgr_plan_print(rig.plan, xgr_test_writer(&text));
  assert_non_null(strstr(text.text, "partition 0: XNNPACK, xnnpack"));
  for (uint32_t s = 0; s < rig.plan->step_count; s++) {
    const bool is_last = s + 1 == rig.plan->step_count;
    assert_int_equal(xgr_step_runner(&rig.plan->steps[s]), is_last ? XGR_RUNNER_IN_TREE : XGR_RUNNER_XNNPACK);
  }
  xgr_rig_finish(&rig);
}

static void with_the_preference_faster_kernels_take_their_nodes(void** state) {
  (void)state;
  xgr_rig rig = {0};
  plan_block(&rig, true);
  assert_string_equal(xgr_rig_steps(&rig), "floor transpose sin+layer_norm");
  xgr_rig_finish(&rig);
}

static xgr_memory_info measure(xgr_rig* rig, const xgr_shape* shape) {
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, shape, NULL);
  xgr_expect_ok(xgr_executor_measure(rig->executor, &input, 1, &rig->error), &rig->error);
  return xgr_executor_memory(rig->executor);
}

static void views_and_elementwise_steps_share_one_buffer(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  xgr_value_id x = xgr_emit(e, &xgr_op_abs, NULL, xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(XGR_UNKNOWN, 100)));
  x = xgr_emit(e, &xgr_op_reshape, &(xgr_shape_params){INTS(-1, 10)}, x);
  x = xgr_emit(e, &xgr_op_multiply, NULL, x, x);
  xgr_rig_output(&rig,
                 xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0)}, xgr_emit(e, &xgr_op_sin, NULL, x)));
  xgr_rig_plan(&rig, (xgr_plan_options){.target.prefers_in_tree = true}, 1);
  for (int64_t rows = 1000; rows >= 10; rows /= 10) {
    const xgr_memory_info info = measure(&rig, SHAPE(rows, 100));
    assert_in_range(info.arena_size, rows * 400, rows * 400 + 512);
    assert_int_equal(info.arena_lower_bound, info.arena_size);
    assert_int_equal(info.buffer_size, 40);
  }
  xgr_rig_finish(&rig);
}

static bool is_odd(void* context, size_t node) {
  (void)context;
  return node % 2 == 1;
}

/* Quadratic planning would take hours here, so finishing is the test of its speed. */
static void a_chain_of_100000_alternating_nodes_runs_in_a_flat_arena(void** state) {
  (void)state;
  enum { LENGTH = 100000 };
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(2, 2));
  const xgr_value_id one = xgr_emit_real(e, XGR_FLOAT32, 1);
  for (int i = 0; i < LENGTH / 2; i++) {
    x = xgr_emit(e, &xgr_op_subtract, NULL, one, xgr_emit(e, &xgr_op_negate, NULL, x));
  }
  xgr_rig_output(&rig, x);
  xgr_rig_plan(&rig, (xgr_plan_options){.keeps_in_tree = is_odd}, 1);
  assert_int_equal(rig.plan->step_count, LENGTH);
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, SHAPE(2, 2), (float[]){0, 100, 200, 300});
  xgr_rig_run(&rig, &input, 1);
  const xgr_tensor result = xgr_rig_result(&rig, 0);
  xgr_expect_floats(&result, (float[]){50000, 50100, 50200, 50300}, 4);
  assert_in_range(xgr_executor_memory(rig.executor).arena_size, 0, 2 * XGR_ALIGNMENT);
  xgr_rig_finish(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_the_preference_xnnpack_gets_all_that_it_has),
      cmocka_unit_test(with_the_preference_faster_kernels_take_their_nodes),
      cmocka_unit_test(views_and_elementwise_steps_share_one_buffer),
      cmocka_unit_test(a_chain_of_100000_alternating_nodes_runs_in_a_flat_arena),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
