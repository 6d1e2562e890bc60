#include "kernels/rows/registers.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "kernels/arrays/move.h"

/* NULL if there is no vector function between the array's type and `type`. */
static xgr_row_function* transfer_of(const xgr_row_transfers* transfers, const xgr_array* array, xgr_dtype type,
                                     bool widens) {
  switch (type == XGR_FLOAT32 ? array->dtype : XGR_DTYPE_NONE) {
    case XGR_FLOAT16:
      return widens ? transfers->from_float16 : transfers->to_float16;
    case XGR_BFLOAT16:
      return widens ? transfers->from_bfloat16 : transfers->to_bfloat16;
    case XGR_BOOL:
      return widens ? transfers->from_bool : transfers->to_bool;
    default:
      return NULL;
  }
}

static void* address_of(const xgr_strided_rows* rows) {
  return (char*)rows->array->data + rows->offset * (int64_t)xgr_dtype_size(rows->array->dtype);
}

/* The same numbers as one row, if they are evenly spaced. */
static xgr_strided_rows joined(xgr_strided_rows rows) {
  if (rows.width == 1 || rows.stride == rows.step * (int64_t)rows.width) {
    rows.step = rows.width == 1 ? rows.stride : rows.step;
    rows.width *= rows.count;
    rows.count = 1;
  }
  return rows;
}

static void read_by_elements(const xgr_strided_rows* from, xgr_dtype type, void* to) {
  for (size_t row = 0; row < from->count; row++) {
    const int64_t offset = from->offset + (int64_t)row * from->stride;
    if (type == XGR_FLOAT32) {
      xgr_load_floats(from->array, offset, from->step, from->width, (float*)to + row * from->width);
    } else if (type == XGR_FLOAT64) {
      xgr_load_doubles(from->array, offset, from->step, from->width, (double*)to + row * from->width);
    } else {
      xgr_load_ints(from->array, offset, from->step, from->width, (int64_t*)to + row * from->width);
    }
  }
}

void xgr_read_rows(const xgr_row_transfers* transfers, const xgr_strided_rows* from, xgr_dtype type, void* to,
                   float* spare) {
  const xgr_strided_rows rows = joined(*from);
  xgr_row_function* widen = transfer_of(transfers, rows.array, type, true);
  if (type == XGR_FLOAT32 && rows.array->dtype == XGR_FLOAT32) {
    transfers->copy(&(xgr_matrix_f32){address_of(&rows), rows.count, rows.width, rows.stride, rows.step}, to,
                    rows.width);
  } else if (widen != NULL && rows.step == 1) {
    widen(&(xgr_row_arguments){.rows = rows.count,
                               .columns = rows.width,
                               .in = {{address_of(&rows), rows.stride, rows.width}},
                               .out = {to, (int64_t)rows.width, rows.width}});
  } else if (widen != NULL && rows.count > 1 && rows.stride == 1 && spare != NULL) {
    xgr_read_rows(transfers, &(xgr_strided_rows){rows.array, rows.offset, rows.step, 1, rows.width, rows.count}, type,
                  spare, NULL);
    transfers->copy(&(xgr_matrix_f32){spare, rows.count, rows.width, 1, (int64_t)rows.count}, to, rows.width);
  } else {
    read_by_elements(&rows, type, to);
  }
}

static void write_by_elements(const xgr_register* from, const xgr_strided_rows* to) {
  for (size_t row = 0; row < to->count; row++) {
    const int64_t offset = to->offset + (int64_t)row * to->stride;
    if (from->type == XGR_FLOAT32) {
      xgr_store_floats(to->array, offset, to->step, to->width, XGR_ROW_OF(float, from->rows, row));
    } else if (from->type == XGR_FLOAT64) {
      xgr_store_doubles(to->array, offset, to->step, to->width, XGR_ROW_OF(double, from->rows, row));
    } else {
      xgr_store_ints(to->array, offset, to->step, to->width, XGR_ROW_OF(int64_t, from->rows, row));
    }
  }
}

void xgr_write_rows(const xgr_row_transfers* transfers, const xgr_register* from, const xgr_strided_rows* to) {
  const xgr_strided_rows rows = from->rows.stride == (int64_t)to->width ? joined(*to) : *to;
  xgr_row_function* narrow = transfer_of(transfers, rows.array, from->type, false);
  if (narrow != NULL && rows.step == 1) {
    narrow(&(xgr_row_arguments){.rows = rows.count,
                                .columns = rows.width,
                                .in = {from->rows},
                                .out = {.data = address_of(&rows), .stride = rows.stride}});
  } else {
    write_by_elements(from, &rows);
  }
}

void xgr_copy_register(const xgr_row_transfers* transfers, const xgr_register* from, size_t step,
                       const xgr_register* to) {
  const int64_t column_stride = from->rows.width == 1 ? 0 : (int64_t)step;
  if (to->rows.width == 0) {
    return; /* An empty tensor may have no address. */
  }
  if (from->type == XGR_FLOAT32) {
    transfers->copy(&(xgr_matrix_f32){from->rows.data, to->count, to->rows.width, from->rows.stride, column_stride},
                    to->rows.data, (size_t)to->rows.stride);
    return;
  }
  for (size_t row = 0; row < to->count; row++) {
    const int64_t* source = XGR_ROW_OF(int64_t, from->rows, row);
    int64_t* target = XGR_ROW_OF(int64_t, to->rows, row);
    if (source != target || column_stride != 1) {
      xgr_move_row(sizeof *source, to->rows.width, source, column_stride, target, 1);
    }
  }
}
