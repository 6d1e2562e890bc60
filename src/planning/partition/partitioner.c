#include "planning/partition/partitioner.h"

#include <string.h>

#include "planning/partition/constant_readers.h"
#include "planning/partition/limits.h"
#include "planning/partition/steps.h"
#include "runners/runners.h"

typedef struct partitioner {
  xgr_plan* plan;
  const xgr_plan_options* options;
  xgr_error* error;
  xgr_survey survey;
  xgr_load_context load;
  xgr_call_frame frame;
  xgr_step* places;      /* For each node, the step that takes its place, or zeros. */
  const char** refusals; /* For each node, the last reason that a runner has given. */
  xgr_constant_readers readers;
} partitioner;

static void release_packed_inputs(partitioner* p, const xgr_work* work) {
  for (uint32_t i = 0; i < work->node.input_count; i++) {
    if (xgr_input_in_mask(work->set_up.packed_inputs, i) && work->node.inputs[i] != XGR_NO_VALUE) {
      xgr_constant_was_packed(&p->readers, work->node.inputs[i]);
    }
  }
  for (uint32_t i = 0; i < work->part_count; i++) {
    release_packed_inputs(p, &work->parts[i]);
  }
}

static xgr_status set_up(partitioner* p, xgr_work* work, xgr_error* error) {
  for (uint32_t i = 0; i < work->part_count; i++) {
    XGR_TRY(set_up(p, &work->parts[i], error));
  }
  if (work->kernel == NULL || work->kernel->set_up == NULL) {
    return XGR_OK;
  }
  xgr_call call;
  XGR_TRY(xgr_graph_call(p->plan->graph, &work->node, &p->frame, &call, error));
  call.fusion = work->fusion;
  return work->kernel->set_up(&call, &p->load, &work->set_up, error);
}

static size_t index_of(const partitioner* p, const xgr_node* node) {
  return (size_t)(node - p->plan->graph->nodes.items);
}

static xgr_status grant(partitioner* p, const xgr_claim* claim, const char* reason) {
  xgr_step* step = &p->places[index_of(p, xgr_graph_producer(p->plan->graph, claim->work.node.outputs[0]))];
  XGR_TRY(xgr_step_from_claim(p->plan, claim, step, p->error));
  step->reason = reason;
  for (uint32_t i = 0; i < claim->member_count; i++) {
    p->survey.is_claimed[index_of(p, claim->members[i])] |= !claim->is_borrowed[i];
  }
  for (uint32_t i = 0; i < step->input_count; i++) {
    if (step->inputs[i] != XGR_NO_VALUE) {
      p->survey.is_pinned[step->inputs[i]] = true;
    }
  }
  release_packed_inputs(p, step->work);
  return XGR_OK;
}

static bool is_kept_in_tree(const partitioner* p, const xgr_claim* claim) {
  bool is = false;
  for (uint32_t i = 0;
       p->options->keeps_in_tree != NULL && claim->work.kernel->runner == XGR_RUNNER_XNNPACK && i < claim->member_count;
       i++) {
    is |= p->options->keeps_in_tree(p->options->context, index_of(p, claim->members[i]));
  }
  return is;
}

static xgr_status offer(partitioner* p, const xgr_runner_def* runner, const xgr_node* node) {
  const char** refusal = &p->refusals[index_of(p, node)];
  xgr_claim claim;
  claim.work = (xgr_work){0};
  claim.refusal = claim.limit = NULL;
  claim.member_count = 0;
  runner->claim(&p->survey, node, &claim);
  if (p->survey.is_out_of_memory) {
    return xgr_out_of_memory(p->error);
  }
  if (claim.work.kernel == NULL || is_kept_in_tree(p, &claim)) {
    *refusal = claim.work.kernel != NULL ? "kept away from XNNPACK" : claim.refusal != NULL ? claim.refusal : *refusal;
    return XGR_OK;
  }
  if (claim.work.node.provenance.exported == NULL) {
    claim.work.node.provenance = node->provenance; /* The runner has made up a node of its own. */
  }
  xgr_error cause;
  const xgr_status status = set_up(p, &claim.work, &cause);
  if (status == XGR_UNSUPPORTED) {
    *refusal = xgr_region_copy_string(&p->plan->region, cause.message, strlen(cause.message));
    return *refusal != NULL ? XGR_OK : xgr_out_of_memory(p->error);
  }
  if (status != XGR_OK) {
    return xgr_fail(p->error, status, "%s", cause.message);
  }
  const bool is_delegate = claim.work.kernel->runner == XGR_RUNNER_DELEGATE;
  return grant(p, &claim, is_delegate ? "use_graph_runtime is false" : *refusal != NULL ? *refusal : runner->reason);
}

static xgr_status claim_all(partitioner* p) {
  const xgr_node* nodes = p->plan->graph->nodes.items;
  const size_t count = p->plan->graph->nodes.count;
  for (const xgr_runner_def* const* runner = xgr_runners_for(&p->options->target); *runner != NULL; runner++) {
    for (size_t i = 0; i < count; i++) {
      const size_t n = (*runner)->works_backwards ? count - 1 - i : i;
      if (!p->survey.is_claimed[n]) {
        XGR_TRY_IN(offer(p, *runner, &nodes[n]), p->error, "%s", nodes[n].provenance.exported);
      }
    }
  }
  for (size_t n = 0; n < count; n++) {
    if (!p->survey.is_claimed[n]) {
      return xgr_fail(p->error, XGR_UNSUPPORTED, "%s: %s", nodes[n].provenance.exported, p->refusals[n]);
    }
  }
  return XGR_OK;
}

static xgr_status partition(partitioner* p) {
  if (p->places == NULL || p->refusals == NULL || !xgr_constant_readers_open(&p->readers)) {
    return xgr_out_of_memory(p->error);
  }
  XGR_TRY(xgr_survey_open(&p->survey, p->error));
  XGR_TRY(claim_all(p));
  XGR_TRY(xgr_list_steps(p->plan, p->places, p->error));
  return xgr_explain_limits(p->plan, p->error);
}

xgr_status xgr_partition(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error) {
  for (const xgr_runner_def* const* runner = xgr_runners_for(&options->target); *runner != NULL; runner++) {
    XGR_TRY((*runner)->own_constants != NULL ? (*runner)->own_constants(plan->graph, &options->target, error) : XGR_OK);
  }
  const xgr_allocator allocator = plan->region.allocator;
  const xgr_graph* graph = plan->graph;
  partitioner p = {
      .plan = plan,
      .options = options,
      .error = error,
      .survey = {.graph = graph, .target = &options->target, .region = &plan->region, .frame.allocator = allocator},
      .load = {&plan->region, options->weights, options->target.cpu, options->listener},
      .frame = {.allocator = allocator},
      .places = xgr_allocate(allocator, graph->nodes.count, sizeof(xgr_step)),
      .refusals = xgr_allocate(allocator, graph->nodes.count, sizeof(const char*)),
      .readers = {.graph = plan->graph, .listener = &options->listener}};
  const xgr_status status = partition(&p);
  xgr_survey_close(&p.survey);
  xgr_call_frame_free(&p.frame);
  xgr_free(allocator, p.places);
  xgr_free(allocator, (void*)p.refusals);
  xgr_constant_readers_close(&p.readers);
  return status;
}
