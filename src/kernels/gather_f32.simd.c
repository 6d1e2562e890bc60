#include "kernels/gather_f32.h"

#include "kernels/move.h"
#include "kernels/vector.h"

/* Rows of `piece` floats or more. The last piece overlaps the one before it. */
XGR_INLINE void copy_in_pieces(size_t piece, size_t rows, size_t length, const float* from, int64_t from_stride,
                               float* to, size_t to_stride) {
  for (size_t row = 0; row < rows; row++) {
    const float* source = from + (int64_t)row * from_stride;
    float* target = to + row * to_stride;
    for (size_t i = 0; i + piece < length; i += piece) {
      memcpy(target + i, source + i, piece * sizeof *to);
    }
    memcpy(target + length - piece, source + length - piece, piece * sizeof *to);
  }
}

static void copy_rows(size_t rows, size_t length, const float* from, int64_t from_stride, float* to, size_t to_stride) {
  if (length >= 64) {
    for (size_t row = 0; row < rows; row++) {
      memcpy(to + row * to_stride, from + (int64_t)row * from_stride, length * sizeof *to);
    }
  } else if (length >= 8) {
    copy_in_pieces(8, rows, length, from, from_stride, to, to_stride);
  } else if (length >= 4) {
    copy_in_pieces(4, rows, length, from, from_stride, to, to_stride);
  } else {
    for (size_t i = 0; i < length; i++) {
      xgr_move_row(sizeof *to, rows, from + i, from_stride, to + i, (int64_t)to_stride);
    }
  }
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Up to four planes, four pixels at a time. Each pixel is stored as four floats, and the next overwrites the excess.
 * Returns how many pixels it has done. */
static size_t interleave_planes(size_t pixels, size_t channels, const float* from, int64_t plane_stride, float* to) {
  const float* planes[4];
  for (size_t c = 0; c < 4; c++) {
    planes[c] = from + (c < channels ? (int64_t)c * plane_stride : 0);
  }
  size_t pixel = 0;
  for (; pixel + 4 <= pixels; pixel += 4, to += 4 * channels) {
    quad rows[4];
    XGR_UNROLLED for (size_t c = 0; c < 4; c++) { rows[c] = *(const quad*)(planes[c] + pixel); }
    const quad pairs[] = {{rows[0][0], rows[1][0], rows[0][1], rows[1][1]},
                          {rows[2][0], rows[3][0], rows[2][1], rows[3][1]},
                          {rows[0][2], rows[1][2], rows[0][3], rows[1][3]},
                          {rows[2][2], rows[3][2], rows[2][3], rows[3][3]}};
    XGR_UNROLLED for (size_t i = 0; i < 4; i += 2) {
      *(quad*)(to + i * channels) = (quad){pairs[i][0], pairs[i][1], pairs[i + 1][0], pairs[i + 1][1]};
      *(quad*)(to + (i + 1) * channels) = (quad){pairs[i][2], pairs[i][3], pairs[i + 1][2], pairs[i + 1][3]};
    }
  }
  return pixel;
}

static void interleave(size_t pixels, size_t channels, const float* from, int64_t pixel_stride, int64_t channel_stride,
                       float* to) {
  if (pixel_stride == 1 && channels > 4) {
    xgr_move_transposed(sizeof *to, pixels, channels, from, channel_stride, to, (int64_t)channels);
    return;
  }
  const size_t done = pixel_stride == 1 ? interleave_planes(pixels, channels, from, channel_stride, to) : 0;
  for (size_t pixel = done; pixel < pixels; pixel++) {
    for (size_t c = 0; c < channels; c++) {
      to[pixel * channels + c] = from[(int64_t)pixel * pixel_stride + (int64_t)c * channel_stride];
    }
  }
}

const xgr_gather_f32_kernels XGR_VARIANT(xgr_gather_f32_kernels) = {copy_rows, interleave};
