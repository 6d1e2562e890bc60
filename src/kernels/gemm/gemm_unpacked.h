/* The float32 product with weights as a file has them, for those that are too seldom read to be worth packing:
 *
 *   out = a b
 *
 * Halves are widened as they are read. Its error is that of kernels/gemm/gemm_f32.h. */
#ifndef XGR_KERNELS_GEMM_GEMM_UNPACKED_H
#define XGR_KERNELS_GEMM_GEMM_UNPACKED_H

#include "core/dtype.h"
#include "kernels/gemm/gemm_f32.h"

/* More rows than these repay packing the weights, a block at a time. */
enum {
  XGR_UNPACKED_FEW_ROWS = 8,
  XGR_UNPACKED_SCRATCH = XGR_GEMM_WIDE_PANELS * XGR_GEMM_COLUMNS * XGR_GEMM_BLOCK_DEPTH
};

/* Strides count elements between rows. Nothing is touched outside the rows. */
typedef struct xgr_gemm_unpacked {
  size_t rows, columns, depth; /* None is 0. */
  const float* a;              /* Dense. */
  const void* b;
  xgr_dtype dtype;  /* Of `b`: float32, float16 or bfloat16. */
  bool input_major; /* `b` is [depth][columns], and not the reverse. */
  size_t b_stride;
  float* out;
  size_t out_stride;
} xgr_gemm_unpacked;

typedef struct xgr_gemm_unpacked_kernels {
  void (*multiply_few)(const xgr_gemm_unpacked* product);

  /* `scratch` has XGR_UNPACKED_SCRATCH floats. */
  void (*multiply_many)(const xgr_gemm_unpacked* product, float* scratch, const xgr_gemm_f32_kernels* packed);
} xgr_gemm_unpacked_kernels;

XGR_WIDE_VARIANTS(xgr_gemm_unpacked_kernels)

#endif
