#include "support/node.h"

static void layer_norm(xgr_reference_call* call) {
  const xgr_reals* input = &call->inputs[0];
  const xgr_real* weight = call->inputs[1].values;
  const xgr_real* bias = call->inputs[2].values;
  const uint32_t rank = input->shape.rank;
  const int64_t length = xgr_shape_product(&input->shape, rank - xgr_attribute_int(call, "row_rank", 0, 1), rank);
  call->outputs[0] = xgr_reals_make(input->shape, call->region);
  for (int64_t row = 0; row < xgr_shape_count(&input->shape); row += length) {
    const xgr_real* x = input->values + row;
    xgr_real mean = 0;
    xgr_real variance = 0;
    for (int64_t i = 0; i < length; i++) {
      mean += x[i] / length;
    }
    for (int64_t i = 0; i < length; i++) {
      variance += (x[i] - mean) * (x[i] - mean) / length;
    }
    const xgr_real deviation = sqrtl(variance + xgr_attribute_real(call, "epsilon", 0));
    for (int64_t i = 0; i < length; i++) {
      call->outputs[0].values[row + i] =
          (x[i] - mean) / deviation * (weight != NULL ? weight[i] : 1) + (bias != NULL ? bias[i] : 0);
    }
  }
}

static void float32_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      layer_norm,
      {IN_TREE,
       "layer_norm",
       {"f32 [2,3,77] [5,60,77] [0,1,77]", "const f32 [77]", "const f32 [77]"},
       "epsilon=0.00001"},
      {IN_TREE, "layer_norm", {"f32 [2,3,5] [1,9,4]", "f32 [3,5] [9,4]"}, "row_rank=2 epsilon=0.5", .kernel = "rows"},
      {IN_TREE, "layer_norm", {"f32 [4,9]", "none", "const f32 [9]"}},
      {IN_TREE, "layer_norm", {"f32 low=9999 high=10001 [4,41] [3,1] [3,0]"}, "epsilon=0.00001"});
}

static void other_formats_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      layer_norm,
      {IN_TREE, "layer_norm", {"f16 [2,19] [500,19]", "const f16 [19]", "const f16 [19]"}, "epsilon=0.00001"},
      {IN_TREE, "layer_norm", {"bf16 [2,19]", "const f32 [19]"}},
      {IN_TREE, "layer_norm", {"f32 [2,19]", "none", "const f16 [19]"}, .kernel = "rows"},
      {IN_TREE, "layer_norm", {"f64 [2,3,5]"}, "row_rank=3"},
      {IN_TREE, "layer_norm", {"q8 [2,19]", "const f32 [19]"}, NULL, {"q8 scale=0.03"}});
}

static void bad_rows_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"no rows of 3 dims", "layer_norm", {"f32 [2,3]"}, "row_rank=3"},
                     {"no rows of -1 dims", "layer_norm", {"f32 [2,3]"}, "row_rank=-1"},
                     {"the weight is [4]", "layer_norm", {"f32 [2,3]", "const f32 [4]"}},
                     {"the bias is [1,3]", "layer_norm", {"f32 [2,3]", "none", "const f32 [1,3]"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(float32_matches_the_reference),
      cmocka_unit_test(other_formats_match_the_reference),
      cmocka_unit_test(bad_rows_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
