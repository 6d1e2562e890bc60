/* Products of matrices, and convolutions. */
#include <inttypes.h>

#include "flatbuffer/aten_images.h"

static void translate_mm(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, xgr_emit_product(call->emitter, x, xgr_aten_tensor(call, 1), XGR_NO_VALUE));
}

static void translate_bmm(xgr_aten* call) {
  xgr_aten_return(call,
                  xgr_emit(call->emitter, &xgr_op_matmul, NULL, xgr_aten_tensor(call, 0), xgr_aten_tensor(call, 1)));
}

static xgr_value_id emit_scaled(xgr_emitter* emitter, xgr_value_id x, double factor) {
  return factor == 1 ? x : xgr_emit_with_number(emitter, &xgr_op_multiply, x, factor);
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
      emit_scaled(emitter, xgr_emit_product(call->emitter, x, b, alpha == 1 ? addend : XGR_NO_VALUE), alpha);
  xgr_aten_return(call, alpha == 1 || beta == 0 ? product : xgr_emit(emitter, &xgr_op_add, NULL, product, addend));
}

static void translate_linear(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id b = xgr_emit_move_axis(emitter, xgr_aten_tensor(call, 1), 0, 1);
  xgr_aten_return(call, xgr_emit_product(call->emitter, x, b, xgr_aten_optional_tensor(call, 2)));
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

static xgr_conv_params convolution_params(xgr_aten* call, uint32_t spatial_dims) {
  xgr_conv_params params = {.groups = xgr_aten_int(call, GROUPS)};
  params.window.stride = xgr_aten_spatial_list(call, STRIDE, spatial_dims);
  params.window.dilation = xgr_aten_spatial_list(call, DILATION, spatial_dims);
  params.window.pad_before = params.window.pad_after = xgr_aten_spatial_list(call, PADDING, spatial_dims);
  if (xgr_aten_bool(call, TRANSPOSED)) {
    params.output_padding = xgr_aten_spatial_list(call, OUTPUT_PADDING, spatial_dims);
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
  const bool is_transposed = xgr_aten_bool(call, TRANSPOSED);
  const xgr_value_id filter = is_transposed ? emit_transposed_filter(emitter, weight, params.groups)
                                            : xgr_emit_move_axis(emitter, weight, 1, -1);
  const xgr_value_id image = xgr_aten_image(call, spatial_dims);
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
