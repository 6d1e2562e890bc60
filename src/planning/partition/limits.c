#include "planning/partition/limits.h"

#include <stdio.h>
#include <string.h>

/* What becomes of one step's outputs. */
typedef struct outcome {
  const xgr_step* reader; /* The last. */
  xgr_value_id read;      /* By that. */
  bool has_other_readers;
  bool is_result;
} outcome;

static void find_outcomes(const xgr_plan* plan, outcome* outcomes) {
  for (const xgr_step* step = plan->steps; step < plan->steps + plan->step_count; step++) {
    for (uint32_t i = 0; i < step->input_count; i++) {
      if (xgr_step_reads(step, i) && plan->makers[step->inputs[i]] != XGR_NO_STEP) {
        outcome* made = &outcomes[plan->makers[step->inputs[i]]];
        *made = (outcome){step, step->inputs[i],
                          made->has_other_readers || (made->reader != NULL && made->reader != step), false};
      }
    }
  }
  for (size_t i = 0; i < xgr_graph_result_count(plan->graph); i++) {
    const xgr_value_id value = *xgr_graph_result(plan->graph, i);
    if (value != XGR_NO_VALUE && plan->makers[value] != XGR_NO_STEP) {
      outcomes[plan->makers[value]].is_result = true;
    }
  }
}

static const char* reading_operator(const outcome* made) {
  for (uint32_t m = 0; m < made->reader->member_count; m++) {
    const xgr_node* member = made->reader->members[m];
    for (uint32_t i = 0; i < member->input_count; i++) {
      if (member->inputs[i] == made->read) {
        return member->op->name;
      }
    }
  }
  return made->reader->node->op->name;
}

/* NULL if memory runs out. */
static const char* limit_of(xgr_plan* plan, const xgr_step* step, const outcome* made) {
  if (made->is_result || made->has_other_readers || made->reader == NULL) {
    return made->is_result           ? "its result is an output or a state"
           : made->has_other_readers ? "several steps read its result"
                                     : "no step reads its result's contents";
  }
  if (xgr_step_is_plain(step)) {
    return "a plain kernel runs one node";
  }
  if (step->member_count == XGR_MOST_MEMBERS) {
    return "no step has more nodes";
  }
  char text[128];
  (void)snprintf(text, sizeof text, "its kernel does not take the %.80s that follows", reading_operator(made));
  return xgr_region_copy_string(&plan->region, text, strlen(text));
}

xgr_status xgr_explain_limits(xgr_plan* plan, xgr_error* error) {
  outcome* outcomes = xgr_allocate(plan->region.allocator, plan->step_count, sizeof *outcomes);
  bool ok = outcomes != NULL;
  if (ok) {
    find_outcomes(plan, outcomes);
  }
  for (uint32_t s = 0; ok && s < plan->step_count; s++) {
    xgr_step* step = &plan->steps[s];
    step->limit = step->limit != NULL ? step->limit : limit_of(plan, step, &outcomes[s]);
    ok = step->limit != NULL;
  }
  xgr_free(plan->region.allocator, outcomes);
  return ok ? XGR_OK : xgr_out_of_memory(error);
}
