/* Makes steps of claims, and the plan's list of those. */
#ifndef XGR_PLANNING_PARTITION_STEPS_H
#define XGR_PLANNING_PARTITION_STEPS_H

#include "planning/plan.h"

/* The claim's work has been set up. */
xgr_status xgr_step_from_claim(xgr_plan* plan, const xgr_claim* claim, xgr_step* out_step, xgr_error* error);

/* `places` has, for each node, the step that takes its place or zeros. Steps that nothing reads are left out. */
xgr_status xgr_list_steps(xgr_plan* plan, xgr_step* places, xgr_error* error);

#endif
