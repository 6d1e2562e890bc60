#include "executor/internals.h"

xgr_status xgr_keep_value(xgr_executor* executor, xgr_value_id value, xgr_error* error) {
  const size_t size = xgr_array_size(&executor->arrays[value]);
  xgr_block* block = &executor->blocks[executor->plan->uses[value].lender];
  const bool has_room = xgr_block_reserve(executor->context.allocator, block, size);
  executor->arrays[value].data = block->data;
  return has_room ? XGR_OK : xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for a tensor of %zu bytes", size);
}

static bool updates_state_in_place(const xgr_executor* executor, uint32_t s) {
  const xgr_step* step = &executor->plan->steps[s];
  const xgr_home* home = &executor->homes[step->node->outputs[0]];
  return step->timing == XGR_TIMING_RUN && home->kind == XGR_HOME_INPUT &&
         executor->homes[home->root].kind == XGR_HOME_STATE;
}

/* A cancelled kernel stops anywhere, and whatever it then reports follows from that. One that fails by itself has
 * written nothing. */
static xgr_status execute_kernel(xgr_executor* executor, uint32_t step, xgr_error* error) {
  XGR_TRY(xgr_check_cancelled(executor->workspace, error));
  XGR_TRY(executor->plan->steps[step].fetched_inputs != 0 ? xgr_fetch_tables(executor, step, error) : XGR_OK);
  const xgr_watch outer = xgr_watch_for_cancel(executor->workspace);
  const xgr_float_mode mode = xgr_get_float_mode();
  (void)xgr_set_float_mode(executor->plan->steps[step].flushes ? mode | XGR_FLUSHES_SUBNORMALS : mode);
  const xgr_status status = executor->plan->steps[step].kernel->execute(&executor->steps[step].invocation, error);
  (void)xgr_set_float_mode(mode);
  (void)xgr_set_watch(outer);
  const xgr_status stop = xgr_check_cancelled(executor->workspace, error);
  executor->has_changed_state |= (status == XGR_OK || stop != XGR_OK) && updates_state_in_place(executor, step);
  return stop != XGR_OK ? stop : status;
}

xgr_status xgr_execute_step(xgr_executor* executor, uint32_t step, xgr_error* error) {
  xgr_step_state* state = &executor->steps[step];
  const xgr_call* call = &state->invocation.call;
  if (executor->needs[step].is_view) {
    call->outputs[0]->data = (char*)call->inputs[0]->data + state->view_offset;
  } else if (!executor->needs[step].is_idle) {
    const xgr_status status = xgr_perform(executor, step, execute_kernel, error);
    return status == XGR_OK ? XGR_OK : xgr_blame_step(executor, step, XGR_FAULT_IN_CONTENTS, status, error);
  }
  return XGR_OK;
}

static xgr_status plan_stage(xgr_executor* executor, uint32_t stage, xgr_error* error) {
  xgr_stage_state* state = &executor->stages[stage];
  XGR_TRY(xgr_resolve_stage(executor, stage, error));
  if (!state->is_planned) {
    const xgr_memory_subject subject = {executor->plan, executor->arrays, executor->needs, executor->homes};
    if (stage + 1 < executor->plan->stage_count && executor->plan->graph->states.count > 0) {
      state[1].is_planned = false;
    }
    XGR_TRY(xgr_plan_memory(&subject, stage, stage > 0 ? &state[-1].memory : NULL, &state->memory, error));
    state->is_planned = true;
  }
  return XGR_OK;
}

static xgr_status house_value(xgr_executor* executor, const xgr_step* step, xgr_value_id value,
                              const xgr_interval* intervals, xgr_error* error) {
  const xgr_home* home = &executor->homes[value];
  void** data = &executor->arrays[value].data;
  switch (home->kind) {
    case XGR_HOME_ARENA:
      *data = xgr_arena_at(&executor->workspace->arena, intervals[home->index].offset);
      break;
    case XGR_HOME_KEPT:
      return xgr_keep_value(executor, value, error);
    case XGR_HOME_OUTPUT:
      *data = executor->outputs[home->index].direct;
      break;
    case XGR_HOME_INPUT:
      *data = executor->arrays[step->inputs[home->index]].data;
      break;
    case XGR_HOME_PART:
      XGR_TRY(house_value(executor, step, home->root, intervals, error));
      *data = (char*)executor->arrays[home->root].data + home->index * xgr_dtype_size(executor->arrays[value].dtype);
      break;
    case XGR_HOME_NONE:
      *data = xgr_arena_at(&executor->workspace->arena, 0); /* Never read, but kernels may do arithmetic on it. */
      break;
    case XGR_HOME_STATE:
    case XGR_HOME_VIEW:
      break;
  }
  return XGR_OK;
}

