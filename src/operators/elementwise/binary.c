/* Expands binary.inc into row functions and descriptors. */
#include <tgmath.h>

#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"

#define XNN(name) xnn_binary_##name
#define NO_XNN xnn_binary_invalid

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WRAPPING(a, operation, b) ((int64_t)((uint64_t)(a)operation(uint64_t)(b)))

enum {
  INTEGERS = XGR_ELEMENTWISE_INTEGERS,
  TESTS = XGR_ELEMENTWISE_INTEGERS | XGR_ELEMENTWISE_TESTS,
  NO_REALS = XGR_ELEMENTWISE_NO_REALS,
  CLAMPS = 1U << 8,
  REFUSES_ZERO = 1U << 9,
  DIVIDES = INTEGERS | REFUSES_ZERO
};

/* Turns C's remainder, which has the sign of the dividend, into Python's. */
#define WITH_SIGN_OF(divisor, rest) ((rest) != 0 && ((rest) < 0) != ((divisor) < 0) ? (rest) + (divisor) : (rest))

/* From the remainder, as Python does it, since a / b may round up to the next integer. */
#define FLOOR_DIVIDE(a, b) \
  ((b) == 0 ? (a) / (b) : rint(((a)-fmod(a, b)) / (b)) - (fmod(a, b) != 0 && (fmod(a, b) < 0) != ((b) < 0)))

/* Dividing the smallest integer by -1 would trap. */
static inline int64_t trunc_divide(int64_t a, int64_t b) { return b == -1 ? WRAPPING(0, -, a) : a / b; }
static inline int64_t trunc_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static inline int64_t floor_divide(int64_t a, int64_t b) {
  return trunc_divide(a, b) - (trunc_remainder(a, b) != 0 && (a < 0) != (b < 0));
}

static int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) {
    return base == 1 || base == -1 ? (exponent % 2 != 0 ? base : 1) : 0;
  }
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = WRAPPING(base, *, base)) {
    result = exponent % 2 != 0 ? WRAPPING(result, *, base) : result;
  }
  return result;
}

static const char* xnn_declines(const xgr_call* call, xgr_cpu_features cpu) {
  if ((call->op == &xgr_op_minimum || call->op == &xgr_op_maximum) && xgr_dtype_is_float(call->outputs[0]->dtype)) {
    return "XNNPACK drops NaN";
  }
  return call->range.min > call->range.max ? "XNNPACK needs min <= max" : xgr_xnn_declines_elementwise(call, cpu);
}

static enum xnn_status define(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_elementwise* variant = call->op->variant;
  const struct xnn_binary_params range = {.output_min = call->range.min, .output_max = call->range.max};
  return xnn_define_binary(node->subgraph, (enum xnn_binary_operator)variant->xnn_operator,
                           xgr_range_is_full(call->range) ? NULL : &range, node->inputs[0], node->inputs[1],
                           node->outputs[0], 0);
}

static const xgr_xnn_lowering lowering = {.declines = xnn_declines, .define = define, .works_in_place = true};

#define ROW_FUNCTION(function, type, refuses_zero, result) \
  XGR_DEFINE_SCALAR_FUNCTION(function, type, 2, (refuses_zero) && b == 0, result)

#define XGR_BINARY(name_, flags_, xnn_operator, real_result, integer_result)                             \
  ROW_FUNCTION(name_##_floats, float, false, real_result)                                                \
  ROW_FUNCTION(name_##_doubles, double, false, real_result)                                              \
  ROW_FUNCTION(name_##_ints, int64_t, ((flags_)&REFUSES_ZERO) != 0, integer_result)                      \
  static const xgr_elementwise name_##_variant = {name_##_floats, name_##_doubles, name_##_ints, flags_, \
                                                  xnn_operator};                                         \
  const xgr_op xgr_op_##name_ = {                                                                        \
      .name = #name_,                                                                                    \
      .min_inputs = 2,                                                                                   \
      .max_inputs = 2,                                                                                   \
      .output_count = 1,                                                                                 \
      .flags = ((flags_)&CLAMPS) != 0 ? XGR_OP_CLAMPS : 0,                                               \
      .variant = &name_##_variant,                                                                       \
      .infer = xgr_infer_elementwise,                                                                    \
      .plain = &xgr_elementwise_kernel,                                                                  \
      .xnnpack = &lowering,                                                                              \
  };
#include "operators/binary.inc"
