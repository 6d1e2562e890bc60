#include "backend/mlx/call.h"

#include <inttypes.h>
#include <string.h>

#include "backend/mlx/op.h"
#include "flatbuffer/mlx/caches.h"
#include "operators/compose/compose.h"

/* For a program that does not tell. */
enum { USUAL_CACHE_LENGTH = 2048 };

typedef struct appender {
  const xgr_delegate_call* call;
  const xgr_settings* settings;
  xgr_mlx_metadata metadata;
  xgr_emitter emitter;
  xgr_region scratch;
  xgr_mlx_program* program;
  xgr_mlx_ports ports;
  uint32_t first_state; /* Among the root's. */
} appender;

static bool is_nested(const appender* self) { return self->call->graph != self->call->root; }

static xgr_status parse(appender* self, xgr_region* region) {
  self->program = xgr_region_allocate(region, 1, sizeof *self->program);
  return self->program != NULL ? xgr_mlx_parse(self->call->payload, region, self->program, self->emitter.error)
                               : xgr_out_of_memory(self->emitter.error);
}

static bool has_node(const xgr_mlx_program* program, const char* name) {
  bool has = false;
  for (uint32_t c = 0; c < program->chain_count; c++) {
    for (uint32_t n = 0; n < program->chains[c].count; n++) {
      has |= strcmp(program->chains[c].nodes[n].name, name) == 0;
    }
  }
  return has;
}

static xgr_delegate_info choose_path(const xgr_mlx_program* program, const xgr_settings* settings) {
  const bool has_metal_source = has_node(program, "MetalKernel");
  const bool needs_mlx = has_metal_source && xgr_mlx_has_metal(settings);
  const char* obstacle = settings->use_graph_runtime && !needs_mlx ? "use_graph_runtime is on"
                         : !xgr_mlx_is_linked()                    ? "this build has no MLX"
                         : has_metal_source && !needs_mlx          ? "MLX has no Metal here"
                         : program->outputs.count == 0             ? "it has no outputs"
                                                                   : NULL;
  return (xgr_delegate_info){.struct_size = sizeof(xgr_delegate_info),
                             .backend = XGR_MLX_BACKEND_ID,
                             .uses_graph_runtime = obstacle != NULL,
                             .reason = obstacle != NULL ? obstacle
                                       : needs_mlx      ? "it has a MetalKernel"
                                                        : "use_graph_runtime is off"};
}

static xgr_status find_cache_length(const appender* self, int64_t* out_length, xgr_error* error) {
  *out_length = self->settings->mlx_cache_length;
  if (self->metadata.read == NULL && (*out_length == 0 || self->settings->cache_key[0] != '\0')) {
    return xgr_fail(
        error, XGR_UNSUPPORTED,
        "xgr cannot reach a cache of the host's for UpdateAndAttend. Load the whole program, or if no layer "
        "has a sliding window, give mlx_cache_length and no cache_key");
  }
  if (*out_length == 0) {
    *out_length = USUAL_CACHE_LENGTH;
    XGR_TRY(self->metadata.read(self->metadata.context, "get_max_ctx_len", 0, out_length, error));
    XGR_TRY(self->metadata.read(self->metadata.context, "get_max_context_len", 0, out_length, error));
  }
  return *out_length > 0 && *out_length <= INT32_MAX
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_MODEL, "a cache cannot have %" PRId64 " positions", *out_length);
}

static xgr_status size_caches(const appender* self, xgr_error* error) {
  int64_t length = 0;
  XGR_TRY(self->program->cache_count > 0 ? find_cache_length(self, &length, error) : XGR_OK);
  for (uint32_t i = 0; i < self->program->cache_count; i++) {
    xgr_mlx_cache* cache = &self->program->caches[i];
    if (self->metadata.read != NULL) {
      XGR_TRY(self->metadata.read(self->metadata.context, "get_windows", cache->layer, &cache->window, error));
    }
    cache->window = cache->window < length ? cache->window : 0;
    cache->tensors[0].dims[XGR_MLX_POSITION_AXIS] = cache->tensors[1].dims[XGR_MLX_POSITION_AXIS] = length;
  }
  return XGR_OK;
}

/* A delegate's buffers are its own, so their place among the method's states names them. A cache belongs to its layer,
 * in every method with the same cache_key. */
static xgr_state name_state(const appender* self, uint32_t index) {
  const xgr_mlx_program* program = self->program;
  xgr_state state = {0};
  xgr_digest_add_string(&state.key, XGR_MLX_BACKEND_ID);
  if (index < program->buffer_count || index >= xgr_mlx_state_count(program)) {
    xgr_digest_add_int(&state.key, self->first_state + index);
    return state;
  }
  const uint32_t half = index - program->buffer_count;
  xgr_digest_add_string(&state.key, self->settings->cache_key);
  xgr_digest_add_int(&state.key, 2 * program->caches[half / 2].layer + half % 2);
  state.sharing = XGR_SHARED_AS_CACHE;
  return state;
}

static xgr_status add_state(appender* self, uint32_t index, xgr_value_id* out_value) {
  const xgr_delegate_call* call = self->call;
  const xgr_array like = xgr_mlx_source_array(self->program, self->program->inputs.count + index);
  xgr_state state = name_state(self, index);
  for (uint32_t i = 0; state.sharing != XGR_NOT_SHARED && i < self->first_state; i++) {
    if (xgr_digests_equal(call->root->states.items[i].key, state.key)) {
      return xgr_fail(self->emitter.error, XGR_UNSUPPORTED, "two delegates of one method use the cache of one layer");
    }
  }
  XGR_TRY(xgr_graph_append_state(call->root, &like, &state, self->emitter.error));
  *out_value = state.value;
  return is_nested(self) ? call->read_state(call->host, self->first_state + index, out_value) : XGR_OK;
}

