/* The lowerings of the elementwise operators. */
#include "runners/xnnpack/lowering.h"

static enum xnn_status define_unary(const xgr_call* call, const xgr_xnn_node* node) {
  union xnn_unary_params params = {.clamp = {(float)call->range.min, (float)call->range.max}};
  if (node->variant == xnn_unary_elu) {
    params.elu.alpha = (float)((const xgr_unary_params*)call->params)->alpha;
  } else if (node->variant == xnn_unary_leaky_relu) {
    params.leaky_relu.negative_slope = (float)((const xgr_unary_params*)call->params)->alpha;
  }
  return xnn_define_unary(node->subgraph, (enum xnn_unary_operator)node->variant, &params, node->inputs[0],
                          node->outputs[0], 0);
}

static enum xnn_status define_binary(const xgr_call* call, const xgr_xnn_node* node) {
  const struct xnn_binary_params range = {.output_min = call->range.min, .output_max = call->range.max};
  return xnn_define_binary(node->subgraph, (enum xnn_binary_operator)node->variant,
                           xgr_range_is_full(call->range) ? NULL : &range, node->inputs[0], node->inputs[1],
                           node->outputs[0], 0);
}

static bool is_convertible(const xgr_array* array) {
  return array->quantization == NULL
             ? array->dtype != XGR_INT32
             : array->quantization->kind == XGR_QUANTIZED_PER_TENSOR && xgr_dtype_size(array->dtype) == 1;
}

static const char* lacks_conversion(const xgr_call* call) {
  const xgr_array* output = call->outputs[0];
  return is_convertible(call->inputs[0]) &&
                 (is_convertible(output) || xgr_array_is_quantized(output, XGR_QUANTIZED_PER_ROW))
             ? NULL
             : "XNNPACK does not convert these types";
}

const xgr_xnn_lowering xgr_xnn_unary = {.lacks = xgr_xnn_lacks_types, .define = define_unary, .works_in_place = true};
const xgr_xnn_lowering xgr_xnn_binary = {.lacks = xgr_xnn_lacks_types, .define = define_binary, .works_in_place = true};
const xgr_xnn_lowering xgr_xnn_convert = {.lacks = lacks_conversion, .define = define_unary};
