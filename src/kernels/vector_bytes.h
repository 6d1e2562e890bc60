/* Moves between int8 in memory and vectors, for *.simd.c files only. */
#ifndef XGR_KERNELS_VECTOR_BYTES_H
#define XGR_KERNELS_VECTOR_BYTES_H

#include "kernels/vector.h"

#if XGR_SIMD_AVX2

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  return (xgr_words)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)from));
}

XGR_INLINE void xgr_store_bytes(int8_t* to, xgr_words first, xgr_words second) {
  const __m256i halves = _mm256_packs_epi32((__m256i)first, (__m256i)second);
  const __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  _mm_storeu_si128((__m128i*)to, _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
}

#elif XGR_SIMD_NEON

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  int32_t bytes;
  memcpy(&bytes, from, sizeof bytes);
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(bytes)))));
}

XGR_INLINE void xgr_store_bytes(int8_t* to, xgr_words first, xgr_words second) {
  vst1_s8(to, vqmovn_s16(vcombine_s16(vqmovn_s32(first), vqmovn_s32(second))));
}

#else

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) { return (xgr_words){*from}; }

/* Writes 2 * XGR_LANES bytes. The words must be within the range of int8. */
XGR_INLINE void xgr_store_bytes(int8_t* to, xgr_words first, xgr_words second) {
  to[0] = (int8_t)first[0];
  to[1] = (int8_t)second[0];
}

#endif

#endif
