#include "operators/xnn_rules.h"

#include "operators/xnn_values.h"

static bool is_plain(const xgr_array* array, xgr_dtype dtype) {
  return array->dtype == dtype && array->quantization == NULL;
}

const char* xgr_xnn_declines_types(const xgr_call* call) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* output = call->outputs[0];
  if (input->dtype != output->dtype) {
    return "XNNPACK cannot change the type in this operator";
  }
  const bool is_float = is_plain(input, XGR_FLOAT32) || is_plain(input, XGR_FLOAT16);
  const bool is_quantized = xgr_dtype_size(input->dtype) == 1 &&
                            xgr_array_is_quantized(input, XGR_QUANTIZED_PER_TENSOR) &&
                            xgr_array_is_quantized(output, XGR_QUANTIZED_PER_TENSOR);
  return is_float || is_quantized ? NULL : "XNNPACK lacks this operator for this type";
}

const char* xgr_xnn_declines_image(const xgr_call* call) {
  return call->inputs[0]->shape.rank == 4 ? NULL : "XNNPACK takes only images with two spatial dims";
}

static double channel_scale(const xgr_quantization* quantization, size_t channel) {
  return quantization->kind == XGR_QUANTIZED_PER_TENSOR ? quantization->scale
                                                        : xgr_quantization_scale(quantization, channel);
}

/* XNNPACK adds an integer bias straight to its accumulator, whatever scale the bias states. */
static bool bias_has_accumulator_scale(const xgr_array* input, const xgr_array* filter, const xgr_array* bias) {
  const double rounding = 1e-5;
  if (!xgr_array_is_quantized(input, XGR_QUANTIZED_PER_TENSOR) || filter->quantization == NULL ||
      filter->quantization->kind != bias->quantization->kind || bias->quantization->zero_point != 0) {
    return false;
  }
  for (size_t channel = 0; channel < (size_t)xgr_array_count(bias); channel++) {
    const double product = input->quantization->scale * channel_scale(filter->quantization, channel);
    if (fabs(channel_scale(bias->quantization, channel) - product) > rounding * product) {
      return false;
    }
  }
  return true;
}

static const char* declines_filter_quantization(const xgr_array* filter, uint32_t channel_axis) {
  const xgr_quantization* quantization = filter->quantization;
  if (quantization == NULL) {
    return NULL;
  }
  if (quantization->kind == XGR_QUANTIZED_PER_AXIS && quantization->axis != channel_axis) {
    return "XNNPACK needs a filter's scales along its output channels";
  }
  const bool is_centred = quantization->zero_point == (filter->dtype == XGR_UINT4 ? 8 : 0);
  return is_centred || filter->dtype == XGR_UINT8 ? NULL : "XNNPACK would ignore this filter's zero point";
}

const char* xgr_xnn_declines_filter(const xgr_call* call, uint32_t channel_axis, uint32_t row_rank) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* filter = call->inputs[1];
  const xgr_array* bias = xgr_call_input(call, 2);
  if (xgr_array_is_quantized(input, XGR_QUANTIZED_PER_ROW) && input->quantization->row_rank != row_rank) {
    return "XNNPACK would read this input's quantisation by other rows";
  }
  if ((!filter->is_constant || (bias != NULL && !bias->is_constant)) &&
      (filter->quantization != NULL || (bias != NULL && bias->quantization != NULL))) {
    return "XNNPACK needs a quantised filter and its bias to be constants";
  }
  const char* reason = declines_filter_quantization(filter, channel_axis);
  if (reason == NULL && bias != NULL && bias->quantization != NULL &&
      !bias_has_accumulator_scale(input, filter, bias)) {
    return "XNNPACK needs an integer bias whose scales are the input's times the filter's";
  }
  return reason;
}

bool xgr_xnn_sum_may_overflow(const xgr_call* call, int64_t count) {
  return call->inputs[0]->quantization != NULL && count > INT32_MAX / UINT8_MAX;
}

enum xnn_status xgr_xnn_define_swapped_matrix(const xgr_call* call, const xgr_xnn_node* node, uint32_t* out_id) {
  const xgr_array* matrix = call->inputs[1];
  const uint32_t rank = matrix->shape.rank;
  xgr_array swapped = {.dtype = matrix->dtype, .shape.rank = rank};
  size_t order[XGR_MAX_RANK];
  for (uint32_t i = 0; i < rank; i++) {
    order[i] = i == rank - 1 ? i - 1 : i == rank - 2 ? i + 1 : i;
    swapped.shape.dims[i] = matrix->shape.dims[order[i]];
  }
  const enum xnn_status status = xgr_xnn_define_value(node->subgraph, &swapped, XNN_INVALID_VALUE_ID, 0, out_id);
  return status != xnn_status_success
             ? status
             : xnn_define_static_transpose(node->subgraph, rank, order, node->inputs[1], *out_id, 0);
}
