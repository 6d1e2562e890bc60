#include "flatbuffer/native/method.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/native/fields.h"
#include "flatbuffer/native/nodes.h"
#include "operators/compose/compose.h"

enum { LONGEST_PORT_NAME = 64 };

typedef struct buffer {
  xgr_native_value* tensor;
  xgr_value_id at_start;
  size_t state;
  bool is_listed; /* Among the outputs. */
} buffer;

typedef struct decoder {
  xgr_fb_table method;
  const xgr_delegate_call* call;
  xgr_native_scope scope;
  xgr_error* error;
  XGR_VECTOR(buffer) buffers;
  xgr_table buffer_index; /* By full name. */
  uint32_t next_argument;
} decoder;

static xgr_fb_vector list_of(xgr_fb_table table, uint32_t field) {
  return xgr_fb_vector_field(table, field, XGR_FB_REFERENCE);
}

/* Constants and buffers. */

/* An earlier delegate of the method may have added it. Each sees what it held when the run began. */
static xgr_status find_state(decoder* self, const xgr_array* like, xgr_state* state, size_t* out_index) {
  xgr_graph* graph = self->scope.emitter.graph;
  XGR_TRY(xgr_native_count_items(&self->scope, graph->states.count / 16));
  for (*out_index = 0; *out_index < graph->states.count; ++*out_index) {
    if (xgr_digests_equal(graph->states.items[*out_index].key, state->key)) {
      return XGR_OK;
    }
  }
  return xgr_graph_append_state(graph, like, state, self->error);
}

static xgr_status add_buffer(decoder* self, xgr_native_value* tensor, xgr_fb_string name, bool has_contents) {
  xgr_emitter* emitter = &self->scope.emitter;
  if (self->call != NULL && self->call->graph != self->call->root) {
    return xgr_fail(self->error, XGR_UNSUPPORTED, "it changes, but the delegate is within a cond, a map or a scan");
  }
  xgr_native_meta meta;
  XGR_TRY(xgr_native_describe(&self->scope, tensor, &meta));
  const xgr_dim_order contiguous = xgr_dim_order_contiguous();
  if (!meta.tensor.is_static || (has_contents && !xgr_dim_orders_agree(&meta.known, &meta.tensor.order, &contiguous))) {
    return xgr_fail(self->error, XGR_UNSUPPORTED, "it changes, but is not contiguous and of one shape");
  }
  xgr_state state = {.key = xgr_native_digest(name), .sharing = XGR_SHARED_BY_NAME};
  XGR_TRY(has_contents ? xgr_native_find_contents(self->scope.data, name, &meta, &state.initial, self->error) : XGR_OK);
  buffer added = {.tensor = tensor};
  XGR_TRY(find_state(self, &(xgr_array){.dtype = meta.tensor.dtype, .shape = meta.known}, &state, &added.state));
  added.at_start = emitter->graph->states.items[added.state].value;
  XGR_TRY(xgr_native_assign(&self->scope, tensor, added.at_start));
  return XGR_VECTOR_PUSH(self->buffer_index.allocator, &self->buffers, added) &&
                 xgr_table_put(&self->buffer_index, state.key, self->buffers.count - 1)
             ? XGR_OK
             : xgr_out_of_memory(self->error);
}

static xgr_status add_constant(decoder* self, xgr_fb_table table) {
  xgr_native_value* tensor = NULL;
  XGR_TRY(xgr_native_declare(&self->scope, xgr_fb_string_field(table, NPTG_NamedTensorRef_name), &tensor));
  tensor->meta = xgr_fb_table_field(table, NPTG_NamedTensorRef_meta);
  tensor->key = xgr_fb_string_field(table, NPTG_NamedTensorRef_data_key);
  size_t unused = 0;
  tensor->is_constant = !xgr_table_find(self->scope.data->changed_buffers, xgr_native_digest(tensor->key), &unused);
  XGR_TRY_IN(tensor->is_constant ? XGR_OK : add_buffer(self, tensor, tensor->key, true), self->error, "buffer '%.*s'",
             XGR_FB_TEXT(tensor->key));
  return XGR_OK;
}

static xgr_status add_constants_and_buffers(decoder* self) {
  const xgr_fb_vector constants = list_of(self->method, NPTG_Method_constants);
  for (uint32_t i = 0; i < constants.count; i++) {
    XGR_TRY(add_constant(self, xgr_fb_table_at(constants, i)));
  }
  const xgr_fb_vector buffers = list_of(self->method, NPTG_Method_mutable_buffers);
  for (uint32_t i = 0; i < buffers.count; i++) {
    const xgr_fb_table table = xgr_fb_table_at(buffers, i);
    const xgr_fb_string name = xgr_fb_string_field(table, NPTG_MutableBufferSpec_fqn);
    xgr_native_value* tensor = NULL;
    XGR_TRY(xgr_native_declare(&self->scope, xgr_fb_string_field(table, NPTG_MutableBufferSpec_name), &tensor));
    XGR_TRY_IN(add_buffer(self, tensor, name, false), self->error, "buffer '%.*s'", XGR_FB_TEXT(name));
  }
  return XGR_OK;
}

