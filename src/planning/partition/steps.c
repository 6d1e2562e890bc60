#include "planning/partition/steps.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 60 };

/* Nodes are in order by their addresses. */
static void sort_members(const xgr_claim* claim, const xgr_node** out_members) {
  for (uint32_t i = 0; i < claim->member_count; i++) {
    uint32_t place = i;
    for (; place > 0 && out_members[place - 1] > claim->members[i]; place--) {
      out_members[place] = out_members[place - 1];
    }
    out_members[place] = claim->members[i];
  }
}

static bool is_borrowed(const xgr_claim* claim, const xgr_node* node) {
  bool is = false;
  for (uint32_t i = 0; i < claim->member_count; i++) {
    is |= claim->members[i] == node && claim->is_borrowed[i];
  }
  return is;
}

/* The operators of the members that it owns and that compute, as "conv+add". Work of another operator than any of
 * theirs is named after that. */
static const char* name_group(xgr_plan* plan, const xgr_claim* claim, const xgr_step* step) {
  char name[LONGEST_NAME + 1] = "";
  size_t size = 0;
  bool has_own_operator = false;
  for (uint32_t i = 0; i < step->member_count; i++) {
    const xgr_op* op = step->members[i]->op;
    has_own_operator |= op == step->node->op;
    if (size < sizeof name && op->view == NULL && !is_borrowed(claim, step->members[i])) {
      size += (size_t)snprintf(name + size, sizeof name - size, "%s%s", size > 0 ? "+" : "", op->name);
    }
  }
  if (size >= sizeof name) {
    memcpy(name + sizeof name - sizeof "...", "...", sizeof "...");
  }
  return has_own_operator && size > 0 ? xgr_region_copy_string(&plan->region, name, strlen(name))
                                      : step->node->op->name;
}

static bool add_size_inputs(xgr_plan* plan, xgr_step* step) {
  size_t most = step->input_count;
  for (uint32_t m = 0; m < step->member_count; m++) {
    most += (step->members[m]->op->flags & XGR_OP_READS_SIZES) != 0 ? step->members[m]->input_count : 0;
  }
  xgr_value_id* inputs = xgr_region_allocate(&plan->region, most, sizeof *inputs);
  if (inputs == NULL) {
    return false;
  }
  memcpy(inputs, step->inputs, step->input_count * sizeof *inputs);
  step->inputs = inputs;
  for (uint32_t m = 0; m < step->member_count; m++) {
    const xgr_node* member = step->members[m];
    for (uint32_t i = 0; i < member->input_count; i++) {
      if (xgr_op_is_sized_by(member->op, i) && member->inputs[i] != XGR_NO_VALUE) {
        inputs[step->input_count++] = member->inputs[i];
      }
    }
  }
  return true;
}

/* Whether some part has packed the value, and none reads it. */
static bool is_packed_by_parts(const xgr_work* work, xgr_value_id value) {
  bool is_packed = false;
  for (const xgr_work* part = work->parts; part < work->parts + work->part_count; part++) {
    for (uint32_t i = 0; i < part->node.input_count; i++) {
      if (part->node.inputs[i] == value && !xgr_input_in_mask(part->set_up.packed_inputs, i)) {
        return false;
      }
      is_packed |= part->node.inputs[i] == value;
    }
  }
  return is_packed;
}

static uint32_t packed_inputs_of(const xgr_work* work) {
  uint32_t packed = work->set_up.packed_inputs;
  for (uint32_t i = 0; work->part_count > 0 && i < work->node.input_count && i < 31; i++) {
    packed |= (uint32_t)is_packed_by_parts(work, work->node.inputs[i]) << i;
  }
  return packed;
}

