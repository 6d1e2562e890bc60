/* Which tuned kernel computes a node. */
#ifndef XGR_RUNNERS_TUNED_KERNELS_H
#define XGR_RUNNERS_TUNED_KERNELS_H

#include "ir/runner.h"

/* The best that does not decline it. Else NULL; and why the last declined, or NULL, in the optional `out_refusal`. */
const xgr_kernel* xgr_tuned_kernel_for(xgr_survey* survey, const xgr_node* node, const char** out_refusal);

#endif
