#include "kernels/gemm/gemm_pairs.h"

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"

/* A tile spans four panels with 16 lanes, and otherwise one. */
enum {
  ROWS = XGR_GEMM_ROWS,
  COLUMNS = XGR_GEMM_COLUMNS,
  TILE_COLUMNS = XGR_LANES == COLUMNS ? XGR_GEMM_WIDE_PANELS * COLUMNS : COLUMNS,
  VECTORS = TILE_COLUMNS / XGR_LANES
};

XGR_INLINE xgr_floats add_pair_products(xgr_floats sums, xgr_unsigned_words a, xgr_unsigned_words b) {
#if XGR_SIMD_BF16
  return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
#else
  return xgr_fma((xgr_floats)(a << 16), (xgr_floats)(b << 16),
                 xgr_fma((xgr_floats)(a & 0xFFFF0000U), (xgr_floats)(b & 0xFFFF0000U), sums));
#endif
}

/* A tile that reaches past the last row or panel repeats that one. */
static void multiply_tile(const xgr_gemm_pairs* p, size_t row, size_t column) {
  const size_t rows = xgr_min_size(p->rows - row, ROWS);
  const size_t columns = p->columns - column;
  const uint32_t* a[ROWS];
  const uint32_t* b[VECTORS];
  xgr_floats sums[ROWS][VECTORS];
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    a[r] = p->a + (row + xgr_min_size(r, rows - 1)) * p->pairs;
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { sums[r][v] = xgr_splat(0); }
  }
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    b[v] = p->panels + (column + xgr_min_size(v * XGR_LANES, columns - 1)) / COLUMNS * p->panel_stride +
           v * XGR_LANES % COLUMNS;
  }
  for (size_t k = 0, pairs = p->pairs; k < pairs; k++) {
    xgr_unsigned_words weights[VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      weights[v] = (xgr_unsigned_words)xgr_load((const float*)b[v] + k * COLUMNS);
    }
    XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
      const xgr_unsigned_words pair = a[r][k] + (xgr_unsigned_words){0};
      XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
        sums[r][v] = add_pair_products(sums[r][v], pair, weights[v]);
      }
    }
  }
  const xgr_output_f32 out = xgr_output_from(&p->out, row, column);
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      if (r < rows && v * XGR_LANES < columns) {
        xgr_store_sums(&out, r, v * XGR_LANES, columns - v * XGR_LANES, sums[r][v]);
      }
    }
  }
}

static void multiply(const xgr_gemm_pairs* p) {
  for (size_t column = 0; column < p->columns; column += TILE_COLUMNS) {
    for (size_t row = 0; row < p->rows; row += ROWS) {
      multiply_tile(p, row, column);
    }
    const xgr_output_f32 strip = xgr_output_from(&p->out, 0, column);
    xgr_apply_function(&strip, 0, p->rows, xgr_min_size(p->columns - column, TILE_COLUMNS));
  }
}

#if XGR_SIMD_BF16
const xgr_gemm_pairs_kernels xgr_gemm_pairs_kernels_avx512_bf16 = {multiply};
#else
const xgr_gemm_pairs_kernels XGR_VARIANT(xgr_gemm_pairs_kernels) = {multiply};
#endif
