/* The rules that remove transposes, and those that fold batch norms. */
#include "operators/compose/compose.h"
#include "support/graphs.h"

enum { MOST_ELEMENTS = 1024 };

typedef xgr_value_id network(xgr_rig* rig, xgr_value_id x);

/* The reference is the same network on a constant: each node is then folded as it stands, before these rules run. */
static void expect(network* build, const xgr_shape* shape, const char* steps) {
  xgr_rig reference = {0};
  xgr_rig_start(&reference);
  xgr_rig_output(&reference, build(&reference, xgr_rig_constant(&reference, shape, 1)));
  xgr_rig_plan(&reference, (xgr_plan_options){0}, 1);
  assert_string_equal(xgr_rig_steps(&reference), "");
  xgr_rig_run(&reference, NULL, 0);
  const xgr_tensor expected = xgr_rig_result(&reference, 0);

  xgr_rig rig = {0};
  xgr_rig_start(&rig);
  xgr_rig_output(&rig, build(&rig, xgr_rig_input(&rig, XGR_FLOAT32, shape)));
  xgr_rig_plan(&rig, (xgr_plan_options){0}, 1);
  assert_string_equal(xgr_rig_steps(&rig), steps);
  float input[MOST_ELEMENTS];
  xgr_test_fill(input, (size_t)xgr_shape_count(shape), 1);
  const xgr_tensor tensor = xgr_test_tensor(XGR_FLOAT32, shape, input);
  xgr_rig_run(&rig, &tensor, 1);
  const xgr_tensor result = xgr_rig_result(&rig, 0);
  assert_int_equal(result.rank, expected.rank);
  assert_memory_equal(result.dims, expected.dims, result.rank * sizeof *result.dims);
  xgr_expect_floats(&result, expected.data, expected.size / sizeof(float));
  xgr_rig_finish(&rig);
  xgr_rig_finish(&reference);
}

static xgr_value_id channels_first(xgr_rig* rig, xgr_value_id x) { return xgr_emit_move_axis(&rig->emitter, x, -1, 1); }
static xgr_value_id channels_last(xgr_rig* rig, xgr_value_id x) { return xgr_emit_move_axis(&rig->emitter, x, 1, -1); }

static xgr_value_id with_constant(xgr_rig* rig, const xgr_op* op, xgr_value_id x, const xgr_shape* shape) {
  return xgr_emit(&rig->emitter, op, NULL, x, xgr_rig_constant(rig, shape, rig->emitter.graph->values.count));
}

static xgr_value_id relu(xgr_rig* rig, xgr_value_id x) {
  return xgr_emit_node(&rig->emitter,
                       &(xgr_node_spec){.op = &xgr_op_clamp, .range = &(xgr_range){0, INFINITY}, XGR_INPUTS(x)});
}

static xgr_value_id affine(xgr_rig* rig, xgr_value_id x, const xgr_shape* shape) {
  return with_constant(rig, &xgr_op_add, with_constant(rig, &xgr_op_multiply, x, shape), shape);
}

/* A convolution, a batch norm and a ReLU, as PyTorch lays them out. */
static xgr_value_id block(xgr_rig* rig, xgr_value_id x) {
  x = with_constant(rig, &xgr_op_conv, channels_last(rig, x), SHAPE(3, 1, 1, 3));
  return relu(rig, affine(rig, channels_first(rig, x), SHAPE(3, 1, 1)));
}

static xgr_value_id residual_network(xgr_rig* rig, xgr_value_id x) {
  x = block(rig, x);
  for (int i = 0; i < 2; i++) {
    x = xgr_emit(&rig->emitter, &xgr_op_add, NULL, x, block(rig, x));
  }
  return xgr_emit(&rig->emitter, &xgr_op_mean, (&(xgr_reduce_params){INTS(-1, 2), true}), x);
}

static void a_residual_network_keeps_only_its_first_transpose(void** state) {
  (void)state;
  expect(residual_network, SHAPE(2, 3, 4, 5), "transpose conv conv add conv add mean unsqueeze");
}

