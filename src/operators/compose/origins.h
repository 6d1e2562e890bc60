/* Symbolic dims: tells that two dims are equal in every run, although neither is known at load. */
#ifndef XGR_OPERATORS_COMPOSE_ORIGINS_H
#define XGR_OPERATORS_COMPOSE_ORIGINS_H

#include "ir/graph.h"

/* Names a dim by where it comes from. Dims with equal origins are equal in every run; others may be too. */
typedef struct xgr_origin {
  xgr_value_id value; /* XGR_NO_VALUE: the dim is `number`. */
  int64_t number;     /* Else the axis of `value`, or XGR_CONTENTS. */
} xgr_origin;

enum { XGR_CONTENTS = -1 };

/* `back` counts from the innermost dim, which is 1. It looks only a bounded way up the graph. */
xgr_origin xgr_origin_of(const xgr_graph* graph, xgr_value_id value, uint32_t back);

/* The same for a dim that is the contents of a size input. */
xgr_origin xgr_origin_of_size(const xgr_graph* graph, xgr_value_id size);

static inline bool xgr_origins_equal(xgr_origin a, xgr_origin b) { return a.value == b.value && a.number == b.number; }

#endif
