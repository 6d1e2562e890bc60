/* The float32 matrix product:   out = a b
 *
 * Each element is a sum of `depth` products taken in order, so its error is within depth * 2^-24 * sum |a b|, and is
 * usually near the square root of that count. `b` is packed into panels of XGR_GEMM_COLUMNS columns, each
 * [depth][XGR_GEMM_COLUMNS] with zeros past the last column. The layout is the same for every instruction set. */
#ifndef XGR_KERNELS_GEMM_F32_H
#define XGR_KERNELS_GEMM_F32_H

#include "kernels/output_f32.h"
#include "kernels/variants.h"

/* The tile that stays in registers. */
enum { XGR_GEMM_ROWS = 6, XGR_GEMM_COLUMNS = 16 };

/* Strides count floats between rows. Nothing needs alignment, and nothing is touched outside the rows. */
typedef struct xgr_gemm_f32 {
  size_t rows, columns, depth;
  const float* a;
  size_t a_stride;
  const float* b;
  size_t panel_stride;
  xgr_output_f32 out;
  float* room; /* Optional: xgr_gemm_room_count floats, into which blocks of `a` are copied. */
} xgr_gemm_f32;

/* Element (k, n) is data[k * depth_stride + n * column_stride]. */
typedef struct xgr_matrix_f32 {
  const float* data;
  size_t depth, columns;
  int64_t depth_stride, column_stride;
} xgr_matrix_f32;

static inline size_t xgr_gemm_panel_count(size_t columns) {
  return (columns + XGR_GEMM_COLUMNS - 1) / XGR_GEMM_COLUMNS;
}
static inline size_t xgr_gemm_packed_count(size_t depth, size_t columns) {
  return xgr_gemm_panel_count(columns) * XGR_GEMM_COLUMNS * depth;
}

typedef struct xgr_gemm_f32_kernels {
  /* Blocks the depth for the caches. It is fastest while the rows are at most xgr_gemm_block_rows. */
  void (*multiply)(const xgr_gemm_f32* product);

  /* Writes xgr_gemm_packed_count floats, each times `scale`. The panels' stride is depth * XGR_GEMM_COLUMNS. */
  void (*pack)(const xgr_matrix_f32* matrix, float scale, float* packed);
} xgr_gemm_f32_kernels;

XGR_VARIANTS(xgr_gemm_f32_kernels)

/* A block's panel of `b` stays in the first-level cache, and its rows of `a` in the second. */
enum { XGR_GEMM_BLOCK_DEPTH = 384, XGR_GEMM_BLOCK_FLOATS = 80 * 1024 };

static inline size_t xgr_gemm_block_depth(size_t depth) {
  const size_t blocks = (depth + XGR_GEMM_BLOCK_DEPTH - 1) / XGR_GEMM_BLOCK_DEPTH;
  return blocks > 1 ? ((depth + blocks - 1) / blocks + 15) / 16 * 16 : depth;
}

static inline size_t xgr_gemm_block_rows(size_t depth, size_t columns) {
  /* Where the rows of `c` are narrow, their lines should stay in that cache from one panel to the next as well. */
  return XGR_GEMM_BLOCK_FLOATS / (xgr_gemm_block_depth(depth) + (depth < 128 ? columns : 0) + 1) / XGR_GEMM_ROWS *
             XGR_GEMM_ROWS +
         XGR_GEMM_ROWS;
}

/* A block of long rows lies at the same few offsets of many pages, and so in few of the cache's sets. Where enough
 * panels read it to repay a copy, this is the room that the copy takes; else 0. */
static inline size_t xgr_gemm_room_count(size_t rows, size_t depth, size_t columns) {
  const size_t most_rows = xgr_gemm_block_rows(depth, columns);
  const bool pays =
      depth > XGR_GEMM_BLOCK_DEPTH && rows > (size_t)8 * XGR_GEMM_ROWS && columns >= (size_t)6 * XGR_GEMM_COLUMNS;
  return pays ? (rows < most_rows ? rows : most_rows) * xgr_gemm_block_depth(depth) : 0;
}

#endif
