#include <string.h>

#include "support/node.h"

static xgr_real add(xgr_real a, xgr_real b) { return a + b; }
static xgr_real subtract(xgr_real a, xgr_real b) { return a - b; }
static xgr_real multiply(xgr_real a, xgr_real b) { return a * b; }
static xgr_real divide(xgr_real a, xgr_real b) { return a / b; }
static xgr_real prelu(xgr_real a, xgr_real b) { return fmaxl(a, 0) + b * fminl(a, 0); }

static const struct {
  const char* op;
  xgr_real (*function)(xgr_real, xgr_real);
} functions[] = {{"add", add},       {"subtract", subtract}, {"multiply", multiply}, {"divide", divide},
                 {"minimum", fminl}, {"maximum", fmaxl},     {"prelu", prelu}};

static void apply(xgr_reference_call* call) {
  size_t row = 0;
  while (strcmp(functions[row].op, call->node->op) != 0) {
    row++;
  }
  const xgr_reals* a = &call->inputs[0];
  const xgr_reals* b = &call->inputs[1];
  xgr_shape shape = {.rank = a->shape.rank > b->shape.rank ? a->shape.rank : b->shape.rank};
  for (uint32_t back = 1; back <= shape.rank; back++) {
    shape.dims[shape.rank - back] = xgr_shape_back(xgr_shape_back(&a->shape, back) == 1 ? &b->shape : &a->shape, back);
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    int64_t index[XGR_MAX_RANK];
    xgr_index_at(&shape, i, index);
    call->outputs[0].values[i] = functions[row].function(a->values[xgr_position(&a->shape, index, shape.rank)],
                                                         b->values[xgr_position(&b->shape, index, shape.rank)]);
  }
}

static void check_every_function(xgr_test_runner runner, const char* a, const char* b, const char* output) {
  for (size_t i = 0; i < XGR_COUNT_OF(functions); i++) {
    const bool are_xnnpacks_floats = runner == XNNPACK && a[0] != 'q';
    const bool is_extremum = functions[i].function == fminl || functions[i].function == fmaxl;
    const bool is_prelu = strcmp(functions[i].op, "prelu") == 0;
    const xgr_test_runner of_floats = is_extremum ? XNNPACK_ON_ARM64 : is_prelu ? IN_TREE : XNNPACK;
    const xgr_test_node node = {are_xnnpacks_floats ? of_floats : runner, functions[i].op, {a, b}, NULL, {output}};
    xgr_check_nodes(&node, 1, apply);
  }
}

static void operands_broadcast_differently_in_each_run(void** state) {
  (void)state;
  check_every_function(XNNPACK, "f32 [1,1,19] [2,7,19] [3,1,1] [0,2,1]", "f32 [1,19] [1,19] [5,37] [2,3]", NULL);
  check_every_function(XNNPACK, "const f32 []", "f32 [3,37]", NULL);
  check_every_function(IN_TREE, "f32 [2,1,2,1,2,1,3]", "f32 [3,1,2,1,2,1]", NULL);
}

static void every_format_matches_the_reference(void** state) {
  (void)state;
  check_every_function(XNNPACK, "f16 [3,1,37]", "f16 low=0.5 [2,37]", NULL);
  check_every_function(IN_TREE, "bf16 [3,37]", "bf16 [3,1]", NULL);
  check_every_function(XNNPACK, "q8 [3,37]", "q8 scale=0.01 zero=5 low=6 [37]", "q8 scale=0.03 zero=-20");
  check_every_function(XNNPACK, "qu8 [3,1]", "qu8 low=122 [3,37]", NULL);
  check_every_function(IN_TREE, "f64 [3,37]", "f64 [37]", NULL);
  check_every_function(IN_TREE, "f32 [3,37]", "f16 [37]", NULL);
}

static void arithmetic_is_clamped_to_the_range(void** state) {
  (void)state;
  XGR_CHECK_NODES(apply, {XNNPACK, "add", {"f32 [3,37]", "f32 [37]"}, "min=0.0"},
                  {XNNPACK, "divide", {"f32 [3,37]", "f32 [37]"}, "min=0.5 max=1.5"},
                  {XNNPACK_ON_ARM64, "multiply", {"f16 [3,37]", "f16 [37]"}, "max=-0.25"},
                  {XNNPACK, "subtract", {"q8 [3,37]", "q8 [37]"}, "min=0.0 max=1.0"},
                  {IN_TREE, "add", {"bf16 [3,37]", "bf16 [37]"}, "min=0.0"});
}

static void integers_are_exact_and_wrap(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL,
                  {IN_TREE,
                   "add",
                   {"i64 [2] {9007199254740993,9223372036854775807}", "i64 [] {2}"},
                   NULL,
                   {"[2] {9007199254740995,-9223372036854775807}"}},
                  {EITHER, "multiply", {"i32 [2] {65537,-3}", "i32 [] {65536}"}, NULL, {"[2] {65536,-196608}"}},
                  {IN_TREE, "maximum", {"i8 [2] {-3,4}", "i8 [] {1}"}, NULL, {"[2] {1,4}"}});
}

static void in_tree_extremes_propagate_nan(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE, "minimum", {"f64 [2] {nan,1}", "f64 [2] {1,nan}"}, NULL, {"[2] {nan,nan}"}},
                  {IN_TREE, "maximum", {"f64 [2] {nan,1}", "f64 [2] {1,nan}"}, NULL, {"[2] {nan,nan}"}});
}

static void shapes_that_do_not_broadcast_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"[2,3]", "add", {"f32 [2,3]", "f32 [2]"}});
}

static void scales_may_be_far_apart(void** state) {
  (void)state;
  const char* const outputs[] = {"q8 scale=0.0000001", "q8 scale=0.00003", "q8 scale=9", "q8 scale=100000"};
  for (size_t i = 0; i < XGR_COUNT_OF(outputs); i++) {
    check_every_function(EITHER, "q8 [3,37]", "q8 low=-8 [37]", outputs[i]);
  }
  check_every_function(EITHER, "q8 scale=0.0000001 [3,37]", "q8 low=-8 [37]", NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(operands_broadcast_differently_in_each_run),
      cmocka_unit_test(every_format_matches_the_reference),
      cmocka_unit_test(arithmetic_is_clamped_to_the_range),
      cmocka_unit_test(integers_are_exact_and_wrap),
      cmocka_unit_test(in_tree_extremes_propagate_nan),
      cmocka_unit_test(shapes_that_do_not_broadcast_are_refused),
      cmocka_unit_test(scales_may_be_far_apart),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
