#include "planning/memory/memory_plan.h"

#include <string.h>

typedef struct planner {
  xgr_memory_subject subject;
  xgr_memory_plan* memory;
} planner;

static xgr_home home_in(xgr_home_kind kind, uint32_t index, xgr_value_id root) {
  return (xgr_home){.kind = kind, .index = index, .root = root};
}

/* The room has been reserved. */
static uint32_t add_interval(const planner* p, size_t size, uint32_t step) {
  p->memory->wanted.items[p->memory->wanted.count] =
      (xgr_interval){.size = size, .first_step = step, .last_step = step};
  return (uint32_t)p->memory->wanted.count++;
}

static xgr_interval* interval_of(const planner* p, xgr_value_id root) {
  return &p->memory->wanted.items[p->subject.homes[root].index];
}

static bool fills_its_root(const planner* p, xgr_value_id value) {
  const xgr_value_id root = p->subject.homes[value].root;
  const xgr_array* array = &p->subject.arrays[value];
  return root != XGR_NO_VALUE && xgr_array_is_dense(array) &&
         xgr_array_size(array) == xgr_array_size(&p->subject.arrays[root]);
}

/* Every view of the root that is made later reads the root, so its interval already reaches to that step. */
static bool can_overwrite(const planner* p, uint32_t s, uint32_t input) {
  const xgr_step* step = &p->subject.plan->steps[s];
  if (!xgr_input_in_mask(step->kernel->in_place_inputs, input) || !xgr_step_reads(step, input)) {
    return false;
  }
  const xgr_value_id value = step->inputs[input];
  const xgr_value_id root = p->subject.homes[value].root;
  const xgr_array* from = &p->subject.arrays[value];
  const xgr_array* to = &p->subject.arrays[step->node->outputs[0]];
  bool can = fills_its_root(p, value) && interval_of(p, root)->last_step == s &&
             xgr_shapes_equal(&from->shape, &to->shape) && xgr_dtype_size(from->dtype) == xgr_dtype_size(to->dtype) &&
             xgr_array_size(from) == xgr_array_size(to);
  const xgr_value_use* use = &p->subject.plan->uses[step->node->outputs[0]];
  can = can && (p->subject.homes[root].kind == XGR_HOME_STATE ? use->becomes_state == root : !use->is_kept);
  for (uint32_t i = 0; can && i < step->input_count; i++) {
    can = !xgr_step_reads(step, i) || p->subject.homes[step->inputs[i]].root != root ||
          (step->inputs[i] == value && xgr_input_in_mask(step->kernel->in_place_inputs, i));
  }
  return can;
}

/* The first of its parts to be made gives the whole its interval. */
static xgr_home home_of_part(const planner* p, uint32_t s, xgr_value_id part, xgr_value_id whole) {
  if (p->subject.homes[whole].root == XGR_NO_VALUE) {
    p->subject.homes[whole] =
        home_in(XGR_HOME_ARENA, add_interval(p, xgr_array_size(&p->subject.arrays[whole]), s), whole);
  }
  int64_t column = 0;
  for (const xgr_value_id* before = xgr_graph_producer(p->subject.plan->graph, whole)->inputs; *before != part;
       before++) {
    column += xgr_shape_back(&p->subject.arrays[*before].shape, 1);
  }
  return home_in(XGR_HOME_PART, (uint32_t)column, whole);
}

static xgr_home choose_home(const planner* p, uint32_t s, uint32_t output) {
  const xgr_step* step = &p->subject.plan->steps[s];
  const xgr_value_id value = step->node->outputs[output];
  const xgr_value_use* use = &p->subject.plan->uses[value];
  if (xgr_array_count(&p->subject.arrays[value]) == 0) {
    return home_in(XGR_HOME_NONE, 0, XGR_NO_VALUE);
  }
  if (p->subject.needs[s].is_view) {
    return home_in(XGR_HOME_VIEW, 0, p->subject.homes[step->inputs[0]].root);
  }
  if (use->part_of != XGR_NO_VALUE) {
    return home_of_part(p, s, value, use->part_of);
  }
  if (p->subject.homes[value].root == value) {
    return p->subject.homes[value];
  }
  for (uint32_t i = 0; output == 0 && step->kernel->in_place_inputs != 0 && i < step->input_count; i++) {
    if (can_overwrite(p, s, i)) {
      return home_in(XGR_HOME_INPUT, i, p->subject.homes[step->inputs[i]].root);
    }
  }
  if (use->is_kept) {
    return home_in(XGR_HOME_KEPT, 0, XGR_NO_VALUE);
  }
  return home_in(XGR_HOME_ARENA, add_interval(p, xgr_array_size(&p->subject.arrays[value]), s), value);
}

