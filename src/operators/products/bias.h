/* The optional third input of linear and the convolutions. */
#ifndef XGR_OPERATORS_PRODUCTS_BIAS_H
#define XGR_OPERATORS_PRODUCTS_BIAS_H

#include "ir/op.h"

/* For `infer`: fails unless the bias is absent, or has one element for each of the filter's `channels`. */
static inline xgr_status xgr_check_bias(const xgr_call* call, int64_t channels, xgr_error* error) {
  const xgr_array* bias = xgr_call_input(call, 2);
  if (bias != NULL && (bias->shape.rank != 1 || !xgr_dims_may_match(bias->shape.dims[0], channels))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the bias %s needs one element for each output channel of %s",
                    xgr_shape_text(&bias->shape).text, xgr_shape_text(&call->inputs[1]->shape).text);
  }
  return XGR_OK;
}

#endif
