/* Runs a row program over whole tensors: it cuts them into tiles, and shares those among threads. */
#ifndef XGR_OPERATORS_COMMON_ROW_LOOP_H
#define XGR_OPERATORS_COMMON_ROW_LOOP_H

#include "ir/kernel.h"
#include "kernels/rows/program.h"

/* A program ranges over a *space*, whose last dim is its columns. For each dim of that, this has the dim of a tensor
 * that goes with it, or XGR_NO_AXIS. */
enum { XGR_NO_AXIS = -1 };
typedef struct xgr_axis_map {
  int8_t axes[XGR_MAX_RANK];
} xgr_axis_map;

/* As broadcasting pairs them. */
xgr_axis_map xgr_broadcast_map(uint32_t space_rank, uint32_t rank);

/* The array's stride along one dim of the space. */
static inline int64_t xgr_mapped_stride(const xgr_array* array, const xgr_axis_map* map, uint32_t dim) {
  return map->axes[dim] == XGR_NO_AXIS || array->shape.dims[map->axes[dim]] == 1 ? 0 : array->strides[map->axes[dim]];
}

/* A program, and how its sources lie in its space. The space has the result's dims, and then dims of 1. */
typedef struct xgr_row_formula {
  xgr_row_program program;
  uint32_t rank;
  uint32_t source_count;
  xgr_axis_map maps[XGR_ROW_MOST_SOURCES];
} xgr_row_formula;

/* The sources are the step's first inputs. Only a program that needs whole rows may want scratch. */
size_t xgr_row_scratch_size(const xgr_invocation* step, const xgr_row_formula* formula);
xgr_status xgr_run_row_formula(const xgr_invocation* step, const xgr_row_formula* formula, xgr_error* error);

#endif
