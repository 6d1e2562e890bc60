#include "flatbuffer/pte/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/ptd/fields.h"
#include "flatbuffer/pte/fields.h"
#include "operators/operators.h"

/* PyTorch's quantised types carry no scales in a .pte, so they are their plain integers. */
static const xgr_dtype dtypes[] = {
    [PTE_ScalarType_BYTE] = XGR_UINT8,
    [PTE_ScalarType_CHAR] = XGR_INT8,
    [PTE_ScalarType_SHORT] = XGR_INT16,
    [PTE_ScalarType_INT] = XGR_INT32,
    [PTE_ScalarType_LONG] = XGR_INT64,
    [PTE_ScalarType_HALF] = XGR_FLOAT16,
    [PTE_ScalarType_FLOAT] = XGR_FLOAT32,
    [PTE_ScalarType_DOUBLE] = XGR_FLOAT64,
    [PTE_ScalarType_COMPLEX32] = XGR_COMPLEX32,
    [PTE_ScalarType_COMPLEX64] = XGR_COMPLEX64,
    [PTE_ScalarType_COMPLEX128] = XGR_COMPLEX128,
    [PTE_ScalarType_BOOL] = XGR_BOOL,
    [PTE_ScalarType_QINT8] = XGR_INT8,
    [PTE_ScalarType_QUINT8] = XGR_UINT8,
    [PTE_ScalarType_QINT32] = XGR_INT32,
    [PTE_ScalarType_BFLOAT16] = XGR_BFLOAT16,
    [PTE_ScalarType_QUINT4X2] = XGR_UINT4X2,
    [PTE_ScalarType_QUINT2X4] = XGR_UINT2X4,
    [PTE_ScalarType_BITS16] = XGR_BITS16,
    [PTE_ScalarType_FLOAT8E5M2] = XGR_FLOAT8_E5M2,
    [PTE_ScalarType_FLOAT8E4M3FN] = XGR_FLOAT8_E4M3FN,
    [PTE_ScalarType_FLOAT8E5M2FNUZ] = XGR_FLOAT8_E5M2FNUZ,
    [PTE_ScalarType_FLOAT8E4M3FNUZ] = XGR_FLOAT8_E4M3FNUZ,
    [PTE_ScalarType_UINT16] = XGR_UINT16,
    [PTE_ScalarType_UINT32] = XGR_UINT32,
    [PTE_ScalarType_UINT64] = XGR_UINT64,
};

xgr_dtype xgr_pte_dtype(uint8_t scalar_type) {
  return scalar_type < XGR_COUNT_OF(dtypes) ? dtypes[scalar_type] : XGR_DTYPE_NONE;
}

/* Where a table keeps the three fields that a .pte's Tensor and a .ptd's TensorLayout both have. */
typedef struct layout_fields {
  uint32_t scalar_type, sizes, dim_order;
} layout_fields;

static xgr_status decode_sizes(xgr_fb_vector sizes, xgr_shape* out_shape, xgr_error* error) {
  if (sizes.count > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the tensor has rank %" PRIu32 ", and the limit is %d", sizes.count,
                    XGR_MAX_RANK);
  }
  *out_shape = (xgr_shape){.rank = sizes.count};
  for (uint32_t i = 0; i < sizes.count; i++) {
    out_shape->dims[i] = xgr_fb_int_at(sizes, i);
    if (out_shape->dims[i] < 0) {
      return xgr_fail(error, XGR_INVALID_MODEL, "dim %" PRIu32 " of the tensor has the size %" PRId64, i,
                      out_shape->dims[i]);
    }
  }
  return XGR_OK;
}

static xgr_status decode_layout(xgr_fb_table table, layout_fields fields, xgr_pte_tensor* tensor, xgr_error* error) {
  const uint8_t type = xgr_fb_u8(table, fields.scalar_type);
  const xgr_fb_vector sizes = xgr_fb_vector_field(table, fields.sizes, sizeof(int32_t));
  const xgr_bytes order = xgr_fb_vector_bytes(xgr_fb_vector_field(table, fields.dim_order, 1));
  XGR_TRY(xgr_fb_check(table.reader, "the file", error));
  tensor->dtype = xgr_pte_dtype(type);
  if (tensor->dtype == XGR_DTYPE_NONE) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the tensor has the unknown scalar_type %u", type);
  }
  XGR_TRY(decode_sizes(sizes, &tensor->sizes, error));
  if (order.size != sizes.count || !xgr_is_dim_order(order.data, order.size)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the tensor's dim_order does not list each of its %" PRIu32 " dims once",
                    sizes.count);
  }
  tensor->order = xgr_dim_order_contiguous();
  for (size_t i = 0; i < order.size; i++) {
    tensor->order.dims[i] = order.data[i];
  }
  return XGR_OK;
}

