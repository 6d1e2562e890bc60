#include "ir/builder.h"

#include <string.h>

static xgr_status null_argument(xgr_error* error) {
  return xgr_fail(error, XGR_INVALID_ARGUMENT, "the graph, an array with a count, or the place for the result is NULL");
}

/* Points `type` at `storage`, which gets the fields that our version has, less any scales that its kind ignores. */
static xgr_status read_quantization(xgr_type* type, xgr_quantization* storage, xgr_error* error) {
  if (type->quantization == NULL) {
    return XGR_OK;
  }
  XGR_TRY(xgr_read_sized(type->quantization, storage, sizeof *storage, "xgr_quantization", error));
  if (storage->kind == XGR_QUANTIZED_IN_FORMAT) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%d is not a kind of quantisation", (int)storage->kind);
  }
  if (storage->kind == XGR_QUANTIZED_PER_TENSOR || storage->kind == XGR_QUANTIZED_PER_ROW) {
    storage->scales = NULL;
    storage->scale_count = 0;
  }
  type->quantization = storage;
  return XGR_OK;
}

static xgr_status find_symbol(xgr_graph* graph, const char* name, uint16_t* out_symbol, xgr_error* error) {
  size_t index = 0;
  while (index < graph->symbols.count && strcmp(graph->symbols.items[index], name) != 0) {
    index++;
  }
  if (index >= XGR_MAX_DIM_NAMES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the graph has more dim names than the limit of %u", XGR_MAX_DIM_NAMES);
  }
  if (index == graph->symbols.count) {
    const char* copy = xgr_region_copy_string(&graph->region, name, strlen(name));
    if (copy == NULL || !XGR_VECTOR_PUSH(xgr_graph_allocator(graph), &graph->symbols, copy)) {
      return xgr_out_of_memory(error);
    }
  }
  *out_symbol = (uint16_t)(index + 1);
  return XGR_OK;
}

xgr_status xgr_graph_add_input(xgr_graph* graph, xgr_type type, const xgr_dim* dims, size_t rank,
                               xgr_value_id* out_value, xgr_error* error) {
  if (graph == NULL || out_value == NULL || (dims == NULL && rank > 0)) {
    return null_argument(error);
  }
  if (rank > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "rank %zu is over the limit of %d", rank, XGR_MAX_RANK);
  }
  xgr_quantization quantization;
  XGR_TRY(read_quantization(&type, &quantization, error));
  xgr_port port = xgr_port_make(&(xgr_shape){.rank = (uint32_t)rank}, false);
  for (size_t i = 0; i < rank; i++) {
    port.min_dims[i] = dims[i].min;
    port.max_dims[i] = dims[i].max;
    if (dims[i].name != NULL) {
      XGR_TRY(find_symbol(graph, dims[i].name, &port.symbols[i], error));
    }
  }
  XGR_TRY_IN(xgr_graph_append_input(graph, type, &port, out_value, error), error, "input %zu", graph->inputs.count);
  return XGR_OK;
}

xgr_status xgr_graph_add_constant(xgr_graph* graph, const xgr_tensor* tensor, const xgr_quantization* quantization,
                                  bool borrow, xgr_value_id* out_value, xgr_error* error) {
  if (graph == NULL || tensor == NULL || out_value == NULL) {
    return null_argument(error);
  }
  xgr_constant constant = {
      .type = {tensor->dtype, quantization}, .bytes = {tensor->data, tensor->size}, .borrow = borrow};
  xgr_quantization storage;
  XGR_TRY(read_quantization(&constant.type, &storage, error));
  XGR_TRY(xgr_shape_from_dims(tensor->dims, tensor->rank, &constant.shape, error));
  for (size_t i = 0; tensor->dim_order != NULL && i < tensor->rank; i++) {
    if (tensor->dim_order[i] != i) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "a constant must be contiguous; add a transpose after it instead");
    }
  }
  return xgr_graph_append_constant(graph, &constant, out_value, error);
}

xgr_status xgr_graph_add_output(xgr_graph* graph, xgr_value_id value, xgr_error* error) {
  if (graph == NULL) {
    return null_argument(error);
  }
  xgr_port port =
      value < graph->values.count ? xgr_port_make(&xgr_graph_array(graph, value)->shape, true) : (xgr_port){0};
  port.value = value;
  return xgr_graph_append_output(graph, &port, error);
}

