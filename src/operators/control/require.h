/* A check of values that only a run has. Only decoders make it. */
#ifndef XGR_OPERATORS_CONTROL_REQUIRE_H
#define XGR_OPERATORS_CONTROL_REQUIRE_H

#include "ir/emitter.h"

/* A copy of x. A run in which any of the bools of `condition` is false fails with `message`, which lives forever. */
xgr_value_id xgr_emit_required(xgr_emitter* emitter, xgr_value_id x, xgr_value_id condition, const char* message);

#endif
