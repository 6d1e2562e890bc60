#include "kernels/conv/channels_f32.h"

#include "kernels/vector/vector.h"

static void sum_rows(size_t rows, size_t count, const float* x, float factor, float* out) {
  enum { BLOCK = 8 };
  memset(out, 0, count * sizeof *out);
  for (size_t row = 0; row < rows; row += BLOCK, x += BLOCK * count) {
    for (size_t i = 0; i < count; i += XGR_LANES) {
      xgr_floats sum = xgr_splat(0);
      XGR_UNROLLED for (size_t r = 0; r < BLOCK; r++) {
        sum += row + r < rows ? xgr_load_part(x + r * count + i, count - i) : xgr_splat(0);
      }
      xgr_store_part(out + i, count - i, xgr_fma(sum, xgr_splat(factor), xgr_load_part(out + i, count - i)));
    }
  }
}

static void scale_rows(size_t rows, size_t count, const float* x, const float* factors, float* out) {
  for (; rows > 0; rows--, x += count, out += count) {
    for (size_t i = 0; i < count; i += XGR_LANES) {
      xgr_store_part(out + i, count - i, xgr_load_part(x + i, count - i) * xgr_load_part(factors + i, count - i));
    }
  }
}

const xgr_channels_f32_kernels XGR_VARIANT(xgr_channels_f32_kernels) = {sum_rows, scale_rows};
