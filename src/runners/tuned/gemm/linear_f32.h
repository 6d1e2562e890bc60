#ifndef XGR_RUNNERS_TUNED_GEMM_LINEAR_F32_H
#define XGR_RUNNERS_TUNED_GEMM_LINEAR_F32_H

#include "runners/tuned/gemm/product.h"

/* For linear and fused_linear, with a constant weight. */
extern const xgr_kernel xgr_linear_f32_kernel;

extern const xgr_kernel xgr_matmul_f32_kernel;

#endif
