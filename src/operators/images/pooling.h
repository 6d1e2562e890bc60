/* The windows of the operators that have xgr_pool_params. */
#ifndef XGR_OPERATORS_IMAGES_POOLING_H
#define XGR_OPERATORS_IMAGES_POOLING_H

#include "operators/images/window.h"

/* A window that may be longer than its dim is cut down to it, and `ceil_mode` becomes padding. `output` is as in
 * xgr_geometry_make. */
xgr_geometry xgr_pool_geometry(const xgr_call* call, const xgr_shape* output);

#endif
