/* where: a's element where the condition holds, and b's elsewhere. */
#include "operators/elementwise.h"
#include "operators/operators.h"

#define ROW_FUNCTION(function, type)                                                   \
  static bool function(size_t count, const void* const* in, void* out, double alpha) { \
    typedef type number;                                                               \
    const number* conditions = in[0];                                                  \
    const number* as = in[1];                                                          \
    const number* bs = in[2];                                                          \
    (void)alpha;                                                                       \
    XGR_INDEPENDENT for (size_t i = 0; i < count; i++) {                               \
      const number a = as[i];                                                          \
      const number b = bs[i];                                                          \
      ((number*)out)[i] = conditions[i] != 0 ? a : b;                                  \
    }                                                                                  \
    return true;                                                                       \
  }

ROW_FUNCTION(choose_floats, float)
ROW_FUNCTION(choose_doubles, double)
ROW_FUNCTION(choose_ints, int64_t)

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_default_type(call->outputs[0], xgr_array_type(call->inputs[1]));
  return xgr_infer_elementwise(call, error);
}

static const xgr_elementwise choice = {choose_floats, choose_doubles, choose_ints, XGR_ELEMENTWISE_INTEGERS, -1};

const xgr_op xgr_op_where = {
    .name = "where",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    .variant = &choice,
    .infer = infer,
    .plain = &xgr_elementwise_kernel,
};
