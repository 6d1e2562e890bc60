/* Creates, trims and destroys executors. */
#include "executor/internals.h"

static bool allocate_tables(xgr_executor* executor) {
  const xgr_plan* plan = executor->plan;
  const xgr_graph* graph = plan->graph;
  xgr_region* region = &executor->region;
#define ALLOCATE(table, count) \
  ((executor->table = xgr_region_allocate(region, (count), sizeof *executor->table)) != NULL)
  return ALLOCATE(symbols, graph->symbols.count) && ALLOCATE(arrays, graph->values.count) &&
         ALLOCATE(times, graph->values.count) && ALLOCATE(homes, graph->values.count) &&
         ALLOCATE(blocks, graph->values.count) && ALLOCATE(steps, plan->step_count) &&
         ALLOCATE(needs, plan->step_count) && ALLOCATE(stages, plan->stage_count) &&
         ALLOCATE(outputs, graph->outputs.count) && ALLOCATE(output_spans.items, 2 * graph->outputs.count) &&
         ALLOCATE(state_spans.items, graph->states.count);
#undef ALLOCATE
}

/* The node as a call on the executor's arrays. */
static bool bind_call(xgr_executor* executor, const xgr_node* node, xgr_call* out_call) {
  xgr_array** inputs =
      xgr_region_allocate(&executor->region, (size_t)node->input_count + node->output_count, sizeof(xgr_array*));
  if (inputs == NULL) {
    return false;
  }
  xgr_array** outputs = inputs + node->input_count;
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = node->inputs[i] != XGR_NO_VALUE ? &executor->arrays[node->inputs[i]] : NULL;
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    outputs[i] = &executor->arrays[node->outputs[i]];
  }
  *out_call = xgr_node_call(node, inputs, outputs);
  return true;
}

static bool bind_work(xgr_executor* executor, const xgr_work* work, xgr_invocation* out) {
  *out = (xgr_invocation){.kernel = work->kernel, .shared = work->set_up.shared, .part_count = work->part_count};
  bool is_bound = bind_call(executor, &work->node, &out->call);
  if (work->part_count > 0) {
    out->parts = xgr_region_allocate(&executor->region, work->part_count, sizeof *out->parts);
    is_bound = is_bound && out->parts != NULL;
  }
  for (uint32_t i = 0; is_bound && i < work->part_count; i++) {
    is_bound = bind_work(executor, &work->parts[i], &out->parts[i]);
  }
  out->call.fusion = work->fusion;
  out->context = is_bound ? &executor->context : NULL;
  return is_bound;
}

static bool bind_members(xgr_executor* executor, const xgr_step* step, xgr_step_state* state) {
  state->members = xgr_region_allocate(&executor->region, step->member_count, sizeof *state->members);
  bool are_bound = state->members != NULL;
  for (uint32_t m = 0; are_bound && m < step->member_count; m++) {
    are_bound = bind_call(executor, step->members[m], &state->members[m]);
  }
  return are_bound;
}

static xgr_status prepare_step(xgr_executor* executor, uint32_t s, xgr_error* error) {
  const xgr_step* step = &executor->plan->steps[s];
  xgr_invocation* invocation = &executor->steps[s].invocation;
  if (!bind_members(executor, step, &executor->steps[s]) || !bind_work(executor, step->work, invocation)) {
    return xgr_out_of_memory(error);
  }
  invocation->shared = step->shared;
  if (xgr_step_is_control(step)) {
    return xgr_prepare_control(executor, s, error);
  }
  return step->kernel->prepare != NULL ? step->kernel->prepare(invocation, error) : XGR_OK;
}

static xgr_status initialize(xgr_executor* executor, xgr_error* error) {
  const xgr_plan* plan = executor->plan;
  if (!allocate_tables(executor)) {
    return xgr_out_of_memory(error);
  }
  for (xgr_value_id id = 0; id < plan->graph->values.count; id++) {
    executor->arrays[id] = *xgr_graph_array(plan->graph, id);
    executor->homes[id].root = XGR_NO_VALUE;
  }
  for (uint32_t s = 0; s < plan->step_count; s++) {
    XGR_TRY_IN(prepare_step(executor, s, error), error, "%s", plan->steps[s].node->provenance.exported);
  }
  return XGR_OK;
}

