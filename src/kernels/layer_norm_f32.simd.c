/* The first pass finds a float near the mean. The second sums the deviations from it and their squares, which gives
 * both the rest of the mean and the variance. Sums are floats within a block and doubles across blocks. */
#include "kernels/layer_norm_f32.h"

#include "core/numbers.h"
#include "kernels/vector.h"

enum { CHAINS = 4, STRIDE = CHAINS * XGR_LANES, BLOCK = 16 * STRIDE };

typedef struct moments {
  double sum, squares;
} moments;

XGR_INLINE float sum_chains(const xgr_floats* x) { return xgr_sum_lanes((x[0] + x[1]) + (x[2] + x[3])); }

/* Of x - origin. A caller that ignores the squares does not pay for them. */
XGR_INLINE moments sum_deviations(const float* input, size_t length, float origin) {
  moments totals = {0};
  for (size_t i = 0; i < length;) {
    const size_t end = xgr_min_size(i + BLOCK, length);
    xgr_floats sums[CHAINS] = {0};
    xgr_floats squares[CHAINS] = {0};
    for (; i + STRIDE <= end; i += STRIDE) {
      XGR_UNROLLED for (size_t c = 0; c < CHAINS; c++) {
        const xgr_floats deviation = xgr_load(input + i + c * XGR_LANES) - origin;
        sums[c] += deviation;
        squares[c] = xgr_fma(deviation, deviation, squares[c]);
      }
    }
    for (; i < end; i += XGR_LANES) {
      const xgr_floats deviation = xgr_load_first(input + i, end - i, origin) - origin;
      sums[0] += deviation;
      squares[0] = xgr_fma(deviation, deviation, squares[0]);
    }
    totals.sum += sum_chains(sums);
    totals.squares += sum_chains(squares);
  }
  return totals;
}

static void normalize(const xgr_norm_row_f32* given, const float* input, float* output) {
  const xgr_norm_row_f32 row = *given;
  const double share = 1 / (double)row.length;
  /* Summing around the first element makes the origin of a constant row exact. */
  const float origin = (float)(input[0] + sum_deviations(input, row.length, input[0]).sum * share);
  const moments around = sum_deviations(input, row.length, origin);
  const double rest = around.sum * share;
  const double variance = around.squares * share - rest * rest;
  const float scale = (float)(1 / sqrt((variance < 0 ? 0 : variance) + row.epsilon));
  for (size_t i = 0; i < row.length; i += XGR_LANES) {
    const size_t left = row.length - i;
    const xgr_floats z = (xgr_load_part(input + i, left) - origin - (float)rest) * scale;
    xgr_store_part(output + i, left,
                   xgr_fma(z, row.weight != NULL ? xgr_load_part(row.weight + i, left) : xgr_splat(1),
                           row.bias != NULL ? xgr_load_part(row.bias + i, left) : xgr_splat(0)));
  }
}

const xgr_layer_norm_f32_kernels XGR_VARIANT(xgr_layer_norm_f32_kernels) = {normalize};
