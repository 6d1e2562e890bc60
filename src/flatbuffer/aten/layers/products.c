/* Products of matrices, and convolutions. */
#include <inttypes.h>

#include "flatbuffer/aten/layers/images.h"
#include "operators/compose/complex.h"

/* These two take complex operands too. */

static xgr_value_id emit_binary(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  return xgr_emitted_is_complex(emitter, a) ? xgr_emit_complex_binary(emitter, op, a, b)
                                            : xgr_emit(emitter, op, NULL, a, b);
}

static xgr_value_id emit_product(xgr_emitter* emitter, xgr_value_id x, xgr_value_id b, xgr_value_id bias) {
  if (!xgr_emitted_is_complex(emitter, x)) {
    return xgr_emit_product(emitter, x, b, bias);
  }
  const xgr_value_id product = emit_binary(emitter, &xgr_op_matmul, x, b);
  return bias == XGR_NO_VALUE ? product : emit_binary(emitter, &xgr_op_add, product, bias);
}

static void translate_mm(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, emit_product(call->emitter, x, xgr_aten_tensor(call, 1), XGR_NO_VALUE));
}

static void translate_bmm(xgr_aten* call) {
  xgr_aten_return(call, emit_binary(call->emitter, &xgr_op_matmul, xgr_aten_tensor(call, 0), xgr_aten_tensor(call, 1)));
}

static xgr_value_id emit_scaled(xgr_emitter* emitter, xgr_value_id x, double factor) {
  if (factor == 1) {
    return x;
  }
  const xgr_value_id number = xgr_emit_real(emitter, XGR_FLOAT64, factor);
  return emit_binary(emitter, &xgr_op_multiply, x, xgr_emit_cast(emitter, number, xgr_emitted_dtype(emitter, x)));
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
      emit_scaled(emitter, emit_product(call->emitter, x, b, alpha == 1 ? addend : XGR_NO_VALUE), alpha);
  xgr_aten_return(call, alpha == 1 || beta == 0 ? product : emit_binary(emitter, &xgr_op_add, product, addend));
}

/* An NPTG graph may give a quantised weight, and with that quantised rows. */
static xgr_value_id emit_quantized_linear(xgr_emitter* emitter, xgr_value_id x, xgr_value_id weight,
                                          xgr_value_id bias) {
  x = xgr_emitted(emitter, x).quantization == NULL ? xgr_emit_convert(emitter, x, XGR_FLOAT32) : x;
  bias = bias != XGR_NO_VALUE ? xgr_emit_convert(emitter, bias, XGR_FLOAT32) : bias;
  return xgr_emit_as(emitter, XGR_FLOAT32, &xgr_op_linear, NULL, x, weight, bias);
}

static void translate_linear(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id weight = xgr_aten_tensor(call, 1);
  const xgr_value_id bias = xgr_aten_optional_tensor(call, 2);
  if (xgr_emitted(emitter, weight).quantization != NULL) {
    xgr_aten_return(call, emit_quantized_linear(emitter, x, weight, bias));
  } else if (xgr_emitted_rank(emitter, weight) == 1) {
    const xgr_value_id column = xgr_emit_unsqueeze(emitter, weight, 1);
    xgr_aten_return(call, xgr_emit_squeeze(emitter, emit_product(emitter, x, column, bias), -1));
  } else {
    xgr_aten_return(call, emit_product(emitter, x, xgr_emit_move_axis(emitter, weight, 0, 1), bias));
  }
}

enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, TRANSPOSED, OUTPUT_PADDING, GROUPS };

xgr_value_id xgr_aten_transposed_filter(xgr_emitter* emitter, xgr_value_id weight, int64_t groups) {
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

xgr_conv_params xgr_aten_convolution_params(xgr_aten* call, uint32_t weight_argument, uint32_t stride_argument) {
  const xgr_shape weight = xgr_emitted(call->emitter, xgr_aten_tensor(call, weight_argument)).shape;
  if (weight.rank < 3) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_ARGUMENT, "the weight %s has no spatial dims",
                           xgr_shape_text(&weight).text);
    return (xgr_conv_params){.groups = 1};
  }
  const uint32_t spatial_dims = weight.rank - 2;
  const uint32_t shift = stride_argument - STRIDE;
  xgr_conv_params params = {.groups = xgr_aten_int(call, GROUPS + shift)};
  params.window.stride = xgr_aten_spatial_list(call, STRIDE + shift, spatial_dims);
  params.window.dilation = xgr_aten_spatial_list(call, DILATION + shift, spatial_dims);
  params.window.pad_before = params.window.pad_after = xgr_aten_spatial_list(call, PADDING + shift, spatial_dims);
  if (xgr_aten_bool(call, TRANSPOSED + shift)) {
    params.output_padding = xgr_aten_spatial_list(call, OUTPUT_PADDING + shift, spatial_dims);
  }
  if (params.groups < 1) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_ARGUMENT, "groups is %" PRId64 ", which is not positive",
                           params.groups);
  }
  return params;
}

static void translate_convolution(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_conv_params params = xgr_aten_convolution_params(call, WEIGHT, STRIDE);
  const xgr_value_id weight = xgr_aten_tensor(call, WEIGHT);
  if (!xgr_aten_is_ok(call)) {
    return;
  }
  const bool is_transposed = xgr_aten_bool(call, TRANSPOSED);
  const xgr_value_id filter = is_transposed ? xgr_aten_transposed_filter(emitter, weight, params.groups)
                                            : xgr_emit_move_axis(emitter, weight, 1, -1);
  const xgr_value_id image = xgr_aten_image(call, xgr_emitted_rank(emitter, weight) - 2);
  const xgr_value_id bias = xgr_aten_optional_tensor(call, BIAS);
  xgr_aten_set_image(call, xgr_aten_last(call),
                     xgr_emit_convolution(emitter, is_transposed ? &xgr_op_conv_transpose : &xgr_op_conv, params, image,
                                          filter, bias));
}

const xgr_aten_operator xgr_aten_products_operators[] = {
    {"aten::addmm.out", translate_addmm, NULL, 0},
    {"aten::bmm.out", translate_bmm, NULL, 0},
    {"aten::convolution.out", translate_convolution, NULL, 0},
    {"aten::linear.out", translate_linear, NULL, 0},
    {"aten::mm.out", translate_mm, NULL, 0},
    {0},
};
