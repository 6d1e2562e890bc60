#include "kernels/conv/depthwise_i8.h"

#include "kernels/vector/bytes.h"

enum { VECTORS = XGR_SLAB / XGR_LANES, PIXELS = 4 };

XGR_INLINE void centre_pixel(const int8_t* levels, int32_t zero_point, float* to) {
  XGR_UNROLLED for (size_t c = 0; c < XGR_SLAB; c += XGR_LANES) {
    xgr_store(to + c, xgr_to_floats(xgr_load_bytes(levels + c) - zero_point));
  }
}

/* to[i][c] = levels[i * pixel_stride + c] - zero_point for c below `channels`, and some finite number above. */
XGR_INLINE void centre_pixels(const int8_t* levels, size_t count, size_t channels, size_t pixel_stride,
                              int32_t zero_point, xgr_slab_pixel* to) {
  const size_t size = count > 0 ? (count - 1) * pixel_stride + channels : 0;
  size_t i = 0;
  for (; i * pixel_stride + XGR_SLAB <= size; i++) {
    centre_pixel(levels + i * pixel_stride, zero_point, to[i]);
  }
  for (; i < count; i++) {
    int8_t copy[XGR_SLAB] = {0};
    xgr_copy_few_bytes(copy, levels + i * pixel_stride, channels);
    centre_pixel(copy, zero_point, to[i]);
  }
}

static void centre(const xgr_depthwise_i8_row* row, const xgr_slab_line* line, xgr_slab_pixel* to) {
  centre_pixels(line->levels, line->count, row->channels, row->pixel_stride, line->zero_point, to + line->left);
}

#define EACH_SUM(statement)                                          \
  XGR_UNROLLED for (size_t i = 0; i < pixels; i++) {                 \
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { statement; } \
  }

XGR_INLINE void convolve_pixels(const xgr_depthwise_i8_row* row, size_t first, size_t pixels,
                                const xgr_rounder* rounder) {
  xgr_floats sums[PIXELS][VECTORS];
  EACH_SUM(sums[i][v] = xgr_splat(0))
  const xgr_slab_pixel* tap = row->filter->taps;
  for (size_t y = 0; y < row->height; y++) {
    xgr_slab_pixel* input = row->rows[y] + first * row->stride;
    _Pragma("GCC unroll 3") for (size_t x = 0; x < row->width; x++, tap++) {
      EACH_SUM(sums[i][v] = xgr_fma(xgr_load(input[i * row->stride + x * row->dilation] + v * XGR_LANES),
                                    xgr_load(*tap + v * XGR_LANES), sums[i][v]))
    }
  }
  EACH_SUM(sums[i][v] = xgr_fma(sums[i][v], xgr_load(row->filter->scales + v * XGR_LANES),
                                xgr_load(row->filter->biases + v * XGR_LANES)))
  XGR_UNROLLED for (size_t i = 0; i < pixels; i++) {
    xgr_store_16_levels(row->output + (first + i) * row->pixel_stride, row->channels, sums[i], rounder);
  }
}

/* The last group overlaps the one before it. */
XGR_INLINE void convolve_groups(xgr_depthwise_i8_row row, size_t pixels) {
  const xgr_rounder rounder = xgr_rounder_for(row.levels);
  for (size_t i = 0; i < row.count; i += pixels) {
    convolve_pixels(&row, i + pixels <= row.count ? i : row.count - pixels, pixels, &rounder);
  }
}

/* With these constants, neighbours share their loads. */
XGR_INLINE void convolve_three_wide(xgr_depthwise_i8_row row, size_t stride) {
  row.width = 3;
  row.dilation = 1;
  row.stride = stride;
  row.channels = XGR_SLAB;
  convolve_groups(row, PIXELS);
}

static void convolve(const xgr_depthwise_i8_row* row) {
  const bool is_usual = row->width == 3 && row->dilation == 1 && row->channels == XGR_SLAB;
  if (row->count < PIXELS) {
    convolve_groups(*row, 1);
  } else if (is_usual && row->stride == 1) {
    convolve_three_wide(*row, 1);
  } else if (is_usual && row->stride == 2) {
    convolve_three_wide(*row, 2);
  } else {
    convolve_groups(*row, PIXELS);
  }
}

const xgr_depthwise_i8_kernels XGR_VARIANT(xgr_depthwise_i8_kernels) = {centre, convolve, NULL};
