/* What rules that recognise patterns share. */
#ifndef XGR_PLANNING_REWRITE_MATCH_H
#define XGR_PLANNING_REWRITE_MATCH_H

#include "operators/compose/compose.h"
#include "operators/compose/origins.h"
#include "planning/rewrite/rewriter.h"

/* The node that makes `value`, if it is of `op` and clamps nothing. */
bool xgr_match(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_node* out_node);

/* A constant whose elements are all one number, seen through any `expand`. */
bool xgr_match_number(const xgr_rewriter* rewriter, xgr_value_id value, double* out_number);

/* `value` is op(x, number), or op(number, x) if `op` commutes, and has x's rank. x is float32. */
bool xgr_match_with_number(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_value_id* out_x,
                           double* out_number);

/* Takes multiplications and divisions by numbers off `value`, and multiplies `*factor` by them. */
xgr_value_id xgr_strip_factors(const xgr_rewriter* rewriter, xgr_value_id value, double* factor);

/* Whether a reduction is over the last dim alone, and keeps it. */
bool xgr_reduces_last_dim(const xgr_rewriter* rewriter, const xgr_node* node);

static inline bool xgr_keeps_element_order(const xgr_op* op) {
  return op == &xgr_op_reshape || op == &xgr_op_squeeze || op == &xgr_op_unsqueeze || op == &xgr_op_copy;
}

static inline bool xgr_is_float32(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_rewriter_array(rewriter, value)->dtype == XGR_FLOAT32;
}
static inline bool xgr_is_float32_or_half(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_is_float32(rewriter, value) || xgr_dtype_is_half(xgr_rewriter_array(rewriter, value)->dtype);
}
static inline uint32_t xgr_rank_of(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_rewriter_array(rewriter, value)->shape.rank;
}

static inline bool xgr_same_dim(const xgr_rewriter* rewriter, xgr_value_id a, uint32_t a_back, xgr_value_id b,
                                uint32_t b_back) {
  const xgr_graph* graph = rewriter->emitter.graph;
  return xgr_origins_equal(xgr_origin_of(graph, a, a_back), xgr_origin_of(graph, b, b_back));
}

/* The view that makes `value`, if it shows every element of its input as the same number. */
bool xgr_match_whole_view(const xgr_rewriter* rewriter, xgr_value_id value, xgr_node* out_view);

enum { XGR_MOST_WHOLE_VIEWS = 12 /* That a rule looks through. */ };

/* Emits the view `like` again with another input 0, and with the type that follows from it. */
xgr_value_id xgr_emit_on(xgr_rewriter* rewriter, const xgr_node* like, xgr_value_id input);

/* A new constant of `like`'s type and shape. Returns its memory for the caller to fill, or NULL after a failure. */
void* xgr_emit_blank(xgr_emitter* emitter, const xgr_array* like, xgr_value_id* out_value);

/* A constant with the bytes and the type of `base`, in another shape. */
xgr_value_id xgr_emit_alias(xgr_emitter* emitter, xgr_value_id base, const xgr_shape* shape);

/* Whether a reshape can give it with no size input: no dim is 0, and at most one is unknown. */
bool xgr_is_literal_shape(const xgr_shape* shape);

/* The shape must be a literal one. */
xgr_value_id xgr_emit_with_shape(xgr_rewriter* rewriter, xgr_value_id x, const xgr_shape* shape);

/* Whether they are one value, or are made in the same way within a few nodes. For a rule that comes before equal nodes
 * have been merged. */
bool xgr_are_equal_values(const xgr_rewriter* rewriter, xgr_value_id a, xgr_value_id b);

#endif
