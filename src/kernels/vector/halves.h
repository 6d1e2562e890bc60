/* Vectors of float16, bfloat16 and int8 as floats, for *.simd.c files only. Narrowing rounds to nearest, ties to even.
 */
#ifndef XGR_KERNELS_VECTOR_HALVES_H
#define XGR_KERNELS_VECTOR_HALVES_H

#include "core/floats.h"
#include "kernels/vector/vector.h"

typedef uint16_t xgr_halves __attribute__((vector_size(2 * XGR_LANES)));

XGR_INLINE xgr_halves xgr_load_halves(const void* from) {
  xgr_halves halves;
  memcpy(&halves, from, sizeof halves);
  return halves;
}

XGR_INLINE xgr_floats xgr_load_signed_bytes(const void* from) {
#if XGR_SIMD_AVX512
  return xgr_to_floats((xgr_words)_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
#elif XGR_SIMD_AVX2
  return xgr_to_floats((xgr_words)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
#else
  typedef int16_t shorts __attribute__((vector_size(2 * XGR_LANES)));
  int8_t bytes __attribute__((vector_size(XGR_LANES)));
  memcpy(&bytes, from, sizeof bytes);
  return xgr_to_floats(__builtin_convertvector(__builtin_convertvector(bytes, shorts), xgr_words));
#endif
}

#if XGR_SIMD_AVX512
XGR_INLINE xgr_floats xgr_widen_float16(xgr_halves x) { return _mm512_cvtph_ps((__m256i)x); }
XGR_INLINE xgr_halves xgr_narrow_float16(xgr_floats x) {
  return (xgr_halves)_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
}
#elif XGR_SIMD_AVX2
XGR_INLINE xgr_floats xgr_widen_float16(xgr_halves x) { return _mm256_cvtph_ps((__m128i)x); }
XGR_INLINE xgr_halves xgr_narrow_float16(xgr_floats x) {
  return (xgr_halves)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
}
#elif XGR_SIMD_NEON
XGR_INLINE xgr_floats xgr_widen_float16(xgr_halves x) { return vcvt_f32_f16((float16x4_t)x); }
XGR_INLINE xgr_halves xgr_narrow_float16(xgr_floats x) { return (xgr_halves)vcvt_f16_f32(x); }
#else
XGR_INLINE xgr_floats xgr_widen_float16(xgr_halves x) {
  const xgr_words bits = __builtin_convertvector(x, xgr_words);
  const xgr_words magnitude = bits & 0x7FFF;
  const xgr_floats normal = (xgr_floats)(((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7C00) & 0x7F800000));
  return (xgr_floats)((xgr_unsigned_words)xgr_select(magnitude < 0x400, xgr_to_floats(magnitude) * 0x1p-24F, normal) |
                      (xgr_unsigned_words)(bits & 0x8000) << 16);
}

XGR_INLINE xgr_halves xgr_narrow_float16(xgr_floats x) {
  xgr_halves halves = {0};
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { halves[i] = xgr_to_float16(x[i]); }
  return halves;
}
#endif

XGR_INLINE xgr_floats xgr_widen_bfloat16(xgr_halves x) {
  return (xgr_floats)(__builtin_convertvector(x, xgr_unsigned_words) << 16);
}

XGR_INLINE xgr_halves xgr_narrow_bfloat16(xgr_floats x) {
  const xgr_unsigned_words bits = (xgr_unsigned_words)xgr_select(xgr_is_nan(x), xgr_splat(NAN), x);
  return __builtin_convertvector((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16, xgr_halves);
}

#endif
