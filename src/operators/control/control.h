/* The operators that run graphs of their own. Only decoders make them, and the executor runs them itself. */
#ifndef XGR_OPERATORS_CONTROL_CONTROL_H
#define XGR_OPERATORS_CONTROL_CONTROL_H

#include "ir/graph.h"

/* if(condition, inputs of body 0..., inputs of body 1...): the outputs of body 0 if every element of the condition is
 * true, and else those of body 1. */
extern const xgr_op xgr_op_if;

/* loop(inputs of body 0...): runs the body until its output 0 is true. Its next `carried_count` outputs replace inputs
 * for the following turn, and the last turn's are the node's first outputs. Its remaining outputs are stacked along a
 * new first dim. */
extern const xgr_op xgr_op_loop;

/* The graph that has the node owns the bodies. */
typedef struct xgr_control_params {
  xgr_graph* bodies[2];
  uint32_t carried_count;
  const uint32_t* carried_inputs;
} xgr_control_params;

/* deferred(numbers..., tensors...): its body depends on the contents of the numbers, so a run builds it. The body has
 * the node's inputs and outputs. */
extern const xgr_op xgr_op_deferred;

typedef struct xgr_deferred_params {
  xgr_control_params control; /* All zeros. */
  uint32_t number_count;
  const xgr_shape* shapes; /* Of the outputs, as far as they are known at load. */

  /* Fills an empty graph, which may borrow the call's constants. `ordinal` counts the bodies that the instance has
   * built for this node. Several instances may call it at once. */
  xgr_status (*build)(const void* context, const xgr_call* call, uint32_t ordinal, xgr_graph* graph, xgr_error* error);
  const void* context;
} xgr_deferred_params;

#endif
