#include "kernels/conv/taps_f32.h"

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"
#if XGR_SIMD_NEON
#include "kernels/gemm/neon_tile_f32.h"
#endif

/* A panel of one vector needs more rows, for no sum to wait on itself. */
enum { COLUMNS = XGR_GEMM_COLUMNS, VECTORS = COLUMNS / XGR_LANES, ROWS = VECTORS == 1 ? 8 : XGR_GEMM_ROWS, UNROLL = 4 };

typedef xgr_floats tile[ROWS][VECTORS];

XGR_INLINE void add_products(const float* const* a, size_t k, const float* b, tile sums) {
  xgr_floats weights[VECTORS];
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { weights[v] = xgr_load(b + v * XGR_LANES); }
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    const xgr_floats x = xgr_splat(a[r][k]);
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { sums[r][v] = xgr_add_product(sums[r][v], x, weights[v]); }
  }
}

XGR_INLINE void add_tap(const float* const* a, size_t channels, const float* b, tile sums) {
#if XGR_SIMD_NEON
  xgr_add_to_neon_tile(ROWS, VECTORS, a, 0, b, channels, NULL, sums);
#else
  size_t k = 0;
  for (; k + UNROLL <= channels; k += UNROLL) {
    XGR_UNROLLED for (size_t u = 0; u < UNROLL; u++) { add_products(a, k + u, b + (k + u) * COLUMNS, sums); }
  }
  for (; k < channels; k++) {
    add_products(a, k, b + k * COLUMNS, sums);
  }
#endif
}

/* A tile that reaches past the last row repeats that one. */
static void multiply_tile(const xgr_taps_f32* p, size_t row, size_t column) {
  const size_t rows = xgr_min_size(p->rows - row, ROWS);
  const float* b = p->b + column * p->taps * p->channels;
  tile sums = {0};
  for (size_t tap = 0; tap < p->taps; tap++, b += p->channels * COLUMNS) {
    const float* a[ROWS];
    XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
      a[r] = p->pixels[(row + xgr_min_size(r, rows - 1)) * p->taps + tap] + p->offset;
      __builtin_prefetch(a[r] + p->channels); /* For the next group. */
    }
    add_tap(a, p->channels, b, sums);
  }
  const xgr_output_f32 out = xgr_output_from(&p->out, row, column);
  const size_t columns = p->columns - column;
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      if (r < rows && v * XGR_LANES < columns) {
        xgr_store_sums(&out, r, v * XGR_LANES, columns - v * XGR_LANES, sums[r][v]);
      }
    }
  }
}

static void multiply(const xgr_taps_f32* p) {
  for (size_t column = 0; column < p->columns; column += COLUMNS) {
    for (size_t row = 0; row < p->rows; row += ROWS) {
      multiply_tile(p, row, column);
    }
  }
  xgr_apply_function(&p->out, 0, p->rows, p->columns);
}

const xgr_taps_f32_kernels XGR_VARIANT(xgr_taps_f32_kernels) = {multiply};
