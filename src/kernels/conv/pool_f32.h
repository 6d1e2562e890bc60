/* Pools a run of windows of a dense float32 image, whose lanes are its channels. A NaN in a window is its result.
 * Nothing needs alignment, and nothing past a pixel is touched. */
#ifndef XGR_KERNELS_CONV_POOL_F32_H
#define XGR_KERNELS_CONV_POOL_F32_H

#include "kernels/vector/variants.h"

/* Steps count floats. Tap (y, x) of window i is the pixel at first + i * window_step + y * row_step + x * column_step.
 */
typedef struct xgr_pool_windows {
  const float* first;
  size_t count, rows, columns, channels; /* A window may have no taps. */
  size_t window_step, row_step, column_step;
  float divisor; /* Of an average. */

  /* Of a weighted sum. Tap (y, x) has the pixel of weights at y * weight_row_step + x * channels. `bias` may be NULL.
   */
  const float *weights, *bias;
  size_t weight_row_step;

  float min, max;
  float* out; /* One pixel for each window. */
} xgr_pool_windows;

typedef struct xgr_pool_f32_kernels {
  void (*maxima)(const xgr_pool_windows* windows);
  void (*averages)(const xgr_pool_windows* windows);
  void (*weighted_sums)(const xgr_pool_windows* windows);
} xgr_pool_f32_kernels;

XGR_WIDE_VARIANTS(xgr_pool_f32_kernels)

#endif
