/* Exact products of quads, which are four neighbours along the depth, for *.simd.c files only. A lane of xgr_quads
 * holds one quad. Sums wrap, and so are right whenever the final one fits.
 *
 * Without VNNI, x86 has no product of bytes that cannot saturate, so it works in int16, by Winograd's inner
 * product:
 *
 *   a0 b0 + a1 b1 = (a1 + b0) (a0 + b1) - a0 a1 - b0 b1
 *
 * The last two terms are summed once for a row and once for a column. That takes as many instructions as the plain
 * form, but only a quarter of them multiply instead of half, and cores have more adders than multipliers. */
#ifndef XGR_KERNELS_VECTOR_QUADS_H
#define XGR_KERNELS_VECTOR_QUADS_H

#include "kernels/vector/vector.h"

typedef xgr_unsigned_words xgr_sums;

XGR_INLINE xgr_sums xgr_load_sums(const int32_t* from) {
  xgr_sums sums;
  memcpy(&sums, from, sizeof sums);
  return sums;
}

#if XGR_SIMD_VNNI

#define XGR_QUADS_ARE_WIDE 0
#define XGR_ROW_LEVEL_OFFSET 128 /* The instruction takes one side unsigned. */
typedef uint8_t xgr_row_level;
typedef xgr_words xgr_quads;

XGR_INLINE xgr_quads xgr_load_quads(const int8_t* from) {
  xgr_quads quads;
  memcpy(&quads, from, sizeof quads);
  return quads;
}

XGR_INLINE xgr_quads xgr_splat_quad(const xgr_row_level* from) {
  int32_t quad;
  memcpy(&quad, from, sizeof quad);
  return quad + (xgr_quads){0};
}

XGR_INLINE xgr_sums xgr_add_quad_products(xgr_sums sums, xgr_quads a, xgr_quads b) {
  return (xgr_sums)xgr_add_byte_products((xgr_words)sums, a, b);
}

#elif XGR_SIMD_AVX2 || XGR_SIMD_AVX512

#define XGR_QUADS_ARE_WIDE 1
typedef int16_t xgr_row_level; /* Less the zero point, and in the order a1 a3 a0 a2. */
typedef int16_t xgr_halves __attribute__((vector_size(4 * XGR_LANES)));
typedef uint16_t xgr_unsigned_halves __attribute__((vector_size(4 * XGR_LANES)));
typedef struct xgr_quads {
  xgr_halves even, odd;
} xgr_quads;

XGR_INLINE xgr_quads xgr_load_quads(const int8_t* from) {
  xgr_halves bytes;
  memcpy(&bytes, from, sizeof bytes);
  return (xgr_quads){(xgr_halves)((xgr_unsigned_halves)bytes << 8) >> 8, bytes >> 8};
}

/* A tile needs every register, so these two are in assembly, which the compiler cannot reorder or regroup. */
XGR_INLINE xgr_quads xgr_splat_quad(const xgr_row_level* from) {
  xgr_quads quad;
  __asm__ volatile("vpbroadcastd %2, %0\n vpbroadcastd %3, %1"
                   : "=x"(quad.odd), "=x"(quad.even)
                   : "m"(*(const xgr_row_level(*)[2])from), "m"(*(const xgr_row_level(*)[2])(from + 2)));
  return quad;
}

XGR_INLINE xgr_sums xgr_add_quad_products(xgr_sums sums, xgr_quads a, xgr_quads b) {
  xgr_halves left;
  xgr_halves right;
  __asm__ volatile("vpaddw %3, %4, %1\n vpaddw %5, %6, %2\n vpmaddwd %1, %2, %1\n vpaddd %1, %0, %0"
                   : "+x"(sums), "=&x"(left), "=x"(right)
                   : "x"(a.odd), "x"(b.even), "x"(a.even), "x"(b.odd));
  return sums;
}

#else

#define XGR_QUADS_ARE_WIDE 0
#define XGR_ROW_LEVEL_OFFSET 0
typedef int8_t xgr_row_level;

#if XGR_SIMD_NEON

typedef int8x16_t xgr_quads;

XGR_INLINE xgr_quads xgr_load_quads(const int8_t* from) { return vld1q_s8(from); }

XGR_INLINE xgr_quads xgr_splat_quad(const xgr_row_level* from) {
  int32_t quad;
  memcpy(&quad, from, sizeof quad);
  return vreinterpretq_s8_s32(vdupq_n_s32(quad));
}

XGR_INLINE xgr_sums xgr_add_quad_products(xgr_sums sums, xgr_quads a, xgr_quads b) {
  return sums +
         (xgr_sums)vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b))), vpaddlq_s16(vmull_high_s8(a, b)));
}

#else

typedef xgr_unsigned_words xgr_quads;

XGR_INLINE xgr_quads xgr_load_quads(const int8_t* from) {
  xgr_quads quads;
  memcpy(&quads, from, sizeof quads);
  return quads;
}

XGR_INLINE xgr_quads xgr_splat_quad(const xgr_row_level* from) {
  uint32_t quad;
  memcpy(&quad, from, sizeof quad);
  return quad + (xgr_quads){0};
}

XGR_INLINE xgr_sums xgr_add_quad_products(xgr_sums sums, xgr_quads a, xgr_quads b) {
  XGR_UNROLLED for (int shift = 0; shift < 32; shift += 8) {
    sums += (xgr_sums)(((xgr_words)(a << shift) >> 24) * ((xgr_words)(b << shift) >> 24));
  }
  return sums;
}

#endif
#endif

#endif
