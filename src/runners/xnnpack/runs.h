/* Claims a run of small consecutive nodes as one subgraph of XNNPACK's, whose inner values live in its workspace. */
#ifndef XGR_RUNNERS_XNNPACK_RUNS_H
#define XGR_RUNNERS_XNNPACK_RUNS_H

#include "ir/runner.h"

/* Claims the longest run of two nodes or more that starts at this one and has one output, if there is any. */
void xgr_xnn_claim_run(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

#endif
