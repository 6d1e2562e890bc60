/* Products of matrices, and convolutions. */
#include <inttypes.h>

#include "flatbuffer/aten_images.h"

/* The matrix that `x` is the transpose of, or XGR_NO_VALUE. */
static xgr_value_id untransposed(const xgr_aten* call, xgr_value_id x) {
  const xgr_node* node = xgr_aten_is_ok(call) ? xgr_graph_producer(call->emitter->graph, x) : NULL;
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

/* x b + bias, where `b` is a matrix and the bias is optional. `linear` packs a weight that is a constant, or that will
 * fold into one; `matmul` is exact on integers, and is the one that XNNPACK has for halves that are computed. */
static xgr_value_id emit_product(xgr_aten* call, xgr_value_id x, xgr_value_id b, xgr_value_id bias) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id source = untransposed(call, b);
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

static void translate_mm(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, emit_product(call, x, xgr_aten_tensor(call, 1), XGR_NO_VALUE));
}

static void translate_bmm(xgr_aten* call) {
  xgr_aten_return(call,
                  xgr_emit(call->emitter, &xgr_op_matmul, NULL, xgr_aten_tensor(call, 0), xgr_aten_tensor(call, 1)));
}

static xgr_value_id emit_scaled(xgr_emitter* emitter, xgr_value_id x, double factor) {
  const xgr_dtype dtype = xgr_emitted_dtype(emitter, x);
  return factor == 1 ? x : xgr_emit(emitter, &xgr_op_multiply, NULL, x, xgr_emit_real(emitter, dtype, factor));
}

/* With a beta of 0 the addend is ignored, even if it is NaN. */
static void translate_addmm(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const double beta = xgr_aten_real(call, 3);
  const double alpha = xgr_aten_real(call, 4);
  const xgr_value_id addend = beta == 0 ? XGR_NO_VALUE : emit_scaled(emitter, xgr_aten_tensor(call, 0), beta);
  const xgr_value_id x = xgr_aten_tensor(call, 1);
  const xgr_value_id b = xgr_aten_tensor(call, 2);
  const xgr_value_id product =
      emit_scaled(emitter, emit_product(call, x, b, alpha == 1 ? addend : XGR_NO_VALUE), alpha);
  xgr_aten_return(call, alpha == 1 || beta == 0 ? product : xgr_emit(emitter, &xgr_op_add, NULL, product, addend));
}

static void translate_linear(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id b = xgr_emit_move_axis(emitter, xgr_aten_tensor(call, 1), 0, 1);
  xgr_aten_return(call, emit_product(call, x, b, xgr_aten_optional_tensor(call, 2)));
}

enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, TRANSPOSED, OUTPUT_PADDING, GROUPS };

/* From [C, O / groups, spatial...] to [O, spatial..., C / groups]. */
static xgr_value_id emit_transposed_filter(xgr_emitter* emitter, xgr_value_id weight, int64_t groups) {
  const xgr_size_list dims = xgr_emit_dims(emitter, weight);
  const xgr_size group_inputs = xgr_size_apply(emitter, &xgr_op_floor_divide, dims.items[0], xgr_size_of(groups));
  xgr_size_list grouped = {3, {xgr_size_of(groups), group_inputs, dims.items[1]}};
  xgr_size_list filter = {1, {xgr_size_apply(emitter, &xgr_op_multiply, xgr_size_of(groups), dims.items[1])}};
  for (uint32_t i = 2; i < dims.count; i++) {
    xgr_size_list_add(emitter, &grouped, dims.items[i]);
    xgr_size_list_add(emitter, &filter, dims.items[i]);
  }
  xgr_size_list_add(emitter, &filter, group_inputs);
  return xgr_emit_reshape(emitter, xgr_emit_move_axis(emitter, xgr_emit_reshape(emitter, weight, &grouped), 1, -1),
                          &filter);
}

/* XNNPACK wants the constants of a float16 convolution in float32. */
static xgr_value_id emit_widened_half(xgr_emitter* emitter, xgr_value_id x) {
  return x != XGR_NO_VALUE && xgr_emitted_dtype(emitter, x) == XGR_FLOAT16 ? xgr_emit_convert(emitter, x, XGR_FLOAT32)
                                                                           : x;
}

/* The fast kernels have two spatial dims, so a lone one is given a height, for which the list has `neutral`. */
static xgr_ints window_list(xgr_aten* call, uint32_t argument, uint32_t spatial_dims, int64_t neutral) {
  const xgr_ints list = xgr_aten_spatial_list(call, argument, spatial_dims);
  return spatial_dims == 1 && list.count == 1 ? (xgr_ints){2, {neutral, list.values[0]}} : list;
}

static xgr_conv_params convolution_params(xgr_aten* call, uint32_t spatial_dims) {
  xgr_conv_params params = {.groups = xgr_aten_int(call, GROUPS)};
  params.window.stride = window_list(call, STRIDE, spatial_dims, 1);
  params.window.dilation = window_list(call, DILATION, spatial_dims, 1);
  params.window.pad_before = params.window.pad_after = window_list(call, PADDING, spatial_dims, 0);
  if (xgr_aten_bool(call, TRANSPOSED)) {
    params.output_padding = window_list(call, OUTPUT_PADDING, spatial_dims, 0);
  }
  if (params.groups < 1) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_ARGUMENT, "groups is %" PRId64 ", which is not positive",
                           params.groups);
  }
  return params;
}

static void translate_convolution(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id weight = xgr_aten_tensor(call, WEIGHT);
  const xgr_shape shape = xgr_emitted(emitter, weight).shape;
  if (shape.rank < 3) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "the weight %s has no spatial dims",
                           xgr_shape_text(&shape).text);
    return;
  }
  const uint32_t spatial_dims = shape.rank - 2;
  const xgr_conv_params params = convolution_params(call, spatial_dims);
  const xgr_op* op = xgr_aten_bool(call, TRANSPOSED)           ? &xgr_op_conv_transpose
                     : params.groups > 1 && shape.dims[1] == 1 ? &xgr_op_depthwise_conv
                                                               : &xgr_op_conv;
  xgr_value_id filter = op == &xgr_op_conv_transpose ? emit_transposed_filter(emitter, weight, params.groups)
                                                     : xgr_emit_move_axis(emitter, weight, op == &xgr_op_conv, -1);
  xgr_value_id image = xgr_aten_image(call, spatial_dims);
  if (spatial_dims == 1) {
    filter = xgr_emit_unsqueeze(emitter, filter, 1);
    image = xgr_emit_unsqueeze(emitter, image, 1);
  }
  filter = emit_widened_half(emitter, filter);
  const xgr_value_id bias = emit_widened_half(emitter, xgr_aten_optional_tensor(call, BIAS));
  const xgr_value_id result = xgr_emit(emitter, op, &params, image, filter, bias);
  xgr_aten_set_image(call, xgr_aten_last(call), spatial_dims == 1 ? xgr_emit_squeeze(emitter, result, 1) : result);
}

const xgr_aten_operator xgr_aten_products_operators[] = {
    {"aten::addmm.out", translate_addmm, NULL, 0},
    {"aten::bmm.out", translate_bmm, NULL, 0},
    {"aten::convolution.out", translate_convolution, NULL, 0},
    {"aten::linear.out", translate_linear, NULL, 0},
    {"aten::mm.out", translate_mm, NULL, 0},
    {0},
};
