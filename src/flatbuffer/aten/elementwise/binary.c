/* The elementwise operators on two or three operands, each of which is a tensor or a Scalar. */
#include "core/numbers.h"
#include "flatbuffer/aten/operands.h"

enum { IN_ORDER, REVERSED };

static xgr_value_id compute(xgr_emitter* emitter, xgr_dtype dtype, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  return xgr_emitted_is_complex(emitter, a) ? xgr_emit_complex_binary(emitter, op, a, b)
                                            : xgr_emit_as(emitter, dtype, op, NULL, a, b);
}

static xgr_value_id compute_in(xgr_aten* call, xgr_dtype operand_dtype) {
  const xgr_value_id a = xgr_aten_operand_as(call, 0, operand_dtype);
  const xgr_value_id b = xgr_aten_operand_as(call, 1, operand_dtype);
  return compute(call->emitter, xgr_aten_result_dtype(call), call->row->op, a, b);
}

static void translate_arithmetic(xgr_aten* call) {
  xgr_aten_return(call, compute_in(call, xgr_aten_result_dtype(call)));
}

static void translate_comparison(xgr_aten* call) {
  xgr_aten_return(call, compute_in(call, xgr_aten_common_dtype(call, 0, 1)));
}

static void translate_logical(xgr_aten* call) {
  const xgr_value_id a = xgr_aten_truths(call, 0);
  xgr_aten_return(call, xgr_emit(call->emitter, call->row->op, NULL, a, xgr_aten_truths(call, 1)));
}

/* In float64, as the power of 2 may be outside the range of the result's type. */
static void translate_ldexp(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id power = xgr_emit(emitter, &xgr_op_exp2, NULL, xgr_aten_operand_as(call, 1, XGR_FLOAT64));
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_multiply, NULL, power, x));
}

/* fmax and fmin, to which NaN is a missing value. */
static void translate_extreme_of_numbers(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id a = xgr_aten_operand_as(call, 0, xgr_aten_result_dtype(call));
  const xgr_value_id b = xgr_aten_operand_as(call, 1, xgr_aten_result_dtype(call));
  const xgr_value_id left = xgr_emit_choice(emitter, xgr_emit(emitter, &xgr_op_is_nan, NULL, a), b, a);
  const xgr_value_id right = xgr_emit_choice(emitter, xgr_emit(emitter, &xgr_op_is_nan, NULL, b), a, b);
  xgr_aten_return(call, xgr_emit(emitter, call->row->op, NULL, left, right));
}

/* a + alpha * b, or a - alpha * b. */
static void translate_sum(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const bool is_reversed = call->row->variant == REVERSED;
  const xgr_value_id a = xgr_aten_operand_as(call, is_reversed ? 1 : 0, dtype);
  xgr_value_id b = xgr_aten_operand_as(call, is_reversed ? 0 : 1, dtype);
  double alpha = 0;
  if (!xgr_aten_literal(call, xgr_aten_scalar(call, 2), &alpha) || alpha != 1) {
    b = compute(emitter, xgr_aten_working_dtype(dtype), &xgr_op_multiply, b, xgr_aten_operand_as(call, 2, dtype));
  }
  xgr_aten_return(call, compute(emitter, dtype, call->row->op, a, b));
}

static bool is_one_number(xgr_aten* call, uint32_t argument) {
  return xgr_emitted_rank(call->emitter, xgr_aten_operand(call, argument)) == 0;
}

/* In products and quotients alone, PyTorch does not round a second operand that is one number to a half type. */
static xgr_value_id scale(xgr_aten* call, const xgr_op* op) {
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const bool is_unrounded =
      is_one_number(call, 1) && xgr_emitted_dtype(call->emitter, xgr_aten_operand(call, 1)) != dtype;
  const xgr_value_id a = xgr_aten_operand_as(call, 0, dtype);
  const xgr_value_id b = xgr_aten_operand_as(call, 1, is_unrounded ? xgr_aten_working_dtype(dtype) : dtype);
  return compute(call->emitter, dtype, op, a, b);
}

static void translate_scaling(xgr_aten* call) { xgr_aten_return(call, scale(call, call->row->op)); }

/* A quotient of two tensors is rounded to its type before it is truncated, which matters for half types. */
static xgr_value_id truncated_quotient(xgr_aten* call) {
  return xgr_dtype_is_float(xgr_aten_result_dtype(call)) && !is_one_number(call, 1)
             ? xgr_emit(call->emitter, &xgr_op_trunc, NULL, scale(call, &xgr_op_divide))
             : scale(call, &xgr_op_trunc_divide);
}

