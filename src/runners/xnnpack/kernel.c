/* Input i is external i, and output i is external XGR_XNN_MAX_INPUTS + i. */
#include "runners/xnnpack/kernel.h"

#include "core/numbers.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/lowerings.h"
#include "runners/xnnpack/values.h"

enum { ROWS_SOURCE = XGR_BIAS + 1 };

enum { EXTERNAL_COUNT = XGR_XNN_MAX_INPUTS + XGR_XNN_MAX_OUTPUTS };

typedef struct shared_state {
  xgr_xnn_filter filter;
  bool filter_is_spent;
} shared_state;

typedef struct step_state {
  xnn_runtime_t runtime; /* NULL while the plain kernel takes the current shapes. */
  xgr_xnn_cache cache;
  const void* bound[EXTERNAL_COUNT]; /* What the runtime was last set up with. */
  bool is_set_up;
  size_t plain_scratch_size;
} step_state;

static bool quantizes_rows(const xgr_call* call) {
  return xgr_array_is_quantized(call->inputs[0], XGR_QUANTIZED_PER_ROW);
}

static uint32_t tensor_input_count(const xgr_call* call) {
  return quantizes_rows(call) ? ROWS_SOURCE : xgr_xnn_tensor_count(call);
}

/* The array behind an external id, or NULL. */
static const xgr_array* external_array(const xgr_call* call, uint32_t id) {
  if (id >= XGR_XNN_MAX_INPUTS) {
    return id - XGR_XNN_MAX_INPUTS < call->output_count ? call->outputs[id - XGR_XNN_MAX_INPUTS] : NULL;
  }
  if (id == 0 && quantizes_rows(call)) {
    return call->inputs[ROWS_SOURCE];
  }
  return id < tensor_input_count(call) ? call->inputs[id] : NULL;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  for (uint32_t id = 0; id < EXTERNAL_COUNT; id++) {
    const xgr_array* array = external_array(call, id);
    if (array != NULL && xgr_array_count(array) == 0) {
      return "a tensor is empty";
    }
    if (array != NULL && xgr_array_is_quantized(array, XGR_QUANTIZED_PER_ROW)) {
      return "XNNPACK quantises rows only for a product of its own";
    }
    if (array != NULL && array->dtype == XGR_BFLOAT16 && call->op != &xgr_op_convert) {
      return "XNNPACK does not compute with bfloat16";
    }
  }
  const char* reason = xgr_xnn_lacks(call);
  return reason != NULL ? reason : xgr_xnn_fault_text(xgr_xnn_faults(call, target->cpu) & ~XGR_XNN_FAULTS_OF_SHAPE);
}

static enum xnn_status define_node(const xgr_call* call, xgr_xnn_node* node) {
  enum xnn_status status = xnn_status_success;
  for (uint32_t id = 0; id < EXTERNAL_COUNT && status == xnn_status_success; id++) {
    const bool is_input = id < XGR_XNN_MAX_INPUTS;
    const xgr_array* array = external_array(call, id);
    uint32_t* defined = is_input ? &node->inputs[id] : &node->outputs[id - XGR_XNN_MAX_INPUTS];
    *defined = XNN_INVALID_VALUE_ID;
    if (array != NULL) {
      status = xgr_xnn_define_value(node->subgraph, array, id,
                                    is_input ? XNN_VALUE_FLAG_EXTERNAL_INPUT : XNN_VALUE_FLAG_EXTERNAL_OUTPUT, defined);
    }
  }
  if (status == xnn_status_success && quantizes_rows(call)) {
    const uint32_t source = node->inputs[0];
    status = xgr_xnn_define_value(node->subgraph, call->inputs[0], XNN_INVALID_VALUE_ID, 0, &node->inputs[0]);
    if (status == xnn_status_success) {
      status = xnn_define_unary(node->subgraph, xnn_unary_convert, NULL, source, node->inputs[0], 0);
    }
  }
  return status == xnn_status_success ? xgr_xnn_operator_of(call->op)->lowering->define(call, node) : status;
}

static xgr_status create_runtime(const xgr_call* call, xgr_xnn_cache* cache, const xgr_run_context* context,
                                 xnn_runtime_t* out_runtime, xgr_error* error) {
  xgr_xnn_node node = {.variant = xgr_xnn_operator_of(call->op)->variant};
  XGR_TRY(xgr_xnn_check(xnn_create_subgraph(EXTERNAL_COUNT, 0, &node.subgraph), "create a subgraph", error));
  xgr_status status = xgr_xnn_check(define_node(call, &node), "define the node", error);
  if (status == XGR_OK) {
    status = xgr_xnn_create_runtime(node.subgraph, cache, context, out_runtime, error);
  }
  xnn_delete_subgraph(node.subgraph);
  return status;
}

