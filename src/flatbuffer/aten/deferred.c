#include "flatbuffer/aten/deferred.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/pte/fields.h"
#include "operators/control/control.h"

/* Replaying. */

/* Every input of the node is one of the body's, whether or not a constant stands in for it. */
static xgr_status append_input(const xgr_aten_record* of, const xgr_array* given, xgr_graph* graph,
                               xgr_value_id* out_value, xgr_error* error) {
  const xgr_port port = xgr_port_make(&of->known, true);
  XGR_TRY(xgr_graph_append_input(graph, xgr_array_type(given), &port, out_value, error));
  if (of->kind == PTE_KernelTypes_Tensor && !given->is_constant) {
    return XGR_OK;
  }
  const xgr_constant constant = {.type = xgr_array_type(given),
                                 .shape = given->shape,
                                 .bytes = {given->data, xgr_array_size(given)},
                                 .borrow = given->is_constant,
                                 .identity = given->identity};
  return xgr_graph_append_constant(graph, &constant, out_value, error);
}

static xgr_status append_inputs(xgr_aten_replay* replay, const xgr_call* node, xgr_graph* graph, xgr_error* error) {
  const xgr_aten_recording* call = replay->call;
  for (size_t i = 0; i < call->count; i++) {
    replay->values[i] = XGR_NO_VALUE;
  }
  for (int tensors = 0; tensors < 2; tensors++) {
    for (size_t i = 0; i < call->count; i++) {
      const xgr_aten_record* each = &call->records[i];
      if (each->input != XGR_NO_OPERAND && (each->kind == PTE_KernelTypes_Tensor) == tensors) {
        XGR_TRY(append_input(each, node->inputs[each->input], graph, &replay->values[i], error));
      }
    }
  }
  return XGR_OK;
}

static xgr_status append_output(const xgr_aten_replay* replay, const xgr_aten_record* of, const xgr_array* wanted,
                                xgr_graph* graph, xgr_error* error) {
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY(xgr_replay_read(replay, of->index, &value, error));
  const xgr_array* made = xgr_graph_array(graph, value);
  if (made->dtype != wanted->dtype || made->shape.rank != of->declared.sizes.rank) {
    return xgr_fail(error, XGR_INVALID_MODEL, "a result is declared as %s%s, but comes out as %s%s",
                    xgr_dtype_name(wanted->dtype), xgr_shape_text(&of->declared.sizes).text,
                    xgr_dtype_name(made->dtype), xgr_shape_text(&made->shape).text);
  }
  xgr_port port = xgr_port_make(&made->shape, false);
  port.value = value;
  return xgr_graph_append_output(graph, &port, error);
}

