/* Parses an XNNPACK payload as a whole: its header, and how its values and nodes refer to each other. */
#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/xnnpack/parser.h"
#include "flatbuffer/xnnpack/payload.h"

enum {
  MAGIC_AT = 4,
  FLATBUFFER_OFFSET_AT = 10,
  FLATBUFFER_SIZE_AT = 14,
  CONSTANTS_OFFSET_AT = 18,
  CONSTANTS_SIZE_AT = 22,
  HEADER_SIZE = 30
};

typedef struct linker {
  xgr_payload_parser parser;
  xgr_payload* payload;
  xgr_table index_of_id;
  XGR_VECTOR(xgr_payload_value) values;
  XGR_VECTOR(xgr_payload_node) nodes;
  bool* is_written; /* For each value. */
} linker;

static xgr_status cut(xgr_bytes whole, uint64_t offset, uint64_t size, const char* what, xgr_bytes* out_part,
                      xgr_error* error) {
  if (!xgr_range_fits(offset, size, whole.size)) {
    return xgr_fail(error, XGR_INVALID_MODEL,
                    "it is damaged or cut short: its %s has %" PRIu64 " bytes at %" PRIu64 ", of %zu in all", what,
                    size, offset, whole.size);
  }
  *out_part = (xgr_bytes){whole.data + offset, (size_t)size};
  return XGR_OK;
}

static xgr_status find_flatbuffer(xgr_payload_parser* parser, xgr_bytes* out_flatbuffer) {
  const xgr_bytes whole = parser->call->payload;
  *out_flatbuffer = whole;
  parser->has_header = xgr_bytes_have_magic(whole, MAGIC_AT, "XH00");
  if (parser->has_header) {
    xgr_bytes header;
    XGR_TRY(cut(whole, 0, HEADER_SIZE, "header", &header, parser->error));
    XGR_TRY(cut(whole, xgr_bytes_uint(header, FLATBUFFER_OFFSET_AT, 4), xgr_bytes_uint(header, FLATBUFFER_SIZE_AT, 4),
                "flatbuffer", out_flatbuffer, parser->error));
    /* An empty region's offset is rounded up, and may lie past the end. */
    const uint64_t size = xgr_bytes_uint(header, CONSTANTS_SIZE_AT, 8);
    XGR_TRY(cut(whole, size > 0 ? xgr_bytes_uint(header, CONSTANTS_OFFSET_AT, 4) : 0, size, "constant region",
                &parser->constant_area, parser->error));
  }
  if (!xgr_bytes_have_magic(*out_flatbuffer, MAGIC_AT, "XN00") &&
      !xgr_bytes_have_magic(*out_flatbuffer, MAGIC_AT, "XN01")) {
    return xgr_fail(parser->error, XGR_INVALID_MODEL, "its identifier is neither XN00 nor XN01");
  }
  return XGR_OK;
}

static xgr_digest key_of_id(uint32_t id) {
  xgr_digest key = {0};
  xgr_digest_add_int(&key, id);
  return key;
}

/* From here on, the value's id names it. */
static xgr_status add_value(linker* self, const xgr_payload_value* value) {
  const bool added = xgr_table_put(&self->index_of_id, key_of_id(value->id), self->values.count) &&
                     XGR_VECTOR_PUSH(self->parser.region->allocator, &self->values, *value);
  return added ? XGR_OK : xgr_out_of_memory(self->parser.error);
}

static xgr_status add_node(linker* self, const xgr_payload_node* node) {
  return XGR_VECTOR_PUSH(self->parser.region->allocator, &self->nodes, *node) ? XGR_OK
                                                                              : xgr_out_of_memory(self->parser.error);
}

/* Spells dq_datatype out: the latest value, an input, goes through a Convert whose result takes over its id. */
static xgr_status add_dynamic_quantization(linker* self, const xgr_payload_value* input) {
  static const xgr_quantization per_row = {.struct_size = sizeof per_row, .kind = XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  const uint32_t index = (uint32_t)self->values.count;
  XGR_TRY(
      add_value(self, &(xgr_payload_value){.id = input->id, .type = {XGR_INT8, &per_row}, .bounds = input->bounds}));
  return add_node(self, &(xgr_payload_node){.tag = XGR_TAG_Convert,
                                            .input_count = 1,
                                            .output_count = 1,
                                            .inputs = {index - 1},
                                            .outputs = {index},
                                            .range = XGR_FULL_RANGE});
}

static xgr_status parse_value(linker* self, xgr_fb_table table, uint32_t argument_count) {
  xgr_payload_value value;
  bool quantize = false;
  size_t earlier = 0;
  XGR_TRY(xgr_payload_parse_value(&self->parser, table, &value, &quantize));
  if (xgr_table_find(&self->index_of_id, key_of_id(value.id), &earlier)) {
    return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "an earlier value has the id %u too", value.id);
  }
  if ((value.is_input || value.is_output) && value.argument >= argument_count) {
    return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "its external_id is %u, but num_externs is %u",
                    value.argument, argument_count);
  }
  XGR_TRY(add_value(self, &value));
  return quantize ? add_dynamic_quantization(self, &value) : XGR_OK;
}