static xgr_status run_step(xgr_executor* executor, uint32_t s, const xgr_interval* intervals, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  const xgr_step_needs* needs = &executor->needs[s];
  for (uint32_t i = 0; i < step->node->output_count; i++) {
    XGR_TRY(house_value(executor, step, step->node->outputs[i], intervals, error));
  }
  executor->steps[s].invocation.scratch = xgr_arena_at(
      &executor->workspace->arena, needs->scratch_size > 0 ? intervals[needs->scratch_interval].offset : 0);
  const xgr_home* home = &executor->homes[step->node->outputs[0]];
  executor->steps[s].invocation.row_stride =
      home->kind == XGR_HOME_PART ? (size_t)xgr_shape_back(&executor->arrays[home->root].shape, 1) : 0;
  return xgr_execute_step(executor, s, error);
}

static xgr_status run_stage(xgr_executor* executor, uint32_t stage, xgr_error* error) {
  const xgr_plan* plan = executor->plan;
  const xgr_memory_plan* memory = &executor->stages[stage].memory;
  XGR_TRY(plan_stage(executor, stage, error));
  if (stage + 1 == plan->stage_count) {
    XGR_TRY(xgr_prepare_outputs(executor, error));
  }
  XGR_TRY(xgr_arena_reserve(&executor->workspace->arena, memory->placement.size, error));
  for (uint32_t s = xgr_stage_start(plan, stage); s < plan->stage_ends[stage]; s++) {
    if (plan->steps[s].timing == XGR_TIMING_RUN) {
      XGR_TRY(run_step(executor, s, memory->intervals.items, error));
    }
  }
  return XGR_OK;
}

static xgr_status start(xgr_executor* executor, const xgr_buffer* outputs, size_t output_count, xgr_error* error) {
  executor->clock++;
  executor->has_outputs = executor->has_changed_state = false;
  executor->workspace->loop_turns *= executor->workspace->depth > 0;
  xgr_bind_states(executor);
  return xgr_bind_outputs(executor, outputs, output_count, error);
}

static xgr_status run_stages(xgr_executor* executor, xgr_error* error) {
  for (uint32_t stage = 0; stage < executor->plan->stage_count; stage++) {
    XGR_TRY(run_stage(executor, stage, error));
  }
  const xgr_watch outer = xgr_watch_for_cancel(executor->workspace);
  xgr_deliver_outputs(executor);
  (void)xgr_set_watch(outer);
  XGR_TRY(xgr_check_cancelled(executor->workspace, error)); /* The last chance: the state is stored whole. */
  return xgr_store_states(executor, error);
}

xgr_status xgr_executor_run(xgr_executor* executor, const xgr_tensor* inputs, size_t input_count,
                            const xgr_buffer* outputs, size_t output_count, xgr_error* error) {
  executor->is_measuring = false;
  XGR_TRY(start(executor, outputs, output_count, error));
  XGR_TRY(xgr_bind_inputs(executor, inputs, input_count, false, error));
  const xgr_status status = run_stages(executor, error);
  executor->has_outputs = status == XGR_OK;
  if (status != XGR_OK && executor->has_changed_state) {
    xgr_error_prefix(error, "the state is partly updated, and must be reset or restored");
  }
  return status;
}

xgr_status xgr_executor_measure(xgr_executor* executor, const xgr_tensor* inputs, size_t input_count,
                                xgr_error* error) {
  executor->is_measuring = true;
  XGR_TRY(start(executor, NULL, 0, error));
  XGR_TRY(xgr_bind_inputs(executor, inputs, input_count, true, error));
  executor->stages[0].is_planned = false;
  executor->stages[0].memory.intervals.count = 0; /* Slots left from larger shapes would count too much. */
  return plan_stage(executor, 0, error);
}

bool xgr_executor_has_changed_state(const xgr_executor* executor) { return executor->has_changed_state; }

xgr_executor_counters xgr_executor_count(const xgr_executor* executor) {
  xgr_executor_counters counters = {.step_reshapes = executor->step_reshapes};
  for (uint32_t stage = 0; stage < executor->plan->stage_count; stage++) {
    counters.memory_plans += executor->stages[stage].memory.placement_count;
  }
  return counters;
}
