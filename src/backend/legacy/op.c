/* The legacy compiler as an opaque operator with a kernel of its own, so that one executor runs both paths. */
#include "backend/legacy/weights.h"

typedef struct legacy_params {
  const xgr_legacy* legacy;
} legacy_params;

/* An instance's runtime, for the current shapes. */
typedef struct legacy_state {
  xgr_region region;
  xgr_xnn_cache cache;
  xnn_runtime_t runtime;
  struct xnn_external_value* externals;
} legacy_state;

static const xgr_legacy* legacy_of(const xgr_call* call) { return ((const legacy_params*)call->params)->legacy; }

static xgr_status infer_in(const xgr_call* call, xgr_region* scratch, xgr_error* error) {
  const xgr_legacy* legacy = legacy_of(call);
  xgr_shape* shapes = NULL;
  XGR_TRY(xgr_legacy_infer(legacy, call->inputs, scratch, &shapes, error));
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array* in_guard = xgr_graph_array(legacy->guard, legacy->in_guard.outputs[i]);
    XGR_TRY(xgr_require_type(call->outputs[i], (xgr_type){in_guard->dtype, NULL}, error));
    call->outputs[i]->shape = shapes[legacy->payload.value_count + i];
  }
  return XGR_OK;
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_region scratch = {.allocator = legacy_of(call)->region.allocator};
  const xgr_status status = infer_in(call, &scratch, error);
  xgr_region_free(&scratch);
  return status;
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const xgr_legacy* legacy = legacy_of(call);
  xgr_legacy_weights* weights = xgr_region_allocate(context->region, 1, sizeof *weights);
  if (weights == NULL) {
    return xgr_out_of_memory(error);
  }
  result->shared = weights;
  xgr_region scratch = {.allocator = legacy->region.allocator};
  xgr_shape* shapes = NULL;
  xgr_status status = xgr_legacy_infer(legacy, call->inputs, &scratch, &shapes, error);
  if (status == XGR_OK) {
    xgr_legacy_guess_dims(legacy, shapes);
    status = xgr_legacy_pack(legacy, shapes, context, weights, error);
  }
  xgr_region_free(&scratch);
  return status;
}

static xgr_status prepare(xgr_invocation* step, xgr_error* error) {
  legacy_state* state = xgr_allocate(step->context->allocator, 1, sizeof *state);
  if (state == NULL) {
    return xgr_out_of_memory(error);
  }
  state->region.allocator = step->context->allocator;
  step->state = state;
  return XGR_OK;
}

static void drop_runtime(legacy_state* state) {
  (void)xnn_delete_runtime(state->runtime);
  xgr_xnn_cache_free(&state->cache);
  xgr_region_free(&state->region);
  *state = (legacy_state){.region = state->region};
}

static void trim(xgr_invocation* step) { drop_runtime(step->state); }

static void release(xgr_invocation* step) {
  if (step->state != NULL) {
    drop_runtime(step->state);
    xgr_free(step->context->allocator, step->state);
    step->state = NULL;
  }
}

/* XNNPACK derives its own shapes, and would write as much as they say. */
static xgr_status check_output(xnn_runtime_t runtime, uint32_t id, const xgr_shape* expected, xgr_error* error) {
  size_t rank = 0;
  size_t dims[XNN_MAX_TENSOR_DIMS];
  XGR_TRY(xgr_xnn_check(xnn_get_external_value_shape(runtime, id, &rank, dims), "tell an output's shape", error));
  xgr_shape actual = {.rank = (uint32_t)rank};
  for (size_t i = 0; i < rank; i++) {
    actual.dims[i] = (int64_t)dims[i];
  }
  if (xgr_shape_count(&actual) != xgr_shape_count(expected)) {
    return xgr_fail(error, XGR_INTERNAL, "XNNPACK gives an output the shape %s instead of %s",
                    xgr_shape_text(&actual).text, xgr_shape_text(expected).text);
  }
  return XGR_OK;
}

static xgr_status create_runtime(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_legacy_weights* weights = step->shared;
  legacy_state* state = step->state;
  xgr_shape* shapes = NULL;
  XGR_TRY(xgr_legacy_infer(legacy_of(call), call->inputs, &state->region, &shapes, error));
  state->externals =
      xgr_region_allocate(&state->region, (size_t)call->input_count + call->output_count, sizeof *state->externals);
  if (state->externals == NULL) {
    return xgr_out_of_memory(error);
  }
  xgr_xnn_cache_init_for_run(&state->cache, weights->filters, weights->filter_count, step->context->allocator);
  const xgr_legacy_target target = {shapes, weights->sources, &state->region, &state->cache, step->context};
  XGR_TRY(xgr_legacy_compile(legacy_of(call), &target, &state->runtime, error));
  XGR_TRY(xgr_xnn_check(xnn_reshape_runtime(state->runtime), "run these shapes", error));
  for (uint32_t i = 0; i < call->output_count; i++) {
    if (xgr_array_count(call->outputs[i]) > 0) {
      XGR_TRY(check_output(state->runtime, call->input_count + i, &call->outputs[i]->shape, error));
    }
  }
  return XGR_OK;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  drop_runtime(step->state);
  const xgr_status status = create_runtime(step, error);
  if (status != XGR_OK) {
    /* When the shared workspace grows, XNNPACK sets up all its runtimes again, half-made ones too. */
    drop_runtime(step->state);
  }
  return status;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  legacy_state* state = step->state;
  size_t count = 0;
  for (uint32_t id = 0; id < call->input_count + call->output_count; id++) {
    const xgr_array* array = id < call->input_count ? call->inputs[id] : call->outputs[id - call->input_count];
    if (xgr_array_count(array) > 0) {
      state->externals[count++] = (struct xnn_external_value){id, array->data};
    }
  }
  XGR_TRY(xgr_xnn_check(xnn_setup_runtime_v2(state->runtime, count, state->externals), "set up a runtime", error));
  return xgr_xnn_check(xnn_invoke_runtime(state->runtime), "run a runtime", error);
}

static const xgr_kernel kernel = {
    .name = "legacy_compiler",
    .runner = XGR_RUNNER_DELEGATE,
    .set_up = set_up,
    .prepare = prepare,
    .reshape = reshape,
    .execute = execute,
    .trim = trim,
    .release = release,
};

static const xgr_op op = {
    .name = "xnnpack_delegate",
    .max_inputs = XGR_MAX_NODE_ARITY,
    .flags = XGR_OP_OPAQUE,
    .params_size = sizeof(legacy_params),
    .infer = infer,
    .plain = &kernel,
};

static void destroy(void* legacy) { xgr_legacy_destroy(legacy); }

xgr_status xgr_legacy_append(xgr_legacy* legacy, xgr_graph* graph, const xgr_value_id* inputs,
                             xgr_value_id* out_outputs, xgr_error* error) {
  if (!xgr_region_defer(&graph->region, destroy, legacy)) {
    return xgr_out_of_memory(error);
  }
  const xgr_node_spec spec = {.op = &op,
                              .params = &(legacy_params){legacy},
                              .inputs = inputs,
                              .input_count = legacy->payload.inputs.count,
                              .output_count = legacy->payload.outputs.count};
  return xgr_graph_append_node(graph, &spec, out_outputs, error);
}