/* Turns an id into an index. */
static xgr_status link_operand(linker* self, uint32_t* operand, bool writes) {
  size_t index = 0;
  if (!xgr_table_find(&self->index_of_id, key_of_id(*operand), &index)) {
    return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "no value has the id %u", *operand);
  }
  if (self->is_written[index] == writes) {
    return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "it %s value %u, which %s", writes ? "writes" : "reads",
                    *operand, writes ? "has its contents already" : "nothing has written yet");
  }
  self->is_written[index] = true;
  *operand = (uint32_t)index;
  return XGR_OK;
}

static xgr_status parse_node(linker* self, xgr_fb_table table) {
  xgr_payload_node node;
  XGR_TRY(xgr_payload_parse_node(&self->parser, table, &node));
  for (uint32_t i = 0; i < node.input_count + node.output_count; i++) {
    const bool writes = i >= node.input_count;
    XGR_TRY_IN(link_operand(self, writes ? &node.outputs[i - node.input_count] : &node.inputs[i], writes),
               self->parser.error, "%s", xgr_payload_tag_name(node.tag));
  }
  return add_node(self, &node);
}

static xgr_status parse_nodes(linker* self, xgr_fb_vector nodes) {
  self->is_written = xgr_allocate(self->parser.region->allocator, self->values.count, sizeof *self->is_written);
  if (self->is_written == NULL) {
    return xgr_out_of_memory(self->parser.error);
  }
  for (size_t i = 0; i < self->values.count; i++) {
    self->is_written[i] = self->values.items[i].is_input || self->values.items[i].is_constant;
  }
  for (size_t i = 0; i < self->nodes.count; i++) {
    self->is_written[self->nodes.items[i].outputs[0]] = true;
  }
  for (uint32_t i = 0; i < nodes.count; i++) {
    XGR_TRY_IN(parse_node(self, xgr_fb_table_at(nodes, i)), self->parser.error, "node %u", i);
  }
  return XGR_OK;
}

/* `owners` has, for each argument, 1 + the index of its value, or 0. */
static xgr_status list_externals(linker* self, uint32_t* owners, uint32_t argument_count) {
  xgr_payload* payload = self->payload;
  for (uint32_t i = 0; i < payload->value_count; i++) {
    const xgr_payload_value* value = &payload->values[i];
    if (!value->is_input && !value->is_output) {
      continue;
    }
    if (owners[value->argument] != 0) {
      return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "two values have the external_id %u", value->argument);
    }
    if (!self->is_written[i]) {
      return xgr_fail(self->parser.error, XGR_INVALID_MODEL, "no node writes value %u, which is an output", value->id);
    }
    owners[value->argument] = i + 1;
  }
  for (uint32_t argument = 0; argument < argument_count; argument++) {
    const uint32_t index = owners[argument] - 1;
    if (owners[argument] != 0 && payload->values[index].is_input) {
      payload->inputs.values[payload->inputs.count++] = index;
    }
    if (owners[argument] != 0 && payload->values[index].is_output) {
      payload->outputs.values[payload->outputs.count++] = index;
    }
  }
  return XGR_OK;
}

static bool has_pad_that_quantizes(const xgr_payload* payload) {
  for (uint32_t i = 0; i < payload->node_count; i++) {
    const xgr_payload_node* node = &payload->nodes[i];
    if (node->tag == XGR_TAG_StaticConstantPad && payload->values[node->inputs[0]].type.quantization == NULL &&
        payload->values[node->outputs[0]].type.quantization != NULL) {
      return true;
    }
  }
  return false;
}

/* ExecuTorch 1.6 quantises a pad that follows a dequantisation, and then fails to declare its result as an output. The
 * host would go on with whatever that argument's memory held.
 *
 * Inputs come first and the last argument is an output, so a gap between the inputs and the outputs may be either: an
 * input that nothing uses, unless such a pad is there. */
