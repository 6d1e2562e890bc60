#include "ir/graph.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"

xgr_status xgr_graph_create(const xgr_allocator* allocator, xgr_graph** out_graph, xgr_error* error) {
  if (out_graph == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "out_graph is NULL");
  }
  const xgr_allocator chosen = allocator != NULL ? *allocator : (xgr_allocator){0};
  *out_graph = xgr_allocate(chosen, 1, sizeof **out_graph);
  if (*out_graph == NULL) {
    return xgr_out_of_memory(error);
  }
  (*out_graph)->region.allocator = chosen;
  return XGR_OK;
}

void xgr_graph_destroy(xgr_graph* graph) {
  if (graph == NULL) {
    return;
  }
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_region_free(&graph->region);
  for (size_t i = 0; i < graph->blocks.count; i++) {
    xgr_block_free(allocator, &graph->blocks.items[i]);
  }
  xgr_free(allocator, graph->blocks.items);
  xgr_free(allocator, graph->values.items);
  xgr_free(allocator, graph->nodes.items);
  xgr_free(allocator, graph->inputs.items);
  xgr_free(allocator, graph->outputs.items);
  xgr_free(allocator, graph->states.items);
  xgr_free(allocator, graph->symbols.items);
  xgr_free(allocator, graph);
}

static xgr_status reserve_values(xgr_graph* graph, size_t more, xgr_error* error) {
  if (graph->values.count + more > XGR_MAX_VALUES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the graph has more values than the limit of %u", XGR_MAX_VALUES);
  }
  return XGR_VECTOR_RESERVE(xgr_graph_allocator(graph), &graph->values, graph->values.count + more)
             ? XGR_OK
             : xgr_out_of_memory(error);
}

static xgr_status append_value(xgr_graph* graph, xgr_value value, xgr_value_id* out_value, xgr_error* error) {
  XGR_TRY(reserve_values(graph, 1, error));
  *out_value = (xgr_value_id)graph->values.count;
  graph->values.items[graph->values.count++] = value;
  return XGR_OK;
}

/* Checks the array, and points it at a copy of its quantisation in the graph. */
static xgr_status adopt_type(xgr_graph* graph, xgr_array* array, bool borrow_scales, xgr_error* error) {
  if (xgr_traits(array->dtype)->category == XGR_CLASS_NONE) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%d is not an element type", (int)array->dtype);
  }
  if (array->dtype == XGR_UINT4 && (!array->is_constant || array->shape.rank == 0)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "only constants of rank 1 or more can be uint4");
  }
  XGR_TRY(xgr_array_check_limits(array, error));
  if (array->quantization == NULL) {
    return XGR_OK;
  }
  const size_t size = xgr_array_storage(array) != NULL ? sizeof(xgr_storage) : sizeof(xgr_quantization);
  xgr_quantization* copy = xgr_region_copy(&graph->region, array->quantization, size);
  if (copy == NULL) {
    return xgr_out_of_memory(error);
  }
  array->quantization = copy;
  if (copy->scale_count > (size_t)xgr_max_int(xgr_array_count(array), XGR_MAX_DIM)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shape %s cannot have %zu scales", xgr_shape_text(&array->shape).text,
                    copy->scale_count);
  }
  const size_t scale_size = xgr_max_size(xgr_dtype_size(copy->scales_dtype), 1);
  if (copy->scales != NULL && (!borrow_scales || (uintptr_t)copy->scales % scale_size != 0)) {
    copy->scales = xgr_region_copy(&graph->region, copy->scales, copy->scale_count * scale_size);
    if (copy->scales == NULL) {
      return xgr_out_of_memory(error);
    }
  }
  return xgr_array_check_quantization(array, error);
}

static xgr_status check_port(const xgr_port* port, xgr_type type, xgr_error* error) {
  if (!xgr_is_dim_order(port->dim_order, port->rank)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the dim order is not a permutation of %u dims", port->rank);
  }
  for (uint32_t i = 0; i < port->rank; i++) {
    if (port->min_dims[i] < 0 || (port->max_dims[i] != XGR_UNKNOWN && port->max_dims[i] < port->min_dims[i])) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u cannot go from %" PRId64 " to %" PRId64, i,
                      port->min_dims[i], port->max_dims[i]);
    }
  }
  if (type.dtype == XGR_UINT4 || (type.quantization != NULL && type.quantization->kind != XGR_QUANTIZED_PER_TENSOR)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "an input or output cannot be %s", xgr_type_text(type).text);
  }
  return XGR_OK;
}

