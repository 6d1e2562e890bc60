/* Binds a run to the instance's state, and writes the new contents back. */
#include "executor/internals.h"
#include "operators/common/copy.h"

void xgr_bind_states(xgr_executor* executor) {
  const xgr_graph* graph = executor->plan->graph;
  for (size_t i = 0; i < graph->states.count; i++) {
    executor->arrays[graph->states.items[i].value].data = executor->states[i]->data;
    executor->times[graph->states.items[i].value].contents = executor->clock;
  }
}

static const xgr_spans* state_spans(xgr_executor* executor) {
  xgr_spans* spans = &executor->state_spans;
  if (spans->count == 0) {
    for (size_t i = 0; i < executor->plan->graph->states.count; i++) {
      xgr_spans_add(spans, executor->states[i]->data, executor->states[i]->size);
    }
    xgr_spans_sort(spans);
  }
  return spans;
}

/* NULL if there is nothing to write: the state has no update, has that one already, or was updated in place. */
static const xgr_array* pending_update(const xgr_executor* executor, size_t index) {
  const xgr_value_id update = executor->plan->graph->states.items[index].update;
  const bool is_new = update != XGR_NO_VALUE && (executor->states_stored_at == 0 ||
                                                 executor->times[update].contents > executor->states_stored_at);
  const xgr_array* array = is_new ? &executor->arrays[update] : NULL;
  return array == NULL || (array->data == executor->states[index]->data && xgr_array_is_dense(array)) ? NULL : array;
}

/* An update that is a view of some state's old contents is first set aside, in the block of its own state's value. */
xgr_status xgr_store_states(xgr_executor* executor, xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_array* update = pending_update(executor, i);
    if (update != NULL && xgr_spans_overlap(state_spans(executor), update->data, 1)) {
      XGR_TRY(xgr_keep_value(executor, graph->states.items[i].value, error));
      xgr_copy(executor->context.pool, update, &executor->arrays[graph->states.items[i].value]);
    }
  }
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_array* update = pending_update(executor, i);
    const xgr_array* aside = &executor->arrays[graph->states.items[i].value];
    if (update != NULL) {
      const xgr_array target = xgr_array_make(aside->dtype, &aside->shape, executor->states[i]->data);
      xgr_copy(executor->context.pool, aside->data != target.data ? aside : update, &target);
    }
  }
  executor->states_stored_at = executor->clock;
  return XGR_OK;
}
