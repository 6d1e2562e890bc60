#include "support/graphs.h"

static xgr_value_id clamp(xgr_emitter* e, xgr_value_id x, double min, double max) {
  return xgr_emit_node(e, &(xgr_node_spec){.op = &xgr_op_clamp, .range = &(xgr_range){min, max}, XGR_INPUTS(x)});
}

/* Runs the rig on `input`, and checks its steps and its first output. */
static void expect(xgr_rig* rig, const char* steps, const xgr_shape* shape, const float* input, const float* output,
                   size_t count) {
  xgr_rig_plan(rig, (xgr_plan_options){0}, 1);
  assert_string_equal(xgr_rig_steps(rig), steps);
  const xgr_tensor tensor = xgr_test_tensor(XGR_FLOAT32, shape, input);
  xgr_rig_run(rig, &tensor, 1);
  const xgr_tensor result = xgr_rig_result(rig, 0);
  xgr_expect_floats(&result, output, count);
  xgr_rig_finish(rig);
}

static void clamps_fold_into_the_node_before_them_even_when_disjoint(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(3));
  xgr_rig_output(&rig, clamp(e, clamp(e, xgr_emit(e, &xgr_op_add, NULL, x, x), -1, 1), 2, 3));
  expect(&rig, "add", SHAPE(3), (float[]){-5, 0, 5}, (float[]){2, 2, 2}, 3);
}

static void a_clamp_stays_when_the_unclamped_value_is_read_too(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(2));
  const xgr_value_id sum = xgr_emit(e, &xgr_op_add, NULL, x, x);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_subtract, NULL, clamp(e, sum, 0, INFINITY), sum));
  expect(&rig, "add clamp subtract", SHAPE(2), (float[]){-5, 5}, (float[]){10, 0}, 2);
}

static void expect_padded_sums(const xgr_pad_params* pad, const char* steps, const float* sums) {
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(1, 1, 3, 1));
  const xgr_value_id filter = xgr_emit_constant(
      e, &(xgr_constant){
             .type = {XGR_FLOAT32, NULL}, .shape = *SHAPE(1, 1, 2, 1), .bytes = {(const uint8_t*)(float[]){1, 10}, 8}});
  const xgr_conv_params conv = {.window.pad_after = INTS(0, 1)};
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_conv, &conv, xgr_emit(e, &xgr_op_pad, pad, x), filter));
  expect(&rig, steps, SHAPE(1, 1, 3, 1), (float[]){1, 2, 3}, sums, 4);
}

static void only_padding_with_zeros_folds_into_a_convolution(void** state) {
  (void)state;
  expect_padded_sums(&(xgr_pad_params){.before = INTS(0, 0, 1, 0)}, "conv", (float[]){10, 21, 32, 3});
  expect_padded_sums(&(xgr_pad_params){.before = INTS(0, 0, 1, 0), .value = 7}, "pad conv", (float[]){17, 21, 32, 3});
}

static void views_that_undo_each_other_go(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(1, 2, 2));
  x = xgr_emit(e, &xgr_op_transpose, &(xgr_axes_params){INTS(1, 2, 0)}, x);
  x = xgr_emit(e, &xgr_op_transpose, &(xgr_axes_params){INTS(-1, 0, 1)}, x);
  x = xgr_emit(e, &xgr_op_reshape, &(xgr_shape_params){INTS(4)}, x);
  x = xgr_emit(e, &xgr_op_reshape, &(xgr_shape_params){INTS(1, -1, 2)}, x);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_negate, NULL, x));
  expect(&rig, "negate", SHAPE(1, 2, 2), (float[]){1, 2, 3, 4}, (float[]){-1, -2, -3, -4}, 4);
}

static void constants_fold_and_equal_and_dead_nodes_go(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(2));
  const xgr_value_id three = xgr_emit(e, &xgr_op_sqrt, NULL, xgr_emit_real(e, XGR_FLOAT32, 9));
  (void)xgr_emit(e, &xgr_op_tanh, NULL, x);
  const xgr_value_id once = xgr_emit(e, &xgr_op_multiply, NULL, x, three);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_add, NULL, once, xgr_emit(e, &xgr_op_multiply, NULL, x, three)));
  expect(&rig, "multiply add", SHAPE(2), (float[]){1, -2}, (float[]){6, -12}, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(clamps_fold_into_the_node_before_them_even_when_disjoint),
      cmocka_unit_test(a_clamp_stays_when_the_unclamped_value_is_read_too),
      cmocka_unit_test(only_padding_with_zeros_folds_into_a_convolution),
      cmocka_unit_test(views_that_undo_each_other_go),
      cmocka_unit_test(constants_fold_and_equal_and_dead_nodes_go),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
