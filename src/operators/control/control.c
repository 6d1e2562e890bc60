#include "operators/control/control.h"

#include "ir/kernel.h"

static const xgr_array* body_output(const xgr_graph* body, size_t index) {
  return xgr_graph_array(body, body->outputs.items[index].value);
}

static xgr_status infer_if(const xgr_call* call, xgr_error* error) {
  const xgr_control_params* params = call->params;
  if (call->inputs[0]->dtype != XGR_BOOL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the condition is %s, not bool",
                    xgr_dtype_name(call->inputs[0]->dtype));
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array* a = body_output(params->bodies[0], i);
    const xgr_array* b = body_output(params->bodies[1], i);
    if (a->dtype != b->dtype || a->shape.rank != b->shape.rank) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "its branches give %s%s and %s%s", xgr_dtype_name(a->dtype),
                      xgr_shape_text(&a->shape).text, xgr_dtype_name(b->dtype), xgr_shape_text(&b->shape).text);
    }
    XGR_TRY(xgr_require_type(call->outputs[i], xgr_array_type(a), error));
    call->outputs[i]->shape = a->shape;
    for (uint32_t d = 0; d < a->shape.rank; d++) {
      call->outputs[i]->shape.dims[d] = a->shape.dims[d] == b->shape.dims[d] ? a->shape.dims[d] : XGR_UNKNOWN;
    }
  }
  return XGR_OK;
}

static xgr_status infer_loop(const xgr_call* call, xgr_error* error) {
  const xgr_control_params* params = call->params;
  if (body_output(params->bodies[0], 0)->dtype != XGR_BOOL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the condition is not a bool");
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array* each = body_output(params->bodies[0], 1 + i);
    const uint32_t stacked = i >= params->carried_count;
    if (each->shape.rank + stacked > XGR_MAX_RANK) {
      return xgr_fail(error, XGR_LIMIT_EXCEEDED, "a stacked output has a rank over the limit of %d", XGR_MAX_RANK);
    }
    XGR_TRY(xgr_require_type(call->outputs[i], xgr_array_type(each), error));
    call->outputs[i]->shape = (xgr_shape){each->shape.rank + stacked, {XGR_UNKNOWN}};
    for (uint32_t d = 0; d < each->shape.rank; d++) {
      call->outputs[i]->shape.dims[d + stacked] = each->shape.dims[d];
    }
  }
  return XGR_OK;
}

static xgr_status infer_deferred(const xgr_call* call, xgr_error* error) {
  (void)error;
  for (uint32_t i = 0; i < call->output_count; i++) {
    call->outputs[i]->shape = ((const xgr_deferred_params*)call->params)->shapes[i];
  }
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "control"};

#define CONTROL(name_, params_type, infer_)                                                           \
  {                                                                                                   \
    .name = (name_), .min_inputs = 1, .max_inputs = XGR_MAX_NODE_ARITY,                               \
    .flags = XGR_OP_CONTROL | XGR_OP_OPAQUE | XGR_OP_READS_SIZES, .params_size = sizeof(params_type), \
    .infer = (infer_), .plain = &kernel                                                               \
  }

const xgr_op xgr_op_if = CONTROL("if", xgr_control_params, infer_if);
const xgr_op xgr_op_loop = CONTROL("loop", xgr_control_params, infer_loop);
const xgr_op xgr_op_deferred = CONTROL("deferred", xgr_deferred_params, infer_deferred);