static void house_step(const planner* p, uint32_t s) {
  const xgr_node* node = p->subject.plan->steps[s].node;
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_home home = p->subject.homes[node->outputs[i]] = choose_home(p, s, i);
    const xgr_value_use* use = &p->subject.plan->uses[node->outputs[i]];
    if (home.root != XGR_NO_VALUE) {
      xgr_interval* interval = interval_of(p, home.root);
      interval->last_step = use->last_step > interval->last_step ? use->last_step : interval->last_step;
      p->subject.homes[home.root].is_over_read |=
          use->is_over_read || xgr_step_runner(&p->subject.plan->steps[s]) != XGR_RUNNER_IN_TREE;
    }
  }
  xgr_step_needs* needs = &p->subject.needs[s];
  if (needs->scratch_size > 0) {
    needs->scratch_interval = add_interval(p, needs->scratch_size, s);
  }
}

/* An output that is all of some buffer takes that buffer out of the arena, and is written where it is wanted. */
static void house_outputs(const planner* p) {
  const xgr_graph* graph = p->subject.plan->graph;
  for (uint32_t i = 0; i < graph->outputs.count; i++) {
    const xgr_value_id value = graph->outputs.items[i].value;
    xgr_home* root =
        value != XGR_NO_VALUE && fills_its_root(p, value) ? &p->subject.homes[p->subject.homes[value].root] : NULL;
    if (root != NULL && root->kind == XGR_HOME_ARENA) {
      interval_of(p, root->root)->size = 0;
      root->kind = XGR_HOME_OUTPUT;
      root->index = i;
    }
  }
}

/* The states have the first intervals of every stage, and each goes on from where the stage before has left it. */
static bool house_states(const planner* p, const xgr_memory_plan* before) {
  const xgr_plan* plan = p->subject.plan;
  const size_t count = plan->graph->states.count;
  if (!XGR_VECTOR_RESERVE(plan->region.allocator, &p->memory->wanted, count)) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    const xgr_value_id value = plan->graph->states.items[i].value;
    p->subject.homes[value] = home_in(XGR_HOME_STATE, add_interval(p, 0, 0), value);
    interval_of(p, value)->last_step = before != NULL ? before->wanted.items[i].last_step : plan->uses[value].last_step;
  }
  return true;
}

static bool old_offsets_serve(const xgr_memory_plan* memory) {
  bool serve = memory->placement_count > 0 && memory->wanted.count == memory->intervals.count;
  for (size_t i = 0; serve && i < memory->wanted.count; i++) {
    const xgr_interval* wanted = &memory->wanted.items[i];
    const xgr_interval* slot = &memory->intervals.items[i];
    serve =
        wanted->size <= slot->size && wanted->first_step >= slot->first_step && wanted->last_step <= slot->last_step;
  }
  return serve;
}

static xgr_status place(xgr_allocator allocator, xgr_memory_plan* memory, xgr_error* error) {
  memory->intervals.count = 0;
  if (!XGR_VECTOR_RESERVE(allocator, &memory->intervals, memory->wanted.count + 1)) {
    return xgr_out_of_memory(error);
  }
  memcpy(memory->intervals.items, memory->wanted.items, memory->wanted.count * sizeof(xgr_interval));
  XGR_TRY(xgr_place_intervals(allocator, memory->intervals.items, memory->wanted.count, &memory->placement, error));
  memory->intervals.count = memory->wanted.count;
  memory->placement_count++;
  return XGR_OK;
}

xgr_status xgr_plan_memory(const xgr_memory_subject* subject, uint32_t stage, const xgr_memory_plan* before,
                           xgr_memory_plan* memory, xgr_error* error) {
  const xgr_plan* plan = subject->plan;
  const planner p = {*subject, memory};
  memory->wanted.count = 0;
  if (!house_states(&p, before)) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t s = xgr_stage_start(plan, stage); s < plan->stage_ends[stage]; s++) {
    for (uint32_t i = 0; i < plan->steps[s].node->output_count; i++) {
      subject->homes[plan->steps[s].node->outputs[i]].root = XGR_NO_VALUE;
    }
  }
  for (uint32_t s = xgr_stage_start(plan, stage); s < plan->stage_ends[stage]; s++) {
    if (!XGR_VECTOR_RESERVE(plan->region.allocator, &memory->wanted,
                            memory->wanted.count + plan->steps[s].node->output_count + 1)) {
      return xgr_out_of_memory(error);
    }
    if (plan->steps[s].timing == XGR_TIMING_RUN) {
      house_step(&p, s);
    }
  }
  if (stage + 1 == plan->stage_count) {
    house_outputs(&p);
  }
  if (memory->wanted.count == 0) {
    memory->intervals.count = 0;
    memory->placement = (xgr_placement){0};
    return XGR_OK;
  }
  return old_offsets_serve(memory) ? XGR_OK : place(plan->region.allocator, memory, error);
}

void xgr_memory_plan_free(xgr_allocator allocator, xgr_memory_plan* memory) {
  xgr_free(allocator, memory->intervals.items);
  xgr_free(allocator, memory->wanted.items);
  *memory = (xgr_memory_plan){0};
}
