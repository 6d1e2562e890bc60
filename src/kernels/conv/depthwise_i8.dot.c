/* The int8 depthwise convolution with dotprod. In place of each float, a pixel of the ring and a tap of the filter have
 * a quad: that channel's levels under four neighbouring taps of one line. */
#include "kernels/conv/depthwise_i8.h"
#include "core/numbers.h"
#include "kernels/vector/neon_dots.h"

enum { VECTORS = XGR_SLAB / XGR_LANES, QUAD = 4, PIXELS = 4, PAIR_SIZE = 2 * sizeof(xgr_words) };

#define EACH(i, count) XGR_UNROLLED for (size_t i = 0; i < (count); i++)

static bool is_carried(size_t height, size_t width) { return height * width <= XGR_MOST_CARRIED_PRODUCTS; }

static void arrange(xgr_slab_filter* filter, size_t height, size_t width, int32_t zero_point) {
  for (size_t c = 0; c < XGR_SLAB; c++) {
    filter->starts[c] = is_carried(height, width) ? XGR_CARRIER_BITS : 0;
  }
  xgr_slab_pixel* to = filter->taps;
  for (size_t y = 0; y < height; y++) {
    for (size_t x = 0; x < width; x += QUAD) {
      int8_t quads[XGR_SLAB][QUAD] = {0};
      for (size_t i = 0; i < QUAD && x + i < width; i++) {
        for (size_t c = 0; c < XGR_SLAB; c++) {
          quads[c][i] = (int8_t)filter->taps[y * width + x + i][c];
          filter->starts[c] -= zero_point * quads[c][i];
        }
      }
      memcpy(to++, quads, sizeof quads);
    }
  }
}

/* Only the first `taps` levels of a quad count, and only every `step`th pixel is read. */
XGR_INLINE void interleave(size_t taps, size_t step, const xgr_depthwise_i8_row* row, const xgr_slab_line* line,
                           xgr_slab_pixel* to) {
  const size_t stride = row->pixel_stride;
  const size_t dilation = row->dilation;
  const size_t count = line->count;
  const size_t whole = row->channels == XGR_SLAB ? count : 0;
  const size_t inner = whole > (taps - 1) * dilation ? whole - (taps - 1) * dilation : 0;
  const int8_t* levels = line->levels;
  xgr_slab_pixel* last = to + (row->count - 1) * row->stride + (row->width - 1) / QUAD * QUAD * dilation;
  int8x16x4_t quads = {0};
  for (size_t x = 0 - line->left; to <= last;) { /* It wraps, to the left of the input. */
    for (; x < inner && to <= last; x += step, to += step) {
      const int8_t* from = levels + x * stride;
      EACH(i, taps) { quads.val[i] = vld1q_s8(from + i * dilation * stride); }
      vst4q_s8((int8_t*)to, quads);
    }
    if (to <= last) {
      int8x16x4_t edge = {0};
      EACH(i, taps) {
        const size_t at = x + i * dilation;
        edge.val[i] = at < whole   ? vld1q_s8(levels + at * stride)
                      : at < count ? xgr_load_few_bytes(levels + at * stride, row->channels)
                                   : vdupq_n_s8((int8_t)line->zero_point);
      }
      vst4q_s8((int8_t*)to, edge);
      x += step;
      to += step;
    }
  }
}

static void centre(const xgr_depthwise_i8_row* row, const xgr_slab_line* line, xgr_slab_pixel* to) {
  if (row->width < QUAD) {
    interleave(QUAD - 1, row->stride, row, line, to);
  } else {
    interleave(QUAD, row->width == QUAD ? row->stride : 1, row, line, to);
  }
}

XGR_INLINE void load_pixel(const void* from, xgr_words* vectors) {
  XGR_LOAD_TWO_AT(vectors[0], vectors[1], from, 0);
  XGR_LOAD_TWO_AT(vectors[2], vectors[3], from, PAIR_SIZE);
}

