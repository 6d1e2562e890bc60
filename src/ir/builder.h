/* The public builder (xgr/graph.h), short of finding an operator by its name. */
#ifndef XGR_IR_BUILDER_H
#define XGR_IR_BUILDER_H

#include "ir/graph.h"

xgr_status xgr_graph_add_node_of(xgr_graph* graph, const xgr_op* op, const xgr_value_id* inputs, size_t input_count,
                                 const xgr_node_options* options, xgr_value_id* out_values, size_t output_count,
                                 xgr_error* error);

#endif
