/* Runs of floats whose length need not be a multiple of XGR_LANES. For *.simd.c files only. */
#ifndef XGR_KERNELS_ROWS_F32_H
#define XGR_KERNELS_ROWS_F32_H

#include "kernels/vector_math.h"

/* Steps through `count` floats, which are at least XGR_LANES, by whole vectors: the last overlaps the one before it.
 * After the last it gives `count`. */
XGR_INLINE size_t xgr_next_vector(size_t at, size_t count) {
  const size_t next = at + XGR_LANES;
  return next + XGR_LANES <= count || next == count ? next : count - XGR_LANES;
}

static inline void xgr_activate_run(xgr_activation activation, float* values, size_t count) {
  const size_t whole = count / XGR_LANES * XGR_LANES;
  xgr_activate(activation, values, 1, 0, whole);
  if (whole < count && activation != XGR_ACTIVATION_NONE) {
    float last[XGR_LANES];
    xgr_store(last, xgr_load_first(values + whole, count - whole, 0));
    xgr_activate(activation, last, 1, 0, XGR_LANES);
    xgr_store_first(values + whole, count - whole, xgr_load(last));
  }
}

#endif
