/* Loads and destroys a lone payload. */
#include "backend/delegate/delegate.h"

#include <string.h>

#include "backend/delegate/named_data.h"
#include "backend/mlx/call.h"
#include "backend/native_call.h"
#include "backend/xnnpack_call.h"
#include "core/parts.h"

/* The host of the delegate call: each argument becomes an input or output of the graph. */
typedef struct loader {
  xgr_delegate* delegate;
  xgr_graph* graph;
} loader;

static xgr_status add_binding(const loader* self, xgr_bindings* bindings, const xgr_delegate_port* port,
                              xgr_error* error) {
  return XGR_VECTOR_PUSH(self->delegate->allocator, bindings, (xgr_binding){.port = *port}) ? XGR_OK
                                                                                            : xgr_out_of_memory(error);
}

static xgr_status read_argument(void* host, const xgr_delegate_port* port, xgr_value_id* out_value, xgr_error* error) {
  const loader* self = host;
  const xgr_port input = xgr_port_make(&port->bounds, port->is_logical);
  XGR_TRY(xgr_graph_append_input(self->graph, (xgr_type){port->dtype, NULL}, &input, out_value, error));
  return add_binding(self, &self->delegate->inputs, port, error);
}

/* An output is bounded by its buffer alone. */
static xgr_status write_argument(void* host, const xgr_delegate_port* port, xgr_value_id value, xgr_error* error) {
  const loader* self = host;
  xgr_port output = xgr_port_make(&port->bounds, false);
  output.value = value;
  for (uint32_t i = 0; i < output.rank; i++) {
    output.max_dims[i] = XGR_UNKNOWN;
  }
  XGR_TRY(xgr_graph_append_output(self->graph, &output, error));
  return add_binding(self, &self->delegate->outputs, port, error);
}

static xgr_status read_settings(const xgr_delegate_options* options, xgr_settings* out_settings, xgr_error* error) {
  if (options->runtime_specs == NULL && options->runtime_spec_count > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the list of %zu runtime specs is NULL", options->runtime_spec_count);
  }
  *out_settings = xgr_settings_of_process();
  for (size_t i = 0; i < options->runtime_spec_count; i++) {
    XGR_TRY(xgr_settings_apply_spec(out_settings, &options->runtime_specs[i], error));
  }
  if (!out_settings->weight_cache_enabled) {
    out_settings->packed_cache_path[0] = 0;
  }
  return XGR_OK;
}

static xgr_status append_payload(xgr_delegate* delegate, const xgr_delegate_call* call, const xgr_settings* settings,
                                 xgr_error* error) {
  if (!xgr_is_native_payload(call->payload)) {
    return xgr_is_mlx_payload(call->payload)
               ? XGR_READ_IF_KEPT(mlx, "MLX payloads", error,
                                  xgr_mlx_call_append(call, settings, (xgr_mlx_metadata){0}, &delegate->info, error))
               : xgr_xnnpack_call_append(call, settings, &delegate->info, error);
  }
  xgr_table changed_buffers = {.allocator = delegate->allocator};
  const xgr_status status =
      XGR_READ_IF_KEPT(native, "NPTG graphs", error,
                       xgr_native_call_append(call, XGR_NATIVE_BACKEND_ID, &changed_buffers, (xgr_constant_listener){0},
                                              &delegate->info, error));
  xgr_table_free(&changed_buffers);
  return status;
}

static xgr_status create_plan(xgr_delegate* delegate, xgr_bytes payload, const xgr_settings* settings,
                              xgr_host_data* data, xgr_error* error) {
  loader self = {delegate, NULL};
  XGR_TRY(xgr_hold_weights(settings, delegate->allocator, &delegate->weights, error));
  XGR_TRY(xgr_graph_create(&delegate->allocator, &self.graph, error));
  const xgr_delegate_call call = {.graph = self.graph,
                                  .payload = payload,
                                  .root = self.graph,
                                  .named_data = xgr_host_data_source(data),
                                  .host = &self,
                                  .read = read_argument,
                                  .write = write_argument};
  const xgr_status status = append_payload(delegate, &call, settings, error);
  if (status != XGR_OK) {
    xgr_graph_destroy(self.graph);
    return status;
  }
  xgr_plan_options plan_options = xgr_settings_plan_options(settings);
  plan_options.weights = delegate->weights->weights;
  plan_options.listener = xgr_host_data_listener(data);
  return xgr_plan_create(self.graph, &plan_options, &delegate->plan, error);
}

