/* Products and convolutions, in the forms that the fast kernels take. */
#include "operators/compose/compose.h"

/* The matrix that `x` is the transpose of, or XGR_NO_VALUE. */
static xgr_value_id untransposed(const xgr_emitter* emitter, xgr_value_id x) {
  const xgr_node* node = emitter->status == XGR_OK ? xgr_graph_producer(emitter->graph, x) : NULL;
  if (node == NULL || node->op != &xgr_op_transpose) {
    return XGR_NO_VALUE;
  }
  const xgr_ints* axes = &((const xgr_axes_params*)node->params)->axes;
  return axes->count == 2 && xgr_axis_index(axes->values[0], 2) == 1 ? node->inputs[0] : XGR_NO_VALUE;
}

/* Whether the bias is plainly one number for each of the channels. */
static bool is_channel_bias(const xgr_emitter* emitter, xgr_value_id bias, int64_t channels) {
  const xgr_shape shape = xgr_emitted(emitter, bias).shape;
  return shape.rank == 1 && shape.dims[0] == channels && channels != XGR_UNKNOWN;
}

/* `linear` packs a weight that is a constant, or that will fold into one; `matmul` is exact on integers. */
xgr_value_id xgr_emit_product(xgr_emitter* emitter, xgr_value_id x, xgr_value_id b, xgr_value_id bias) {
  const xgr_value_id source = untransposed(emitter, b);
  const xgr_linear_params params = {.input_major = source == XGR_NO_VALUE};
  const xgr_value_id weight = params.input_major ? b : source;
  const xgr_array stored = xgr_emitted(emitter, weight);
  const bool is_linear = stored.dtype == XGR_FLOAT32 || (xgr_dtype_is_float(stored.dtype) && stored.is_constant);
  if (is_linear && (bias == XGR_NO_VALUE || is_channel_bias(emitter, bias, stored.shape.dims[params.input_major]))) {
    return xgr_emit(emitter, &xgr_op_linear, &params, x, weight, bias);
  }
  const xgr_value_id product =
      is_linear ? xgr_emit(emitter, &xgr_op_linear, &params, x, weight) : xgr_emit(emitter, &xgr_op_matmul, NULL, x, b);
  return bias == XGR_NO_VALUE ? product : xgr_emit(emitter, &xgr_op_add, NULL, product, bias);
}

static void add_height(xgr_ints* list, int64_t neutral) {
  *list = list->count == 1 ? (xgr_ints){2, {neutral, list->values[0]}} : *list;
}

xgr_value_id xgr_emit_convolution(xgr_emitter* emitter, const xgr_op* op, xgr_conv_params params, xgr_value_id image,
                                  xgr_value_id filter, xgr_value_id bias) {
  const xgr_shape shape = xgr_emitted(emitter, filter).shape;
  if (op == &xgr_op_conv && params.groups > 1 && shape.rank > 2 && xgr_shape_back(&shape, 1) == 1) {
    op = &xgr_op_depthwise_conv;
    filter = xgr_emit_move_axis(emitter, xgr_emit_move_axis(emitter, filter, -1, 0), 1, -1);
  }
  /* The fast kernels have two spatial dims, so a lone one is given a height. */
  const bool is_line = shape.rank == 3;
  if (is_line) {
    filter = xgr_emit_unsqueeze(emitter, filter, 1);
    image = xgr_emit_unsqueeze(emitter, image, 1);
    add_height(&params.window.stride, 1);
    add_height(&params.window.dilation, 1);
    add_height(&params.window.pad_before, 0);
    add_height(&params.window.pad_after, 0);
    add_height(&params.output_padding, 0);
  }
  const xgr_value_id result = xgr_emit(emitter, op, &params, image, filter, bias);
  return is_line ? xgr_emit_squeeze(emitter, result, 1) : result;
}