static xgr_status update_state(decoder* self, const buffer* changed, xgr_value_id contents) {
  xgr_graph* graph = self->scope.emitter.graph;
  if (contents != changed->at_start) {
    xgr_native_value declared = *changed->tensor;
    XGR_TRY(xgr_native_assign(&self->scope, &declared, contents));
    graph->states.items[changed->state].update = contents;
  }
  return XGR_OK;
}

/* Inputs. */

static xgr_status name_port(decoder* self, xgr_port* port, xgr_fb_string name) {
  if (port->name == NULL) {
    port->name = xgr_region_copy_string(&self->scope.emitter.graph->region, name.text,
                                        xgr_min_size(name.size, LONGEST_PORT_NAME));
  }
  return port->name != NULL ? XGR_OK : xgr_out_of_memory(self->error);
}

/* A .pte does not say what its inputs are called, or how small they may be. A payload that reads one does. */
static xgr_status describe_host_input(decoder* self, xgr_value_id input, const xgr_native_meta* meta,
                                      xgr_fb_string name) {
  xgr_graph* graph = self->scope.emitter.graph;
  const xgr_value* value = &graph->values.items[input];
  if (value->kind != XGR_VALUE_INPUT || self->call->graph != self->call->root) {
    return XGR_OK;
  }
  xgr_port* port = &graph->inputs.items[value->source];
  for (uint32_t i = 0; i < port->rank; i++) {
    if (xgr_port_admits_dim(port, port->dim_order[i], meta->port.min_dims[i])) {
      port->min_dims[port->dim_order[i]] = meta->port.min_dims[i];
    }
  }
  return name_port(self, port, name);
}

/* An input that is no tensor is a size. */
static xgr_status add_input(decoder* self, xgr_fb_string name) {
  xgr_emitter* emitter = &self->scope.emitter;
  xgr_native_value* input = NULL;
  xgr_native_meta meta = {.tensor.dtype = XGR_INT64};
  xgr_value_id contents = XGR_NO_VALUE;
  XGR_TRY(xgr_native_declare(&self->scope, name, &input));
  input->is_constant = false;
  XGR_TRY(input->meta.present || self->call == NULL ? xgr_native_describe(&self->scope, input, &meta) : XGR_OK);
  if (self->call != NULL) {
    const xgr_delegate_port port = {self->next_argument++, meta.tensor.dtype, meta.known, true};
    XGR_TRY(self->call->read(self->call->host, &port, &contents, self->error));
    XGR_TRY(xgr_native_assign(&self->scope, input, contents));
    return describe_host_input(self, contents, &meta, name);
  }
  XGR_TRY(name_port(self, &meta.port, name));
  XGR_TRY(
      xgr_graph_append_input(emitter->graph, (xgr_type){meta.tensor.dtype, NULL}, &meta.port, &contents, self->error));
  return xgr_native_assign(&self->scope, input, xgr_pte_emit_to_logical(emitter, contents, &meta.tensor.order));
}

/* Outputs. */

/* A result may be smaller than the exporter's bounds say, as those take every dim that varies to be 2 or more. */
static xgr_status append_output(decoder* self, const xgr_native_value* tensor, xgr_value_id contents) {
  xgr_emitter* emitter = &self->scope.emitter;
  xgr_port port = xgr_port_make(&(xgr_shape){0}, true);
  port.kind = contents == XGR_NO_VALUE ? XGR_PORT_NONE : XGR_PORT_SCALAR;
  if (tensor != NULL) {
    xgr_native_meta meta;
    XGR_TRY(xgr_native_describe(&self->scope, tensor, &meta));
    port = meta.port;
    for (uint32_t i = 0; i < port.rank; i++) {
      port.min_dims[i] = meta.known.dims[i] == XGR_UNKNOWN ? 0 : port.min_dims[i];
    }
    contents = xgr_pte_emit_to_memory(emitter, contents, &meta.tensor.order);
  }
  port.value = contents;
  XGR_TRY(emitter->status);
  return xgr_graph_append_output(emitter->graph, &port, self->error);
}