xgr_status xgr_graph_append_input(xgr_graph* graph, xgr_type type, const xgr_port* port, xgr_value_id* out_value,
                                  xgr_error* error) {
  XGR_TRY(check_port(port, type, error));
  xgr_shape logical = {.rank = port->rank};
  for (uint32_t i = 0; i < port->rank; i++) {
    logical.dims[i] = port->min_dims[i] == port->max_dims[i] ? port->max_dims[i] : XGR_UNKNOWN;
  }
  const xgr_shape shape = xgr_port_memory_shape(port, &logical);
  xgr_value value = {XGR_VALUE_INPUT, (uint32_t)graph->inputs.count, xgr_array_make(type.dtype, &shape, NULL)};
  value.array.quantization = type.quantization;
  XGR_TRY(adopt_type(graph, &value.array, false, error));
  if (!XGR_VECTOR_RESERVE(xgr_graph_allocator(graph), &graph->inputs, graph->inputs.count + 1)) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(append_value(graph, value, out_value, error));
  graph->inputs.items[graph->inputs.count] = *port;
  graph->inputs.items[graph->inputs.count++].value = *out_value;
  return XGR_OK;
}

xgr_status xgr_graph_append_output(xgr_graph* graph, const xgr_port* port, xgr_error* error) {
  if (port->kind != XGR_PORT_NONE) {
    if (port->value >= graph->values.count) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the output is value %u, which does not exist", port->value);
    }
    const xgr_array* array = xgr_graph_array(graph, port->value);
    if (array->shape.rank != port->rank) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the output has rank %u, but is declared with %u", array->shape.rank,
                      port->rank);
    }
    XGR_TRY(check_port(port, xgr_array_type(array), error));
  }
  xgr_port added = port->kind != XGR_PORT_NONE ? *port : (xgr_port){.value = XGR_NO_VALUE, .kind = XGR_PORT_NONE};
  return XGR_VECTOR_PUSH(xgr_graph_allocator(graph), &graph->outputs, added) ? XGR_OK : xgr_out_of_memory(error);
}

xgr_status xgr_graph_append_state(xgr_graph* graph, const xgr_array* like, xgr_state* state, xgr_error* error) {
  xgr_value value = {XGR_VALUE_STATE, (uint32_t)graph->states.count, xgr_array_make(like->dtype, &like->shape, NULL)};
  XGR_TRY(adopt_type(graph, &value.array, false, error));
  XGR_TRY(append_value(graph, value, &state->value, error));
  state->update = XGR_NO_VALUE;
  return XGR_VECTOR_PUSH(xgr_graph_allocator(graph), &graph->states, *state) ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_value constant_like(const xgr_array* like, uint32_t block, void* data) {
  xgr_value value = {XGR_VALUE_CONSTANT, block, xgr_array_make(like->dtype, &like->shape, data)};
  value.array.quantization = like->quantization;
  value.array.is_constant = true;
  value.array.is_borrowed = block == XGR_BORROWED;
  return value;
}

static xgr_status append_block(xgr_graph* graph, size_t size, void** out_data, xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_block block = {0};
  if (!xgr_block_reserve(allocator, &block, size) || !XGR_VECTOR_PUSH(allocator, &graph->blocks, block)) {
    xgr_block_free(allocator, &block);
    return xgr_out_of_memory(error);
  }
  *out_data = block.data;
  return XGR_OK;
}

xgr_status xgr_graph_append_blank(xgr_graph* graph, const xgr_array* like, xgr_value_id* out_value, void** out_data,
                                  xgr_error* error) {
  XGR_TRY(append_block(graph, xgr_array_size(like), out_data, error));
  return append_value(graph, constant_like(like, (uint32_t)graph->blocks.count - 1, *out_data), out_value, error);
}

xgr_status xgr_graph_own_constant(xgr_graph* graph, xgr_value_id id, xgr_error* error) {
  if (id == XGR_NO_VALUE || !graph->values.items[id].array.is_borrowed) {
    return XGR_OK;
  }
  xgr_value* value = &graph->values.items[id];
  void* data = NULL;
  XGR_TRY(append_block(graph, xgr_array_size(&value->array), &data, error));
  value->array.data = memcpy(data, value->array.data, xgr_array_size(&value->array));
  value->array.is_borrowed = false;
  value->source = (uint32_t)graph->blocks.count - 1;
  return XGR_OK;
}

xgr_status xgr_graph_append_alias(xgr_graph* graph, const xgr_array* like, xgr_value_id base, xgr_value_id* out_value,
                                  xgr_error* error) {
  const xgr_value* owner = &graph->values.items[base];
  xgr_value value = constant_like(like, owner->source, owner->array.data);
  value.array.identity = owner->array.identity;
  return append_value(graph, value, out_value, error);
}

xgr_status xgr_graph_append_constant(xgr_graph* graph, const xgr_constant* constant, xgr_value_id* out_value,
                                     xgr_error* error) {
  const xgr_array declared = {
      .dtype = constant->type.dtype, .quantization = constant->type.quantization, .shape = constant->shape};
  if (!xgr_shape_is_known(&declared.shape)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a constant cannot have shape %s",
                    xgr_shape_text(&declared.shape).text);
  }
  xgr_value value = constant_like(&declared, XGR_BORROWED, (void*)constant->bytes.data);
  XGR_TRY(adopt_type(graph, &value.array, constant->borrow, error));
  const size_t size = xgr_array_size(&value.array);
  if (constant->bytes.size < size || (size > 0 && constant->bytes.data == NULL)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a constant %s%s needs %zu bytes, but has %zu",
                    xgr_dtype_name(declared.dtype), xgr_shape_text(&declared.shape).text, size,
                    constant->bytes.data != NULL ? constant->bytes.size : 0);
  }
  const size_t alignment = xgr_max_size(xgr_min_size(xgr_dtype_size(declared.dtype), sizeof(double)), 1);
  if (constant->borrow && size > 0 && (uintptr_t)constant->bytes.data % alignment == 0) {
    XGR_TRY(append_value(graph, value, out_value, error));
  } else {
    void* data = NULL;
    XGR_TRY(xgr_graph_append_blank(graph, &value.array, out_value, &data, error));
    if (size > 0) {
      memcpy(data, constant->bytes.data, size);
    }
  }
  graph->values.items[*out_value].array.identity = constant->identity;
  return XGR_OK;
}

