/* Parses one value of an XNNPACK payload: its type, its quantisation, and where its constant is. */
#include <inttypes.h>

#include "core/floats.h"
#include "core/numbers.h"
#include "flatbuffer/xnnpack/parser.h"

enum { PLAIN_VALUE = 1, QUANTIZED_VALUE = 2 };
enum { NOT_QUANTIZED, PER_CHANNEL, PER_TENSOR, PER_TOKEN, PER_GROUP };
enum { EXTERNAL_INPUT = 1, EXTERNAL_OUTPUT = 2 };
enum { DATATYPE_QINT8 = 3, NIBBLE_ZERO_POINT = 8 };

typedef struct datatype {
  const char* name;
  xgr_dtype dtype;
  uint8_t quantization;
  bool is_internal; /* Only XNNPACK's own nodes can make it, so we are free to choose its layout. */
} datatype;

static const datatype datatypes[] = {
    [1] = {"fp32", XGR_FLOAT32, NOT_QUANTIZED, false},  [2] = {"fp16", XGR_FLOAT16, NOT_QUANTIZED, false},
    [3] = {"qint8", XGR_INT8, PER_TENSOR, false},       [4] = {"quint8", XGR_UINT8, PER_TENSOR, false},
    [5] = {"qint32", XGR_INT32, PER_TENSOR, false},     [6] = {"qcint8", XGR_INT8, PER_CHANNEL, false},
    [7] = {"qcint32", XGR_INT32, PER_CHANNEL, false},   [8] = {"qcint4", XGR_UINT4, PER_CHANNEL, false},
    [9] = {"qdint8", XGR_INT8, PER_TOKEN, true},        [10] = {"qbint4", XGR_UINT4, PER_GROUP, false},
    [11] = {"qpint8", XGR_INT8, PER_TOKEN, true},       [12] = {"int32", XGR_INT32, NOT_QUANTIZED, false},
    [13] = {"pfp32", XGR_FLOAT32, NOT_QUANTIZED, true}, [14] = {"bf16", XGR_BFLOAT16, NOT_QUANTIZED, false},
};

static xgr_status find_behind_header(const xgr_payload_parser* parser, xgr_fb_table location, xgr_payload_blob* blob) {
  XGR_TRY(xgr_payload_check_table(parser, location, XGR_TABLE_ConstantLocation));
  const xgr_fb_string key = xgr_fb_string_field(location, XGR_ConstantLocation_named_key);
  if (key.size > 0) {
    const xgr_named_data* named = &parser->call->named_data;
    XGR_TRY(named->find(named->context, key, &blob->bytes, parser->error));
    blob->outlives_graph = true;
    xgr_digest_add(&blob->identity, key.text, key.size);
    xgr_digest_add_int(&blob->identity, (int64_t)blob->bytes.size);
    return XGR_OK;
  }
  const uint64_t offset = xgr_fb_u64(location, XGR_ConstantLocation_offset);
  const uint64_t size = xgr_fb_u64(location, XGR_ConstantLocation_size);
  if (!xgr_range_fits(offset, size, parser->constant_area.size)) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL,
                    "%" PRIu64 " bytes at %" PRIu64 " lie outside the constant region of %zu bytes", size, offset,
                    parser->constant_area.size);
  }
  blob->bytes = (xgr_bytes){parser->constant_area.data + offset, (size_t)size};
  return XGR_OK;
}

static xgr_status find_constant(const xgr_payload_parser* parser, uint32_t index, xgr_payload_blob* out_blob) {
  if (index >= parser->constants.count) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "there is no constant %u among %u", index,
                    parser->constants.count);
  }
  const xgr_fb_table entry = xgr_fb_table_at(parser->constants, index);
  *out_blob = (xgr_payload_blob){.outlives_graph = parser->call->payload_outlives_graph};
  if (parser->has_header) {
    return find_behind_header(parser, entry, out_blob);
  }
  out_blob->bytes = xgr_fb_vector_bytes(xgr_fb_vector_field(entry, XGR_Buffer_storage, 1));
  return xgr_payload_check_table(parser, entry, XGR_TABLE_Buffer);
}

