/* Writes to an xgr_output_f32, for *.simd.c files only. */
#ifndef XGR_KERNELS_VECTOR_OUTPUT_H
#define XGR_KERNELS_VECTOR_OUTPUT_H

#include "kernels/output_f32.h"
#include "kernels/vector_math.h"

/* Does all but the activation to the first `count` lanes, or to all if there are no more, and stores them. */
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

/* Applies an activation to `rows` runs of `count` floats. */
static inline void xgr_activate(xgr_activation activation, float* values, size_t rows, size_t stride, size_t count) {
#define XGR_ACTIVATION_CASE(name)                                                          \
  case XGR_ACTIVATION_##name:                                                              \
    for (size_t row = 0; row < rows; row++) {                                              \
      float* run = values + row * stride;                                                  \
      for (size_t i = 0; i < count; i += XGR_LANES) {                                      \
        xgr_store_part(run + i, count - i, xgr_##name(xgr_load_part(run + i, count - i))); \
      }                                                                                    \
    }                                                                                      \
    break;
  switch (activation) {
    XGR_EACH_ACTIVATION(XGR_ACTIVATION_CASE)
    case XGR_ACTIVATION_NONE:
      break;
  }
#undef XGR_ACTIVATION_CASE
}

#endif
