/* The kernel that runs one node in XNNPACK, as a subgraph whose tensors are all external. So they live in our arena,
 * and a node is reshaped, profiled or handed back to its plain kernel on its own. */
#ifndef XGR_RUNNERS_XNNPACK_KERNEL_H
#define XGR_RUNNERS_XNNPACK_KERNEL_H

#include "runners/xnnpack/weights.h"

/* XNNPACK keeps rows that it quantises to itself, so a step that reads such rows has what they are made of as its input
 * after the bias. */
extern const xgr_kernel xgr_xnn_kernel;

/* That kernel, or its twin that works in place. NULL if the operator is not for XNNPACK on this target. */
const xgr_kernel* xgr_xnn_kernel_for(const xgr_op* op, const xgr_target* target);

/* What its set-up has packed. It has no `source` if there is nothing. */
const xgr_xnn_filter* xgr_xnn_filter_of(const xgr_invocation* step);

/* Reshapes a runtime, and fails unless it then has as many elements for that external as we have. */
enum xnn_status xgr_xnn_reshape_to(xnn_runtime_t runtime, uint32_t output_id, const xgr_array* output);

#endif
