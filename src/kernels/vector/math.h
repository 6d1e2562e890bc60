/* Elementary functions of vectors. NaN gives NaN. The polynomials are minimax fits, or else plainly
 * Taylor's. Errors are bounds, relative to the exact result, that a test checks over the whole range. A subnormal
 * result may be off by one step more. */
#ifndef XGR_KERNELS_VECTOR_MATH_H
#define XGR_KERNELS_VECTOR_MATH_H

#include <float.h>

#include "kernels/vector/vector.h"

/* The coefficients go from the highest power down. */
XGR_INLINE xgr_floats xgr_horner(xgr_floats x, const float* coefficients, size_t count) {
  xgr_floats sum = xgr_splat(coefficients[0]);
  XGR_UNROLLED for (size_t i = 1; i < count; i++) { sum = xgr_fma(sum, x, xgr_splat(coefficients[i])); }
  return sum;
}

#define XGR_POLYNOMIAL(x, ...) \
  xgr_horner((x), (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

/* e^x * 2^shift, for a result whose exponent fits. Adding the large number rounds x / ln 2 to an integer n, and leaves
 * the exponent of 2^(n + shift) in the low bits. */
XGR_INLINE xgr_floats xgr_shifted_exp(xgr_floats x, xgr_floats shift) {
  const xgr_floats rounder = shift + (0x1.8p23F + 127);
  const xgr_floats biased = xgr_fma(x, xgr_splat(1.44269504F), rounder);
  const xgr_floats n = biased - rounder;
  const xgr_floats r = xgr_fma(n, xgr_splat(2.12194440e-4F), xgr_fma(n, xgr_splat(-0.693359375F), x));
  return XGR_POLYNOMIAL(r, 0.0083125175F, 0.0418902909F, 0.166671151F, 0.499992306F, 1, 1) *
         (xgr_floats)((xgr_unsigned_words)biased << 23);
}

/* For x <= 0; error 3e-7, but a subnormal result may be zero. At the bound the power of two has the bits of zero. */
XGR_INLINE xgr_floats xgr_exp_to_normal(xgr_floats x) {
  return xgr_shifted_exp(xgr_at_least(x, xgr_splat(-88)), xgr_splat(0));
}

/* For x <= 0; error 3e-7. It is computed 2^32 times too large, so that the last step can round to a subnormal. */
XGR_INLINE xgr_floats xgr_exp_of_negative(xgr_floats x) {
  return xgr_shifted_exp(xgr_at_least(x, xgr_splat(-110.25F)), xgr_splat(32)) * 0x1p-32F;
}

/* Error 3e-7. The largest results are computed at half their size, as 2^128 is no float. */
XGR_INLINE xgr_floats xgr_exp(xgr_floats x) {
  if (!xgr_any(xgr_abs(x) > 87)) {
    return xgr_shifted_exp(x, xgr_splat(0));
  }
  const xgr_floats shift = xgr_select(x > 0, xgr_splat(-1), xgr_splat(32));
  return xgr_shifted_exp(xgr_clamp(x, xgr_splat(-110.25F), xgr_splat(89)), shift) *
         xgr_select(x > 0, xgr_splat(2), xgr_splat(0x1p-32F));
}

/* Error 1e-6. */
XGR_INLINE xgr_floats xgr_expm1(xgr_floats x) {
  const xgr_floats series =
      x * XGR_POLYNOMIAL(x, 1.0F / 40320, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1);
  return xgr_select(xgr_abs(x) < 0.5F, series, xgr_exp(x) - 1);
}

/* Splits a positive normal number into 2^exponent * (1 + rest), with the second factor between sqrt(1/2) and sqrt(2).
 */
XGR_INLINE xgr_floats xgr_split_exponent(xgr_floats x, xgr_floats* out_exponent) {
  const xgr_words exponent = (xgr_words)((xgr_unsigned_words)x - 0x3F3504F3U) >> 23;
  *out_exponent = xgr_to_floats(exponent);
  return (xgr_floats)((xgr_unsigned_words)x - ((xgr_unsigned_words)exponent << 23)) - 1;
}

/* The logarithm of x from those parts, as twice the inverse tanh of rest / (2 + rest). */
XGR_INLINE xgr_floats xgr_log_of_parts(xgr_floats x, xgr_floats exponent, xgr_floats rest) {
  const xgr_floats s = rest / (2 + rest);
  const xgr_floats beyond = s * s * XGR_POLYNOMIAL(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const xgr_floats finite = xgr_fma(exponent, xgr_splat(0.693147181F), xgr_fma(s, beyond - rest, rest));
  if (!xgr_any((xgr_words)((xgr_unsigned_words)x - 1 >= 0x7F7FFFFFU))) {
    return finite;
  }
  const xgr_floats special = xgr_select(x == 0, xgr_splat(-INFINITY), xgr_select(x < 0, xgr_splat(NAN), x));
  return xgr_select((x > 0) & (x < INFINITY), finite, special);
}

/* Error 3e-7. */
XGR_INLINE xgr_floats xgr_log(xgr_floats x) {
  xgr_floats exponent;
  const xgr_floats rest = xgr_split_exponent(xgr_select(x < FLT_MIN, x * 0x1p23F, x), &exponent);
  return xgr_log_of_parts(x, xgr_select(x < FLT_MIN, exponent - 23, exponent), rest);
}

/* Error 4e-7. Near 0, where 1 + x would lose it, x itself is the rest. */
XGR_INLINE xgr_floats xgr_log1p(xgr_floats x) {
  xgr_floats exponent;
  const xgr_floats rest = xgr_split_exponent(1 + x, &exponent);
  return xgr_log_of_parts(1 + x, exponent, xgr_select(exponent == 0, x, rest));
}

/* Within 3e-7, and for |x| below 1 within that share. It takes off quarter turns in parts whose multiples are exact.
 * What is too large for that goes to the C library. */
XGR_INLINE xgr_floats xgr_sin_or_cos(xgr_floats x, bool is_cosine) {
  const xgr_floats rounded = xgr_fma(x, xgr_splat(0.318309886F), xgr_splat(is_cosine ? 0.5F : 0)) + 0x1.8p23F;
  const xgr_floats quarters = 2 * (rounded - 0x1.8p23F) - (is_cosine ? 1.0F : 0);
  xgr_floats r = xgr_fma(quarters, xgr_splat(-0x1.92p0F), x);
  r = xgr_fma(quarters, xgr_splat(-0x1.fbp-12F), r);
  r = xgr_fma(quarters, xgr_splat(-0x1.5110b4p-22F), r);
  const xgr_floats beyond =
      XGR_POLYNOMIAL(r * r, 1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6);
  xgr_floats y = (xgr_floats)((xgr_unsigned_words)xgr_fma(r * r * r, beyond, r) ^ ((xgr_unsigned_words)rounded << 31));
  const xgr_words is_far = xgr_abs(x) > 0x1p15F;
  for (size_t i = 0, count = xgr_any(is_far) ? XGR_LANES : 0; i < count; i++) {
    y[i] = !is_far[i] ? y[i] : is_cosine ? cosf(x[i]) : sinf(x[i]);
  }
  return y;
}

/* The angle of a point in the first quadrant, whose coordinates are not both zero or both infinite. */
XGR_INLINE xgr_floats xgr_angle_of(xgr_floats y, xgr_floats x) {
  const xgr_floats ratio = xgr_select(y > x, x, y) / xgr_select(y > x, y, x);
  const xgr_words is_far = ratio > 0.414213562F;
  const xgr_floats t = xgr_select(is_far, (ratio - 1) / (ratio + 1), ratio);
  const xgr_floats beyond =
      XGR_POLYNOMIAL(t * t, -1.0F / 15, 1.0F / 13, -1.0F / 11, 1.0F / 9, -1.0F / 7, 1.0F / 5, -1.0F / 3);
  const xgr_floats angle = xgr_fma(t * t * t, beyond, t) + xgr_select(is_far, xgr_splat(0.785398163F), xgr_splat(0));
  return xgr_select(y > x, 1.57079633F - angle, angle);
}

/* Error 4e-7. */
XGR_INLINE xgr_floats xgr_atan(xgr_floats x) { return xgr_with_sign(xgr_angle_of(xgr_abs(x), xgr_splat(1)), x); }

/* Error 4e-7. */
XGR_INLINE xgr_floats xgr_atan2(xgr_floats y, xgr_floats x) {
  const xgr_words are_zeros = (y == 0) & (x == 0);
  const xgr_words are_infinite = (xgr_abs(y) == INFINITY) & (xgr_abs(x) == INFINITY);
  const xgr_floats angle = xgr_angle_of(xgr_select(are_infinite, xgr_splat(1), xgr_abs(y)),
                                        xgr_select(are_zeros | are_infinite, xgr_splat(1), xgr_abs(x)));
  return xgr_with_sign(xgr_select((xgr_words)x < 0, 3.14159265F - angle, angle), y);
}

/* Exact. A quotient that is too large, and a CPU that cannot fuse the product, go to the C library. */
XGR_INLINE xgr_floats xgr_fmod(xgr_floats a, xgr_floats b) {
  const xgr_floats quotient = xgr_round(xgr_abs(a) / xgr_abs(b));
  const xgr_floats rest = xgr_fma(-quotient, xgr_abs(b), xgr_abs(a));
  xgr_floats result = xgr_with_sign(xgr_select(rest < 0, rest + xgr_abs(b), rest), a);
  const xgr_words is_hard = ~((quotient < (XGR_FUSES_PRODUCTS ? 0x1p21F : 0)) & (xgr_abs(b) < INFINITY));
  for (size_t i = 0, count = xgr_any(is_hard) ? XGR_LANES : 0; i < count; i++) {
    result[i] = is_hard[i] ? fmodf(a[i], b[i]) : result[i];
  }
  return result;
}

/* Python's, which has the sign of b. */
XGR_INLINE xgr_floats xgr_remainder(xgr_floats a, xgr_floats b) {
  const xgr_floats rest = xgr_fmod(a, b);
  return xgr_select((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
}

/* Error 6e-7; exactly 1 or -1 from where the function rounds to that. */
XGR_INLINE xgr_floats xgr_erf(xgr_floats x) {
  const xgr_floats y = xgr_clamp(x, xgr_splat(-4.5F), xgr_splat(4.5F));
  const xgr_floats t = y * y;
  const xgr_floats above =
      XGR_POLYNOMIAL(t, 2.05006595e-06F, 0.000284883613F, 0.00376568427F, 0.0527489272F, 0.190408117F, 1.12837915F);
  const xgr_floats below =
      XGR_POLYNOMIAL(t, 3.80915416e-05F, 0.00116255071F, 0.0149693513F, 0.114109781F, 0.502077541F, 1);
  return xgr_clamp(y * above / below, xgr_splat(-1), xgr_splat(1));
}

/* Error 6e-7; likewise. */
XGR_INLINE xgr_floats xgr_tanh(xgr_floats x) {
  const xgr_floats y = xgr_clamp(x, xgr_splat(-11), xgr_splat(11));
  const xgr_floats t = y * y;
  const xgr_floats above = XGR_POLYNOMIAL(t, 1.33545108e-08F, 2.06089732e-05F, 0.00349558146F, 0.1338102F, 1);
  const xgr_floats below = XGR_POLYNOMIAL(t, 7.77649654e-07F, 0.000328562394F, 0.0258769568F, 0.467143356F, 1);
  return xgr_clamp(y * above / below, xgr_splat(-1), xgr_splat(1));
}

/* Error 6e-7. */
XGR_INLINE xgr_floats xgr_sigmoid(xgr_floats x) {
  const xgr_floats e = xgr_exp_of_negative(-xgr_abs(x));
  return xgr_select(x < 0, e, xgr_splat(1)) / (1 + e);
}

/* Its error is within 2^-23, whatever the result. */
XGR_INLINE xgr_floats xgr_hardsigmoid(xgr_floats x) {
  return xgr_clamp(xgr_fma(x, xgr_splat(1.0F / 6), xgr_splat(0.5F)), xgr_splat(0), xgr_splat(1));
}

/* The error of these four is within 6e-7 |x|. */
XGR_INLINE xgr_floats xgr_silu(xgr_floats x) { return x * xgr_sigmoid(x); }
XGR_INLINE xgr_floats xgr_gelu(xgr_floats x) { return xgr_fma(x * 0.5F, xgr_erf(x * 0.707106781F), x * 0.5F); }

XGR_INLINE xgr_floats xgr_gelu_tanh(xgr_floats x) {
  return xgr_fma(x * 0.5F, xgr_tanh(x * xgr_fma(x * x, xgr_splat(0.0356774081F), xgr_splat(0.797884561F))), x * 0.5F);
}

XGR_INLINE xgr_floats xgr_hardswish(xgr_floats x) { return x * xgr_hardsigmoid(x); }

#endif
