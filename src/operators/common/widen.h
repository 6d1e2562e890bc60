/* Lets a plain kernel compute on doubles, whatever the node's types: its inputs are widened into scratch, and its
 * result is narrowed from there. */
#ifndef XGR_OPERATORS_COMMON_WIDEN_H
#define XGR_OPERATORS_COMMON_WIDEN_H

#include "ir/kernel.h"

enum { XGR_WIDE_INPUTS = 3 };

/* What a kernel wants in scratch. It must ask for the same in `reshape` and in `execute`. */
typedef struct xgr_widening {
  uint32_t inputs;   /* Bit i: all of input i, which is dense, if it is given. */
  bool output;       /* Room for all of output 0. */
  bool integers;     /* Those hold int64_t instead of double, and the node's range is not applied. */
  size_t row_length; /* Doubles for each thread's own use. */
} xgr_widening;

typedef struct xgr_wide {
  const xgr_call* call;
  xgr_widening widening;
  void* inputs[XGR_WIDE_INPUTS]; /* NULL if not asked for, or not given. */
  void* output;
  double* rows;
} xgr_wide;

/* For `infer`: gives output 0 the default type of operators that compute, and checks that every operand is real. */
xgr_status xgr_infer_real_result(const xgr_call* call, xgr_error* error);

/* Whether every input and output is an integer or a bool, and none is quantised. */
bool xgr_call_is_integral(const xgr_call* call);

/* For `reshape`: sets the size of the scratch. */
xgr_status xgr_widen_reserve(xgr_invocation* step, xgr_widening widening, xgr_error* error);

/* For `execute`: fills the inputs. The output and the rows hold nothing yet. */
xgr_wide xgr_widen(const xgr_invocation* step, xgr_widening widening);

/* Clamps `wide->output` to the node's range, and stores it in output 0. */
void xgr_narrow(const xgr_invocation* step, const xgr_wide* wide);

static inline double* xgr_wide_row(const xgr_wide* wide, size_t thread) {
  return wide->rows + thread * wide->widening.row_length;
}

/* These loops over contiguous doubles are written so that they vectorise. */

static inline void xgr_wide_fill(double* values, double value, size_t count) {
  for (size_t i = 0; i < count; i++) {
    values[i] = value;
  }
}

static inline void xgr_wide_add_scaled(double* restrict totals, const double* restrict values, double scale,
                                       size_t count) {
  for (size_t i = 0; i < count; i++) {
    totals[i] += values[i] * scale;
  }
}

static inline void xgr_wide_divide(double* values, double divisor, size_t count) {
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    values[i] /= divisor;
  }
}

double xgr_wide_sum(const double* values, size_t count);
double xgr_wide_dot(const double* a, const double* b, size_t count);

#endif
