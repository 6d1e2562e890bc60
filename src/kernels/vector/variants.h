/* A kernel that is written once over kernels/vector/vector.h lives in a file *.simd.c, which the build compiles once
 * for each instruction set. Each time it defines a table of functions, XGR_VARIANT(name). This declares and chooses the
 * tables.
 */
#ifndef XGR_KERNELS_VECTOR_VARIANTS_H
#define XGR_KERNELS_VECTOR_VARIANTS_H

#include "kernels/vector/cpu.h"

/* Best first, as each(name, instruction set, the CPU features that it needs). The scalar one defines the result. */
#if XGR_HAVE_AVX2
#define XGR_EACH_VARIANT(each, name) each(name, avx2, XGR_CPU_AVX2) each(name, scalar, 0)
#elif XGR_HAVE_NEON
#define XGR_EACH_VARIANT(each, name) each(name, neon, XGR_CPU_NEON) each(name, scalar, 0)
#elif XGR_HAVE_WASM
#define XGR_EACH_VARIANT(each, name) each(name, wasm, XGR_CPU_WASM_SIMD) each(name, scalar, 0)
#else
#define XGR_EACH_VARIANT(each, name) each(name, scalar, 0)
#endif

/* The same for a WIDE kernel, which is also compiled with 16 lanes; a BYTE kernel, which uses Arm's dot product as
 * well; and a DOT kernel, which uses every product of bytes. For Arm's, a file *.dot.c may stand in for the *.simd.c.
 */
#if XGR_HAVE_AVX2
#define XGR_EACH_WIDE_VARIANT(each, name) each(name, avx512, XGR_CPU_AVX2 | XGR_CPU_AVX512) XGR_EACH_VARIANT(each, name)
#define XGR_EACH_DOT_VARIANT(each, name)                                       \
  each(name, avx512_vnni, XGR_CPU_AVX2 | XGR_CPU_AVX512 | XGR_CPU_AVX512_VNNI) \
      each(name, avx_vnni, XGR_CPU_AVX2 | XGR_CPU_AVX_VNNI) XGR_EACH_WIDE_VARIANT(each, name)
#define XGR_EACH_BYTE_VARIANT XGR_EACH_WIDE_VARIANT
#elif XGR_HAVE_NEON
#define XGR_EACH_WIDE_VARIANT XGR_EACH_VARIANT
#define XGR_EACH_BYTE_VARIANT(each, name) \
  each(name, neon_dot, XGR_CPU_NEON | XGR_CPU_NEON_DOT) XGR_EACH_VARIANT(each, name)
#define XGR_EACH_DOT_VARIANT(each, name) \
  each(name, neon_i8mm, XGR_CPU_NEON | XGR_CPU_NEON_DOT | XGR_CPU_NEON_I8MM) XGR_EACH_BYTE_VARIANT(each, name)
#else
#define XGR_EACH_WIDE_VARIANT XGR_EACH_VARIANT
#define XGR_EACH_BYTE_VARIANT XGR_EACH_VARIANT
#define XGR_EACH_DOT_VARIANT XGR_EACH_VARIANT
#endif

#define XGR_DECLARE_VARIANT(name, set, features) extern const name name##_##set;
#define XGR_OFFER_VARIANT(name, set, features) xgr_cpu_has(cpu, features) ? &name##_##set:

#define XGR_VARIANTS_FROM(list, name)                                                          \
  list(XGR_DECLARE_VARIANT, name) static inline const name* name##_for(xgr_cpu_features cpu) { \
    return list(XGR_OFFER_VARIANT, name) NULL;                                                 \
  }

/* For a struct type `name`: declares its tables, and name_for(cpu), which gives the best that the CPU can run.
 * The build looks for the later forms in the header of each *.simd.c. */
#define XGR_VARIANTS(name) XGR_VARIANTS_FROM(XGR_EACH_VARIANT, name)
#define XGR_WIDE_VARIANTS(name) XGR_VARIANTS_FROM(XGR_EACH_WIDE_VARIANT, name)
#define XGR_BYTE_VARIANTS(name) XGR_VARIANTS_FROM(XGR_EACH_BYTE_VARIANT, name)
#define XGR_DOT_VARIANTS(name) XGR_VARIANTS_FROM(XGR_EACH_DOT_VARIANT, name)

#endif
