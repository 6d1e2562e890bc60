/* The packed filters of a payload that the legacy compiler runs. */
#ifndef XGR_BACKEND_LEGACY_WEIGHTS_H
#define XGR_BACKEND_LEGACY_WEIGHTS_H

#include "backend/legacy/legacy.h"

typedef struct xgr_legacy_weights {
  xgr_xnn_filter* filters;
  size_t filter_count;
  const void** sources; /* As xgr_legacy_target's `filters`. */
} xgr_legacy_weights;

/* Finds each filter in the context's store, or packs it there. The result lives in the context's region. */
xgr_status xgr_legacy_pack(const xgr_legacy* legacy, const xgr_shape* shapes, const xgr_load_context* context,
                           xgr_legacy_weights* out_weights, xgr_error* error);

#endif
