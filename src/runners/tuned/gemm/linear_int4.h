#ifndef XGR_RUNNERS_TUNED_GEMM_LINEAR_INT4_H
#define XGR_RUNNERS_TUNED_GEMM_LINEAR_INT4_H

#include "ir/kernel.h"

/* For linear and fused_linear, on rows that were quantised at run time and 4-bit weights. */
extern const xgr_kernel xgr_linear_int4_kernel;

#endif
