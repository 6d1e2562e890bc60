#include "kernels/rows/transfers.h"

#include "kernels/vector/halves.h"

enum { LINE_FLOATS = 16 };

/* The matrix is at least one square of vectors each way. The last square overlaps the one before it. */
static void copy_transposed(xgr_matrix_f32 m, float* to, size_t stride) {
  for (size_t k = 0; k < m.depth; k = xgr_next_vector(k, m.depth)) {
    for (size_t n = 0; n < m.columns; n = xgr_next_vector(n, m.columns)) {
      xgr_floats square[XGR_LANES];
      XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) {
        square[i] = xgr_load(m.data + (int64_t)(n + i) * m.column_stride + k);
      }
      xgr_transpose(square);
      XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { xgr_store(to + (k + i) * stride + n, square[i]); }
    }
  }
}

/* In bands that fill whole lines on both sides. The last takes what is left over. */
static void copy_in_bands(xgr_matrix_f32 m, float* to, size_t stride) {
  for (size_t n = 0, columns = 0; n < m.columns; n += columns) {
    columns = m.columns - n < (size_t)2 * LINE_FLOATS ? m.columns - n : LINE_FLOATS;
    copy_transposed((xgr_matrix_f32){m.data + (int64_t)n * m.column_stride, m.depth, columns, 1, m.column_stride},
                    to + n, stride);
  }
}

/* Taking one of each pair has a loop of its own, so that it is vectorised. */
static void copy_line(const float* from, int64_t from_stride, size_t count, float* to, size_t to_stride) {
  if (from_stride == 2 && to_stride == 1) {
    XGR_INDEPENDENT for (size_t i = 0; i < count; i++) { to[i] = from[2 * i]; }
  } else {
    for (size_t i = 0; i < count; i++) {
      to[i * to_stride] = from[(int64_t)i * from_stride];
    }
  }
}

XGR_INLINE void copy_row(const float* from, int64_t from_stride, size_t count, float* to) {
  if (from_stride != 0 && from_stride != 1) {
    copy_line(from, from_stride, count, to, 1);
    return;
  }
  for (size_t n = 0; n < count; n += XGR_LANES) {
    xgr_store_part(to + n, count - n, from_stride == 0 ? xgr_splat(*from) : xgr_load_part(from + n, count - n));
  }
}

static void copy(const xgr_matrix_f32* matrix, float* to, size_t stride) {
  const xgr_matrix_f32 m = *matrix;
  if (m.columns == 1 && stride == 1) {
    copy_row(m.data, m.depth_stride, m.depth, to);
  } else if (m.columns <= 3 && m.depth > m.columns) {
    for (size_t n = 0; n < m.columns; n++) {
      copy_line(m.data + (int64_t)n * m.column_stride, m.depth_stride, m.depth, to + n, stride);
    }
  } else if (m.depth_stride == 1 && m.column_stride > 1 && m.depth >= XGR_LANES && m.columns >= XGR_LANES) {
    copy_in_bands(m, to, stride);
  } else {
    for (size_t k = 0; k < m.depth && m.columns > 0; k++) {
      copy_row(m.data + (int64_t)k * m.depth_stride, m.column_stride, m.columns, to + k * stride);
    }
  }
}

static void interleave(size_t count, const float* even, const float* odd, float* to) {
  XGR_INDEPENDENT for (size_t i = 0; i < count; i++) {
    to[2 * i] = even[i];
    to[2 * i + 1] = odd[i];
  }
}

typedef uint8_t bytes __attribute__((vector_size(XGR_LANES)));

/* GCC converts between bytes and words a lane at a time, unless it is led through halves. */
XGR_INLINE xgr_floats widen_bool(bytes x) {
  const xgr_words words = __builtin_convertvector(__builtin_convertvector(x, xgr_halves), xgr_words);
  return (xgr_floats)((words != 0) & (xgr_words)xgr_splat(1));
}

XGR_INLINE bytes narrow_bool(xgr_floats x) {
  return __builtin_convertvector(__builtin_convertvector((x != 0) & 1, xgr_halves), bytes);
}

#define TRANSFER_LANES(lanes, convert)                   \
  {                                                      \
    source x = {0};                                      \
    memcpy(&x, from + i * from_size, (lanes)*from_size); \
    const target y = convert(x);                         \
    memcpy(to + i * to_size, &y, (lanes)*to_size);       \
  }

#define TRANSFER(name, source_vector, target_vector, convert)                                         \
  static bool name(const xgr_row_arguments* given) {                                                  \
    typedef source_vector source;                                                                     \
    typedef target_vector target;                                                                     \
    const size_t from_size = sizeof(source) / XGR_LANES;                                              \
    const size_t to_size = sizeof(target) / XGR_LANES;                                                \
    const xgr_row_arguments args = *given;                                                            \
    for (int64_t row = 0; row < (int64_t)args.rows; row++) {                                          \
      const char* from = (const char*)args.in[0].data + row * args.in[0].stride * (int64_t)from_size; \
      char* to = (char*)args.out.data + row * args.out.stride * (int64_t)to_size;                     \
      size_t i = 0;                                                                                   \
      for (; i + XGR_LANES <= args.columns; i += XGR_LANES) {                                         \
        TRANSFER_LANES(XGR_LANES, convert)                                                            \
      }                                                                                               \
      if (XGR_LANES > 1 && i < args.columns) {                                                        \
        TRANSFER_LANES(args.columns % XGR_LANES, convert)                                             \
      }                                                                                               \
    }                                                                                                 \
    return true;                                                                                      \
  }

TRANSFER(from_float16, xgr_halves, xgr_floats, xgr_widen_float16)
TRANSFER(from_bfloat16, xgr_halves, xgr_floats, xgr_widen_bfloat16)
TRANSFER(from_bool, bytes, xgr_floats, widen_bool)
TRANSFER(to_float16, xgr_floats, xgr_halves, xgr_narrow_float16)
TRANSFER(to_bfloat16, xgr_floats, xgr_halves, xgr_narrow_bfloat16)
TRANSFER(to_bool, xgr_floats, bytes, narrow_bool)

const xgr_row_transfers XGR_VARIANT(xgr_row_transfers) = {copy,      interleave, from_float16, from_bfloat16,
                                                          from_bool, to_float16, to_bfloat16,  to_bool};
