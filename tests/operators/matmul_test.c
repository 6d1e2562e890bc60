#include "support/node.h"

static void matmul(xgr_reference_call* call) {
  const xgr_reals* a = &call->inputs[0];
  const xgr_reals* b = &call->inputs[1];
  xgr_shape shape = {.rank = a->shape.rank > b->shape.rank ? a->shape.rank : b->shape.rank};
  for (uint32_t back = 1; back <= shape.rank; back++) {
    const bool is_from_b = back == 1 || (back > 2 && xgr_shape_back(&a->shape, back) == 1);
    shape.dims[shape.rank - back] = xgr_shape_back(is_from_b ? &b->shape : &a->shape, back);
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    int64_t in_a[XGR_MAX_RANK];
    int64_t in_b[XGR_MAX_RANK];
    xgr_index_at(&shape, i, in_a);
    xgr_index_at(&shape, i, in_b);
    for (int64_t k = 0; k < xgr_shape_back(&a->shape, 1); k++) {
      in_a[shape.rank - 1] = in_b[shape.rank - 2] = k;
      call->outputs[0].values[i] +=
          a->values[xgr_position(&a->shape, in_a, shape.rank)] * b->values[xgr_position(&b->shape, in_b, shape.rank)];
    }
  }
}

static void batches_broadcast(void** state) {
  (void)state;
  XGR_CHECK_NODES(matmul, {XNNPACK, "matmul", {"f32 [3,5] [17,2] [1,9]", "f32 [5,7] [2,37] [9,1]"}},
                  {XNNPACK, "matmul", {"f32 [2,1,3,5] [1,4,9,2]", "f32 [3,5,19] [1,2,3]"}},
                  {XNNPACK, "matmul", {"f32 [3,5]", "f32 [2,3,5,7]"}},
                  {XNNPACK, "matmul", {"f32 [2,3,4,5] [1,1,9,5]", "const f32 [3,5,19]"}},
                  {IN_TREE, "matmul", {"f32 [2,1,1,2,1,3,5]", "f32 [3,1,1,5,2]"}});
}

static void every_format_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(matmul, {IN_TREE, "matmul", {"f16 [2,3,5] [1,7,3]", "f16 [2,5,70] [3,3,2]"}},
                  {IN_TREE, "matmul", {"f16 [2,3,5]", "const f16 [5,7]"}},
                  {XNNPACK, "matmul", {"dyn [3,13] [9,13]", "const c8 axis=1 [13,19]"}},
                  {XNNPACK, "matmul", {"dyn [2,3,5,13] [1,2,9,13]", "const c8 axis=2 [1,13,19]"}},
                  {IN_TREE, "matmul", {"dyn [2,3,13]", "const c8 axis=2 [2,13,5]"}},
                  {IN_TREE, "matmul", {"q8 [2,3,5]", "q8 [2,5,7]"}, NULL, {"q8 scale=0.1"}},
                  {IN_TREE, "matmul", {"f32 [3,5]", "f16 [5,7]"}}, {IN_TREE, "matmul", {"i32 [2,3,5]", "i32 [5,7]"}});
}

static void integers_are_exact_and_wrap(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      NULL,
      {IN_TREE, "matmul", {"i64 [1,2] {9007199254740993,1}", "i64 [2,1] {3,2}"}, NULL, {"[1,1] {27021597764222981}"}},
      {IN_TREE, "matmul", {"i64 [1,2] {4611686018427387904,5}", "i64 [2,1] {4,1}"}, NULL, {"[1,1] {5}"}},
      {IN_TREE, "matmul", {"i8 [1,1] {100}", "i8 [1,1] {2}"}, NULL, {"[1,1] {-56}"}});
}

static void no_depth_gives_zeros(void** state) {
  (void)state;
  XGR_CHECK_NODES(matmul, {XNNPACK, "matmul", {"f32 [2,3,4] [2,3,0] [0,3,4]", "f32 [4,5] [0,5] [4,5]"}});
}

static void mismatched_shapes_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"[3,5] and [4,7]", "matmul", {"f32 [3,5]", "f32 [4,7]"}},
                     {"[2,3,5] and [3,5,7]", "matmul", {"f32 [2,3,5]", "f32 [3,5,7]"}},
                     {"[..., M, K]", "matmul", {"f32 [5]", "f32 [5,7]"}});
}

static void matrices_packed_in_an_earlier_run_leave_no_trace(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      matmul,
      {XNNPACK, "matmul", {"f32 [2,3,40] [2,3,5] [2,3,6] [2,3,7]", "f32 [2,40,37] [2,5,19] [2,6,19] [2,7,19]"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(batches_broadcast),
      cmocka_unit_test(every_format_matches_the_reference),
      cmocka_unit_test(integers_are_exact_and_wrap),
      cmocka_unit_test(no_depth_gives_zeros),
      cmocka_unit_test(mismatched_shapes_are_refused),
      cmocka_unit_test(matrices_packed_in_an_earlier_run_leave_no_trace),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
