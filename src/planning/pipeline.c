/* The stages that make a plan of a graph. */
#include "planning/pipeline.h"

#include "ir/shapes.h"
#include "operators/control/control.h"
#include "planning/memory/constants.h"
#include "planning/partition/partitioner.h"
#include "planning/rewrite/rules.h"
#include "planning/schedule/schedule.h"
#include "planning/snapshot.h"

static xgr_status create(xgr_graph* graph, bool owns_graph, const xgr_plan_options* options, xgr_plan** out_plan,
                         xgr_error* error);

static void destroy_body(void* plan) { xgr_plan_destroy(plan); }

static xgr_status plan_bodies(xgr_plan* plan, xgr_step* step, const xgr_plan_options* options, xgr_error* error) {
  if (step->node->op == &xgr_op_deferred) {
    xgr_plan_options lasting = *options; /* Less whatever lives only as long as the load. */
    lasting.keeps_in_tree = NULL;
    lasting.listener = (xgr_constant_listener){0};
    lasting.snapshots.show = NULL;
    step->shared = xgr_region_copy(&plan->region, &lasting, sizeof lasting);
    return step->shared != NULL ? XGR_OK : xgr_out_of_memory(error);
  }
  const xgr_control_params* params = step->node->params;
  xgr_plan_options of_bodies = *options;
  of_bodies.snapshots.show = NULL; /* They are shown within their method. */
  of_bodies.listener.is_unread = NULL;
  for (size_t i = 0; i < 2 && params->bodies[i] != NULL; i++) {
    XGR_TRY_IN(create(params->bodies[i], false, &of_bodies, &step->bodies[i], error), error, "%s",
               step->node->provenance.exported);
    if (!xgr_region_defer(&plan->region, destroy_body, step->bodies[i])) {
      return xgr_out_of_memory(error);
    }
  }
  return XGR_OK;
}

static xgr_status plan_all_bodies(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error) {
  for (uint32_t s = 0; s < plan->step_count; s++) {
    XGR_TRY(xgr_step_is_control(&plan->steps[s]) ? plan_bodies(plan, &plan->steps[s], options, error) : XGR_OK);
  }
  return XGR_OK;
}

/* The memory plan is the last stage. It needs the shapes, so an executor makes it whenever those change. */
static xgr_status build(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error) {
  XGR_TRY(xgr_graph_verify(plan->graph, error));
  xgr_show_snapshot(options, "decoded", plan->graph, NULL);
  XGR_TRY(xgr_rewrite(plan->graph, options, error));
  XGR_TRY(xgr_partition(plan, options, error));
  XGR_TRY(plan_all_bodies(plan, options, error));
  XGR_TRY(xgr_schedule(plan, error));
  return xgr_release_spent_constants(plan, error);
}

static xgr_status create(xgr_graph* graph, bool owns_graph, const xgr_plan_options* options, xgr_plan** out_plan,
                         xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  xgr_plan* plan = xgr_allocate(allocator, 1, sizeof *plan);
  *out_plan = NULL;
  if (plan == NULL) {
    xgr_graph_destroy(owns_graph ? graph : NULL);
    return xgr_out_of_memory(error);
  }
  *plan = (xgr_plan){.graph = graph,
                     .cpu = options->target.cpu,
                     .seed = options->seed,
                     .listener = options->listener,
                     .owns_graph = owns_graph,
                     .region = {.allocator = allocator}};
  const xgr_status status = build(plan, options, error);
  if (status != XGR_OK) {
    xgr_plan_destroy(plan);
    return status;
  }
  xgr_show_snapshot(options, "planned", graph, plan);
  *out_plan = plan;
  return XGR_OK;
}

xgr_status xgr_plan_create(xgr_graph* graph, const xgr_plan_options* options, xgr_plan** out_plan, xgr_error* error) {
  XGR_TRY(create(graph, true, options, out_plan, error));
  xgr_weight_store_trim(options->weights);
  return XGR_OK;
}

void xgr_plan_destroy(xgr_plan* plan) {
  if (plan != NULL) {
    xgr_region_free(&plan->region);
    xgr_graph_destroy(plan->owns_graph ? plan->graph : NULL);
    xgr_free(plan->region.allocator, plan);
  }
}
