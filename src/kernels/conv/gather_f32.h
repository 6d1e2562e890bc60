/* The copies that turn an image's windows into the rows of a matrix. Strides count floats. */
#ifndef XGR_KERNELS_CONV_GATHER_F32_H
#define XGR_KERNELS_CONV_GATHER_F32_H

#include "kernels/vector/variants.h"

typedef struct xgr_gather_f32_kernels {
  /* to[row * to_stride + i] = from[row * from_stride + i], for i below `length`. */
  void (*copy_rows)(size_t rows, size_t length, const float* from, int64_t from_stride, float* to, size_t to_stride);

  /* to[i * line_count + j] = lines[j][i * stride], for i below `length`. */
  void (*interleave)(const float* const* lines, size_t line_count, size_t length, int64_t stride, float* to);

  /* to[i * times + j] = from[i * stride], for i below `count`. */
  void (*repeat)(const float* from, size_t count, size_t stride, size_t times, float* to);
} xgr_gather_f32_kernels;

XGR_VARIANTS(xgr_gather_f32_kernels)

#endif
