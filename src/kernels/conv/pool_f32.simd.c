#include "kernels/conv/pool_f32.h"

#include "kernels/vector/vector.h"

enum { BLOCK = 4 };
typedef enum fold { MAXIMUM, AVERAGE, WEIGHTED_SUM } fold;

XGR_INLINE xgr_floats larger(xgr_floats a, xgr_floats b) {
#if XGR_SIMD_NEON
  return xgr_at_least(a, b); /* It keeps a NaN on either side. */
#else
  return xgr_maximum(a, b);
#endif
}

/* `vectors` vectors of `lanes` channels from `channel` on, of one window. An average is summed row by row, which keeps
 * its error low. */
XGR_INLINE void pool_block(const xgr_pool_windows* w, fold how, size_t vectors, size_t lanes, size_t window,
                           size_t channel) {
  const xgr_floats start = xgr_splat(how == MAXIMUM ? -INFINITY : 0);
  xgr_floats totals[BLOCK] = {start, start, start, start};
  if (how == WEIGHTED_SUM && w->bias != NULL) {
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      totals[v] = xgr_load_part(w->bias + channel + v * XGR_LANES, lanes);
    }
  }
  for (size_t y = 0; y < w->rows; y++) {
    xgr_floats row[BLOCK] = {start, start, start, start};
    for (size_t x = 0; x < w->columns; x++) {
      const float* pixel = w->first + window * w->window_step + y * w->row_step + x * w->column_step + channel;
      const size_t weight = y * w->weight_row_step + x * w->channels + channel;
      XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
        const xgr_floats tap = xgr_load_part(pixel + v * XGR_LANES, lanes);
        totals[v] = how == MAXIMUM ? larger(totals[v], tap)
                    : how == AVERAGE
                        ? totals[v]
                        : xgr_fma(tap, xgr_load_part(w->weights + weight + v * XGR_LANES, lanes), totals[v]);
        row[v] += tap;
      }
    }
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { totals[v] = how == AVERAGE ? totals[v] + row[v] : totals[v]; }
  }
  XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
    const xgr_floats result = how == AVERAGE ? totals[v] / w->divisor : totals[v];
    xgr_store_part(w->out + window * w->channels + channel + v * XGR_LANES, lanes,
                   xgr_clamp(result, xgr_splat(w->min), xgr_splat(w->max)));
  }
}

XGR_INLINE void pool(const xgr_pool_windows* windows, fold how) {
  const xgr_pool_windows w = *windows;
  const size_t block = (size_t)BLOCK * XGR_LANES;
  for (size_t i = 0; i < w.count; i++) {
    size_t c = 0;
    for (; c + block <= w.channels; c += block) {
      pool_block(&w, how, BLOCK, XGR_LANES, i, c);
    }
    for (; c + XGR_LANES <= w.channels; c += XGR_LANES) {
      pool_block(&w, how, 1, XGR_LANES, i, c);
    }
    if (c < w.channels) {
      pool_block(&w, how, 1, w.channels - c, i, c);
    }
  }
}

static void maxima(const xgr_pool_windows* windows) { pool(windows, MAXIMUM); }
static void averages(const xgr_pool_windows* windows) { pool(windows, AVERAGE); }
static void weighted_sums(const xgr_pool_windows* windows) { pool(windows, WEIGHTED_SUM); }

const xgr_pool_f32_kernels XGR_VARIANT(xgr_pool_f32_kernels) = {maxima, averages, weighted_sums};
