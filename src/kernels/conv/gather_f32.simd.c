#include "kernels/conv/gather_f32.h"

#include "kernels/arrays/move.h"
#include "kernels/vector/vector.h"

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

static void interleave(const float* const* lines, size_t line_count, size_t length, int64_t stride, float* to) {
  if (stride != 1 || line_count < XGR_LANES || length < XGR_LANES) {
    for (size_t j = 0; j < line_count; j++) {
      xgr_move_row(sizeof *to, length, lines[j], stride, to + j, (int64_t)line_count);
    }
    return;
  }
  for (size_t j = 0; j < line_count; j = xgr_next_vector(j, line_count)) {
    for (size_t i = 0; i < length; i = xgr_next_vector(i, length)) {
      xgr_floats square[XGR_LANES];
      XGR_UNROLLED for (size_t k = 0; k < XGR_LANES; k++) { square[k] = xgr_load(lines[j + k] + i); }
      xgr_transpose(square);
      XGR_UNROLLED for (size_t k = 0; k < XGR_LANES; k++) { xgr_store(to + (i + k) * line_count + j, square[k]); }
    }
  }
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* A quad that is too long is overwritten by the next. */
XGR_INLINE void repeat_in_quads(size_t quads, const float* from, size_t count, size_t stride, size_t times, float* to) {
  size_t i = 0;
  for (; i * times + 4 * quads <= count * times; i++) {
    const float x = from[i * stride];
    for (size_t q = 0; q < quads; q++) {
      *(quad*)(to + i * times + 4 * q) = (quad){x, x, x, x};
    }
  }
  for (size_t at = i * times; at < count * times; at++) {
    to[at] = from[at / times * stride];
  }
}

static void repeat(const float* from, size_t count, size_t stride, size_t times, float* to) {
  if (times <= 4) {
    repeat_in_quads(1, from, count, stride, times, to);
  } else {
    repeat_in_quads((times + 3) / 4, from, count, stride, times, to);
  }
}

const xgr_gather_f32_kernels XGR_VARIANT(xgr_gather_f32_kernels) = {copy_rows, interleave, repeat};
