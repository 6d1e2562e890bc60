/* Winograd's transforms for a 3x3 convolution of stride 1. A square of `side` outputs, 2 or 4, comes from a square of
 * side + 2 inputs, through one product for each of its (side + 2)^2 positions and each pair of channels:
 *
 *   y = At [ sum over input channels of (G g Gt) . (Bt d B) ] A
 *
 * Side 2 interpolates at 0, +-1 and infinity, and side 4 at 0, +-sqrt(1/2), +-sqrt(2) and infinity.
 *
 * A window with several planes of 3x3 taps counts the channels of each plane as further channels.
 *
 * An output's rounding error depends on its whole square of inputs, not only on its own window. With d the largest
 * magnitude in that square and g the sum of the magnitudes of the output channel's weights, the error is within
 * (channels + 16) * 2^-24 * d * g times 16 for side 2, and times 400 for side 4. Errors seldom add up: on random data
 * it is under 2^-24 * d * g times 2 and 8.
 *
 * So an *uneven* square is convolved directly: one that holds an infinity or NaN, or whose inputs are over
 * XGR_WINOGRAD_MOST_CONTRAST times those of one of its windows, by the root of the sum of their squares. */
#ifndef XGR_KERNELS_CONV_WINOGRAD_F32_H
#define XGR_KERNELS_CONV_WINOGRAD_F32_H

#include "kernels/gemm/gemm_f32.h"

enum { XGR_WINOGRAD_TAP_FLOATS = 9 * XGR_GEMM_COLUMNS /* Of one channel in a panel of taps. */ };
enum { XGR_WINOGRAD_MOST_POSITIONS = 36, XGR_WINOGRAD_LEAST_CHANNELS = 16, XGR_WINOGRAD_MOST_CONTRAST = 128 };

static inline size_t xgr_winograd_positions(size_t side) { return (side + 2) * (side + 2); }

/* The inputs of one square, in one plane. */
typedef struct xgr_winograd_patch {
  const float* pixels[XGR_WINOGRAD_MOST_POSITIONS];
  size_t channels;      /* XGR_WINOGRAD_LEAST_CHANNELS or more. */
  size_t height, width; /* Of the outputs that are on the image. */
} xgr_winograd_patch;

/* One square of outputs. */
typedef struct xgr_winograd_square {
  const float* sums; /* [position][channel], with the channels padded to a multiple of 16. */
  size_t position_stride;
  size_t height, width, channels; /* Of the part that is on the image. */
  xgr_output_f32 out;             /* Its rows are pixels. Its function is left to the caller. */
  size_t image_width;
} xgr_winograd_square;

typedef struct xgr_winograd_f32_kernels {
  /* From `filter` [outputs][3][3][channels], with at most XGR_GEMM_COLUMNS outputs that are `output_stride` apart,
   * writes a panel for each position. */
  void (*transform_filter)(size_t side, const float* filter, size_t outputs, size_t output_stride, size_t channels,
                           float* panels, size_t position_stride);

  /* The same for side 4, from `count` channels of a *panel of taps*, which is [channels][3][3][XGR_GEMM_COLUMNS], and
   * only for the positions of row `y`. */
  void (*transform_taps)(size_t y, const float* taps, size_t count, float* panels, size_t position_stride);

  /* Writes a row of channels for each position. False if the square is uneven. */
  bool (*transform_input)(size_t side, const xgr_winograd_patch* patch, float* rows, size_t position_stride);
  void (*transform_output)(size_t side, const xgr_winograd_square* square);

  /* Makes a square without its `sums`, by the taps that it recovers from the panels of its channels. If
   * `position_stride` is 0 those are panels of taps. */
  void (*convolve_directly)(size_t side, const xgr_winograd_patch* patches, size_t planes, const float* panels,
                            size_t position_stride, const xgr_winograd_square* square);
} xgr_winograd_f32_kernels;

XGR_WIDE_VARIANTS(xgr_winograd_f32_kernels)

#endif
