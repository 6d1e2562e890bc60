/* XNNPACK as a kernel. Each node becomes a subgraph of its own whose tensors are all external, so that they live in our
 * arena, and so that a node is reshaped, profiled or handed back to an in-tree kernel on its own. */
#ifndef XGR_OPERATORS_XNNPACK_H
#define XGR_OPERATORS_XNNPACK_H

#include <xnnpack.h>

#include "ir/runner.h"

/* The most tensors that one of XNNPACK's nodes has. */
enum { XGR_XNN_MAX_INPUTS = 5, XGR_XNN_MAX_OUTPUTS = 2 };

/* A node's tensors, already defined in `subgraph`. An input that is not given is XNN_INVALID_VALUE_ID. At load an
 * unknown dim is defined as 1. An input that is quantised per row is internal, and its convert has been defined. */
typedef struct xgr_xnn_node {
  xnn_subgraph_t subgraph;
  uint32_t inputs[XGR_XNN_MAX_INPUTS];
  uint32_t outputs[XGR_XNN_MAX_OUTPUTS];
} xgr_xnn_node;

/* How one operator maps to XNNPACK. A node that XNNPACK refuses, with any status, falls to an in-tree kernel, and so
 * does one above its rank limit, one with a type that it lacks, and a run with an empty input or where it derives other
 * output sizes than `infer`. `declines` is for the rest: what it would accept and then get wrong. */
typedef struct xgr_xnn_lowering {
  /* At load: NULL, or why XNNPACK must not get this node. */
  const char* (*declines)(const xgr_call* call, xgr_cpu_features cpu);

  /* In a run, with every dim known: true if the plain kernel must take these shapes. The operator's constants are then
   * kept even after packing. */
  bool (*declines_shapes)(const xgr_call* call);

  /* Size inputs have their contents only in a run; at load, define any valid node of the kind. */
  enum xnn_status (*define)(const xgr_call* call, const xgr_xnn_node* node);

  bool defined_per_shape; /* Define it afresh whenever a shape changes, rather than reshape it. */
  bool packs_input_1;     /* XNNPACK packs input 1, along with any later ones, if they are constants. */
  bool works_in_place;    /* As xgr_kernel's `in_place_inputs`, for every input. */
  bool takes_bfloat16;    /* XNNPACK cuts a bfloat16 result short where PyTorch rounds it, so few do. */
} xgr_xnn_lowering;

/* A shape of XNNPACK's rank or less, as it is defined there: rank 0 is [1], and an unknown dim is 1. Returns the rank.
 */
size_t xgr_xnn_dims(const xgr_shape* shape, size_t out_dims[XNN_MAX_TENSOR_DIMS]);

extern const xgr_runner_def xgr_xnnpack_runner;

#endif
