#include "backend/mlx/call.h"

#include "operators/compose/compose.h"

typedef struct appender {
  const xgr_delegate_call* call;
  xgr_emitter emitter;
  xgr_region scratch;
  xgr_mlx_program* program;
  xgr_mlx_ports ports;
  size_t first_state;
} appender;

static xgr_delegate_port port_of(const xgr_mlx_program* program, uint32_t argument) {
  const uint32_t inputs = program->inputs.count;
  const xgr_mlx_item* item =
      argument < inputs ? &program->inputs.items[argument] : &program->outputs.items[argument - inputs];
  const xgr_array array = item->kind == XGR_MLX_TENSOR ? xgr_mlx_tensor_array(&program->tensors[item->number])
                                                       : (xgr_array){.dtype = XGR_INT64};
  return (xgr_delegate_port){argument, array.dtype, array.shape, true};
}

/* A delegate's buffers are its own, so their place among the method's states names them. */
static xgr_status add_state(appender* self, const xgr_array* like, xgr_value_id* out_value) {
  xgr_graph* graph = self->call->graph;
  if (!self->call->may_add_state) {
    return xgr_fail(self->emitter.error, XGR_UNSUPPORTED,
                    "it has mutable buffers, but is within a cond, a map or a scan");
  }
  xgr_state state = {0};
  xgr_digest_add_string(&state.key, XGR_MLX_BACKEND_ID);
  xgr_digest_add_int(&state.key, (int64_t)graph->states.count);
  XGR_TRY(xgr_graph_append_state(graph, like, &state, self->emitter.error));
  *out_value = state.value;
  return XGR_OK;
}

static xgr_status gather_sources(appender* self) {
  const xgr_mlx_program* program = self->program;
  xgr_mlx_ports* ports = &self->ports;
  const uint32_t inputs = program->inputs.count;
  ports->source_count = inputs + program->buffer_count + xgr_mlx_has_start_flag(program);
  ports->sources = xgr_region_allocate(&self->scratch, ports->source_count, sizeof *ports->sources);
  ports->results =
      xgr_region_allocate(&self->scratch, program->outputs.count + program->buffer_count, sizeof *ports->results);
  if (ports->sources == NULL || ports->results == NULL) {
    return xgr_out_of_memory(self->emitter.error);
  }
  for (uint32_t i = 0; i < inputs; i++) {
    const xgr_delegate_port port = port_of(program, i);
    XGR_TRY(self->call->read(self->call->host, &port, &ports->sources[i], self->emitter.error));
  }
  self->first_state = self->call->graph->states.count;
  for (uint32_t i = 0; inputs + i < ports->source_count; i++) {
    const xgr_array like = i < program->buffer_count
                               ? xgr_mlx_tensor_array(&program->tensors[program->first_buffer + i])
                               : (xgr_array){.dtype = XGR_BOOL};
    XGR_TRY(add_state(self, &like, &ports->sources[inputs + i]));
  }
  return XGR_OK;
}

static xgr_status update_state(appender* self, size_t index, xgr_value_id value) {
  xgr_emitter* e = &self->emitter;
  xgr_state* state = &e->graph->states.items[self->first_state + index];
  const xgr_array like = xgr_emitted(e, state->value);
  value = xgr_emit_convert(e, value, like.dtype);
  XGR_TRY(e->status);
  XGR_TRY_IN(xgr_graph_refine_shape(e->graph, value, &like.shape, e->error), e->error, "mutable buffer %zu", index);
  state->update = value != state->value ? value : XGR_NO_VALUE;
  return XGR_OK;
}

static xgr_status deliver_results(appender* self) {
  const xgr_mlx_program* program = self->program;
  xgr_emitter* e = &self->emitter;
  for (uint32_t i = 0; i < program->buffer_count; i++) {
    XGR_TRY(update_state(self, i, self->ports.results[program->outputs.count + i]));
  }
  XGR_TRY(xgr_mlx_has_start_flag(program) ? update_state(self, program->buffer_count, xgr_emit_int(e, XGR_BOOL, 1))
                                          : XGR_OK);
  for (uint32_t i = 0; i < program->outputs.count; i++) {
    const xgr_delegate_port port = port_of(program, program->inputs.count + i);
    const xgr_value_id value = xgr_emit_convert(e, self->ports.results[i], port.dtype);
    XGR_TRY(e->status);
    XGR_TRY(self->call->write(self->call->host, &port, value, e->error));
  }
  return XGR_OK;
}

static xgr_status append(appender* self, const xgr_settings* settings, xgr_delegate_info* out_info) {
  xgr_graph* graph = self->call->graph;
  xgr_error* error = self->emitter.error;
  xgr_region* region = settings->use_graph_runtime ? &self->scratch : &graph->region;
  self->program = xgr_region_allocate(region, 1, sizeof *self->program);
  if (self->program == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(xgr_mlx_parse(self->call->payload, region, self->program, error));
  XGR_TRY(xgr_mlx_find_constants(self->program, &self->call->named_data, error));
  XGR_TRY(gather_sources(self));
  const char* obstacle = settings->use_graph_runtime ? "use_graph_runtime is on" : xgr_mlx_obstacle(self->program);
  XGR_TRY(obstacle != NULL ? xgr_mlx_translate(self->program, graph, &self->ports, error)
                           : xgr_mlx_append_opaque(self->program, graph, &self->ports, error));
  *out_info = (xgr_delegate_info){.struct_size = sizeof *out_info,
                                  .backend = XGR_MLX_BACKEND_ID,
                                  .uses_graph_runtime = obstacle != NULL,
                                  .reason = obstacle != NULL ? obstacle : "use_graph_runtime is off"};
  return deliver_results(self);
}

xgr_status xgr_mlx_call_append(const xgr_delegate_call* call, const xgr_settings* settings, xgr_delegate_info* out_info,
                               xgr_error* error) {
  appender self = {
      .call = call, .emitter = {call->graph, error, XGR_OK}, .scratch.allocator = xgr_graph_allocator(call->graph)};
  const xgr_status status = append(&self, settings, out_info);
  xgr_region_free(&self.scratch);
  XGR_TRY_IN(status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status, error, "MLX payload");
  return XGR_OK;
}
