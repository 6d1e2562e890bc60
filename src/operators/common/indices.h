/* What the operators that work along an axis, or with indices, have in common. */
#ifndef XGR_OPERATORS_COMMON_INDICES_H
#define XGR_OPERATORS_COMMON_INDICES_H

#include "core/elements.h"
#include "ir/kernel.h"

/* For an operator whose parameters start with an `axis`. */
static inline int64_t xgr_given_axis(const xgr_call* call) { return *(const int64_t*)call->params; }

/* The same as an index among the dims of input 0, once `infer` has checked it. */
static inline uint32_t xgr_call_axis(const xgr_call* call) {
  return xgr_axis_index(xgr_given_axis(call), call->inputs[0]->shape.rank);
}

/* For `infer`: these fail unless the array holds plain integers, or just one. `role` names it in the message. */
xgr_status xgr_require_indices(const xgr_array* array, const char* role, xgr_error* error);
xgr_status xgr_require_one_index(const xgr_array* array, const char* role, xgr_error* error);

/* Reads all of a dense array of indices into a dim, and fails at the first that is outside it. If `wraps`, a negative
 * one counts from the end. */
xgr_status xgr_load_indices(const xgr_array* indices, int64_t dim, bool wraps, int64_t* out, xgr_error* error);

/* An element of any real type, exactly. */
typedef union xgr_number {
  double real;
  int64_t integer;
  uint64_t bits; /* The integer, for arithmetic that wraps. */
} xgr_number;

static inline bool xgr_holds_integers(const xgr_array* array) {
  return array->quantization == NULL && !xgr_dtype_is_float(array->dtype);
}

/* As in core/elements.h, with the member that `integers` picks. */
void xgr_load_numbers(const xgr_array* array, bool integers, int64_t offset, int64_t stride, size_t count,
                      xgr_number* out);
void xgr_store_numbers(const xgr_array* array, bool integers, int64_t offset, int64_t stride, size_t count,
                       const xgr_number* values);

#endif
