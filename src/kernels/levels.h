/* How a kernel turns a number, in steps of its output's scale, into an int8 level. */
#ifndef XGR_KERNELS_LEVELS_H
#define XGR_KERNELS_LEVELS_H

#include <stddef.h>
#include <stdint.h>

/* level = clamp(round(number) + zero_point, min, max), with ties to even. All three are within the range of int8. */
typedef struct xgr_levels {
  int32_t zero_point, min, max;
} xgr_levels;

/* Nothing is touched outside the rows. */
typedef struct xgr_output_i8 {
  int8_t* data;
  size_t stride;
  xgr_levels range;
} xgr_output_i8;

#endif
