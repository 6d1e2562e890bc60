/* XNNPACK as a runner. */
#ifndef XGR_RUNNERS_XNNPACK_RUNNER_H
#define XGR_RUNNERS_XNNPACK_RUNNER_H

#include "ir/runner.h"

/* The first takes runs of nodes. The second comes after it, for lone nodes and for runs that XNNPACK has refused. */
extern const xgr_runner_def xgr_xnnpack_run_runner, xgr_xnnpack_runner;

/* As a runner's `own_constants`. With no target, XNNPACK gets every node. */
xgr_status xgr_xnn_own_constants(xgr_graph* graph, const xgr_target* target, xgr_error* error);

#endif
