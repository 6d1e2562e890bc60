#include "operators/common/indices.h"

#include <inttypes.h>

#include "core/parallel/cancel.h"

xgr_status xgr_require_indices(const xgr_array* array, const char* role, xgr_error* error) {
  if (!xgr_dtype_is_integer(array->dtype) || array->quantization != NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s must be integers, not %s", role,
                    xgr_type_text(xgr_array_type(array)).text);
  }
  return XGR_OK;
}

xgr_status xgr_require_one_index(const xgr_array* array, const char* role, xgr_error* error) {
  if (!xgr_dtype_is_integer(array->dtype) || array->quantization != NULL ||
      !xgr_dims_may_match(xgr_array_count(array), 1)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s must be one integer, not %s%s", role,
                    xgr_type_text(xgr_array_type(array)).text, xgr_shape_text(&array->shape).text);
  }
  return XGR_OK;
}

xgr_status xgr_load_indices(const xgr_array* indices, int64_t dim, bool wraps, int64_t* out, xgr_error* error) {
  const size_t count = (size_t)xgr_array_count(indices);
  const int64_t lowest = wraps ? -dim : 0;
  if (count > 0) {
    xgr_load_ints(indices, 0, 1, count, out);
  }
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    if (out[i] < lowest || out[i] >= dim) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT,
                      "index %" PRId64 " (element %zu of the indices) is outside %" PRId64 " to %" PRId64, out[i], i,
                      lowest, dim - 1);
    }
    out[i] += out[i] < 0 ? dim : 0;
  }
  return count > XGR_SPAN && xgr_is_cancelled() ? xgr_fail(error, XGR_CANCELLED, "the run was cancelled") : XGR_OK;
}

void xgr_load_numbers(const xgr_array* array, bool integers, int64_t offset, int64_t stride, size_t count,
                      xgr_number* out) {
  if (integers) {
    xgr_load_ints(array, offset, stride, count, (int64_t*)out);
  } else {
    xgr_load_doubles(array, offset, stride, count, (double*)out);
  }
}

void xgr_store_numbers(const xgr_array* array, bool integers, int64_t offset, int64_t stride, size_t count,
                       const xgr_number* values) {
  if (integers) {
    xgr_store_ints(array, offset, stride, count, (const int64_t*)values);
  } else {
    xgr_store_doubles(array, offset, stride, count, (const double*)values);
  }
}
