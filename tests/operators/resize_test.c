/* resize_linear and adaptive_average_pool. Both weigh the inputs along each dim on its own. */
#include <string.h>

#include "ir/op.h"
#include "support/node.h"

/* The weight of input `i` of `m` in output `o` of `n`. */
static xgr_real weight_of(bool is_pool, bool align_corners, int64_t i, int64_t m, int64_t o, int64_t n) {
  if (is_pool) {
    const xgr_real begin = floorl((xgr_real)(o * m) / n);
    const xgr_real end = ceill((xgr_real)((o + 1) * m) / n);
    return i >= begin && i < end ? 1 / (end - begin) : 0;
  }
  const xgr_real at = !align_corners ? (o + 0.5L) * m / n - 0.5L : n > 1 ? (xgr_real)(o * (m - 1)) / (n - 1) : 0;
  return fmaxl(0, 1 - fabsl(fminl(fmaxl(at, 0), m - 1) - i));
}

static xgr_reals resample_dim(const xgr_reference_call* call, const xgr_reals* input, uint32_t axis, int64_t size) {
  const bool is_pool = strcmp(call->node->op, "adaptive_average_pool") == 0;
  const bool align_corners = xgr_attribute_int(call, "align_corners", 0, 0) != 0;
  xgr_shape shape = input->shape;
  shape.dims[axis] = size;
  const xgr_reals output = xgr_reals_make(shape, call->region);
  for (int64_t position = 0; position < xgr_shape_count(&shape); position++) {
    int64_t index[XGR_MAX_RANK];
    xgr_index_at(&shape, position, index);
    const int64_t o = index[axis];
    for (index[axis] = 0; index[axis] < input->shape.dims[axis]; index[axis]++) {
      output.values[position] += weight_of(is_pool, align_corners, index[axis], input->shape.dims[axis], o, size) *
                                 input->values[xgr_position(&input->shape, index, shape.rank)];
    }
  }
  return output;
}

static void resample(xgr_reference_call* call) {
  size_t next_input = 1;
  call->outputs[0] = call->inputs[0];
  for (uint32_t i = 0; i < xgr_attribute_count(call, "size"); i++) {
    const int64_t listed = xgr_attribute_int(call, "size", i, 0);
    const int64_t size = listed == XGR_FROM_INPUT ? (int64_t)call->inputs[next_input++].values[0] : listed;
    call->outputs[0] = resample_dim(call, &call->outputs[0], i + 1, size);
  }
}

static void resizing_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(resample, {XNNPACK, "resize_linear", {"f32 [1,3,9,5] [2,7,1,5]"}, "size=7,4"},
                  {XNNPACK, "resize_linear", {"f32 [1,3,9,5] [2,7,1,5]"}, "size=7,4 align_corners=1"},
                  {XNNPACK, "resize_linear", {"f32 [1,3,9,5]"}, "size=1,1 align_corners=1"},
                  {IN_TREE, "resize_linear", {"f16 [1,3,9,5]"}, "size=7,4"},
                  {XNNPACK, "resize_linear", {"q8 [1,3,9,19]"}, "size=7,4"},
                  {XNNPACK, "resize_linear", {"qu8 [1,3,9,19]"}, "size=7,4 align_corners=1"},
                  {IN_TREE, "resize_linear", {"q8 [1,3,9,5]"}, "size=7,4", {"q8 scale=0.03"}},
                  {IN_TREE, "resize_linear", {"f32 [1,3,9,5]"}, "size=7,4", {"f16"}},
                  {IN_TREE, "resize_linear", {"f64 [2,5,3]"}, "size=12"},
                  {IN_TREE, "resize_linear", {"f32 [2,2,5,3,2]"}, "size=3,2,7 align_corners=1"});
}

static void an_infinite_pixel_stays_infinite(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      NULL, {EITHER, "resize_linear", {"f32 [1,2,1] {inf,1}"}, "size=4", {"[1,4,1] {inf,inf,inf,1}"}, "resize_f32"});
}

static void channels_may_change_between_runs(void** state) {
  (void)state;
  XGR_CHECK_NODES(resample, {XNNPACK, "resize_linear", {"f32 [1,3,4,2] [1,3,4,17] [1,3,4,1]"}, "size=5,7"},
                  {XNNPACK, "adaptive_average_pool", {"f16 [1,3,4,2] [3,3,4,170]"}, "size=1,1"});
}

static void adaptive_pooling_matches_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      resample, {XNNPACK, "adaptive_average_pool", {"f32 [2,7,5,19] [1,1,1,19]"}, "size=1,1"},
      {XNNPACK, "adaptive_average_pool", {"q8 [2,7,5,19]"}, "size=1,1", {"q8 scale=0.01 zero=3"}},
      {XNNPACK_ON_ARM64, "adaptive_average_pool", {"f32 [1,6,8,3] [2,7,5,3] [1,3,2,3] [1,3,4,3]"}, "size=3,2"},
      {IN_TREE_IF_DIMS_KNOWN, "adaptive_average_pool", {"f32 [2,7,5,3]"}, "size=3,8"},
      {IN_TREE, "adaptive_average_pool", {"q8 [1,6,8,3]"}, "size=3,2"},
      {IN_TREE, "adaptive_average_pool", {"bf16 [2,10,3]"}, "size=4"},
      {IN_TREE, "adaptive_average_pool", {"f32 [2,5,3,4,2]"}, "size=2,4,3"});
}

static void sizes_may_come_from_inputs(void** state) {
  (void)state;
  XGR_CHECK_NODES(resample, {XNNPACK, "resize_linear", {"f32 [1,3,4,2]", "i64 [] {5} {2} {0}"}, "size=3,?"},
                  {XNNPACK_ON_ARM64,
                   "adaptive_average_pool",
                   {"f32 [1,6,4,2]", "i64 [] {3} {1} {5}", "i64 [] {2} {1} {3}"},
                   "size=?,?"});
}

static void bad_sizes_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"size has 1 entries", "resize_linear", {"f32 [1,3,4,2]"}, "size=3"},
                     {"size of -1", "resize_linear", {"f32 [1,3,4,2]"}, "size=3,-1"},
                     {"[1,0,4,2] is empty", "adaptive_average_pool", {"f32 [1,0,4,2]"}, "size=1,1"},
                     {"1 are given", "resize_linear", {"f32 [1,3,4,2]", "i64 [] {1}"}, "size=3,3"},
                     {"align_corners", "adaptive_average_pool", {"f32 [1,3,4,2]"}, "size=1,1 align_corners=1"});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(resizing_matches_the_reference),   cmocka_unit_test(an_infinite_pixel_stays_infinite),
      cmocka_unit_test(channels_may_change_between_runs), cmocka_unit_test(adaptive_pooling_matches_the_reference),
      cmocka_unit_test(sizes_may_come_from_inputs),       cmocka_unit_test(bad_sizes_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
