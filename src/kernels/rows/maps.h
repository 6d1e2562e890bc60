/* The vector functions that work number by number. Each is named after its operator. vector/math.h has the errors of
 * those that are not correctly rounded. A truth is the float 1 or 0. */
#ifndef XGR_KERNELS_ROWS_MAPS_H
#define XGR_KERNELS_ROWS_MAPS_H

#include "kernels/rows/function.h"
#include "kernels/vector/variants.h"

// clang-format off
#define XGR_EACH_COMPARISON(each) \
  each(equal) each(not_equal) each(less) each(less_equal) each(greater) each(greater_equal)

#define XGR_EACH_FLOAT_MAP(each)                                                                                   \
  each(clamp) each(abs) each(negate) each(square) each(floor) each(ceil) each(round) each(sqrt) each(rsqrt)        \
  each(reciprocal) each(exp) each(expm1) each(log) each(log1p) each(sin) each(cos) each(erf) each(tanh)            \
  each(sigmoid) each(silu) each(gelu) each(gelu_tanh) each(hardsigmoid) each(hardswish) each(elu) each(leaky_relu) \
  each(atan) each(atan2) each(fmod) each(remainder) each(pow)                                                      \
  each(logical_not) each(add) each(subtract) each(multiply) each(divide) each(minimum) each(maximum) each(prelu)   \
  each(logical_and) each(logical_or) each(logical_xor) each(where) XGR_EACH_COMPARISON(each)

/* What masks are made with from positions. */
#define XGR_EACH_INT_MAP(each) each(add) each(subtract) XGR_EACH_COMPARISON(each)
// clang-format on

#define XGR_MAP_MEMBER(name) xgr_row_function* name;
typedef struct xgr_row_maps {
  struct {
    XGR_EACH_FLOAT_MAP(XGR_MAP_MEMBER)
  } floats;
  struct {
    XGR_EACH_INT_MAP(XGR_MAP_MEMBER)
  } ints; /* Of int64. */
} xgr_row_maps;
#undef XGR_MAP_MEMBER

XGR_WIDE_VARIANTS(xgr_row_maps)

#endif
