#include "kernels/vector/cpu.h"

#ifdef __wasm__

/* A module is compiled for its features, and cannot ask for others. */
xgr_cpu_features xgr_cpu_detect(void) { return XGR_CPU_WASM_SIMD; }
void xgr_cpu_describe(xgr_digest* digest) { (void)digest; }

#else

#include <cpuinfo.h>

static bool is_in_order(enum cpuinfo_uarch core) {
  return core == cpuinfo_uarch_cortex_a35 || core == cpuinfo_uarch_cortex_a53 || core == cpuinfo_uarch_cortex_a55r0 ||
         core == cpuinfo_uarch_cortex_a55 || core == cpuinfo_uarch_cortex_a510;
}

static bool all_cores_are_in_order(void) {
  uint32_t kinds = 0;
  while (kinds < cpuinfo_get_uarchs_count() && is_in_order(cpuinfo_get_uarch(kinds)->uarch)) {
    kinds++;
  }
  return kinds > 0 && kinds == cpuinfo_get_uarchs_count();
}

static xgr_cpu_features feature_if(bool is_there, xgr_cpu_features feature) { return is_there ? feature : 0; }

static bool is_made_by(enum cpuinfo_vendor vendor) { return cpuinfo_get_core(0)->vendor == vendor; }

static xgr_cpu_features x86_features(void) {
  const bool avx512 = cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512vl() &&
                      cpuinfo_has_x86_avx512bw();
  return feature_if(cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c(), XGR_CPU_AVX2) |
         feature_if(cpuinfo_has_x86_avxvnni(), XGR_CPU_AVX_VNNI) | feature_if(avx512, XGR_CPU_AVX512) |
         feature_if(avx512 && cpuinfo_has_x86_avx512vnni(), XGR_CPU_AVX512_VNNI) |
         feature_if(avx512 && cpuinfo_has_x86_avx512bf16() && is_made_by(cpuinfo_vendor_amd), XGR_CPU_FAST_BF16);
}

static xgr_cpu_features aarch64_features(void) {
  const bool sme2 = cpuinfo_has_arm_sme2();
  return feature_if(cpuinfo_has_arm_neon(), XGR_CPU_NEON) |
         feature_if(cpuinfo_has_arm_neon_fp16_arith(), XGR_CPU_NEON_FP16) |
         feature_if(cpuinfo_has_arm_neon_dot(), XGR_CPU_NEON_DOT) |
         feature_if(cpuinfo_has_arm_i8mm(), XGR_CPU_NEON_I8MM) |
         feature_if(cpuinfo_has_arm_bf16() && (sme2 || !is_made_by(cpuinfo_vendor_apple)), XGR_CPU_FAST_BF16) |
         feature_if(sme2, XGR_CPU_SME2) | feature_if(all_cores_are_in_order(), XGR_CPU_IN_ORDER);
}

xgr_cpu_features xgr_cpu_detect(void) {
  return !cpuinfo_initialize() ? 0 : CPUINFO_ARCH_ARM64 ? aarch64_features() : x86_features();
}

void xgr_cpu_describe(xgr_digest* digest) {
  if (!cpuinfo_initialize()) {
    return;
  }
#if CPUINFO_ARCH_X86_64 || CPUINFO_ARCH_ARM64
  xgr_digest_add(digest, &cpuinfo_isa, sizeof cpuinfo_isa);
#endif
  for (uint32_t i = 0; i < cpuinfo_get_uarchs_count(); i++) {
    xgr_digest_add_int(digest, cpuinfo_get_uarch(i)->uarch);
  }
}

#endif
