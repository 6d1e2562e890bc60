/* Exact products of bytes on Arm, for *.dot.c files only.
 *
 * With dotprod a vector of weights is four columns of four bytes, and a vector of sums is four columns of one row. With
 * i8mm they are two columns of eight bytes, and two columns of two rows. Either way two vectors, a *pair*, hold 16
 * bytes of two rows, or the sums of two rows and four columns. */
#ifndef XGR_KERNELS_VECTOR_NEON_DOTS_H
#define XGR_KERNELS_VECTOR_NEON_DOTS_H

#include "kernels/vector/bytes.h"
#include "kernels/vector/neon_tiles.h"

#if XGR_SIMD_I8MM
enum { XGR_HAS_I8MM = 1 };
#else
enum { XGR_HAS_I8MM = 0 };
#endif

/* Adds to each lane the dot product of its four bytes and those of lanes[lane]. */
XGR_INLINE xgr_words xgr_add_lane_dots(xgr_words sums, xgr_words vector, xgr_words lanes, size_t lane) {
  XGR_WITH_LANE("sdot %0.4s, %1.16b, %2.4b", lane, sums, vector, lanes)
  return sums;
}

XGR_INLINE xgr_words xgr_add_matrix_product(xgr_words sums, xgr_words rows, xgr_words columns) {
#if XGR_SIMD_I8MM
  __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(rows), "w"(columns));
#endif
  (void)rows;
  (void)columns;
  return sums;
}

/* From a vector for each of two rows to a pair, and back. */
XGR_INLINE void xgr_swap_pair_form(xgr_words* first, xgr_words* second) {
  if (XGR_HAS_I8MM) {
    const int64x2_t low = vzip1q_s64((int64x2_t)*first, (int64x2_t)*second);
    *second = (xgr_words)vzip2q_s64((int64x2_t)*first, (int64x2_t)*second);
    *first = (xgr_words)low;
  }
}

/* From two vectors of four columns of four bytes, which follow each other along the depth, to this variant's weights.
 */
XGR_INLINE void xgr_arrange_weights(xgr_words* first, xgr_words* second) {
  if (XGR_HAS_I8MM) {
    const xgr_words low = vzip1q_s32(*first, *second);
    *second = vzip2q_s32(*first, *second);
    *first = low;
  }
}

XGR_INLINE xgr_words xgr_load_words(const void* from) { return (xgr_words)vld1q_s8(from); }
XGR_INLINE void xgr_store_words(void* to, xgr_words words) { vst1q_s8(to, (int8x16_t)words); }

/* A sum that starts from the bits of this float, and stays within 2^22 of them, is that float plus the sum. So a
 * subtraction converts it, for which most cores have four times the room that they have for a conversion. */
#define XGR_CARRIER 0x1.8p23F
enum { XGR_CARRIER_BITS = 0x4B400000, XGR_MOST_CARRIED_PRODUCTS = 128 /* Of a centred level and a weight. */ };

/* These touch only `count` bytes, which are at most 16. */
static __attribute__((noinline, unused)) int8x16_t xgr_load_few_bytes(const int8_t* from, size_t count) {
  int8_t copy[16] = {0};
  xgr_copy_few_bytes(copy, from, count);
  return vld1q_s8(copy);
}

XGR_INLINE void xgr_store_some_bytes(int8_t* to, size_t count, int8x16_t bytes) {
  if (count == 16) {
    vst1q_s8(to, bytes);
    return;
  }
  int8_t copy[16];
  vst1q_s8(copy, bytes);
  xgr_copy_few_bytes(to, copy, count);
}

/* Rounds eight numbers, none of which is NaN, and adds the zero point. Each step saturates. */
XGR_INLINE int16x8_t xgr_round_to_shorts(xgr_floats first, xgr_floats second, int16x8_t zero_point) {
  return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(first)), vcvtnq_s32_f32(second)), zero_point);
}

/* GCC would copy the first half between the two steps. */
XGR_INLINE int8x16_t xgr_narrow_shorts(int16x8_t first, int16x8_t second) {
  __asm__("sqxtn %0.8b, %0.8h\n sqxtn2 %0.16b, %1.8h" : "+&w"(first) : "w"(second));
  return (int8x16_t)first;
}

XGR_INLINE int8x16_t xgr_clamp_bytes(int8x16_t bytes, xgr_levels levels) {
  return vminq_s8(vmaxq_s8(bytes, vdupq_n_s8((int8_t)levels.min)), vdupq_n_s8((int8_t)levels.max));
}

#endif
