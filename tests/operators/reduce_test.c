#include <stdio.h>
#include <string.h>

#include "support/node.h"

static void reduce(xgr_reference_call* call) {
  const xgr_reals* input = &call->inputs[0];
  const uint32_t rank = input->shape.rank;
  bool reduced[XGR_MAX_RANK] = {false};
  for (size_t i = 0; i < xgr_attribute_count(call, "axes"); i++) {
    reduced[(xgr_attribute_int(call, "axes", i, 0) + rank) % rank] = true;
  }
  xgr_shape kept = input->shape;
  xgr_shape shape = {.rank = 0};
  xgr_real count = 1;
  for (uint32_t i = 0; i < rank; i++) {
    count *= reduced[i] ? kept.dims[i] : 1;
    kept.dims[i] = reduced[i] ? 1 : kept.dims[i];
    if (!reduced[i] || xgr_attribute_int(call, "keep_dims", 0, 0) != 0) {
      shape.dims[shape.rank++] = kept.dims[i];
    }
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&input->shape); i++) {
    int64_t index[XGR_MAX_RANK];
    xgr_index_at(&input->shape, i, index);
    call->outputs[0].values[xgr_position(&kept, index, rank)] += input->values[i];
  }
  for (int64_t i = 0; strcmp(call->node->op, "mean") == 0 && i < xgr_shape_count(&shape); i++) {
    call->outputs[0].values[i] /= count;
  }
}

static void every_set_of_axes_matches_the_reference(void** state) {
  (void)state;
  static const char* const inputs[] = {"f32 [2,3,4,5] [3,1,9,2]", "f16 [2,3,4,5] [3,1,9,18]", "q8 [2,3,4,5] [3,1,9,18]",
                                       "qu8 [2,3,4,5] [3,1,9,18]"};
  for (unsigned set = 1; set < 16; set++) {
    char attributes[64];
    int length = snprintf(attributes, sizeof attributes, "keep_dims=%d axes", set % 3 == 0);
    for (unsigned axis = 0; axis < 4; axis++) {
      if ((set >> axis & 1U) != 0) {
        const char separator = attributes[length - 1] == 's' ? '=' : ',';
        length += snprintf(attributes + length, sizeof attributes - (size_t)length, "%c%u", separator, axis);
      }
    }
    for (size_t i = 0; i < XGR_COUNT_OF(inputs); i++) {
      const xgr_test_node nodes[] = {{XNNPACK, "sum", {inputs[i]}, attributes},
                                     {XNNPACK, "mean", {inputs[i]}, attributes}};
      xgr_check_nodes(nodes, XGR_COUNT_OF(nodes), reduce);
    }
  }
}

static void long_rows_and_many_outputs_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(reduce, {XNNPACK, "mean", {"f32 [37,531]"}, "axes=-1"},
                  {XNNPACK, "mean", {"f32 [2,5,7,531]"}, "axes=2,1 keep_dims=1"},
                  {XNNPACK, "sum", {"f32 [531,3]"}, "axes=1"},
                  {XNNPACK, "mean", {"q8 [1,20,20,70]"}, "axes=1,2", {"q8 scale=0.003 zero=-40"}},
                  {IN_TREE, "sum", {"i32 [3,531]"}, "axes=1"}, {IN_TREE, "sum", {"i32 [3,531]"}, "axes=0"});
}

static void other_types_and_ranks_stay_in_tree(void** state) {
  (void)state;
  XGR_CHECK_NODES(reduce, {IN_TREE, "sum", {"f32 [2,3]"}}, {IN_TREE, "sum", {"f32 [2,1,3,2,1,2,3]"}, "axes=0,3,6"},
                  {IN_TREE, "mean", {"bf16 [2,9]"}, "axes=1"}, {IN_TREE, "mean", {"f16 [2,9]"}, "axes=1", {"f32"}},
                  {IN_TREE, "mean", {"q8 [2,9]"}, "axes=1", {"f32"}},
                  {IN_TREE, "mean", {"i32 [2,9]"}, "axes=1", {"f32"}},
                  {IN_TREE, "sum", {"bool [2,9]"}, "axes=1", {"i64"}});
}

static void scratch_grows_with_the_outputs(void** state) {
  (void)state;
  XGR_CHECK_NODES(reduce, {XNNPACK, "mean", {"f16 [1,9,9,2] [4,1,2,900]"}, "axes=1,2"},
                  {XNNPACK, "mean", {"q8 [1,9,9,2] [4,1,2,900]"}, "axes=1,2"});
}

static void integer_sums_are_exact_and_wrap(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE,
                         "sum",
                         {"i64 [2] {9007199254740993,2} {9223372036854775807,2}"},
                         "axes=0",
                         {"[] {9007199254740995} {-9223372036854775807}"}});
}

static void the_sum_of_nothing_is_zero_and_its_mean_is_nan(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {XNNPACK, "sum", {"f32 [2,1] [2,0] {3,4}"}, "axes=1", {"[2] {3,4} {0,0}"}},
                  {XNNPACK, "mean", {"f32 [1,2] [0,2] {3,4}"}, "axes=0", {"[2] {3,4} {nan,nan}"}});
}

static void products_extremes_and_truths_fold_either_axis(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE, "product", {"i32 [2,2] {3,-4,5,6}"}, "axes=0", {"[2] {15,-24}"}},
                  {IN_TREE, "product", {"f32 [2,2] {3,-4,0.5,6}"}, "axes=1", {"[2] {-12,3}"}},
                  {IN_TREE, "max", {"i32 [2,2] {3,-4,5,-6}"}, "axes=0", {"[2] {5,-4}"}},
                  {IN_TREE, "min", {"i32 [2,2] {3,-4,5,-6}"}, "axes=0", {"[2] {3,-6}"}},
                  {IN_TREE, "all", {"i32 [2,2] {3,0,5,-6}"}, "axes=0", {"bool [2] {1,0}"}},
                  {IN_TREE, "all", {"f32 [2,2] {0.5,nan,5,0}"}, "axes=1", {"bool [2] {1,0}"}},
                  {IN_TREE, "any", {"f32 [2,2] {0,0,0.5,0}"}, "axes=1", {"bool [2] {0,1}"}});
}

static void bad_axes_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"axis 2", "sum", {"f32 [2,3]"}, "axes=2"}, {"axis -3", "sum", {"f32 [2,3]"}, "axes=-3"},
                     {"listed twice", "mean", {"f32 [2,3]"}, "axes=1,-1"});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_set_of_axes_matches_the_reference),
      cmocka_unit_test(long_rows_and_many_outputs_match_the_reference),
      cmocka_unit_test(other_types_and_ranks_stay_in_tree),
      cmocka_unit_test(scratch_grows_with_the_outputs),
      cmocka_unit_test(integer_sums_are_exact_and_wrap),
      cmocka_unit_test(the_sum_of_nothing_is_zero_and_its_mean_is_nan),
      cmocka_unit_test(products_extremes_and_truths_fold_either_axis),
      cmocka_unit_test(bad_axes_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
