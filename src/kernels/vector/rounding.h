/* How a number, in steps of a scale, becomes an int8 level. */
#ifndef XGR_KERNELS_VECTOR_ROUNDING_H
#define XGR_KERNELS_VECTOR_ROUNDING_H

#include <stdint.h>

/* level = clamp(round(number) + zero_point, min, max), with ties to even. All three are within the range of int8. */
typedef struct xgr_levels {
  int32_t zero_point, min, max;
} xgr_levels;

#endif
