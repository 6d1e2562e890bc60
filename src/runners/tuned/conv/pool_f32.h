/* The tuned float32 kernel of max_pool, average_pool and adaptive_average_pool. */
#ifndef XGR_RUNNERS_TUNED_CONV_POOL_F32_H
#define XGR_RUNNERS_TUNED_CONV_POOL_F32_H

#include "ir/kernel.h"

extern const xgr_kernel xgr_pool_f32_kernel;

/* A depthwise convolution as a weighted pool, for the windows that no other kernel takes. It fuses nothing. */
extern const xgr_kernel xgr_any_depthwise_f32_kernel;

/* Whether it is a conv_transpose that that kernel takes, given float32. */
bool xgr_is_transposed_depthwise(const xgr_call* call);

#endif
