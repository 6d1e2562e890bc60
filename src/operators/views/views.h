/* What operators that are views share. */
#ifndef XGR_OPERATORS_VIEWS_VIEWS_H
#define XGR_OPERATORS_VIEWS_VIEWS_H

#include "ir/kernel.h"

/* Copies the view's elements. The executor skips it wherever the readers can follow the view's strides. */
extern const xgr_kernel xgr_view_kernel;

/* Of a slice: sets the first index along each axis that it lists and whose dim is known. */
void xgr_slice_starts(const xgr_call* call, size_t* starts);

#endif
