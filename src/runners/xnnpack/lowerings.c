#include "runners/xnnpack/lowerings.h"

#include "core/numbers.h"
#include "runners/xnnpack/values.h"

static const xgr_xnn_operator operators[] = {
    {&xgr_op_clamp, &xgr_xnn_unary, xnn_unary_clamp},
    {&xgr_op_abs, &xgr_xnn_unary, xnn_unary_abs},
    {&xgr_op_negate, &xgr_xnn_unary, xnn_unary_negate},
    {&xgr_op_square, &xgr_xnn_unary, xnn_unary_square},
    {&xgr_op_floor, &xgr_xnn_unary, xnn_unary_floor},
    {&xgr_op_ceil, &xgr_xnn_unary, xnn_unary_ceiling},
    {&xgr_op_round, &xgr_xnn_unary, xnn_unary_bankers_rounding},
    {&xgr_op_sqrt, &xgr_xnn_unary, xnn_unary_square_root},
    {&xgr_op_rsqrt, &xgr_xnn_unary, xnn_unary_reciprocal_square_root},
    {&xgr_op_exp, &xgr_xnn_unary, xnn_unary_exp},
    {&xgr_op_log, &xgr_xnn_unary, xnn_unary_log},
    {&xgr_op_sin, &xgr_xnn_unary, xnn_unary_sine},
    {&xgr_op_cos, &xgr_xnn_unary, xnn_unary_cosine},
    {&xgr_op_tanh, &xgr_xnn_unary, xnn_unary_tanh},
    {&xgr_op_sigmoid, &xgr_xnn_unary, xnn_unary_sigmoid},
    {&xgr_op_gelu, &xgr_xnn_unary, xnn_unary_gelu},
    {&xgr_op_hardswish, &xgr_xnn_unary, xnn_unary_hardswish},
    {&xgr_op_elu, &xgr_xnn_unary, xnn_unary_elu},
    {&xgr_op_leaky_relu, &xgr_xnn_unary, xnn_unary_leaky_relu},
    {&xgr_op_convert, &xgr_xnn_convert, xnn_unary_convert},
    {&xgr_op_add, &xgr_xnn_binary, xnn_binary_add},
    {&xgr_op_subtract, &xgr_xnn_binary, xnn_binary_subtract},
    {&xgr_op_multiply, &xgr_xnn_binary, xnn_binary_multiply},
    {&xgr_op_divide, &xgr_xnn_binary, xnn_binary_divide},
    {&xgr_op_minimum, &xgr_xnn_binary, xnn_binary_minimum},
    {&xgr_op_maximum, &xgr_xnn_binary, xnn_binary_maximum},
    {&xgr_op_prelu, &xgr_xnn_binary, xnn_binary_prelu},
    {&xgr_op_reshape, &xgr_xnn_reshape, 0},
    {&xgr_op_unsqueeze, &xgr_xnn_reshape, 0},
    {&xgr_op_squeeze, &xgr_xnn_reshape, 0},
    {&xgr_op_copy, &xgr_xnn_reshape, 0},
    {&xgr_op_transpose, &xgr_xnn_transpose, 0},
    {&xgr_op_slice, &xgr_xnn_slice, 0},
    {&xgr_op_concat, &xgr_xnn_concat, 0},
    {&xgr_op_pad, &xgr_xnn_pad, 0},
    {&xgr_op_max_pool, &xgr_xnn_pool, 0},
    {&xgr_op_average_pool, &xgr_xnn_pool, 0},
    {&xgr_op_argmax_pool, &xgr_xnn_pool, 0},
    {&xgr_op_adaptive_average_pool, &xgr_xnn_adaptive_pool, 0},
    {&xgr_op_resize_linear, &xgr_xnn_resize, 0},
    {&xgr_op_sum, &xgr_xnn_reduce, xnn_reduce_sum},
    {&xgr_op_mean, &xgr_xnn_reduce, xnn_reduce_mean},
    {&xgr_op_softmax, &xgr_xnn_softmax, 0},
    {&xgr_op_linear, &xgr_xnn_linear, 0},
    {&xgr_op_matmul, &xgr_xnn_matmul, 0},
    {&xgr_op_conv, &xgr_xnn_conv, 0},
    {&xgr_op_depthwise_conv, &xgr_xnn_conv, 0},
    {&xgr_op_conv_transpose, &xgr_xnn_conv_transpose, 0},
};

const xgr_xnn_operator* xgr_xnn_operator_of(const xgr_op* op) {
  for (size_t i = 0; i < XGR_COUNT_OF(operators); i++) {
    if (operators[i].op == op) {
      return &operators[i];
    }
  }
  return NULL;
}

static const char* lacks_array(const xgr_array* array) {
  if (array->shape.rank > XNN_MAX_TENSOR_DIMS) {
    return "the rank is above XNNPACK's limit";
  }
  return xgr_xnn_datatype(array) == xnn_datatype_invalid ? "XNNPACK does not have this type" : NULL;
}

const char* xgr_xnn_lacks(const xgr_call* call) {
  const xgr_xnn_operator* found = xgr_xnn_operator_of(call->op);
  const char* reason = found == NULL                                     ? "XNNPACK has no such operator"
                       : xgr_xnn_tensor_count(call) > XGR_XNN_MAX_INPUTS ? "XNNPACK takes fewer tensors"
                       : call->range.min > call->range.max               ? "XNNPACK cannot clamp to an empty range"
                                                                         : lacks_array(call->outputs[0]);
  for (uint32_t i = 0; reason == NULL && i < xgr_xnn_tensor_count(call); i++) {
    reason = call->inputs[i] != NULL ? lacks_array(call->inputs[i]) : NULL;
  }
  return reason != NULL ? reason : found->lowering->lacks(call);
}
