/* Where a kernel's sums go, and what is done to them on the way:   function(clamp(sum + bias + residual)) */
#ifndef XGR_KERNELS_GEMM_OUTPUT_F32_H
#define XGR_KERNELS_GEMM_OUTPUT_F32_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/rows/program.h"

/* Strides count floats between rows. Nothing needs alignment, and nothing is touched outside the rows. */
typedef struct xgr_output_f32 {
  float* data;
  size_t stride;
  const float* bias;     /* Optional: one for each column. */
  const float* residual; /* Optional; it may be `data`. */
  size_t residual_stride;
  bool clamps;
  float min, max;
  const xgr_row_program* function; /* Optional. */
  size_t column;                   /* Of `data`, among those that the function knows. */
} xgr_output_f32;

/* The part from that row and column on. */
static inline xgr_output_f32 xgr_output_from(const xgr_output_f32* whole, size_t row, size_t column) {
  xgr_output_f32 part = *whole;
  part.data += row * whole->stride + column;
  part.column += column;
  part.bias = whole->bias != NULL ? whole->bias + column : NULL;
  part.residual = whole->residual != NULL ? whole->residual + row * whole->residual_stride + column : NULL;
  return part;
}

static inline void xgr_apply_function(const xgr_output_f32* out, size_t row, size_t rows, size_t columns) {
  if (out->function != NULL) {
    xgr_apply_row_program(out->function, out->data + row * out->stride, rows, out->stride, out->column, columns);
  }
}

/* For one block of a product's depth. All but the first add to the sums so far, and only the last finishes them. */
static inline xgr_output_f32 xgr_output_of_block(const xgr_output_f32* whole, bool is_first, bool is_last) {
  xgr_output_f32 out = *whole;
  if (!is_first) {
    out.bias = NULL;
    out.residual = out.data;
    out.residual_stride = out.stride;
  }
  if (!is_last) {
    out.clamps = false;
    out.function = NULL;
  }
  return out;
}

#endif