/* The fields in which PerChannel and PerGroup keep their scales. */
typedef struct scale_source {
  xgr_fb_vector listed; /* fp32. */
  uint32_t constant;
  uint32_t declared_count;
} scale_source;

/* Rounds as ExecuTorch does, so that both compute with the same scales. */
static const uint16_t* narrow_scales(xgr_region* region, xgr_fb_vector scales) {
  uint16_t* narrow = xgr_region_allocate(region, scales.count, sizeof *narrow);
  for (uint32_t i = 0; narrow != NULL && i < scales.count; i++) {
    narrow[i] = (uint16_t)(xgr_float_bits((float)xgr_fb_real_at(scales, i) * 1.00389105F) >> 16);
  }
  return narrow;
}

/* `quantization` says how many scales are needed, and of which type. */
static xgr_status read_scales(const xgr_payload_parser* parser, const scale_source* source,
                              xgr_quantization* quantization, xgr_payload_value* value) {
  const size_t needed = quantization->scale_count;
  xgr_payload_blob blob = {.bytes = xgr_fb_vector_bytes(source->listed)};
  size_t count = source->listed.count;
  if (source->constant != 0) {
    XGR_TRY_IN(find_constant(parser, source->constant, &blob), parser->error, "scales");
    count = blob.bytes.size / xgr_dtype_size(quantization->scales_dtype);
    count = source->declared_count != 0 && count >= source->declared_count ? source->declared_count : count;
  }
  if (count != needed) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "shape %s needs %zu scales, but has %zu",
                    xgr_shape_text(&value->bounds).text, needed, count);
  }
  value->scales_outlive_graph = blob.outlives_graph;
  if (source->constant == 0 && quantization->scales_dtype == XGR_BFLOAT16) {
    quantization->scales = narrow_scales(parser->region, source->listed);
    return quantization->scales != NULL ? XGR_OK : xgr_out_of_memory(parser->error);
  }
  quantization->scales = blob.bytes.data;
  return XGR_OK;
}

static xgr_status read_per_channel(const xgr_payload_parser* parser, xgr_fb_table table, xgr_quantization* quantization,
                                   xgr_payload_value* value) {
  const uint32_t axis = xgr_fb_u32(table, XGR_PerChannel_channel_dim);
  if (axis >= value->bounds.rank) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "shape %s has no channel_dim %d",
                    xgr_shape_text(&value->bounds).text, (int32_t)axis);
  }
  quantization->kind = XGR_QUANTIZED_PER_AXIS;
  quantization->axis = axis;
  quantization->scales_dtype = XGR_FLOAT32;
  quantization->scale_count = (size_t)value->bounds.dims[axis];
  const scale_source source = {xgr_fb_vector_field(table, XGR_PerChannel_scale, sizeof(float)),
                               xgr_fb_u32(table, XGR_PerChannel_scale_buffer_idx),
                               xgr_fb_u32(table, XGR_PerChannel_num_scales)};
  return read_scales(parser, &source, quantization, value);
}

static xgr_status read_per_tensor(const xgr_payload_parser* parser, xgr_fb_table table, xgr_quantization* quantization,
                                  xgr_payload_value* value) {
  (void)parser;
  (void)value;
  quantization->kind = XGR_QUANTIZED_PER_TENSOR;
  quantization->scale = xgr_fb_f32(table, XGR_PerTensor_scale);
  quantization->zero_point = xgr_fb_i32(table, XGR_PerTensor_zero_point);
  return XGR_OK;
}

static xgr_status read_per_token(const xgr_payload_parser* parser, xgr_fb_table table, xgr_quantization* quantization,
                                 xgr_payload_value* value) {
  (void)parser;
  (void)value;
  quantization->kind = XGR_QUANTIZED_PER_ROW;
  quantization->row_rank = xgr_fb_u32(table, XGR_PerToken_num_nonbatch_dims);
  return XGR_OK;
}

