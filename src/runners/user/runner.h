/* The runner of the operators that a user has registered. Each call is a step of its own. */
#ifndef XGR_RUNNERS_USER_RUNNER_H
#define XGR_RUNNERS_USER_RUNNER_H

#include "ir/runner.h"

extern const xgr_runner_def xgr_user_runner;

#endif
