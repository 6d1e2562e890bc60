#include <string.h>

#include "executor/internals.h"
#include "ir/shapes.h"

typedef struct changes {
  bool layout;   /* Of an input. */
  bool sizes;    /* The contents of an input that `infer` reads. */
  bool contents; /* Of any input that the step reads. */
} changes;

static changes find_changes(const xgr_executor* executor, const xgr_step* step, uint64_t since) {
  changes found = {.layout = since == 0};
  for (uint32_t i = 0; i < step->input_count; i++) {
    if (step->inputs[i] != XGR_NO_VALUE) {
      const xgr_value_times* times = &executor->times[step->inputs[i]];
      found.layout |= times->layout > since;
      found.sizes |= times->contents > since && xgr_step_is_sized_by(step, i);
      found.contents |= times->contents > since && xgr_step_reads(step, i);
    }
  }
  return found;
}

static bool rows_are_contiguous(const xgr_array* array) {
  uint32_t inner = array->shape.rank;
  while (inner > 0 && array->shape.dims[inner - 1] == 1) {
    inner--;
  }
  return inner == 0 || array->strides[inner - 1] == 0 || array->strides[inner - 1] == 1;
}

/* Gives the output its view's strides, if its readers can follow them. */
static bool become_view(xgr_executor* executor, uint32_t s) {
  xgr_step_state* state = &executor->steps[s];
  const xgr_call* call = &state->invocation.call;
  const xgr_value_use* use = &executor->plan->uses[executor->plan->steps[s].node->outputs[0]];
  xgr_array* output = call->outputs[0];
  xgr_layout layout = {0};
  if (!call->op->view(call, &layout)) {
    return false;
  }
  memcpy(output->strides, layout.strides, sizeof layout.strides);
  state->view_offset = layout.offset * (int64_t)xgr_dtype_size(output->dtype);
  const bool is_dense = xgr_array_is_dense(output);
  const bool stays_strided = !is_dense && !use->needs_dense && (!use->needs_rows || rows_are_contiguous(output));
  if (!stays_strided) {
    xgr_array_make_dense(output);
  }
  return is_dense || stays_strided;
}

static bool sizes_are_known(const xgr_call* call) {
  for (uint32_t i = 0; i < call->input_count; i++) {
    const xgr_array* input = call->inputs[i];
    if (xgr_op_is_sized_by(call->op, i) && input != NULL && input->data == NULL && xgr_array_count(input) > 0) {
      return false;
    }
  }
  return true;
}

static xgr_status check_declared_shapes(const xgr_executor* executor, const xgr_node* node, const xgr_call* call,
                                        xgr_error* error) {
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_shape* declared = &xgr_graph_array(executor->plan->graph, node->outputs[i])->shape;
    if (!xgr_shapes_may_match(declared, &call->outputs[i]->shape)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "its output would have shape %s, but must be %s",
                      xgr_shape_text(&call->outputs[i]->shape).text, xgr_shape_text(declared).text);
    }
  }
  return XGR_OK;
}

static xgr_status infer_shapes(const xgr_executor* executor, uint32_t s, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  for (uint32_t m = 0; m < step->member_count; m++) {
    const xgr_call* call = &executor->steps[s].members[m];
    if (!sizes_are_known(call)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s: its sizes depend on the data of an input, which is not given",
                      step->members[m]->provenance.exported);
    }
    const xgr_watch outer = xgr_watch_for_cancel(executor->workspace); /* It may count a tensor's elements. */
    xgr_status status = xgr_call_infer(call, error);
    (void)xgr_set_watch(outer);
    XGR_TRY(xgr_check_cancelled(executor->workspace, error));
    status = status == XGR_OK ? check_declared_shapes(executor, step->members[m], call, error) : status;
    if (status != XGR_OK) {
      return xgr_blame(executor, step->members[m], XGR_FAULT_IN_SHAPES, status, error);
    }
  }
  return XGR_OK;
}

static bool layouts_equal(const xgr_array* a, const xgr_array* b) {
  return xgr_shapes_equal(&a->shape, &b->shape) &&
         memcmp(a->strides, b->strides, a->shape.rank * sizeof a->strides[0]) == 0;
}

static xgr_status reshape_kernel(xgr_executor* executor, uint32_t s, xgr_error* error) {
  const xgr_kernel* kernel = executor->plan->steps[s].kernel;
  xgr_invocation* invocation = &executor->steps[s].invocation;
  xgr_step_needs* needs = &executor->needs[s];
  invocation->scratch_size = 0;
  executor->step_reshapes++;
  if (kernel->reshape != NULL && !needs->is_idle && !needs->is_view) {
    XGR_TRY(xgr_blame_step(executor, s, XGR_FAULT_IN_SHAPES, kernel->reshape(invocation, error), error));
  }
  if (invocation->scratch_size > XGR_MAX_TENSOR_SIZE) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%s needs %zu bytes of scratch, which is over the limit for a tensor",
                    executor->plan->steps[s].node->provenance.exported, invocation->scratch_size);
  }
  needs->scratch_size = invocation->scratch_size;
  return XGR_OK;
}

