/* Loops over the pixels of a dense float32 image, whose lanes are its channels. Nothing needs alignment, nothing past a
 * pixel is touched, and an output may be an input. */
#ifndef XGR_KERNELS_CONV_CHANNELS_F32_H
#define XGR_KERNELS_CONV_CHANNELS_F32_H

#include "kernels/vector/variants.h"

typedef struct xgr_channels_f32_kernels {
  /* out[i] = factor * the sum of x[row][i] */
  void (*sum_rows)(size_t rows, size_t count, const float* x, float factor, float* out);

  /* out[row][i] = x[row][i] * factors[i] */
  void (*scale_rows)(size_t rows, size_t count, const float* x, const float* factors, float* out);
} xgr_channels_f32_kernels;

XGR_WIDE_VARIANTS(xgr_channels_f32_kernels)

#endif
