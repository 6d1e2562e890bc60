/* Floats of four bits (E2M1), the first of a byte lowest, with a scale of one byte for each group: MXFP4 and NVFP4.
 * Twice each number is an integer from -12 to 12, so they are read as levels of five bits. */
#ifndef XGR_CORE_STORAGE_FP4_H
#define XGR_CORE_STORAGE_FP4_H

#include "core/storage/storage.h"

typedef enum xgr_small_float { XGR_E2M1, XGR_E4M3, XGR_E8M0 } xgr_small_float;

float xgr_small_float_value(xgr_small_float format, int code);

/* `group` is 16 or 32. `scales` is [rows][groups], of E4M3 or E8M0, and is borrowed. */
xgr_storage xgr_fp4_storage(size_t group, xgr_small_float scale_format, xgr_bytes scales);

#endif
