#include "support/node.h"

static void pad(xgr_reference_call* call) {
  const xgr_reals* input = &call->inputs[0];
  xgr_shape shape = input->shape;
  for (uint32_t i = 0; i < shape.rank; i++) {
    shape.dims[i] += xgr_attribute_int(call, "before", i, 0) + xgr_attribute_int(call, "after", i, 0);
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    call->outputs[0].values[i] = xgr_attribute_real(call, "value", 0);
  }
  for (int64_t position = 0; position < xgr_shape_count(&input->shape); position++) {
    int64_t index[XGR_MAX_RANK];
    xgr_index_at(&input->shape, position, index);
    for (uint32_t i = 0; i < shape.rank; i++) {
      index[i] += xgr_attribute_int(call, "before", i, 0);
    }
    call->outputs[0].values[xgr_position(&shape, index, shape.rank)] = input->values[position];
  }
}

#define LOPSIDED "before=1,0,3 after=0,2,1"

static void every_format_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(pad, {XNNPACK, "pad", {"f32 [2,3,5] [1,7,19]"}, LOPSIDED " value=-1.5"},
                  {XNNPACK, "pad", {"f16 [2,3,5]"}, "after=0,2,0 value=0.25"},
                  {XNNPACK, "pad", {"q8 [2,3,5]"}, LOPSIDED},
                  {XNNPACK, "pad", {"qu8 [2,3,5]"}, LOPSIDED " value=100.0"},
                  {IN_TREE, "pad", {"bf16 [2,3,5]"}, LOPSIDED " value=3.0"},
                  {IN_TREE, "pad", {"i64 [2,3,5]"}, LOPSIDED " value=-7.0"},
                  {IN_TREE, "pad", {"bool [2,3,5]"}, LOPSIDED " value=1.0"},
                  {IN_TREE, "pad", {"f32 [2,1,2,1,2,1,3]"}, "before=0,1,0,0,1,0,2"}, {IN_TREE, "pad", {"f32 []"}});
}

static void an_empty_input_becomes_all_border(void** state) {
  (void)state;
  XGR_CHECK_NODES(pad, {XNNPACK, "pad", {"f32 [2,3,5] [2,0,5] [0,0,0]"}, LOPSIDED " value=2.0"},
                  {IN_TREE_IF_DIMS_KNOWN, "pad", {"q8 [0,3,5]"}, LOPSIDED " value=1.0"});
}

static void bad_amounts_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"before has 1 entries", "pad", {"f32 [2,3]"}, "before=1"},
                     {"-1 after dim 1", "pad", {"f32 [2,3]"}, "after=0,-1"},
                     {"limit", "pad", {"f32 [2,3]"}, "after=0,2147483647"},
                     {"cannot be padded", "pad", {"const c8 [2,3]"}, "after=0,1"},
                     {"float16", "pad", {"f32 [2,3]"}, "after=0,1", {"f16"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_format_matches_the_reference),
      cmocka_unit_test(an_empty_input_becomes_all_border),
      cmocka_unit_test(bad_amounts_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
