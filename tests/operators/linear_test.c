#include "operators/operators.h"
#include "runners/xnnpack/faults.h"
#include "support/node.h"

static void linear(xgr_reference_call* call) {
  const xgr_reals* x = &call->inputs[0];
  const xgr_reals* weight = &call->inputs[1];
  const xgr_real* bias = call->inputs[2].values;
  const bool input_major = xgr_attribute_int(call, "input_major", 0, 0) != 0;
  const int64_t depth = xgr_shape_back(&x->shape, 1);
  const int64_t width = weight->shape.dims[input_major];
  xgr_shape shape = x->shape;
  shape.dims[shape.rank - 1] = width;
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    const int64_t n = i % width;
    xgr_real total = bias != NULL ? bias[n] : 0;
    for (int64_t k = 0; k < depth; k++) {
      total += x->values[i / width * depth + k] * weight->values[input_major ? k * width + n : n * depth + k];
    }
    call->outputs[0].values[i] = total;
  }
}

static void floats_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear, {XNNPACK, "linear", {"f32 [2,3,13] [1,1,13] [5,9,13]", "const f32 [19,13]", "const f32 [19]"}},
      {XNNPACK, "linear", {"f32 [13]", "const f32 [13,5]"}, "input_major=1 min=-0.5 max=1.5"},
      {XNNPACK, "linear", {"f32 [37,29]", "const f32 [67,29]"}},
      {XNNPACK, "linear", {"f32 [2,3]", "const f32 [2067,3]"}},
      {IN_TREE, "linear", {"f16 [3,7] [9,7]", "const f16 [70,7]", "const f16 [70]"}, "min=0.0"},
      {IN_TREE, "linear", {"f16 [3,7]", "const f32 [5,7]", "const f32 [5]"}},
      {IN_TREE, "linear", {"bf16 [3,7]", "const bf16 [5,7]", "const bf16 [5]"}},
      {IN_TREE, "linear", {"f64 [3,11]", "const f64 [5,11]"}}, {IN_TREE, "linear", {"f32 [3,11]", "const f16 [5,11]"}});
}

static void weights_may_change_between_runs(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear, {XNNPACK, "linear", {"f32 [3,7] [2,33] [9,4]", "f32 [5,7] [41,33] [1,4]", "f32 [5] [41] [1]"}},
      {XNNPACK, "linear", {"f32 [3,7] [4,7]", "f32 [7,21]", "const f32 [21]"}, "input_major=1"},
      {XNNPACK, "linear", {"f32 [3,7] [4,7]", "const f32 [5,7]", "f32 [5]"}},
      {XNNPACK, "linear", {"const f32 [3,7]", "f32 [5,7] [2,7]"}}, {IN_TREE, "linear", {"f16 [3,7]", "f16 [5,7]"}},
      {IN_TREE, "linear", {"f16 [3,7]", "f32 [5,7]"}}, {IN_TREE, "linear", {"f16 [3,7]", "const f16 [5,7]", "f16 [5]"}},
      {IN_TREE, "linear", {"dyn [3,64]", "const b4 [5,64]", "f32 [5]"}});
}

static void static_quantization_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear,
      {XNNPACK, "linear", {"q8 [3,13] [7,13]", "const w8 [19,13]", "const bias [19]"}, "min=0.0", {"q8 scale=0.05"}},
      {XNNPACK, "linear", {"q8 [3,13]", "const c8 [19,13]", "const bias [19]"}, NULL, {"q8 scale=0.05 zero=7"}},
      {XNNPACK, "linear", {"q8 [3,13]", "const c8 axis=1 [13,19]"}, "input_major=1", {"q8 scale=0.05"}},
      {XNNPACK, "linear", {"qu8 [3,13]", "const qu8 [19,13]", "const bias [19]"}, NULL, {"qu8 scale=0.1"}},
      {IN_TREE, "linear", {"q8 [3,14]", "const c4 [19,14]", "const bias [19]"}, NULL, {"q8 scale=0.05"}},
      {IN_TREE, "linear", {"q8 [3,13]", "const w8 [19,13]"}, NULL, {"f32"}});
}

static void quantization_that_xnnpack_would_ignore_stays_in_tree(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear, {IN_TREE, "linear", {"q8 [3,13]", "const w8 zero=20 [5,13]"}, NULL, {"q8 scale=0.05"}},
      {IN_TREE, "linear", {"q8 [3,13]", "const c8 [5,13]", "const bias scale=2 [5]"}, NULL, {"q8 scale=0.05"}},
      {IN_TREE, "linear", {"dyn [3,13]", "const c8 axis=1 [5,13]"}},
      {IN_TREE, "linear", {"dyn [3,14]", "const c4 zero=0 [5,14]"}},
      {IN_TREE, "linear", {"dyn rows=2 [2,3,13]", "const c8 [5,13]"}});
}

