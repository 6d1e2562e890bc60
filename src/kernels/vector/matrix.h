/* A matrix of floats with any strides. */
#ifndef XGR_KERNELS_VECTOR_MATRIX_H
#define XGR_KERNELS_VECTOR_MATRIX_H

#include <stddef.h>
#include <stdint.h>

/* Element (k, n) is data[k * depth_stride + n * column_stride]. */
typedef struct xgr_matrix_f32 {
  const float* data;
  size_t depth, columns;
  int64_t depth_stride, column_stride;
} xgr_matrix_f32;

#endif