static xgr_status gather_sources(appender* self) {
  const xgr_mlx_program* program = self->program;
  xgr_mlx_ports* ports = &self->ports;
  const uint32_t inputs = program->inputs.count;
  const uint32_t states = xgr_mlx_state_count(program);
  ports->source_count = inputs + states + xgr_mlx_has_start_flag(program);
  ports->sources = xgr_region_allocate(&self->scratch, ports->source_count, sizeof *ports->sources);
  ports->results = xgr_region_allocate(&self->scratch, program->outputs.count + states, sizeof *ports->results);
  if (ports->sources == NULL || ports->results == NULL) {
    return xgr_out_of_memory(self->emitter.error);
  }
  for (uint32_t i = 0; i < inputs; i++) {
    const xgr_array declared = xgr_mlx_source_array(program, i);
    const xgr_delegate_port port = {i, declared.dtype, declared.shape, true};
    XGR_TRY(self->call->read(self->call->host, &port, &ports->sources[i], self->emitter.error));
  }
  self->first_state = (uint32_t)self->call->root->states.count;
  for (uint32_t i = 0; inputs + i < ports->source_count; i++) {
    XGR_TRY(add_state(self, i, &ports->sources[inputs + i]));
  }
  return XGR_OK;
}

static xgr_status update_state(appender* self, uint32_t index, xgr_value_id value) {
  xgr_emitter* e = &self->emitter;
  const uint32_t source = self->program->inputs.count + index;
  const xgr_array like = xgr_mlx_source_array(self->program, source);
  value = xgr_emit_convert(e, value, like.dtype);
  XGR_TRY(e->status);
  XGR_TRY_IN(xgr_graph_refine_shape(e->graph, value, &like.shape, e->error), e->error, "mutable buffer %u", index);
  if (is_nested(self)) {
    return self->call->write_state(self->call->host, self->first_state + index, value);
  }
  e->graph->states.items[self->first_state + index].update =
      value != self->ports.sources[source] ? value : XGR_NO_VALUE;
  return XGR_OK;
}

static xgr_status update_states(appender* self, bool are_foreign) {
  const xgr_mlx_program* program = self->program;
  const uint32_t count = xgr_mlx_state_count(program);
  for (uint32_t i = 0; i < count; i++) {
    if (are_foreign) {
      xgr_state* state = &self->call->root->states.items[self->first_state + i];
      state->is_foreign = true;
      state->positions = xgr_mlx_state_positions(program, i);
    } else {
      XGR_TRY(update_state(self, i, self->ports.results[program->outputs.count + i]));
    }
  }
  return program->init_uses_buffers ? update_state(self, count, xgr_emit_int(&self->emitter, XGR_BOOL, 1)) : XGR_OK;
}

static xgr_status write_outputs(appender* self) {
  xgr_emitter* e = &self->emitter;
  for (uint32_t i = 0; i < self->program->outputs.count; i++) {
    const xgr_array declared = xgr_mlx_result_array(self->program, i);
    const xgr_delegate_port port = {self->program->inputs.count + i, declared.dtype, declared.shape, true};
    const xgr_value_id value = xgr_emit_convert(e, self->ports.results[i], port.dtype);
    XGR_TRY(e->status);
    XGR_TRY(self->call->write(self->call->host, &port, value, e->error));
  }
  return XGR_OK;
}

static xgr_status append(appender* self, xgr_delegate_info* out_info) {
  xgr_graph* graph = self->call->graph;
  xgr_error* error = self->emitter.error;
  XGR_TRY(parse(self, &self->scratch));
  if (self->settings->skip_mutable_buffer_init && self->program->init_uses_buffers) {
    return xgr_fail(error, XGR_UNSUPPORTED,
                    "skip_mutable_buffer_init is set, but the init chain uses a mutable buffer");
  }
  *out_info = choose_path(self->program, self->settings);
  const bool is_for_mlx = !out_info->uses_graph_runtime;
  xgr_region* region = is_for_mlx ? &graph->region : &self->scratch;
  XGR_TRY(is_for_mlx ? parse(self, region) : XGR_OK);
  XGR_TRY(xgr_mlx_find_constants(self->program, &self->call->named_data, error));
  XGR_TRY(xgr_mlx_find_caches(self->program, region, error));
  XGR_TRY(size_caches(self, error));
  XGR_TRY(gather_sources(self));
  const bool keeps_states = is_for_mlx && !is_nested(self);
  XGR_TRY(is_for_mlx ? xgr_mlx_append_foreign(self->program, self->settings, keeps_states, graph, &self->ports, error)
                     : xgr_mlx_translate(self->program, graph, &self->ports, error));
  XGR_TRY(update_states(self, keeps_states));
  return write_outputs(self);
}

xgr_status xgr_mlx_call_append(const xgr_delegate_call* call, const xgr_settings* settings, xgr_mlx_metadata metadata,
                               xgr_delegate_info* out_info, xgr_error* error) {
  appender self = {.call = call,
                   .settings = settings,
                   .metadata = metadata,
                   .emitter = {call->graph, error, XGR_OK},
                   .scratch.allocator = xgr_graph_allocator(call->graph)};
  const xgr_status status = append(&self, out_info);
  xgr_region_free(&self.scratch);
  XGR_TRY_IN(status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status, error, "MLX payload");
  return XGR_OK;
}
