/* The inner loop of the float32 products on NEON. Six rows of a panel take 24 registers. Each row has one more, with
 * four steps of the depth that multiply by lane, and the weights pass through the last two. */
#ifndef XGR_KERNELS_GEMM_NEON_TILE_F32_H
#define XGR_KERNELS_GEMM_NEON_TILE_F32_H

#include "kernels/gemm/gemm_f32.h"
#include "kernels/vector/neon_tiles.h"

typedef xgr_floats xgr_neon_tile[XGR_GEMM_ROWS][XGR_GEMM_COLUMNS / XGR_LANES];

/* What is brought into the cache meanwhile: so many bytes for each four steps of the depth. */
typedef struct xgr_fetches {
  uintptr_t address;
  size_t step;
} xgr_fetches;

/* One step of the depth. Returns the weights of the next. */
XGR_INLINE const float* xgr_add_lane_to_neon_tile(size_t rows, size_t vectors, const xgr_floats* x, size_t lane,
                                                  const float* b, xgr_neon_tile sums) {
  XGR_UNROLLED for (size_t v = 0; v < vectors; v += 2) {
    xgr_floats weights[2];
    if (vectors == 2) {
      XGR_LOAD_TWO_AND_STEP(weights[0], weights[1], b, 4 * sizeof(xgr_floats));
    } else {
      XGR_LOAD_TWO_AND_STEP(weights[0], weights[1], b, 2 * sizeof(xgr_floats));
    }
    XGR_UNROLLED for (size_t w = 0; w < 2; w++) {
      XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
        sums[r][v + w] = xgr_add_lane_product(sums[r][v + w], weights[w], x[r], lane);
      }
    }
  }
  return b;
}

/* Adds the products of `depth` floats from a[r] + `offset` on, and the first 2 or 4 vectors of the panel's rows. */
XGR_INLINE void xgr_add_to_neon_tile(size_t rows, size_t vectors, const float* const* a, size_t offset, const float* b,
                                     size_t depth, xgr_fetches* fetches, xgr_neon_tile sums) {
  xgr_floats x[XGR_GEMM_ROWS];
  const float* from[XGR_GEMM_ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) { from[r] = a[r] + offset; }
  xgr_before_tile_loads();
  for (size_t left = depth / 8; left > 0; left--) {
    XGR_UNROLLED for (size_t half = 0; half < 2; half++) {
      XGR_UNROLLED for (size_t r = 0; r < rows; r++) { XGR_LOAD_ONE_AND_STEP(x[r], from[r], sizeof(xgr_floats)); }
      if (fetches != NULL) {
        xgr_fetch(fetches->address + half * fetches->step);
      }
      XGR_UNROLLED for (size_t k = 0; k < XGR_LANES; k++) { b = xgr_add_lane_to_neon_tile(rows, vectors, x, k, b, sums); }
    }
    if (fetches != NULL) {
      fetches->address += 2 * fetches->step;
    }
  }
  for (size_t left = depth % 8; left > 0; left--) {
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
      __asm__ volatile("ldr %s0, [%1], 4" : "=w"(x[r]), "+r"(from[r]));
    }
    b = xgr_add_lane_to_neon_tile(rows, vectors, x, 0, b, sums);
  }
}

#endif
