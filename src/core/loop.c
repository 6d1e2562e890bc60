#include "core/loop.h"

#include "core/numbers.h"

static int64_t broadcast_stride(const xgr_array* array, uint32_t back) {
  return xgr_shape_back(&array->shape, back) == 1 ? 0 : array->strides[array->shape.rank - back];
}

void xgr_loop_init(xgr_loop* loop, const xgr_shape* shape, const xgr_array* const* operands, uint32_t operand_count) {
  *loop = (xgr_loop){.operand_count = operand_count, .count = (size_t)xgr_shape_count(shape), .dims = {1}};
  for (uint32_t back = shape->rank; back > 0 && loop->count > 0; back--) {
    const int64_t dim = xgr_shape_back(shape, back);
    if (dim == 1) {
      continue;
    }
    bool merges = loop->rank > 0;
    for (uint32_t k = 0; merges && k < operand_count; k++) {
      merges = loop->strides[k][loop->rank - 1] == dim * broadcast_stride(operands[k], back);
    }
    const uint32_t at = merges ? loop->rank - 1 : loop->rank++;
    loop->dims[at] = merges ? loop->dims[at] * dim : dim;
    for (uint32_t k = 0; k < operand_count; k++) {
      loop->strides[k][at] = broadcast_stride(operands[k], back);
    }
  }
  loop->rank += loop->rank == 0;
}

xgr_cursor xgr_loop_start(const xgr_loop* loop, size_t begin, size_t end) {
  xgr_cursor cursor = {.left = end - begin};
  int64_t rest = (int64_t)begin;
  for (uint32_t d = loop->rank; rest > 0 && d-- > 0;) {
    cursor.index[d] = rest % loop->dims[d];
    rest /= loop->dims[d];
    for (uint32_t k = 0; k < loop->operand_count; k++) {
      cursor.offsets[k] += cursor.index[d] * loop->strides[k][d];
    }
  }
  cursor.count = xgr_min_size(cursor.left, (size_t)(loop->dims[loop->rank - 1] - cursor.index[loop->rank - 1]));
  return cursor;
}

void xgr_loop_advance(const xgr_loop* loop, xgr_cursor* cursor) {
  const uint32_t inner = loop->rank - 1;
  cursor->left -= cursor->count;
  cursor->count = xgr_min_size(cursor->left, (size_t)loop->dims[inner]);
  for (uint32_t d = loop->rank; d-- > 0;) {
    const bool wraps = d == inner || cursor->index[d] + 1 == loop->dims[d];
    const int64_t step = wraps ? -cursor->index[d] : 1;
    cursor->index[d] += step;
    for (uint32_t k = 0; k < loop->operand_count; k++) {
      cursor->offsets[k] += step * loop->strides[k][d];
    }
    if (!wraps) {
      return;
    }
  }
}