/* Creating a runtime once is how XNNPACK is asked whether it takes the node, and how it packs the weights. */
static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const xgr_xnn_lowering* lowering = xgr_xnn_operator_of(call->op)->lowering;
  XGR_TRY(xgr_xnn_initialize(error));
  shared_state* shared = xgr_region_allocate(context->region, 1, sizeof *shared);
  if (shared == NULL) {
    return xgr_out_of_memory(error);
  }
  if (lowering->packs_input_1 && call->inputs[1]->is_constant) {
    shared->filter =
        (xgr_xnn_filter){.source = call->inputs[1]->data, .key = xgr_xnn_filter_key(context->weights, call)};
  }
  xgr_xnn_cache cache;
  xgr_xnn_cache_init_for_load(&cache, &shared->filter, shared->filter.source != NULL, context);
  xnn_runtime_t runtime = NULL;
  const xgr_status status = create_runtime(call, &cache, NULL, &runtime, error);
  xnn_delete_runtime(runtime);
  xgr_xnn_cache_free(&cache);
  shared->filter_is_spent =
      shared->filter.is_never_reread && shared->filter.packed != NULL && lowering->declines_shapes == NULL;
  *result = (xgr_set_up_result){.shared = shared, .packed_inputs = shared->filter_is_spent ? 1U << 1 : 0};
  return status;
}

const xgr_xnn_filter* xgr_xnn_filter_of(const xgr_invocation* step) {
  return &((const shared_state*)step->shared)->filter;
}

static xgr_status prepare(xgr_invocation* step, xgr_error* error) {
  step->state = xgr_allocate(step->context->allocator, 1, sizeof(step_state));
  return step->state != NULL ? XGR_OK : xgr_out_of_memory(error);
}

static void drop_runtime(step_state* state) {
  xnn_delete_runtime(state->runtime);
  state->runtime = NULL;
  xgr_xnn_cache_free(&state->cache);
}

static void trim(xgr_invocation* step) { drop_runtime(step->state); }

static void release(xgr_invocation* step) {
  if (step->state != NULL) {
    drop_runtime(step->state);
    xgr_free(step->context->allocator, step->state);
  }
}

static bool has_empty_input(const xgr_call* call) {
  for (uint32_t i = 0; i < tensor_input_count(call); i++) {
    if (call->inputs[i] != NULL && xgr_array_count(call->inputs[i]) == 0) {
      return true;
    }
  }
  return false;
}

enum xnn_status xgr_xnn_reshape_to(xnn_runtime_t runtime, uint32_t output_id, const xgr_array* output) {
  size_t dims[XNN_MAX_TENSOR_DIMS];
  size_t rank = 0;
  enum xnn_status status = xnn_reshape_runtime(runtime);
  status = status == xnn_status_success ? xnn_get_external_value_shape(runtime, output_id, &rank, dims) : status;
  size_t count = 1;
  for (size_t i = 0; i < rank; i++) {
    count *= dims[i];
  }
  return status == xnn_status_success && count != (size_t)xgr_array_count(output) ? xnn_status_invalid_state : status;
}

static enum xnn_status reshape_runtime(const xgr_call* call, xnn_runtime_t runtime) {
  size_t dims[XNN_MAX_TENSOR_DIMS];
  enum xnn_status status = xnn_status_success;
  for (uint32_t id = 0; id < XGR_XNN_MAX_INPUTS && status == xnn_status_success; id++) {
    const xgr_array* array = external_array(call, id);
    if (array != NULL && !array->is_constant) {
      status = xnn_reshape_external_value(runtime, id, xgr_xnn_dims(&array->shape, dims), dims);
    }
  }
  return status == xnn_status_success ? xgr_xnn_reshape_to(runtime, XGR_XNN_MAX_INPUTS, call->outputs[0]) : status;
}

/* The scratch holds what the plain kernel asks for, and then the quantised rows that XNNPACK would have made. */
static xgr_status reshape_plain(xgr_invocation* step, xgr_error* error) {
  step_state* state = step->state;
  drop_runtime(state);
  if (((const shared_state*)step->shared)->filter_is_spent) {
    return xgr_fail(error, XGR_UNSUPPORTED, "XNNPACK cannot take an input of shape %s",
                    xgr_shape_text(&step->call.inputs[0]->shape).text);
  }
  xgr_invocation plain = {.call = step->call, .context = step->context};
  if (step->call.op->plain->reshape != NULL) {
    XGR_TRY(step->call.op->plain->reshape(&plain, error));
  }
  state->plain_scratch_size = xgr_round_up(plain.scratch_size, XGR_ALIGNMENT);
  step->scratch_size =
      state->plain_scratch_size + (quantizes_rows(&step->call) ? xgr_array_size(step->call.inputs[0]) : 0);
  return XGR_OK;
}

