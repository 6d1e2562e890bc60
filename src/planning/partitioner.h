/* Decides who runs each node, from rules on shape, type and CPU. Linear in the graph's size. */
#ifndef XGR_PLANNING_PARTITIONER_H
#define XGR_PLANNING_PARTITIONER_H

#include "planning/plan.h"

/* Makes a step of each node of the plan's graph, with its kernel set up, the reason for it, and its partition.
 * Setting a kernel up is what packs its weights, and is also the last word on whether it takes the node. */
xgr_status xgr_partition(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error);

/* Stands for a convert to per-row quantisation whose readers all do it themselves. */
extern const xgr_kernel xgr_absorbed_kernel;

#endif