/* An input is checked in a run through its port. `shape` is in memory order. */
static xgr_status narrow_port(xgr_port* port, const xgr_shape* shape, xgr_error* error) {
  xgr_port narrow = *port;
  for (uint32_t i = 0; i < shape->rank; i++) {
    const uint8_t axis = port->dim_order[i];
    const int64_t dim = shape->dims[i];
    if (dim == XGR_UNKNOWN) {
      continue;
    }
    if (dim < port->min_dims[axis] || (port->max_dims[axis] != XGR_UNKNOWN && dim > port->max_dims[axis])) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of an input must be %" PRId64 ", which its bounds rule out",
                      axis, dim);
    }
    narrow.min_dims[axis] = narrow.max_dims[axis] = dim;
  }
  *port = narrow;
  return XGR_OK;
}

xgr_status xgr_graph_refine_shape(xgr_graph* graph, xgr_value_id value, const xgr_shape* shape, xgr_error* error) {
  xgr_array refined = *xgr_graph_array(graph, value);
  if (!xgr_shapes_may_match(&refined.shape, shape)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a tensor is declared as %s, but comes out as %s",
                    xgr_shape_text(shape).text, xgr_shape_text(&refined.shape).text);
  }
  for (uint32_t i = 0; i < shape->rank; i++) {
    refined.shape.dims[i] = xgr_max_int(refined.shape.dims[i], shape->dims[i]);
  }
  xgr_array_make_dense(&refined);
  XGR_TRY(xgr_array_check_limits(&refined, error));
  if (graph->values.items[value].kind == XGR_VALUE_INPUT) {
    XGR_TRY(narrow_port(&graph->inputs.items[graph->values.items[value].source], shape, error));
  }
  graph->values.items[value].array = refined;
  return XGR_OK;
}

xgr_status xgr_graph_call(const xgr_graph* graph, const xgr_node* node, xgr_call_frame* frame, xgr_call* out_call,
                          xgr_error* error) {
  if (!XGR_VECTOR_RESERVE(frame->allocator, &frame->operands, (size_t)node->input_count + node->output_count)) {
    return xgr_out_of_memory(error);
  }
  xgr_array** inputs = frame->operands.items;
  xgr_array** outputs = inputs + node->input_count;
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = node->inputs[i] != XGR_NO_VALUE ? &graph->values.items[node->inputs[i]].array : NULL;
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    outputs[i] = &graph->values.items[node->outputs[i]].array;
  }
  *out_call = xgr_node_call(node, inputs, outputs);
  return XGR_OK;
}

void xgr_call_frame_free(xgr_call_frame* frame) {
  xgr_free(frame->allocator, frame->operands.items);
  *frame = (xgr_call_frame){.allocator = frame->allocator};
}

