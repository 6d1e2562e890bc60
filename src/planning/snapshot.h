/* A graph at one point of its planning, as a caller may print it. */
#ifndef XGR_PLANNING_SNAPSHOT_H
#define XGR_PLANNING_SNAPSHOT_H

#include "planning/plan.h"

struct xgr_snapshot {
  const char* method;
  const char* name;
  const xgr_graph* graph;
  const xgr_plan* plan; /* NULL until it is complete. */
};

/* Shows the graph to the options' snapshot observer, if they have one. */
void xgr_show_snapshot(const xgr_plan_options* options, const char* name, const xgr_graph* graph, const xgr_plan* plan);

#endif
