/* How operators map to XNNPACK. Each family has a file, and lowerings.c says which operator has which. */
#ifndef XGR_RUNNERS_XNNPACK_LOWERING_H
#define XGR_RUNNERS_XNNPACK_LOWERING_H

#include <xnnpack.h>

#include "operators/operators.h"

/* The most tensors that one of XNNPACK's nodes has. */
enum { XGR_XNN_MAX_INPUTS = 5, XGR_XNN_MAX_OUTPUTS = 2 };

/* A node's tensors, already defined in `subgraph`. An input that is not given is XNN_INVALID_VALUE_ID. At load an
 * unknown dim is defined as 1. An input that is quantised per row is internal, and its convert has been defined. */
typedef struct xgr_xnn_node {
  xnn_subgraph_t subgraph;
  int variant; /* Of XNNPACK's enum for the family, if it has one. */
  uint32_t inputs[XGR_XNN_MAX_INPUTS];
  uint32_t outputs[XGR_XNN_MAX_OUTPUTS];
} xgr_xnn_node;

/* A node that XNNPACK refuses, with any status, falls to another runner, and so does a run with an empty input or where
 * it derives other output sizes than `infer`. What it accepts and then gets wrong is in faults.h. */
typedef struct xgr_xnn_lowering {
  /* NULL, or what XNNPACK lacks for this node. Dims may be unknown. */
  const char* (*lacks)(const xgr_call* call);

  /* In a run, with every dim known: true if the plain kernel must take these shapes. The operator's constants are then
   * kept even after packing. */
  bool (*declines_shapes)(const xgr_call* call);

  /* Size inputs have their contents only in a run; at load, define any valid node of the kind. */
  enum xnn_status (*define)(const xgr_call* call, const xgr_xnn_node* node);

  bool defined_per_shape; /* Define it afresh whenever a shape changes, rather than reshape it. */
  bool packs_input_1;     /* XNNPACK packs input 1, along with any later ones, if they are constants. */
  bool works_in_place;    /* As xgr_kernel's `in_place_inputs`, for every input. */
} xgr_xnn_lowering;

extern const xgr_xnn_lowering xgr_xnn_unary, xgr_xnn_binary, xgr_xnn_convert; /* elementwise.c */
extern const xgr_xnn_lowering xgr_xnn_reshape, xgr_xnn_transpose, xgr_xnn_slice, xgr_xnn_concat,
    xgr_xnn_pad;                                                                                    /* moves.c */
extern const xgr_xnn_lowering xgr_xnn_pool, xgr_xnn_adaptive_pool, xgr_xnn_resize;                  /* images.c */
extern const xgr_xnn_lowering xgr_xnn_reduce, xgr_xnn_softmax;                                      /* reductions.c */
extern const xgr_xnn_lowering xgr_xnn_linear, xgr_xnn_matmul, xgr_xnn_conv, xgr_xnn_conv_transpose; /* products.c */

/* Every input and output 0 must have one dtype, and be floats or be 8-bit integers quantised per tensor. Several of
 * XNNPACK's operators go by the input's type, and never look at the output's. */
const char* xgr_xnn_lacks_types(const xgr_call* call);

/* Input 0 must be an image with two spatial dims. */
static inline const char* xgr_xnn_lacks_image(const xgr_call* call) {
  return call->inputs[0]->shape.rank == 4 ? NULL : "XNNPACK takes only images with two spatial dims";
}

/* Of the inputs, those that are not sizes. */
static inline uint32_t xgr_xnn_tensor_count(const xgr_call* call) {
  return (call->op->flags & XGR_OP_READS_SIZES) != 0 ? call->op->first_size_input : call->input_count;
}

#endif
