#include "planning/schedule/schedule.h"

#include <string.h>

#include "operators/operators.h"

/* Only a value this small is worth computing outside the arena so that sizes can be read from it early. */
enum { LARGEST_EARLY_COUNT = 64 };

/* Each part looks for its place among those before it. */
enum { MOST_PARTS = 64 };

/* A value that crosses stages looks among this many blocks for one that is free. */
enum { SHARED_BLOCKS = 64 };

/* NULL unless the value is a step's output. */
static xgr_step* maker(const xgr_plan* plan, xgr_value_id id) {
  return plan->makers[id] != XGR_NO_STEP ? &plan->steps[plan->makers[id]] : NULL;
}

/* A foreign step runs early, but gives only shapes while a call is measured. */
static xgr_timing timing_of_contents(const xgr_step* step) {
  return xgr_step_is_foreign(step) ? XGR_TIMING_RUN : step->timing;
}

static xgr_timing timing_of(const xgr_plan* plan, xgr_value_id id) {
  const xgr_step* step = maker(plan, id);
  if (step != NULL) {
    return timing_of_contents(step);
  }
  const xgr_value* value = &plan->graph->values.items[id];
  if (value->kind == XGR_VALUE_INPUT) {
    return plan->is_held != NULL && plan->is_held[value->source] ? XGR_TIMING_PER_SHAPE : XGR_TIMING_EARLY;
  }
  return value->kind == XGR_VALUE_CONSTANT ? XGR_TIMING_PER_SHAPE : XGR_TIMING_RUN;
}

static bool has_small_outputs(const xgr_plan* plan, const xgr_node* node) {
  for (uint32_t i = 0; i < node->output_count; i++) {
    const int64_t count = xgr_array_count(xgr_graph_array(plan->graph, node->outputs[i]));
    if (count == XGR_UNKNOWN || count > LARGEST_EARLY_COUNT) {
      return false;
    }
  }
  return true;
}

static xgr_timing earliest_timing(const xgr_plan* plan, const xgr_step* step) {
  if (xgr_step_sizes_itself(step)) {
    return XGR_TIMING_EARLY;
  }
  xgr_timing timing =
      (step->node->op->flags & (XGR_OP_HAS_EFFECT | XGR_OP_OPAQUE)) != 0 ? XGR_TIMING_RUN : XGR_TIMING_PER_SHAPE;
  for (uint32_t i = 0; i < step->input_count; i++) {
    if (xgr_step_reads(step, i) && timing_of(plan, step->inputs[i]) < timing) {
      timing = timing_of(plan, step->inputs[i]);
    }
  }
  return timing == XGR_TIMING_EARLY && !has_small_outputs(plan, step->node) ? XGR_TIMING_RUN : timing;
}

/* A step that could run early does so only if a size depends on it. */
static xgr_status assign_timings(xgr_plan* plan, xgr_error* error) {
  bool* is_wanted = xgr_allocate(plan->region.allocator, plan->step_count, sizeof *is_wanted);
  if (is_wanted == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t s = 0; s < plan->step_count; s++) {
    plan->steps[s].timing = earliest_timing(plan, &plan->steps[s]);
  }
  for (uint32_t s = plan->step_count; s-- > 0;) {
    xgr_step* step = &plan->steps[s];
    if (step->timing == XGR_TIMING_EARLY && !is_wanted[s] && !xgr_step_sizes_itself(step)) {
      step->timing = XGR_TIMING_RUN;
    }
    for (uint32_t i = 0; i < step->input_count; i++) {
      const bool is_needed_early =
          xgr_step_is_sized_by(step, i) || (step->timing == XGR_TIMING_EARLY && xgr_step_reads(step, i));
      if (is_needed_early && maker(plan, step->inputs[i]) != NULL) {
        is_wanted[maker(plan, step->inputs[i]) - plan->steps] = true;
      }
    }
  }
  xgr_free(plan->region.allocator, is_wanted);
  return XGR_OK;
}

