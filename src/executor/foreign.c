/* Runs the steps of another engine, which has its own memory: it lends its outputs, and may keep states. */
#include <string.h>

#include "executor/internals.h"

/* XNNPACK may read past the end of a tensor, which only our own memory allows. */
static xgr_status take_output(xgr_executor* executor, xgr_value_id value, xgr_error* error) {
  xgr_array* array = &executor->arrays[value];
  const void* lent = array->data;
  XGR_TRY(xgr_array_check_limits(array, error));
  xgr_array_make_dense(array);
  if (!executor->is_measuring && (executor->plan->uses[value].is_over_read || lent == NULL)) {
    XGR_TRY(xgr_keep_value(executor, value, error));
    if (lent != NULL) {
      memcpy(array->data, lent, xgr_array_size(array));
    }
  }
  return XGR_OK;
}

xgr_status xgr_run_foreign(xgr_executor* executor, uint32_t s, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  const xgr_foreign_kernel* kernel = step->kernel->variant;
  XGR_TRY(xgr_check_cancelled(executor->workspace, error));
  XGR_TRY(kernel->run(&executor->steps[s].invocation, executor->is_measuring, &executor->has_changed_state, error));
  for (uint32_t i = 0; i < step->node->output_count; i++) {
    XGR_TRY(take_output(executor, step->node->outputs[i], error));
  }
  return xgr_check_cancelled(executor->workspace, error);
}

bool xgr_is_lent(const xgr_executor* executor, xgr_value_id value) {
  const uint32_t maker = executor->plan->makers[value];
  return maker != XGR_NO_STEP && xgr_step_is_foreign(&executor->plan->steps[maker]) &&
         !executor->plan->uses[value].is_over_read && xgr_array_count(&executor->arrays[value]) > 0;
}

/* NULL unless the step keeps states, and with `only_shared` one that other methods may have too. */
static const xgr_foreign_kernel* keeper(const xgr_plan* plan, const xgr_step* step, bool only_shared) {
  for (uint32_t i = 0; xgr_step_is_foreign(step) && i < step->node->input_count; i++) {
    const xgr_value* value = &plan->graph->values.items[step->inputs[i]];
    const xgr_state* state = value->kind == XGR_VALUE_STATE ? &plan->graph->states.items[value->source] : NULL;
    if (state != NULL && state->is_foreign && (!only_shared || state->sharing != XGR_NOT_SHARED)) {
      return step->kernel->variant;
    }
  }
  return NULL;
}

xgr_status xgr_executor_recall_states(xgr_executor* executor, bool only_shared, xgr_error* error) {
  for (uint32_t s = 0; s < executor->plan->step_count; s++) {
    const xgr_foreign_kernel* kernel = keeper(executor->plan, &executor->plan->steps[s], only_shared);
    XGR_TRY(kernel != NULL ? kernel->write_states(&executor->steps[s].invocation, error) : XGR_OK);
  }
  return XGR_OK;
}

void xgr_executor_distrust_states(xgr_executor* executor, bool only_shared) {
  executor->states_stored_at = 0;
  for (uint32_t s = 0; s < executor->plan->step_count; s++) {
    const xgr_foreign_kernel* kernel = keeper(executor->plan, &executor->plan->steps[s], only_shared);
    if (kernel != NULL) {
      kernel->forget_states(&executor->steps[s].invocation);
    }
  }
}
