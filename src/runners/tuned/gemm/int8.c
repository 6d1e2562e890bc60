#include "runners/tuned/gemm/int8.h"

#include <float.h>

#include "core/elements.h"

const char* xgr_declines_int8_weights(const xgr_call* call, uint32_t channel_axis, const xgr_target* target) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  if (!xgr_target_takes_our_integer_products(target)) {
    return "XNNPACK's integer products suit this CPU better";
  }
  if (!weight->is_constant || (bias != NULL && !bias->is_constant) || xgr_array_count(weight) == 0) {
    return "the weight or the bias is empty, or is not a constant";
  }
  const bool is_scaled_by_channel =
      xgr_array_is_quantized(weight, XGR_QUANTIZED_PER_TENSOR) ||
      (xgr_array_is_quantized(weight, XGR_QUANTIZED_PER_AXIS) && weight->quantization->axis == channel_axis);
  return weight->dtype == XGR_INT8 && is_scaled_by_channel && weight->quantization->zero_point == 0
             ? NULL
             : "the weight is not symmetric int8, scaled by output channel";
}

const char* xgr_declines_int8_convolution(const xgr_call* call, uint32_t channel_axis, const xgr_target* target) {
  if (!xgr_is_static_int8(call->inputs[0]) || !xgr_is_static_int8(call->outputs[0])) {
    return "the input and the output are not both static int8";
  }
  return call->inputs[0]->shape.rank > 4 ? "the image has three spatial dims"
                                         : xgr_declines_int8_weights(call, channel_axis, target);
}

/* NaN becomes the lowest, as it does when it is quantised. */
static float nearest_finite(double value) {
  return value > FLT_MAX ? FLT_MAX : value >= -FLT_MAX ? (float)value : -FLT_MAX;
}

void xgr_int8_channel_factors(const xgr_call* call, size_t first, size_t count, float* scales, float* biases) {
  const xgr_quantization* weight = call->inputs[XGR_WEIGHT]->quantization;
  const xgr_quantization own = xgr_own_quantization(call);
  const xgr_quantization* output = own.kind != 0 ? &own : NULL;
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  for (size_t i = 0; i < count; i++) {
    const double scale =
        weight->kind == XGR_QUANTIZED_PER_TENSOR ? weight->scale : xgr_quantization_scale(weight, first + i);
    double addend = 0;
    if (bias != NULL) {
      xgr_load_doubles(bias, (int64_t)(first + i), 1, 1, &addend);
    }
    scales[i] = nearest_finite(output != NULL ? scale * call->inputs[0]->quantization->scale / output->scale : scale);
    biases[i] = output != NULL ? nearest_finite(addend / output->scale) : (float)addend;
  }
}

xgr_status xgr_pack_int8_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, size_t size,
                                 xgr_packer* pack, xgr_set_up_result* result, xgr_error* error) {
  if (call->outputs[0]->quantization != NULL) {
    xgr_type_describe(xgr_array_type(call->inputs[0]), &layout);
    const xgr_quantization own = xgr_own_quantization(call);
    xgr_type_describe((xgr_type){XGR_INT8, &own}, &layout);
  }
  result->packed_inputs = 1U << XGR_WEIGHT | (xgr_call_input(call, XGR_BIAS) != NULL ? 1U << XGR_BIAS : 0);
  return xgr_pack_weights(call, context, layout, result->packed_inputs, size, pack, &result->shared, error);
}

xgr_levels xgr_int8_levels(const xgr_call* call) {
  const xgr_quantization* quantization = call->outputs[0]->quantization;
  int8_t ends[2];
  const xgr_array array = {.dtype = XGR_INT8, .quantization = quantization, .data = ends};
  xgr_store_doubles(&array, 0, 1, 2, (const double[]){call->range.min, call->range.max});
  return (xgr_levels){quantization->zero_point, ends[0], ends[1]};
}

xgr_output_i8 xgr_int8_output(const xgr_invocation* step, size_t row, size_t column) {
  const xgr_call* call = &step->call;
  const xgr_array* output = call->outputs[0];
  const xgr_array* residual = xgr_call_input(call, XGR_RESIDUAL);
  const size_t stride = step->row_stride > 0 ? step->row_stride : (size_t)xgr_shape_back(&output->shape, 1);
  xgr_output_i8 out = {
      .data = (int8_t*)output->data + row * stride + column, .stride = stride, .range = xgr_int8_levels(call)};
  if (residual != NULL) {
    const xgr_quantization own = xgr_own_quantization(call);
    out.residual =
        (xgr_residual_i8){(const int8_t*)residual->data + row * stride + column,
                          residual->quantization->zero_point,
                          nearest_finite((double)residual->quantization->scale / output->quantization->scale),
                          nearest_finite((double)own.scale / output->quantization->scale),
                          {own.zero_point, INT8_MIN, INT8_MAX}};
  }
  return out;
}
