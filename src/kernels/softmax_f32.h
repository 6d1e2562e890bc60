/* The passes of a softmax over one row of floats. Each exponential is within 3e-7 of the exact one of x - max(x). */
#ifndef XGR_KERNELS_SOFTMAX_F32_H
#define XGR_KERNELS_SOFTMAX_F32_H

#include "kernels/variants.h"

/* `to` may be `from`. Nothing needs alignment, and nothing is touched past `count` floats. */
typedef struct xgr_softmax_f32_kernels {
  /* to[i] = e^(from[i] - max(from)). Returns their sum: NaN if any is NaN or +infinity, and 0 if all are -infinity. */
  float (*exponentiate)(size_t count, const float* from, float* to);

  /* to[i] = from[i] * factor */
  void (*scale)(size_t count, const float* from, float factor, float* to);
} xgr_softmax_f32_kernels;

XGR_VARIANTS(xgr_softmax_f32_kernels)

#endif
