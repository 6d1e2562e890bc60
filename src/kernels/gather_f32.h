/* The copies that turn an image's windows into the rows of a matrix. Strides count floats. */
#ifndef XGR_KERNELS_GATHER_F32_H
#define XGR_KERNELS_GATHER_F32_H

#include "kernels/variants.h"

enum { XGR_INTERLEAVE_OVERRUN = 4 };

typedef struct xgr_gather_f32_kernels {
  /* to[row * to_stride + i] = from[row * from_stride + i], for i below `length`. */
  void (*copy_rows)(size_t rows, size_t length, const float* from, int64_t from_stride, float* to, size_t to_stride);

  /* to[pixel * channels + c] = from[pixel * pixel_stride + c * channel_stride]. It may write XGR_INTERLEAVE_OVERRUN
   * floats more. */
  void (*interleave)(size_t pixels, size_t channels, const float* from, int64_t pixel_stride, int64_t channel_stride,
                     float* to);
} xgr_gather_f32_kernels;

XGR_VARIANTS(xgr_gather_f32_kernels)

#endif
