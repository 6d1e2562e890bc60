#include "operators/user/user.h"

#include "core/elements.h"

static xgr_operator_argument number_operand(xgr_operator_argument_kind kind, const xgr_array* number) {
  return (xgr_operator_argument){.kind = kind,
                                 .integer = kind != XGR_ARGUMENT_FLOAT ? xgr_load_int(number, 0) : 0,
                                 .real = xgr_load_double(number, 0)};
}

static xgr_operator_argument present(const xgr_call* call, const xgr_user_operand* operand, bool is_for_kernel,
                                     const xgr_operator_argument* all) {
  if (operand->kind == XGR_ARGUMENT_NONE) {
    return (xgr_operator_argument){0};
  }
  if (operand->kind == XGR_ARGUMENT_LIST) {
    return (xgr_operator_argument){.kind = XGR_ARGUMENT_LIST, .items = all + operand->index, .count = operand->count};
  }
  const xgr_array* input = call->inputs[operand->index];
  const size_t size = xgr_array_size(input);
  if (operand->kind == XGR_ARGUMENT_STRING) {
    return (xgr_operator_argument){.kind = XGR_ARGUMENT_STRING, .text = size > 0 ? input->data : "", .count = size};
  }
  if (operand->kind != XGR_ARGUMENT_TENSOR) {
    return number_operand(operand->kind, input);
  }
  const void* data = is_for_kernel || xgr_op_is_sized_by(call->op, operand->index) ? input->data : NULL;
  return (xgr_operator_argument){.kind = XGR_ARGUMENT_TENSOR,
                                 .tensor = {input->dtype, input->shape.rank, input->shape.dims, NULL, data, size}};
}

static xgr_status call_user(const xgr_call* call, bool is_for_kernel, xgr_error* error) {
  const xgr_user_params* params = call->params;
  xgr_operator_argument operands[XGR_MAX_USER_OPERANDS];
  xgr_operator_output outputs[XGR_MAX_USER_OPERANDS];
  for (uint32_t i = 0; i < params->operand_count; i++) {
    operands[i] = present(call, &params->operands[i], is_for_kernel, operands);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    xgr_array* output = call->outputs[i];
    outputs[i] = (xgr_operator_output){output->dtype, output->shape.rank, output->shape.dims,
                                       is_for_kernel ? output->data : NULL, is_for_kernel ? xgr_array_size(output) : 0};
  }
  const xgr_operator* registered = params->registered;
  const xgr_operator_call given = {sizeof given, registered->context, operands, params->argument_count,
                                   outputs,      call->output_count};
  xgr_error theirs;
  theirs.message[0] = '\0';
  const xgr_status status = (is_for_kernel ? registered->kernel : registered->shape)(&given, &theirs);
  if (status != XGR_OK && theirs.message[0] == '\0') {
    return xgr_fail(error, status, "its %s failed: %s", is_for_kernel ? "kernel" : "shape function",
                    xgr_status_name(status));
  }
  return status == XGR_OK ? XGR_OK : xgr_fail(error, status, "%.*s", XGR_ERROR_SIZE - 1, theirs.message);
}

xgr_status xgr_call_user_kernel(const xgr_call* call, xgr_error* error) { return call_user(call, true, error); }

/* Always so in a run. */
static bool arguments_are_known(const xgr_call* call) {
  bool are = true;
  for (uint32_t i = 0; are && i < call->input_count; i++) {
    const xgr_array* input = call->inputs[i];
    are = xgr_shape_is_known(&input->shape) &&
          (!xgr_op_is_sized_by(call->op, i) || input->data != NULL || xgr_array_count(input) == 0);
  }
  return are;
}

static const xgr_shape* expected_shape(const xgr_call* call, uint32_t output) {
  const xgr_user_params* params = call->params;
  return output < params->out_count ? &params->out_shapes[output]
                                    : &call->inputs[params->changed_inputs[output - params->out_count]]->shape;
}

static xgr_status check_shape(const xgr_call* call, uint32_t output, xgr_error* error) {
  const xgr_shape* given = &call->outputs[output]->shape;
  const xgr_shape* expected = expected_shape(call, output);
  for (uint32_t d = 0; d < given->rank; d++) {
    if (given->dims[d] < 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "its shape function gives dim %u of output %u no size", d, output);
    }
  }
  return xgr_shapes_may_match(given, expected)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "its shape function makes output %u %s, but it must be %s", output,
                        xgr_shape_text(given).text, xgr_shape_text(expected).text);
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_user_params* params = call->params;
  for (uint32_t i = 0; i < call->output_count; i++) {
    call->outputs[i]->shape = *expected_shape(call, i);
  }
  if (params->registered->shape == NULL || !arguments_are_known(call)) {
    return XGR_OK;
  }
  XGR_TRY(call_user(call, false, error));
  for (uint32_t i = 0; i < call->output_count; i++) {
    XGR_TRY(check_shape(call, i, error));
  }
  return XGR_OK;
}

xgr_op xgr_user_op(const xgr_operator* registered, uint32_t first_size_input) {
  return (xgr_op){.name = registered->name,
                  .max_inputs = XGR_MAX_USER_OPERANDS,
                  .first_size_input = (uint16_t)first_size_input,
                  .flags = XGR_OP_OPAQUE | XGR_OP_READS_SIZES,
                  .params_size = sizeof(xgr_user_params),
                  .infer = infer};
}

bool xgr_op_is_users(const xgr_op* op) { return op->infer == infer; }
