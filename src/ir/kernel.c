#include "ir/kernel.h"

void xgr_report_constant(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent) {
  const xgr_quantization* q = array->quantization;
  const xgr_bytes scales =
      q != NULL ? (xgr_bytes){(const uint8_t*)q->scales, q->scale_count * xgr_dtype_size(q->scales_dtype)}
                : (xgr_bytes){0};
  if (scales.data != NULL && listener->is_needed != NULL) {
    listener->is_needed(listener->context, scales);
  }
  if (scales.data != NULL && is_spent && listener->is_spent != NULL) {
    listener->is_spent(listener->context, scales);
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
