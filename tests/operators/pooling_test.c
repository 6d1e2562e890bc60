#include <stdio.h>
#include <string.h>

#include "support/node.h"

typedef struct window {
  xgr_shape taps; /* As [1, spatial..., 1]. */
  int64_t stride[XGR_MAX_RANK], dilation[XGR_MAX_RANK], before[XGR_MAX_RANK];
} window;

static void pool_element(xgr_reference_call* call, const window* by, int64_t position) {
  const xgr_reals* image = &call->inputs[0];
  int64_t index[XGR_MAX_RANK];
  xgr_index_at(&call->outputs[0].shape, position, index);
  xgr_real total = 0;
  xgr_real best = -INFINITY;
  int64_t count = 0;
  for (int64_t tap = 0; tap < xgr_shape_count(&by->taps); tap++) {
    int64_t at[XGR_MAX_RANK];
    xgr_index_at(&by->taps, tap, at);
    bool inside = true;
    for (uint32_t i = 0; i < image->shape.rank; i++) {
      at[i] = index[i] * by->stride[i] + at[i] * by->dilation[i] - by->before[i];
      inside = inside && at[i] >= 0 && at[i] < image->shape.dims[i];
    }
    if (inside) {
      const xgr_real value = image->values[xgr_position(&image->shape, at, image->shape.rank)];
      call->outputs[1].values[position] = value > best ? tap : call->outputs[1].values[position];
      best = fmaxl(best, value);
      total += value;
      count++;
    }
  }
  call->outputs[0].values[position] = strcmp(call->node->op, "average_pool") == 0 ? total / count : best;
}

static void pool(xgr_reference_call* call) {
  const bool is_argmax = call->output_count == 2;
  xgr_shape shape = call->inputs[0].shape;
  window by = {.taps.rank = shape.rank};
  for (uint32_t i = 0; i < shape.rank; i++) {
    const size_t entry = i == 0 ? XGR_MAX_RANK : i - 1;
    by.taps.dims[i] = xgr_attribute_int(call, "size", entry, 1);
    by.stride[i] = xgr_attribute_int(call, "stride", entry, is_argmax ? by.taps.dims[i] : 1);
    by.dilation[i] = xgr_attribute_int(call, "dilation", entry, 1);
    by.before[i] = xgr_attribute_int(call, "pad_before", entry, 0);
    const int64_t slack = shape.dims[i] + by.before[i] + xgr_attribute_int(call, "pad_after", entry, 0) -
                          (by.taps.dims[i] - 1) * by.dilation[i] - 1;
    shape.dims[i] = xgr_max_int(slack, 0) / by.stride[i] + 1;
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  call->outputs[1] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    pool_element(call, &by, i);
  }
}

#define LOPSIDED "size=3,2 stride=2,1 pad_before=2,0 pad_after=1,1"

static void maxima_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(pool, {XNNPACK_ON_ARM64, "max_pool", {"f32 [1,7,5,19] [2,4,9,19]"}, LOPSIDED " min=0.5 max=1.5"},
                  {XNNPACK_ON_ARM64, "max_pool", {"f32 [2,9,8,3]"}, "size=3,2 dilation=2,3 stride=1,2"},
                  {XNNPACK_ON_ARM64, "max_pool", {"f16 [1,7,5,9]"}, LOPSIDED},
                  {XNNPACK, "max_pool", {"q8 [1,7,5,19]"}, LOPSIDED " min=0.0"},
                  {XNNPACK, "max_pool", {"qu8 [1,7,5,19]"}, LOPSIDED},
                  {IN_TREE, "max_pool", {"q8 [1,7,5,3]"}, LOPSIDED, {"q8 scale=0.03 zero=4"}},
                  {IN_TREE, "max_pool", {"i32 [1,7,5,3]"}, LOPSIDED},
                  {IN_TREE, "max_pool", {"f32 [1,7,9,3]"}, "size=2,2 stride=3,3"},
                  {IN_TREE, "max_pool", {"f32 [2,9,3]"}, "size=3 stride=2 pad_before=1"},
                  {IN_TREE, "max_pool", {"f32 [2,4,5,3,2]"}, "size=2,3,2 stride=1,2,1 pad_after=0,1,1"});
}

static void averages_leave_out_the_padding(void** state) {
  (void)state;
  XGR_CHECK_NODES(pool, {XNNPACK_ON_ARM64, "average_pool", {"f32 [1,7,5,19] [2,4,9,19]"}, LOPSIDED " min=-0.25"},
                  {XNNPACK_ON_ARM64, "average_pool", {"f32 [2,9,8,3] [1,5,4,3]"}, "size=5,4"},
                  {IN_TREE, "average_pool", {"f16 [1,7,5,9]"}, LOPSIDED},
                  {IN_TREE, "average_pool", {"q8 [1,7,5,3]"}, LOPSIDED},
                  {IN_TREE, "average_pool", {"f32 [1,7,5,3]"}, LOPSIDED, {"f16"}},
                  {IN_TREE, "average_pool", {"f32 [1,7,5,3]"}, "size=2,2 dilation=2,1"},
                  {IN_TREE, "average_pool", {"f64 [2,4,5,3,2]"}, "size=2,3,2 stride=1,2,1 pad_after=0,1,1"});
}

static void windows_that_xnnpack_gets_wrong_stay_in_tree(void** state) {
  (void)state;
  XGR_CHECK_NODES(pool, {IN_TREE, "max_pool", {"f32 [1,7,5,3]"}, "size=1,1"},
                  {IN_TREE, "argmax_pool", {"f32 [1,7,5,3]"}, "size=1,1", {"", ""}},
                  {IN_TREE, "max_pool", {"f32 [1,7,9,3]"}, "size=3,3 dilation=2,1 pad_before=1,1 pad_after=1,1"},
                  {IN_TREE, "max_pool", {"f32 [1,3,3,2]"}, "size=2,2 pad_before=2,0"},
                  {IN_TREE, "average_pool", {"f32 [1,3,3,2]"}, "size=2,2 pad_after=0,3"});
}

