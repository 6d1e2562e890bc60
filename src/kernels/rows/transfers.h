/* The vector functions that bring floats into a row program's registers, and take them out. */
#ifndef XGR_KERNELS_ROWS_TRANSFERS_H
#define XGR_KERNELS_ROWS_TRANSFERS_H

#include "kernels/rows/function.h"
#include "kernels/vector/matrix.h"
#include "kernels/vector/variants.h"

typedef struct xgr_row_transfers {
  /* Writes element (k, n) to to[k * stride + n]. The two do not overlap, unless they are the same. */
  void (*copy)(const xgr_matrix_f32* matrix, float* to, size_t stride);

  /* to[2 i] = even[i], and to[2 i + 1] = odd[i]. */
  void (*interleave)(size_t count, const float* even, const float* odd, float* to);

  /* Narrowing rounds to nearest, ties to even. */
  xgr_row_function *from_float16, *from_bfloat16, *from_bool;
  xgr_row_function *to_float16, *to_bfloat16, *to_bool;
} xgr_row_transfers;

XGR_WIDE_VARIANTS(xgr_row_transfers)

#endif
