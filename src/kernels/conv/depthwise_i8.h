/* The int8 depthwise convolution, on a slab of XGR_SLAB channels. Input rows are turned into floats once, and summed in
 * float32, which is exact for up to XGR_DEPTHWISE_I8_MAX_TAPS taps. The result is the level of sum * scale + bias. */
#ifndef XGR_KERNELS_CONV_DEPTHWISE_I8_H
#define XGR_KERNELS_CONV_DEPTHWISE_I8_H

#include "kernels/gemm/levels.h"
#include "kernels/vector/variants.h"

enum { XGR_SLAB = 16, XGR_DEPTHWISE_I8_MAX_TAPS = 512 };

typedef float xgr_slab_pixel[XGR_SLAB];

/* Zero past the last channel. */
typedef struct xgr_slab_filter {
  xgr_slab_pixel scales, biases;
  xgr_slab_pixel taps[];
} xgr_slab_filter;

/* Tap (y, x) of output i reads rows[y][i * stride + x * dilation]. */
typedef struct xgr_depthwise_i8_row {
  xgr_slab_pixel* const* rows;
  const xgr_slab_filter* filter;
  size_t height, width, stride, dilation; /* Of the window. */
  int8_t* output;
  size_t count, channels, pixel_stride; /* Of the output. `channels` is at most XGR_SLAB. */
  xgr_levels levels;
} xgr_depthwise_i8_row;

typedef struct xgr_depthwise_i8_kernels {
  /* to[i][c] = levels[i * pixel_stride + c] - zero_point for c below `channels`, and some finite number above. */
  void (*centre)(const int8_t* levels, size_t count, size_t channels, size_t pixel_stride, int32_t zero_point,
                 xgr_slab_pixel* to);
  void (*convolve)(const xgr_depthwise_i8_row* row);
} xgr_depthwise_i8_kernels;

XGR_WIDE_VARIANTS(xgr_depthwise_i8_kernels)

#endif
