/* Counts the memory that an executor needs at its current shapes. */
#include "core/numbers.h"
#include "executor/internals.h"

/* Of the largest value that takes a turn in the block. */
static size_t block_size(const xgr_executor* executor, xgr_value_id lender) {
  const xgr_plan* plan = executor->plan;
  size_t size = 0;
  for (xgr_value_id value = lender; value != XGR_NO_VALUE; value = plan->uses[value].heir) {
    const uint32_t s = plan->makers[value];
    if (executor->steps[s].resolved_at != 0 && !executor->needs[s].is_view &&
        executor->homes[value].kind != XGR_HOME_INPUT) {
      size = xgr_max_size(size, xgr_array_size(&executor->arrays[value]));
    }
  }
  return size;
}

static size_t kept_size(const xgr_executor* executor, uint32_t s) {
  const xgr_node* node = executor->plan->steps[s].node;
  size_t size = 0;
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_value_use* use = &executor->plan->uses[node->outputs[i]];
    size += use->is_kept && use->lender == node->outputs[i] ? block_size(executor, use->lender) : 0;
  }
  return size;
}

static size_t output_size(const xgr_executor* executor, size_t index) {
  const xgr_graph* graph = executor->plan->graph;
  const xgr_value_id value = graph->outputs.items[index].value;
  if (value == XGR_NO_VALUE || executor->outputs[index].wanted.data != NULL) {
    return 0;
  }
  const uint32_t maker = executor->plan->makers[value];
  const bool is_resolved = maker == XGR_NO_STEP || executor->steps[maker].resolved_at != 0;
  return is_resolved && xgr_shape_is_known(&executor->arrays[value].shape) ? xgr_array_size(&executor->arrays[value])
                                                                           : 0;
}

static size_t bookkeeping_size(const xgr_executor* executor) {
  const xgr_graph* graph = executor->plan->graph;
  return executor->region.size + executor->plan->region.size + graph->region.size +
         graph->values.count * sizeof(xgr_value) + graph->nodes.count * sizeof(xgr_node);
}

xgr_memory_info xgr_executor_memory(const xgr_executor* executor) {
  const xgr_plan* plan = executor->plan;
  xgr_memory_info info = {.struct_size = sizeof info,
                          .constant_size = plan->constant_size,
                          .table_size = plan->table_size,
                          .bookkeeping_size = bookkeeping_size(executor)};
  for (uint32_t stage = 0; stage < plan->stage_count; stage++) {
    const xgr_placement* placement = &executor->stages[stage].memory.placement;
    info.arena_size = xgr_max_size(info.arena_size, placement->size);
    info.arena_lower_bound = xgr_max_size(info.arena_lower_bound, placement->lower_bound);
  }
  for (uint32_t s = 0; s < plan->step_count; s++) {
    info.buffer_size += kept_size(executor, s);
    for (size_t i = 0; xgr_step_is_control(&plan->steps[s]) && xgr_control_body(executor, s, i) != NULL; i++) {
      const xgr_memory_info body = xgr_executor_memory(xgr_control_body(executor, s, i));
      info.arena_size = xgr_max_size(info.arena_size, body.arena_size);
      info.arena_lower_bound = xgr_max_size(info.arena_lower_bound, body.arena_lower_bound);
      info.buffer_size += body.buffer_size;
      info.constant_size += body.constant_size;
      info.table_size += body.table_size;
      info.bookkeeping_size += body.bookkeeping_size;
    }
  }
  for (size_t i = 0; i < plan->graph->outputs.count; i++) {
    info.buffer_size += output_size(executor, i);
  }
  return info;
}
