/* The special functions that the C library lacks, or has only in a form that is not thread-safe. Each is within 1e-12
 * of its result, relatively, except near a zero of it. */
#ifndef XGR_OPERATORS_ELEMENTWISE_SPECIAL_H
#define XGR_OPERATORS_ELEMENTWISE_SPECIAL_H

double xgr_inverse_erf(double y);
double xgr_normal_quantile(double p);
double xgr_scaled_erfc(double x); /* exp(x * x) * erfc(x) */
double xgr_log_gamma(double x);
double xgr_digamma(double x);

/* The modified Bessel function of the first kind, of order 0 or 1, times exp(-|x|). */
double xgr_scaled_bessel_i(int order, double x);

#endif
