/* The lowerings of pooling and resizing. XNNPACK's tables of pointers, and argmax's index shape, go stale in a reshape,
 * so each shape is defined afresh. */
#include "core/numbers.h"
#include "operators/images/pooling.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/lowering.h"

static const char* lacks_image_or_types(const xgr_call* call) {
  const char* reason = xgr_xnn_lacks_image(call);
  if (reason == NULL && call->op != &xgr_op_adaptive_average_pool &&
      !xgr_types_equal(xgr_array_type(call->inputs[0]), xgr_array_type(call->outputs[0]))) {
    return "XNNPACK cannot change the type in this operator";
  }
  return reason != NULL ? reason : xgr_xnn_lacks_types(call);
}

static bool window_is_one_pixel(const xgr_call* call) {
  const xgr_geometry geometry = xgr_pool_geometry(call, NULL);
  return geometry.axes[XGR_HEIGHT].size == 1 && geometry.axes[XGR_WIDTH].size == 1;
}

static const char* lacks_pool(const xgr_call* call) {
  const int64_t most_padding = 256; /* XNNPACK keeps a pointer for every tap, even those on padding. */
  const xgr_pool_params* params = call->params;
  const xgr_geometry geometry = xgr_pool_geometry(call, NULL);
  for (const xgr_window_axis* axis = geometry.axes; axis < geometry.axes + XGR_SPATIAL_AXES; axis++) {
    if (xgr_max_int(axis->before, axis->after) >= xgr_min_int(axis->size, most_padding)) {
      return "XNNPACK cannot pool with this much padding";
    }
    if (axis->dilation > 1 && call->op == &xgr_op_average_pool) {
      return "XNNPACK has no dilated average";
    }
  }
  if (params->counts_padding || params->divisor != 0) {
    return "XNNPACK divides only by the taps on the image";
  }
  return params->size.count == 2 && params->size.values[0] * params->size.values[1] == 1
             ? "XNNPACK cannot pool a window of one pixel"
             : lacks_image_or_types(call);
}

static enum xnn_status define_pool(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_geometry geometry = xgr_pool_geometry(call, NULL);
  const xgr_window_axis y = geometry.axes[XGR_HEIGHT];
  const xgr_window_axis x = geometry.axes[XGR_WIDTH];
  const float min = (float)call->range.min;
  const float max = (float)call->range.max;
  if (call->op == &xgr_op_argmax_pool) {
    return xnn_define_argmax_pooling_2d(node->subgraph, 0, 0, 0, 0, y.size, x.size, node->inputs[0], node->outputs[0],
                                        node->outputs[1], 0);
  }
  if (call->op == &xgr_op_average_pool) {
    return xnn_define_average_pooling_2d(node->subgraph, y.before, x.after, y.after, x.before, y.size, x.size, y.stride,
                                         x.stride, min, max, node->inputs[0], node->outputs[0], 0);
  }
  return xnn_define_max_pooling_2d(node->subgraph, y.before, x.after, y.after, x.before, y.size, x.size, y.stride,
                                   x.stride, y.dilation, x.dilation, min, max, node->inputs[0], node->outputs[0], 0);
}

/* XNNPACK has no adaptive pool, but one output pixel is a mean, and windows that tile the image are an average pool. */

static bool is_global(const xgr_call* call) { return xgr_shape_product(&call->outputs[0]->shape, 1, 3) == 1; }

/* The size of the windows that tile the dim, or 0 if none do. While it is unknown, any valid size serves. */
static uint32_t tile_size(const xgr_call* call, uint32_t dim) {
  const int64_t input = call->inputs[0]->shape.dims[dim];
  const int64_t output = call->outputs[0]->shape.dims[dim];
  if (input == XGR_UNKNOWN || output == XGR_UNKNOWN) {
    return 2;
  }
  return output > 0 && input % output == 0 ? (uint32_t)(input / output) : 0;
}

static bool declines_adaptive_shapes(const xgr_call* call) {
  return is_global(call) ? xgr_xnn_has_fault(call, XGR_XNN_LONG_INTEGER_SUM)
                         : (uint64_t)tile_size(call, 1) * tile_size(call, 2) <= 1;
}

static const char* lacks_adaptive_pool(const xgr_call* call) {
  const char* reason = lacks_image_or_types(call);
  return reason == NULL && declines_adaptive_shapes(call) ? "XNNPACK has no pooling with these windows" : reason;
}

static enum xnn_status define_adaptive_pool(const xgr_call* call, const xgr_xnn_node* node) {
  if (is_global(call)) {
    static const size_t spatial_axes[] = {1, 2};
    return xnn_define_static_reduce(node->subgraph, xnn_reduce_mean, 2, spatial_axes, node->inputs[0], node->outputs[0],
                                    XNN_FLAG_KEEP_DIMS);
  }
  const uint32_t height = tile_size(call, 1);
  const uint32_t width = tile_size(call, 2);
  return xnn_define_average_pooling_2d(node->subgraph, 0, 0, 0, 0, height, width, height, width, -INFINITY, INFINITY,
                                       node->inputs[0], node->outputs[0], 0);
}

/* XNNPACK holds positions in floats. */
static bool positions_outgrow_float(const xgr_call* call) {
  const int64_t* input = call->inputs[0]->shape.dims;
  const int64_t* output = call->outputs[0]->shape.dims;
  return xgr_max_int(xgr_max_int(input[1], input[2]), xgr_max_int(output[1], output[2])) >= INT64_C(1) << 24;
}

static enum xnn_status define_resize(const xgr_call* call, const xgr_xnn_node* node) {
  const int64_t* output = call->outputs[0]->shape.dims;
  return xnn_define_static_resize_bilinear_2d(
      node->subgraph, (size_t)xgr_max_int(output[1], 1), (size_t)xgr_max_int(output[2], 1), node->inputs[0],
      node->outputs[0], ((const xgr_resize_params*)call->params)->align_corners ? XNN_FLAG_ALIGN_CORNERS : 0);
}

const xgr_xnn_lowering xgr_xnn_pool = {
    .lacks = lacks_pool, .declines_shapes = window_is_one_pixel, .define = define_pool, .defined_per_shape = true};
const xgr_xnn_lowering xgr_xnn_adaptive_pool = {.lacks = lacks_adaptive_pool,
                                                .declines_shapes = declines_adaptive_shapes,
                                                .define = define_adaptive_pool,
                                                .defined_per_shape = true};
const xgr_xnn_lowering xgr_xnn_resize = {.lacks = lacks_image_or_types,
                                         .declines_shapes = positions_outgrow_float,
                                         .define = define_resize,
                                         .defined_per_shape = true};
