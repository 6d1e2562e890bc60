/* The float32 matrix product:   out = a b
 *
 * Each element is a sum of `depth` products, so its error is within depth * 2^-24 * sum |a b|, and is
 * usually near the square root of that count. `b` is packed into panels of XGR_GEMM_COLUMNS columns, each
 * [depth][XGR_GEMM_COLUMNS] with zeros past the last column. The layout is the same for every instruction set. */
#ifndef XGR_KERNELS_GEMM_GEMM_F32_H
#define XGR_KERNELS_GEMM_GEMM_F32_H

#include "kernels/gemm/output_f32.h"
#include "kernels/vector/matrix.h"
#include "kernels/vector/variants.h"

/* The tile that stays in registers. */
enum { XGR_GEMM_ROWS = 6, XGR_GEMM_COLUMNS = 16 };

/* Panels that will be read next, in place of those that follow `b`. They are fetched into the cache meanwhile. */
typedef struct xgr_upcoming_panels {
  uintptr_t address; /* It need not be valid. */
  size_t byte_stride;
  size_t row_size; /* The bytes for each step of the depth. */
} xgr_upcoming_panels;

/* Strides count floats between rows. Nothing needs alignment, and nothing is touched outside the rows. */
typedef struct xgr_gemm_f32 {
  size_t rows, columns, depth;
  const float* a;
  size_t a_stride;
  const float* b;
  size_t panel_stride;
  xgr_output_f32 out;
} xgr_gemm_f32;

/* A part of a depth that is not in one piece: where it starts in a row of `a`, and at which row of `b`. */
typedef struct xgr_gemm_run {
  size_t a, b;
} xgr_gemm_run;

static inline size_t xgr_gemm_panel_count(size_t columns) {
  return (columns + XGR_GEMM_COLUMNS - 1) / XGR_GEMM_COLUMNS;
}
static inline size_t xgr_gemm_packed_count(size_t depth, size_t columns) {
  return xgr_gemm_panel_count(columns) * XGR_GEMM_COLUMNS * depth;
}

typedef struct xgr_gemm_f32_kernels {
  /* Blocks the depth for the caches. It is fastest while the rows are at most xgr_gemm_block_rows. */
  void (*multiply)(const xgr_gemm_f32* product);
  void (*multiply_before)(const xgr_gemm_f32* product, const xgr_upcoming_panels* upcoming);

  /* The same, for the sum over `count` runs that each have the product's depth. */
  void (*multiply_runs)(const xgr_gemm_f32* product, const xgr_gemm_run* runs, size_t count);

  /* The same, where the output and the residual are also panels, `stride` apart. There are at most
   * XGR_GEMM_WIDE_PANELS, all whole, and no bias or function. */
  void (*multiply_into_panels)(const xgr_gemm_f32* product, size_t stride);

  /* Writes xgr_gemm_packed_count floats, each times `scale`. The panels' stride is depth * XGR_GEMM_COLUMNS. */
  void (*pack)(const xgr_matrix_f32* matrix, float scale, float* packed);
} xgr_gemm_f32_kernels;

XGR_WIDE_VARIANTS(xgr_gemm_f32_kernels)

enum { XGR_GEMM_BLOCK_DEPTH = 768, XGR_GEMM_WIDE_PANELS = 4 /* Of one tile, with 16 lanes. */ };

static inline size_t xgr_gemm_tile_panels(xgr_cpu_features cpu) {
  return xgr_cpu_has(cpu, XGR_CPU_AVX512) ? XGR_GEMM_WIDE_PANELS : 1;
}

static inline size_t xgr_gemm_block_depth(size_t depth) {
  const size_t blocks = (depth + XGR_GEMM_BLOCK_DEPTH - 1) / XGR_GEMM_BLOCK_DEPTH;
  return blocks > 1 ? ((depth + blocks - 1) / blocks + 15) / 16 * 16 : depth;
}

/* Rows that stay in the second-level cache, unless those would be too few to repay reading the weights. */
static inline size_t xgr_gemm_block_rows(size_t depth) {
  const size_t rows = (size_t)64 * 1024 / (xgr_gemm_block_depth(depth) + 64);
  return rows > 264 ? rows : 264;
}

#endif
