#ifndef XGR_RUNNERS_TUNED_LINES_F32_H
#define XGR_RUNNERS_TUNED_LINES_F32_H

#include "ir/kernel.h"

/* For argmax, argmin and running_sum. */
extern const xgr_kernel xgr_lines_f32_kernel;

#endif
