/* Finds the small integers that a weight is computed from, and stores them with their scales in its place. */
#ifndef XGR_PLANNING_REWRITE_AFFINE_WEIGHTS_H
#define XGR_PLANNING_REWRITE_AFFINE_WEIGHTS_H

#include "planning/rewrite/rewriter.h"

/* Goes back through the nodes that keep the numbers and their order: reshapes, and casts to a type that holds them. */
xgr_value_id xgr_strip_exact_steps(const xgr_rewriter* rewriter, xgr_value_id value);

/* `weight` is a constant expression whose elements, in order, are [outputs][depth], or [depth][outputs] if it is
 * `input_major`. If it is (levels - zeros) * scales + offsets, or any part of that, this gives a constant
 * [outputs, depth] in the affine format. Otherwise it gives XGR_NO_VALUE. */
xgr_value_id xgr_emit_affine_weight(xgr_rewriter* rewriter, xgr_value_id weight, size_t outputs, size_t depth,
                                    bool input_major);

#endif
