/* The product of float32 rows and narrow weights, which are widened to float32 just before they are used.
 *
 * Halves are widened exactly. A level becomes level * scale + (offset - zero * scale), so it is off by at most 2^-23 of
 * the largest weight that its group could have. The sums have the error of the float32 product.
 *
 * With Arm's dot product a few rows are not widened. A term is then off by at most 2^-21 of that weight times the
 * largest of the row's 32 floats around it. */
#ifndef XGR_KERNELS_GEMM_GEMM_NARROW_H
#define XGR_KERNELS_GEMM_GEMM_NARROW_H

#include "kernels/gemm/narrow_panels.h"

/* The part of the weights that is widened at once. */
enum { XGR_WIDENED_COLUMNS = XGR_GEMM_WIDE_PANELS * XGR_GEMM_COLUMNS, XGR_WIDENED_DEPTH = XGR_GEMM_BLOCK_DEPTH };

typedef struct xgr_gemm_narrow {
  const xgr_narrow_layout* layout; /* Its depth is not 0. */
  size_t rows, columns;
  const float* a; /* Dense rows. */
  const uint8_t* panels;
  xgr_output_f32 out;
} xgr_gemm_narrow;

typedef struct xgr_gemm_narrow_kernels {
  /* Widens in registers, again for each row. */
  void (*multiply_few)(const xgr_gemm_narrow* product);

  /* Widens into XGR_WIDENED_COLUMNS * XGR_WIDENED_DEPTH floats, once for all the rows. */
  void (*multiply_many)(const xgr_gemm_narrow* product, float* scratch, const xgr_gemm_f32_kernels* wide);
} xgr_gemm_narrow_kernels;

XGR_BYTE_VARIANTS(xgr_gemm_narrow_kernels)

/* The most that are better widened in registers. */
enum { XGR_NARROW_FEW_ROWS = 2 };

/* Widens in registers if there is no scratch. */
static inline void xgr_multiply_narrow(xgr_cpu_features cpu, const xgr_gemm_narrow* product, float* scratch) {
  if (scratch == NULL) {
    xgr_gemm_narrow_kernels_for(cpu)->multiply_few(product);
  } else {
    xgr_gemm_narrow_kernels_for(cpu)->multiply_many(product, scratch, xgr_gemm_f32_kernels_for(cpu));
  }
}

#endif
