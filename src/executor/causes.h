/* Finds what a failed node depends on. A trace is one byte of marks for each of a graph's values. */
#ifndef XGR_EXECUTOR_CAUSES_H
#define XGR_EXECUTOR_CAUSES_H

#include "ir/graph.h"

enum { XGR_SHAPE_MATTERS = 1U << 0, XGR_CONTENTS_MATTER = 1U << 1 };

/* These start a trace afresh, from what the node's shape function reads or from what its kernel can refuse. */
void xgr_trace_shapes(const xgr_graph* graph, const xgr_node* node, uint8_t* marks);
void xgr_trace_contents(const xgr_graph* graph, const xgr_node* node, uint8_t* marks);

/* A node that has gone past the end of a dim. */
typedef struct xgr_overrun {
  const xgr_node* node;
  int64_t position, capacity;
} xgr_overrun;

/* Whether the node has failed because a position in a cache is too large. That often shows first elsewhere, such as in
 * a table of rotations. `arrays` are the run's, and `has_run` says that all the node's inputs have their contents.
 * `marks` is the node's trace, and becomes that of the position if there is a node that has gone too far. */
bool xgr_find_full_cache(const xgr_graph* graph, const xgr_array* arrays, const xgr_node* node, bool has_run,
                         uint8_t* marks, xgr_overrun* out_overrun);

#endif
