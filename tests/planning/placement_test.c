/* Where a plan puts a step, and where it puts a value. */
#include "operators/compose/compose.h"
#include "support/graphs.h"

static void joined_linears_run_before_any_of_them_is_read(void** state) {
  (void)state;
  enum { WIDTH = 32 };
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(1, 1));
  const xgr_value_id first = xgr_emit(e, &xgr_op_linear, NULL, x, xgr_rig_constant(&rig, SHAPE(WIDTH, 1), 1));
  const xgr_value_id second = xgr_emit(e, &xgr_op_linear, NULL, x, xgr_rig_constant(&rig, SHAPE(WIDTH, 1), 2));
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_abs, NULL, second));
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_exp, NULL, first));
  xgr_rig_output(&rig, second);
  xgr_rig_plan(&rig, (xgr_plan_options){.target = {.prefers_in_tree = true, .forces_products = true}}, 1);
  assert_int_equal(rig.plan->steps[0].node->output_count, 2);
  xgr_rig_run(&rig, (xgr_tensor[]){xgr_test_tensor(XGR_FLOAT32, SHAPE(1, 1), &(float){2})}, 1);
  for (size_t k = 0; k < 2; k++) {
    float expected[WIDTH];
    xgr_test_fill(expected, WIDTH, 2 - k);
    for (size_t i = 0; i < WIDTH; i++) {
      expected[i] = k == 0 ? fabsf(2 * expected[i]) : expf(2 * expected[i]);
    }
    const xgr_tensor result = xgr_rig_result(&rig, k);
    xgr_expect_floats(&result, expected, WIDTH);
  }
  xgr_rig_finish(&rig);
}

/* With their scales, sixteen quantised rows of three take as many bytes as their floats. */
static void quantised_rows_are_not_written_over_their_floats(void** state) {
  (void)state;
  float numbers[16 * 3];
  for (size_t i = 0; i < XGR_COUNT_OF(numbers); i++) {
    numbers[i] = (float)(i % 3 == 0 ? 0 : i % 3 == 1 ? UINT8_MAX : i); /* Each is a level. */
  }
  const xgr_quantization by_rows = {sizeof by_rows, XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_value_id x = xgr_emit(e, &xgr_op_abs, NULL, xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(16, 3)));
  const xgr_node_spec quantise = {
      .op = &xgr_op_convert, XGR_INPUTS(x), .output_types = &(xgr_type){XGR_INT8, &by_rows}};
  const xgr_quantization by_outputs = {sizeof by_outputs, XGR_QUANTIZED_PER_AXIS, .scales_dtype = XGR_FLOAT32,
                                       .scales = (const float[]){1, 1, 1}, .scale_count = 3};
  const xgr_constant identity = {.type = {XGR_INT8, &by_outputs},
                                 .shape = {2, {3, 3}},
                                 .bytes = {(const uint8_t[]){1, 0, 0, 0, 1, 0, 0, 0, 1}, 9}};
  const xgr_value_id levels = xgr_emit_node(e, &quantise);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_linear, NULL, levels, xgr_emit_constant(e, &identity)));
  xgr_rig_plan(&rig,
               (xgr_plan_options){.target = {.prefers_in_tree = true, .forces_products = true, .is_literal = true}}, 1);
  xgr_rig_run(&rig, (xgr_tensor[]){xgr_test_tensor(XGR_FLOAT32, SHAPE(16, 3), numbers)}, 1);
  const xgr_tensor result = xgr_rig_result(&rig, 0);
  xgr_expect_floats(&result, numbers, XGR_COUNT_OF(numbers));
  xgr_rig_finish(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(joined_linears_run_before_any_of_them_is_read),
                                     cmocka_unit_test(quantised_rows_are_not_written_over_their_floats)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
