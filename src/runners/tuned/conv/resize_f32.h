#ifndef XGR_RUNNERS_TUNED_CONV_RESIZE_F32_H
#define XGR_RUNNERS_TUNED_CONV_RESIZE_F32_H

#include "ir/kernel.h"

/* For resize_linear with one or two spatial dims. */
extern const xgr_kernel xgr_resize_f32_kernel;

#endif
