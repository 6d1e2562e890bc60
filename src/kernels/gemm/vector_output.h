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

/* The same for 16 sums in a row, with each choice made once. */
XGR_INLINE void xgr_store_16_sums(const xgr_output_f32* out, size_t row, size_t column, size_t count,
                                  xgr_floats* sums) {
#define EACH_VECTOR XGR_UNROLLED for (size_t v = 0, at = column; v < 16 / XGR_LANES; v++, at += XGR_LANES)
  if (__builtin_expect(count < 16, 0)) {
    EACH_VECTOR {
      if (v * XGR_LANES < count) {
        xgr_store_sums(out, row, at, count - v * XGR_LANES, sums[v]);
      }
    }
    return;
  }
  if (out->bias != NULL) {
    EACH_VECTOR { sums[v] += xgr_load(out->bias + at); }
  }
  if (out->residual != NULL) {
    EACH_VECTOR { sums[v] += xgr_load(out->residual + row * out->residual_stride + at); }
  }
  if (out->clamps) {
    EACH_VECTOR { sums[v] = xgr_clamp(sums[v], xgr_splat(out->min), xgr_splat(out->max)); }
  }
  float* data = out->data + row * out->stride;
  EACH_VECTOR { xgr_store(data + at, sums[v]); }
#undef EACH_VECTOR
}

XGR_INLINE void xgr_store_sum(const xgr_output_f32* out, size_t row, size_t column, float sum) {
  sum += out->bias != NULL ? out->bias[column] : 0;
  sum += out->residual != NULL ? out->residual[row * out->residual_stride + column] : 0;
  sum = out->clamps && sum < out->min ? out->min : sum;
  out->data[row * out->stride + column] = out->clamps && sum > out->max ? out->max : sum;
}

#endif
