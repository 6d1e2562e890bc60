/* A softmax that is taken a few keys at a time, for XGR_SOFTMAX_QUERIES queries side by side. Each exponential is
 * within 3e-7 of the exact one of score - highest. A query with a score of NaN or +infinity gets NaN. */
#ifndef XGR_KERNELS_ATTENTION_SOFTMAX_F32_H
#define XGR_KERNELS_ATTENTION_SOFTMAX_F32_H

#include "kernels/vector/variants.h"

enum { XGR_SOFTMAX_QUERIES = 16 };

/* One number for each query. */
typedef float xgr_per_query[XGR_SOFTMAX_QUERIES];

/* What the keys so far have given. `totals` are their values, weighted by the exponentials that make up `sums`. */
typedef struct xgr_running_softmax {
  xgr_per_query highest, sums;
  xgr_per_query totals[];
} xgr_running_softmax;

/* `width` counts the totals. */
typedef struct xgr_softmax_f32_kernels {
  void (*start)(xgr_running_softmax* running, size_t width);

  /* Turns more scores into weights, and brings the totals to the same scale. The caller then adds to them. */
  void (*weigh)(xgr_running_softmax* running, size_t width, xgr_per_query* scores, size_t count);

  /* Divides the totals by the sums. A query whose scores were all -infinity multiplies them by `if_masked`. */
  void (*finish)(xgr_running_softmax* running, size_t width, float if_masked);
} xgr_softmax_f32_kernels;

XGR_WIDE_VARIANTS(xgr_softmax_f32_kernels)

#endif
