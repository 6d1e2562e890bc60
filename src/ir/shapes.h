/* The shape environment: binds the dims of a run's inputs, and carries them through a graph.
 * It also declares the verifier (verifier.c). */
#ifndef XGR_IR_SHAPES_H
#define XGR_IR_SHAPES_H

#include "ir/graph.h"

/* An input as "input 1 (cache_position)". Use the result within one expression. */
typedef struct xgr_input_string {
  char text[96];
} xgr_input_string;
xgr_input_string xgr_input_text(const xgr_graph* graph, size_t input);

/* Checks each input's logical shape against its port: the rank, each dim's bounds, and that dims with one name agree.
 * `symbols` has room for the graph's symbols, and keeps their values between calls for one run: start with input 0. */
xgr_status xgr_bind_input_shape(const xgr_graph* graph, size_t input, const xgr_shape* shape, int64_t* symbols,
                                xgr_error* error);

/* Runs every node's `infer` from these input shapes, which are in memory order and may have unknown dims, and gives the
 * outputs' shapes. It ignores the ports' bounds, leaves the graph alone, and allocates. */
xgr_status xgr_graph_infer_shapes(const xgr_graph* graph, const xgr_shape* inputs, xgr_shape* out_outputs,
                                  xgr_error* error);

/* Checks the whole graph from scratch: ids, order, arity, types and shapes. */
xgr_status xgr_graph_verify(const xgr_graph* graph, xgr_error* error);

#endif
