/* Moves elements of 1, 2, 4, 8, 12 or 16 bytes. Strides are in elements, and the two sides do not overlap. */
#ifndef XGR_KERNELS_ARRAYS_MOVE_H
#define XGR_KERNELS_ARRAYS_MOVE_H

#include <stddef.h>
#include <stdint.h>

/* to[i * to_stride] = from[i * from_stride] */
void xgr_move_row(size_t element_size, size_t count, const void* from, int64_t from_stride, void* to,
                  int64_t to_stride);

/* to[row * to_stride + column] = from[column * from_stride + row] */
void xgr_move_transposed(size_t element_size, size_t rows, size_t columns, const void* from, int64_t from_stride,
                         void* to, int64_t to_stride);

#endif
