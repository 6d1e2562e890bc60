/* The list of runners. */
#ifndef XGR_RUNNERS_RUNNERS_H
#define XGR_RUNNERS_RUNNERS_H

#include "ir/runner.h"

/* Those of a target, in the order in which they choose, and then NULL. The last takes every node. */
const xgr_runner_def* const* xgr_runners_for(const xgr_target* target);

#endif
