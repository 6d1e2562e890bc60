#include "support/node.h"

static void softmax(xgr_reference_call* call) {
  const xgr_reals* input = &call->inputs[0];
  const int64_t length = xgr_shape_back(&input->shape, 1);
  call->outputs[0] = xgr_reals_make(input->shape, call->region);
  for (int64_t row = 0; row < xgr_shape_count(&input->shape); row += length) {
    xgr_real total = 0;
    for (int64_t i = row; i < row + length; i++) {
      total += expl(input->values[i]);
    }
    for (int64_t i = row; i < row + length; i++) {
      call->outputs[0].values[i] = expl(input->values[i]) / total;
    }
  }
}

static void every_format_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      softmax, {XNNPACK, "softmax", {"f32 [2,3,7] [1,40,67] [3,1,1] [2,2,0]"}}, {IN_TREE, "softmax", {"f16 [3,5]"}},
      {IN_TREE, "softmax", {"f16 [3,5]"}, NULL, {"f32"}}, {IN_TREE, "softmax", {"f64 [3,5]"}},
      {IN_TREE, "softmax", {"q8 [3,5]"}, NULL, {"q8 scale=0.00390625 zero=-128"}}, {IN_TREE, "softmax", {"f32 []"}});
}

static void large_inputs_do_not_overflow(void** state) {
  (void)state;
  XGR_CHECK_NODES(softmax, {XNNPACK, "softmax", {"f32 low=1000 high=1005 [3,9]"}});
}

static void infinities_behave_as_in_pytorch(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {XNNPACK,
                         "softmax",
                         {"f32 [3] {1,-inf,1} {-inf,-inf,-inf} {1,inf,1} {1,nan,1}"},
                         NULL,
                         {"[3] {0.5,0,0.5} {nan,nan,nan}"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_format_matches_the_reference),
      cmocka_unit_test(large_inputs_do_not_overflow),
      cmocka_unit_test(infinities_behave_as_in_pytorch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