xgr_status xgr_step_from_claim(xgr_plan* plan, const xgr_claim* claim, xgr_step* out_step, xgr_error* error) {
  xgr_work* work = xgr_region_copy(&plan->region, &claim->work, sizeof claim->work);
  const xgr_node** members = xgr_region_allocate(&plan->region, claim->member_count, sizeof(const xgr_node*));
  if (work == NULL || members == NULL) {
    return xgr_out_of_memory(error);
  }
  sort_members(claim, members);
  if (work->node.provenance.exported == NULL) {
    work->node.provenance = members[claim->member_count - 1]->provenance;
  }
  bool may_flush = true;
  for (uint32_t i = 0; i < claim->member_count; i++) {
    may_flush &= members[i]->provenance.may_flush;
  }
  *out_step = (xgr_step){.work = work,
                         .node = &work->node,
                         .kernel = work->kernel,
                         .name = work->node.op->name,
                         .limit = claim->limit,
                         .members = members,
                         .member_count = claim->member_count,
                         .input_count = work->node.input_count,
                         .inputs = work->node.inputs,
                         .packed_inputs = packed_inputs_of(work),
                         .flushes = may_flush || work->kernel->flushes,
                         .shared = work->set_up.shared};
  if (claim->member_count > 1) {
    out_step->name = name_group(plan, claim, out_step);
    return out_step->name != NULL && add_size_inputs(plan, out_step) ? XGR_OK : xgr_out_of_memory(error);
  }
  return XGR_OK;
}

/* Goes backwards, and zeroes the steps that only borrowers read. `is_needed` has one for each value. */
static uint32_t drop_unread_steps(const xgr_graph* graph, xgr_step* places, bool* is_needed) {
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    if (*xgr_graph_result(graph, i) != XGR_NO_VALUE) {
      is_needed[*xgr_graph_result(graph, i)] = true;
    }
  }
  uint32_t count = 0;
  for (size_t n = graph->nodes.count; n-- > 0;) {
    xgr_step* step = &places[n];
    bool is_read = step->work != NULL && (step->node->op->flags & XGR_OP_HAS_EFFECT) != 0;
    for (uint32_t i = 0; step->work != NULL && i < step->node->output_count; i++) {
      is_read |= is_needed[step->node->outputs[i]];
    }
    for (uint32_t i = 0; is_read && i < step->input_count; i++) {
      if (step->inputs[i] != XGR_NO_VALUE && !xgr_input_in_mask(step->work->described_inputs, i)) {
        is_needed[step->inputs[i]] = true;
      }
    }
    step->work = is_read ? step->work : NULL;
    count += is_read;
  }
  return count;
}

/* A borrowed node that has a step of its own has its shape already, and perhaps the strides of a view. */
static void append_step(xgr_plan* plan, xgr_step step) {
  uint32_t kept = 0;
  for (uint32_t m = 0; m < step.member_count; m++) {
    if (plan->makers[step.members[m]->outputs[0]] == XGR_NO_STEP) {
      step.members[kept++] = step.members[m];
    }
  }
  step.member_count = kept;
  for (uint32_t i = 0; i < step.input_count; i++) {
    assert(!xgr_step_reads(&step, i) || xgr_graph_producer(plan->graph, step.inputs[i]) == NULL ||
           plan->makers[step.inputs[i]] != XGR_NO_STEP);
  }
  for (uint32_t i = 0; i < step.node->output_count; i++) {
    plan->makers[step.node->outputs[i]] = plan->step_count;
  }
  plan->steps[plan->step_count++] = step;
}

xgr_status xgr_list_steps(xgr_plan* plan, xgr_step* places, xgr_error* error) {
  const xgr_graph* graph = plan->graph;
  bool* is_needed = xgr_allocate(plan->region.allocator, graph->values.count, sizeof *is_needed);
  if (is_needed == NULL) {
    return xgr_out_of_memory(error);
  }
  plan->steps = xgr_region_allocate(&plan->region, drop_unread_steps(graph, places, is_needed), sizeof *plan->steps);
  plan->makers = xgr_region_allocate(&plan->region, graph->values.count, sizeof *plan->makers);
  xgr_free(plan->region.allocator, is_needed);
  if (plan->steps == NULL || plan->makers == NULL) {
    return xgr_out_of_memory(error);
  }
  memset(plan->makers, 0xFF, graph->values.count * sizeof *plan->makers);
  for (size_t n = 0; n < graph->nodes.count; n++) {
    if (places[n].work != NULL) {
      append_step(plan, places[n]);
    }
  }
  return XGR_OK;
}