/* A slice that only moves, as a language model's do with each token, costs its shape function and no more. */
static xgr_status reshape_step(xgr_executor* executor, uint32_t s, bool input_layout_changed, bool* is_planned,
                               xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  const xgr_call* call = &executor->steps[s].invocation.call;
  xgr_step_needs* needs = &executor->needs[s];
  const bool was_resolved = executor->steps[s].resolved_at != 0;
  const xgr_array before = *call->outputs[0];
  executor->steps[s].resolved_at = 0;
  XGR_TRY(infer_shapes(executor, s, error));
  needs->is_idle = xgr_call_is_idle(call);
  needs->is_view = !needs->is_idle && xgr_step_may_alias(step) && become_view(executor, s);
  const bool output_layout_changed =
      !was_resolved || call->output_count > 1 || !layouts_equal(&before, call->outputs[0]);
  for (uint32_t i = 0; output_layout_changed && i < call->output_count; i++) {
    executor->times[step->node->outputs[i]].layout = executor->clock;
  }
  if (!input_layout_changed && !output_layout_changed && step->member_count == 1) {
    return XGR_OK;
  }
  *is_planned = false;
  return reshape_kernel(executor, s, error);
}

static xgr_status execute_early(xgr_executor* executor, uint32_t s, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  xgr_step_state* state = &executor->steps[s];
  bool has_data = true;
  for (uint32_t i = 0; i < step->input_count; i++) {
    const xgr_array* input = xgr_step_reads(step, i) ? &executor->arrays[step->inputs[i]] : NULL;
    has_data = has_data && (input == NULL || input->data != NULL || xgr_array_count(input) == 0);
  }
  if (!has_data) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s: sizes depend on the data of an input, which is not given",
                    step->node->provenance.exported);
  }
  for (uint32_t i = 0; i < step->node->output_count && !executor->needs[s].is_view; i++) {
    XGR_TRY(xgr_keep_value(executor, step->node->outputs[i], error));
  }
  if (state->invocation.scratch_size > 0 &&
      !xgr_block_reserve(executor->context.allocator, &state->scratch, state->invocation.scratch_size)) {
    return xgr_out_of_memory(error);
  }
  state->invocation.scratch = state->scratch.data;
  return xgr_execute_step(executor, s, error);
}

static xgr_digest output_shapes(const xgr_call* call) {
  xgr_digest digest = {0};
  for (uint32_t i = 0; i < call->output_count; i++) {
    xgr_digest_add(&digest, call->outputs[i]->shape.dims, call->outputs[i]->shape.rank * sizeof(int64_t));
  }
  return digest;
}

static xgr_status resolve_by_running(xgr_executor* executor, uint32_t s, bool* is_planned, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  xgr_step_state* state = &executor->steps[s];
  const xgr_digest before = state->resolved_at != 0 ? output_shapes(&state->invocation.call) : (xgr_digest){0};
  state->resolved_at = 0;
  xgr_step_action* run = xgr_step_is_foreign(step) ? xgr_run_foreign : xgr_run_control;
  XGR_TRY(xgr_blame_step(executor, s, XGR_FAULT_IN_CONTENTS, xgr_perform(executor, s, run, error), error));
  XGR_TRY(xgr_blame_step(executor, s, XGR_FAULT_IN_SHAPES,
                         check_declared_shapes(executor, step->node, &state->invocation.call, error), error));
  const bool shapes_changed = !xgr_digests_equal(before, output_shapes(&state->invocation.call));
  for (uint32_t i = 0; i < step->node->output_count; i++) {
    xgr_value_times* times = &executor->times[step->node->outputs[i]];
    *times = (xgr_value_times){shapes_changed ? executor->clock : times->layout, executor->clock};
  }
  *is_planned = *is_planned && !shapes_changed;
  state->resolved_at = executor->clock;
  return XGR_OK;
}

static xgr_status resolve_step(xgr_executor* executor, uint32_t s, bool* is_planned, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  xgr_step_state* state = &executor->steps[s];
  const changes changed = find_changes(executor, step, state->resolved_at);
  if (changed.layout || changed.sizes) {
    XGR_TRY(reshape_step(executor, s, changed.layout, is_planned, error));
  }
  const bool runs = step->timing != XGR_TIMING_PER_SHAPE || changed.layout || changed.contents;
  if (runs && step->timing != XGR_TIMING_RUN) {
    state->resolved_at = 0;
    XGR_TRY(execute_early(executor, s, error));
  }
  for (uint32_t i = 0; runs && i < step->node->output_count; i++) {
    executor->times[step->node->outputs[i]].contents = executor->clock;
  }
  state->resolved_at = executor->clock;
  return XGR_OK;
}

xgr_status xgr_resolve_stage(xgr_executor* executor, uint32_t stage, xgr_error* error) {
  const xgr_plan* plan = executor->plan;
  for (uint32_t s = xgr_stage_start(plan, stage); s < plan->stage_ends[stage]; s++) {
    bool* is_planned = &executor->stages[stage].is_planned;
    XGR_TRY(xgr_step_sizes_itself(&plan->steps[s]) ? resolve_by_running(executor, s, is_planned, error)
                                                   : resolve_step(executor, s, is_planned, error));
  }
  return XGR_OK;
}
