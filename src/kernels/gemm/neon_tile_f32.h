/* The inner loop of the float32 products on NEON. Six rows of a panel take 24 registers. Each row has one more, with
 * four steps of the depth that multiply by lane, and the weights pass through the last two. */
#ifndef XGR_KERNELS_GEMM_NEON_TILE_F32_H
#define XGR_KERNELS_GEMM_NEON_TILE_F32_H

#include "kernels/gemm/output_f32.h"
#include "kernels/vector/neon_tiles.h"

enum { XGR_NEON_ROWS = 6, XGR_NEON_COLUMNS = 16 };

typedef xgr_floats xgr_neon_tile[XGR_NEON_ROWS][XGR_NEON_COLUMNS / XGR_LANES];

/* What is brought into the cache meanwhile: so many bytes for each four steps of the depth. */
typedef struct xgr_fetches {
  uintptr_t address;
  size_t step;
} xgr_fetches;

/* Loading the bias for each row leaves the vector units free, where copying it would not. */
XGR_INLINE void xgr_start_neon_tile(size_t rows, size_t vectors, const xgr_output_f32* out, size_t column,
                                    xgr_neon_tile sums) {
  static const float zeros[XGR_NEON_COLUMNS];
  const float* bias = out->bias != NULL ? out->bias + column : zeros;
  xgr_order_memory();
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    XGR_LOAD_TWO_AT(sums[r][0], sums[r][1], bias, 0);
    if (vectors > 2) {
      XGR_LOAD_TWO_AT(sums[r][2], sums[r][3], bias, 2 * sizeof(xgr_floats));
    }
  }
}

/* Does all but the bias and the function. */
XGR_INLINE void xgr_finish_neon_tile(size_t rows, size_t vectors, const xgr_output_f32* out, size_t row, size_t column,
                                     xgr_neon_tile sums) {
  if (out->residual != NULL) {
    const size_t step = out->residual_stride * sizeof(float);
    uintptr_t from = (uintptr_t)(out->residual + column) + row * step;
    XGR_UNROLLED for (size_t r = 0; r < rows; r++, from += step) {
      xgr_floats added[4];
      XGR_LOAD_TWO_AT(added[0], added[1], from, 0);
      if (vectors > 2) {
        XGR_LOAD_TWO_AT(added[2], added[3], from, 2 * sizeof(xgr_floats));
      }
      XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { sums[r][v] += added[v]; }
      __asm__ volatile("" : "+r"(from), "+w"(sums[r][0]), "+w"(sums[r][vectors - 1]));
    }
  }
  if (out->clamps) {
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
      XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
        sums[r][v] = xgr_clamp(sums[r][v], xgr_splat(out->min), xgr_splat(out->max));
      }
    }
  }
  const size_t step = out->stride * sizeof(float);
  uintptr_t to = (uintptr_t)(out->data + column) + row * step;
  XGR_UNROLLED for (size_t r = 0; r < rows; r++, to += step) {
    __asm__ volatile("stp %q1, %q2, [%0]" : "+r"(to) : "w"(sums[r][0]), "w"(sums[r][1]));
    if (vectors > 2) {
      __asm__ volatile("stp %q1, %q2, [%0, 32]" : "+r"(to) : "w"(sums[r][2]), "w"(sums[r][3]));
    }
  }
  xgr_order_memory();
}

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
  xgr_floats x[XGR_NEON_ROWS];
  const float* from[XGR_NEON_ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) { from[r] = a[r] + offset; }
  xgr_order_memory();
  for (size_t left = depth / 8; left > 0; left--) {
    XGR_UNROLLED for (size_t half = 0; half < 2; half++) {
      XGR_UNROLLED for (size_t r = 0; r < rows; r++) { XGR_LOAD_ONE_AND_STEP(x[r], from[r], sizeof(xgr_floats)); }
      if (fetches != NULL) {
        xgr_fetch(fetches->address + half * fetches->step);
      }
      XGR_UNROLLED for (size_t k = 0; k < XGR_LANES; k++) {
        b = xgr_add_lane_to_neon_tile(rows, vectors, x, k, b, sums);
      }
    }
    if (fetches != NULL) {
      fetches->address += 2 * fetches->step;
    }
  }
  for (size_t left = depth % 8; left > 0; left--) {
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) { __asm__ volatile("ldr %s0, [%1], 4" : "=w"(x[r]), "+r"(from[r])); }
    b = xgr_add_lane_to_neon_tile(rows, vectors, x, 0, b, sums);
  }
}

#endif
