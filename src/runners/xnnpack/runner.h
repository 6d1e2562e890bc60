/* XNNPACK as a runner. */
#ifndef XGR_RUNNERS_XNNPACK_RUNNER_H
#define XGR_RUNNERS_XNNPACK_RUNNER_H

#include "ir/runner.h"

extern const xgr_runner_def xgr_xnnpack_runner;

#endif
