/* The lowerings of sum, mean and softmax. */
#include "runners/xnnpack/faults.h"
#include "runners/xnnpack/lowering.h"

static const char* lacks_reduce(const xgr_call* call) {
  const xgr_reduce_params* params = call->params;
  return params->axes.count == 0 ? "XNNPACK needs an axis to reduce" : xgr_xnn_lacks_types(call);
}

static bool sum_may_overflow(const xgr_call* call) { return xgr_xnn_has_fault(call, XGR_XNN_LONG_INTEGER_SUM); }

static enum xnn_status define_reduce(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_reduce_params* params = call->params;
  const uint32_t rank = call->inputs[0]->shape.rank;
  uint32_t reduced = 0;
  (void)xgr_resolve_axes(&params->axes, rank, &reduced, NULL);
  size_t axes[XGR_MAX_RANK];
  size_t count = 0;
  for (uint32_t axis = 0; axis < rank; axis++) {
    if ((reduced >> axis & 1U) != 0) {
      axes[count++] = axis;
    }
  }
  return xnn_define_static_reduce(node->subgraph, (enum xnn_reduce_operator)node->variant, count, axes, node->inputs[0],
                                  node->outputs[0], params->keep_dims ? XNN_FLAG_KEEP_DIMS : 0);
}

static const char* lacks_softmax(const xgr_call* call) {
  return call->inputs[0]->shape.rank == 0 ? "XNNPACK needs a last dim" : xgr_xnn_lacks_types(call);
}

static enum xnn_status define_softmax(const xgr_call* call, const xgr_xnn_node* node) {
  (void)call;
  return xnn_define_softmax(node->subgraph, node->inputs[0], node->outputs[0], 0);
}

/* A reshape would not enlarge the scratch that XNNPACK needs for types other than float32. */
const xgr_xnn_lowering xgr_xnn_reduce = {
    .lacks = lacks_reduce, .declines_shapes = sum_may_overflow, .define = define_reduce, .defined_per_shape = true};
const xgr_xnn_lowering xgr_xnn_softmax = {.lacks = lacks_softmax, .define = define_softmax, .works_in_place = true};
