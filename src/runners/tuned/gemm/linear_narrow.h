#ifndef XGR_RUNNERS_TUNED_GEMM_LINEAR_NARROW_H
#define XGR_RUNNERS_TUNED_GEMM_LINEAR_NARROW_H

#include "ir/kernel.h"

/* For a linear in float32 whose constant weight is halves, or is in a storage format. It stays that small. */
extern const xgr_kernel xgr_linear_narrow_kernel, xgr_linear_pairs_kernel;

#endif
