/* Results are the same to the bit on 1 to 16 threads. The shapes are lopsided, and large enough to be shared. */
#include <string.h>

#include "support/graphs.h"

enum { MOST_THREADS = 16, MOST_ELEMENTS = 1 << 17, THREAD_STEP = XGR_IS_EMULATED ? 15 : 1 };

static xgr_value_id convolve(xgr_rig* rig, xgr_value_id x, int64_t outputs, int64_t size, int64_t inputs) {
  const xgr_conv_params params = {
      .window = {.pad_before = INTS(size / 2, size / 2), .pad_after = INTS(size / 2, size / 2)}};
  const bool is_depthwise = inputs == 1;
  const xgr_shape* filter = is_depthwise ? SHAPE(1, size, size, outputs) : SHAPE(outputs, size, size, inputs);
  return xgr_emit(&rig->emitter, is_depthwise ? &xgr_op_depthwise_conv : &xgr_op_conv, &params, x,
                  xgr_rig_constant(rig, filter, 1));
}

static void build_convolutions(xgr_rig* rig, xgr_value_id x) {
  x = convolve(rig, convolve(rig, x, 40, 3, 3), 48, 3, 40);
  xgr_rig_output(rig, x);
  x = convolve(rig, convolve(rig, convolve(rig, x, 96, 1, 48), 96, 3, 1), 24, 1, 96);
  xgr_rig_output(rig, x);
  xgr_rig_output(rig, xgr_emit(&rig->emitter, &xgr_op_mean, &(xgr_reduce_params){.axes = INTS(1, 2)}, x));
}

static void build_wide_convolutions(xgr_rig* rig, xgr_value_id x) {
  xgr_rig_output(rig, convolve(rig, x, 264, 3, 256));
  xgr_rig_output(rig, convolve(rig, x, 88, 2, 256));
}

static void build_rows(xgr_rig* rig, xgr_value_id x) {
  xgr_emitter* e = &rig->emitter;
  x = xgr_emit(e, &xgr_op_linear, &(xgr_linear_params){0}, x, xgr_rig_constant(rig, SHAPE(300, 790), 2));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_softmax, NULL, x));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_layer_norm, &(xgr_norm_params){.epsilon = 1e-5}, x));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0)}, x));
  xgr_rig_output(rig, xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0, 1)}, x));
}

static void build_attention(xgr_rig* rig, xgr_value_id x) {
  const xgr_shape* cache = SHAPE(1, 2, 530, 24);
  xgr_rig_output(rig, xgr_emit(&rig->emitter, &xgr_op_attention, &(xgr_attention_params){0}, x,
                               xgr_rig_constant(rig, cache, 3), xgr_rig_constant(rig, cache, 4)));
}

typedef void builder(xgr_rig* rig, xgr_value_id x);

static void run(xgr_rig* rig, builder* build, const xgr_shape* shape, bool prefers_in_tree, size_t thread_count) {
  static float data[MOST_ELEMENTS];
  xgr_test_fill(data, (size_t)xgr_shape_count(shape), 5);
  (void)xgr_rig_start(rig);
  build(rig, xgr_rig_input(rig, XGR_FLOAT32, shape));
  xgr_rig_plan(rig, (xgr_plan_options){.target.prefers_in_tree = prefers_in_tree}, thread_count);
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, shape, data);
  xgr_rig_run(rig, &input, 1);
}

static void check(builder* build, const xgr_shape* shape) {
  for (int prefers_in_tree = 0; prefers_in_tree < 2; prefers_in_tree++) {
    xgr_rig alone = {0};
    run(&alone, build, shape, prefers_in_tree, 1);
    for (size_t count = 1 + THREAD_STEP; count <= MOST_THREADS; count += THREAD_STEP) {
      xgr_rig shared = {0};
      run(&shared, build, shape, prefers_in_tree, count);
      for (size_t i = 0; i < alone.plan->graph->outputs.count; i++) {
        const xgr_tensor expected = xgr_rig_result(&alone, i);
        if (memcmp(xgr_rig_result(&shared, i).data, expected.data, expected.size) != 0) {
          fail_msg("output %zu differs on %zu threads; in tree: %d", i, count, prefers_in_tree);
        }
      }
      xgr_rig_finish(&shared);
    }
    xgr_rig_finish(&alone);
  }
}

static void convolutions_do_not_depend_on_threads(void** state) {
  (void)state;
  check(build_convolutions, SHAPE(1, 37, 29, 3));
  check(build_convolutions, SHAPE(2, 7, 9, 3));
  check(build_wide_convolutions, SHAPE(1, 12, 13, 256));
}

static void products_and_reductions_do_not_depend_on_threads(void** state) {
  (void)state;
  check(build_rows, SHAPE(1, 790));
  check(build_rows, SHAPE(13, 790));
  check(build_rows, SHAPE(131, 790));
}

static void attention_does_not_depend_on_threads(void** state) {
  (void)state;
  check(build_attention, SHAPE(1, 6, 1, 24));
  check(build_attention, SHAPE(1, 6, 70, 24));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(convolutions_do_not_depend_on_threads),
      cmocka_unit_test(products_and_reductions_do_not_depend_on_threads),
      cmocka_unit_test(attention_does_not_depend_on_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
