/* Walks several strided arrays together, with broadcasting, a run of the innermost dim at a time. */
#ifndef XGR_CORE_LOOP_H
#define XGR_CORE_LOOP_H

#include "core/array.h"

#define XGR_LOOP_OPERANDS 4

/* Dims of size 1 are dropped, and neighbours that every operand steps through evenly are merged. The rank is at
 * least 1. */
typedef struct xgr_loop {
  uint32_t rank;
  uint32_t operand_count;
  size_t count; /* Elements in all. */
  int64_t dims[XGR_MAX_RANK];
  int64_t strides[XGR_LOOP_OPERANDS][XGR_MAX_RANK];
} xgr_loop;

/* Each operand must broadcast to `shape`. */
void xgr_loop_init(xgr_loop* loop, const xgr_shape* shape, const xgr_array* const* operands, uint32_t operand_count);

static inline int64_t xgr_loop_inner_stride(const xgr_loop* loop, uint32_t operand) {
  return loop->strides[operand][loop->rank - 1];
}

/*   for (xgr_cursor at = xgr_loop_start(&loop, begin, end); at.count > 0; xgr_loop_advance(&loop, &at))
 *
 * visits elements [begin, end), counted in row-major order. */
typedef struct xgr_cursor {
  size_t count;                       /* Elements in this run. */
  int64_t offsets[XGR_LOOP_OPERANDS]; /* Of its first element in each operand, in elements. */
  size_t left;
  int64_t index[XGR_MAX_RANK];
} xgr_cursor;

xgr_cursor xgr_loop_start(const xgr_loop* loop, size_t begin, size_t end);
void xgr_loop_advance(const xgr_loop* loop, xgr_cursor* cursor);

#endif
