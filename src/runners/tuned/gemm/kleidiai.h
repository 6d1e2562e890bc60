/* linear and pointwise conv through KleidiAI. Only a build with XGR_HAVE_KLEIDIAI has these. */
#ifndef XGR_RUNNERS_TUNED_GEMM_KLEIDIAI_H
#define XGR_RUNNERS_TUNED_GEMM_KLEIDIAI_H

#include "ir/kernel.h"

extern const xgr_kernel xgr_kleidiai_f32_kernel, xgr_kleidiai_bf16_kernel;

#endif
