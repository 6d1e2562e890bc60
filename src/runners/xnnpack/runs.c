/* Each member is a part that is set up as a lone node, which shows that XNNPACK takes it, and packs its filter. All
 * dims are known at load, so a run never needs a plain kernel. Input i is external i, and the output comes after. */
#include "runners/xnnpack/runs.h"

#include "core/numbers.h"
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/kernel.h"
#include "runners/xnnpack/lowerings.h"
#include "runners/xnnpack/values.h"

/* A step tells only of so many inputs whether they have been packed. */
enum { MOST_INPUTS = 31, MOST_VALUES = MOST_INPUTS + XGR_MOST_MEMBERS };

/* Of a member's operands, in bytes. A subgraph saves about 60 ns for each node, and nothing else: for larger nodes it
 * measures no faster, and takes more memory than they do in the arena. */
enum { LARGEST_MEMBER = 128 << 10 };

typedef struct run_state {
  xnn_runtime_t runtime;
  xgr_xnn_cache cache;
  xgr_xnn_filter filters[MOST_INPUTS];
  struct xnn_external_value externals[MOST_INPUTS + 1]; /* What the runtime was last set up with. */
  size_t external_count;
} run_state;

/* The arrays that have been defined, and XNNPACK's id for each. */
typedef struct definitions {
  xnn_subgraph_t subgraph;
  const xgr_array* arrays[MOST_VALUES];
  uint32_t ids[MOST_VALUES];
  size_t count;
} definitions;

static const xgr_array* external_array(const xgr_call* call, uint32_t id) {
  return id < call->input_count ? call->inputs[id] : call->outputs[0];
}

/* Defines the array, unless that has been done. */
static enum xnn_status define_value(definitions* defined, const xgr_array* array, uint32_t external_id, uint32_t flags,
                                    uint32_t* out_id) {
  size_t at = 0;
  while (at < defined->count && defined->arrays[at] != array) {
    at++;
  }
  enum xnn_status status = xnn_status_success;
  if (at == defined->count) {
    defined->arrays[defined->count++] = array;
    status = xgr_xnn_define_value(defined->subgraph, array, external_id, flags, &defined->ids[at]);
  }
  *out_id = defined->ids[at];
  return status;
}

static enum xnn_status define_member(definitions* defined, const xgr_call* call) {
  const xgr_xnn_operator* found = xgr_xnn_operator_of(call->op);
  xgr_xnn_node node = {.subgraph = defined->subgraph, .variant = found->variant};
  enum xnn_status status = define_value(defined, call->outputs[0], XNN_INVALID_VALUE_ID, 0, &node.outputs[0]);
  for (uint32_t i = 0; i < XGR_XNN_MAX_INPUTS && status == xnn_status_success; i++) {
    node.inputs[i] = XNN_INVALID_VALUE_ID;
    if (xgr_call_input(call, i) != NULL) {
      status = define_value(defined, call->inputs[i], XNN_INVALID_VALUE_ID, 0, &node.inputs[i]);
    }
  }
  return status == xnn_status_success ? found->lowering->define(call, &node) : status;
}

static enum xnn_status define_run(const xgr_invocation* step, xnn_subgraph_t subgraph) {
  run_state* state = step->state;
  definitions defined = {.subgraph = subgraph};
  enum xnn_status status = xnn_status_success;
  state->external_count = 0;
  for (uint32_t id = 0; id <= step->call.input_count && status == xnn_status_success; id++) {
    const xgr_array* array = external_array(&step->call, id);
    const uint32_t flags = id < step->call.input_count ? XNN_VALUE_FLAG_EXTERNAL_INPUT : XNN_VALUE_FLAG_EXTERNAL_OUTPUT;
    if (!array->is_constant) {
      state->externals[state->external_count++] = (struct xnn_external_value){id, NULL};
      status = define_value(&defined, array, id, flags, &(uint32_t){0});
    }
  }
  for (size_t i = 0; i < step->part_count && status == xnn_status_success; i++) {
    status = define_member(&defined, &step->parts[i].call);
  }
  return status;
}

