/* The discrete Fourier transform, X[k] = sum of x[j] * exp(-2 pi i j k / n), in time n log n for every length.
 * The error is a few units in the last place of the largest X, times log n. */
#ifndef XGR_KERNELS_ARRAYS_FFT_F64_H
#define XGR_KERNELS_ARRAYS_FFT_F64_H

#include <stddef.h>

typedef struct xgr_complex {
  double real, imaginary;
} xgr_complex;

/* The numbers that the tables for this length take, and those that one transform works in. `length` is at least 1. */
size_t xgr_fft_table_count(size_t length);
size_t xgr_fft_work_count(size_t length);

/* `work` is overwritten. */
void xgr_fft_fill_tables(size_t length, xgr_complex* tables, xgr_complex* work);

/* Transforms the first `length` numbers of `work`, in place. */
void xgr_fft(size_t length, const xgr_complex* tables, xgr_complex* work);

#endif
