#include "ir/kernel.h"

void xgr_report_constant(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent) {
  const xgr_quantization* q = array->quantization;
  if (q != NULL && q->scales != NULL && listener->is_needed != NULL) {
    listener->is_needed(listener->context, (xgr_bytes){q->scales, q->scale_count * xgr_dtype_size(q->scales_dtype)});
  }
  void (*tell)(void*, xgr_bytes) = is_spent ? listener->is_spent : listener->is_needed;
  if (array->is_borrowed && tell != NULL) {
    tell(listener->context, (xgr_bytes){array->data, xgr_array_size(array)});
  }
}

const xgr_kernel* xgr_tuned_kernel_for(const xgr_call* call, xgr_cpu_features cpu) {
  for (const xgr_kernel* const* kernel = call->op->tuned; kernel != NULL && *kernel != NULL; kernel++) {
    if ((*kernel)->declines == NULL || (*kernel)->declines(call, cpu) == NULL) {
      return *kernel;
    }
  }
  return NULL;
}