xgr_status xgr_executor_create(const xgr_plan* plan, const xgr_executor_options* options, xgr_executor** out_executor,
                               xgr_error* error) {
  const xgr_allocator allocator = plan->region.allocator;
  xgr_executor* executor = xgr_allocate(allocator, 1, sizeof *executor);
  *out_executor = NULL;
  if (executor == NULL) {
    return xgr_out_of_memory(error);
  }
  *executor =
      (xgr_executor){.plan = plan,
                     .workspace = options->workspace,
                     .states = options->states,
                     .context = {allocator, options->pool, options->workspace->runner_states, plan->cpu, plan->seed},
                     .region = {.allocator = allocator}};
  const xgr_status status = initialize(executor, error);
  if (status != XGR_OK) {
    xgr_executor_destroy(executor);
    return status;
  }
  *out_executor = executor;
  return XGR_OK;
}

void xgr_start_afresh(xgr_executor* executor) {
  const xgr_plan* plan = executor->plan;
  for (uint32_t s = 0; s < plan->step_count; s++) {
    executor->steps[s].resolved_at = 0;
    executor->steps[s].invocation.row_stride = 0;
    xgr_block_free(executor->context.allocator, &executor->steps[s].scratch);
  }
  for (size_t id = 0; id < plan->graph->values.count; id++) {
    executor->homes[id] = (xgr_home){.root = XGR_NO_VALUE};
    xgr_block_free(executor->context.allocator, &executor->blocks[id]);
  }
  for (uint32_t stage = 0; stage < plan->stage_count; stage++) {
    executor->stages[stage].is_planned = false;
    executor->stages[stage].memory.intervals.count = 0;
  }
  for (size_t i = 0; executor->holding != NULL && i < plan->graph->inputs.count; i++) {
    executor->holding->inputs[i].is_bound = false;
  }
}

void xgr_executor_trim(xgr_executor* executor) {
  const xgr_plan* plan = executor->plan;
  xgr_start_afresh(executor);
  executor->has_outputs = false;
  for (uint32_t s = plan->step_count; s-- > 0;) {
    if (xgr_step_is_control(&plan->steps[s])) {
      xgr_trim_control(executor, s);
    } else if (plan->steps[s].kernel->trim != NULL) {
      plan->steps[s].kernel->trim(&executor->steps[s].invocation);
    }
  }
  for (size_t i = 0; i < plan->graph->outputs.count; i++) {
    xgr_block_free(executor->context.allocator, &executor->outputs[i].own);
  }
}

void xgr_executor_destroy(xgr_executor* executor) {
  if (executor == NULL) {
    return;
  }
  const xgr_plan* plan = executor->plan;
  const xgr_allocator allocator = executor->context.allocator;
  /* Latest first: a runner may keep its steps in a list that starts at the latest. */
  for (uint32_t s = plan->step_count; executor->steps != NULL && s-- > 0;) {
    xgr_step_state* state = &executor->steps[s];
    if (state->invocation.context != NULL && plan->steps[s].kernel->release != NULL) {
      plan->steps[s].kernel->release(&state->invocation);
    }
    xgr_block_free(allocator, &state->scratch);
  }
  for (size_t id = 0; executor->blocks != NULL && id < plan->graph->values.count; id++) {
    xgr_block_free(allocator, &executor->blocks[id]);
  }
  for (uint32_t stage = 0; executor->stages != NULL && stage < plan->stage_count; stage++) {
    xgr_memory_plan_free(allocator, &executor->stages[stage].memory);
  }
  for (size_t i = 0; executor->outputs != NULL && i < plan->graph->outputs.count; i++) {
    xgr_block_free(allocator, &executor->outputs[i].own);
  }
  xgr_region_free(&executor->region);
  xgr_free(allocator, executor);
}
