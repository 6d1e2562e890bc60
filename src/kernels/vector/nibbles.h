/* What the 4-bit product needs of each instruction set. A lane of weights is four bytes, each from 0 to 15. */
#ifndef XGR_KERNELS_VECTOR_NIBBLES_H
#define XGR_KERNELS_VECTOR_NIBBLES_H

#include "kernels/vector/vector.h"

XGR_INLINE xgr_words xgr_load_lanes(const void* from) {
  xgr_words lanes;
  memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

/* On x86 this and the product below are in assembly, which keeps the compiler from running out of registers. */
XGR_INLINE xgr_words xgr_repeat_four_bytes(const void* from) {
#if XGR_SIMD_AVX2 || XGR_SIMD_AVX512
  xgr_words words;
  __asm__ volatile("vpbroadcastd %1, %0" : "=v"(words) : "m"(*(const char(*)[4])from));
  return words;
#else
  int32_t word = 0;
  memcpy(&word, from, sizeof word);
  return word + (xgr_words){0};
#endif
}

/* xgr_add_nibble_products adds each lane's four products with signed bytes to `sums`, in a form of its own that has
 * room for eight such calls: 16 * 15 * 128 is below 2^15. xgr_nibble_totals gives plain words. The sums start from the
 * word that xgr_split_32_bytes gives. */
#if XGR_SIMD_AVX2 || XGR_SIMD_AVX512

XGR_INLINE xgr_words xgr_low_nibbles(xgr_words x) { return x & 0x0F0F0F0F; }
XGR_INLINE xgr_words xgr_high_nibbles(xgr_words x) { return xgr_low_nibbles(x >> 4); }

#if XGR_SIMD_VNNI
XGR_INLINE xgr_words xgr_add_nibble_products(xgr_words sums, xgr_words weights, xgr_words bytes) {
#if XGR_SIMD_AVX512
  __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(bytes));
  return sums;
#else
  return xgr_add_byte_products(sums, weights, bytes);
#endif
}
XGR_INLINE xgr_words xgr_nibble_totals(xgr_words sums) { return sums; }
#else
XGR_INLINE xgr_words xgr_add_nibble_products(xgr_words sums, xgr_words weights, xgr_words bytes) {
  xgr_words products;
  __asm__ volatile("vpmaddubsw %2, %3, %1\n vpaddw %1, %0, %0"
                   : "+v"(sums), "=&v"(products)
                   : "v"(bytes), "v"(weights));
  return sums;
}

XGR_INLINE xgr_words xgr_nibble_totals(xgr_words sums) {
#if XGR_SIMD_AVX512
  return (xgr_words)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
#else
  return (xgr_words)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
#endif
}
#endif

#elif XGR_SIMD_NEON

XGR_INLINE xgr_words xgr_low_nibbles(xgr_words x) { return x & 0x0F0F0F0F; }
XGR_INLINE xgr_words xgr_high_nibbles(xgr_words x) { return (xgr_words)vshrq_n_u8((uint8x16_t)x, 4); }

XGR_INLINE xgr_words xgr_add_nibble_products(xgr_words sums, xgr_words weights, xgr_words bytes) {
  const int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)weights), vget_low_s8((int8x16_t)bytes));
  const int16x8_t high = vmull_high_s8((int8x16_t)weights, (int8x16_t)bytes);
  return (xgr_words)vaddq_s16((int16x8_t)sums, vpaddq_s16(low, high));
}
XGR_INLINE xgr_words xgr_nibble_totals(xgr_words sums) { return vpaddlq_s16((int16x8_t)sums); }

#else

XGR_INLINE xgr_words xgr_low_nibbles(xgr_words x) { return x & 0x0F0F0F0F; }
XGR_INLINE xgr_words xgr_high_nibbles(xgr_words x) { return xgr_low_nibbles(x >> 4); }

XGR_INLINE xgr_words xgr_add_nibble_products(xgr_words sums, xgr_words weights, xgr_words bytes) {
  for (int shift = 0; shift < 32; shift += 8) {
    sums += (weights >> shift & 0xFF) * ((xgr_words)((xgr_unsigned_words)bytes << (24 - shift)) >> 24);
  }
  return sums;
}
XGR_INLINE xgr_words xgr_nibble_totals(xgr_words sums) { return sums; }

#endif

