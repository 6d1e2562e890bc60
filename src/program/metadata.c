#include "program/metadata.h"

#include <inttypes.h>

#include "core/elements.h"

static xgr_status read_output(const xgr_graph* graph, int64_t index, int64_t* out_number, xgr_error* error) {
  const xgr_value_id value = graph->outputs.count > 0 ? graph->outputs.items[0].value : XGR_NO_VALUE;
  const xgr_array* array = value != XGR_NO_VALUE ? xgr_graph_array(graph, value) : NULL;
  if (array == NULL || !array->is_constant || !xgr_dtype_is_integer(array->dtype) || index >= xgr_array_count(array)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it does not return %" PRId64 " or more constant integers", index + 1);
  }
  *out_number = xgr_load_int(array, index);
  return XGR_OK;
}

xgr_status xgr_read_metadata(const xgr_pte_file* file, xgr_data_map* data, xgr_allocator allocator, const char* method,
                             int64_t index, int64_t* number, xgr_error* error) {
  size_t at = 0;
  while (at < file->methods.count && !xgr_fb_string_is(xgr_pte_method_name(file, at), method)) {
    at++;
  }
  if (at == file->methods.count) {
    return XGR_OK;
  }
  xgr_graph* graph = NULL;
  XGR_TRY(xgr_graph_create(&allocator, &graph, error));
  xgr_status status = xgr_pte_decode_method(file, at, data, &(xgr_pte_backends){0}, graph, error);
  status = status == XGR_OK ? read_output(graph, index, number, error) : status;
  xgr_graph_destroy(graph);
  XGR_TRY_IN(status, error, "method %s", method);
  return XGR_OK;
}
