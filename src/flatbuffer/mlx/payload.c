/* Parses an MLX payload's header, slots and arguments. */
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/mlx/parser.h"
#include "flatbuffer/mlx/payload.h"

enum { HEADER_SIZE = 24, DATA_OFFSET_AT = 8, ENTRIES_PER_BYTE = 2 };

/* The fields of MLXGraph. */
enum {
  VERSION,
  CONSTANTS,
  INPUTS,
  OUTPUTS,
  BUFFERS,
  TEMPORARIES,
  SCALARS,
  CHAINS,
  MAIN_CHAIN,
  INIT_CHAIN,
  INPUT_MAP,
  OUTPUT_MAP,
  BUFFER_MAP,
  NAMED_SLOTS,
  TENSOR_META,
  GRAPH_FIELD_COUNT
};

enum { TENSOR_SLOT, INT_SLOT };

xgr_array xgr_mlx_tensor_array(const xgr_mlx_tensor* tensor) {
  xgr_array array = {.dtype = tensor->dtype, .shape.rank = tensor->rank};
  memcpy(array.shape.dims, tensor->dims, sizeof tensor->dims);
  return array;
}

static xgr_status parse_counts(xgr_mlx_parser* parser, xgr_fb_table graph) {
  uint64_t total = 0;
  for (uint32_t field = CONSTANTS; field <= SCALARS; field++) {
    total += xgr_fb_u32(graph, field);
  }
  if (total > XGR_MAX_VALUES) {
    return xgr_fail(parser->error, XGR_LIMIT_EXCEEDED, "it has more slots than the limit of %u", XGR_MAX_VALUES);
  }
  xgr_mlx_program* program = parser->program;
  program->constant_count = xgr_fb_u32(graph, CONSTANTS);
  program->first_buffer = program->constant_count + xgr_fb_u32(graph, INPUTS) + xgr_fb_u32(graph, OUTPUTS);
  program->buffer_count = xgr_fb_u32(graph, BUFFERS);
  program->tensor_count = program->first_buffer + program->buffer_count + xgr_fb_u32(graph, TEMPORARIES);
  program->scalar_count = xgr_fb_u32(graph, SCALARS);
  return XGR_OK;
}

static xgr_status parse_meta(const xgr_mlx_parser* parser, xgr_fb_table meta, bool is_static, xgr_mlx_tensor* tensor) {
  const xgr_fb_vector shape = xgr_fb_vector_field(meta, 0, XGR_FB_REFERENCE);
  if (shape.count > XGR_MAX_RANK) {
    return xgr_fail(parser->error, XGR_LIMIT_EXCEEDED, "rank %u is over the limit of %d", shape.count, XGR_MAX_RANK);
  }
  XGR_TRY(xgr_mlx_parse_dtype(parser, xgr_fb_u8(meta, 1), &tensor->dtype));
  tensor->rank = shape.count;
  for (uint32_t d = 0; d < shape.count; d++) {
    const xgr_fb_table dim = xgr_fb_table_at(shape, d);
    tensor->dims[d] = xgr_fb_has(dim, 0) ? xgr_max_int(xgr_fb_i32(dim, 0), XGR_UNKNOWN) : XGR_UNKNOWN;
    if (is_static && tensor->dims[d] == XGR_UNKNOWN) {
      return xgr_fail(parser->error, XGR_INVALID_MODEL, "a constant or a mutable buffer cannot have a dynamic dim");
    }
  }
  const xgr_array array = xgr_mlx_tensor_array(tensor);
  return xgr_array_check_limits(&array, parser->error);
}

static xgr_status parse_tensors(xgr_mlx_parser* parser, xgr_fb_table graph) {
  xgr_mlx_program* program = parser->program;
  const xgr_fb_vector metas = xgr_fb_vector_field(graph, TENSOR_META, XGR_FB_REFERENCE);
  const xgr_fb_vector names = xgr_fb_vector_field(graph, NAMED_SLOTS, XGR_FB_REFERENCE);
  const uint32_t count = program->first_buffer + program->buffer_count;
  XGR_TRY(xgr_mlx_allocate(parser, count, sizeof *program->tensors, &program->tensors));
  for (uint32_t i = 0; i < count; i++) {
    const bool is_static = i < program->constant_count || i >= program->first_buffer;
    program->tensors[i].name = "";
    if (i < metas.count) {
      XGR_TRY_IN(parse_meta(parser, xgr_fb_table_at(metas, i), is_static, &program->tensors[i]), parser->error,
                 "tensor slot %u", i);
    } else if (is_static) {
      return xgr_fail(parser->error, XGR_INVALID_MODEL, "tensor slot %u has no type and shape", i);
    }
  }
  for (uint32_t i = 0; i < names.count; i++) {
    const xgr_fb_table slot = xgr_fb_table_field(xgr_fb_table_at(names, i), 1);
    const xgr_fb_string name = xgr_fb_string_field(xgr_fb_table_at(names, i), 0);
    if (xgr_fb_u8(slot, 1) == TENSOR_SLOT && xgr_fb_u32(slot, 0) < count) {
      program->tensors[xgr_fb_u32(slot, 0)].name = name.text;
      program->tensors[xgr_fb_u32(slot, 0)].name_size = name.size;
    }
  }
  return XGR_OK;
}

