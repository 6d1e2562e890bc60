/* Makes a plan of a graph. */
#ifndef XGR_PLANNING_PIPELINE_H
#define XGR_PLANNING_PIPELINE_H

#include "planning/plan.h"

/* Verifies, rewrites and partitions the graph, and packs its weights. It takes the graph over, even on failure. */
xgr_status xgr_plan_create(xgr_graph* graph, const xgr_plan_options* options, xgr_plan** out_plan, xgr_error* error);

/* Accepts NULL. */
void xgr_plan_destroy(xgr_plan* plan);

#endif
