/* One row of a float32 depthwise convolution.
 *
 * The error is within taps * 2^-24 * sum |x w|. Taps that fall on the padding are skipped. */
#ifndef XGR_KERNELS_CONV_DEPTHWISE_F32_H
#define XGR_KERNELS_CONV_DEPTHWISE_F32_H

#include "kernels/gemm/output_f32.h"
#include "kernels/vector/variants.h"

enum { XGR_DEPTHWISE_LEAST_CHANNELS = 8 };

/* The windows that have a kernel of their own, as each(size, stride) along the row. */
#define XGR_EACH_DEPTHWISE_WINDOW(each) each(3, 1) each(3, 2) each(5, 1) each(5, 2) each(7, 1)

/* One row of the window that falls on the image. */
typedef struct xgr_depthwise_line {
  const float* pixels;
  const float* filter; /* [size][channels] */
} xgr_depthwise_line;

/* Pixels are dense, with at least XGR_DEPTHWISE_LEAST_CHANNELS. The output always clamps, and overlaps nothing else. */
typedef struct xgr_depthwise_row {
  size_t size, stride, dilation;
  int64_t before; /* Tap k of output x reads input x * stride + k * dilation - before. */
  size_t channels, input_width, output_width;
  size_t line_count;
  const xgr_depthwise_line* lines;
  xgr_output_f32 out;
} xgr_depthwise_row;

typedef struct xgr_depthwise_f32_kernels {
  void (*convolve_row)(const xgr_depthwise_row* row);
} xgr_depthwise_f32_kernels;

XGR_WIDE_VARIANTS(xgr_depthwise_f32_kernels)

#endif