static void channels_may_change_between_runs(void** state) {
  (void)state;
  XGR_CHECK_NODES(pool, {XNNPACK_ON_ARM64, "max_pool", {"f32 [1,5,4,3] [1,5,4,17] [1,5,4,1]"}, LOPSIDED},
                  {XNNPACK_ON_ARM64, "average_pool", {"f32 [1,5,4,3] [1,5,4,170] [1,5,4,1]"}, LOPSIDED});
}

static void a_window_may_overhang_its_dim(void** state) {
  (void)state;
  XGR_CHECK_NODES(
      pool, {XNNPACK_ON_ARM64, "max_pool", {"f32 [2,9,3,5] [2,4,3,5] [2,1,3,5]"}, "size=9,1 stride=9,1 may_overhang=1"},
      {IN_TREE, "argmax_pool", {"f32 [2,3,9,5] [2,3,4,5] [2,3,1,5]"}, "size=1,9", {"", ""}});
  XGR_CHECK_NODES(
      NULL,
      {XNNPACK_ON_ARM64, "max_pool", {"f32 [1,3,1,1] {1,5,2}"}, "size=2147483647,1 may_overhang=1", {"[1,1,1,1] {5}"}});
}

static void argmax_finds_the_first_maximum(void** state) {
  (void)state;
  XGR_CHECK_NODES(pool, {IN_TREE, "argmax_pool", {"f32 [1,23,2,7] [3,11,5,2] [1,35,1,19]"}, "size=11,1", {"", ""}},
                  {IN_TREE, "argmax_pool", {"f32 [2,7,5,3]"}, "size=3,2", {"", ""}},
                  {IN_TREE, "argmax_pool", {"f32 [2,7,5,3]"}, "size=3,1 pad_before=1,0", {"", ""}},
                  {IN_TREE, "argmax_pool", {"i8 [2,30,3]"}, "size=14", {"", ""}});
  XGR_CHECK_NODES(NULL, {IN_TREE,
                         "argmax_pool",
                         {"f32 [1,1,4,1] {1,7,7,2} {-inf,-inf,-inf,-inf}"},
                         "size=1,4",
                         {"[1,1,1,1] {7} {-inf}", "[1,1,1,1] {1} {0}"}});
}

static void in_tree_maxima_propagate_nan(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL,
                  {IN_TREE, "max_pool", {"f32 [1,5,1] {1,nan,3,-inf,-inf}"}, "size=2", {"[1,4,1] {nan,nan,3,-inf}"}},
                  {IN_TREE, "argmax_pool", {"f32 [1,3,1] {1,nan,3}"}, "size=3", {"[1,1,1] {nan}", "[1,1,1] {1}"}});
}

static void seeded_windows_match_the_reference(void** state) {
  (void)state;
  uint32_t seed = 1;
  for (size_t i = 0; i < 120; i++) {
    const unsigned height = 2 + xgr_test_below(&seed, 4);
    const unsigned width = 1 + xgr_test_below(&seed, 4);
    unsigned n[6];
    for (size_t j = 0; j < XGR_COUNT_OF(n); j++) {
      n[j] = xgr_test_below(&seed, j % 2 == 0 ? height : width);
    }
    char attributes[128];
    snprintf(attributes, sizeof attributes, "size=%u,%u stride=%u,%u pad_before=%u,%u pad_after=%u,%u", height, width,
             1 + n[0], 1 + n[1], n[2], n[3], n[4], n[5]);
    const xgr_test_node node = {
        XNNPACK_ON_ARM64, i % 3 == 0 ? "max_pool" : "average_pool", {"f32 [1,5,4,2] [2,12,5,1] [1,6,7,5]"}, attributes};
    xgr_check_nodes(&node, 1, pool);
  }
}

static void bad_windows_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"size is not given", "max_pool", {"f32 [1,4,4,3]"}},
                     {"size of 0", "max_pool", {"f32 [1,4,4,3]"}, "size=0,2"},
                     {"size has 3 entries", "max_pool", {"f32 [1,4,4,3]"}, "size=2,2,2"},
                     {"dim 2 of the image [1,4,4,3]", "max_pool", {"f32 [1,4,4,3]"}, "size=2,5"},
                     {"the window spans 3", "max_pool", {"f32 [1,0,4,3]"}, "size=3,1 may_overhang=1"},
                     {"overhang", "average_pool", {"f32 [1,4,4,3]"}, "size=2,2 may_overhang=1"},
                     {"stride must be the size", "argmax_pool", {"f32 [1,4,4,3]"}, "size=2,2 stride=1,1", {"", ""}},
                     {"too large for int32", "argmax_pool", {"f32 [1,4,4,3]"}, "size=65536,65536", {"", ""}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(maxima_match_the_reference),
      cmocka_unit_test(averages_leave_out_the_padding),
      cmocka_unit_test(windows_that_xnnpack_gets_wrong_stay_in_tree),
      cmocka_unit_test(channels_may_change_between_runs),
      cmocka_unit_test(a_window_may_overhang_its_dim),
      cmocka_unit_test(argmax_finds_the_first_maximum),
      cmocka_unit_test(in_tree_maxima_propagate_nan),
      cmocka_unit_test(seeded_windows_match_the_reference),
      cmocka_unit_test(bad_windows_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
