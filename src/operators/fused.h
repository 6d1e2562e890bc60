/* The operators that only rewrites make. The builder does not offer them, so they can change. */
#ifndef XGR_OPERATORS_FUSED_H
#define XGR_OPERATORS_FUSED_H

#include "operators/operators.h"

/* fused_linear(x, weight, bias?, residual?): see operators/tuned.h. It has an activation or a residual, never both. */
extern const xgr_op xgr_op_fused_linear;

#endif
