/* The product of bfloat16 rows and bfloat16 weights, for CPUs that multiply a pair of them as fast as one float.
 *
 * The products are exact and are summed in float32, with the error of kernels/gemm/gemm_f32.h. Subnormal numbers may
 * count as zero. The weights are the bfloat16 panels of kernels/gemm/narrow_panels.h. */
#ifndef XGR_KERNELS_GEMM_GEMM_PAIRS_H
#define XGR_KERNELS_GEMM_GEMM_PAIRS_H

#include "kernels/gemm/gemm_f32.h"

typedef struct xgr_gemm_pairs {
  size_t rows, columns, pairs; /* The last is half the depth. */
  const uint32_t* a;           /* Dense rows. The first of a pair is in the low half. */
  const uint32_t* panels;
  size_t panel_stride; /* In pairs. */
  xgr_output_f32 out;
} xgr_gemm_pairs;

typedef struct xgr_gemm_pairs_kernels {
  void (*multiply)(const xgr_gemm_pairs* product);
} xgr_gemm_pairs_kernels;

/* Only the first has the instruction. The others widen, and gain nothing over float32. */
#if XGR_HAVE_AVX2
#define XGR_EACH_PAIR_VARIANT(each, name) \
  each(name, avx512_bf16, XGR_CPU_AVX2 | XGR_CPU_AVX512 | XGR_CPU_FAST_BF16) XGR_EACH_WIDE_VARIANT(each, name)
#else
#define XGR_EACH_PAIR_VARIANT XGR_EACH_WIDE_VARIANT
#endif
#define XGR_PAIR_VARIANTS(name) XGR_VARIANTS_FROM(XGR_EACH_PAIR_VARIANT, name)

XGR_PAIR_VARIANTS(xgr_gemm_pairs_kernels)

#endif
