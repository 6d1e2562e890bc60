/* The instruction sets that kernels may use. Choices take a mask, so that tests can narrow it. */
#ifndef XGR_KERNELS_VECTOR_CPU_H
#define XGR_KERNELS_VECTOR_CPU_H

#include "core/digest.h"

typedef uint32_t xgr_cpu_features;

enum {
  XGR_CPU_AVX2 = 1U << 0,   /* With FMA and F16C. */
  XGR_CPU_AVX512 = 1U << 1, /* F, DQ, VL and BW. */
  XGR_CPU_AVX512_VNNI = 1U << 2,
  XGR_CPU_NEON = 1U << 3,
  XGR_CPU_NEON_DOT = 1U << 4,
  XGR_CPU_AVX_VNNI = 1U << 5,
  XGR_CPU_NEON_I8MM = 1U << 6,
  XGR_CPU_FAST_BF16 = 1U << 7, /* A product of bfloat16, on a core where it is at least twice as fast as float32's. */
  XGR_CPU_WASM_SIMD = 1U << 8,
  XGR_CPU_IN_ORDER = 1U << 9, /* No core runs instructions out of order, as on boards with only a Cortex-A53 or A55. */
  XGR_CPU_NEON_FP16 = 1U << 10,
  XGR_CPU_SME2 = 1U << 11
};

xgr_cpu_features xgr_cpu_detect(void);

/* Adds all that XNNPACK chooses its kernels by: every extension of the instruction set, and the kinds of core. */
void xgr_cpu_describe(xgr_digest* digest);

static inline bool xgr_cpu_has(xgr_cpu_features features, xgr_cpu_features needed) {
  return (features & needed) == needed;
}

#endif
