#ifndef XGR_RUNNERS_TUNED_GEMM_CHOSEN_H
#define XGR_RUNNERS_TUNED_GEMM_CHOSEN_H

#include "ir/kernel.h"

/* For a chosen_matmul in float32 whose table is a constant: float32, halves, or in a storage format. */
extern const xgr_kernel xgr_chosen_f32_kernel;

#endif