/* xgr_gather_four_words: lane i of words[j] becomes word j of the 16 bytes at from + i * stride.
 * xgr_split_32_bytes: of each eight bytes, writes the even ones and then the odd ones. Returns their product with
 * weights of -8, which takes the weights' zero point off. */
#if XGR_SIMD_AVX2 || XGR_SIMD_AVX512

XGR_INLINE void xgr_gather_eight_lanes(const uint8_t* from, size_t stride, __m256i words[4]) {
  __m256i rows[4];
  XGR_UNROLLED for (size_t i = 0; i < 4; i++) {
    rows[i] = _mm256_loadu2_m128i((const void*)(from + (i + 4) * stride), (const void*)(from + i * stride));
  }
  const __m256i low[] = {_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpacklo_epi32(rows[2], rows[3])};
  const __m256i high[] = {_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3])};
  words[0] = _mm256_unpacklo_epi64(low[0], low[1]);
  words[1] = _mm256_unpackhi_epi64(low[0], low[1]);
  words[2] = _mm256_unpacklo_epi64(high[0], high[1]);
  words[3] = _mm256_unpackhi_epi64(high[0], high[1]);
}

XGR_INLINE void xgr_gather_four_words(const uint8_t* from, size_t stride, xgr_words words[4]) {
  __m256i parts[XGR_LANES / 8][4];
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES / 8; i++) {
    xgr_gather_eight_lanes(from + 8 * i * stride, stride, parts[i]);
  }
  XGR_UNROLLED for (size_t j = 0; j < 4; j++) {
#if XGR_SIMD_AVX512
    words[j] = (xgr_words)_mm512_inserti64x4(_mm512_castsi256_si512(parts[0][j]), parts[1][j], 1);
#else
    words[j] = (xgr_words)parts[0][j];
#endif
  }
}

XGR_INLINE int32_t xgr_split_32_bytes(const int8_t* from, int8_t* to) {
  const __m256i order =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15));
  const __m256i bytes = _mm256_shuffle_epi8(_mm256_loadu_si256((const void*)from), order);
  _mm256_storeu_si256((void*)to, bytes);
  const __m256i products = _mm256_maddubs_epi16(_mm256_set1_epi8(8), bytes);
  __m128i sums = _mm_add_epi16(_mm256_castsi256_si128(products), _mm256_extracti128_si256(products, 1));
  sums = _mm_add_epi16(sums, _mm_unpackhi_epi64(sums, sums));
  sums = _mm_sub_epi16(_mm_setzero_si128(), _mm_add_epi16(sums, _mm_srli_epi64(sums, 32)));
#if XGR_SIMD_VNNI
  sums = _mm_madd_epi16(sums, _mm_set1_epi16(1));
#endif
  return _mm_cvtsi128_si32(sums);
}

#else

XGR_INLINE void xgr_gather_four_words(const uint8_t* from, size_t stride, xgr_words words[4]) {
  int32_t rows[XGR_LANES][4];
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { memcpy(rows[i], from + i * stride, sizeof rows[i]); }
  XGR_UNROLLED for (size_t j = 0; j < 4; j++) {
    xgr_words lanes = {0};
    XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { lanes[i] = rows[i][j]; }
    words[j] = lanes;
  }
}

XGR_INLINE int32_t xgr_split_32_bytes(const int8_t* from, int8_t* to) {
#if XGR_SIMD_NEON
  const uint8x16_t order = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  const int8x16_t halves[] = {vqtbl1q_s8(vld1q_s8(from), order), vqtbl1q_s8(vld1q_s8(from + 16), order)};
  vst1q_s8(to, halves[0]);
  vst1q_s8(to + 16, halves[1]);
  const int16x8_t pairs = vmulq_n_s16(vpadalq_s8(vpaddlq_s8(halves[0]), halves[1]), -8);
  return (int32_t)((uint16_t)vaddvq_s16(vuzp1q_s16(pairs, vdupq_n_s16(0))) |
                   (uint32_t)(uint16_t)vaddvq_s16(vuzp2q_s16(pairs, vdupq_n_s16(0))) << 16);
#else
  int32_t sum = 0;
  for (size_t i = 0; i < 32; i++) {
    to[i / 8 * 8 + i % 2 * 4 + i % 8 / 2] = from[i];
    sum += from[i];
  }
  return -8 * sum;
#endif
}

#endif

#endif
