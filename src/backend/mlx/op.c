#include "backend/mlx/op.h"

#include <string.h>

#include "backend/mlx/bridge.h"
#include "core/os/system.h"

#if XGR_HAVE_MLX
static const xgr_mlx_bridge* const linked = &xgr_mlx_on_libmlx;
#else
static const xgr_mlx_bridge* const linked = NULL;
#endif

typedef struct mlx_params {
  const xgr_mlx_bridge* bridge;
  const xgr_mlx_program* program;
  const xgr_mlx_model* model;
  bool keeps_states;
} mlx_params;

typedef struct instance {
  xgr_mlx_session* session;
  uint64_t call_count;
  xgr_mlx_tensor operands[];
} instance;

static xgr_mlx_device device_of(const xgr_settings* settings) {
  return strcmp(settings->mlx_device, "cpu") == 0   ? XGR_MLX_CPU
         : strcmp(settings->mlx_device, "gpu") == 0 ? XGR_MLX_GPU
                                                    : XGR_MLX_DEFAULT_DEVICE;
}

bool xgr_mlx_is_linked(void) { return linked != NULL; }
bool xgr_mlx_has_metal(const xgr_settings* settings) {
  return linked != NULL && linked->has_metal(device_of(settings));
}

/* MLX's words become a message of ours, which is safe to print. */
static xgr_status reported(xgr_status status, const xgr_error* cause, xgr_error* error) {
  return status == XGR_OK ? XGR_OK : xgr_fail(error, status, "%s", cause->message);
}

static const mlx_params* params_of(const xgr_invocation* step) { return step->call.params; }
static xgr_mlx_session* session_of(const xgr_invocation* step) { return ((const instance*)step->state)->session; }

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  (void)error;
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array declared = xgr_mlx_result_array(((const mlx_params*)call->params)->program, i);
    call->outputs[i]->dtype = declared.dtype;
    call->outputs[i]->shape = declared.shape;
  }
  return XGR_OK;
}

static xgr_status prepare(xgr_invocation* step, xgr_error* error) {
  const size_t operands = step->call.input_count + step->call.output_count;
  instance* self = step->state =
      xgr_allocate(step->context->allocator, 1, sizeof *self + operands * sizeof *self->operands);
  xgr_error cause;
  return self != NULL
             ? reported(params_of(step)->bridge->open(params_of(step)->model, &self->session, &cause), &cause, error)
             : xgr_out_of_memory(error);
}

static void release(xgr_invocation* step) {
  if (step->state != NULL) {
    params_of(step)->bridge->close(session_of(step));
  }
  xgr_free(step->context->allocator, step->state);
}

static xgr_mlx_tensor* describe_operands(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  xgr_mlx_tensor* operands = ((instance*)step->state)->operands;
  for (uint32_t i = 0; i < call->input_count + call->output_count; i++) {
    const bool is_input = i < call->input_count;
    const xgr_array* array = is_input ? call->inputs[i] : call->outputs[i - call->input_count];
    operands[i] =
        (xgr_mlx_tensor){.dtype = array->dtype, .rank = array->shape.rank, .data = is_input ? array->data : NULL};
    memcpy(operands[i].dims, array->shape.dims, sizeof operands[i].dims);
  }
  return operands;
}

static uint64_t next_entropy(const xgr_invocation* step) {
  xgr_digest seed = step->context->seed;
  if (xgr_digest_is_none(seed)) {
    return xgr_system_entropy();
  }
  xgr_digest_add_int(&seed, (int64_t)((instance*)step->state)->call_count++);
  return seed.low;
}

static void forget_states(xgr_invocation* step) { params_of(step)->bridge->drop_states(session_of(step)); }
static void trim(xgr_invocation* step) { params_of(step)->bridge->drop_results(session_of(step)); }

static xgr_status run(xgr_invocation* step, bool only_shapes, bool* has_changed_state, xgr_error* error) {
  const mlx_params* params = params_of(step);
  xgr_mlx_tensor* operands = describe_operands(step);
  bool has_changed = false;
  const xgr_mlx_call call = {operands,
                             operands + step->call.input_count,
                             step->call.output_count,
                             only_shapes ? 0 : next_entropy(step),
                             only_shapes,
                             &has_changed};
  xgr_error cause;
  const xgr_status status = params->bridge->run(session_of(step), &call, &cause);
  *has_changed_state |= has_changed && params->keeps_states;
  if (!params->keeps_states) {
    forget_states(step);
  }
  for (uint32_t i = 0; status == XGR_OK && i < call.result_count; i++) {
    step->call.outputs[i]->shape = xgr_mlx_tensor_array(&call.results[i]).shape;
    step->call.outputs[i]->data = (void*)call.results[i].data;
  }
  return reported(status, &cause, error);
}

static xgr_status write_states(xgr_invocation* step, xgr_error* error) {
  const xgr_mlx_tensor* states = describe_operands(step) + params_of(step)->program->inputs.count;
  xgr_error cause;
  return reported(params_of(step)->bridge->write_states(session_of(step), states, &cause), &cause, error);
}

static const xgr_op mlx_op = {
    .name = "mlx_delegate",
    .max_inputs = XGR_MAX_NODE_ARITY,
    .flags = XGR_OP_FOREIGN | XGR_OP_OPAQUE | XGR_OP_READS_SIZES | XGR_OP_HAS_EFFECT,
    .params_size = sizeof(mlx_params),
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "mlx",
                                 .runner = XGR_RUNNER_DELEGATE,
                                 .variant = &(const xgr_foreign_kernel){run, write_states, forget_states},
                                 .prepare = prepare,
                                 .trim = trim,
                                 .release = release},
};

xgr_status xgr_mlx_append_foreign(const xgr_mlx_program* program, const xgr_settings* settings, bool keeps_states,
                                  xgr_graph* graph, const xgr_mlx_ports* ports, xgr_error* error) {
  if (linked == NULL) {
    return xgr_fail(error, XGR_UNSUPPORTED, "this build has no MLX");
  }
  xgr_mlx_model* model = NULL;
  xgr_error cause;
  const xgr_mlx_options options = {device_of(settings), settings->clear_cache_interval};
  XGR_TRY(reported(linked->load(program, options, &model, &cause), &cause, error));
  if (!xgr_region_defer(&graph->region, linked->destroy, model)) {
    return xgr_out_of_memory(error);
  }
  const xgr_node_spec spec = {
      .op = &mlx_op,
      .params = &(mlx_params){linked, program, model, keeps_states},
      .inputs = ports->sources,
      .input_count = ports->source_count,
      .output_count = program->outputs.count + (keeps_states ? 0 : xgr_mlx_state_count(program))};
  return xgr_graph_append_node(graph, &spec, ports->results, error);
}
