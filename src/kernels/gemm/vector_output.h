/* Writes to an xgr_output_f32, for *.simd.c files only. */
#ifndef XGR_KERNELS_GEMM_VECTOR_OUTPUT_H
#define XGR_KERNELS_GEMM_VECTOR_OUTPUT_H

#include "kernels/gemm/output_f32.h"
#include "kernels/vector/vector.h"

/* Does all but the function to the first `count` lanes, or to all if there are no more, and stores them. */
XGR_INLINE void xgr_store_sums(const xgr_output_f32* out, size_t row, size_t column, size_t count, xgr_floats sums) {
  if (out->bias != NULL) {
    sums += xgr_load_part(out->bias + column, count);
  }
  if (out->residual != NULL) {
    sums += xgr_load_part(out->residual + row * out->residual_stride + column, count);
  }
  xgr_store_part(out->data + row * out->stride + column, count,
                 out->clamps ? xgr_clamp(sums, xgr_splat(out->min), xgr_splat(out->max)) : sums);
}

XGR_INLINE void xgr_store_sum(const xgr_output_f32* out, size_t row, size_t column, float sum) {
  sum += out->bias != NULL ? out->bias[column] : 0;
  sum += out->residual != NULL ? out->residual[row * out->residual_stride + column] : 0;
  sum = out->clamps && sum < out->min ? out->min : sum;
  out->data[row * out->stride + column] = out->clamps && sum > out->max ? out->max : sum;
}

#endif
