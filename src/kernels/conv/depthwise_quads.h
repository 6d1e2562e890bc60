/* The int8 depthwise convolution, for CPUs with VNNI. A *quad* is one channel of one column in four
 * lines of the window, so a 3x3 window takes three products. The sums are exact, and the result is the level of
 * sum * scale + bias, as in kernels/conv/depthwise_i8.h. */
#ifndef XGR_KERNELS_CONV_DEPTHWISE_QUADS_H
#define XGR_KERNELS_CONV_DEPTHWISE_QUADS_H

#include "kernels/gemm/levels.h"
#include "kernels/vector/variants.h"

enum { XGR_QUADS_MOST_SLAB = 64, XGR_QUADS_MOST_HEIGHT = 8, XGR_QUADS_MOST_WIDTH = 8, XGR_QUADS_MOST_STRIDE = 2 };

/* Of one slab of channels. The weights are [height][width] pixels that are `pixel_stride` apart. */
typedef struct xgr_quads_filter {
  size_t height, width, channels, pixel_stride;
  const int8_t* weights;
  const float *scales, *biases;
  int32_t zero_point; /* Of the input. */
} xgr_quads_filter;

static inline size_t xgr_packed_quads_size(size_t slab, size_t height, size_t width) {
  return (3 + (height + 3) / 4 * width) * slab * sizeof(int32_t);
}

/* One row of output, of all the channels. Tap (y, x) of output i reads pixel i * stride + x - before of lines[y]. */
typedef struct xgr_depthwise_quads_row {
  const int8_t* lines[XGR_QUADS_MOST_HEIGHT]; /* NULL for one of padding. */
  size_t height, width, stride, channels, input_width, count;
  int64_t before;
  int32_t zero_point;
  const void* slabs; /* Packed, one after another. */
  int8_t* output;
  xgr_levels levels;
} xgr_depthwise_quads_row;

typedef struct xgr_depthwise_quads_kernels {
  size_t slab; /* Its channels. 0: the variant has no such product, and no functions. */
  void (*pack)(const xgr_quads_filter* filter, void* packed);
  void (*convolve)(const xgr_depthwise_quads_row* row);
} xgr_depthwise_quads_kernels;

XGR_DOT_VARIANTS(xgr_depthwise_quads_kernels)

#endif
