/* The vector functions that work along each whole row of floats. Each is named after its operator. */
#ifndef XGR_KERNELS_ROWS_ALONG_H
#define XGR_KERNELS_ROWS_ALONG_H

#include "kernels/rows/function.h"
#include "kernels/vector/variants.h"

#define XGR_EACH_ALONG(each) each(sum) each(mean) each(max) each(min) each(softmax) each(log_softmax) each(layer_norm)

typedef struct xgr_row_reductions {
  /* A sum is within 2^-19 of the sum of the magnitudes, whatever the row's length. The extremes keep NaN. */
  xgr_row_function *sum, *mean, *max, *min;

  /* A row that holds NaN or plus infinity, or only minus infinity, becomes NaN. */
  xgr_row_function *softmax, *log_softmax;

  /* Of x, weight and bias, with alpha for epsilon. The last two may have no data.
   *
   *   z[i] = (x[i] - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon)        y[i] = z[i] * weight[i] + bias[i]
   *
   * The variance is summed around the mean, in a second pass, so a mean far above the spread cancels nothing. While the
   * sums and squares are normal floats, y[i] is within 2^-20 * ((|z[i]| + 1) * |weight[i]| + |bias[i]|) of the exact
   * result, whatever the row's length. A row that holds NaN or an infinity becomes NaN. */
  xgr_row_function* layer_norm;
} xgr_row_reductions;

XGR_WIDE_VARIANTS(xgr_row_reductions)

#endif
