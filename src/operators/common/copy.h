/* Copies between arrays of any strides. */
#ifndef XGR_OPERATORS_COMMON_COPY_H
#define XGR_OPERATORS_COMMON_COPY_H

#include "core/parallel/parallel.h"
#include "ir/op.h"

/* `from` broadcasts to the shape of `to`, has the same element size, and does not overlap it. */
void xgr_copy(pthreadpool_t pool, const xgr_array* from, const xgr_array* to);

/* The part of `array` that is `length` long from `start` along `axis`. */
xgr_array xgr_array_part(const xgr_array* array, uint32_t axis, int64_t start, int64_t length);

/* For the `infer` of an operator that only moves elements: each must be whole bytes that mean the same anywhere. */
xgr_status xgr_keep_movable_type(const xgr_array* input, xgr_array* output, xgr_error* error);

#endif
