/* Shapes. While a graph is loaded a dim may be XGR_UNKNOWN; in a run every dim is known. The rank always is. */
#ifndef XGR_CORE_SHAPE_H
#define XGR_CORE_SHAPE_H

#include "core/limits.h"
#include "core/status.h"
#include "xgr/types.h"

#define XGR_UNKNOWN INT64_C(-1)

typedef struct xgr_shape {
  uint32_t rank;
  int64_t dims[XGR_MAX_RANK];
} xgr_shape;

/* Checks the rank and each dim against the limits. */
xgr_status xgr_shape_from_dims(const int64_t* dims, size_t rank, xgr_shape* out_shape, xgr_error* error);

bool xgr_shape_is_known(const xgr_shape* shape);

/* Dim for dim, with XGR_UNKNOWN equal only to itself. */
bool xgr_shapes_equal(const xgr_shape* a, const xgr_shape* b);

/* Whether they could be equal in some run. */
static inline bool xgr_dims_may_match(int64_t a, int64_t b) { return a == b || a == XGR_UNKNOWN || b == XGR_UNKNOWN; }
bool xgr_shapes_may_match(const xgr_shape* a, const xgr_shape* b);

/* The product of dims [begin, end): 0 if one is 0, else XGR_UNKNOWN if one is unknown. Saturates at INT64_MAX. */
int64_t xgr_shape_product(const xgr_shape* shape, uint32_t begin, uint32_t end);
static inline int64_t xgr_shape_count(const xgr_shape* shape) { return xgr_shape_product(shape, 0, shape->rank); }

/* The dim `back` places from the end, 1 being the innermost; 1 if the shape has no such dim. */
static inline int64_t xgr_shape_back(const xgr_shape* shape, uint32_t back) {
  return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

/* NumPy's broadcasting. Fails with XGR_INVALID_ARGUMENT, naming both shapes. `out_shape` may be `a` or `b`. */
xgr_status xgr_shape_broadcast(const xgr_shape* a, const xgr_shape* b, xgr_shape* out_shape, xgr_error* error);

/* Whether `order` holds each of 0 .. rank - 1 once. */
bool xgr_is_dim_order(const uint8_t* order, size_t rank);

/* A shape as "[1,?,384]". Use the result within one expression: xgr_shape_text(&shape).text */
typedef struct xgr_shape_string {
  char text[XGR_MAX_RANK * 21 + 3];
} xgr_shape_string;
xgr_shape_string xgr_shape_text(const xgr_shape* shape);

#endif