static void translate_division_mode(xgr_aten* call) {
  if (xgr_aten_is_none(call, 2)) {
    xgr_aten_return(call, scale(call, &xgr_op_divide));
  } else if (xgr_aten_string_is(call, 2, "floor")) {
    xgr_aten_return(call, scale(call, &xgr_op_floor_divide));
  } else if (xgr_aten_string_is(call, 2, "trunc")) {
    xgr_aten_return(call, truncated_quotient(call));
  } else {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "rounding_mode must be None, 'floor' or 'trunc'");
  }
}

/* NULL if there is none. PyTorch takes the same shortcuts. */
static const xgr_op* function_for_power(double exponent) {
  static const struct {
    double exponent;
    const xgr_op* op;
  } functions[] = {
      {1, &xgr_op_copy}, {2, &xgr_op_square}, {0.5, &xgr_op_sqrt}, {-0.5, &xgr_op_rsqrt}, {-1, &xgr_op_reciprocal}};
  for (size_t i = 0; i < XGR_COUNT_OF(functions); i++) {
    if (functions[i].exponent == exponent) {
      return functions[i].op;
    }
  }
  return NULL;
}

static void translate_power(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const bool is_complex = xgr_dtype_is_complex(dtype);
  const double exponent = is_complex || xgr_dtype_is_float(dtype) ? xgr_aten_real(call, 1) : NAN;
  const xgr_op* function = function_for_power(exponent);
  if (function != NULL) {
    const xgr_value_id x = xgr_aten_operand_as(call, 0, dtype);
    xgr_aten_return(call,
                    is_complex ? xgr_emit_complex_unary(emitter, function, x) : xgr_emit(emitter, function, NULL, x));
  } else if (!is_complex && exponent == 3) {
    const xgr_value_id x = xgr_aten_operand_as(call, 0, dtype);
    const xgr_value_id square = xgr_emit_as(emitter, xgr_aten_working_dtype(dtype), &xgr_op_square, NULL, x);
    xgr_aten_return(call, compute(emitter, dtype, &xgr_op_multiply, square, x));
  } else {
    translate_arithmetic(call);
  }
}

static void return_choice(xgr_aten* call, uint32_t condition, uint32_t if_true, uint32_t if_false) {
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const xgr_value_id a = xgr_aten_operand_as(call, if_true, dtype);
  const xgr_value_id b = xgr_aten_operand_as(call, if_false, dtype);
  xgr_aten_return(call, xgr_emit_choice(call->emitter, xgr_aten_tensor(call, condition), a, b));
}

static void translate_where(xgr_aten* call) { return_choice(call, 0, 1, 2); }

static void translate_masked_fill(xgr_aten* call) { return_choice(call, 1, 2, 0); }

