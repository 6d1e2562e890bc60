#include "kernels/gemm/dots_f32.h"

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"

enum { ROWS = 4, MOST_COLUMNS = XGR_LANES == 8 ? 2 : 4 };

typedef xgr_floats tile[ROWS][MOST_COLUMNS];

XGR_INLINE void add_products(size_t columns, size_t lanes, const float* const* a, size_t k, const float* b,
                             size_t stride, tile sums) {
  xgr_floats weights[MOST_COLUMNS];
  XGR_UNROLLED for (size_t c = 0; c < columns; c++) { weights[c] = xgr_load_part(b + c * stride, lanes); }
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    const xgr_floats x = xgr_load_part(a[r] + k, lanes);
    XGR_UNROLLED for (size_t c = 0; c < columns; c++) { sums[r][c] = xgr_fma(x, weights[c], sums[r][c]); }
  }
}

/* A tile that reaches past the last row repeats that one. */
XGR_INLINE void multiply_tile(size_t columns, const xgr_gemm_f32* p, const xgr_gemm_run* runs, size_t count, size_t row,
                              size_t column) {
  const float* a[ROWS];
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) { a[r] = p->a + xgr_min_size(row + r, p->rows - 1) * p->a_stride; }
  tile sums = {0};
  for (const xgr_gemm_run* run = runs; run < runs + count; run++) {
    const float* b = p->b + column * p->panel_stride + run->b;
    size_t k = 0;
    for (; k + XGR_LANES <= p->depth; k += XGR_LANES) {
      add_products(columns, XGR_LANES, a, run->a + k, b + k, p->panel_stride, sums);
    }
    if (k < p->depth) {
      add_products(columns, p->depth % XGR_LANES, a, run->a + k, b + k, p->panel_stride, sums);
    }
  }
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
    XGR_UNROLLED for (size_t c = 0; c < columns; c++) {
      if (row + r < p->rows) {
        xgr_store_sum(&p->out, row + r, column + c, xgr_sum_lanes(sums[r][c]));
      }
    }
  }
}

static void multiply_runs(const xgr_gemm_f32* p, const xgr_gemm_run* runs, size_t count) {
  for (size_t row = 0; row < p->rows; row += ROWS) {
    for (size_t column = 0; column < p->columns; column += MOST_COLUMNS) {
      const size_t left = p->columns - column;
      if (left >= MOST_COLUMNS) {
        multiply_tile(MOST_COLUMNS, p, runs, count, row, column);
      } else if (left == 1) {
        multiply_tile(1, p, runs, count, row, column);
      } else if (left == 2) {
        multiply_tile(2, p, runs, count, row, column);
      } else {
        multiply_tile(MOST_COLUMNS - 1, p, runs, count, row, column);
      }
    }
  }
  xgr_apply_function(&p->out, 0, p->rows, p->columns);
}

const xgr_dots_f32_kernels XGR_VARIANT(xgr_dots_f32_kernels) = {multiply_runs};
