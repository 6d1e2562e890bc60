#ifndef XGR_OPERATORS_LINEAR_F32_H
#define XGR_OPERATORS_LINEAR_F32_H

#include "operators/tuned.h"

/* For linear and fused_linear, with a constant weight. */
extern const xgr_kernel xgr_linear_f32_kernel;

extern const xgr_kernel xgr_matmul_f32_kernel;

/* The kernel's product. It also serves a convolution whose pixels are the rows. */
void xgr_linear_f32_multiply(const xgr_invocation* steps, size_t count);

#endif
