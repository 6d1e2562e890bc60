/* One row of a float32 depthwise convolution.
 *
 * The error is within taps * 2^-24 * sum |x w|. Taps that fall on the padding are skipped. */
#ifndef XGR_KERNELS_CONV_DEPTHWISE_F32_H
#define XGR_KERNELS_CONV_DEPTHWISE_F32_H

#include "kernels/gemm/output_f32.h"
#include "kernels/vector/variants.h"

enum { XGR_DEPTHWISE_MOST_ROWS = 7, XGR_DEPTHWISE_LEAST_CHANNELS = 8 };

/* The windows that have a kernel, as each(size, stride) along the row. */
#define XGR_EACH_DEPTHWISE_WINDOW(each) each(3, 1) each(3, 2) each(5, 1) each(5, 2) each(7, 1)

/* Pixels are dense, with at least XGR_DEPTHWISE_LEAST_CHANNELS. The output always clamps, and overlaps nothing else. */
typedef struct xgr_depthwise_row {
  size_t size, stride, before; /* Tap k of output x reads input x * stride + k - before. */
  size_t channels, input_width, output_width;
  size_t row_count; /* The rows of the window that fall on the image. */
  const float* rows[XGR_DEPTHWISE_MOST_ROWS];
  const float* filter; /* [row_count][size][channels] */
  xgr_output_f32 out;
} xgr_depthwise_row;

typedef struct xgr_depthwise_f32_kernels {
  void (*convolve_row)(const xgr_depthwise_row* row);
} xgr_depthwise_f32_kernels;

XGR_WIDE_VARIANTS(xgr_depthwise_f32_kernels)

#endif
