#ifndef XGR_RUNNERS_TUNED_GEMM_LINEAR_NARROW_H
#define XGR_RUNNERS_TUNED_GEMM_LINEAR_NARROW_H

#include "ir/kernel.h"
#include "kernels/gemm/gemm_narrow.h"
#include "runners/tuned/gemm/pieces.h"

/* For a linear in float32 whose constant weight is halves, or is in a storage format. It stays that small. */
extern const xgr_kernel xgr_linear_narrow_kernel, xgr_linear_pairs_kernel;
extern const xgr_kernel xgr_linear_f16_kernel; /* With XGR_HAVE_NEON only. */

/* That piece of a step of one of these kernels. */
xgr_gemm_narrow xgr_narrow_piece(const xgr_invocation* step, const xgr_narrow_layout* layout, const xgr_piece* piece);

#endif
