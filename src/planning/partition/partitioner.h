/* Cuts the graph into steps. Each runner in turn is offered the nodes that are still free, and each claim that it makes
 * is set up at once, which packs its weights. */
#ifndef XGR_PLANNING_PARTITION_PARTITIONER_H
#define XGR_PLANNING_PARTITION_PARTITIONER_H

#include "planning/plan.h"

/* Sets the plan's steps and makers. */
xgr_status xgr_partition(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error);

#endif
