/* Held inputs. The executor takes a copy of its plan's schedule, in which they count as constants. */
#include <string.h>

#include "executor/internals.h"
#include "ir/shapes.h"
#include "planning/schedule/schedule.h"

static xgr_status copy_plan(xgr_executor* executor, xgr_error* error) {
  const xgr_plan* plan = executor->plan;
  xgr_region* region = &executor->region;
  xgr_holding made = {*plan, xgr_region_allocate(region, plan->graph->inputs.count, sizeof(bool)),
                      xgr_region_allocate(region, plan->graph->inputs.count, sizeof(xgr_held_input))};
  made.plan.is_held = made.is_held;
  made.plan.steps = xgr_region_copy(region, plan->steps, plan->step_count * sizeof *plan->steps);
  made.plan.uses = xgr_region_copy(region, plan->uses, plan->graph->values.count * sizeof *plan->uses);
  if (made.is_held == NULL || made.inputs == NULL || made.plan.steps == NULL || made.plan.uses == NULL ||
      (executor->holding = xgr_region_copy(region, &made, sizeof made)) == NULL) {
    return xgr_out_of_memory(error);
  }
  executor->plan = &executor->holding->plan;
  return XGR_OK;
}

static xgr_status set_held(xgr_executor* executor, size_t index, bool is_held, xgr_error* error) {
  if (is_held == (executor->holding != NULL && executor->holding->is_held[index])) {
    return XGR_OK;
  }
  XGR_TRY(executor->holding == NULL ? copy_plan(executor, error) : XGR_OK);
  executor->holding->is_held[index] = is_held;
  const xgr_status status = xgr_reschedule(&executor->holding->plan, error);
  if (status != XGR_OK) {
    executor->holding->is_held[index] = !is_held;
    return status;
  }
  xgr_start_afresh(executor);
  return XGR_OK;
}

static xgr_held_input describe(const xgr_tensor* input, const xgr_shape* logical) {
  xgr_held_input held = {.data = input->data, .shape = *logical};
  for (uint32_t d = 0; d < logical->rank; d++) {
    held.dim_order[d] = input->dim_order != NULL ? input->dim_order[d] : (uint8_t)d;
  }
  return held;
}

xgr_status xgr_executor_hold(xgr_executor* executor, size_t index, const xgr_tensor* input, xgr_error* error) {
  const size_t count = executor->plan->graph->inputs.count;
  xgr_shape logical;
  if (index >= count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there is no input %zu: there are %zu", index, count);
  }
  XGR_TRY(input != NULL ? xgr_check_input(executor, index, input, &logical, error) : XGR_OK);
  XGR_TRY(set_held(executor, index, input != NULL, error));
  executor->has_outputs = false;
  if (input != NULL) {
    executor->holding->inputs[index] = describe(input, &logical);
  }
  return XGR_OK;
}

xgr_status xgr_match_held_input(const xgr_executor* executor, size_t index, const xgr_tensor* input,
                                const xgr_shape* logical, xgr_held_input** out_held, xgr_error* error) {
  *out_held = executor->holding != NULL && executor->holding->is_held[index] ? &executor->holding->inputs[index] : NULL;
  if (*out_held == NULL) {
    return XGR_OK;
  }
  const xgr_held_input given = describe(input, logical);
  if (given.data != (*out_held)->data || !xgr_shapes_equal(logical, &(*out_held)->shape) ||
      memcmp(given.dim_order, (*out_held)->dim_order, logical->rank) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "%s is held, but another tensor is given; release it, or hold the new one",
                    xgr_input_text(executor->plan->graph, index).text);
  }
  return XGR_OK;
}