static xgr_status check_no_output_is_lost(const xgr_payload* payload, const uint32_t* owners, uint32_t argument_count,
                                          xgr_error* error) {
  const xgr_payload_externals* inputs = &payload->inputs;
  const bool has_suspect = has_pad_that_quantizes(payload);
  const uint32_t first = inputs->count > 0 ? payload->values[inputs->values[inputs->count - 1]].argument + 1 : 0;
  bool follows_output = false;
  for (uint32_t argument = first; argument < argument_count; argument++) {
    if (owners[argument] == 0 && (has_suspect || follows_output || argument + 1 == argument_count)) {
      return xgr_fail(error, XGR_INVALID_MODEL, "no node writes argument %u, which is an output%s", argument,
                      has_suspect ? ". The exporter loses a pad of a quantised tensor that ends a delegate: export "
                                    "without ConstantPadConfig in the partitioner"
                                  : "");
    }
    follows_output |= owners[argument] != 0;
  }
  return XGR_OK;
}

static xgr_status finish(linker* self, uint32_t argument_count) {
  xgr_region* region = self->parser.region;
  xgr_payload* payload = self->payload;
  *payload = (xgr_payload){
      .values = xgr_region_copy(region, self->values.items, self->values.count * sizeof *payload->values),
      .value_count = (uint32_t)self->values.count,
      .nodes = xgr_region_copy(region, self->nodes.items, self->nodes.count * sizeof *payload->nodes),
      .node_count = (uint32_t)self->nodes.count,
      .inputs.values = xgr_region_allocate(region, argument_count, sizeof(uint32_t)),
      .outputs.values = xgr_region_allocate(region, argument_count, sizeof(uint32_t)),
  };
  uint32_t* owners = xgr_region_allocate(region, argument_count, sizeof *owners);
  if (payload->values == NULL || payload->nodes == NULL || payload->inputs.values == NULL ||
      payload->outputs.values == NULL || owners == NULL) {
    return xgr_out_of_memory(self->parser.error);
  }
  XGR_TRY(list_externals(self, owners, argument_count));
  return check_no_output_is_lost(payload, owners, argument_count, self->parser.error);
}

static xgr_status check_count(uint32_t count, uint32_t limit, const char* what, xgr_error* error) {
  return count <= limit ? XGR_OK
                        : xgr_fail(error, XGR_LIMIT_EXCEEDED, "%u %s are over the limit of %u", count, what, limit);
}

static xgr_status parse_graph(linker* self) {
  xgr_payload_parser* parser = &self->parser;
  xgr_bytes flatbuffer;
  XGR_TRY(find_flatbuffer(parser, &flatbuffer));
  const xgr_fb_table graph = xgr_fb_root(&parser->reader, flatbuffer);
  XGR_TRY(xgr_payload_check_table(parser, graph, XGR_TABLE_Graph));
  parser->constants = xgr_fb_vector_field(
      graph, parser->has_header ? XGR_Graph_constant_data : XGR_Graph_constant_buffer, XGR_FB_REFERENCE);
  const xgr_fb_vector values = xgr_fb_vector_field(graph, XGR_Graph_xvalues, XGR_FB_REFERENCE);
  const xgr_fb_vector nodes = xgr_fb_vector_field(graph, XGR_Graph_xnodes, XGR_FB_REFERENCE);
  const uint32_t argument_count = xgr_fb_u32(graph, XGR_Graph_num_externs);
  XGR_TRY(check_count(values.count, XGR_MAX_VALUES, "values", parser->error));
  XGR_TRY(check_count(nodes.count, XGR_MAX_NODES, "nodes", parser->error));
  XGR_TRY(check_count(argument_count, XGR_MAX_NODE_ARITY, "arguments", parser->error));
  for (uint32_t i = 0; i < values.count; i++) {
    XGR_TRY_IN(parse_value(self, xgr_fb_table_at(values, i), argument_count), parser->error, "value %u", i);
  }
  XGR_TRY(parse_nodes(self, nodes));
  return finish(self, argument_count);
}

xgr_status xgr_payload_parse(const xgr_delegate_call* call, xgr_region* region, xgr_payload* out_payload,
                             xgr_error* error) {
  linker self = {.parser = {.call = call, .region = region, .error = error},
                 .payload = out_payload,
                 .index_of_id = {.allocator = region->allocator}};
  const xgr_status status = parse_graph(&self);
  xgr_table_free(&self.index_of_id);
  xgr_free(region->allocator, self.values.items);
  xgr_free(region->allocator, self.nodes.items);
  xgr_free(region->allocator, self.is_written);
  /* Damage explains whatever else went wrong. */
  XGR_TRY(xgr_fb_check(&self.parser.reader, "it", error));
  return status;
}