static xgr_status parse_argument(const xgr_mlx_parser* parser, xgr_fb_table slot, xgr_mlx_item* out) {
  const xgr_mlx_program* program = parser->program;
  const uint8_t type = xgr_fb_u8(slot, 1);
  if (type > INT_SLOT) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "it is neither a tensor nor an int");
  }
  XGR_TRY(xgr_mlx_parse_slot(parser, type == TENSOR_SLOT ? XGR_MLX_TENSOR : XGR_MLX_SCALAR, xgr_fb_u32(slot, 0), out));
  return type == INT_SLOT || (out->number < program->first_buffer + program->buffer_count &&
                              program->tensors[out->number].dtype != XGR_DTYPE_NONE)
             ? XGR_OK
             : xgr_fail(parser->error, XGR_INVALID_MODEL, "its slot has no type and shape");
}

static xgr_status parse_arguments(xgr_mlx_parser* parser, xgr_fb_table graph, uint32_t id, const char* name,
                                  xgr_mlx_field* out) {
  const xgr_fb_vector slots = xgr_fb_vector_field(graph, id, XGR_FB_REFERENCE);
  xgr_mlx_item* items = NULL;
  XGR_TRY(xgr_mlx_allocate(parser, slots.count, sizeof *items, &items));
  *out = (xgr_mlx_field){.name = name, .is_list = true, .count = slots.count, .items = items};
  for (uint32_t i = 0; i < slots.count; i++) {
    XGR_TRY_IN(parse_argument(parser, xgr_fb_table_at(slots, i), &items[i]), parser->error, "entry %u of the %s", i,
               name);
  }
  return XGR_OK;
}

static xgr_status parse_chains(xgr_mlx_parser* parser, xgr_fb_table graph) {
  xgr_mlx_program* program = parser->program;
  parser->stored_chains = xgr_fb_vector_field(graph, CHAINS, XGR_FB_REFERENCE);
  program->chain_count = parser->stored_chains.count;
  program->main_chain = xgr_fb_u32(graph, MAIN_CHAIN);
  program->init_chain =
      xgr_fb_has(graph, INIT_CHAIN) && xgr_fb_i32(graph, INIT_CHAIN) >= 0 ? xgr_fb_i32(graph, INIT_CHAIN) : -1;
  XGR_TRY(xgr_mlx_allocate(parser, program->chain_count, sizeof *parser->chains, &parser->chains));
  program->chains = parser->chains;
  parser->is_in_init = true;
  XGR_TRY(program->init_chain >= 0 ? xgr_mlx_parse_chain(parser, (uint32_t)program->init_chain, 0) : XGR_OK);
  parser->is_in_init = false;
  return xgr_mlx_parse_chain(parser, program->main_chain, 0);
}

static xgr_status parse_graph(xgr_mlx_parser* parser, xgr_fb_table graph) {
  const xgr_fb_string version = xgr_fb_string_field(graph, VERSION);
  if (version.size > 0 && !xgr_fb_string_is(version, "1")) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "it has version '%.*s', and xgr reads 1", XGR_FB_TEXT(version));
  }
  if (xgr_fb_unknown_field(graph, GRAPH_FIELD_COUNT) >= 0) {
    return xgr_fail(parser->error, XGR_UNSUPPORTED, "its graph has the unknown field %d",
                    xgr_fb_unknown_field(graph, GRAPH_FIELD_COUNT));
  }
  XGR_TRY(parse_counts(parser, graph));
  XGR_TRY(parse_tensors(parser, graph));
  XGR_TRY(parse_arguments(parser, graph, INPUT_MAP, "inputs", &parser->program->inputs));
  XGR_TRY(parse_arguments(parser, graph, OUTPUT_MAP, "outputs", &parser->program->outputs));
  return parse_chains(parser, graph);
}

xgr_status xgr_mlx_parse(xgr_bytes payload, xgr_region* region, xgr_mlx_program* out_program, xgr_error* error) {
  const uint64_t end = xgr_bytes_uint(payload, DATA_OFFSET_AT, sizeof(uint64_t));
  if (!xgr_is_mlx_payload(payload) || end <= HEADER_SIZE || end > payload.size) {
    return xgr_fail(error, XGR_INVALID_MODEL, "its %zu bytes are cut short, or do not start with an MLX0 header",
                    payload.size);
  }
  *out_program = (xgr_mlx_program){0};
  xgr_fb_reader reader;
  xgr_mlx_parser parser = {
      .program = out_program, .region = region, .error = error, .entries_left = ENTRIES_PER_BYTE * payload.size};
  const xgr_status status =
      parse_graph(&parser, xgr_fb_root(&reader, (xgr_bytes){payload.data + HEADER_SIZE, (size_t)end - HEADER_SIZE}));
  XGR_TRY(xgr_fb_check(&reader, "the payload", error));
  return status;
}

xgr_status xgr_mlx_find_constants(xgr_mlx_program* program, const xgr_named_data* named_data, xgr_error* error) {
  for (uint32_t i = 0; i < program->constant_count; i++) {
    xgr_mlx_tensor* tensor = &program->tensors[i];
    const xgr_fb_string key = {tensor->name, tensor->name_size};
    const xgr_array array = xgr_mlx_tensor_array(tensor);
    xgr_bytes bytes;
    XGR_TRY(named_data->find(named_data->context, key, &bytes, error));
    if (bytes.size < xgr_array_size(&array)) {
      return xgr_fail(error, XGR_INVALID_MODEL, "the constant '%.*s' has %zu bytes, but %s%s needs %zu",
                      XGR_FB_TEXT(key), bytes.size, xgr_dtype_name(array.dtype), xgr_shape_text(&array.shape).text,
                      xgr_array_size(&array));
    }
    tensor->data = bytes.data;
    tensor->data_size = bytes.size;
  }
  return XGR_OK;
}