static xgr_status add_output(decoder* self, const xgr_native_value* tensor, xgr_value_id contents) {
  if (self->call == NULL) {
    return append_output(self, tensor, contents);
  }
  const xgr_array made = xgr_emitted(&self->scope.emitter, contents);
  const xgr_delegate_port port = {self->next_argument++, made.dtype, made.shape, true};
  return contents != XGR_NO_VALUE ? self->call->write(self->call->host, &port, contents, self->error) : XGR_OK;
}

/* The exporter goes by a tensor's name, so a buffer's new contents that the caller gets too are listed twice as a
 * mutation. As in a .pte, the new contents of an input are an output. */
static xgr_status add_tensor_result(decoder* self, xgr_fb_table spec, const xgr_native_value* tensor,
                                    xgr_value_id contents) {
  const uint8_t kind = xgr_fb_u8(spec, NPTG_OutputSpec_kind);
  if (kind > NPTG_OutputKind_USER_INPUT_MUTATION) {
    return xgr_fail(self->error, XGR_UNSUPPORTED, "it is of the unknown kind %u", kind);
  }
  if (kind == NPTG_OutputKind_BUFFER_MUTATION) {
    const xgr_fb_string name = xgr_fb_string_field(spec, NPTG_OutputSpec_target);
    size_t index = 0;
    if (!xgr_table_find(&self->buffer_index, xgr_native_digest(name), &index)) {
      return xgr_fail(self->error, XGR_INVALID_MODEL, "it changes '%.*s', which is no mutable buffer",
                      XGR_FB_TEXT(name));
    }
    if (!self->buffers.items[index].is_listed) {
      self->buffers.items[index].is_listed = true;
      return update_state(self, &self->buffers.items[index], contents);
    }
  }
  return add_output(self, tensor, contents);
}

/* Only tensors have specs. */
static xgr_status add_result(decoder* self, xgr_fb_table results, uint32_t index, uint32_t* specs_used) {
  const xgr_fb_vector specs = list_of(self->method, NPTG_Method_output_specs);
  const xgr_native_argument argument = xgr_native_argument_at(results, index);
  xgr_value_id contents = XGR_NO_VALUE;
  if (argument.kind != NPTG_ArgumentValue_NoneArg) {
    XGR_TRY(xgr_native_read_argument(&self->scope, argument, &contents));
  }
  const xgr_native_value* tensor = xgr_native_tensor_argument(&self->scope, results, index);
  return tensor != NULL && specs.count > 0
             ? add_tensor_result(self, xgr_fb_table_at(specs, (*specs_used)++), tensor, contents)
             : add_output(self, tensor, contents);
}

static xgr_status decode(decoder* self) {
  XGR_TRY(xgr_native_scope_init(&self->scope));
  XGR_TRY(add_constants_and_buffers(self));
  const xgr_fb_vector inputs = list_of(self->scope.graph, NPTG_Graph_inputs);
  for (uint32_t i = 0; i < inputs.count; i++) {
    XGR_TRY_IN(add_input(self, xgr_fb_string_at(inputs, i)), self->error, "input %" PRIu32, i);
  }
  xgr_fb_table results;
  XGR_TRY(xgr_native_walk(&self->scope, &results));
  for (size_t i = 0; i < self->buffers.count; i++) {
    XGR_TRY(update_state(self, &self->buffers.items[i], self->buffers.items[i].tensor->value));
  }
  for (uint32_t i = 0, specs_used = 0; i < list_of(results, NPTG_Node_inputs).count; i++) {
    XGR_TRY_IN(add_result(self, results, i, &specs_used), self->error, "output %" PRIu32, i);
  }
  return XGR_OK;
}

xgr_status xgr_native_decode_method(const xgr_native_file* file, size_t method, const xgr_native_data* data,
                                    const xgr_delegate_call* call, xgr_graph* graph, xgr_error* error) {
  uint32_t items_read = 0;
  const xgr_fb_table table = xgr_fb_table_at(file->methods, method);
  decoder self = {.method = table,
                  .call = call,
                  .scope = {.emitter = {graph, error, XGR_OK},
                            .data = data,
                            .graph = xgr_fb_table_field(table, NPTG_Method_graph),
                            .items_read = &items_read},
                  .error = error,
                  .buffer_index.allocator = xgr_graph_allocator(graph)};
  const xgr_status status = decode(&self);
  xgr_free(self.buffer_index.allocator, self.buffers.items);
  xgr_table_free(&self.buffer_index);
  xgr_native_scope_free(&self.scope);
  XGR_TRY(xgr_fb_check(&file->reader, "the graph", error));
  /* To an operator, a shape that does not fit is a wrong argument. Here the file supplied it. */
  return status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status;
}
