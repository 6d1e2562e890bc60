#include "runners/xnnpack/values.h"

#include "core/numbers.h"

size_t xgr_xnn_dims(const xgr_shape* shape, size_t out_dims[XNN_MAX_TENSOR_DIMS]) {
  out_dims[0] = 1;
  for (uint32_t i = 0; i < shape->rank; i++) {
    out_dims[i] = shape->dims[i] == XGR_UNKNOWN ? 1 : (size_t)shape->dims[i];
  }
  return xgr_max_size(shape->rank, 1);
}

enum xnn_datatype xgr_xnn_datatype(const xgr_array* array) {
  static const struct {
    xgr_dtype dtype;
    int kind; /* 0: plain. */
    enum xnn_datatype datatype;
  } types[] = {
      {XGR_FLOAT32, 0, xnn_datatype_fp32},
      {XGR_FLOAT16, 0, xnn_datatype_fp16},
      {XGR_BFLOAT16, 0, xnn_datatype_bf16},
      {XGR_INT32, 0, xnn_datatype_int32},
      {XGR_INT8, XGR_QUANTIZED_PER_TENSOR, xnn_datatype_qint8},
      {XGR_UINT8, XGR_QUANTIZED_PER_TENSOR, xnn_datatype_quint8},
      {XGR_INT32, XGR_QUANTIZED_PER_TENSOR, xnn_datatype_qint32},
      {XGR_INT8, XGR_QUANTIZED_PER_AXIS, xnn_datatype_qcint8},
      {XGR_INT32, XGR_QUANTIZED_PER_AXIS, xnn_datatype_qcint32},
      {XGR_UINT4, XGR_QUANTIZED_PER_AXIS, xnn_datatype_qcint4},
      {XGR_INT8, XGR_QUANTIZED_PER_ROW, xnn_datatype_qdint8},
      {XGR_UINT4, XGR_QUANTIZED_PER_BLOCK, xnn_datatype_qbint4},
  };
  const int kind = array->quantization != NULL ? (int)array->quantization->kind : 0;
  if (kind == XGR_QUANTIZED_PER_BLOCK && array->quantization->scales_dtype != XGR_BFLOAT16) {
    return xnn_datatype_invalid;
  }
  for (size_t i = 0; i < XGR_COUNT_OF(types); i++) {
    if (types[i].dtype == array->dtype && types[i].kind == kind) {
      return types[i].datatype;
    }
  }
  return xnn_datatype_invalid;
}

enum xnn_status xgr_xnn_define_value(xnn_subgraph_t subgraph, const xgr_array* array, uint32_t external_id,
                                     uint32_t flags, uint32_t* out_id) {
  size_t dims[XNN_MAX_TENSOR_DIMS];
  const size_t rank = xgr_xnn_dims(&array->shape, dims);
  const enum xnn_datatype type = xgr_xnn_datatype(array);
  const xgr_quantization* q = array->quantization;
  const void* data = array->is_constant ? array->data : NULL;
  if (array->is_constant) {
    external_id = XNN_INVALID_VALUE_ID;
    flags = 0;
  }
  if (q == NULL) {
    return xnn_define_tensor_value(subgraph, type, rank, dims, data, external_id, flags, out_id);
  }
  if (q->kind == XGR_QUANTIZED_PER_TENSOR) {
    return xnn_define_quantized_tensor_value(subgraph, type, q->zero_point, q->scale, rank, dims, data, external_id,
                                             flags, out_id);
  }
  if (q->kind == XGR_QUANTIZED_PER_AXIS) {
    return xnn_define_channelwise_quantized_tensor_value_v2(subgraph, type, q->zero_point, q->scales, rank, q->axis,
                                                            dims, data, external_id, flags, out_id);
  }
  if (q->kind == XGR_QUANTIZED_PER_BLOCK) {
    return xnn_define_blockwise_quantized_tensor_value(subgraph, type, q->zero_point, q->scales, rank, 0, q->block_size,
                                                       dims, data, external_id, flags, out_id);
  }
  return xnn_define_dynamically_quantized_tensor_value(subgraph, type, rank, q->row_rank, dims, external_id, flags,
                                                       out_id);
}