static bool is_made_in_turn_since(const xgr_plan* plan, xgr_value_id id, uint32_t first_step) {
  const xgr_step* step = maker(plan, id);
  return step != NULL && timing_of_contents(step) == XGR_TIMING_RUN && step >= plan->steps + first_step;
}

static void cut_stages(xgr_plan* plan) {
  uint32_t start = 0;
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    for (uint32_t i = 0; i < step->input_count; i++) {
      if (xgr_step_is_sized_by(step, i) && is_made_in_turn_since(plan, step->inputs[i], start)) {
        plan->stage_ends[plan->stage_count++] = start = s;
      }
    }
  }
  plan->stage_ends[plan->stage_count++] = plan->step_count;
}

static void note_reader(xgr_plan* plan, uint32_t s, uint32_t input) {
  const xgr_step* step = &plan->steps[s];
  xgr_value_use* use = &plan->uses[step->inputs[input]];
  use->last_step = s > use->last_step ? s : use->last_step;
  use->reader_count++;
  use->needs_dense |= input >= step->node->input_count || !xgr_input_in_mask(step->kernel->strided_inputs, input);
  use->needs_rows |= step->node->op->view == NULL && !xgr_input_in_mask(step->kernel->transposed_inputs, input);
  use->is_over_read |= xgr_step_runner(step) != XGR_RUNNER_IN_TREE;
}

static void note_view(xgr_value_use* base, const xgr_value_use* view) {
  base->is_kept |= view->is_kept;
  base->is_over_read |= view->is_over_read;
  base->last_seen = view->last_seen > base->last_seen ? view->last_seen : base->last_seen;
}

/* Backwards, so that what is asked of a view is known when its input is reached. */
static void note_uses(xgr_plan* plan) {
  const xgr_graph* graph = plan->graph;
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    if (*xgr_graph_result(graph, i) != XGR_NO_VALUE) {
      plan->uses[*xgr_graph_result(graph, i)].last_step = plan->step_count;
    }
  }
  uint32_t stage = plan->stage_count - 1;
  for (uint32_t s = plan->step_count; s-- > 0;) {
    const xgr_step* step = &plan->steps[s];
    stage -= stage > 0 && s < plan->stage_ends[stage - 1];
    for (uint32_t i = 0; i < step->node->output_count; i++) {
      xgr_value_use* use = &plan->uses[step->node->outputs[i]];
      use->last_step = s > use->last_step ? s : use->last_step;
      use->last_seen = use->last_step > use->last_seen ? use->last_step : use->last_seen;
      use->is_kept |= step->timing != XGR_TIMING_RUN ||
                      (stage + 1 < plan->stage_count && use->last_step >= plan->stage_ends[stage]);
    }
    for (uint32_t i = 0; i < step->input_count; i++) {
      if (xgr_step_reads(step, i)) {
        note_reader(plan, s, i);
      }
    }
    if (xgr_step_may_alias(step)) {
      note_view(&plan->uses[step->inputs[0]], &plan->uses[step->node->outputs[0]]);
    }
  }
}

/* The input that a step's output may go on top of: the state itself if it can, and else its first. */
static xgr_value_id overwritten_input(const xgr_step* step, xgr_value_id state) {
  for (uint32_t i = 0; i < step->node->input_count; i++) {
    if (step->inputs[i] == state && xgr_input_in_mask(step->kernel->in_place_inputs, i)) {
      return state;
    }
  }
  const bool may = xgr_step_may_alias(step) || xgr_input_in_mask(step->kernel->in_place_inputs, 0);
  return may && step->node->input_count > 0 ? step->inputs[0] : XGR_NO_VALUE;
}

