/* Appends to a graph without a check at every call, for decoders and rewrites that write several nodes in a row.
 * The first failure is kept in `status`; later calls do nothing and give XGR_NO_VALUE. */
#ifndef XGR_IR_EMITTER_H
#define XGR_IR_EMITTER_H

#include "ir/graph.h"

typedef struct xgr_emitter {
  xgr_graph* graph;
  xgr_error* error;
  xgr_status status;
} xgr_emitter;

/* Records a failure of the caller's own, unless there is one already. Yields XGR_NO_VALUE. */
#define xgr_emit_failure(emitter, failure, ...)                                                                 \
  ((emitter)->status == XGR_OK ? (void)((emitter)->status = xgr_fail((emitter)->error, (failure), __VA_ARGS__)) \
                               : (void)0,                                                                       \
   XGR_NO_VALUE)

/* A node with one output. */
xgr_value_id xgr_emit_node(xgr_emitter* emitter, const xgr_node_spec* spec);

/* A node with any number of outputs. */
void xgr_emit_outputs(xgr_emitter* emitter, const xgr_node_spec* spec, xgr_value_id* out_values);

#define XGR_INPUTS(...)                          \
  .inputs = (const xgr_value_id[]){__VA_ARGS__}, \
  .input_count = sizeof((const xgr_value_id[]){__VA_ARGS__}) / sizeof(xgr_value_id)

/* xgr_emit(e, &xgr_op_add, NULL, a, b) */
#define xgr_emit(emitter, op_, params_, ...) \
  xgr_emit_node((emitter), &(xgr_node_spec){.op = (op_), .params = (params_), XGR_INPUTS(__VA_ARGS__)})

/* The same, with a result of the plain type `dtype_`. */
#define xgr_emit_as(emitter, dtype_, op_, params_, ...) \
  xgr_emit_node(                                        \
      (emitter),                                        \
      &(xgr_node_spec){                                 \
          .op = (op_), .params = (params_), XGR_INPUTS(__VA_ARGS__), .output_types = &(xgr_type){(dtype_), NULL}})

xgr_value_id xgr_emit_constant(xgr_emitter* emitter, const xgr_constant* constant);

/* Constants of rank 0. `dtype` must be real. */
xgr_value_id xgr_emit_int(xgr_emitter* emitter, xgr_dtype dtype, int64_t number);
xgr_value_id xgr_emit_real(xgr_emitter* emitter, xgr_dtype dtype, double number);

/* The value's type and shape, by value since the graph's arrays move. After a failure: a float32 of rank 0. */
xgr_array xgr_emitted(const xgr_emitter* emitter, xgr_value_id value);

#endif
