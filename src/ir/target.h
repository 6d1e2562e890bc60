/* What a plan is made for: a machine, and the user's choices. Planning asks nothing of the machine that it runs on. */
#ifndef XGR_IR_TARGET_H
#define XGR_IR_TARGET_H

#include "kernels/vector/cpu.h"

typedef struct xgr_target {
  xgr_cpu_features cpu;

  /* The options. */
  bool prefers_in_tree;
  bool forces_products; /* Ours are used even where they have not been timed against XNNPACK's. */
  bool avoids_winograd;
  bool has_float16_caches;
  bool lowers_precision;    /* Float32 weights may be rounded to bfloat16. */
  bool multiplies_bfloat16; /* So may the rows that they multiply. */
  bool quantizes_inputs;    /* Float32 rows that multiply 4-bit weights may be rounded to int8. */
  bool is_literal;          /* Nothing is rewritten or fused: each node runs as it was decoded. */
} xgr_target;

/* Whether to bring the graph into the forms that only in-tree kernels take, and to offer them nodes first. */
static inline bool xgr_target_favours_vectors(const xgr_target* target) {
  return target->prefers_in_tree && (target->cpu & (XGR_CPU_AVX2 | XGR_CPU_NEON | XGR_CPU_WASM_SIMD)) != 0;
}

/* Our tiles use a vector as soon as it is loaded. XNNPACK has assembly that is scheduled for each in-order core. */
static inline bool xgr_target_takes_our_products(const xgr_target* target, xgr_cpu_features on_arm) {
  return target->forces_products || xgr_cpu_has(target->cpu, XGR_CPU_AVX2) ||
         (xgr_cpu_has(target->cpu, on_arm) && !xgr_cpu_has(target->cpu, XGR_CPU_IN_ORDER));
}

static inline bool xgr_target_takes_our_float_products(const xgr_target* target) {
  return xgr_target_takes_our_products(target, XGR_CPU_NEON) || xgr_cpu_has(target->cpu, XGR_CPU_WASM_SIMD);
}

static inline bool xgr_target_takes_our_integer_products(const xgr_target* target) {
  return xgr_target_takes_our_products(target, XGR_CPU_NEON_DOT);
}

#endif
