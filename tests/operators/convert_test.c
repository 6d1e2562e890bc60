#include "support/node.h"

static void same_numbers(xgr_reference_call* call) { call->outputs[0] = call->inputs[0]; }

static void conversions_keep_the_numbers(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      same_numbers, {XNNPACK, "convert", {"f32 [3,37] [1,1] [50,401]"}, NULL, {"f16"}},
      {XNNPACK, "convert", {"f16 [3,37]"}, NULL, {"f32"}}, {XNNPACK, "convert", {"bf16 [3,37]"}, NULL, {"f32"}},
      {XNNPACK, "convert", {"f32 [3,37]"}, NULL, {"q8 scale=0.01"}},
      {XNNPACK, "convert", {"f32 [3,37]"}, NULL, {"qu8"}}, {XNNPACK, "convert", {"f16 [3,37]"}, NULL, {"q8"}},
      {XNNPACK, "convert", {"q8 [3,37]"}, NULL, {"f32"}}, {XNNPACK, "convert", {"q8 [3,37]"}, NULL, {"f16"}},
      {XNNPACK, "convert", {"q8 [3,37]"}, NULL, {"q8 scale=0.03 zero=20"}},
      {IN_TREE, "convert", {"q8 [3,37]"}, NULL, {"q8 scale=0.00003"}},
      {IN_TREE, "convert", {"q8 [3,37]"}, NULL, {"q8 scale=9"}},
      {XNNPACK, "convert", {"q8 [3,37]"}, NULL, {"qu8 scale=0.03"}},
      {IN_TREE, "convert", {"f32 [3,37]"}, NULL, {"f64"}}, {IN_TREE, "convert", {"i32 [3,37]"}, NULL, {"f32"}},
      {IN_TREE, "convert", {"const c4 [3,7]"}, NULL, {"f32"}}, {IN_TREE, "convert", {"const b4 [3,64]"}, NULL, {"f32"}},
      {IN_TREE, "convert", {"dyn [3,37] [9,300]"}, NULL, {"f32"}},
      {IN_TREE, "convert", {"dyn rows=2 [4,3,5]"}, NULL, {"f32"}});
}

static void narrowing_follows_pytorch(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE, "convert", {"f32 [3] {1.9,-1.9,0.5}"}, NULL, {"i32 [3] {1,-1,0}"}},
                  {IN_TREE, "convert", {"f32 [3] {0,0.25,nan}"}, NULL, {"bool [3] {0,1,1}"}},
                  {IN_TREE, "convert", {"i64 [2] {200,9007199254740993}"}, NULL, {"i8 [2] {-56,1}"}},
                  {IN_TREE, "convert", {"f32 [2] {inf,nan}"}, NULL, {"bf16 [2] {inf,nan}"}},
                  {XNNPACK, "convert", {"f32 [3] {70000,-inf,nan}"}, NULL, {"f16 [3] {inf,-inf,nan}"}});
}

static void only_floats_are_quantized_per_row(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"per row", "convert", {"i32 [2,3]"}, NULL, {"dyn"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(conversions_keep_the_numbers),
      cmocka_unit_test(narrowing_follows_pytorch),
      cmocka_unit_test(only_floats_are_quantized_per_row),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
