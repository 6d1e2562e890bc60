#define _GNU_SOURCE
#include "operators/special.h"

#include <math.h>

/* Halley's method, from Winitzki's approximation. Near 1 the residual comes from erfc, which keeps its precision. */
double xgr_inverse_erf(double y) {
  const double size = fabs(y);
  if (!(size < 1)) {
    return size == 1 ? y * INFINITY : NAN;
  }
  const double shape = 0.147;
  const double logarithm = log1p(-size * size);
  const double middle = 2 / (M_PI * shape) + logarithm / 2;
  double x = size < 0.25 ? size / M_2_SQRTPI : sqrt(sqrt(middle * middle - logarithm / shape) - middle);
  for (int i = 0; i < 3; i++) {
    const double step = (size < 0.5 ? erf(x) - size : 1 - size - erfc(x)) / (M_2_SQRTPI * exp(-x * x));
    x -= step / (1 + x * step);
  }
  return copysign(x, y);
}

double xgr_log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

/* Reflects a negative x, steps up to 16 or more, and there takes the asymptotic series. */
double xgr_digamma(double x) {
  if (x <= 0) {
    return x == 0 ? -1 / x : x == floor(x) ? NAN : xgr_digamma(1 - x) - M_PI / tan(M_PI * (x - trunc(x)));
  }
  double result = 0;
  while (x < 16) {
    result -= 1 / x;
    x += 1;
  }
  const double z = 1 / (x * x);
  return result + log(x) - 0.5 / x - z * (1. / 12 - z * (1. / 120 - z * (1. / 252 - z * (1. / 240 - z / 132))));
}

/* The power series, whose terms are all positive. The sum stops changing within 500 terms, or overflows. */
double xgr_bessel_i0(double x) {
  double sum = 1;
  double term = x * x / 4;
  for (int k = 2; term > sum * 0x1p-54; k++) {
    sum += term;
    term *= x * x / 4 / (k * k);
  }
  return sum + term;
}
