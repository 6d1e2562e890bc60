/* The products of Arm's KleidiAI that beat ours: those on SME2, and that of bfloat16 by `bfmmla`. All sum in float32,
 * with the error of kernels/gemm/gemm_f32.h, or twice that for bfloat16, whose sums Arm rounds to odd.
 *
 * A panel is [tile_columns] floats of bias, and then [depth / tile_depth][tile_columns][tile_depth] weights, with zeros
 * past the ends. Only a build with XGR_HAVE_KLEIDIAI has these functions. */
#ifndef XGR_KERNELS_GEMM_KLEIDIAI_H
#define XGR_KERNELS_GEMM_KLEIDIAI_H

#include "core/array.h"
#include "core/numbers.h"
#include "kernels/gemm/output_f32.h"
#include "kernels/vector/cpu.h"

typedef struct xgr_kleidiai_product {
  const struct xgr_kleidiai_functions* functions;
  xgr_dtype dtype; /* Of both factors, once they are packed. */
  size_t depth;    /* Not 0. */
  size_t tile_rows, tile_columns, tile_depth;
} xgr_kleidiai_product;

/* `dtype` is float32 or bfloat16. The result has no functions if the CPU can run none. */
xgr_kleidiai_product xgr_kleidiai_product_for(xgr_cpu_features cpu, xgr_dtype dtype, size_t depth);

static inline size_t xgr_kleidiai_rows_size(const xgr_kleidiai_product* product, size_t rows) {
  return xgr_round_up(rows, product->tile_rows) * xgr_round_up(product->depth, product->tile_depth) *
         xgr_dtype_size(product->dtype);
}

static inline size_t xgr_kleidiai_panel_size(const xgr_kleidiai_product* product) {
  return product->tile_columns *
         (sizeof(float) + xgr_round_up(product->depth, product->tile_depth) * xgr_dtype_size(product->dtype));
}

/* Writes the panel that starts at `column`. The weight is float32, or of the product's type. The bias may be NULL. */
void xgr_kleidiai_pack_panel(const xgr_kleidiai_product* product, const xgr_array* weight, bool input_major,
                             const float* bias, size_t column, void* panel);

/* From dense rows. */
void xgr_kleidiai_pack_rows(const xgr_kleidiai_product* product, size_t rows, const float* from, void* packed);

/* The bias is the panels', and that of `out` is not read. The residual must lie apart from the output. */
void xgr_kleidiai_multiply(const xgr_kleidiai_product* product, size_t rows, size_t columns, const void* packed_rows,
                           const void* panels, xgr_output_f32 out);

#endif
