#include "flatbuffer/aten/recording.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flatbuffer/pte/fields.h"

int xgr_compare_indices(const void* a, const void* b) {
  const int64_t first = *(const int64_t*)a;
  const int64_t second = *(const int64_t*)b;
  return (first > second) - (first < second);
}

xgr_aten_record* xgr_find_record(const xgr_aten_recording* call, int64_t index) {
  return bsearch(&index, call->records, call->count, sizeof *call->records, xgr_compare_indices);
}

xgr_pte_slot xgr_replay_slot(xgr_aten_replay* replay, int64_t index) {
  const xgr_aten_record* found = xgr_find_record(replay->call, index);
  return (xgr_pte_slot){.kind = found != NULL ? found->kind : PTE_KernelTypes_Null,
                        .table.reader = &replay->reader,
                        .value = found != NULL ? replay->values[found - replay->call->records] : XGR_NO_VALUE};
}

xgr_fb_vector xgr_replay_items(xgr_aten_replay* replay, int64_t index) {
  const xgr_aten_record* found = xgr_find_record(replay->call, index);
  xgr_fb_vector items = found != NULL ? found->items : (xgr_fb_vector){0};
  items.reader = &replay->reader;
  return items;
}

xgr_status xgr_replay_declared(const xgr_aten_replay* replay, int64_t index, xgr_pte_tensor* out_tensor,
                               xgr_error* error) {
  const xgr_aten_record* found = xgr_find_record(replay->call, index);
  if (found == NULL || found->kind != PTE_KernelTypes_Tensor) {
    return xgr_fail(error, XGR_INVALID_MODEL, "value %" PRId64 " is not a tensor", index);
  }
  *out_tensor = found->declared;
  return XGR_OK;
}

xgr_status xgr_replay_read(const xgr_aten_replay* replay, int64_t index, xgr_value_id* out_value, xgr_error* error) {
  const xgr_aten_record* found = xgr_find_record(replay->call, index);
  *out_value = found != NULL ? replay->values[found - replay->call->records] : XGR_NO_VALUE;
  return *out_value != XGR_NO_VALUE
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_MODEL, "value %" PRId64 " is read before anything writes it", index);
}

xgr_status xgr_replay_write(xgr_aten_replay* replay, int64_t index, xgr_value_id value, xgr_error* error) {
  const xgr_aten_record* found = xgr_find_record(replay->call, index);
  if (found == NULL || found->output == XGR_NO_OPERAND) {
    return xgr_fail(error, XGR_INVALID_MODEL, "value %" PRId64 " is written, but is not one of its results", index);
  }
  replay->values[found - replay->call->records] = value;
  return XGR_OK;
}
