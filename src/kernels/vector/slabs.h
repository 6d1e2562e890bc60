/* Whole vectors of bytes, for *.simd.c files with VNNI. Four of them interleave into four vectors of
 * quads: byte 16 i + 4 v + j goes to lane 4 i + j of vector v. Narrowing takes it back from there. */
#ifndef XGR_KERNELS_VECTOR_SLABS_H
#define XGR_KERNELS_VECTOR_SLABS_H

#include "kernels/vector/bytes.h"
#include "kernels/vector/quads.h"

typedef uint8_t xgr_slab_bytes __attribute__((vector_size(4 * XGR_LANES)));

/* These two touch the first `count` bytes, or all if there are no more. */
XGR_INLINE xgr_slab_bytes xgr_load_slab(const int8_t* from, size_t count) {
#if XGR_SIMD_AVX512
  return (xgr_slab_bytes)_mm512_maskz_loadu_epi8(count < 64 ? (1ULL << count) - 1 : UINT64_MAX, from);
#else
  xgr_slab_bytes bytes = {0};
  if (__builtin_expect(count >= sizeof bytes, 1)) {
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
  }
  int8_t copy[sizeof bytes] = {0};
  xgr_copy_few_bytes(copy, from, count);
  memcpy(&bytes, copy, sizeof bytes);
  return bytes;
#endif
}

XGR_INLINE void xgr_store_slab(int8_t* to, size_t count, xgr_slab_bytes bytes) {
#if XGR_SIMD_AVX512
  _mm512_mask_storeu_epi8(to, count < 64 ? (1ULL << count) - 1 : UINT64_MAX, (__m512i)bytes);
#else
  if (__builtin_expect(count >= sizeof bytes, 1)) {
    memcpy(to, &bytes, sizeof bytes);
  } else {
    int8_t copy[sizeof bytes];
    memcpy(copy, &bytes, sizeof bytes);
    xgr_copy_few_bytes(to, copy, count);
  }
#endif
}

#if XGR_SIMD_AVX512
typedef __m512i xgr_integers;
#define XGR_INTRINSIC(name) _mm512_##name
#else
typedef __m256i xgr_integers;
#define XGR_INTRINSIC(name) _mm256_##name
#endif

XGR_INLINE void xgr_interleave_slabs(const xgr_slab_bytes lines[4], xgr_quads quads[4]) {
  xgr_integers pairs[2][2];
  XGR_UNROLLED for (size_t i = 0; i < 2; i++) {
    pairs[0][i] = XGR_INTRINSIC(unpacklo_epi8)((xgr_integers)lines[2 * i], (xgr_integers)lines[2 * i + 1]);
    pairs[1][i] = XGR_INTRINSIC(unpackhi_epi8)((xgr_integers)lines[2 * i], (xgr_integers)lines[2 * i + 1]);
  }
  XGR_UNROLLED for (size_t i = 0; i < 2; i++) {
    quads[2 * i] = (xgr_quads)XGR_INTRINSIC(unpacklo_epi16)(pairs[i][0], pairs[i][1]);
    quads[2 * i + 1] = (xgr_quads)XGR_INTRINSIC(unpackhi_epi16)(pairs[i][0], pairs[i][1]);
  }
}

/* What is too low to convert, or NaN, becomes INT32_MIN, and every step after that saturates. */
XGR_INLINE xgr_slab_bytes xgr_narrow_to_slab(const xgr_floats values[4], xgr_levels levels) {
  const xgr_floats high = xgr_splat((float)(levels.max - levels.zero_point));
  xgr_integers halves[2];
  XGR_UNROLLED for (size_t i = 0; i < 2; i++) {
    halves[i] = XGR_INTRINSIC(adds_epi16)(
        XGR_INTRINSIC(packs_epi32)((xgr_integers)xgr_round_to_words(xgr_at_most(values[2 * i], high)),
                                   (xgr_integers)xgr_round_to_words(xgr_at_most(values[2 * i + 1], high))),
        XGR_INTRINSIC(set1_epi16)((int16_t)levels.zero_point));
  }
  return (xgr_slab_bytes)XGR_INTRINSIC(max_epi8)(XGR_INTRINSIC(packs_epi16)(halves[0], halves[1]),
                                                 XGR_INTRINSIC(set1_epi8)((char)levels.min));
}

#endif
