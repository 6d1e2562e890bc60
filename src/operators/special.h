/* The special functions that the C library lacks, or has only in a form that is not thread-safe. Each is within 1e-13
 * of its result, relatively, except near a zero of it. */
#ifndef XGR_OPERATORS_SPECIAL_H
#define XGR_OPERATORS_SPECIAL_H

double xgr_inverse_erf(double y);
double xgr_log_gamma(double x);
double xgr_digamma(double x);
double xgr_bessel_i0(double x);

#endif
