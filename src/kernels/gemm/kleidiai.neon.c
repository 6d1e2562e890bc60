#include "kernels/gemm/kleidiai.h"

#if XGR_HAVE_KLEIDIAI

#include <xgr_kleidiai.h>

#include "core/floats.h"
#include "kernels/gemm/vector_output.h"

typedef struct xgr_kleidiai_functions {
  xgr_cpu_features needs;
  xgr_dtype dtype;
  float no_bound; /* SME2's clamp turns NaN into a bound, and ignores a bound that is NaN. NEON's keeps either. */
  size_t (*tile_rows)(void), (*tile_columns)(void), (*tile_depth)(void);
  void (*pack_rows)(size_t rows, size_t depth, size_t tile_rows, size_t tile_depth, size_t splits, size_t first_row,
                    const void* from, size_t byte_stride, void* packed);
  void (*multiply)(size_t rows, size_t columns, size_t depth, const void* packed_rows, const void* panels, void* out,
                   size_t byte_stride, size_t element_size, float min, float max);
} functions;

#define FUNCTIONS(packer, product)                                                                         \
  kai_get_mr_matmul_clamp_##product, kai_get_nr_matmul_clamp_##product, kai_get_kr_matmul_clamp_##product, \
      kai_run_lhs_##packer, kai_run_matmul_clamp_##product

/* Best first. */
static const functions table[] = {
    {XGR_CPU_SME2, XGR_FLOAT32, NAN, FUNCTIONS(pack_f32p2vlx1_f32_sme, f32_f32p2vlx1_f32p2vlx1biasf32_sme2_mopa)},
    {XGR_CPU_SME2, XGR_BFLOAT16, NAN, FUNCTIONS(pack_bf16p2vlx2_f32_sme, f32_bf16p2vlx2_bf16p2vlx2_2vlx2vl_sme2_mopa)},
    {XGR_CPU_FAST_BF16, XGR_BFLOAT16, INFINITY,
     FUNCTIONS(quant_pack_bf16p8x4_f32_neon, f32_bf16p8x4_bf16p12x4b_8x12_neon_mmla)},
};

xgr_kleidiai_product xgr_kleidiai_product_for(xgr_cpu_features cpu, xgr_dtype dtype, size_t depth) {
  for (const functions* f = table; f < table + XGR_COUNT_OF(table); f++) {
    if (f->dtype == dtype && xgr_cpu_has(cpu, f->needs)) {
      return (xgr_kleidiai_product){f, dtype, depth, f->tile_rows(), f->tile_columns(), f->tile_depth()};
    }
  }
  return (xgr_kleidiai_product){0};
}

/* KleidiAI's own packers each take one type and one order, and insist on a bias. */
void xgr_kleidiai_pack_panel(const xgr_kleidiai_product* product, const xgr_array* weight, bool input_major,
                             const float* bias, size_t column, void* panel) {
  const size_t all_columns = (size_t)xgr_array_count(weight) / product->depth;
  const size_t columns = xgr_min_size(all_columns - column, product->tile_columns);
  const size_t column_stride = input_major ? 1 : product->depth;
  const size_t step = product->tile_depth;
  memset(panel, 0, xgr_kleidiai_panel_size(product));
  if (bias != NULL) {
    memcpy(panel, bias + column, columns * sizeof *bias);
  }
  float* weights = (float*)panel + product->tile_columns;
  for (size_t k = 0; k < product->depth; k++) {
    size_t from = column * column_stride + (input_major ? k * all_columns : k);
    size_t to = k / step * step * product->tile_columns + k % step;
    for (size_t left = columns; left > 0; left--, from += column_stride, to += step) {
      if (product->dtype == XGR_FLOAT32) {
        weights[to] = ((const float*)weight->data)[from];
      } else {
        ((uint16_t*)weights)[to] = weight->dtype == XGR_FLOAT32 ? xgr_to_bfloat16(((const float*)weight->data)[from])
                                                                : ((const uint16_t*)weight->data)[from];
      }
    }
  }
}

void xgr_kleidiai_pack_rows(const xgr_kleidiai_product* product, size_t rows, const float* from, void* packed) {
  product->functions->pack_rows(rows, product->depth, product->tile_rows, product->tile_depth, 1, 0, from,
                                product->depth * sizeof *from, packed);
}

void xgr_kleidiai_multiply(const xgr_kleidiai_product* product, size_t rows, size_t columns, const void* packed_rows,
                           const void* panels, xgr_output_f32 out) {
  const functions* f = product->functions;
  f->multiply(rows, columns, product->depth, packed_rows, panels, out.data, out.stride * sizeof(float), sizeof(float),
              -f->no_bound, f->no_bound);
  out.bias = NULL;
  for (size_t r = 0; (out.residual != NULL || out.clamps) && r < rows; r++) {
    for (size_t c = 0; c < columns; c += XGR_LANES) {
      xgr_store_sums(&out, r, c, columns - c, xgr_load_part(out.data + r * out.stride + c, columns - c));
    }
  }
  xgr_apply_function(&out, 0, rows, columns);
}

#endif