static xgr_status create_runtime(const xgr_invocation* step, xgr_error* error) {
  run_state* state = step->state;
  size_t filter_count = 0;
  for (size_t i = 0; i < step->part_count; i++) {
    const xgr_xnn_filter* filter = xgr_xnn_filter_of(&step->parts[i]);
    if (filter->source != NULL) {
      state->filters[filter_count++] = *filter;
    }
  }
  xgr_xnn_cache_init_for_run(&state->cache, state->filters, filter_count, step->context->allocator);
  xnn_subgraph_t subgraph = NULL;
  XGR_TRY(xgr_xnn_check(xnn_create_subgraph(step->call.input_count + 1, 0, &subgraph), "create a subgraph", error));
  xgr_status status = xgr_xnn_check(define_run(step, subgraph), "define the nodes", error);
  if (status == XGR_OK) {
    status = xgr_xnn_create_runtime(subgraph, &state->cache, step->context, &state->runtime, error);
  }
  xnn_delete_subgraph(subgraph);
  XGR_TRY(status);
  return xgr_xnn_check(xgr_xnn_reshape_to(state->runtime, step->call.input_count, step->call.outputs[0]),
                       "reshape the nodes", error);
}

static xgr_status prepare(xgr_invocation* step, xgr_error* error) {
  step->state = xgr_allocate(step->context->allocator, 1, sizeof(run_state));
  return step->state != NULL ? XGR_OK : xgr_out_of_memory(error);
}

static void drop_runtime(xgr_invocation* step) {
  run_state* state = step->state;
  xnn_delete_runtime(state->runtime);
  state->runtime = NULL;
  xgr_xnn_cache_free(&state->cache);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  const xgr_status status = ((const run_state*)step->state)->runtime == NULL ? create_runtime(step, error) : XGR_OK;
  if (status != XGR_OK) {
    drop_runtime(step);
  }
  return status;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  run_state* state = step->state;
  bool has_moved = false;
  for (struct xnn_external_value* value = state->externals; value < state->externals + state->external_count; value++) {
    void* data = external_array(&step->call, value->id)->data;
    has_moved |= value->data != data;
    value->data = data;
  }
  const enum xnn_status status =
      has_moved ? xnn_setup_runtime_v2(state->runtime, state->external_count, state->externals) : xnn_status_success;
  if (status != xnn_status_success) {
    state->externals[0].data = NULL; /* So that it is tried again. */
  }
  return xgr_xnn_check(status == xnn_status_success ? xnn_invoke_runtime(state->runtime) : status, "run the nodes",
                       error);
}

static void release(xgr_invocation* step) {
  if (step->state != NULL) {
    drop_runtime(step);
    xgr_free(step->context->allocator, step->state);
  }
}

static const xgr_kernel run_kernel = {.name = "xnnpack_subgraph",
                                      .runner = XGR_RUNNER_XNNPACK,
                                      .prepare = prepare,
                                      .reshape = reshape,
                                      .execute = execute,
                                      .trim = drop_runtime,
                                      .release = release};

/* Claiming. */

typedef struct run {
  xgr_survey* survey;
  const xgr_node* members[XGR_MOST_MEMBERS];
  uint32_t input_counts[XGR_MOST_MEMBERS]; /* Of the run up to each member. */
  uint32_t member_count;
  xgr_value_id inputs[MOST_INPUTS + XGR_XNN_MAX_INPUTS];
} run;

static bool is_settled(const xgr_array* array) {
  return array == NULL || (xgr_shape_is_known(&array->shape) && (array->shape.rank > 0 || array->is_constant) &&
                           !xgr_array_is_quantized(array, XGR_QUANTIZED_PER_ROW));
}

/* XNNPACK merges clamps, pads and copies into their neighbours, which spoils paddings, scales and packed filters. For a
 * pool it may derive another size than ours. */
static bool stays_alone(const xgr_call* call) {
  return call->op == &xgr_op_clamp || call->op == &xgr_op_pad ||
         (call->op == &xgr_op_concat && call->input_count == 1) ||
         xgr_xnn_operator_of(call->op)->lowering == &xgr_xnn_pool;
}

static uint64_t operand_size(const xgr_call* call) {
  uint64_t size = xgr_array_size(call->outputs[0]);
  for (uint32_t i = 0; i < call->input_count; i++) {
    size += call->inputs[i] != NULL ? xgr_array_size(call->inputs[i]) : 0;
  }
  return size;
}

