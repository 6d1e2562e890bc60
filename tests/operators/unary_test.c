#include <string.h>

#include "support/node.h"

static xgr_real identity(xgr_real x) { return x; }
static xgr_real negate(xgr_real x) { return -x; }
static xgr_real square(xgr_real x) { return x * x; }
static xgr_real rsqrt(xgr_real x) { return 1 / sqrtl(x); }
static xgr_real sigmoid(xgr_real x) { return (1 + tanhl(x / 2)) / 2; }
static xgr_real gelu(xgr_real x) { return x * erfcl(-x / sqrtl(2)) / 2; }
static xgr_real gelu_tanh(xgr_real x) { return x * sigmoid(sqrtl(8 / acosl(-1)) * (x + 0.044715L * x * x * x)); }
static xgr_real hardswish(xgr_real x) { return x * fminl(fmaxl(x / 6 + 0.5L, 0), 1); }
static xgr_real elu(xgr_real x) { return fmaxl(x, 0) + 0.75L * expm1l(fminl(x, 0)); }
static xgr_real leaky_relu(xgr_real x) { return fmaxl(x, x / 4); }

/* For some, the runner depends on the type and the CPU: see runners/xnnpack/faults.inc. */
static const struct {
  const char* op;
  xgr_real (*function)(xgr_real);
  xgr_test_runner runner;
  const char* attributes;
} functions[] = {
    {"clamp", identity, EITHER, "min=-0.5 max=1.25"},
    {"abs", fabsl, XNNPACK},
    {"negate", negate, XNNPACK},
    {"square", square, XNNPACK},
    {"floor", floorl, XNNPACK},
    {"ceil", ceill, XNNPACK},
    {"sqrt", sqrtl, EITHER},
    {"rsqrt", rsqrt, EITHER},
    {"exp", expl, XNNPACK},
    {"log", logl, EITHER},
    {"sin", sinl, XNNPACK},
    {"cos", cosl, XNNPACK},
    {"tanh", tanhl, XNNPACK},
    {"sigmoid", sigmoid, EITHER},
    {"gelu", gelu, XNNPACK},
    {"gelu_tanh", gelu_tanh, IN_TREE},
    {"hardswish", hardswish, XNNPACK},
    {"elu", elu, XNNPACK, "alpha=0.75"},
    {"leaky_relu", leaky_relu, XNNPACK, "alpha=0.25"},
};

static void apply(xgr_reference_call* call) {
  size_t row = 0;
  while (strcmp(functions[row].op, call->node->op) != 0) {
    row++;
  }
  call->outputs[0] = xgr_reals_make(call->inputs[0].shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&call->inputs[0].shape); i++) {
    call->outputs[0].values[i] = functions[row].function(call->inputs[0].values[i]);
  }
}

static void check_every_function(const char* input, const char* output, bool xnnpack_has_type) {
  for (size_t i = 0; i < XGR_COUNT_OF(functions); i++) {
    const xgr_test_node node = {
        xnnpack_has_type ? functions[i].runner : IN_TREE, functions[i].op, {input}, functions[i].attributes, {output}};
    xgr_check_nodes(&node, 1, apply);
  }
}

static void floats_match_the_reference(void** state) {
  (void)state;
  check_every_function("f32 low=-4 high=4 [3,37] [1,1] [0,2] [2,301]", NULL, true);
  check_every_function("f16 low=-4 high=4 [3,37]", NULL, true);
  check_every_function("bf16 [3,37]", NULL, false);
  check_every_function("f64 low=-4 high=4 [3,37]", NULL, false);
}

/* The inputs are positive, so that every result is a number. */
static void quantized_inputs_match_the_reference(void** state) {
  (void)state;
  check_every_function("q8 low=-8 [5,67]", "q8 scale=0.03 zero=10", true);
  check_every_function("qu8 low=122 [5,67]", NULL, true);
  XGR_CHECK_NODES(apply, {XNNPACK, "clamp", {"q8 [5,67]"}, "min=0.0"},
                  {XNNPACK, "leaky_relu", {"q8 [5,67]"}, "alpha=0.25"},
                  {XNNPACK, "hardswish", {"q8 scale=0.04 [5,67]"}});
}

static void integers_are_exact(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE, "abs", {"i64 [2] {-9007199254740993,3}"}, NULL, {"[2] {9007199254740993,3}"}},
                  {IN_TREE, "square", {"i8 [2] {-3,16}"}, NULL, {"[2] {9,0}"}},
                  {IN_TREE, "clamp", {"i64 [2] {9007199254740993,-3}"}, "min=-1.0", {"[2] {9007199254740993,-1}"}});
}

static void poles_and_nan_follow_pytorch(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {XNNPACK_ON_ARM64, "rsqrt", {"f32 [3] {0,inf,nan}"}, NULL, {"[3] {inf,0,nan}"}},
                  {IN_TREE, "log", {"f32 [3] {0,inf,nan}"}, NULL, {"[3] {-inf,inf,nan}"}},
                  {XNNPACK, "exp", {"f32 [3] {-inf,inf,nan}"}, NULL, {"[3] {0,inf,nan}"}},
                  {XNNPACK_ON_ARM64, "sqrt", {"f32 [4] {0,inf,nan,-1}"}, NULL, {"[4] {0,inf,nan,nan}"}},
                  {EITHER, "sigmoid", {"f32 [3] {-inf,inf,nan}"}, NULL, {"[3] {0,1,nan}"}},
                  {XNNPACK, "tanh", {"f32 [3] {-inf,inf,nan}"}, NULL, {"[3] {-1,1,nan}"}});
}

static void attributes_that_an_operator_lacks_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"alpha", "abs", {"f32 [2]"}, "alpha=0.5"}, {"abs", "abs", {"f32 [2]"}, "min=0.0"});
}

static void scales_may_be_far_apart(void** state) {
  (void)state;
  XGR_CHECK_NODES(apply, {IN_TREE, "leaky_relu", {"q8 [5,67]"}, "alpha=0.25", {"q8 scale=0.00003"}},
                  {IN_TREE, "leaky_relu", {"q8 [5,67]"}, "alpha=0.25", {"q8 scale=9"}},
                  {EITHER, "clamp", {"q8 [5,67]"}, "min=0.0", {"q8 scale=0.00003"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(floats_match_the_reference),
      cmocka_unit_test(quantized_inputs_match_the_reference),
      cmocka_unit_test(integers_are_exact),
      cmocka_unit_test(poles_and_nan_follow_pytorch),
      cmocka_unit_test(attributes_that_an_operator_lacks_are_refused),
      cmocka_unit_test(scales_may_be_far_apart),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
