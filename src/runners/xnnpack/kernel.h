/* The kernel that runs one node in XNNPACK, as a subgraph whose tensors are all external. So they live in our arena,
 * and a node is reshaped, profiled or handed back to its plain kernel on its own. */
#ifndef XGR_RUNNERS_XNNPACK_KERNEL_H
#define XGR_RUNNERS_XNNPACK_KERNEL_H

#include "ir/kernel.h"

/* XNNPACK keeps rows that it quantises to itself, so a step that reads such rows has what they are made of as its input
 * after the bias. */
extern const xgr_kernel xgr_xnn_kernel, xgr_xnn_kernel_in_place;

#endif
