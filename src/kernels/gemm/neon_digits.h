/* One row of floats times narrow levels, by Arm's dot product of bytes. A chunk of 32 floats becomes whole numbers of
 * 24 bits with one unit, and each of their three bytes is multiplied exactly. That moves a float by at most 2^-22 of
 * the largest in its chunk, and takes a quarter of the instructions that widening the levels would. */
#ifndef XGR_KERNELS_GEMM_NEON_DIGITS_H
#define XGR_KERNELS_GEMM_NEON_DIGITS_H

#include "kernels/vector/neon_dots.h"

enum { XGR_DIGITS = 3, XGR_DIGIT_HALF = 16, XGR_DIGIT_LINE = 64 };

typedef struct xgr_digit_chunk {
  xgr_words digits[2][XGR_DIGITS]; /* For each half, signed, from the lowest. */
  xgr_floats factors;              /* 256 units, and the sums of the first half, the second, and both. */
} xgr_digit_chunk;

#define XGR_EACH(i, count) XGR_UNROLLED for (size_t i = 0; i < (count); i++)

/* Where levels fill their bytes, a quad takes one from each byte of a word. Otherwise it takes four neighbours. */
XGR_INLINE size_t xgr_quad_spacing(size_t bits) { return 8 % bits == 0 ? 8 / bits : 1; }

/* Picks the lowest bytes of 16 words, in the order of those quads. */
XGR_INLINE uint8x16_t xgr_digit_order(size_t bits) {
  const size_t spacing = xgr_quad_spacing(bits);
  uint8_t order[XGR_DIGIT_HALF];
  for (size_t i = 0; i < XGR_DIGIT_HALF; i++) {
    order[i] = (uint8_t)(sizeof(int32_t) * ((i / 4 / spacing * 4 + i % 4) * spacing + i / 4 % spacing));
  }
  return vld1q_u8(order);
}

/* False for a chunk that is not finite, or whose unit would be near the ends of the range. */
XGR_INLINE bool xgr_make_digits(const float* x, uint8x16_t order, xgr_digit_chunk* chunk) {
  xgr_floats values[2][4];
  xgr_floats magnitudes = {0};
  XGR_EACH(i, 8) {
    values[i / 4][i % 4] = xgr_load(x + i * XGR_LANES);
    magnitudes = vmaxq_f32(magnitudes, vabsq_f32(values[i / 4][i % 4]));
  }
  const float largest = vmaxvq_f32(magnitudes);
  if (largest != 0 && !(largest > 0x1p-80F && largest < 0x1p80F)) {
    return false;
  }
  /* Three signed bytes fall a little short of 2^23. */
  const xgr_floats unit =
      (xgr_floats)((xgr_words)xgr_splat(largest > 0 ? largest * 1.008F : 1) & 0x7F800000) * 0x1p-22F;
  const xgr_floats inverse = 1 / unit;
  int32_t sums[2];
  XGR_EACH(half, 2) {
    uint8x16x4_t bytes;
    xgr_words sum = {0};
    XGR_EACH(i, 4) {
      const xgr_words whole = xgr_round_to_words(values[half][i] * inverse);
      bytes.val[i] = (uint8x16_t)((whole + 0x808080) ^ 0x808080);
      sum += whole;
    }
    XGR_EACH(d, XGR_DIGITS) { chunk->digits[half][d] = (xgr_words)vqtbl4q_u8(bytes, order + (uint8_t)d); }
    sums[half] = vaddvq_s32(sum);
  }
  chunk->factors = xgr_to_floats((xgr_words){256, sums[0], sums[1], sums[0] + sums[1]}) * unit;
  return true;
}

/* One of the eight quads of four columns, whose words are a line apart. Levels of 8 bits are less 128. */
XGR_INLINE xgr_words xgr_quad_of_levels(size_t bits, const xgr_unsigned_words* words, size_t quad) {
  const uint32_t mask = ((1U << bits) - 1) * 0x01010101U;
  if (bits == 8) {
    return (xgr_words)(words[quad] ^ 0x80808080U);
  }
  if (8 % bits == 0) {
    const size_t shift = quad % xgr_quad_spacing(bits) * bits;
    const xgr_unsigned_words shifted = (xgr_unsigned_words)((uint8x16_t)words[quad / xgr_quad_spacing(bits)] >> shift);
    return (xgr_words)(shift + bits == 8 ? shifted : shifted & mask);
  }
  const size_t word = 4 * bits * quad / 32;
  const size_t shift = 4 * bits * quad % 32;
  xgr_unsigned_words field = words[word] >> shift;
  if (shift + 4 * bits > 32) {
    field |= words[word + 1] << (32 - shift);
  }
  field = vbslq_u32(vdupq_n_u32(0x0000FFFF), field, field << (16 - 2 * bits));
  return (xgr_words)(vbslq_u32(vdupq_n_u32(0x00FF00FF), field, field << (8 - bits)) & mask);
}

/* Adds to four columns' `totals` the halves of a chunk from `first` to `end`, in which weight = level * scale + offset.
 */
XGR_INLINE xgr_floats xgr_add_digit_products(size_t bits, size_t first, size_t end, const uint8_t* levels,
                                             const xgr_digit_chunk* chunk, xgr_floats scale, xgr_floats offset,
                                             xgr_floats totals) {
  xgr_unsigned_words words[8];
  XGR_EACH(w, bits) { words[w] = (xgr_unsigned_words)xgr_load_words(levels + w * XGR_DIGIT_LINE); }
  xgr_words sums[XGR_DIGITS] = {0};
  XGR_UNROLLED for (size_t quad = 4 * first; quad < 4 * end; quad++) {
    const xgr_words weights = xgr_quad_of_levels(bits, words, quad);
    XGR_EACH(d, XGR_DIGITS) { sums[d] = xgr_add_lane_dots(sums[d], weights, chunk->digits[quad / 4][d], quad % 4); }
  }
  const xgr_floats sum = xgr_to_floats(sums[2] * 256 + sums[1]) + vcvtq_n_f32_s32(sums[0], 8);
  totals = xgr_fma(sum * chunk->factors[0], scale, totals);
  offset = bits == 8 ? xgr_fma(scale, xgr_splat(128), offset) : offset;
  return xgr_fma(offset, xgr_splat(chunk->factors[end - first == 2 ? 3 : end]), totals);
}

#undef XGR_EACH

#endif
