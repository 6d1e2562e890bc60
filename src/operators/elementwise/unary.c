/* Expands unary.inc into row functions and descriptors. */
#include <tgmath.h>

#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/special.h"
#include "operators/operators.h"

#define SQRT_HALF 0.70710678118654752440
#define SQRT_2_OVER_PI 0.79788456080286535588

enum {
  INTEGERS = XGR_ELEMENTWISE_INTEGERS,
  ALPHA = XGR_ELEMENTWISE_ALPHA,
  TESTS = XGR_ELEMENTWISE_INTEGERS | XGR_ELEMENTWISE_TESTS,
  NO_REALS = XGR_ELEMENTWISE_NO_REALS,
  CLAMPS = XGR_ELEMENTWISE_IDENTITY
};

static inline int64_t negated(int64_t x) { return (int64_t)(0 - (uint64_t)x); }
static inline int64_t squared(int64_t x) { return (int64_t)((uint64_t)x * (uint64_t)x); }

static const xgr_field fields[] = {XGR_FIELD(xgr_unary_params, alpha, REAL)};

#define ROW_FUNCTION(function, type, result)                    \
  static inline type function##_at(type x, double wide_alpha) { \
    typedef type real;                                          \
    const real alpha = (real)wide_alpha;                        \
    (void)x, (void)alpha;                                       \
    return (real)(result);                                      \
  }                                                             \
  XGR_DEFINE_SCALAR_FUNCTION(function, type, 1, false, function##_at(a, alpha))

#define XGR_UNARY(name_, flags_, real_result, integer_result)                                             \
  ROW_FUNCTION(name_##_floats, float, real_result)                                                        \
  ROW_FUNCTION(name_##_doubles, double, real_result)                                                      \
  ROW_FUNCTION(name_##_ints, int64_t, integer_result)                                                     \
  static const xgr_elementwise name_##_variant = {name_##_floats, name_##_doubles, name_##_ints, flags_}; \
  const xgr_op xgr_op_##name_ = {                                                                         \
      .name = #name_,                                                                                     \
      .min_inputs = 1,                                                                                    \
      .max_inputs = 1,                                                                                    \
      .output_count = 1,                                                                                  \
      .flags = ((flags_)&CLAMPS) != 0 ? XGR_OP_CLAMPS : 0,                                                \
      .params_size = ((flags_)&ALPHA) != 0 ? sizeof(xgr_unary_params) : 0,                                \
      .fields = fields,                                                                                   \
      .field_count = ((flags_)&ALPHA) != 0,                                                               \
      .variant = &name_##_variant,                                                                        \
      .infer = xgr_infer_elementwise,                                                                     \
      .plain = &xgr_elementwise_kernel,                                                                   \
  };
#include "operators/unary.inc"