static xgr_status replay_into(xgr_aten* call, const xgr_call* node, xgr_error* error) {
  xgr_aten_replay* replay = call->replay;
  xgr_graph* graph = call->emitter->graph;
  replay->values = xgr_region_allocate(&call->scratch, replay->call->count, sizeof *replay->values);
  if (replay->values == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(append_inputs(replay, node, graph, error));
  call->row->translate(call);
  XGR_TRY(call->emitter->status);
  for (size_t i = 0; i < replay->call->count; i++) {
    const xgr_aten_record* each = &replay->call->records[i];
    if (each->output != XGR_NO_OPERAND) {
      XGR_TRY(append_output(replay, each, node->outputs[each->output], graph, error));
    }
  }
  return XGR_OK;
}

static xgr_status build_body(const void* context, const xgr_call* node, uint32_t ordinal, xgr_graph* graph,
                             xgr_error* error) {
  const xgr_aten_recording* recorded = context;
  xgr_aten_replay replay = {.call = recorded, .reader.bytes = recorded->bytes};
  xgr_aten call = {.emitter = &(xgr_emitter){graph, error, XGR_OK},
                   .row = recorded->row,
                   .replay = &replay,
                   .arguments = recorded->arguments,
                   .scratch.allocator = xgr_graph_allocator(graph),
                   .random_stream = ordinal * XGR_ATEN_RANDOM_STREAMS};
  call.arguments.reader = &replay.reader;
  graph->provenance.exported = recorded->row->name;
  const xgr_status status = replay_into(&call, node, error);
  xgr_region_free(&call.scratch);
  /* Here it is the run that has supplied a number which does not fit. */
  XGR_TRY_IN(status == XGR_INVALID_MODEL ? XGR_INVALID_ARGUMENT : status, error, "%s", recorded->row->name);
  return XGR_OK;
}

/* Recording. */

typedef struct recorder {
  xgr_aten* call;
  xgr_error* error;
  xgr_aten_recording* result;
  XGR_VECTOR(int64_t) mentions;
  XGR_VECTOR(uint8_t) bytes;
} recorder;

static bool lists_values(uint8_t kind) {
  return kind == PTE_KernelTypes_IntList || kind == PTE_KernelTypes_TensorList ||
         kind == PTE_KernelTypes_OptionalTensorList;
}

/* Calls `note` on an argument, and on its items if they are values. */
typedef xgr_status noting(recorder* self, int64_t index);

static xgr_status note_argument(recorder* self, uint32_t argument, noting* note) {
  const int64_t index = xgr_fb_int_at(self->call->arguments, argument);
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(self->call->slots, index, &slot));
  XGR_TRY(note(self, index));
  const xgr_fb_vector items = lists_values(slot->kind) ? xgr_aten_slot_items(slot) : (xgr_fb_vector){0};
  for (uint32_t i = 0; i < items.count; i++) {
    XGR_TRY(xgr_fb_int_at(items, i) != -1 ? note(self, xgr_fb_int_at(items, i)) : XGR_OK);
  }
  return XGR_OK;
}

static xgr_status note_mention(recorder* self, int64_t index) {
  if (self->mentions.count == XGR_MAX_NODE_ARITY) {
    return xgr_fail(self->error, XGR_LIMIT_EXCEEDED, "it has more arguments and items than the limit of %u",
                    XGR_MAX_NODE_ARITY);
  }
  return XGR_VECTOR_PUSH(self->call->scratch.allocator, &self->mentions, index) ? XGR_OK
                                                                                : xgr_out_of_memory(self->error);
}

static xgr_status note_returned(recorder* self, int64_t index) {
  xgr_find_record(self->result, index)->is_returned = true;
  return XGR_OK;
}

static xgr_status note_changed(recorder* self, int64_t index) {
  xgr_find_record(self->result, index)->is_changed = true;
  return XGR_OK;
}

/* Bit i: the operator may write to its argument i. Only those that can be deferred are listed. */
static uint32_t changed_arguments(const char* name) {
  static const struct {
    const char* name;
    uint32_t arguments;
  } operators[] = {{"aten::index_put_", 1U << 0},
                   {"aten::_native_batch_norm_legit.out", 1U << 3 | 1U << 4},
                   {"llama::sdpa_with_kv_cache.out", 1U << 3 | 1U << 4}};
  for (size_t i = 0; i < XGR_COUNT_OF(operators); i++) {
    if (strcmp(operators[i].name, name) == 0) {
      return operators[i].arguments;
    }
  }
  return 0;
}

static xgr_status copy_vector(recorder* self, xgr_fb_vector vector, xgr_fb_vector* out_copy) {
  const xgr_bytes bytes = xgr_fb_vector_bytes(vector);
  if (!XGR_VECTOR_RESERVE(self->call->scratch.allocator, &self->bytes, self->bytes.count + bytes.size + 1)) {
    return xgr_out_of_memory(self->error);
  }
  if (bytes.size > 0) {
    memcpy(self->bytes.items + self->bytes.count, bytes.data, bytes.size);
  }
  *out_copy = (xgr_fb_vector){NULL, self->bytes.count, vector.count, vector.element_size};
  self->bytes.count += bytes.size;
  return XGR_OK;
}