const xgr_aten_operator xgr_aten_binary_operators[] = {
    {"aten::add.out", translate_sum, &xgr_op_add, IN_ORDER},
    {"aten::add.Scalar_out", translate_sum, &xgr_op_add, IN_ORDER},
    {"aten::sub.out", translate_sum, &xgr_op_subtract, IN_ORDER},
    {"aten::sub.Scalar_out", translate_sum, &xgr_op_subtract, IN_ORDER},
    {"aten::rsub.Scalar_out", translate_sum, &xgr_op_subtract, REVERSED},
    {"aten::rsub.Tensor_out", translate_sum, &xgr_op_subtract, REVERSED},
    {"aten::div.out_mode", translate_division_mode, NULL, 0},
    {"aten::div.Scalar_mode_out", translate_division_mode, NULL, 0},
    {"aten::pow.Tensor_Scalar_out", translate_power, &xgr_op_pow, 0},
    {"aten::where.self_out", translate_where, NULL, 0},
    {"aten::masked_fill.Scalar_out", translate_masked_fill, NULL, 0},
    {"aten::masked_fill.Tensor_out", translate_masked_fill, NULL, 0},
    {"aten::mul.out", translate_scaling, &xgr_op_multiply, 0},
    {"aten::mul.Scalar_out", translate_scaling, &xgr_op_multiply, 0},
    {"aten::div.out", translate_scaling, &xgr_op_divide, 0},
    {"aten::div.Scalar_out", translate_scaling, &xgr_op_divide, 0},
    {"aten::floor_divide.out", translate_scaling, &xgr_op_floor_divide, 0},
    {"aten::floor_divide.Scalar_out", translate_scaling, &xgr_op_floor_divide, 0},
    {"aten::pow.Scalar_out", translate_arithmetic, &xgr_op_pow, 0},
    {"aten::pow.Tensor_Tensor_out", translate_arithmetic, &xgr_op_pow, 0},
    {"aten::atan2.out", translate_arithmetic, &xgr_op_atan2, 0},
    {"aten::hypot.out", translate_arithmetic, &xgr_op_hypot, 0},
    {"aten::maximum.out", translate_arithmetic, &xgr_op_maximum, 0},
    {"aten::minimum.out", translate_arithmetic, &xgr_op_minimum, 0},
    {"aten::fmax.out", translate_extreme_of_numbers, &xgr_op_maximum, 0},
    {"aten::fmin.out", translate_extreme_of_numbers, &xgr_op_minimum, 0},
    {"aten::copysign.out", translate_arithmetic, &xgr_op_copy_sign, 0},
    {"aten::copysign.Scalar_out", translate_arithmetic, &xgr_op_copy_sign, 0},
    {"aten::ldexp.out", translate_ldexp, NULL, 0},
    {"aten::fmod.Scalar_out", translate_arithmetic, &xgr_op_fmod, 0},
    {"aten::fmod.Tensor_out", translate_arithmetic, &xgr_op_fmod, 0},
    {"aten::remainder.Scalar_out", translate_arithmetic, &xgr_op_remainder, 0},
    {"aten::remainder.Tensor_out", translate_arithmetic, &xgr_op_remainder, 0},
    {"aten::bitwise_and.Scalar_out", translate_arithmetic, &xgr_op_bitwise_and, 0},
    {"aten::bitwise_and.Tensor_out", translate_arithmetic, &xgr_op_bitwise_and, 0},
    {"aten::bitwise_or.Scalar_out", translate_arithmetic, &xgr_op_bitwise_or, 0},
    {"aten::bitwise_or.Tensor_out", translate_arithmetic, &xgr_op_bitwise_or, 0},
    {"aten::bitwise_xor.Scalar_out", translate_arithmetic, &xgr_op_bitwise_xor, 0},
    {"aten::bitwise_xor.Tensor_out", translate_arithmetic, &xgr_op_bitwise_xor, 0},
    {"aten::remainder.Scalar_Tensor_out", translate_arithmetic, &xgr_op_remainder, 0},
    {"aten::bitwise_left_shift.Tensor_Scalar_out", translate_arithmetic, &xgr_op_shift_left, 0},
    {"aten::bitwise_left_shift.Tensor_out", translate_arithmetic, &xgr_op_shift_left, 0},
    {"aten::bitwise_right_shift.Tensor_Scalar_out", translate_arithmetic, &xgr_op_shift_right, 0},
    {"aten::bitwise_right_shift.Tensor_out", translate_arithmetic, &xgr_op_shift_right, 0},
    {"aten::eq.Scalar_out", translate_comparison, &xgr_op_equal, 0},
    {"aten::eq.Tensor_out", translate_comparison, &xgr_op_equal, 0},
    {"aten::ne.Scalar_out", translate_comparison, &xgr_op_not_equal, 0},
    {"aten::ne.Tensor_out", translate_comparison, &xgr_op_not_equal, 0},
    {"aten::lt.Scalar_out", translate_comparison, &xgr_op_less, 0},
    {"aten::lt.Tensor_out", translate_comparison, &xgr_op_less, 0},
    {"aten::le.Scalar_out", translate_comparison, &xgr_op_less_equal, 0},
    {"aten::le.Tensor_out", translate_comparison, &xgr_op_less_equal, 0},
    {"aten::gt.Scalar_out", translate_comparison, &xgr_op_greater, 0},
    {"aten::gt.Tensor_out", translate_comparison, &xgr_op_greater, 0},
    {"aten::ge.Scalar_out", translate_comparison, &xgr_op_greater_equal, 0},
    {"aten::ge.Tensor_out", translate_comparison, &xgr_op_greater_equal, 0},
    {"aten::logical_and.out", translate_logical, &xgr_op_logical_and, 0},
    {"aten::logical_or.out", translate_logical, &xgr_op_logical_or, 0},
    {"aten::logical_xor.out", translate_logical, &xgr_op_logical_xor, 0},
    {0},
};
