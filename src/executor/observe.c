/* Tells an observer of the steps that run, and a visitor of the plan. */
#include <assert.h>
#include <stdio.h>

#include "executor/internals.h"

/* Numbers the steps from `first_id`, and then those of the bodies. Returns the next free id. */
static size_t observe_from(xgr_executor* executor, const xgr_observation* observation, size_t first_id) {
  size_t next_id = first_id + executor->plan->step_count;
  executor->observation = *observation;
  executor->first_step_id = first_id;
  for (uint32_t s = 0; s < executor->plan->step_count; s++) {
    for (size_t i = 0; i < 2 && executor->plan->steps[s].bodies[i] != NULL; i++) {
      next_id = observe_from(xgr_control_body(executor, s, i), observation, next_id);
    }
  }
  return next_id;
}

void xgr_executor_observe(xgr_executor* executor, const xgr_observation* observation) {
  (void)observe_from(executor, observation, 0);
}

typedef struct operand_text {
  char text[256]; /* What does not fit is cut off. */
  size_t size;
} operand_text;

/* A type is named only where it differs from the one before. */
static void append_operand(operand_text* line, const char* separator, const xgr_array* array, xgr_dtype* last_dtype) {
  if (line->size < sizeof line->text) {
    line->size += (size_t)snprintf(
        line->text + line->size, sizeof line->text - line->size, "%s%s%s", line->size > 0 ? separator : "",
        array->dtype != *last_dtype ? xgr_dtype_name(array->dtype) : "", xgr_shape_text(&array->shape).text);
  }
  *last_dtype = array->dtype;
}

/* An element that a view repeats counts once. */
static uint64_t distinct_size(const xgr_array* array) {
  xgr_array distinct = *array;
  for (uint32_t d = 0; d < array->shape.rank; d++) {
    distinct.shape.dims[d] = array->strides[d] == 0 && array->shape.dims[d] > 1 ? 1 : array->shape.dims[d];
  }
  return xgr_array_size(&distinct);
}

/* Outside a run, an input's contents may never have been made, or may have been freed. */
static uint64_t multiply_adds_by_shapes(const xgr_call* call) {
  enum { MOST_INPUTS = 8 };
  xgr_array shapes[MOST_INPUTS];
  const xgr_array* inputs[MOST_INPUTS] = {0};
  xgr_call blind = *call;
  assert(call->input_count <= MOST_INPUTS);
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (call->inputs[i] != NULL) {
      shapes[i] = *call->inputs[i];
      shapes[i].data = NULL;
      inputs[i] = &shapes[i];
    }
  }
  blind.inputs = inputs;
  return call->op->multiply_adds(&blind);
}

static void describe_work(const xgr_executor* executor, uint32_t s, bool is_running, operand_text* line,
                          xgr_step_info* info) {
  const xgr_step* step = &executor->plan->steps[s];
  const xgr_call* call = &executor->steps[s].invocation.call;
  xgr_dtype dtype = XGR_DTYPE_NONE;
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (call->inputs[i] != NULL && !xgr_input_in_mask(step->work->described_inputs, i)) {
      append_operand(line, " ", call->inputs[i], &dtype);
      info->bytes_touched += (call->op->flags & XGR_OP_SHAPE_ONLY) == 0 ? distinct_size(call->inputs[i]) : 0;
    }
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    append_operand(line, i == 0 ? " -> " : " ", call->outputs[i], &dtype);
    info->bytes_touched += xgr_array_size(call->outputs[i]);
  }
  if (call->op->bytes_touched != NULL) {
    info->bytes_touched = call->op->bytes_touched(call);
  }
  for (uint32_t m = 0; m < step->member_count; m++) {
    const xgr_call* member = &executor->steps[s].members[m];
    if (member->op->multiply_adds != NULL) {
      info->multiply_adds += is_running ? member->op->multiply_adds(member) : multiply_adds_by_shapes(member);
    }
  }
}

xgr_status xgr_perform_observed(xgr_executor* executor, uint32_t step, xgr_step_action* action, xgr_error* error) {
  const xgr_observer* observer = &executor->observation.observer;
  operand_text line = {0};
  xgr_step_info info = xgr_plan_step_info(executor->plan, step);
  info.id = executor->first_step_id + step;
  info.depth = executor->workspace->depth;
  info.operands = line.text;
  if (executor->observation.describes_work && !xgr_step_sizes_itself(&executor->plan->steps[step])) {
    describe_work(executor, step, true, &line, &info);
  }
  if (observer->before_step != NULL) {
    observer->before_step(observer->context, &info);
  }
  const xgr_status status = action(executor, step, error);
  if (observer->after_step != NULL) {
    observer->after_step(observer->context, &info);
  }
  return status;
}

static void visit_step(const xgr_executor* executor, uint32_t s, const xgr_plan_visitor* visitor) {
  const xgr_step* step = &executor->plan->steps[s];
  operand_text line = {0};
  xgr_step_info info = xgr_plan_step_info(executor->plan, s);
  info.operands = line.text;
  if (executor->steps[s].resolved_at != 0 && !xgr_step_sizes_itself(step)) {
    describe_work(executor, s, false, &line, &info);
  }
  if (visitor->visit_step != NULL) {
    visitor->visit_step(visitor->context, &info);
  }
  const uint32_t* makers = executor->plan->makers;
  for (uint32_t i = 0; visitor->visit_source != NULL && i < step->input_count; i++) {
    if (step->inputs[i] != XGR_NO_VALUE && makers[step->inputs[i]] != XGR_NO_STEP) {
      visitor->visit_source(visitor->context, makers[step->inputs[i]]);
    }
  }
}

static void visit_slots(const xgr_executor* executor, const xgr_memory_plan* memory, const xgr_plan_visitor* visitor) {
  for (size_t i = 0; i < memory->intervals.count; i++) {
    const xgr_interval* placed = &memory->intervals.items[i];
    if (placed->size > 0) {
      const xgr_step_needs* needs = &executor->needs[placed->first_step];
      const bool is_scratch = needs->scratch_size > 0 && needs->scratch_interval == i;
      visitor->visit_slot(visitor->context, &(xgr_arena_slot){sizeof(xgr_arena_slot), is_scratch, placed->offset,
                                                              placed->size, placed->first_step, placed->last_step});
    }
  }
}

void xgr_executor_visit(const xgr_executor* executor, const xgr_plan_visitor* visitor) {
  for (uint32_t s = 0; s < executor->plan->step_count; s++) {
    visit_step(executor, s, visitor);
  }
  for (uint32_t stage = 0; visitor->visit_slot != NULL && stage < executor->plan->stage_count; stage++) {
    if (executor->stages[stage].is_planned) {
      visit_slots(executor, &executor->stages[stage].memory, visitor);
    }
  }
}
