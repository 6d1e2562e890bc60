/* The product of a model of float16, on Arm's arithmetic of halves, which does twice the multiplications of float32.
 *
 * Each XGR_F16_RUN products are summed in float16, and those sums in float32. So the error is within
 * XGR_F16_RUN * 2^-11 * sum |a b| at any depth, and is usually 2^-10 of a typical result. Where a run overflows, that
 * row of the panel is made again in float32. A result does not depend on the rows or panels beside it. */
#ifndef XGR_KERNELS_GEMM_GEMM_F16_H
#define XGR_KERNELS_GEMM_GEMM_F16_H

#include "kernels/gemm/gemm_narrow.h"

enum { XGR_F16_RUN = 64, XGR_F16_DEPTH_UNIT = 8, XGR_F16_TILE_PANELS = 2 };

/* The panels are float16. `rounded` has the product's rows as float16, each with zeros up to a whole unit of the depth.
 * It needs XGR_CPU_NEON_FP16. */
void xgr_multiply_f16(const xgr_gemm_narrow* product, const uint16_t* rounded);

#endif
