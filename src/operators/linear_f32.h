#ifndef XGR_OPERATORS_LINEAR_F32_H
#define XGR_OPERATORS_LINEAR_F32_H

#include "operators/tuned.h"

/* For linear and fused_linear, with a constant weight. Its `shared` is the packed weight. */
extern const xgr_kernel xgr_linear_f32_kernel;

/* The product that this kernel runs for a call. */
xgr_gemm_f32 xgr_linear_f32_product(const xgr_call* call, const void* packed);

extern const xgr_kernel xgr_matmul_f32_kernel;

#endif
