/* The one list of what our XNNPACK accepts, and then gets wrong or crashes on. The runner declines such a node. The
 * legacy compiler goes round the fault with more nodes, or else leaves the payload to the graph runtime.
 *
 * tests/runners/xnnpack_faults_test.c shows each one. After an upgrade, an entry whose test fails there can go.
 * Two more faults are mended in XNNPACK's source, by scripts/dependencies. */
#ifndef XGR_RUNNERS_XNNPACK_FAULTS_H
#define XGR_RUNNERS_XNNPACK_FAULTS_H

#include "ir/graph.h"
#include "kernels/vector/cpu.h"

typedef enum xgr_xnn_fault {
#define XGR_FAULT(name, ...) XGR_XNN_##name,
#include "runners/xnnpack/faults.inc"
  XGR_XNN_FAULT_COUNT
} xgr_xnn_fault;

/* Sets of faults have a bit for each. */
#define XGR_XNN_FAULT(name) (UINT32_C(1) << XGR_XNN_##name)

/* Those that depend on dims, so that the runner looks for them in each reshape rather than at load. */
#define XGR_XNN_FAULTS_OF_SHAPE (XGR_XNN_FAULT(OUTPUT_BELOW_STRIDE) | XGR_XNN_FAULT(LONG_INTEGER_SUM))

/* Of a node for which XNNPACK lacks nothing. Dims may be unknown. */
uint32_t xgr_xnn_faults(const xgr_call* call, xgr_cpu_features cpu);

/* For a fault that does not depend on the CPU. */
static inline bool xgr_xnn_has_fault(const xgr_call* call, xgr_xnn_fault fault) {
  return (xgr_xnn_faults(call, 0) >> fault & 1U) != 0;
}

/* Whether it has one for float32 windows of exactly so many taps. */
bool xgr_xnn_has_depthwise_kernel(int64_t taps);

/* On 32-bit Arm, NEON takes subnormal numbers as zero, which elementwise nodes may do only within a delegate. */
bool xgr_xnn_would_flush(const xgr_node* node);

/* The first of them in words, or NULL if there is none. */
const char* xgr_xnn_fault_text(uint32_t faults);

/* For tests: these are not reported from now on, in the whole process. */
void xgr_xnn_overlook_faults(uint32_t faults);

#endif