static xgr_status execute_plain(const xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  xgr_invocation plain = {.call = *call, .context = step->context, .scratch = step->scratch};
  if (!quantizes_rows(call)) {
    return call->op->plain->execute(&plain, error);
  }
  xgr_array rows = *call->inputs[0];
  rows.data = (char*)step->scratch + ((const step_state*)step->state)->plain_scratch_size;
  xgr_invocation convert = {
      .call = {&xgr_op_convert, NULL, XGR_FULL_RANGE, 1, 1, &call->inputs[ROWS_SOURCE], (xgr_array*[]){&rows}, NULL},
      .context = step->context};
  if (xgr_array_count(&rows) > 0) {
    XGR_TRY(xgr_op_convert.plain->execute(&convert, error));
  }
  const xgr_array* inputs[XGR_XNN_MAX_INPUTS] = {&rows};
  for (uint32_t i = 1; i < call->input_count; i++) {
    inputs[i] = call->inputs[i];
  }
  plain.call.inputs = inputs;
  plain.call.input_count = ROWS_SOURCE;
  return call->op->plain->execute(&plain, error);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_xnn_lowering* lowering = xgr_xnn_operator_of(call->op)->lowering;
  const xgr_xnn_filter* filter = xgr_xnn_filter_of(step);
  step_state* state = step->state;
  state->is_set_up = false;
  if (has_empty_input(call) || (lowering->declines_shapes != NULL && lowering->declines_shapes(call))) {
    return reshape_plain(step, error);
  }
  /* XNNPACK enlarges its table of row parameters only when the bytes grow too, so that is sized afresh each time. */
  if (lowering->defined_per_shape || quantizes_rows(call)) {
    drop_runtime(state);
  }
  xgr_status status = XGR_OK;
  if (state->runtime == NULL) {
    xgr_xnn_cache_init_for_run(&state->cache, filter, filter->source != NULL, step->context->allocator);
    status = create_runtime(call, &state->cache, step->context, &state->runtime, error);
  }
  if (status == XGR_OK) {
    status = xgr_xnn_check(reshape_runtime(call, state->runtime), "reshape the operator", error);
  }
  if (status != XGR_OK) {
    drop_runtime(state); /* A workspace that grows sets up all its runtimes again, and a broken one would fail it. */
  }
  return status == XGR_UNSUPPORTED ? reshape_plain(step, error) : status;
}

static xgr_status bind(const xgr_call* call, step_state* state, xgr_error* error) {
  struct xnn_external_value values[EXTERNAL_COUNT];
  size_t count = 0;
  for (uint32_t id = 0; id < EXTERNAL_COUNT; id++) {
    const xgr_array* array = external_array(call, id);
    if (array != NULL && !array->is_constant) {
      values[count++] = (struct xnn_external_value){id, array->data};
      state->is_set_up = state->is_set_up && state->bound[id] == array->data;
      state->bound[id] = array->data;
    }
  }
  if (!state->is_set_up) {
    XGR_TRY(xgr_xnn_check(xnn_setup_runtime_v2(state->runtime, count, values), "set up the operator", error));
    state->is_set_up = true;
  }
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  step_state* state = step->state;
  if (state->runtime == NULL) {
    return execute_plain(step, error);
  }
  XGR_TRY(bind(&step->call, state, error));
  return xgr_xnn_check(xnn_invoke_runtime(state->runtime), "run the operator", error);
}

#define XNNPACK_KERNEL(in_place)                                                                                   \
  {                                                                                                                \
    .name = "xnnpack", .runner = XGR_RUNNER_XNNPACK, .in_place_inputs = (in_place), .declines = declines,          \
    .set_up = set_up, .prepare = prepare, .reshape = reshape, .execute = execute, .trim = trim, .release = release \
  }

const xgr_kernel xgr_xnn_kernel = XNNPACK_KERNEL(0);
static const xgr_kernel kernel_in_place = XNNPACK_KERNEL(XGR_ALL_INPUTS);

const xgr_kernel* xgr_xnn_kernel_for(const xgr_op* op, const xgr_target* target) {
  /* The plain kernel of a view or a concat often has nothing to move. */
  const bool only_moves = op->view != NULL || op == &xgr_op_concat;
  const xgr_xnn_operator* found = only_moves && target->prefers_in_tree ? NULL : xgr_xnn_operator_of(op);
  return found == NULL ? NULL : found->lowering->works_in_place ? &kernel_in_place : &xgr_xnn_kernel;
}
