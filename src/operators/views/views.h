/* What operators that are views share. */
#ifndef XGR_OPERATORS_VIEWS_VIEWS_H
#define XGR_OPERATORS_VIEWS_VIEWS_H

#include "operators/xnnpack.h"

/* Copies the view's elements. The executor skips it wherever the readers can follow the view's strides. */
extern const xgr_kernel xgr_view_kernel;

/* XNNPACK moves only the types that it computes with. */
const char* xgr_xnn_declines_to_move(const xgr_call* call, xgr_cpu_features cpu);

#endif
