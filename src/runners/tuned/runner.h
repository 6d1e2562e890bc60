/* The runner of the tuned kernels: products with their epilogues, blocks of them, and attention. */
#ifndef XGR_RUNNERS_TUNED_RUNNER_H
#define XGR_RUNNERS_TUNED_RUNNER_H

#include "ir/runner.h"

extern const xgr_runner_def xgr_tuned_runner;

#endif
