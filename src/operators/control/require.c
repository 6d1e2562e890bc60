#include "operators/control/require.h"

#include <string.h>

#include "ir/kernel.h"
#include "operators/common/copy.h"

enum { X, CONDITION };

typedef struct requirement {
  const char* message;
} requirement;

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  if (call->inputs[CONDITION]->dtype != XGR_BOOL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the condition is not a bool");
  }
  call->outputs[0]->shape = call->inputs[X]->shape;
  return xgr_keep_movable_type(call->inputs[X], call->outputs[0], error);
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_array* condition = step->call.inputs[CONDITION];
  if (xgr_array_count(condition) > 0 && memchr(condition->data, 0, xgr_array_size(condition)) != NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s", ((const requirement*)step->call.params)->message);
  }
  xgr_copy(step->context->pool, step->call.inputs[X], step->call.outputs[0]);
  return XGR_OK;
}

static const xgr_op require = {
    .name = "require",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    .flags = XGR_OP_OPAQUE,
    .params_size = sizeof(requirement),
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "require", .strided_inputs = 1U << X, .execute = execute},
};

xgr_value_id xgr_emit_required(xgr_emitter* emitter, xgr_value_id x, xgr_value_id condition, const char* message) {
  return xgr_emit(emitter, &require, &(requirement){message}, x, condition);
}
