/* Expands unary.inc into row functions and descriptors. */
#include <tgmath.h>

#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/special.h"
#include "operators/operators.h"

#define SQRT_HALF 0.70710678118654752440
#define SQRT_2_OVER_PI 0.79788456080286535588

#define XNN(name) xnn_unary_##name
#define NO_XNN xnn_unary_invalid

enum {
  INTEGERS = XGR_ELEMENTWISE_INTEGERS,
  ALPHA = XGR_ELEMENTWISE_ALPHA,
  TESTS = XGR_ELEMENTWISE_INTEGERS | XGR_ELEMENTWISE_TESTS,
  NO_REALS = XGR_ELEMENTWISE_NO_REALS,
  CLAMPS = XGR_ELEMENTWISE_IDENTITY,
  XNN_IS_WRONG = 1U << 9 /* XNNPACK has it, with wrong results for zero, infinity or NaN. */
};

static inline int64_t negated(int64_t x) { return (int64_t)(0 - (uint64_t)x); }
static inline int64_t squared(int64_t x) { return (int64_t)((uint64_t)x * (uint64_t)x); }

/* XNNPACK's quantised leaky_relu holds both of its slopes in fixed point, and does not check that they fit. */
static bool slopes_fit(const xgr_call* call) {
  const xgr_quantization* from = call->inputs[0]->quantization;
  const xgr_quantization* to = call->outputs[0]->quantization;
  if (call->op != &xgr_op_leaky_relu || from == NULL || to == NULL) {
    return true;
  }
  const double slope = (double)from->scale / to->scale;
  return slope >= 0x1p-8 && slope <= 128 && fabs(slope * ((const xgr_unary_params*)call->params)->alpha) <= 127;
}

static const char* xnn_declines(const xgr_call* call, xgr_cpu_features cpu) {
  if ((((const xgr_elementwise*)call->op->variant)->flags & XNN_IS_WRONG) != 0) {
    return "XNNPACK is wrong at zero, infinity or NaN";
  }
  if (!slopes_fit(call)) {
    return "the ratio of the scales is outside XNNPACK's fixed-point range";
  }
  return call->range.min > call->range.max ? "XNNPACK needs min <= max" : xgr_xnn_declines_elementwise(call, cpu);
}

static enum xnn_status define(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_elementwise* variant = call->op->variant;
  union xnn_unary_params params = {.clamp = {(float)call->range.min, (float)call->range.max}};
  if (variant->xnn_operator == xnn_unary_elu) {
    params.elu.alpha = (float)((const xgr_unary_params*)call->params)->alpha;
  } else if (variant->xnn_operator == xnn_unary_leaky_relu) {
    params.leaky_relu.negative_slope = (float)((const xgr_unary_params*)call->params)->alpha;
  }
  return xnn_define_unary(node->subgraph, (enum xnn_unary_operator)variant->xnn_operator, &params, node->inputs[0],
                          node->outputs[0], 0);
}

static const xgr_xnn_lowering lowering = {.declines = xnn_declines, .define = define, .works_in_place = true};
static const xgr_field fields[] = {XGR_FIELD(xgr_unary_params, alpha, REAL)};

#define ROW_FUNCTION(function, type, result)                    \
  static inline type function##_at(type x, double wide_alpha) { \
    typedef type real;                                          \
    const real alpha = (real)wide_alpha;                        \
    (void)x, (void)alpha;                                       \
    return (real)(result);                                      \
  }                                                             \
  XGR_DEFINE_SCALAR_FUNCTION(function, type, 1, false, function##_at(a, alpha))

#define XGR_UNARY(name_, flags_, xnn_operator, real_result, integer_result)                              \
  ROW_FUNCTION(name_##_floats, float, real_result)                                                       \
  ROW_FUNCTION(name_##_doubles, double, real_result)                                                     \
  ROW_FUNCTION(name_##_ints, int64_t, integer_result)                                                    \
  static const xgr_elementwise name_##_variant = {name_##_floats, name_##_doubles, name_##_ints, flags_, \
                                                  xnn_operator};                                         \
  const xgr_op xgr_op_##name_ = {                                                                        \
      .name = #name_,                                                                                    \
      .min_inputs = 1,                                                                                   \
      .max_inputs = 1,                                                                                   \
      .output_count = 1,                                                                                 \
      .flags = ((flags_)&CLAMPS) != 0 ? XGR_OP_CLAMPS : 0,                                               \
      .params_size = ((flags_)&ALPHA) != 0 ? sizeof(xgr_unary_params) : 0,                               \
      .fields = fields,                                                                                  \
      .field_count = ((flags_)&ALPHA) != 0,                                                              \
      .variant = &name_##_variant,                                                                       \
      .infer = xgr_infer_elementwise,                                                                    \
      .plain = &xgr_elementwise_kernel,                                                                  \
      .xnnpack = &lowering,                                                                              \
  };
#include "operators/unary.inc"
