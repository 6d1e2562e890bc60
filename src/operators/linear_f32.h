#ifndef XGR_OPERATORS_LINEAR_F32_H
#define XGR_OPERATORS_LINEAR_F32_H

#include "operators/tuned.h"

/* For linear and fused_linear, with a constant weight. */
extern const xgr_kernel xgr_linear_f32_kernel;

extern const xgr_kernel xgr_matmul_f32_kernel;

#endif