static xgr_status create_states(xgr_delegate* delegate, xgr_error* error) {
  const xgr_graph* graph = delegate->plan->graph;
  delegate->state_blocks = xgr_allocate(delegate->allocator, graph->states.count, sizeof *delegate->state_blocks);
  delegate->states = xgr_allocate(delegate->allocator, graph->states.count, sizeof *delegate->states);
  bool ok = delegate->state_blocks != NULL && delegate->states != NULL;
  for (size_t i = 0; ok && i < graph->states.count; i++) {
    delegate->states[i] = &delegate->state_blocks[i];
    ok = xgr_block_allocate_zeroed(delegate->allocator, &delegate->state_blocks[i],
                                   xgr_array_size(xgr_graph_array(graph, graph->states.items[i].value)));
    if (ok && graph->states.items[i].initial.size > 0) {
      memcpy(delegate->state_blocks[i].data, graph->states.items[i].initial.data, delegate->state_blocks[i].size);
    }
  }
  return ok ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status create_executor(xgr_delegate* delegate, const xgr_settings* settings,
                                  const xgr_delegate_options* options, xgr_error* error) {
  delegate->tensors = xgr_allocate(delegate->allocator, delegate->inputs.count, sizeof *delegate->tensors);
  delegate->buffers = xgr_allocate(delegate->allocator, delegate->outputs.count, sizeof *delegate->buffers);
  if (delegate->tensors == NULL || delegate->buffers == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(create_states(delegate, error));
  XGR_TRY(xgr_hold_workspace(settings, options->model, delegate->allocator, &delegate->workspace, error));
  XGR_TRY(xgr_hold_pool(options, delegate->allocator, &delegate->threads, error));
  delegate->keeps_workers_spinning = options->keeps_workers_spinning;
  const xgr_executor_options executor_options = {
      .workspace = delegate->workspace->workspace, .pool = delegate->threads->pool, .states = delegate->states};
  xgr_mutex_lock(&delegate->workspace->turn);
  const xgr_status status = xgr_executor_create(delegate->plan, &executor_options, &delegate->executor, error);
  xgr_mutex_unlock(&delegate->workspace->turn);
  return status;
}

static xgr_status load(xgr_delegate* delegate, xgr_bytes payload, const xgr_delegate_options* options,
                       xgr_error* error) {
  xgr_settings settings;
  XGR_TRY(read_settings(options, &settings, error));
  xgr_host_data data = {.options = options};
  xgr_status status = create_plan(delegate, payload, &settings, &data, error);
  if (status == XGR_OK) {
    status = create_executor(delegate, &settings, options, error);
  }
  xgr_host_data_finish(&data, status == XGR_OK);
  return status;
}

xgr_status xgr_delegate_init(const void* payload, size_t size, const xgr_delegate_options* options,
                             xgr_delegate** out_delegate, xgr_error* error) {
  if (out_delegate == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "xgr_delegate_init needs a place for the delegate");
  }
  *out_delegate = NULL;
  if (payload == NULL && size > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the payload of %zu bytes is NULL", size);
  }
  xgr_delegate_options known;
  XGR_TRY(xgr_read_sized(options, &known, sizeof known, "xgr_delegate_options", error));
  xgr_delegate* delegate = xgr_allocate(known.allocator, 1, sizeof *delegate);
  if (delegate == NULL) {
    return xgr_out_of_memory(error);
  }
  delegate->allocator = known.allocator;
  atomic_init(&delegate->is_busy, false);
  const xgr_status status = load(delegate, (xgr_bytes){payload, size}, &known, error);
  if (status != XGR_OK) {
    xgr_delegate_destroy(delegate);
    return status;
  }
  *out_delegate = delegate;
  return XGR_OK;
}

void xgr_delegate_destroy(xgr_delegate* delegate) {
  if (delegate == NULL) {
    return;
  }
  const xgr_allocator allocator = delegate->allocator;
  if (delegate->executor != NULL) {
    xgr_mutex_lock(&delegate->workspace->turn);
    xgr_executor_destroy(delegate->executor);
    xgr_mutex_unlock(&delegate->workspace->turn);
  }
  xgr_resource_release(delegate->threads);
  xgr_resource_release(delegate->workspace);
  for (size_t i = 0; delegate->state_blocks != NULL && i < delegate->plan->graph->states.count; i++) {
    xgr_block_free(allocator, &delegate->state_blocks[i]);
  }
  xgr_free(allocator, delegate->state_blocks);
  xgr_free(allocator, delegate->states);
  xgr_plan_destroy(delegate->plan);
  xgr_resource_release(delegate->weights);
  xgr_free(allocator, delegate->buffers);
  xgr_free(allocator, delegate->tensors);
  xgr_free(allocator, delegate->outputs.items);
  xgr_free(allocator, delegate->inputs.items);
  xgr_free(allocator, delegate);
}

xgr_status xgr_delegate_get_info(const xgr_delegate* delegate, xgr_delegate_info* info, xgr_error* error) {
  if (delegate == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the delegate is NULL");
  }
  return xgr_write_sized(info, &delegate->info, sizeof delegate->info, "xgr_delegate_info", error);
}
