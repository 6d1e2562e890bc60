/* A row program's registers, and how numbers of any type get into and out of them. */
#ifndef XGR_KERNELS_ROWS_REGISTERS_H
#define XGR_KERNELS_ROWS_REGISTERS_H

#include "core/array.h"
#include "kernels/rows/transfers.h"

/* `count` is 1 if all the tile's rows are the same. */
typedef struct xgr_register {
  xgr_rows rows;
  size_t count;
  xgr_dtype type;
} xgr_register;

static inline size_t xgr_register_size(xgr_dtype type) { return type == XGR_FLOAT32 ? 4 : 8; }

static inline xgr_register xgr_dense_register(xgr_dtype type, void* data, size_t count, size_t width) {
  return (xgr_register){{data, count > 1 ? (int64_t)width : 0, width}, count, type};
}

/* Numbers in memory: `count` rows of `width`, from `offset`. */
typedef struct xgr_strided_rows {
  const xgr_array* array;
  int64_t offset, stride, step;
  size_t count, width;
} xgr_strided_rows;

/* Both convert. `spare` is NULL, or has room for the rows as floats. */
void xgr_read_rows(const xgr_row_transfers* transfers, const xgr_strided_rows* from, xgr_dtype type, void* to,
                   float* spare);
void xgr_write_rows(const xgr_row_transfers* transfers, const xgr_register* from, const xgr_strided_rows* to);

/* Copies `from`, of which it takes every `step`th column, into `to`. It may have one row or one column for all. */
void xgr_copy_register(const xgr_row_transfers* transfers, const xgr_register* from, size_t step,
                       const xgr_register* to);

#endif
