/* The tuned float32 kernels of the convolutions, and what they share. */
#ifndef XGR_RUNNERS_TUNED_CONV_CONV_F32_H
#define XGR_RUNNERS_TUNED_CONV_CONV_F32_H

#include "core/numbers.h"
#include "kernels/conv/depthwise_f32.h"
#include "kernels/conv/gather_f32.h"
#include "operators/images/window.h"
#include "runners/tuned/gemm/product.h"

extern const xgr_kernel xgr_conv_f32_kernel, xgr_grouped_conv_f32_kernel, xgr_stem_f32_kernel, xgr_winograd_f32_kernel,
    xgr_direct_f32_kernel, xgr_tiny_groups_f32_kernel, xgr_depthwise_f32_kernel;

/* NULL, or why none of these kernels takes the node. */
const char* xgr_conv_f32_declines(const xgr_call* call, const xgr_target* target);

static inline size_t xgr_group_count(const xgr_call* call) {
  return (size_t)xgr_max_int(((const xgr_conv_params*)call->params)->groups, 1);
}

/* The part of a conv's filter that one group multiplies by. The set-up packs those of all groups, one after another. */
xgr_matrix_f32 xgr_group_weights(const xgr_call* call, size_t group);
xgr_status xgr_set_up_groups(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                             xgr_error* error);

/* Makes any run of a conv's output pixels, on one thread. */
typedef struct xgr_conv_pixels {
  const xgr_invocation* step;
  const xgr_gather_f32_kernels* gather;
  xgr_geometry geometry;
  size_t groups, channels, depth, columns; /* The last three are of one group. */
  bool multiplies_image;                   /* Else it gathers rows. */
  size_t row_stride, scratch_floats;
} xgr_conv_pixels;

/* `step` is one of xgr_conv_f32_kernel's. No piece may have more than `most_rows`. */
xgr_conv_pixels xgr_conv_pixels_make(const xgr_invocation* step, size_t most_rows);

/* The piece's columns count within each group. `out` starts at its first row, and at column 0. */
void xgr_conv_pixels_run(const xgr_conv_pixels* job, const xgr_piece* piece, const xgr_output_f32* out, float* scratch);

/* Makes any line of the output of a step of xgr_stem_f32_kernel's, on one thread. Lines count through the batch. */
typedef struct xgr_stem_lines {
  const xgr_invocation* step;
  xgr_window_axis y, x;
  size_t scratch_floats;
} xgr_stem_lines;

xgr_stem_lines xgr_stem_lines_make(const xgr_invocation* step);
void xgr_stem_lines_run(const xgr_stem_lines* job, size_t line, const xgr_output_f32* out, float* scratch);

/* Makes any row of a depthwise convolution's output, on one thread. */
typedef struct xgr_depthwise_rows {
  const xgr_depthwise_f32_kernels* kernels;
  xgr_window_axis z, y;
  const float* filter;
  xgr_depthwise_row row; /* With no lines or output. */
} xgr_depthwise_rows;

xgr_depthwise_rows xgr_depthwise_rows_make(const xgr_invocation* step);

/* Makes row `y` of a flat image's output. Row i of its input is row i % `ring_rows` of `input`. */
void xgr_depthwise_rows_run(const xgr_depthwise_rows* rows, int64_t y, const float* input, size_t ring_rows,
                            const xgr_output_f32* out);

#endif
