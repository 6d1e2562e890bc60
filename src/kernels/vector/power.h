/* a to the power b, for *.simd.c files only. It is computed in double to 1e-9 and then rounded, so a power that is a
 * float, such as one of small integers, comes out exact. The error is within 2^-24 + 1e-9. */
#ifndef XGR_KERNELS_VECTOR_POWER_H
#define XGR_KERNELS_VECTOR_POWER_H

#include "kernels/vector/math.h"

/* These are twice as wide as a register, so no function takes or returns one. */
typedef double xgr_doubles __attribute__((vector_size(8 * XGR_LANES)));
typedef uint64_t xgr_double_bits __attribute__((vector_size(8 * XGR_LANES)));

/* For a positive normal number. `out_exponent` is about the result's logarithm to the base 2; the result is right while
 * that is within 1000 of zero. */
XGR_INLINE xgr_floats xgr_pow_of_normal(xgr_floats a, xgr_floats b, xgr_floats* out_exponent) {
  xgr_floats exponent;
  const xgr_doubles rest = __builtin_convertvector(xgr_split_exponent(a, &exponent), xgr_doubles);
  const xgr_doubles s = rest / (2 + rest);
  xgr_doubles series = s * s * (1.0 / 15) + 1.0 / 13;
  XGR_UNROLLED for (int odd = 11; odd > 0; odd -= 2) { series = series * (s * s) + 1.0 / odd; }
  const xgr_doubles t = __builtin_convertvector(b, xgr_doubles) *
                        (__builtin_convertvector(exponent, xgr_doubles) + s * series * 2.8853900817779268);
  const xgr_doubles biased = t + (0x1.8p52 + 1023);
  const xgr_doubles r = (t - (biased - (0x1.8p52 + 1023))) * 0.6931471805599453;
  static const double factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040};
  xgr_doubles power = r * (1.0 / 362880) + 1.0 / 40320;
  XGR_UNROLLED for (size_t i = 0; i < 8; i++) { power = power * r + 1 / factorials[7 - i]; }
  *out_exponent = __builtin_convertvector(t, xgr_floats);
  return __builtin_convertvector(power * (xgr_doubles)((xgr_double_bits)biased << 52), xgr_floats);
}

/* Zeros, subnormal numbers, infinities, NaN and roots of negative numbers go to the C library. */
XGR_INLINE xgr_floats xgr_pow(xgr_floats a, xgr_floats b) {
  xgr_floats exponent;
  const xgr_floats magnitude = xgr_pow_of_normal(xgr_abs(a), b, &exponent);
  xgr_floats result = xgr_select((a < 0) & (xgr_round(b * 0.5F) * 2 != b), -magnitude, magnitude);
  const xgr_words is_hard = ~((xgr_abs(a) >= FLT_MIN) & (xgr_abs(a) < INFINITY) & (xgr_abs(exponent) < 1000) &
                              ((a > 0) | (xgr_round(b) == b)));
  for (size_t i = 0, count = xgr_any(is_hard) ? XGR_LANES : 0; i < count; i++) {
    result[i] = is_hard[i] ? (float)pow((double)a[i], (double)b[i]) : result[i];
  }
  return result;
}

#endif
