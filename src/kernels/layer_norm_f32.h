/* Layer norm of one row of floats:
 *
 *   z[i] = (x[i] - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon)        y[i] = z[i] * weight[i] + bias[i]
 *
 * The variance is summed around the mean, in a second pass, so a mean far above the spread cancels nothing. While the
 * sums and squares are normal floats, y[i] is within 2^-20 * ((|z[i]| + 1) * |weight[i]| + |bias[i]|) of the exact
 * result, whatever the row's length. A row that holds NaN or an infinity becomes NaN. */
#ifndef XGR_KERNELS_LAYER_NORM_F32_H
#define XGR_KERNELS_LAYER_NORM_F32_H

#include "kernels/variants.h"

typedef struct xgr_norm_row_f32 {
  size_t length;       /* At least 1. */
  const float* weight; /* NULL: ones. */
  const float* bias;   /* NULL: zeros. */
  double epsilon;
} xgr_norm_row_f32;

typedef struct xgr_layer_norm_f32_kernels {
  /* Touches nothing past `length` elements, which need no alignment. `output` may be `input`. */
  void (*normalize)(const xgr_norm_row_f32* row, const float* input, float* output);
} xgr_layer_norm_f32_kernels;

XGR_WIDE_VARIANTS(xgr_layer_norm_f32_kernels)

#endif
