/* Where a kernel writes its int8 levels, and what it adds to them. */
#ifndef XGR_KERNELS_GEMM_LEVELS_H
#define XGR_KERNELS_GEMM_LEVELS_H

#include <stddef.h>

#include "kernels/vector/rounding.h"

/* An add that follows. The number first becomes a level of its own, as it would between two nodes, and then
 *
 *   number = (that level - its zero point) * own_factor + (the residual's level - zero_point) * factor */
typedef struct xgr_residual_i8 {
  const int8_t* data; /* NULL: there is none. It has the output's stride, and may be the output. */
  int32_t zero_point;
  float factor, own_factor;
  xgr_levels own_range;
} xgr_residual_i8;

/* Nothing is touched outside the rows. */
typedef struct xgr_output_i8 {
  int8_t* data;
  size_t stride;
  xgr_levels range;
  xgr_residual_i8 residual;
} xgr_output_i8;

#endif
