/* Loops over the pixels of a dense float32 image, whose lanes are its channels. Nothing needs alignment, nothing past a
 * pixel is touched, and the output of `scale_rows` may be its input. A result of n terms is within
 * n * 2^-24 times the sum of their magnitudes. */
#ifndef XGR_KERNELS_CONV_CHANNELS_F32_H
#define XGR_KERNELS_CONV_CHANNELS_F32_H

#include "kernels/vector/variants.h"

typedef struct xgr_row_pair {
  uint32_t first, second;
  float share;
} xgr_row_pair;

typedef struct xgr_channels_f32_kernels {
  /* out[i] = factor * the sum of x[row][i] */
  void (*sum_rows)(size_t rows, size_t count, const float* x, float factor, float* out);

  /* out[bag][i] = factor * the sum of x[row][i] over the bag's rows, which are the next `rows` of `indices` */
  void (*sum_bags)(size_t bags, size_t rows, size_t count, const float* x, const int64_t* indices, float factor,
                   float* out);

  /* out[row][i] = x[row][i] * factors[i] */
  void (*scale_rows)(size_t rows, size_t count, const float* x, const float* factors, float* out);

  /* out[row][i] = (1 - share) * first[i] + share * second[i], where the two are the rows `pairs[row]` of x. */
  void (*blend_rows)(size_t rows, size_t count, const float* x, const xgr_row_pair* pairs, float* out);
} xgr_channels_f32_kernels;

XGR_WIDE_VARIANTS(xgr_channels_f32_kernels)

#endif
