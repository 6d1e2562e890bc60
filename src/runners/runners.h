/* The list of runners. */
#ifndef XGR_RUNNERS_RUNNERS_H
#define XGR_RUNNERS_RUNNERS_H

#include "ir/runner.h"

/* Those of a target, in the order in which they choose, and then NULL. The last takes every node. */
const xgr_runner_def* const* xgr_runners_for(const xgr_target* target);

/* What the runners keep in one instance: see xgr_run_context. It starts as zeros. Close it even after a failure. */
enum { XGR_RUNNER_STATE_COUNT = XGR_RUNNER_XNNPACK + 1 };
xgr_status xgr_renew_runner_states(void** states, xgr_error* error);
void xgr_close_runner_states(void** states);

#endif
