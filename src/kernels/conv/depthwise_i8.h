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
  int32_t starts[XGR_SLAB]; /* Of the sums, once it is arranged. */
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

/* One row of the input, whose pixels are as far apart as the output's, with `left` pixels of padding before it. */
typedef struct xgr_slab_line {
  const int8_t* levels;
  size_t left, count;
  int32_t zero_point;
} xgr_slab_line;

typedef struct xgr_depthwise_i8_kernels {
  /* Brings a line into the form that `convolve` reads. `to` starts with the padding, which must be blank already. */
  void (*centre)(const xgr_depthwise_i8_row* row, const xgr_slab_line* line, xgr_slab_pixel* to);
  void (*convolve)(const xgr_depthwise_i8_row* row);

  /* For a variant that keeps levels in place of floats, and else NULL: turns a filled filter into its own form. */
  void (*arrange)(xgr_slab_filter* filter, size_t height, size_t width, int32_t zero_point);
} xgr_depthwise_i8_kernels;

XGR_BYTE_VARIANTS(xgr_depthwise_i8_kernels)

/* Each byte of a pixel of padding. */
static inline int xgr_blank_byte(const xgr_depthwise_i8_kernels* kernels, int32_t zero_point) {
  return kernels->arrange != NULL ? zero_point : 0;
}

#endif
