/* The options' values: the process-wide ones, and what one load makes of them. */
#ifndef XGR_BACKEND_SETTINGS_H
#define XGR_BACKEND_SETTINGS_H

#include "core/status.h"
#include "xgr/options.h"

typedef struct xgr_settings {
  bool use_graph_runtime;
  bool prefer_in_tree_kernel;
} xgr_settings;

/* A copy of the process-wide values. Thread-safe. */
xgr_settings xgr_settings_of_process(void);

/* Ignores `option->method`. Fails with XGR_NOT_FOUND for an unknown key, and with XGR_INVALID_ARGUMENT for a wrong
 * type or value; `settings` is then unchanged. */
xgr_status xgr_settings_apply(xgr_settings* settings, const xgr_option* option, xgr_error* error);

/* The same for a runtime spec of ExecuTorch's, which is ignored if its key is unknown or its type is wrong. */
xgr_status xgr_settings_apply_spec(xgr_settings* settings, const xgr_option* option, xgr_error* error);

#endif
