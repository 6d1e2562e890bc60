/* Pools a run of windows of a dense float32 image, whose lanes are its channels. A NaN in a window is its result.
 * A sum of n taps is within n * 2^-24 times the sum of their magnitudes. Nothing needs alignment, and nothing past a
 * pixel is touched. */
#ifndef XGR_KERNELS_CONV_POOL_F32_H
#define XGR_KERNELS_CONV_POOL_F32_H

#include "kernels/vector/variants.h"

/* In floats, from one tap of a window to the next along each axis. */
typedef struct xgr_tap_steps {
  size_t z, y, x;
} xgr_tap_steps;

/* Tap (z, y, x) of window i is the pixel at first + i * window_step + z * steps.z + y * steps.y + x * steps.x. */
typedef struct xgr_pool_windows {
  const float* first;
  size_t count, planes, rows, columns, channels; /* A window may have no taps. */
  size_t window_step;
  xgr_tap_steps steps;
  float divisor; /* Of an average. */

  /* Of a weighted sum, which has a pixel of weights for each tap. `bias` may be NULL. */
  const float *weights, *bias;
  xgr_tap_steps weight_steps;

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
