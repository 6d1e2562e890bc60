/* Moves between int8 in memory and vectors, for *.simd.c files only. */
#ifndef XGR_KERNELS_VECTOR_BYTES_H
#define XGR_KERNELS_VECTOR_BYTES_H

#include "kernels/vector/rounding.h"
#include "kernels/vector/vector.h"

#if XGR_SIMD_AVX2

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  return (xgr_words)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)from));
}

typedef struct xgr_rounder {
  xgr_floats high;
  __m256i zero_point;
  __m128i min;
} xgr_rounder;

XGR_INLINE xgr_rounder xgr_rounder_for(xgr_levels levels) {
  return (xgr_rounder){xgr_splat((float)(levels.max - levels.zero_point)),
                       _mm256_set1_epi16((int16_t)levels.zero_point), _mm_set1_epi8((char)levels.min)};
}

/* What is too low to convert, or NaN, becomes INT32_MIN, and every step after that saturates. */
XGR_INLINE void xgr_store_levels(int8_t* to, xgr_floats first, xgr_floats second, const xgr_rounder* rounder) {
  const __m256i halves =
      _mm256_adds_epi16(_mm256_packs_epi32((__m256i)xgr_round_to_words(xgr_at_most(first, rounder->high)),
                                           (__m256i)xgr_round_to_words(xgr_at_most(second, rounder->high))),
                        rounder->zero_point);
  const __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  _mm_storeu_si128((__m128i*)to, _mm_max_epi8(_mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)), rounder->min));
}

#else

typedef struct xgr_rounder {
  xgr_floats low, high;
  int32_t zero_point;
} xgr_rounder;

XGR_INLINE xgr_rounder xgr_rounder_for(xgr_levels levels) {
  return (xgr_rounder){xgr_splat((float)(levels.min - levels.zero_point)),
                       xgr_splat((float)(levels.max - levels.zero_point)), levels.zero_point};
}

XGR_INLINE xgr_words xgr_round_to_levels(xgr_floats x, const xgr_rounder* rounder) {
#if XGR_SIMD_AVX512
  const xgr_floats above_low = _mm512_max_ps(x, rounder->low); /* It gives its second operand for NaN. */
#else
  const xgr_floats above_low = xgr_select(x > rounder->low, x, rounder->low);
#endif
  return xgr_round_to_words(xgr_at_most(above_low, rounder->high)) + rounder->zero_point;
}

#if XGR_SIMD_AVX512

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  return (xgr_words)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i*)from));
}

/* What is too low to convert, or NaN, becomes INT32_MIN, and every step after that saturates. */
XGR_INLINE void xgr_store_64_levels(int8_t* to, const xgr_floats values[4], xgr_levels levels) {
  const xgr_floats high = xgr_splat((float)(levels.max - levels.zero_point));
  __m512i halves[2];
  XGR_UNROLLED for (size_t i = 0; i < 2; i++) {
    halves[i] = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)xgr_round_to_words(xgr_at_most(values[2 * i], high)),
                                                     (__m512i)xgr_round_to_words(xgr_at_most(values[2 * i + 1], high))),
                                  _mm512_set1_epi16((int16_t)levels.zero_point));
  }
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const __m512i bytes = _mm512_permutexvar_epi32(order, _mm512_packs_epi16(halves[0], halves[1]));
  _mm512_storeu_si512(to, _mm512_max_epi8(bytes, _mm512_set1_epi8((char)levels.min)));
}

#elif XGR_SIMD_NEON

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  int32_t bytes;
  memcpy(&bytes, from, sizeof bytes);
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(bytes)))));
}

/* The numbers must come from arithmetic, so that a NaN is a quiet one. */
XGR_INLINE void xgr_store_levels(int8_t* to, xgr_floats first, xgr_floats second, const xgr_rounder* rounder) {
  const xgr_words words[] = {xgr_round_to_words(vminq_f32(vmaxnmq_f32(first, rounder->low), rounder->high)),
                             xgr_round_to_words(vminq_f32(vmaxnmq_f32(second, rounder->low), rounder->high))};
  vst1_s8(to, vmovn_s16(vuzp1q_s16((int16x8_t)words[0], (int16x8_t)words[1]) + (int16_t)rounder->zero_point));
}

#else

XGR_INLINE xgr_words xgr_load_bytes(const int8_t* from) {
  int8_t __attribute__((vector_size(XGR_LANES))) bytes;
  memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(bytes, xgr_words);
}

/* Writes 2 * XGR_LANES levels. NaN becomes the lowest. */
XGR_INLINE void xgr_store_levels(int8_t* to, xgr_floats first, xgr_floats second, const xgr_rounder* rounder) {
  const xgr_words levels[] = {xgr_round_to_levels(first, rounder), xgr_round_to_levels(second, rounder)};
  XGR_UNROLLED for (size_t i = 0; i < (size_t)2 * XGR_LANES; i++) {
    to[i] = (int8_t)levels[i / XGR_LANES][i % XGR_LANES];
  }
}

#endif
#endif

/* memcpy of under 32 bytes, without the call. */
XGR_INLINE void xgr_copy_few_bytes(int8_t* to, const int8_t* from, size_t count) {
  XGR_UNROLLED for (size_t piece = 16; piece > 0; piece /= 2) {
    if ((count & piece) != 0) {
      memcpy(to, from, piece);
      to += piece;
      from += piece;
    }
  }
}

/* Writes the first `count` of the 16 numbers in `values`. */
XGR_INLINE void xgr_store_16_levels(int8_t* to, size_t count, const xgr_floats* values, const xgr_rounder* rounder) {
#if XGR_SIMD_AVX512
  _mm_mask_storeu_epi8(to, xgr_first_lanes(count),
                       _mm512_cvtepi32_epi8((__m512i)xgr_round_to_levels(*values, rounder)));
#else
  int8_t buffer[16];
  int8_t* whole = count == 16 ? to : buffer;
  XGR_UNROLLED for (size_t v = 0; v < 16 / XGR_LANES; v += 2) {
    xgr_store_levels(whole + v * XGR_LANES, values[v], values[v + 1], rounder);
  }
  if (count < 16) {
    xgr_copy_few_bytes(to, buffer, count);
  }
#endif
}

#endif