static void note_state_chains(xgr_plan* plan) {
  const xgr_graph* graph = plan->graph;
  for (size_t id = 0; id < graph->values.count; id++) {
    plan->uses[id].becomes_state = XGR_NO_VALUE;
  }
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_state* state = &graph->states.items[i];
    for (xgr_value_id id = state->update; id != XGR_NO_VALUE && plan->uses[id].becomes_state == XGR_NO_VALUE;) {
      const xgr_step* step = maker(plan, id);
      plan->uses[id].becomes_state = state->value;
      id = step != NULL ? overwritten_input(step, state->value) : XGR_NO_VALUE;
    }
  }
}

static bool joins_rows(const xgr_plan* plan, const xgr_step* step) {
  const xgr_value_id output = step->node->outputs[0];
  const uint32_t rank = xgr_graph_array(plan->graph, output)->shape.rank;
  return step->node->op == &xgr_op_concat && step->member_count == 1 && xgr_step_runner(step) == XGR_RUNNER_IN_TREE &&
         !plan->uses[output].is_kept &&
         xgr_axis_index(((const xgr_axis_params*)step->node->params)->axis, rank) == rank - 1;
}

/* A value can be a part only if the concat is its one reader, and reads it once. */
static void note_parts(xgr_plan* plan) {
  for (size_t id = 0; id < plan->graph->values.count; id++) {
    plan->uses[id].part_of = XGR_NO_VALUE;
  }
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    for (uint32_t i = 0; i < step->input_count && i < MOST_PARTS && joins_rows(plan, step); i++) {
      const xgr_step* source = maker(plan, step->inputs[i]);
      xgr_value_use* use = &plan->uses[step->inputs[i]];
      if (source != NULL && source->kernel->spaces_rows && source->input_count <= 3 && use->reader_count == 1 &&
          use->last_step == s && !use->is_kept) {
        use->part_of = step->node->outputs[0];
      }
    }
  }
}

/* Values that cross stages take turns in their blocks, as the others do in the arena. */
static void share_blocks(xgr_plan* plan) {
  for (xgr_value_id id = 0; id < plan->graph->values.count; id++) {
    plan->uses[id].lender = id;
    plan->uses[id].heir = XGR_NO_VALUE;
  }
  xgr_value_id holders[SHARED_BLOCKS];
  size_t count = 0;
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_node* node = plan->steps[s].node;
    for (uint32_t i = 0; plan->steps[s].timing == XGR_TIMING_RUN && i < node->output_count; i++) {
      if (!plan->uses[node->outputs[i]].is_kept || plan->uses[node->outputs[i]].last_seen == plan->step_count) {
        continue;
      }
      size_t k = 0;
      while (k < count && k < SHARED_BLOCKS && plan->uses[holders[k]].last_seen >= s) {
        k++;
      }
      if (k < count && k < SHARED_BLOCKS) {
        plan->uses[holders[k]].heir = node->outputs[i];
        plan->uses[node->outputs[i]].lender = plan->uses[holders[k]].lender;
      } else {
        k = count++ % SHARED_BLOCKS;
      }
      holders[k] = node->outputs[i];
    }
  }
}

static void note_values(xgr_plan* plan) {
  note_uses(plan);
  note_state_chains(plan);
  note_parts(plan);
  share_blocks(plan);
}

xgr_status xgr_schedule(xgr_plan* plan, xgr_error* error) {
  plan->uses = xgr_region_allocate(&plan->region, plan->graph->values.count, sizeof *plan->uses);
  plan->stage_ends = xgr_region_allocate(&plan->region, (size_t)plan->step_count + 1, sizeof *plan->stage_ends);
  if (plan->uses == NULL || plan->stage_ends == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(assign_timings(plan, error));
  cut_stages(plan);
  note_values(plan);
  return XGR_OK;
}

xgr_status xgr_reschedule(xgr_plan* copy, xgr_error* error) {
  XGR_TRY(assign_timings(copy, error));
  memset(copy->uses, 0, copy->graph->values.count * sizeof *copy->uses);
  note_values(copy);
  return XGR_OK;
}
