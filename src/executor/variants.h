/* The bodies that an executor has built for one `deferred` step: one for each recent set of its numbers. */
#ifndef XGR_EXECUTOR_VARIANTS_H
#define XGR_EXECUTOR_VARIANTS_H

#include "executor/executor.h"

/* Enough for a padding that is 0 or 1 in each of two dims. */
enum { XGR_KEPT_VARIANTS = 4 };

typedef struct xgr_variant {
  xgr_digest numbers;
  xgr_plan* plan;
  xgr_executor* executor;
} xgr_variant;

/* Set `options` and zero the rest. */
typedef struct xgr_variants {
  xgr_executor_options options;
  xgr_variant items[XGR_KEPT_VARIANTS]; /* The last used comes first. */
  uint32_t built_count;
} xgr_variants;

/* Makes the first variant the one for the step's current numbers, and builds it unless it has been kept. */
xgr_status xgr_variants_choose(xgr_variants* variants, const xgr_invocation* step, xgr_error* error);

/* Leaves it usable. */
void xgr_variants_clear(xgr_variants* variants);

#endif
