/* Guarded arrays of floats for the tests of kernels, and a check of one result. */
#ifndef XGR_TESTS_SUPPORT_FLOATS_H
#define XGR_TESTS_SUPPORT_FLOATS_H

#include "kernels/gemm/output_f32.h"
#include "support/graphs.h"
#include "support/variants.h"

/* Seeded numbers between -1 and 1 that end at an inaccessible page. They last until xgr_release_floats. */
float* xgr_guarded_floats(size_t count);
void xgr_release_floats(void);

/* Fails unless `got` is within `bound` of `expected`, or is the same infinity, or both are NaN. */
void xgr_expect_near(double got, double expected, double bound);

/* An output of guarded floats. Each of the low four bits of `features` turns on a part of the epilogue. */
xgr_output_f32 xgr_guarded_output(size_t rows, size_t columns, uint32_t features);

/* Checks one element against the exact `sum`, before its epilogue. */
void xgr_expect_output(const xgr_output_f32* out, size_t row, size_t column, double sum, double bound);

#endif
