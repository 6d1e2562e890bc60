/* The options' values: the process-wide ones, and what one load makes of them. */
#ifndef XGR_BACKEND_SETTINGS_H
#define XGR_BACKEND_SETTINGS_H

#include "core/limits.h"
#include "core/status.h"
#include "planning/plan.h"
#include "xgr/options.h"

enum { XGR_SHARE_NOTHING, XGR_SHARE_PER_MODEL, XGR_SHARE_PER_PROCESS };
enum { XGR_NO_SEED = -1, XGR_LONGEST_NAME = 255 };

typedef struct xgr_settings {
  bool use_graph_runtime;
  bool prefer_in_tree_kernel;
  bool force_in_tree_kernel;
  bool use_winograd;
  bool optimize;
  bool lower_precision;
  bool quantize_inputs;
  bool float16_cache;
  bool share_state;
  int64_t seed;
  bool trust_files;
  int64_t workspace_sharing_mode;
  bool weight_cache_enabled;
  char packed_cache_path[XGR_MAX_PATH + 1];
  bool save_weight_cache_on_disk; /* An action, which loads ignore. */
  char mlx_device[XGR_LONGEST_NAME + 1];
  int64_t mlx_cache_length;

  /* The runtime specs of ExecuTorch's MLXBackend. */
  int64_t clear_cache_interval;
  bool skip_mutable_buffer_init;
  char cache_key[XGR_LONGEST_NAME + 1];
} xgr_settings;

/* The process-wide values that a load starts from, which have no `packed_cache_path`. Thread-safe. */
xgr_settings xgr_settings_of_process(void);

/* Ignores `option->method`. Fails with XGR_NOT_FOUND for an unknown key, and with XGR_INVALID_ARGUMENT for a wrong
 * type or value; `settings` is then unchanged. */
xgr_status xgr_settings_apply(xgr_settings* settings, const xgr_option* option, xgr_error* error);

/* The same for a runtime spec of ExecuTorch's, which is ignored if its key is unknown or its type is wrong. */
xgr_status xgr_settings_apply_spec(xgr_settings* settings, const xgr_option* option, xgr_error* error);

/* The same for the process-wide values, where an unknown key is ignored. `out_saves` says that the option asks for the
 * shared weights to be saved, which is left to the caller. Thread-safe. */
xgr_status xgr_settings_apply_to_process(const xgr_option* option, bool* out_saves, xgr_error* error);

/* The part of a plan's options that follows from the settings and the CPU. */
xgr_plan_options xgr_settings_plan_options(const xgr_settings* settings);

#endif
