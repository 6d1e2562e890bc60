/* where: a's element where the condition holds, and b's elsewhere. */
#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"

XGR_DEFINE_SCALAR_FUNCTION(choose_floats, float, 3, false, a != 0 ? b : c)
XGR_DEFINE_SCALAR_FUNCTION(choose_doubles, double, 3, false, a != 0 ? b : c)
XGR_DEFINE_SCALAR_FUNCTION(choose_ints, int64_t, 3, false, a != 0 ? b : c)

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_default_type(call->outputs[0], xgr_array_type(call->inputs[1]));
  return xgr_infer_elementwise(call, error);
}

static const xgr_elementwise choice = {choose_floats, choose_doubles, choose_ints, XGR_ELEMENTWISE_INTEGERS};

const xgr_op xgr_op_where = {
    .name = "where",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    .variant = &choice,
    .infer = infer,
    .plain = &xgr_elementwise_kernel,
};
