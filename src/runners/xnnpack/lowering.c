#include "runners/xnnpack/lowering.h"

const char* xgr_xnn_lacks_types(const xgr_call* call) {
  const xgr_array* output = call->outputs[0];
  const bool is_quantized = xgr_array_is_quantized(output, XGR_QUANTIZED_PER_TENSOR);
  for (uint32_t i = 0; i < xgr_xnn_tensor_count(call); i++) {
    if (call->inputs[i]->dtype != output->dtype ||
        xgr_array_is_quantized(call->inputs[i], XGR_QUANTIZED_PER_TENSOR) != is_quantized) {
      return "XNNPACK cannot change the type in this operator";
    }
  }
  const bool is_known =
      is_quantized ? xgr_dtype_size(output->dtype) == 1 : output->dtype == XGR_FLOAT32 || output->dtype == XGR_FLOAT16;
  return is_known ? NULL : "XNNPACK lacks this operator for this type";
}
