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

static void report_tables(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent) {
  const xgr_storage* storage = xgr_array_storage(array);
  report(listener, scales_of(array), is_spent);
  for (int t = 0; storage != NULL && t < XGR_TABLE_COUNT; t++) {
    report(listener, storage->outer[t].bytes, is_spent);
  }
}

void xgr_report_constant(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent) {
  report_tables(listener, array, is_spent);
  if (array->is_borrowed) {
    report(listener, (xgr_bytes){array->data, xgr_array_size(array)}, is_spent);
  }
}

void xgr_report_scales(const xgr_constant_listener* listener, const xgr_array* array) {
  report_tables(listener, array, false);
}
