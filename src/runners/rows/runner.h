/* The runner of row programs. It claims any group of elementwise nodes and of nodes that work along the last dim, so a
 * norm, an activation or a rotary embedding is one step however it is written. */
#ifndef XGR_RUNNERS_ROWS_RUNNER_H
#define XGR_RUNNERS_ROWS_RUNNER_H

#include "ir/runner.h"

extern const xgr_runner_def xgr_rows_runner;

#endif