static void dynamic_quantization_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear, {XNNPACK, "linear", {"dyn [1,1,13] [2,19,13] [1,3,13]", "const c8 [19,13]", "const f32 [19]"}, "max=1.0"},
      {XNNPACK, "linear", {"dyn [3,13]", "const c8 axis=1 [13,19]"}, "input_major=1"},
      {XNNPACK, "linear", {"dyn [3,13]", "const c8 [19,13]", "const f32 [19]"}, NULL, {"f16"}},
      {XNNPACK, "linear", {"dyn [3,26] [11,26] [15,26]", "const c4 [67,26]", "const f32 [67]"}},
      {XNNPACK, "linear", {"dyn [3,96] [11,96] [15,96]", "const b4 [19,96]", "const f32 [19]"}},
      {XNNPACK, "linear", {"dyn [3,64]", "const b4 [19,64]"}, NULL, {"f16"}},
      {XNNPACK, "linear", {"f32 [3,13]", "const c8 [19,13]"}}, {XNNPACK, "linear", {"f32 [3,14]", "const c4 [19,14]"}},
      {IN_TREE, "linear", {"f32 [3,13]", "const c8 [19,13]", "const f32 [19]"}},
      {IN_TREE, "linear", {"f32 [3,14]", "const c4 [19,14]", "const f32 [19]"}});
}

static void nibbles_that_xnnpack_cannot_pack_stay_in_tree(void** state) {
  (void)state;
  XGR_CHECK_NODES(linear, {IN_TREE, "linear", {"dyn [9,27]", "const c4 [67,27]", "const f32 [67]"}},
                  {IN_TREE, "linear", {"f32 [3,14]", "const c4 axis=1 [14,5]"}, "input_major=1"},
                  {IN_TREE, "linear", {"f32 [3,64]", "const b4 [5,64]"}});
}

static void no_depth_gives_the_bias(void** state) {
  (void)state;
  XGR_CHECK_NODES(linear, {IN_TREE, "linear", {"f32 [3,0]", "const f32 [5,0]", "const f32 [5]"}},
                  {XNNPACK, "linear", {"f32 [3,4] [3,0] [0,4]", "f32 [5,4] [5,0] [5,4]", "const f32 [5]"}});
}

static void mismatched_shapes_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"[5,7]", "linear", {"f32 [3,8]", "const f32 [5,7]"}},
                     {"[K, N]", "linear", {"f32 [3,7]", "const f32 [5,7]"}, "input_major=1"},
                     {"[5,7,1]", "linear", {"f32 [3,7]", "const f32 [5,7,1]"}},
                     {"input []", "linear", {"f32 []", "const f32 [5,1]"}},
                     {"bias [4]", "linear", {"f32 [3,7]", "const f32 [5,7]", "f32 [4]"}});
}

static void weights_packed_in_an_earlier_run_leave_no_trace(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      linear, {XNNPACK, "linear", {"f32 [3,40] [3,5] [3,6] [3,7]", "f32 [37,40] [19,5] [19,6] [19,7]"}},
      {XNNPACK, "linear", {"f32 [3,40] [3,5] [3,6] [3,7]", "f32 [40,37] [5,19] [6,19] [7,19]"}, "input_major=1"},
      {XNNPACK, "linear", {"f32 [3,7] [4,7]", "const f32 [7,19]", "f32 [19]"}, "input_major=1"});
}

static void blockwise_weights_need_avx2_on_x86(void** state) {
  (void)state;
#if defined(__x86_64__)
  const xgr_quantization rows = {.kind = XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  const xgr_quantization blocks = {.kind = XGR_QUANTIZED_PER_BLOCK, .zero_point = 8, .block_size = 32};
  const xgr_array input = {.dtype = XGR_INT8, .quantization = &rows, .shape = {2, {3, 64}}};
  const xgr_array weight = {.dtype = XGR_UINT4, .is_constant = true, .quantization = &blocks, .shape = {2, {5, 64}}};
  const xgr_call call = {.op = &xgr_op_linear,
                         .params = &(xgr_linear_params){0},
                         .input_count = 2,
                         .inputs = (const xgr_array*[]){&input, &weight},
                         .outputs = (xgr_array*[]){&(xgr_array){.dtype = XGR_FLOAT32}}};
  assert_int_equal(xgr_xnn_faults(&call, XGR_CPU_AVX2), 0);
  assert_int_equal(xgr_xnn_faults(&call, 0), XGR_XNN_FAULT(BLOCKS_WITHOUT_AVX2));
#else
  skip();
#endif
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(floats_match_the_reference),
      cmocka_unit_test(weights_may_change_between_runs),
      cmocka_unit_test(static_quantization_matches_the_reference),
      cmocka_unit_test(quantization_that_xnnpack_would_ignore_stays_in_tree),
      cmocka_unit_test(dynamic_quantization_matches_the_reference),
      cmocka_unit_test(nibbles_that_xnnpack_cannot_pack_stay_in_tree),
      cmocka_unit_test(no_depth_gives_the_bias),
      cmocka_unit_test(mismatched_shapes_are_refused),
      cmocka_unit_test(weights_packed_in_an_earlier_run_leave_no_trace),
      cmocka_unit_test(blockwise_weights_need_avx2_on_x86),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
