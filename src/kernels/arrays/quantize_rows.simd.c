#include "kernels/arrays/quantize_rows.h"

#include "kernels/vector/bytes.h"

enum { STEP = 2 * XGR_LANES };

/* Unlike xgr_at_least and xgr_at_most, these drop a NaN in x. */
#if XGR_SIMD_AVX2
XGR_INLINE xgr_floats higher(xgr_floats x, xgr_floats bound) { return _mm256_max_ps(x, bound); }
XGR_INLINE xgr_floats lower(xgr_floats x, xgr_floats bound) { return _mm256_min_ps(x, bound); }
#else
XGR_INLINE xgr_floats higher(xgr_floats x, xgr_floats bound) { return xgr_select(x > bound, x, bound); }
XGR_INLINE xgr_floats lower(xgr_floats x, xgr_floats bound) { return xgr_select(x < bound, x, bound); }
#endif

/* `tail` is STEP more values. */
static xgr_row_quantization choose(const float* values, size_t count, const float* tail) {
  xgr_floats low[2];
  xgr_floats high[2];
  XGR_UNROLLED for (size_t v = 0; v < 2; v++) {
    low[v] = lower(xgr_load(tail + v * XGR_LANES), xgr_splat(0));
    high[v] = higher(xgr_load(tail + v * XGR_LANES), xgr_splat(0));
  }
  for (size_t i = 0; i < count; i += STEP) {
    XGR_UNROLLED for (size_t v = 0; v < 2; v++) {
      const xgr_floats x = xgr_load(values + i + v * XGR_LANES);
      low[v] = lower(x, low[v]);
      high[v] = higher(x, high[v]);
    }
  }
  return xgr_choose_row_quantization(-xgr_largest_lane(-lower(low[0], low[1])),
                                     xgr_largest_lane(higher(high[0], high[1])));
}

static void quantize(const float* values, size_t count, xgr_row_quantization chosen, int8_t* levels) {
  const float factor = 1.0F / chosen.scale;
  const xgr_rounder rounder = xgr_rounder_for((xgr_levels){chosen.zero_point, INT8_MIN, INT8_MAX});
  for (size_t i = 0; i < count; i += STEP) {
    xgr_store_levels(levels + i, xgr_load(values + i) * factor, xgr_load(values + i + XGR_LANES) * factor, &rounder);
  }
}

static xgr_row_quantization quantize_row(const float* values, size_t count, int8_t* levels) {
  const size_t whole = count / STEP * STEP;
  float tail[STEP] = {0};
  if (whole < count) {
    memcpy(tail, values + whole, (count - whole) * sizeof *tail);
  }
  const xgr_row_quantization chosen = choose(values, whole, tail);
  quantize(values, whole, chosen, levels);
  if (whole < count) {
    int8_t tail_levels[STEP];
    quantize(tail, STEP, chosen, tail_levels);
    memcpy(levels + whole, tail_levels, count - whole);
  }
  return chosen;
}

const xgr_quantize_rows_kernels XGR_VARIANT(xgr_quantize_rows_kernels) = {quantize_row};
