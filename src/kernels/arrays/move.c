/* Bound by memory, so 128-bit vectors, which every target has, are enough. */
#include "kernels/arrays/move.h"

#include <string.h>

/* Inlined with a constant `size`, so that each memcpy is one move. */
static inline __attribute__((always_inline)) void move_each(size_t size, size_t count, const char* from,
                                                            int64_t from_stride, char* to, int64_t to_stride) {
  if (from_stride == 0 && to_stride == 1) {
    char element[16];
    memcpy(element, from, size);
    for (size_t i = 0; i < count; i++) {
      memcpy(to + i * size, element, size);
    }
    return;
  }
  for (int64_t i = 0; i < (int64_t)count; i++) {
    memcpy(to + i * to_stride * (int64_t)size, from + i * from_stride * (int64_t)size, size);
  }
}

void xgr_move_row(size_t element_size, size_t count, const void* from, int64_t from_stride, void* to,
                  int64_t to_stride) {
  if (from_stride == 1 && to_stride == 1) {
    memcpy(to, from, count * element_size);
  } else if (element_size == 1) {
    move_each(1, count, from, from_stride, to, to_stride);
  } else if (element_size == 2) {
    move_each(2, count, from, from_stride, to, to_stride);
  } else if (element_size == 4) {
    move_each(4, count, from, from_stride, to, to_stride);
  } else if (element_size == 8) {
    move_each(8, count, from, from_stride, to, to_stride);
  } else if (element_size == 12) {
    move_each(12, count, from, from_stride, to, to_stride);
  } else {
    move_each(16, count, from, from_stride, to, to_stride);
  }
}

typedef uint32_t quad __attribute__((vector_size(16), aligned(4), may_alias));

static inline void transpose_quads(const uint32_t* from, int64_t from_stride, uint32_t* to, int64_t to_stride) {
  const quad a = *(const quad*)from;
  const quad b = *(const quad*)(from + from_stride);
  const quad c = *(const quad*)(from + 2 * from_stride);
  const quad d = *(const quad*)(from + 3 * from_stride);
  const quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const quad ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const quad cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *(quad*)to = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  *(quad*)(to + to_stride) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  *(quad*)(to + 2 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  *(quad*)(to + 3 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

/* Along the longer side, to keep the calls few. */
static void transpose_by_lines(int64_t size, int64_t rows, int64_t columns, const char* from, int64_t from_stride,
                               char* to, int64_t to_stride) {
  for (int64_t row = 0; columns > rows && row < rows; row++) {
    xgr_move_row((size_t)size, (size_t)columns, from + row * size, from_stride, to + row * to_stride * size, 1);
  }
  for (int64_t column = 0; columns <= rows && column < columns; column++) {
    xgr_move_row((size_t)size, (size_t)rows, from + column * from_stride * size, 1, to + column * size, to_stride);
  }
}

/* These two move between three planes and dense pixels, four pixels at a time, and return how many they have moved. */

static size_t join_three_planes(size_t count, const uint32_t* from, int64_t from_stride, uint32_t* to) {
  for (size_t i = 0; i + 4 <= count; i += 4) {
    const quad a = *(const quad*)(from + i);
    const quad b = *(const quad*)(from + from_stride + i);
    const quad c = *(const quad*)(from + 2 * from_stride + i);
    const quad ab = __builtin_shufflevector(a, b, 0, 2, 4, 6);
    const quad bc = __builtin_shufflevector(b, c, 1, 3, 5, 7);
    const quad ca = __builtin_shufflevector(c, a, 0, 2, 5, 7);
    *(quad*)(to + 3 * i) = __builtin_shufflevector(ab, ca, 0, 2, 4, 6);
    *(quad*)(to + 3 * i + 4) = __builtin_shufflevector(bc, ab, 0, 2, 5, 7);
    *(quad*)(to + 3 * i + 8) = __builtin_shufflevector(ca, bc, 1, 3, 5, 7);
  }
  return count / 4 * 4;
}

static size_t part_three_planes(size_t count, const uint32_t* from, uint32_t* to, int64_t to_stride) {
  for (size_t i = 0; i + 4 <= count; i += 4) {
    const quad first = *(const quad*)(from + 3 * i);
    const quad second = *(const quad*)(from + 3 * i + 4);
    const quad third = *(const quad*)(from + 3 * i + 8);
    const quad late_ab = __builtin_shufflevector(second, third, 2, 3, 5, 6);
    const quad early_bc = __builtin_shufflevector(first, second, 1, 2, 4, 5);
    *(quad*)(to + i) = __builtin_shufflevector(first, late_ab, 0, 3, 4, 6);
    *(quad*)(to + to_stride + i) = __builtin_shufflevector(early_bc, late_ab, 0, 2, 5, 7);
    *(quad*)(to + 2 * to_stride + i) = __builtin_shufflevector(early_bc, third, 1, 3, 4, 7);
  }
  return count / 4 * 4;
}

void xgr_move_transposed(size_t element_size, size_t rows, size_t columns, const void* from, int64_t from_stride,
                         void* to, int64_t to_stride) {
  const int64_t size = (int64_t)element_size;
  if (size == 4 && (columns == 3 ? to_stride == 3 : rows == 3 && from_stride == 3)) {
    const int64_t row = columns == 3 ? (int64_t)join_three_planes(rows, from, from_stride, to) : 0;
    const int64_t column = columns == 3 ? 0 : (int64_t)part_three_planes(columns, from, to, to_stride);
    transpose_by_lines(size, (int64_t)rows - row, (int64_t)columns - column,
                       (const char*)from + (column * from_stride + row) * size, from_stride,
                       (char*)to + (row * to_stride + column) * size, to_stride);
    return;
  }
  const int64_t quad_rows = size == 4 && columns >= 4 ? (int64_t)(rows / 4 * 4) : 0;
  const int64_t quad_columns = (int64_t)(columns / 4 * 4);
  for (int64_t row = 0; row < quad_rows; row += 4) {
    for (int64_t column = 0; column < quad_columns; column += 4) {
      transpose_quads((const uint32_t*)from + column * from_stride + row, from_stride,
                      (uint32_t*)to + row * to_stride + column, to_stride);
    }
  }
  if (quad_rows > 0 && quad_columns < (int64_t)columns) {
    transpose_by_lines(size, quad_rows, (int64_t)columns - quad_columns,
                       (const char*)from + quad_columns * from_stride * size, from_stride,
                       (char*)to + quad_columns * size, to_stride);
  }
  if (quad_rows < (int64_t)rows) {
    transpose_by_lines(size, (int64_t)rows - quad_rows, (int64_t)columns, (const char*)from + quad_rows * size,
                       from_stride, (char*)to + quad_rows * to_stride * size, to_stride);
  }
}