static xgr_status read_per_group(const xgr_payload_parser* parser, xgr_fb_table table, xgr_quantization* quantization,
                                 xgr_payload_value* value) {
  if (xgr_fb_vector_field(table, XGR_PerGroup_scale_bf16, sizeof(uint16_t)).count > 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "scale_bf16 is not supported");
  }
  const int32_t axis = xgr_fb_i32(table, XGR_PerGroup_channel_dim);
  if (axis != 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "groups with a channel_dim of %d are not supported", axis);
  }
  const int32_t size = xgr_fb_i32(table, XGR_PerGroup_group_size);
  if (size <= 0 || value->bounds.rank != 2 || value->bounds.dims[1] % size != 0) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "groups of %d need a matrix whose rows they divide, not %s", size,
                    xgr_shape_text(&value->bounds).text);
  }
  quantization->kind = XGR_QUANTIZED_PER_BLOCK;
  quantization->block_size = (uint32_t)size;
  quantization->scales_dtype = XGR_BFLOAT16;
  quantization->scale_count = (size_t)(xgr_shape_count(&value->bounds) / size);
  const scale_source source = {xgr_fb_vector_field(table, XGR_PerGroup_scale, sizeof(float)),
                               xgr_fb_u32(table, XGR_PerGroup_scale_buffer_idx),
                               xgr_fb_u32(table, XGR_PerGroup_num_scales)};
  return read_scales(parser, &source, quantization, value);
}

static const struct {
  xgr_payload_table table;
  xgr_status (*read)(const xgr_payload_parser*, xgr_fb_table, xgr_quantization*, xgr_payload_value*);
} quantizations[] = {
    [PER_CHANNEL] = {XGR_TABLE_PerChannel, read_per_channel},
    [PER_TENSOR] = {XGR_TABLE_PerTensor, read_per_tensor},
    [PER_TOKEN] = {XGR_TABLE_PerToken, read_per_token},
    [PER_GROUP] = {XGR_TABLE_PerGroup, read_per_group},
};

/* `quantized` is absent for a plain value. */
static xgr_status read_quantization(const xgr_payload_parser* parser, xgr_fb_table quantized, const datatype* type,
                                    xgr_payload_value* value) {
  const uint8_t tag = xgr_fb_u8(quantized, XGR_QuantizedTensor_quant_params_type);
  if (tag >= XGR_COUNT_OF(quantizations)) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the quantisation with tag %u is not known", tag);
  }
  if (tag != type->quantization) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "%s needs the quantisation with tag %u, not %u", type->name,
                    type->quantization, tag);
  }
  if (tag == NOT_QUANTIZED) {
    return XGR_OK;
  }
  if ((tag == PER_CHANNEL || tag == PER_GROUP) && !value->is_constant) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "only a constant can be %s", type->name);
  }
  const xgr_fb_table table = xgr_fb_table_field(quantized, XGR_QuantizedTensor_quant_params);
  XGR_TRY(xgr_payload_check_table(parser, table, quantizations[tag].table));
  xgr_quantization* quantization = xgr_region_allocate(parser->region, 1, sizeof *quantization);
  if (quantization == NULL) {
    return xgr_out_of_memory(parser->error);
  }
  quantization->struct_size = sizeof *quantization;
  quantization->zero_point = type->dtype == XGR_UINT4 ? NIBBLE_ZERO_POINT : 0;
  value->type.quantization = quantization;
  return quantizations[tag].read(parser, table, quantization, value);
}

static xgr_status read_bounds(const xgr_payload_parser* parser, xgr_fb_table tensor, xgr_shape* out_bounds) {
  xgr_ints dims = {.values = {1}};
  XGR_TRY(xgr_payload_read_list(parser, tensor, XGR_Tensor_dims, &dims));
  return xgr_shape_from_dims(dims.values, dims.count > 0 ? dims.count : 1, out_bounds, parser->error);
}