XGR_INLINE void add_dots(const void* pixel, const xgr_words* weights, xgr_words* sums) {
  xgr_words quads[VECTORS];
  load_pixel(pixel, quads);
  EACH(v, VECTORS) { sums[v] = vdotq_s32(sums[v], (int8x16_t)quads[v], (int8x16_t)weights[v]); }
}

XGR_INLINE int8x16_t levels_of(bool carries, const xgr_words* sums, const xgr_words* scales, const float* biases,
                               int16x8_t zero) {
  xgr_words values[VECTORS];
  load_pixel(biases, values);
  xgr_floats scaled[VECTORS];
  EACH(v, VECTORS) {
    scaled[v] = xgr_fma(carries ? (xgr_floats)sums[v] - XGR_CARRIER : xgr_to_floats(sums[v]), (xgr_floats)scales[v],
                        (xgr_floats)values[v]);
  }
  return xgr_narrow_shorts(xgr_round_to_shorts(scaled[0], scaled[1], zero),
                           xgr_round_to_shorts(scaled[2], scaled[3], zero));
}

/* Three lines of one quad each, whose weights stay in registers. */
static void convolve_three_quads(const xgr_depthwise_i8_row* given) {
  const xgr_depthwise_i8_row row = *given;
  const int16x8_t zero_point = vdupq_n_s16((int16_t)row.levels.zero_point);
  xgr_slab_pixel* lines[3];
  xgr_words weights[3][VECTORS];
  xgr_words scales[VECTORS];
  load_pixel(row.filter->scales, scales);
  EACH(y, 3) {
    lines[y] = row.rows[y];
    load_pixel(row.filter->taps[y], weights[y]);
  }
  for (size_t i = 0; i < row.count; i++) {
    xgr_words sums[VECTORS];
    load_pixel(row.filter->starts, sums);
    EACH(y, 3) { add_dots(lines[y] + i * row.stride, weights[y], sums); }
    const int8x16_t bytes = levels_of(true, sums, scales, row.filter->biases, zero_point);
    vst1q_s8(row.output + i * row.pixel_stride, xgr_clamp_bytes(bytes, row.levels));
  }
}

XGR_INLINE void convolve_pixels(size_t pixels, const xgr_depthwise_i8_row* row, size_t first) {
  xgr_words sums[PIXELS][VECTORS];
  xgr_words factors[VECTORS];
  EACH(i, pixels) { load_pixel(row->filter->starts, sums[i]); }
  const xgr_slab_pixel* tap = row->filter->taps;
  for (size_t y = 0; y < row->height; y++) {
    for (size_t x = 0; x < row->width; x += QUAD, tap++) {
      load_pixel(tap, factors);
      EACH(i, pixels) { add_dots(row->rows[y] + (first + i) * row->stride + x * row->dilation, factors, sums[i]); }
    }
  }
  load_pixel(row->filter->scales, factors);
  const int16x8_t zero_point = vdupq_n_s16((int16_t)row->levels.zero_point);
  EACH(i, pixels) {
    const int8x16_t bytes = xgr_clamp_bytes(
        levels_of(is_carried(row->height, row->width), sums[i], factors, row->filter->biases, zero_point), row->levels);
    xgr_store_some_bytes(row->output + (first + i) * row->pixel_stride, row->channels, bytes);
  }
}

static __attribute__((noinline)) void convolve_any(xgr_depthwise_i8_row row) {
  size_t i = 0;
  for (; i + PIXELS <= row.count; i += PIXELS) {
    convolve_pixels(PIXELS, &row, i);
  }
  for (; i < row.count; i++) {
    convolve_pixels(1, &row, i);
  }
}

static void convolve(const xgr_depthwise_i8_row* row) {
  xgr_order_memory();
  if (row->height != 3 || row->width > QUAD || row->channels < XGR_SLAB) {
    convolve_any(*row);
  } else {
    convolve_three_quads(row);
  }
}

const xgr_depthwise_i8_kernels XGR_VARIANT(xgr_depthwise_i8_kernels) = {centre, convolve, arrange};
