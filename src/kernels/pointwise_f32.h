/* Kernels on rows of floats. Nothing needs alignment, nothing past a row is touched, and an output may be an input. */
#ifndef XGR_KERNELS_POINTWISE_F32_H
#define XGR_KERNELS_POINTWISE_F32_H

#include "kernels/activation.h"
#include "kernels/variants.h"

/* The operators that have a vector form. vector_math.h has the errors of those that are not correctly rounded. */
#define XGR_EACH_UNARY_F32(each) \
  XGR_EACH_ACTIVATION(each) each(exp) each(erf) each(sqrt) each(rsqrt) each(negate) each(square) each(abs)
#define XGR_EACH_BINARY_F32(each) each(add) each(subtract) each(multiply) each(divide) each(minimum) each(maximum)

#define XGR_FUNCTION_MEMBER(name) XGR_FUNCTION_##name,
typedef enum xgr_function_f32 {
  XGR_EACH_UNARY_F32(XGR_FUNCTION_MEMBER) XGR_EACH_BINARY_F32(XGR_FUNCTION_MEMBER) XGR_FUNCTION_COUNT
} xgr_function_f32;

typedef struct xgr_pointwise_f32_kernels {
  /* out[i] = f(a[i], b[i]). A unary function ignores `b`. */
  void (*map[XGR_FUNCTION_COUNT])(size_t count, const float* a, const float* b, float* out);
  void (*clamp)(size_t count, const float* x, float min, float max, float* out);

  /* x / sqrt(mean(x^2) + epsilon) * weight, within (40 + count / 32) * 2^-24. `weight` may be NULL. */
  void (*rms_norm)(size_t count, const float* x, const float* weight, float epsilon, float* out);

  /* x cos + concat(-x2, x1) sin, where x1 and x2 are the halves of x. `count` is even. */
  void (*rotate_halves)(size_t count, const float* x, const float* cosine, const float* sine, float* out);

  /* Turns each of `count` pairs (a, b) into (a cos - b sin, a sin + b cos). */
  void (*rotate_pairs)(size_t count, const float* x, const float* cosine, const float* sine, float* out);

  /* Over dense rows of `count`: out[i] = factor * the sum of x[row][i], and out[row][i] = x[row][i] * factors[i]. */
  void (*sum_rows)(size_t rows, size_t count, const float* x, float factor, float* out);
  void (*scale_rows)(size_t rows, size_t count, const float* x, const float* factors, float* out);
} xgr_pointwise_f32_kernels;

XGR_WIDE_VARIANTS(xgr_pointwise_f32_kernels)

#endif
