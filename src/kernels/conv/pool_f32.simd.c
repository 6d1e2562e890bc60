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

/* One row of a window, for `vectors` vectors of `lanes` channels. An average is summed row by row, which keeps its
 * error low. */
XGR_INLINE void fold_row(const xgr_pool_windows* w, fold how, size_t vectors, size_t lanes, size_t pixel, size_t weight,
                         xgr_floats* totals) {
  xgr_floats row[BLOCK] = {0};
  for (size_t x = 0; x < w->columns; x++, pixel += w->steps.x, weight += w->weight_steps.x) {
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      const xgr_floats tap = xgr_load_part(w->first + pixel + v * XGR_LANES, lanes);
      totals[v] = how == MAXIMUM   ? larger(totals[v], tap)
                  : how == AVERAGE ? totals[v]
                                   : xgr_fma(tap, xgr_load_part(w->weights + weight + v * XGR_LANES, lanes), totals[v]);
      row[v] += tap;
    }
  }
  XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { totals[v] = how == AVERAGE ? totals[v] + row[v] : totals[v]; }
}

XGR_INLINE void pool_block(const xgr_pool_windows* w, fold how, size_t vectors, size_t lanes, size_t window,
                           size_t channel) {
  const xgr_floats start = xgr_splat(how == MAXIMUM ? -INFINITY : 0);
  xgr_floats totals[BLOCK] = {start, start, start, start};
  if (how == WEIGHTED_SUM && w->bias != NULL) {
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      totals[v] = xgr_load_part(w->bias + channel + v * XGR_LANES, lanes);
    }
  }
  for (size_t z = 0; z < w->planes; z++) {
    for (size_t y = 0; y < w->rows; y++) {
      fold_row(w, how, vectors, lanes, window * w->window_step + z * w->steps.z + y * w->steps.y + channel,
               z * w->weight_steps.z + y * w->weight_steps.y + channel, totals);
    }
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
    if (c + block / 2 <= w.channels) {
      pool_block(&w, how, BLOCK / 2, XGR_LANES, i, c);
      c += block / 2;
    }
    if (c + XGR_LANES <= w.channels) {
      pool_block(&w, how, 1, XGR_LANES, i, c);
      c += XGR_LANES;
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
