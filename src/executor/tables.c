/* Fetches the rows that a step is about to read from a table that is still in its file. */
#include "core/elements.h"
#include "executor/internals.h"
#include "planning/memory/constants.h"

/* With an index for every so many bytes of a table, most of its pages would be fetched anyway. */
enum { DENSE_READ = 2048 };

/* Walks the indices from `dim` on. One that is out of range is left for the kernel to refuse. */
static xgr_status fetch_rows(const xgr_constant_listener* source, const xgr_array* table, const xgr_array* indices,
                             uint32_t dim, int64_t offset, xgr_error* error) {
  if (dim == 0 && (size_t)xgr_array_count(indices) >= xgr_array_size(table) / DENSE_READ) {
    return source->fetch(source->context, (xgr_bytes){table->data, xgr_array_size(table)}, error);
  }
  if (dim < indices->shape.rank) {
    for (int64_t i = 0; i < indices->shape.dims[dim]; i++) {
      XGR_TRY(fetch_rows(source, table, indices, dim + 1, offset + i * indices->strides[dim], error));
    }
    return XGR_OK;
  }
  const int64_t row = xgr_load_int(indices, offset);
  if (row < 0 || row >= table->shape.dims[0]) {
    return XGR_OK;
  }
  const size_t size = xgr_array_size(table) / (size_t)table->shape.dims[0];
  return source->fetch(source->context, (xgr_bytes){(const uint8_t*)table->data + (size_t)row * size, size}, error);
}

xgr_status xgr_fetch_tables(const xgr_executor* executor, uint32_t step, xgr_error* error) {
  const xgr_call* call = &executor->steps[step].invocation.call;
  const xgr_array* indices = call->inputs[xgr_step_table_indices(&executor->plan->steps[step])];
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (xgr_input_in_mask(executor->plan->steps[step].fetched_inputs, i)) {
      XGR_TRY(fetch_rows(&executor->plan->listener, call->inputs[i], indices, 0, 0, error));
    }
  }
  return XGR_OK;
}