static xgr_status copy_node(xgr_graph* graph, const xgr_node_spec* spec, xgr_node* out_node, xgr_error* error) {
  const xgr_op* op = spec->op;
  const size_t output_count = spec->output_count > 0 ? spec->output_count : op->output_count;
  if (spec->input_count > XGR_MAX_NODE_ARITY || output_count > XGR_MAX_NODE_ARITY) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%s has more inputs or outputs than the limit of %u", op->name,
                    XGR_MAX_NODE_ARITY);
  }
  void* params = xgr_region_allocate(&graph->region, op->params_size, 1);
  xgr_value_id* ids = xgr_region_allocate(&graph->region, spec->input_count + output_count, sizeof *ids);
  if (params == NULL || ids == NULL) {
    return xgr_out_of_memory(error);
  }
  if (spec->params != NULL) {
    memcpy(params, spec->params, op->params_size);
  }
  for (size_t i = 0; i < spec->input_count + output_count; i++) {
    ids[i] = i < spec->input_count ? spec->inputs[i] : (xgr_value_id)(graph->values.count + i - spec->input_count);
  }
  *out_node = (xgr_node){.op = op,
                         .params = params,
                         .range = spec->range != NULL ? *spec->range : XGR_FULL_RANGE,
                         .input_count = (uint32_t)spec->input_count,
                         .output_count = (uint32_t)output_count,
                         .inputs = ids,
                         .outputs = ids + spec->input_count,
                         .provenance = graph->provenance};
  if (out_node->provenance.exported == NULL) {
    out_node->provenance.exported = op->name;
  }
  return XGR_OK;
}

static xgr_status check_arity(const xgr_node* node, xgr_error* error) {
  const xgr_op* op = node->op;
  if (node->input_count < op->min_inputs || node->input_count > op->max_inputs) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s takes %u to %u inputs, not %u", op->name, op->min_inputs,
                    op->max_inputs, node->input_count);
  }
  if (op->output_count != 0 ? node->output_count != op->output_count : node->output_count == 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s cannot have %u outputs", op->name, node->output_count);
  }
  return XGR_OK;
}

static xgr_status check_params(const xgr_node* node, xgr_error* error) {
  const xgr_op* op = node->op;
  if (isnan(node->range.min) || isnan(node->range.max)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has NaN in its range", op->name);
  }
  if ((op->flags & XGR_OP_CLAMPS) == 0 && !xgr_range_is_full(node->range)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s does not clamp, so it takes no range", op->name);
  }
  for (size_t i = 0; i < op->field_count; i++) {
    const xgr_field* field = &op->fields[i];
    const void* member = (const char*)node->params + field->offset;
    if (field->type == XGR_FIELD_INTS && ((const xgr_ints*)member)->count > XGR_MAX_RANK) {
      return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%s: %s has more entries than the limit of %d", op->name, field->name,
                      XGR_MAX_RANK);
    }
  }
  return XGR_OK;
}

xgr_status xgr_node_check_form(const xgr_node* node, size_t value_count, xgr_error* error) {
  XGR_TRY(check_arity(node, error));
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] == XGR_NO_VALUE && i < node->op->min_inputs) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s needs its input %u", node->op->name, i);
    }
    if (node->inputs[i] != XGR_NO_VALUE && node->inputs[i] >= value_count) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s: input %u is value %u, which does not exist", node->op->name, i,
                      node->inputs[i]);
    }
  }
  return check_params(node, error);
}

/* Fills in the values just past the end of the graph's. */
static xgr_status infer_outputs(xgr_graph* graph, const xgr_node* node, const xgr_type* types, xgr_error* error) {
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_type type = types != NULL ? types[i] : (xgr_type){0};
    graph->values.items[node->outputs[i]] = (xgr_value){
        XGR_VALUE_COMPUTED, (uint32_t)graph->nodes.count, {.dtype = type.dtype, .quantization = type.quantization}};
  }
  xgr_call_frame frame = {.allocator = xgr_graph_allocator(graph)};
  xgr_call call;
  xgr_status status = xgr_graph_call(graph, node, &frame, &call, error);
  if (status == XGR_OK) {
    status = xgr_call_infer(&call, error);
  }
  xgr_call_frame_free(&frame);
  XGR_TRY(status);
  for (uint32_t i = 0; i < node->output_count; i++) {
    XGR_TRY(adopt_type(graph, &graph->values.items[node->outputs[i]].array, false, error));
  }
  return XGR_OK;
}

xgr_status xgr_graph_append_node(xgr_graph* graph, const xgr_node_spec* spec, xgr_value_id* out_values,
                                 xgr_error* error) {
  if (graph->nodes.count >= XGR_MAX_NODES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the graph has more nodes than the limit of %u", XGR_MAX_NODES);
  }
  xgr_node node;
  XGR_TRY(copy_node(graph, spec, &node, error));
  XGR_TRY(xgr_node_check_form(&node, graph->values.count, error));
  XGR_TRY(reserve_values(graph, node.output_count, error));
  const xgr_status status = infer_outputs(graph, &node, spec->output_types, error);
  if (status != XGR_OK && graph->provenance.exported == NULL) {
    xgr_error_prefix(error, "%s", node.op->name); /* Otherwise whoever has set the name gives it. */
  }
  XGR_TRY(status);
  if (!XGR_VECTOR_PUSH(xgr_graph_allocator(graph), &graph->nodes, node)) {
    return xgr_out_of_memory(error);
  }
  graph->values.count += node.output_count;
  memcpy(out_values, node.outputs, node.output_count * sizeof *out_values);
  return XGR_OK;
}