static xgr_value_id moves(xgr_rig* rig, xgr_value_id x) {
  xgr_emitter* e = &rig->emitter;
  x = channels_first(rig, x);
  x = xgr_emit(e, &xgr_op_pad, (&(xgr_pad_params){INTS(0, 1, 2, 0), INTS(0, 0, 0, 3), 5}), x);
  x = xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){-3}, x, with_constant(rig, &xgr_op_subtract, x, SHAPE(7)));
  return channels_last(rig, xgr_emit_slice(e, x, 2, xgr_size_of(1), xgr_size_of(4), 2));
}

static void axes_follow_a_transpose_through_pad_concat_and_slice(void** state) {
  (void)state;
  expect(moves, SHAPE(2, 3, 4, 5), "pad subtract concat slice");
}

static xgr_value_id lone_transpose(xgr_rig* rig, xgr_value_id x) { return relu(rig, channels_first(rig, x)); }

static xgr_value_id unrelated_transposes(xgr_rig* rig, xgr_value_id x) {
  return channels_first(rig, lone_transpose(rig, x));
}

static xgr_value_id sum_that_keeps_moved_dims(xgr_rig* rig, xgr_value_id x) {
  return xgr_emit(&rig->emitter, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(2)}, lone_transpose(rig, x));
}

static void a_transpose_that_would_not_disappear_stays(void** state) {
  (void)state;
  expect(lone_transpose, SHAPE(2, 3, 4, 5), "transpose clamp");
  expect(unrelated_transposes, SHAPE(2, 3, 4, 5), "transpose clamp transpose");
  expect(sum_that_keeps_moved_dims, SHAPE(2, 3, 4, 5), "transpose clamp sum");
}

static xgr_value_id every_layer(xgr_rig* rig, xgr_value_id x) {
  xgr_emitter* e = &rig->emitter;
  x = affine(rig, with_constant(rig, &xgr_op_depthwise_conv, x, SHAPE(1, 2, 2, 6)), SHAPE(6));
  x = affine(rig, with_constant(rig, &xgr_op_conv_transpose, x, SHAPE(4, 1, 2, 6)), SHAPE(1, 4));
  x = affine(rig, xgr_emit_squeeze(e, with_constant(rig, &xgr_op_linear, x, SHAPE(5, 4)), 1), SHAPE(5));
  return affine(
      rig,
      xgr_emit(e, &xgr_op_linear, &(xgr_linear_params){.input_major = true}, x, xgr_rig_constant(rig, SHAPE(5, 2), 2)),
      SHAPE(2));
}

static void channel_constants_fold_into_every_kind_of_filter(void** state) {
  (void)state;
  expect(every_layer, SHAPE(2, 2, 4, 3), "depthwise_conv conv_transpose linear squeeze linear");
}

static xgr_value_id unfoldable_layers(xgr_rig* rig, xgr_value_id x) {
  x = with_constant(rig, &xgr_op_multiply, with_constant(rig, &xgr_op_linear, x, SHAPE(3, 3)), SHAPE(3, 1));
  x = with_constant(rig, &xgr_op_multiply, relu(rig, with_constant(rig, &xgr_op_linear, x, SHAPE(3, 3))), SHAPE(3));
  x = with_constant(rig, &xgr_op_linear, x, SHAPE(3, 3));
  return xgr_emit(&rig->emitter, &xgr_op_subtract, NULL, x, with_constant(rig, &xgr_op_add, x, SHAPE(3)));
}

static void constants_stay_if_per_row_or_after_a_clamp_or_beside_another_reader(void** state) {
  (void)state;
  expect(unfoldable_layers, SHAPE(3, 3), "linear multiply linear multiply linear add subtract");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_residual_network_keeps_only_its_first_transpose),
      cmocka_unit_test(axes_follow_a_transpose_through_pad_concat_and_slice),
      cmocka_unit_test(a_transpose_that_would_not_disappear_stays),
      cmocka_unit_test(channel_constants_fold_into_every_kind_of_filter),
      cmocka_unit_test(constants_stay_if_per_row_or_after_a_clamp_or_beside_another_reader),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
