#define _DEFAULT_SOURCE
#define _REENTRANT 1
#define _USE_MATH_DEFINES
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#include "operators/elementwise/special.h"

#include <math.h>

/* From here on erfc nears its underflow, and the asymptotic series needs few terms. */
#define FAR 25.0

double xgr_scaled_erfc(double x) {
  if (!(x >= FAR)) {
    return exp(x * x) * erfc(x);
  }
  double sum = 1;
  for (int k = 8; k > 0; k--) {
    sum = 1 - sum * (2 * k - 1) / (2 * x * x);
  }
  return sum * M_2_SQRTPI / 2 / x;
}

/* Where erf is `size` and erfc is `rest`; the smaller of the two is exact. It is Newton's method from Winitzki's
 * approximation, in the tail on the logarithm of erfc. */
static double invert_erf(double size, double rest) {
  if (!(rest > 0)) {
    return rest == 0 ? INFINITY : NAN;
  }
  const double shape = 0.147;
  const double logarithm = log(rest * (1 + size));
  const double middle = 2 / (M_PI * shape) + logarithm / 2;
  double x = size < 0.25 ? size / M_2_SQRTPI : sqrt(sqrt(middle * middle - logarithm / shape) - middle);
  for (int i = 0; i < 4; i++) {
    const double scaled = xgr_scaled_erfc(x);
    x += (size < 0.5 ? (size - erf(x)) * exp(x * x) : (log(scaled) - x * x - log(rest)) * scaled) / M_2_SQRTPI;
  }
  return x;
}

double xgr_inverse_erf(double y) { return copysign(invert_erf(fabs(y), 1 - fabs(y)), y); }

double xgr_normal_quantile(double p) {
  return copysign(M_SQRT2 * invert_erf(fabs(2 * p - 1), 2 * (p < 0.5 ? p : 1 - p)), p - 0.5);
}

double xgr_log_gamma(double x) {
#ifdef _WIN32
  return lgamma(x);
#else
  int sign = 0;
  return lgamma_r(x, &sign); /* The other writes a global. */
#endif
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

/* The power series, whose terms are all positive, or far out the asymptotic one. */
double xgr_scaled_bessel_i(int order, double x) {
  const double size = fabs(x);
  double sum = 0;
  double term = size < FAR ? exp(-size) * (order > 0 ? size / 2 : 1) : 1 / sqrt(2 * M_PI * size);
  for (int k = 1; fabs(term) > sum * 0x1p-54; k++) {
    sum += term;
    term *= size < FAR ? size * size / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
  }
  return order > 0 ? copysign(sum + term, x) : sum + term;
}
