/* Which constants a plan goes on reading. */
#ifndef XGR_PLANNING_MEMORY_CONSTANTS_H
#define XGR_PLANNING_MEMORY_CONSTANTS_H

#include "planning/plan.h"

/* The input that names the rows which a step reads of its tables. */
uint32_t xgr_step_table_indices(const xgr_step* step);

/* Tells the plan's listener of those that are needed, counts their sizes, and frees the graph's others. A spent
 * constant keeps its address, by which its packed form is found, but nothing may read there. */
xgr_status xgr_release_spent_constants(xgr_plan* plan, xgr_error* error);

#endif
