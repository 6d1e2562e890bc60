#include "flatbuffer/native/meta.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/native/fields.h"

/* The codes are those of a .pte, but for the wide unsigned types. */
xgr_dtype xgr_native_dtype(uint8_t scalar_type) {
  switch (scalar_type) {
    case NPTG_ScalarType_UINT16:
      return XGR_UINT16;
    case NPTG_ScalarType_UINT32:
      return XGR_UINT32;
    case NPTG_ScalarType_UINT64:
      return XGR_UINT64;
    case NPTG_ScalarType_BOOL:
      return XGR_BOOL;
    case NPTG_ScalarType_BFLOAT16:
      return XGR_BFLOAT16;
    default:
      return scalar_type <= NPTG_ScalarType_DOUBLE ? xgr_pte_dtype(scalar_type) : XGR_DTYPE_NONE;
  }
}

static xgr_status decode_dim(xgr_fb_table dim, uint32_t axis, xgr_native_meta* meta, xgr_error* error) {
  const int64_t min = xgr_max_int(xgr_fb_int(dim, NPTG_Dim_min, sizeof min), 0);
  const int64_t max = xgr_fb_has(dim, NPTG_Dim_max) ? xgr_fb_int(dim, NPTG_Dim_max, sizeof max) : -1;
  const bool is_bounded = max >= 0 && max <= XGR_MAX_DIM;
  if (min > (is_bounded ? max : XGR_MAX_DIM)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "dim %" PRIu32 " goes from %" PRId64 " to %" PRId64, axis, min, max);
  }
  meta->tensor.sizes.dims[axis] = is_bounded ? max : xgr_max_int(min, 2);
  meta->tensor.is_static &= min == max;
  meta->tensor.is_unbounded |= !is_bounded;
  meta->known.dims[axis] = min == max ? min : XGR_UNKNOWN;
  meta->port.min_dims[axis] = min;
  meta->port.max_dims[axis] = is_bounded ? max : XGR_UNKNOWN;
  return XGR_OK;
}

static xgr_status decode_order(xgr_fb_vector order, xgr_native_meta* meta, xgr_error* error) {
  const uint32_t rank = meta->known.rank;
  uint8_t* dims = meta->tensor.order.dims;
  for (uint32_t i = 0; order.count == rank && i < rank; i++) {
    const uint64_t dim = xgr_fb_uint_at(order, i);
    dims[i] = dim < rank ? (uint8_t)dim : XGR_MAX_RANK;
  }
  if (order.count > 0 && (order.count != rank || !xgr_is_dim_order(dims, rank))) {
    return xgr_fail(error, XGR_INVALID_MODEL, "its dim_order does not list each of its %" PRIu32 " dims once", rank);
  }
  meta->tensor.order = xgr_pte_tensor_plain_order(&meta->tensor);
  memcpy(meta->port.dim_order, dims, sizeof meta->port.dim_order);
  return XGR_OK;
}

xgr_status xgr_native_meta_decode(xgr_fb_table table, xgr_native_meta* out_meta, xgr_error* error) {
  const uint8_t type = xgr_fb_u8(table, NPTG_TensorMeta_dtype);
  const xgr_fb_vector dims = xgr_fb_vector_field(table, NPTG_TensorMeta_sizes, XGR_FB_REFERENCE);
  *out_meta = (xgr_native_meta){.tensor = {.dtype = xgr_native_dtype(type),
                                           .order = xgr_dim_order_contiguous(),
                                           .is_static = true,
                                           .name = {"", 0}},
                                .quantization = xgr_fb_table_field(table, NPTG_TensorMeta_quant)};
  XGR_TRY(xgr_fb_check(table.reader, "the graph", error));
  if (!table.present) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the graph does not give its type and shape");
  }
  if (out_meta->tensor.dtype == XGR_DTYPE_NONE) {
    return xgr_fail(error, XGR_UNSUPPORTED, "it has the unknown dtype %u", type);
  }
  if (dims.count > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "it has rank %" PRIu32 ", and the limit is %d", dims.count,
                    XGR_MAX_RANK);
  }
  out_meta->tensor.sizes.rank = out_meta->known.rank = dims.count;
  out_meta->port = xgr_port_make(&out_meta->known, true);
  for (uint32_t i = 0; i < dims.count; i++) {
    XGR_TRY(decode_dim(xgr_fb_table_at(dims, i), i, out_meta, error));
  }
  XGR_TRY(decode_order(xgr_fb_vector_field(table, NPTG_TensorMeta_dim_order, sizeof(int32_t)), out_meta, error));
  XGR_TRY(xgr_array_check_limits(&(xgr_array){.dtype = out_meta->tensor.dtype, .shape = out_meta->known}, error));
  return xgr_fb_check(table.reader, "the graph", error);
}
