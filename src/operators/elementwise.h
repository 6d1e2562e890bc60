/* The one loop behind every elementwise operator: it broadcasts, follows strides, and converts types a chunk at a time.
 * It computes in double if a tensor is float64, else in float if one holds real numbers, else in int64. */
#ifndef XGR_OPERATORS_ELEMENTWISE_H
#define XGR_OPERATORS_ELEMENTWISE_H

#include "operators/xnnpack.h"

/* out[i] = f(in[0][i], in[1][i], ...). `out` may be one of the inputs. False: an integer was divided by zero. */
typedef bool xgr_row_function(size_t count, const void* const* in, void* out, double alpha);

enum {
  XGR_ELEMENTWISE_INTEGERS = 1U << 0, /* Integers stay integers. Otherwise they give float32. */
  XGR_ELEMENTWISE_ALPHA = 1U << 1,    /* Its parameters are xgr_unary_params. */
  XGR_ELEMENTWISE_TESTS = 1U << 2,    /* Its result is a bool. */
  XGR_ELEMENTWISE_NO_REALS = 1U << 3
};

/* An elementwise operator's `variant`. */
typedef struct xgr_elementwise {
  xgr_row_function* floats;
  xgr_row_function* doubles;
  xgr_row_function* ints;
  uint32_t flags;
  int xnn_operator; /* Of XNNPACK's enum for the arity, or -1. */
} xgr_elementwise;

xgr_status xgr_infer_elementwise(const xgr_call* call, xgr_error* error);
extern const xgr_kernel xgr_elementwise_kernel;

/* Declines all but floats of one type, and 8-bit numbers of one type that are quantised per tensor. */
const char* xgr_xnn_declines_elementwise(const xgr_call* call, xgr_cpu_features cpu);

/* Before a loop whose iterations are independent although its pointers may be equal. */
#if defined(__clang__)
#define XGR_INDEPENDENT
#else
#define XGR_INDEPENDENT _Pragma("GCC ivdep")
#endif

#endif
