#include "support/node.h"

/* For the views that keep the order of the elements. The node states the shapes of its output. */
static void same_elements(xgr_reference_call* call) {
  const xgr_operand output = xgr_operand_parse(call->node->outputs[0], call->region);
  for (size_t i = 0; i < output.shape_count; i++) {
    if (xgr_shape_count(&output.shapes[i]) == xgr_shape_count(&call->inputs[0].shape)) {
      call->outputs[0] = (xgr_reals){output.shapes[i], call->inputs[0].values};
    }
  }
}

static void transpose(xgr_reference_call* call) {
  const xgr_reals* input = &call->inputs[0];
  const uint32_t rank = input->shape.rank;
  int64_t axes[XGR_MAX_RANK];
  xgr_shape shape = {.rank = rank};
  for (uint32_t i = 0; i < rank; i++) {
    axes[i] = (xgr_attribute_int(call, "axes", i, 0) + rank) % rank;
    shape.dims[i] = input->shape.dims[axes[i]];
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t position = 0; position < xgr_shape_count(&shape); position++) {
    int64_t index[XGR_MAX_RANK];
    int64_t source[XGR_MAX_RANK];
    xgr_index_at(&shape, position, index);
    for (uint32_t i = 0; i < rank; i++) {
      source[axes[i]] = index[i];
    }
    call->outputs[0].values[position] = input->values[xgr_position(&input->shape, source, rank)];
  }
}

static void reshaping_keeps_the_order_of_the_elements(void** state) {
  (void)state;
  XGR_CHECK_NODES(same_elements,
                  {XNNPACK, "reshape", {"f32 [2,3,4] [5,3,2] [0,3,1]"}, "shape=3,-1,2", {"[3,4,2] [3,5,2] [3,0,2]"}},
                  {XNNPACK, "reshape", {"q8 [2,6]", "i64 [] {4}"}, "shape=?,-1", {"[4,3]"}},
                  {IN_TREE, "reshape", {"i64 [2,6]"}, "shape=12", {"[12]"}},
                  {XNNPACK, "unsqueeze", {"f16 [2,3] [4,5]"}, "axes=0,-2", {"[1,2,1,3] [1,4,1,5]"}},
                  {XNNPACK, "squeeze", {"f32 [1,2,1,3]"}, "axes=-2", {"[1,2,3]"}},
                  {XNNPACK, "squeeze", {"f32 [1]"}, "axes=0", {"[]"}},
                  {EITHER, "copy", {"f32 [2,3] [7,5]"}, NULL, {"[2,3] [7,5]"}});
}

static void transposes_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      transpose, {XNNPACK, "transpose", {"f32 [2,3,5,7] [1,19,1,35] [3,1,1,1]"}, "axes=0,2,3,1"},
      {XNNPACK, "transpose", {"f32 [131,67]"}, "axes=-1,0"}, {XNNPACK, "transpose", {"f16 [3,5,19]"}, "axes=2,0,1"},
      {XNNPACK, "transpose", {"q8 [35,3,37]"}, "axes=2,1,0"}, {IN_TREE, "transpose", {"bf16 [3,5,2]"}, "axes=1,0,2"},
      {IN_TREE, "transpose", {"i64 [3,5,2]"}, "axes=1,2,0"},
      {IN_TREE, "transpose", {"f32 [2,1,3,2,1,2,3]"}, "axes=6,0,5,1,4,2,3"});
}

#define TWELVE "[3,4] {0,1,2,3,4,5,6,7,8,9,10,11}"

static void slices_follow_python(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      NULL, {XNNPACK, "slice", {"f32 " TWELVE}, "axes=1,0 starts=1,-2 stops=-1,99", {"[2,2] {5,6,9,10}"}},
      {XNNPACK, "slice", {"f16 [2] [5] [1] {0,1,2,3,4}"}, "axes=0 starts=1 stops=4", {"[1] [3] [0] {1,2,3}"}},
      {IN_TREE, "slice", {"f32 " TWELVE}, "axes=1 starts=0 stops=4 steps=3", {"[3,2] {0,3,4,7,8,11}"}},
      {IN_TREE, "slice", {"f32 " TWELVE}, "axes=0,-1 starts=9,-2 stops=-9,0 steps=-2,-1", {"[2,2] {10,9,2,1}"}},
      {IN_TREE, "slice", {"i32 " TWELVE}, "axes=0 starts=2 stops=1", {"[0,4] {}"}},
      {IN_TREE,
       "slice",
       {"f32 " TWELVE, "i64 [] {0} {2}", "i64 [] {1} {3}"},
       "axes=0 starts=? stops=?",
       {"[1,4] {0,1,2,3} {8,9,10,11}"}});
}

static void expanding_repeats_dims_of_one(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      NULL, {IN_TREE, "expand", {"f32 [2,1] {1,2}"}, "shape=2,-1,3", {"[2,2,3] {1,1,1,2,2,2,1,1,1,2,2,2}"}},
      {IN_TREE, "expand", {"i8 [2] {1,2}", "i64 [] {2} {0} {1}"}, "shape=?,2", {"[2,2] [0,2] [1,2] {1,2,1,2}"}});
}

static void reinterpreting_keeps_the_bytes(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE, "reinterpret", {"f32 [2] {1,-2}"}, NULL, {"i32 [2] {1065353216,-1073741824}"}},
                  {IN_TREE, "reinterpret", {"q8 [2] {-100,5}"}, NULL, {"i8 [2] {-100,5}"}});
}

static void impossible_views_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS(
      {"[2,3]", "reshape", {"f32 [2,3]"}, "shape=4,-1"}, {"cannot be viewed", "reshape", {"f32 [2,3]"}, "shape=-1,-1"},
      {"cannot be expanded", "expand", {"f32 [2,3]"}, "shape=4,3"}, {"twice", "transpose", {"f32 [2,3]"}, "axes=0,0"},
      {"cannot reorder", "transpose", {"f32 [2,3]"}, "axes=0"}, {"is not 1", "squeeze", {"f32 [2,3]"}, "axes=0"},
      {"axis 3", "unsqueeze", {"f32 [2,3]"}, "axes=3"},
      {"step other than 0", "slice", {"f32 [2,3]"}, "axes=0 starts=0 stops=1 steps=0"},
      {"outside dim 1", "slice", {"f32 [2,3]"}, "axes=1 starts=0 stops=4 by_length=1"},
      {"differ in size", "reinterpret", {"f32 [2,3]"}, NULL, {"f16"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reshaping_keeps_the_order_of_the_elements),
      cmocka_unit_test(transposes_match_the_reference),
      cmocka_unit_test(slices_follow_python),
      cmocka_unit_test(expanding_repeats_dims_of_one),
      cmocka_unit_test(reinterpreting_keeps_the_bytes),
      cmocka_unit_test(impossible_views_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