static xgr_status set_field(const xgr_field* field, const xgr_attribute* attribute, void* base, xgr_error* error) {
  void* member = (char*)base + field->offset;
  if (field->type == XGR_FIELD_INTS) {
    if (attribute->count > XGR_MAX_RANK || (attribute->count > 0 && attribute->ints == NULL)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "\"%s\" takes up to %d integers", field->name, XGR_MAX_RANK);
    }
    xgr_ints* list = member;
    list->count = (uint32_t)attribute->count;
    for (size_t i = 0; i < attribute->count; i++) {
      list->values[i] = attribute->ints[i];
    }
    return XGR_OK;
  }
  const bool is_real = field->type == XGR_FIELD_REAL;
  if (attribute->count != 1 || (attribute->ints == NULL && !(is_real && attribute->reals != NULL))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "\"%s\" takes one %s", field->name, is_real ? "number" : "integer");
  }
  if (is_real) {
    *(double*)member = attribute->reals != NULL ? attribute->reals[0] : (double)attribute->ints[0];
  } else if (field->type == XGR_FIELD_BOOL) {
    *(bool*)member = attribute->ints[0] != 0;
  } else {
    *(int64_t*)member = attribute->ints[0];
  }
  return XGR_OK;
}

static const xgr_field* find_field(const xgr_field* fields, size_t count, const char* name) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(fields[i].name, name) == 0) {
      return &fields[i];
    }
  }
  return NULL;
}

static xgr_status set_attribute(const xgr_op* op, const xgr_attribute* attribute, void* params, xgr_range* range,
                                xgr_error* error) {
  static const xgr_field range_fields[] = {XGR_FIELD(xgr_range, min, REAL), XGR_FIELD(xgr_range, max, REAL)};
  const char* name = attribute->name != NULL ? attribute->name : "";
  const xgr_field* field = find_field(op->fields, op->field_count, name);
  if (field != NULL) {
    return set_field(field, attribute, params, error);
  }
  field = find_field(range_fields, 2, name);
  return field != NULL ? set_field(field, attribute, range, error)
                       : xgr_fail(error, XGR_INVALID_ARGUMENT, "there is no attribute \"%s\"", name);
}

static xgr_status add_with_options(xgr_graph* graph, xgr_node_spec spec, const xgr_node_options* options, void* params,
                                   xgr_type* types, xgr_value_id* out_values, xgr_error* error) {
  xgr_range range = XGR_FULL_RANGE;
  for (size_t i = 0; i < options->attribute_count; i++) {
    XGR_TRY_IN(set_attribute(spec.op, &options->attributes[i], params, &range, error), error, "%s", spec.op->name);
  }
  xgr_quantization quantization;
  types[0] = options->output_type;
  XGR_TRY(read_quantization(&types[0], &quantization, error));
  spec.params = params;
  spec.range = &range;
  spec.output_types = types;
  return xgr_graph_append_node(graph, &spec, out_values, error);
}

xgr_status xgr_graph_add_node_of(xgr_graph* graph, const xgr_op* op, const xgr_value_id* inputs, size_t input_count,
                                 const xgr_node_options* options, xgr_value_id* out_values, size_t output_count,
                                 xgr_error* error) {
  xgr_node_options known;
  XGR_TRY(xgr_read_sized(options, &known, sizeof known, "xgr_node_options", error));
  if (graph == NULL || out_values == NULL || (inputs == NULL && input_count > 0) ||
      (known.attributes == NULL && known.attribute_count > 0)) {
    return null_argument(error);
  }
  if (output_count == 0 || output_count > XGR_MAX_NODE_ARITY) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s cannot have %zu outputs", op->name, output_count);
  }
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  void* params = xgr_allocate(allocator, op->params_size, 1);
  xgr_type* types = xgr_allocate(allocator, output_count, sizeof *types);
  const xgr_node_spec spec = {.op = op, .inputs = inputs, .input_count = input_count, .output_count = output_count};
  const xgr_status status = params != NULL && types != NULL
                                ? add_with_options(graph, spec, &known, params, types, out_values, error)
                                : xgr_out_of_memory(error);
  xgr_free(allocator, params);
  xgr_free(allocator, types);
  return status;
}
