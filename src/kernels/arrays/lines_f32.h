/* Loops along one axis of dense floats, for `count` lines that lie side by side. A line's numbers are `stride` apart.
 */
#ifndef XGR_KERNELS_ARRAYS_LINES_F32_H
#define XGR_KERNELS_ARRAYS_LINES_F32_H

#include "kernels/vector/variants.h"

enum { XGR_MOST_LINES = 256, XGR_MOST_RANKED = 64 };

typedef struct xgr_lines_f32_kernels {
  /* The index of the first NaN, or else of the first largest of the numbers times `sign`. `length` is 1 to 2^31 - 1. */
  void (*choose)(const float* x, size_t length, size_t stride, size_t count, float sign, int64_t* indices);

  /* Each sum is kept in double, and so is rounded once. */
  void (*running_sums)(const float* x, size_t length, size_t stride, size_t count, float* sums);

  /* Softmax or its logarithm, with the errors of those along rows. A line that holds NaN or plus infinity, or only
   * minus infinity, becomes NaN. */
  void (*softmax)(const float* x, size_t length, size_t stride, size_t count, bool is_logarithm, float* out);

  /* The first `wanted` indices of a stable sort of one dense line, in which NaN is the largest. They are from 1 to
   * XGR_MOST_RANKED, and no more than `length`. */
  void (*rank)(const float* x, size_t length, bool descends, size_t wanted, int64_t* indices);
} xgr_lines_f32_kernels;

XGR_WIDE_VARIANTS(xgr_lines_f32_kernels)

#endif
