/* The frame that rewrite rules work in. A pass visits the nodes in order and rebuilds the list: a rule either leaves a
 * node alone, or emits what replaces it. Rules never change a node that is already in the list, so a node that they
 * make needless simply loses its readers, and goes with the dead code. A pass is linear in the graph's size. */
#ifndef XGR_PLANNING_REWRITE_REWRITER_H
#define XGR_PLANNING_REWRITE_REWRITER_H

#include "ir/emitter.h"
#include "planning/plan.h"

typedef struct xgr_rewriter {
  xgr_emitter emitter;
  const xgr_plan_options* options;
  const xgr_node* nodes; /* The list as the pass found it, for a rule that looks ahead. */
  size_t node_count;
  xgr_call_frame frame;
  xgr_table seen; /* For a rule's own use, empty at the start of each pass. */
  XGR_VECTOR(uint32_t) reader_counts;
  xgr_value_id* replacements;
} xgr_rewriter;

/* `node` is one of `nodes`, whose inputs have already been replaced. Returns true if it has replaced each of its
 * outputs. A failure goes into the emitter. */
typedef bool xgr_rule(xgr_rewriter* rewriter, const xgr_node* node);

/* Offers each node to the rules, a list that ends with NULL, until one takes it. After a failure the graph can only be
 * destroyed. */
xgr_status xgr_apply_rules(xgr_graph* graph, xgr_rule* const* rules, const xgr_plan_options* options, xgr_error* error);

/* Makes the readers of an output of the current node read `replacement`, which has its type and shape. Returns true. */
bool xgr_replace(xgr_rewriter* rewriter, xgr_value_id output, xgr_value_id replacement);

static inline const xgr_array* xgr_rewriter_array(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_graph_array(rewriter->emitter.graph, value);
}

/* Copies the node that makes `value`, if there is one and it is of `op`. A NULL `op` matches any. */
bool xgr_made_by(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_op* op, xgr_node* out_node);

/* How often a value's contents are read. It decides what pays, and no rule's result may depend on it. */
uint32_t xgr_reader_count(const xgr_rewriter* rewriter, xgr_value_id value);

static inline bool xgr_has_one_reader(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_reader_count(rewriter, value) <= 1;
}

/* Emits `like`, a changed copy of a node with one output, with the type of that output. */
xgr_value_id xgr_emit_like(xgr_rewriter* rewriter, const xgr_node* like);

/* Drops the nodes and values that no output or effect depends on, and numbers the remaining values afresh. */
xgr_status xgr_remove_dead_code(xgr_graph* graph, xgr_error* error);

#endif
