#include "support/node.h"

static uint32_t axis_of(const xgr_reference_call* call) {
  const uint32_t rank = call->inputs[0].shape.rank;
  return (uint32_t)((xgr_attribute_int(call, "axis", 0, 0) + rank) % rank);
}

/* Where element `position` of a piece that begins at `start` lies in the whole. */
static xgr_real* place_in(const xgr_reals* whole, const xgr_shape* piece, int64_t position, uint32_t axis,
                          int64_t start) {
  int64_t index[XGR_MAX_RANK];
  xgr_index_at(piece, position, index);
  index[axis] += start;
  return &whole->values[xgr_position(&whole->shape, index, piece->rank)];
}

static void concat(xgr_reference_call* call) {
  const uint32_t axis = axis_of(call);
  xgr_shape shape = call->inputs[0].shape;
  for (size_t i = 1; i < call->input_count; i++) {
    shape.dims[axis] += call->inputs[i].shape.dims[axis];
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  int64_t start = 0;
  for (const xgr_reals* piece = call->inputs; piece < call->inputs + call->input_count; piece++) {
    for (int64_t i = 0; i < xgr_shape_count(&piece->shape); i++) {
      *place_in(&call->outputs[0], &piece->shape, i, axis, start) = piece->values[i];
    }
    start += piece->shape.dims[axis];
  }
}

static void chunk(xgr_reference_call* call) {
  const uint32_t axis = axis_of(call);
  const xgr_reals* whole = &call->inputs[0];
  const int64_t length = (int64_t)xgr_divide_up((size_t)whole->shape.dims[axis], call->output_count);
  for (int64_t piece = 0; piece < (int64_t)call->output_count; piece++) {
    xgr_shape shape = whole->shape;
    shape.dims[axis] = xgr_min_int(length, shape.dims[axis] - piece * length);
    call->outputs[piece] = xgr_reals_make(shape, call->region);
    for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
      call->outputs[piece].values[i] = *place_in(whole, &shape, i, axis, piece * length);
    }
  }
}

static void any_number_of_inputs_are_joined(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      concat, {EITHER, "concat", {"f32 [2,3]"}},
      {XNNPACK, "concat", {"f32 [2,3,5] [1,9,2] [2,0,3]", "f32 [2,1,5] [1,4,2] [2,2,3]"}, "axis=1"},
      {XNNPACK, "concat", {"f16 [2,3]", "const f16 [2,1]", "f16 [2,19]"}, "axis=-1"},
      {XNNPACK, "concat", {"q8 [1,3]", "q8 [2,3]", "q8 [3,3]", "q8 [4,3]"}},
      {XNNPACK, "concat", {"f32 [2,1]", "f32 [2,2]", "f32 [2,3]", "f32 [2,4]", "f32 [2,5]"}, "axis=1"},
      {IN_TREE, "concat", {"f32 [2,1]", "f32 [2,2]", "f32 [2,3]", "f32 [2,4]", "f32 [2,5]", "f32 [2,6]"}, "axis=1"},
      {IN_TREE, "concat", {"bf16 [2,3]", "bf16 [2,1]"}, "axis=1"},
      {IN_TREE, "concat", {"i64 [2,3]", "i64 [2,0]", "i64 [2,1]"}, "axis=1"});
}

static void the_last_chunk_may_be_shorter(void** state) {
  (void)state;
  XGR_CHECK_NODES(chunk, {IN_TREE, "chunk", {"f32 [2,7,3] [1,3,5] [2,0,1]"}, "axis=1", {"", "", ""}},
                  {IN_TREE, "chunk", {"q8 [3,5]"}, "axis=-1", {"", ""}}, {IN_TREE, "chunk", {"i64 [3,5]"}});
}

static void pieces_that_do_not_fit_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS(
      {"[3,3]", "concat", {"f32 [2,3]", "f32 [3,3]"}, "axis=1"}, {"does not join", "concat", {"f32 [2,3]", "f32 [3]"}},
      {"float16", "concat", {"f32 [2,3]", "f16 [2,3]"}}, {"axis 2", "concat", {"f32 [2,3]", "f32 [2,3]"}, "axis=2"},
      {"fewer than 3 pieces", "chunk", {"f32 [4]"}, NULL, {"", "", ""}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_number_of_inputs_are_joined),
      cmocka_unit_test(the_last_chunk_may_be_shorter),
      cmocka_unit_test(pieces_that_do_not_fit_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
