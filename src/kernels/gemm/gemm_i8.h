/* The int8 matrix product. The sums over (a - its row's zero point) b are exact for all levels, and then
 *
 *   float32   out = sum * row's scale * column's scale + bias
 *   int8      out = the level of (sum * column's scale + bias)
 *
 * in float32 arithmetic. The factors of an int8 output must not be NaN. */
#ifndef XGR_KERNELS_GEMM_GEMM_I8_H
#define XGR_KERNELS_GEMM_GEMM_I8_H

#include "core/array.h"
#include "core/numbers.h"
#include "kernels/gemm/levels.h"
#include "kernels/gemm/output_f32.h"
#include "kernels/vector/variants.h"

enum {
  XGR_GEMM_I8_ROW_GROUP = 24, /* Whole tiles, for every variant. */
  XGR_GEMM_I8_COLUMNS = 16,
  XGR_GEMM_I8_QUAD = 4, /* The step of the depth. */
  XGR_GEMM_I8_MAX_ROWS = 128,
  XGR_GEMM_I8_MAX_DEPTH = 65536 /* 255 * 128 times this fits in int32. */
};

/* All is zero past the last column and past the depth. */
typedef struct xgr_panel_i8 {
  int32_t sums[XGR_GEMM_I8_COLUMNS];
  int32_t crosses[XGR_GEMM_I8_COLUMNS]; /* The sum over the quads of b0 b1 + b2 b3. */
  float scales[XGR_GEMM_I8_COLUMNS];
  float biases[XGR_GEMM_I8_COLUMNS];
  int8_t quads[][XGR_GEMM_I8_COLUMNS][XGR_GEMM_I8_QUAD];
} xgr_panel_i8;

/* Arm's variants take two quads at a time. */
static inline size_t xgr_panel_i8_size(size_t depth) {
#if XGR_HAVE_NEON
  depth = xgr_round_up(depth, (size_t)2 * XGR_GEMM_I8_QUAD);
#endif
  return sizeof(xgr_panel_i8) + xgr_round_up(depth, XGR_GEMM_I8_QUAD) * XGR_GEMM_I8_COLUMNS;
}

/* Fills one column of a panel that was zeroed, but for its scale and its bias. */
void xgr_panel_i8_set_column(xgr_panel_i8* panel, size_t column, const int8_t* weights, size_t stride, size_t depth);

/* The room for a row of `a` in the form that the variant multiplies. */
static inline size_t xgr_prepared_row_size(size_t depth) { return 32 + xgr_round_up(depth, 16) * sizeof(int16_t); }

/* Dense rows of `a`. Row r has quantizations[r * quantization_step]. */
typedef struct xgr_rows_i8 {
  size_t count, depth;
  const int8_t* levels;
  const xgr_row_quantization* quantizations;
  size_t quantization_step;
} xgr_rows_i8;

typedef struct xgr_gemm_i8 {
  size_t rows, columns, depth; /* From 1 to their limits above. */
  const void* prepared;
  const void* panels;
  xgr_output_f32 floats; /* One of these two has `data`. */
  xgr_output_i8 levels;
} xgr_gemm_i8;

typedef struct xgr_gemm_i8_kernels {
  /* Writes xgr_prepared_row_size bytes for each row. `prepared` is aligned as a float. The rows of a product may come
   * in several calls, if all but the last bring whole tiles. */
  void (*prepare)(const xgr_rows_i8* rows, void* prepared);
  void (*multiply)(const xgr_gemm_i8* product);
  size_t tile_rows;

  /* Optional: brings a filled panel's quads into an order of the variant's own. */
  void (*arrange)(xgr_panel_i8* panel, size_t depth);
} xgr_gemm_i8_kernels;

XGR_DOT_VARIANTS(xgr_gemm_i8_kernels)

#endif
