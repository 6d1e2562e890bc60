/* Runs plain kernels at load, within an allowance of memory and work. */
#ifndef XGR_PLANNING_REWRITE_EVALUATE_H
#define XGR_PLANNING_REWRITE_EVALUATE_H

#include "planning/rewrite/rewriter.h"

/* Whether the call depends on nothing but constants and known dims, and fits the allowance, which it then uses up. */
bool xgr_may_evaluate(xgr_graph* graph, const xgr_call* call);

/* Whether the output is the input's bytes from their start, in their order. */
bool xgr_is_alias(const xgr_call* call);

/* The outputs have their memory. */
xgr_status xgr_evaluate(const xgr_call* call, xgr_allocator allocator, xgr_error* error);

/* Whether a few nodes make the value from constants. If so it adds to `key` what tells it from other such values. */
bool xgr_describe_constant_expression(const xgr_graph* graph, xgr_value_id value, xgr_digest* key);

/* Contents that the graph does not keep. Free the block with xgr_block_discard. */
typedef struct xgr_temporary {
  xgr_array array;
  xgr_block block;
} xgr_temporary;

/* Computes such a value, and frees what lies on the way to it. False if it may not, or if the emitter has failed. */
bool xgr_evaluate_expression(xgr_rewriter* rewriter, xgr_value_id value, xgr_temporary* out);

/* Tells the listener that its constants have been read. */
void xgr_report_expression(const xgr_rewriter* rewriter, xgr_value_id value);

#endif