static const char* bars_node(xgr_survey* survey, const xgr_node* node) {
  if (xgr_is_claimed(survey, node) || xgr_xnn_kernel_for(node->op, survey->target) == NULL ||
      xgr_xnn_would_flush(node)) {
    return "the next node is not XNNPACK's";
  }
  const xgr_call call = xgr_survey_call(survey, node);
  const xgr_xnn_lowering* lowering = xgr_xnn_operator_of(node->op)->lowering;
  bool joins = is_settled(call.outputs[0]) && xgr_xnn_tensor_count(&call) == call.input_count && !stays_alone(&call);
  for (uint32_t i = 0; i < call.input_count; i++) {
    joins = joins && is_settled(call.inputs[i]);
  }
  joins = joins && xgr_xnn_kernel.declines(&call, survey->target) == NULL &&
          (lowering->declines_shapes == NULL || !lowering->declines_shapes(&call));
  return !joins                                 ? "XNNPACK takes the next node alone, or not at all"
         : operand_size(&call) > LARGEST_MEMBER ? "the next node is too large to gain by it"
                                                : NULL;
}

/* XNNPACK asks for a packed filter by its address. */
static bool shares_filter(const run* self, const xgr_node* node) {
  const xgr_array* filter = node->op->multiply_adds != NULL ? xgr_survey_array(self->survey, node->inputs[1]) : NULL;
  for (uint32_t m = 0; filter != NULL && filter->is_constant && m < self->member_count; m++) {
    const xgr_node* member = self->members[m];
    if (member->op->multiply_adds != NULL && xgr_survey_array(self->survey, member->inputs[1])->data == filter->data) {
      return true;
    }
  }
  return false;
}

/* NULL if the node has been added, and otherwise why not. */
static const char* add_member(run* self, const xgr_node* node) {
  const char* limit = bars_node(self->survey, node);
  if (limit != NULL || shares_filter(self, node)) {
    return limit != NULL ? limit : "the next node has the same filter as one of these";
  }
  uint32_t count = self->member_count > 0 ? self->input_counts[self->member_count - 1] : 0;
  for (uint32_t i = 0; i < node->input_count; i++) {
    const xgr_value_id value = node->inputs[i];
    const xgr_node* producer = value != XGR_NO_VALUE ? xgr_graph_producer(self->survey->graph, value) : NULL;
    bool is_known =
        value == XGR_NO_VALUE || (self->member_count > 0 && producer != NULL && producer >= self->members[0]);
    for (uint32_t j = 0; j < count; j++) {
      is_known |= self->inputs[j] == value;
    }
    if (!is_known) {
      self->inputs[count++] = value;
    }
  }
  if (count > MOST_INPUTS || self->member_count == XGR_MOST_MEMBERS) {
    return "a step holds no more";
  }
  self->input_counts[self->member_count] = count;
  self->members[self->member_count++] = node;
  return NULL;
}

/* Whether the first `count` members keep all but the last one's output to themselves. */
static bool is_closed(const run* self, uint32_t count) {
  bool is = true;
  for (uint32_t m = count - 1; is && m-- > 0;) {
    is = xgr_stays_within(self->survey, self->members[m]->outputs[0], self->members, count);
  }
  return is;
}

static void claim_members(const run* self, xgr_claim* claim) {
  xgr_work* parts = xgr_region_allocate(self->survey->region, self->member_count, sizeof *parts);
  self->survey->is_out_of_memory |= parts == NULL;
  for (uint32_t m = 0; parts != NULL && m < self->member_count; m++) {
    parts[m] = (xgr_work){.node = *self->members[m], .kernel = &xgr_xnn_kernel};
    xgr_add_member(claim, self->members[m], false);
  }
  const uint32_t last = self->member_count - 1;
  claim->work =
      (xgr_work){.node = *self->members[0], .kernel = &run_kernel, .parts = parts, .part_count = self->member_count};
  xgr_set_operands(self->survey, &claim->work, self->inputs, self->input_counts[last], self->members[last]->outputs[0]);
}

void xgr_xnn_claim_run(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_node* end = survey->graph->nodes.items + survey->graph->nodes.count;
  run self = {.survey = survey};
  const char* limit = NULL;
  for (; limit == NULL && node < end; node++) {
    limit = add_member(&self, node);
  }
  for (; self.member_count > 1 && !is_closed(&self, self.member_count); self.member_count--) {
    limit = "a longer run would have two outputs";
  }
  if (self.member_count > 1) {
    claim_members(&self, claim);
    claim->limit = limit;
  }
}