static xgr_status add_record(recorder* self, int64_t index) {
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(self->call->slots, index, &slot));
  xgr_aten_record* added = &self->result->records[self->result->count++];
  *added = (xgr_aten_record){.index = index, .kind = slot->kind, .input = XGR_NO_OPERAND, .output = XGR_NO_OPERAND};
  if (slot->kind == PTE_KernelTypes_Tensor) {
    XGR_TRY(xgr_pte_slot_tensor(self->call->slots, index, &added->declared));
    added->declared.name = (xgr_fb_string){"", 0};
  }
  const bool has_items = slot->kind == PTE_KernelTypes_String || slot->kind >= PTE_KernelTypes_IntList;
  return has_items ? copy_vector(self, xgr_aten_slot_items(slot), &added->items) : XGR_OK;
}

static xgr_status record_values(recorder* self, xgr_region* region) {
  xgr_aten_recording* result = self->result;
  for (uint32_t i = 0; i < self->call->arguments.count; i++) {
    XGR_TRY(note_argument(self, i, note_mention));
  }
  const int64_t* mentions = self->mentions.items;
  result->records = xgr_region_allocate(region, self->mentions.count, sizeof *result->records);
  if (mentions == NULL || result->records == NULL) {
    return xgr_out_of_memory(self->error);
  }
  qsort(self->mentions.items, self->mentions.count, sizeof *mentions, xgr_compare_indices);
  for (size_t i = 0; i < self->mentions.count; i++) {
    XGR_TRY(i == 0 || mentions[i] != mentions[i - 1] ? add_record(self, mentions[i]) : XGR_OK);
    result->records[result->count - 1].mentions++;
  }
  XGR_TRY(note_argument(self, xgr_aten_last(self->call), note_returned));
  for (uint32_t i = 0, changed = changed_arguments(result->row->name); changed != 0; i++, changed >>= 1) {
    XGR_TRY((changed & 1U) != 0 && i < self->call->arguments.count ? note_argument(self, i, note_changed) : XGR_OK);
  }
  XGR_TRY(copy_vector(self, self->call->arguments, &result->arguments));
  result->bytes = (xgr_bytes){xgr_region_copy(region, self->bytes.items, self->bytes.count), self->bytes.count};
  return result->bytes.data != NULL ? xgr_pte_check(self->call->slots->file, self->error)
                                    : xgr_out_of_memory(self->error);
}

/* Of a call that is a recording already, but not in the graph's region. */
static xgr_status copy_recording(recorder* self, xgr_region* region) {
  xgr_aten_recording* result = self->result;
  *result = *self->call->replay->call;
  result->records = xgr_region_copy(region, result->records, result->count * sizeof *result->records);
  result->bytes.data = xgr_region_copy(region, result->bytes.data, result->bytes.size);
  if (result->records == NULL || result->bytes.data == NULL) {
    return xgr_out_of_memory(self->error);
  }
  for (size_t i = 0; i < result->count; i++) {
    result->records[i].output = XGR_NO_OPERAND;
  }
  return XGR_OK;
}

/* The node. */

static bool is_number(const xgr_aten_record* of) { return xgr_pte_slot_is_number(&(xgr_pte_slot){.kind = of->kind}); }

/* An out is mentioned twice: as an argument, and as what is returned. Once more, and it is an operand too. */
static bool is_read(const xgr_aten_record* of) { return !of->is_returned || of->is_changed || of->mentions > 2; }

static bool is_written(const xgr_aten_record* of) {
  const bool is_constant = xgr_pte_tensor_has_contents(&of->declared) && !of->declared.is_planned;
  return of->kind == PTE_KernelTypes_Tensor ? of->is_returned || (of->is_changed && !is_constant)
                                            : of->is_returned && is_number(of);
}

