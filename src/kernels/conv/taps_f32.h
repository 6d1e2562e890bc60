/* A float32 product whose rows lie in pieces, one for each tap of a window, and are read where they are. It suits few
 * columns, which would not repay gathering the rows. Its error and its packed `b` are those of kernels/gemm/gemm_f32.h.
 */
#ifndef XGR_KERNELS_CONV_TAPS_F32_H
#define XGR_KERNELS_CONV_TAPS_F32_H

#include "kernels/gemm/gemm_f32.h"

/* Row r is `channels` floats from pixels[r * taps + t] + `offset`, for each tap t in turn. */
typedef struct xgr_taps_f32 {
  size_t rows, columns, taps, channels;
  const float* const* pixels;
  size_t offset;
  const float* b;
  xgr_output_f32 out;
} xgr_taps_f32;

typedef struct xgr_taps_f32_kernels {
  void (*multiply)(const xgr_taps_f32* product);
} xgr_taps_f32_kernels;

XGR_WIDE_VARIANTS(xgr_taps_f32_kernels)

#endif
