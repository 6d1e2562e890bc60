/* MLX itself as an opaque operator. Its mutable buffers are the graph's states, so the node is a pure function. */
#include <string.h>

#include "backend/mlx/bridge.h"
#include "backend/mlx/call.h"

#if XGR_HAVE_MLX
static const xgr_mlx_bridge* const bridge = &xgr_mlx_on_libmlx;
#else
static const xgr_mlx_bridge* const bridge = NULL;
#endif

typedef struct mlx_params {
  const xgr_mlx_bridge* bridge;
  const xgr_mlx_program* program;
  const xgr_mlx_model* model;
} mlx_params;

const char* xgr_mlx_obstacle(const xgr_mlx_program* program) {
  if (bridge == NULL) {
    return "this build has no MLX";
  }
  for (uint32_t c = 0; c < program->chain_count; c++) {
    for (uint32_t n = 0; n < program->chains[c].count; n++) {
      if (!bridge->runs(program->chains[c].nodes[n].name)) {
        return "the bridge to MLX lacks one of the nodes";
      }
    }
  }
  return program->outputs.count + program->buffer_count == 0 ? "it has no results" : NULL;
}

static xgr_array declared_result(const xgr_mlx_program* program, uint32_t index) {
  const uint32_t outputs = program->outputs.count;
  const int64_t slot = index < outputs ? program->outputs.items[index].number : program->first_buffer + index - outputs;
  return slot < program->tensor_count ? xgr_mlx_tensor_array(&program->tensors[slot]) : (xgr_array){.dtype = XGR_INT64};
}

/* With `computes`, it fills the outputs; otherwise it gives them their shapes. `tensors` has room for all operands. */
static xgr_status run(const xgr_call* call, bool computes, xgr_mlx_tensor* tensors, xgr_error* error) {
  const mlx_params* params = call->params;
  for (uint32_t i = 0; i < call->input_count + call->output_count; i++) {
    const xgr_array* array = i < call->input_count ? call->inputs[i] : call->outputs[i - call->input_count];
    tensors[i] = (xgr_mlx_tensor){.dtype = array->dtype,
                                  .rank = array->shape.rank,
                                  .data = i < call->input_count || computes ? array->data : NULL};
    memcpy(tensors[i].dims, array->shape.dims, sizeof tensors[i].dims);
  }
  xgr_error cause;
  const xgr_status status = params->bridge->run(params->model, tensors, tensors + call->input_count, &cause);
  if (status != XGR_OK) {
    return xgr_fail(error, status, "%s", cause.message);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    call->outputs[i]->shape = xgr_mlx_tensor_array(&tensors[call->input_count + i]).shape;
  }
  return XGR_OK;
}

/* MLX is lazy, so running its chain without asking for the results gives their shapes at little cost. */
static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const mlx_params* params = call->params;
  bool asks_mlx = (call->op->flags & XGR_OP_READS_SIZES) != 0;
  for (uint32_t i = 0; i < call->input_count; i++) {
    asks_mlx = asks_mlx && (call->inputs[i]->data != NULL || xgr_array_count(call->inputs[i]) == 0);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array declared = declared_result(params->program, i);
    call->outputs[i]->dtype = declared.dtype;
    call->outputs[i]->shape = declared.shape;
  }
  if (!asks_mlx) {
    return XGR_OK;
  }
  const xgr_allocator by_libc = {0}; /* As all that MLX needs for the run is. */
  xgr_mlx_tensor* tensors = xgr_allocate(by_libc, call->input_count + call->output_count, sizeof *tensors);
  const xgr_status status = tensors != NULL ? run(call, false, tensors, error) : xgr_out_of_memory(error);
  xgr_free(by_libc, tensors);
  return status;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = (step->call.input_count + step->call.output_count) * sizeof(xgr_mlx_tensor);
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  return run(&step->call, true, step->scratch, error);
}

static const xgr_kernel kernel = {.name = "mlx", .runner = XGR_RUNNER_DELEGATE, .reshape = reshape, .execute = execute};

#define MLX_OP(more_flags)                                                                           \
  {                                                                                                  \
    .name = "mlx_delegate", .max_inputs = XGR_MAX_NODE_ARITY, .flags = XGR_OP_OPAQUE | (more_flags), \
    .params_size = sizeof(mlx_params), .infer = infer, .plain = &kernel                              \
  }

static const xgr_op with_static_results = MLX_OP(0);
static const xgr_op with_dynamic_results = MLX_OP(XGR_OP_READS_SIZES);

xgr_status xgr_mlx_append_opaque(const xgr_mlx_program* program, xgr_graph* graph, const xgr_mlx_ports* ports,
                                 xgr_error* error) {
  xgr_mlx_model* model = NULL;
  xgr_error cause = {"this build has no MLX"};
  const xgr_status status = bridge != NULL ? bridge->load(program, &model, &cause) : XGR_UNSUPPORTED;
  if (status != XGR_OK) {
    return xgr_fail(error, status, "%s", cause.message);
  }
  if (!xgr_region_defer(&graph->region, bridge->destroy, model)) {
    return xgr_out_of_memory(error);
  }
  xgr_node_spec spec = {.op = &with_static_results,
                        .params = &(mlx_params){bridge, program, model},
                        .inputs = ports->sources,
                        .input_count = ports->source_count,
                        .output_count = program->outputs.count + program->buffer_count};
  for (uint32_t i = 0; i < spec.output_count; i++) {
    const xgr_array declared = declared_result(program, i);
    spec.op = xgr_shape_is_known(&declared.shape) ? spec.op : &with_dynamic_results;
  }
  return xgr_graph_append_node(graph, &spec, ports->results, error);
}
