/* The arithmetic of a window that slides over an image [N, spatial..., C], for convolution and pooling. */
#ifndef XGR_OPERATORS_IMAGES_WINDOW_H
#define XGR_OPERATORS_IMAGES_WINDOW_H

#include "operators/operators.h"

enum { XGR_DEPTH, XGR_HEIGHT, XGR_WIDTH, XGR_SPATIAL_AXES };

/* The fields of the xgr_window that is the member `window` of `params_type`. */
#define XGR_WINDOW_FIELD(params_type, member) \
  { #member, XGR_FIELD_INTS, offsetof(params_type, window.member) }
#define XGR_WINDOW_FIELDS(params_type)                                            \
  XGR_WINDOW_FIELD(params_type, stride), XGR_WINDOW_FIELD(params_type, dilation), \
      XGR_WINDOW_FIELD(params_type, pad_before), XGR_WINDOW_FIELD(params_type, pad_after)

/* Tap k of output o reads input o * stride + k * dilation - before. At load `input`, `output` and `size` may be
 * XGR_UNKNOWN. */
typedef struct xgr_window_axis {
  int64_t input, output, size, stride, dilation, before, after;
} xgr_window_axis;

/* An image with fewer than three spatial dims has leading axes of size 1. */
typedef struct xgr_geometry {
  xgr_window_axis axes[XGR_SPATIAL_AXES];
  uint32_t first_axis; /* The one that is dim 1 of the image. */
  bool is_transposed;  /* Inputs and outputs change places in the rule above. */
} xgr_geometry;

/* Fails unless the list is empty, or has an entry from `least` to XGR_MAX_DIM for each spatial dim of the image. */
xgr_status xgr_check_spatial_list(const xgr_ints* list, const char* name, int64_t least, const xgr_shape* image,
                                  xgr_error* error);

/* Checks that the image has one to three spatial dims, and each of the window's lists. */
xgr_status xgr_check_window(const xgr_window* window, const xgr_shape* image, xgr_error* error);

/* The window must have been checked; NULL stands for the default one. `sizes` has an entry for each spatial dim, or is
 * NULL for ones. `output` is NULL while its shape is being worked out. */
xgr_geometry xgr_geometry_make(const xgr_window* window, const int64_t* sizes, const xgr_shape* image,
                               const xgr_shape* output);

/* Of a conv or a depthwise_conv. At load, dims of the image and the output may be unknown. */
static inline xgr_geometry xgr_conv_geometry(const xgr_call* call) {
  return xgr_geometry_make(&((const xgr_conv_params*)call->params)->window, call->inputs[1]->shape.dims + 1,
                           &call->inputs[0]->shape, &call->outputs[0]->shape);
}

/* Whether each group of a conv or a depthwise_conv is known to have one input channel and one output channel. */
static inline bool xgr_has_one_channel_per_group(const xgr_call* call) {
  const xgr_shape* filter = &call->inputs[1]->shape;
  const int64_t groups = ((const xgr_conv_params*)call->params)->groups;
  const int64_t last = xgr_shape_back(filter, 1);
  if (call->op == &xgr_op_depthwise_conv) {
    return last > 0 && (groups == last || xgr_shape_back(&call->inputs[0]->shape, 1) == last);
  }
  return last == 1 && filter->dims[0] == (groups != 0 ? groups : 1);
}

/* Whether each output pixel reads the input pixel in its place, and no other. */
bool xgr_geometry_is_pointwise(const xgr_geometry* geometry);

/* How many inputs there are from the first tap to the last. */
static inline int64_t xgr_window_extent(const xgr_window_axis* axis) { return (axis->size - 1) * axis->dilation + 1; }

/* Sets each axis's `output` to the number of places where the window fits, and fails if there is none. */
xgr_status xgr_geometry_slide(xgr_geometry* geometry, const xgr_shape* image, xgr_error* error);

/* The image's batch, the outputs of the axes, and `channels`. */
xgr_shape xgr_geometry_output_shape(const xgr_geometry* geometry, const xgr_shape* image, int64_t channels);

/* Pixels are numbered in row-major order, through the whole batch. */
typedef struct xgr_pixel {
  int64_t image;
  int64_t at[XGR_SPATIAL_AXES];
} xgr_pixel;

xgr_pixel xgr_output_pixel(const xgr_geometry* geometry, size_t number);
size_t xgr_input_pixel_number(const xgr_geometry* geometry, const xgr_pixel* pixel);

/* `tap` counts in row-major order within the whole window. */
typedef void xgr_tap_visitor(void* context, size_t tap, size_t input_pixel);

/* Visits, in order, each tap of one output pixel that falls on the image. */
void xgr_visit_taps(const xgr_geometry* geometry, size_t output_pixel, xgr_tap_visitor* visit, void* context);

/* Roughly the taps of one output pixel, for xgr_parallel_for. */
size_t xgr_geometry_cost(const xgr_geometry* geometry);

/* Offers one pixel, whose number is `index`, to each channel's maximum. As in PyTorch, the first of equal values wins,
 * but the last NaN. */
void xgr_track_maxima(const double* pixel, size_t channels, bool is_first, double index, double* maxima,
                      double* indices);

/* Where an output of resize_linear lies among the inputs, from 0 to the last. */
static inline double xgr_resize_position(const xgr_window_axis* axis, int64_t output, bool align_corners) {
  const double last = (double)(axis->input - 1);
  if (align_corners) {
    return axis->output > 1 ? fmin((double)output * last / (double)(axis->output - 1), last) : 0;
  }
  const double centre = ((double)output + 0.5) * (double)axis->input / (double)axis->output - 0.5;
  return fmin(fmax(centre, 0), last);
}

/* The `infer` of operators whose xgr_resize_params give the spatial dims of their output. */
xgr_status xgr_infer_resized_image(const xgr_call* call, xgr_error* error);

#endif