static xgr_status refuse_other_features(xgr_fb_table table, xgr_fb_table extra, xgr_error* error) {
  const struct {
    const char* name;
    int64_t value, highest;
  } fields[] = {
      {"storage_offset", xgr_fb_i32(table, PTE_Tensor_storage_offset), 0},
      {"shape_dynamism", xgr_fb_u8(table, PTE_Tensor_shape_dynamism), PTE_TensorShapeDynamism_DYNAMIC_UNBOUND},
      {"location", xgr_fb_u8(extra, PTE_ExtraTensorInfo_location), PTE_TensorDataLocation_EXTERNAL},
      {"device_type", xgr_fb_u8(extra, PTE_ExtraTensorInfo_device_type), PTE_DeviceType_CPU},
  };
  const int32_t unknown = xgr_fb_unknown_field(table, PTE_Tensor_extra_tensor_info + 1);
  XGR_TRY(xgr_fb_check(table.reader, "the file", error));
  for (size_t i = 0; i < XGR_COUNT_OF(fields); i++) {
    if (fields[i].value < 0 || fields[i].value > fields[i].highest) {
      return xgr_fail(error, XGR_UNSUPPORTED, "a tensor whose %s is %" PRId64 " is not supported", fields[i].name,
                      fields[i].value);
    }
  }
  if (unknown >= 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the tensor has field %" PRId32 ", which a later exporter added", unknown);
  }
  return XGR_OK;
}

xgr_status xgr_pte_tensor_decode(xgr_fb_table table, xgr_pte_tensor* out_tensor, xgr_error* error) {
  const xgr_fb_table place = xgr_fb_table_field(table, PTE_Tensor_allocation_info);
  const xgr_fb_table extra = xgr_fb_table_field(table, PTE_Tensor_extra_tensor_info);
  const uint8_t dynamism = xgr_fb_u8(table, PTE_Tensor_shape_dynamism);
  *out_tensor = (xgr_pte_tensor){
      .is_static = dynamism == PTE_TensorShapeDynamism_STATIC,
      .is_unbounded = dynamism == PTE_TensorShapeDynamism_DYNAMIC_UNBOUND,
      .is_planned = place.present,
      .memory_id = xgr_fb_u32(place, PTE_AllocationDetails_memory_id),
      .memory_offset = xgr_fb_u32(place, PTE_AllocationDetails_memory_offset_low) |
                       (uint64_t)xgr_fb_u32(place, PTE_AllocationDetails_memory_offset_high) << 32,
      .data_index = xgr_fb_u32(table, PTE_Tensor_data_buffer_idx),
      .is_external = xgr_fb_u8(extra, PTE_ExtraTensorInfo_location) == PTE_TensorDataLocation_EXTERNAL,
      .name = xgr_fb_string_field(extra, PTE_ExtraTensorInfo_fully_qualified_name),
  };
  XGR_TRY(refuse_other_features(table, extra, error));
  return decode_layout(table, (layout_fields){PTE_Tensor_scalar_type, PTE_Tensor_sizes, PTE_Tensor_dim_order},
                       out_tensor, error);
}

/* A view of a constant names the same blob with other sizes, so only the element counts have to be equal. */
static xgr_status check_blob_layout(const xgr_pte_tensor* tensor, const xgr_blob* blob, xgr_error* error) {
  if (!blob->layout.present) {
    return XGR_OK;
  }
  xgr_pte_tensor stored = {0};
  const layout_fields fields = {PTD_TensorLayout_scalar_type, PTD_TensorLayout_sizes, PTD_TensorLayout_dim_order};
  XGR_TRY_IN(decode_layout(blob->layout, fields, &stored, error), error, "in the .ptd file");
  const bool same_shape = xgr_shapes_equal(&stored.sizes, &tensor->sizes);
  if (stored.dtype != tensor->dtype || xgr_shape_count(&stored.sizes) != xgr_shape_count(&tensor->sizes) ||
      (same_shape && !xgr_dim_orders_agree(&tensor->sizes, &stored.order, &tensor->order))) {
    return xgr_fail(error, XGR_INVALID_MODEL, "'%.*s' is %s%s in the program, but %s%s%s in the .ptd file",
                    XGR_FB_TEXT(tensor->name), xgr_dtype_name(tensor->dtype), xgr_shape_text(&tensor->sizes).text,
                    xgr_dtype_name(stored.dtype), xgr_shape_text(&stored.sizes).text,
                    same_shape && stored.dtype == tensor->dtype ? " with another dim_order" : "");
  }
  return XGR_OK;
}

