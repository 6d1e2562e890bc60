/* What a graph may rightly give. The reference runs each node by its plain kernel, with no plan and no executor.
 *
 * The error model is that of backward analysis: an operator that rounds gives nearly the right result for nearly the
 * right operands, and every other one is exact. The reference runs again and again with such errors drawn at random,
 * and an element is accepted if it is within the range that it has had, widened by that range's width on either side.
 * So the tolerance is nothing after moves and comparisons, a few roundings after a well-conditioned formula, and large
 * only where the graph itself magnifies rounding. reference.c has the sizes of the errors. */
#ifndef XGR_TESTS_SUPPORT_RANDOM_REFERENCE_H
#define XGR_TESTS_SUPPORT_RANDOM_REFERENCE_H

#include "ir/graph.h"

typedef struct xgr_reference xgr_reference;

typedef enum xgr_verdict {
  XGR_DEFINED,
  XGR_REFUSED, /* Some operator refuses its operands. */
  /* A sum could overflow in one order and not in another, a float16 overflows that may be kept in float32, or a number
   * is converted that does not fit. */
  XGR_UNDEFINED
} xgr_verdict;

/* Runs the graph without errors. All the arguments are borrowed. */
xgr_reference* xgr_reference_create(const xgr_graph* graph, const xgr_tensor* inputs, const xgr_block* states);
void xgr_reference_destroy(xgr_reference* reference);

xgr_verdict xgr_reference_verdict(const xgr_reference* reference);

/* Whether `got` may be the graph's result with this index, as in xgr_graph_result. If not, `why` tells where it
 * strays. The verdict must be XGR_DEFINED. */
bool xgr_reference_admits(xgr_reference* reference, size_t result, const xgr_array* got, xgr_error* why);

#endif