static xgr_status read_inputs(recorder* self, bool tensors, xgr_value_id* inputs, size_t* input_count) {
  for (size_t i = 0; i < self->result->count; i++) {
    xgr_aten_record* each = &self->result->records[i];
    if ((tensors ? each->kind == PTE_KernelTypes_Tensor : is_number(each)) && is_read(each)) {
      each->input = (uint32_t)(*input_count)++;
      XGR_TRY(self->call->replay != NULL
                  ? xgr_replay_read(self->call->replay, each->index, &inputs[each->input], self->error)
                  : xgr_pte_slot_read(self->call->slots, each->index, &inputs[each->input]));
      each->known = xgr_emitted(self->call->emitter, inputs[each->input]).shape;
    }
  }
  return XGR_OK;
}

/* The only number that a deferred operator returns is a size. */
static size_t describe_outputs(xgr_aten_recording* call, xgr_type* types, xgr_shape* shapes) {
  size_t count = 0;
  for (size_t i = 0; i < call->count; i++) {
    xgr_aten_record* each = &call->records[i];
    if (is_written(each)) {
      each->output = (uint32_t)count++;
      types[each->output].dtype = is_number(each) ? XGR_INT64 : each->declared.dtype;
      shapes[each->output] = each->declared.sizes;
      for (uint32_t d = 0; !each->declared.is_static && d < each->declared.sizes.rank; d++) {
        shapes[each->output].dims[d] = XGR_UNKNOWN;
      }
    }
  }
  return count;
}

static xgr_status append_node(recorder* self, xgr_graph* graph) {
  xgr_aten_recording* call = self->result;
  xgr_region* scratch = &self->call->scratch;
  xgr_value_id* inputs = xgr_region_allocate(scratch, call->count, sizeof *inputs);
  xgr_value_id* outputs = xgr_region_allocate(scratch, call->count, sizeof *outputs);
  xgr_type* types = xgr_region_allocate(scratch, call->count, sizeof *types);
  xgr_shape* shapes = xgr_region_allocate(&graph->region, call->count, sizeof *shapes);
  if (inputs == NULL || outputs == NULL || types == NULL || shapes == NULL) {
    return xgr_out_of_memory(self->error);
  }
  xgr_deferred_params params = {.build = build_body, .context = call, .shapes = shapes};
  xgr_node_spec spec = {.op = &xgr_op_deferred, .params = &params, .inputs = inputs, .output_types = types};
  XGR_TRY(read_inputs(self, false, inputs, &spec.input_count));
  params.number_count = (uint32_t)spec.input_count;
  XGR_TRY(read_inputs(self, true, inputs, &spec.input_count));
  spec.output_count = describe_outputs(call, types, shapes);
  XGR_TRY(xgr_graph_append_node(graph, &spec, outputs, self->error));
  for (size_t i = 0; i < call->count; i++) {
    const xgr_aten_record* each = &call->records[i];
    if (each->output != XGR_NO_OPERAND) {
      XGR_TRY(self->call->replay != NULL
                  ? xgr_replay_write(self->call->replay, each->index, outputs[each->output], self->error)
                  : xgr_pte_slot_receive(self->call->slots, each->index, outputs[each->output]));
    }
  }
  return XGR_OK;
}

static xgr_status defer(recorder* self) {
  xgr_graph* graph = self->call->emitter->graph;
  self->result = xgr_region_allocate(&graph->region, 1, sizeof *self->result);
  if (self->result == NULL) {
    return xgr_out_of_memory(self->error);
  }
  self->result->row = self->call->row;
  XGR_TRY(self->call->replay != NULL ? copy_recording(self, &graph->region) : record_values(self, &graph->region));
  return append_node(self, graph);
}

void xgr_aten_defer(xgr_aten* call) {
  recorder self = {.call = call, .error = call->emitter->error};
  call->emitter->status = XGR_OK;
  const xgr_status status = defer(&self);
  call->emitter->status = status;
  xgr_free(call->scratch.allocator, self.mentions.items);
  xgr_free(call->scratch.allocator, self.bytes.items);
}