xgr_status xgr_pte_tensor_contents(const xgr_pte_tensor* tensor, const xgr_pte_file* file, const xgr_data_map* data,
                                   xgr_bytes* out_bytes, xgr_error* error) {
  xgr_bytes bytes;
  xgr_bytes whole = file->segments.file;
  if (tensor->is_external) {
    const xgr_blob* blob = NULL;
    XGR_TRY(xgr_data_map_find(data, tensor->name, &blob, error));
    XGR_TRY(check_blob_layout(tensor, blob, error));
    bytes = blob->bytes;
    whole = blob->file;
  } else {
    XGR_TRY(xgr_pte_constant_bytes(file, tensor->is_planned, tensor->data_index, &bytes, error));
  }
  if ((uint64_t)xgr_shape_count(&tensor->sizes) > bytes.size / xgr_dtype_size(tensor->dtype)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the constant is %s%s, but only %zu bytes are stored for it",
                    xgr_dtype_name(tensor->dtype), xgr_shape_text(&tensor->sizes).text, bytes.size);
  }
  *out_bytes = bytes.size > 0 ? (xgr_bytes){bytes.data, whole.size - (size_t)(bytes.data - whole.data)} : bytes;
  return XGR_OK;
}

xgr_dim_order xgr_dim_order_contiguous(void) {
  xgr_dim_order order;
  for (uint8_t i = 0; i < XGR_MAX_RANK; i++) {
    order.dims[i] = i;
  }
  return order;
}

static xgr_dim_order without_unit_dims(const xgr_shape* sizes, const xgr_dim_order* order) {
  xgr_dim_order kept = {{0}};
  size_t count = 0;
  for (uint32_t i = 0; i < sizes->rank; i++) {
    if (sizes->dims[order->dims[i]] != 1) {
      kept.dims[count++] = order->dims[i];
    }
  }
  return kept;
}

bool xgr_dim_orders_agree(const xgr_shape* sizes, const xgr_dim_order* a, const xgr_dim_order* b) {
  const xgr_dim_order first = without_unit_dims(sizes, a);
  const xgr_dim_order second = without_unit_dims(sizes, b);
  return memcmp(first.dims, second.dims, sizeof first.dims) == 0;
}

xgr_dim_order xgr_pte_tensor_plain_order(const xgr_pte_tensor* tensor) {
  const xgr_dim_order contiguous = xgr_dim_order_contiguous();
  return xgr_dim_orders_agree(&tensor->sizes, &tensor->order, &contiguous) ? contiguous : tensor->order;
}

xgr_shape xgr_shape_in_memory(const xgr_shape* logical, const xgr_dim_order* order) {
  xgr_shape shape = {.rank = logical->rank};
  for (uint32_t i = 0; i < shape.rank; i++) {
    shape.dims[i] = logical->dims[order->dims[i]];
  }
  return shape;
}

xgr_value_id xgr_pte_emit_to_memory(xgr_emitter* emitter, xgr_value_id logical, const xgr_dim_order* order) {
  xgr_axes_params params = {.axes.count = xgr_emitted(emitter, logical).shape.rank};
  bool moves = false;
  for (uint32_t i = 0; i < params.axes.count; i++) {
    params.axes.values[i] = order->dims[i];
    moves = moves || order->dims[i] != i;
  }
  return moves ? xgr_emit(emitter, &xgr_op_transpose, &params, logical) : logical;
}

xgr_value_id xgr_pte_emit_to_logical(xgr_emitter* emitter, xgr_value_id in_memory, const xgr_dim_order* order) {
  xgr_dim_order inverse = {{0}};
  for (uint8_t i = 0; i < XGR_MAX_RANK; i++) {
    inverse.dims[order->dims[i]] = i;
  }
  return xgr_pte_emit_to_memory(emitter, in_memory, &inverse);
}

xgr_value_id xgr_pte_emit_reshape(xgr_emitter* emitter, xgr_value_id value, const xgr_shape* shape) {
  const xgr_array current = xgr_emitted(emitter, value);
  if (xgr_shapes_equal(&current.shape, shape)) {
    return value;
  }
  xgr_shape_params params = {.shape.count = shape->rank};
  memcpy(params.shape.values, shape->dims, shape->rank * sizeof shape->dims[0]);
  return xgr_emit(emitter, &xgr_op_reshape, &params, value);
}
