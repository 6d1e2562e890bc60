/* The float32 product for so few columns that they would leave most of a vector idle. Its lanes go along the depth
 * instead, and `b` is not packed: it is [columns][panel_stride]. Its error is that of kernels/gemm/gemm_f32.h. */
#ifndef XGR_KERNELS_GEMM_DOTS_F32_H
#define XGR_KERNELS_GEMM_DOTS_F32_H

#include "kernels/gemm/gemm_f32.h"

enum { XGR_DOTS_MOST_COLUMNS = 4, XGR_DOTS_LEAST_DEPTH = 16 /* Where it pays. */ };

typedef struct xgr_dots_f32_kernels {
  void (*multiply_runs)(const xgr_gemm_f32* product, const xgr_gemm_run* runs, size_t count);
} xgr_dots_f32_kernels;

XGR_WIDE_VARIANTS(xgr_dots_f32_kernels)

#endif
