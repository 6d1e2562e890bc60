/* Dynamic quantisation: a row of floats becomes int8 levels, with a scale and a zero point of its own. Every variant
 * gives the same bits. A NaN has no part in the choice, and becomes the lowest level. */
#ifndef XGR_KERNELS_ARRAYS_QUANTIZE_ROWS_H
#define XGR_KERNELS_ARRAYS_QUANTIZE_ROWS_H

#include <float.h>
#include <math.h>

#include "core/array.h"
#include "kernels/vector/variants.h"

/* PyTorch's choose_qparams: the range takes in zero, and the zero point comes from the end that rounds it less. */
static inline xgr_row_quantization xgr_choose_row_quantization(float low, float high) {
  const float scale = fmaxf((high - low) / (INT8_MAX - INT8_MIN), FLT_MIN);
  const float from_low = INT8_MIN + low / scale;
  const float from_high = INT8_MAX + high / scale;
  const float zero_point = from_low + from_high > 0 ? INT8_MIN - low / scale : INT8_MAX - high / scale;
  return (xgr_row_quantization){(int32_t)rintf(fminf(fmaxf(zero_point, INT8_MIN), INT8_MAX)), scale};
}

typedef struct xgr_quantize_rows_kernels {
  /* Touches only `count` values and `count` levels. */
  xgr_row_quantization (*quantize_row)(const float* values, size_t count, int8_t* levels);
} xgr_quantize_rows_kernels;

XGR_VARIANTS(xgr_quantize_rows_kernels)

#endif