static xgr_status read_role(const xgr_payload_parser* parser, xgr_fb_table tensor, xgr_payload_value* value) {
  const uint32_t flags = xgr_fb_u32(tensor, XGR_Tensor_flags);
  const uint32_t unknown_flags = flags & ~(uint32_t)(EXTERNAL_INPUT | EXTERNAL_OUTPUT);
  if (unknown_flags != 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the flags 0x%x are not supported", unknown_flags);
  }
  const uint32_t constant = xgr_fb_u32(tensor, XGR_Tensor_constant_buffer_idx);
  value->argument = xgr_fb_u32(tensor, XGR_Tensor_external_id);
  value->is_input = (flags & EXTERNAL_INPUT) != 0;
  value->is_output = (flags & EXTERNAL_OUTPUT) != 0;
  value->is_constant = constant != 0;
  if (value->is_constant && value->is_input) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "it is both a constant and an input");
  }
  return value->is_constant ? find_constant(parser, constant, &value->data) : XGR_OK;
}

static xgr_status read_dynamic_datatype(const xgr_payload_parser* parser, xgr_fb_table tensor,
                                        const xgr_payload_value* value, bool* out_quantize) {
  const int64_t code = xgr_fb_int(tensor, XGR_Tensor_dq_datatype, sizeof(int16_t));
  *out_quantize = code != 0;
  if (code != 0 && (code != DATATYPE_QINT8 || !value->is_input || !xgr_dtype_is_float(value->type.dtype))) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED,
                    "a dq_datatype of %d is not supported here: it can only be qint8, on a float input", (int)code);
  }
  return XGR_OK;
}

static xgr_status read_tensor(const xgr_payload_parser* parser, xgr_fb_table tensor, xgr_fb_table quantized,
                              xgr_payload_value* value) {
  XGR_TRY(xgr_payload_check_table(parser, tensor, XGR_TABLE_Tensor));
  const int64_t code = xgr_fb_int(tensor, XGR_Tensor_datatype, sizeof(int16_t));
  if (code <= 0 || code >= (int64_t)XGR_COUNT_OF(datatypes)) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the datatype %d is not known", (int)code);
  }
  const datatype* type = &datatypes[code];
  *value = (xgr_payload_value){.id = xgr_fb_u32(tensor, XGR_Tensor_id_out), .type = {type->dtype, NULL}};
  XGR_TRY(read_bounds(parser, tensor, &value->bounds));
  XGR_TRY(read_role(parser, tensor, value));
  if (type->is_internal && (value->is_input || value->is_output || value->is_constant)) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "an input, an output or a constant cannot be %s", type->name);
  }
  return read_quantization(parser, quantized, type, value);
}

xgr_status xgr_payload_parse_value(const xgr_payload_parser* parser, xgr_fb_table table, xgr_payload_value* out_value,
                                   bool* out_quantize) {
  XGR_TRY(xgr_payload_check_table(parser, table, XGR_TABLE_Value));
  const uint8_t tag = xgr_fb_u8(table, XGR_Value_xvalue_union_type);
  xgr_fb_table tensor = xgr_fb_table_field(table, XGR_Value_xvalue_union);
  xgr_fb_table quantized = {.reader = table.reader};
  if (tag == QUANTIZED_VALUE) {
    quantized = tensor;
    XGR_TRY(xgr_payload_check_table(parser, quantized, XGR_TABLE_QuantizedTensor));
    tensor = xgr_fb_table_field(quantized, XGR_QuantizedTensor_tensor_value);
  } else if (tag != PLAIN_VALUE) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "the tag %u is not known", tag);
  }
  XGR_TRY(read_tensor(parser, tensor, quantized, out_value));
  return read_dynamic_datatype(parser, tensor, out_value, out_quantize);
}
