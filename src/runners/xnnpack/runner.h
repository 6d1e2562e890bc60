/* XNNPACK as a runner. */
#ifndef XGR_RUNNERS_XNNPACK_RUNNER_H
#define XGR_RUNNERS_XNNPACK_RUNNER_H

#include "ir/runner.h"

/* The first takes runs of nodes. The second comes after it, for lone nodes and for runs that XNNPACK has refused. */
extern const xgr_runner_def xgr_xnnpack_run_runner, xgr_xnnpack_runner;

#endif
