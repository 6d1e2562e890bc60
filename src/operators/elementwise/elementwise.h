/* What the elementwise operators share. They broadcast, and compute in double if a tensor is float64, else in float if
 * one holds real numbers, else in int64. */
#ifndef XGR_OPERATORS_ELEMENTWISE_ELEMENTWISE_H
#define XGR_OPERATORS_ELEMENTWISE_ELEMENTWISE_H

#include "ir/kernel.h"
#include "kernels/rows/function.h"

enum {
  XGR_ELEMENTWISE_INTEGERS = 1U << 0, /* Integers stay integers. Otherwise they give float32. */
  XGR_ELEMENTWISE_ALPHA = 1U << 1,    /* Its parameters are xgr_unary_params. */
  XGR_ELEMENTWISE_TESTS = 1U << 2,    /* Its result is a bool. */
  XGR_ELEMENTWISE_NO_REALS = 1U << 3,
  XGR_ELEMENTWISE_IDENTITY = 1U << 4 /* Its range and its output's type do all the work. */
};

/* An elementwise operator's `variant`. */
typedef struct xgr_elementwise {
  xgr_row_function* floats;
  xgr_row_function* doubles;
  xgr_row_function* ints;
  uint32_t flags;
} xgr_elementwise;

xgr_status xgr_infer_elementwise(const xgr_call* call, xgr_error* error);
extern const xgr_kernel xgr_elementwise_kernel;

bool xgr_is_elementwise(const xgr_op* op);

/* The type that a call computes in. */
xgr_dtype xgr_elementwise_type(const xgr_call* call);

/* The plain function of a call in that type, and its parameter. NULL for an identity. */
xgr_row_function* xgr_elementwise_function(const xgr_call* call, xgr_dtype type, double* out_alpha);

/* The plain function that keeps numbers of that type between alpha and beta. */
xgr_row_function* xgr_clamp_function(xgr_dtype type);

#endif
