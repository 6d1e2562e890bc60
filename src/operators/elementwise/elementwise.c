#include "operators/elementwise/elementwise.h"

#include "operators/common/row_loop.h"
#include "operators/operators.h"

static bool holds_reals(const xgr_array* array) {
  return xgr_dtype_is_float(array->dtype) || array->quantization != NULL;
}

xgr_status xgr_infer_elementwise(const xgr_call* call, xgr_error* error) {
  const xgr_elementwise* variant = call->op->variant;
  const xgr_array* first = call->inputs[0];
  xgr_array* output = call->outputs[0];
  const bool keeps_type = first->quantization != NULL
                              ? first->quantization->kind == XGR_QUANTIZED_PER_TENSOR
                              : holds_reals(first) || (variant->flags & XGR_ELEMENTWISE_INTEGERS) != 0;
  if ((variant->flags & XGR_ELEMENTWISE_TESTS) != 0) {
    xgr_default_type(output, (xgr_type){XGR_BOOL, NULL});
  }
  xgr_default_type(output, keeps_type ? xgr_array_type(first) : (xgr_type){XGR_FLOAT32, NULL});
  output->shape = first->shape;
  for (uint32_t i = 0; i < call->input_count; i++) {
    if ((variant->flags & XGR_ELEMENTWISE_NO_REALS) != 0 && (holds_reals(call->inputs[i]) || holds_reals(output))) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "it takes only integers and bools");
    }
    XGR_TRY(xgr_shape_broadcast(&output->shape, &call->inputs[i]->shape, &output->shape, error));
  }
  return xgr_require_real(call, error);
}

bool xgr_is_elementwise(const xgr_op* op) { return op->plain == &xgr_elementwise_kernel || op == &xgr_op_convert; }

xgr_dtype xgr_elementwise_type(const xgr_call* call) {
  const xgr_elementwise* variant = call->op->variant;
  xgr_dtype type = (variant->flags & XGR_ELEMENTWISE_INTEGERS) != 0 ? XGR_INT64 : XGR_FLOAT32;
  for (uint32_t k = 0; k <= call->input_count; k++) {
    const xgr_array* operand = k < call->input_count ? call->inputs[k] : call->outputs[0];
    if (operand->dtype == XGR_FLOAT64) {
      return XGR_FLOAT64;
    }
    type = holds_reals(operand) ? XGR_FLOAT32 : type;
  }
  return type;
}

xgr_row_function* xgr_elementwise_function(const xgr_call* call, xgr_dtype type, double* out_alpha) {
  const xgr_elementwise* variant = call->op->variant;
  *out_alpha = (variant->flags & XGR_ELEMENTWISE_ALPHA) != 0 ? ((const xgr_unary_params*)call->params)->alpha : 0;
  if ((variant->flags & XGR_ELEMENTWISE_IDENTITY) != 0) {
    return NULL;
  }
  return type == XGR_FLOAT32 ? variant->floats : type == XGR_FLOAT64 ? variant->doubles : variant->ints;
}

static int64_t saturate(double bound) {
  return bound >= 0x1p63 ? INT64_MAX : bound > -0x1p63 ? (int64_t)bound : INT64_MIN;
}

#define CLAMPED(x, low, high) (((x) < (low) ? (low) : (x)) > (high) ? (high) : (x) < (low) ? (low) : (x))
XGR_DEFINE_SCALAR_FUNCTION(clamp_floats, float, 1, false, CLAMPED(a, (float)alpha, (float)beta))
XGR_DEFINE_SCALAR_FUNCTION(clamp_doubles, double, 1, false, CLAMPED(a, alpha, beta))
XGR_DEFINE_SCALAR_FUNCTION(clamp_ints, int64_t, 1, false, CLAMPED(a, saturate(alpha), saturate(beta)))

xgr_row_function* xgr_clamp_function(xgr_dtype type) {
  return type == XGR_FLOAT32 ? clamp_floats : type == XGR_FLOAT64 ? clamp_doubles : clamp_ints;
}

/* The shortest of row programs: loads, the function, and a clamp. */
static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_dtype type = xgr_elementwise_type(call);
  xgr_row_formula formula = {.rank = call->outputs[0]->shape.rank, .source_count = call->input_count};
  xgr_row_instruction code[XGR_ROW_ARITY + 2];
  uint8_t count = 0;
  for (; count < call->input_count; count++) {
    formula.maps[count] = xgr_broadcast_map(formula.rank, call->inputs[count]->shape.rank);
    code[count] = (xgr_row_instruction){.opcode = XGR_ROW_LOAD, .type = type, .index = count};
  }
  code[count] =
      (xgr_row_instruction){.opcode = XGR_ROW_MAP, .type = type, .operand_count = count, .operands = {0, 1, 2}};
  code[count].function = xgr_elementwise_function(call, type, &code[count].alpha);
  count += code[count].function != NULL;
  if (!xgr_range_is_full(call->range)) {
    code[count] = xgr_row_clamp(xgr_clamp_function(type), type, count - 1, call->range.min, call->range.max);
    count++;
  }
  formula.program = xgr_row_program_make(code, count, step->context->cpu);
  return xgr_run_row_formula(step, &formula, error);
}

const xgr_kernel xgr_elementwise_kernel = {
    .name = "elementwise",
    .strided_inputs = XGR_ALL_INPUTS,
    .in_place_inputs = XGR_ALL_INPUTS,
    .execute = execute,
};
