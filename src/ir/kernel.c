#include "ir/kernel.h"

static xgr_bytes scales_of(const xgr_array* array) {
  const xgr_quantization* q = array->quantization;
  return q != NULL ? (xgr_bytes){(const uint8_t*)q->scales, q->scale_count * xgr_dtype_size(q->scales_dtype)}
                   : (xgr_bytes){0};
}

static void report(const xgr_constant_listener* listener, xgr_bytes bytes, bool is_spent) {
  void (*tell)(void*, xgr_bytes) = is_spent ? listener->is_spent : listener->is_needed;
  if (bytes.data != NULL && tell != NULL) {
    tell(listener->context, bytes);
  }
}

void xgr_report_constant(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent) {
  report(listener, scales_of(array), is_spent);
  if (array->is_borrowed) {
    report(listener, (xgr_bytes){array->data, xgr_array_size(array)}, is_spent);
  }
}

void xgr_report_scales(const xgr_constant_listener* listener, const xgr_array* array) {
  report(listener, scales_of(array), false);
}
