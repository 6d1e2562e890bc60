/* The elementwise operators on one tensor: functions, activations and clamps. */
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"

/* The input of an operator that takes several nodes, so that half types are rounded only at its end. */
static xgr_value_id working_input(xgr_aten* call) {
  return xgr_aten_operand_as(call, 0, xgr_aten_working_dtype(xgr_aten_result_dtype(call)));
}

static void return_function(xgr_aten* call, const xgr_op* op, const xgr_unary_params* params) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, xgr_emitted_is_complex(call->emitter, x)
                            ? xgr_emit_complex_unary(call->emitter, op, x)
                            : xgr_emit_as(call->emitter, xgr_aten_result_dtype(call), op, params, x));
}

static void translate_function(xgr_aten* call) { return_function(call, call->row->op, NULL); }

static void translate_bitwise_not(xgr_aten* call) {
  return_function(call, xgr_aten_result_dtype(call) == XGR_BOOL ? &xgr_op_logical_not : &xgr_op_bitwise_not, NULL);
}

static void translate_sign_bit(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id one = xgr_emit_real(emitter, XGR_FLOAT64, 1);
  const xgr_value_id signs = xgr_emit(emitter, &xgr_op_copy_sign, NULL, one, xgr_aten_tensor(call, 0));
  xgr_aten_return(call, xgr_emit_with_number(emitter, &xgr_op_less, signs, 0));
}

static void translate_gelu(xgr_aten* call) {
  const bool is_exact = xgr_aten_string_is(call, 1, "none");
  if (!is_exact && !xgr_aten_string_is(call, 1, "tanh")) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "approximate must be 'none' or 'tanh'");
  }
  return_function(call, is_exact ? &xgr_op_gelu : &xgr_op_gelu_tanh, NULL);
}

static void translate_leaky_relu(xgr_aten* call) {
  return_function(call, &xgr_op_leaky_relu, &(xgr_unary_params){xgr_aten_real(call, 1)});
}

/* scale * (x > 0 ? x : alpha * expm1(x * input_scale)), which is also selu and celu. */
static void translate_elu(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_unary_params params = {xgr_aten_real(call, 1)};
  const double scale = xgr_aten_real(call, 2);
  const double input_scale = xgr_aten_real(call, 3);
  if (scale == 1 && input_scale == 1) {
    return_function(call, &xgr_op_elu, &params);
    return;
  }
  const xgr_value_id x = working_input(call);
  const xgr_value_id curve =
      xgr_emit(emitter, &xgr_op_expm1, NULL, xgr_emit_with_number(emitter, &xgr_op_multiply, x, input_scale));
  const xgr_value_id below = xgr_emit_with_number(emitter, &xgr_op_multiply, curve, params.alpha);
  const xgr_value_id y =
      xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit_with_number(emitter, &xgr_op_greater, x, 0), x, below);
  xgr_aten_return(call, xgr_emit_with_number(emitter, &xgr_op_multiply, y, scale));
}

/* The halves come from a reshape, which refuses an odd dim. */
static void translate_glu(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = working_input(call);
  const uint32_t axis = xgr_emit_axis(emitter, xgr_aten_int(call, 1), xgr_emitted_rank(emitter, x));
  xgr_size_list shape = xgr_emit_dims(emitter, xgr_emit_unsqueeze(emitter, x, axis));
  if (!xgr_aten_is_ok(call)) {
    return;
  }
  shape.items[axis] = xgr_size_of(2);
  shape.items[axis + 1] = xgr_size_apply(emitter, &xgr_op_floor_divide, shape.items[axis + 1], xgr_size_of(2));
  const xgr_value_id halves = xgr_emit_reshape(emitter, x, &shape);
  const xgr_value_id gate =
      xgr_emit(emitter, &xgr_op_sigmoid, NULL, xgr_emit_element(emitter, halves, axis, xgr_size_of(1)));
  xgr_aten_return(
      call, xgr_emit(emitter, &xgr_op_multiply, NULL, xgr_emit_element(emitter, halves, axis, xgr_size_of(0)), gate));
}

static void translate_logit(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const double margin = xgr_aten_is_none(call, 1) ? -1 : xgr_aten_real(call, 1);
  const xgr_value_id given = working_input(call);
  const xgr_value_id x = margin >= 0 ? xgr_emit_clamp(emitter, given, (xgr_range){margin, 1 - margin}) : given;
  const xgr_value_id rest =
      xgr_emit(emitter, &xgr_op_subtract, NULL, xgr_emit_int(emitter, xgr_emitted_dtype(emitter, x), 1), x);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_log, NULL, xgr_emit(emitter, &xgr_op_divide, NULL, x, rest)));
}

static void translate_round_decimals(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const int64_t decimals = xgr_aten_int(call, 1);
  if (decimals == 0) {
    return_function(call, &xgr_op_round, NULL);
    return;
  }
  const xgr_value_id x = working_input(call);
  if (!xgr_dtype_is_float(xgr_emitted_dtype(emitter, x))) {
    (void)xgr_emit_failure(emitter, XGR_UNSUPPORTED, "only floats can be rounded to %" PRId64 " decimals", decimals);
  }
  const double power = pow(10, fabs((double)decimals));
  const xgr_value_id scaled = xgr_emit_with_number(emitter, decimals > 0 ? &xgr_op_multiply : &xgr_op_divide, x, power);
  const xgr_value_id rounded = xgr_emit(emitter, &xgr_op_round, NULL, scaled);
  xgr_aten_return(call,
                  xgr_emit_with_number(emitter, decimals > 0 ? &xgr_op_divide : &xgr_op_multiply, rounded, power));
}

static void translate_relu(xgr_aten* call) {
  xgr_aten_return(call, xgr_emit_clamp(call->emitter, xgr_aten_tensor(call, 0), (xgr_range){0, INFINITY}));
}

/* XGR_NO_VALUE for None. A bound outside the range of a narrow integer must not wrap. */
static xgr_value_id bound_of(xgr_aten* call, uint32_t argument, xgr_dtype dtype) {
  const bool is_wide = xgr_dtype_is_integer(dtype) && !xgr_aten_is_tensor(call, argument);
  return xgr_aten_is_none(call, argument) ? XGR_NO_VALUE
                                          : xgr_aten_operand_as(call, argument, is_wide ? XGR_INT64 : dtype);
}

/* A range can be folded into the node before, so it is used wherever it can state the bounds. */
static void translate_clamp(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const xgr_value_id low = bound_of(call, 1, dtype);
  const xgr_value_id high = bound_of(call, 2, dtype);
  xgr_value_id x = xgr_aten_operand_as(call, 0, dtype);
  xgr_range range = XGR_FULL_RANGE;
  if ((low == XGR_NO_VALUE || xgr_aten_exact_literal(call, low, &range.min)) &&
      (high == XGR_NO_VALUE || xgr_aten_exact_literal(call, high, &range.max))) {
    xgr_aten_return(call, xgr_emit_clamp(emitter, x, range));
    return;
  }
  x = low == XGR_NO_VALUE ? x : xgr_emit(emitter, &xgr_op_maximum, NULL, x, low);
  xgr_aten_return(call, high == XGR_NO_VALUE ? x : xgr_emit(emitter, &xgr_op_minimum, NULL, x, high));
}

const xgr_aten_operator xgr_aten_unary_operators[] = {
    {"aten::abs.out", translate_function, &xgr_op_abs, 0},
    {"aten::acos.out", translate_function, &xgr_op_acos, 0},
    {"aten::acosh.out", translate_function, &xgr_op_acosh, 0},
    {"aten::asin.out", translate_function, &xgr_op_asin, 0},
    {"aten::asinh.out", translate_function, &xgr_op_asinh, 0},
    {"aten::atan.out", translate_function, &xgr_op_atan, 0},
    {"aten::atanh.out", translate_function, &xgr_op_atanh, 0},
    {"aten::ceil.out", translate_function, &xgr_op_ceil, 0},
    {"aten::cos.out", translate_function, &xgr_op_cos, 0},
    {"aten::cosh.out", translate_function, &xgr_op_cosh, 0},
    {"aten::erf.out", translate_function, &xgr_op_erf, 0},
    {"aten::exp.out", translate_function, &xgr_op_exp, 0},
    {"aten::expm1.out", translate_function, &xgr_op_expm1, 0},
    {"aten::floor.out", translate_function, &xgr_op_floor, 0},
    {"aten::hardswish.out", translate_function, &xgr_op_hardswish, 0},
    {"aten::isinf.out", translate_function, &xgr_op_is_inf, 0},
    {"aten::isnan.out", translate_function, &xgr_op_is_nan, 0},
    {"aten::log.out", translate_function, &xgr_op_log, 0},
    {"aten::log10.out", translate_function, &xgr_op_log10, 0},
    {"aten::log1p.out", translate_function, &xgr_op_log1p, 0},
    {"aten::log2.out", translate_function, &xgr_op_log2, 0},
    {"aten::logical_not.out", translate_function, &xgr_op_logical_not, 0},
    {"aten::neg.out", translate_function, &xgr_op_negate, 0},
    {"aten::reciprocal.out", translate_function, &xgr_op_reciprocal, 0},
    {"aten::round.out", translate_function, &xgr_op_round, 0},
    {"aten::rsqrt.out", translate_function, &xgr_op_rsqrt, 0},
    {"aten::sigmoid.out", translate_function, &xgr_op_sigmoid, 0},
    {"aten::sign.out", translate_function, &xgr_op_sign, 0},
    {"aten::silu.out", translate_function, &xgr_op_silu, 0},
    {"aten::sin.out", translate_function, &xgr_op_sin, 0},
    {"aten::sinh.out", translate_function, &xgr_op_sinh, 0},
    {"aten::sqrt.out", translate_function, &xgr_op_sqrt, 0},
    {"aten::tan.out", translate_function, &xgr_op_tan, 0},
    {"aten::tanh.out", translate_function, &xgr_op_tanh, 0},
    {"aten::trunc.out", translate_function, &xgr_op_trunc, 0},
    {"aten::_neg_view_copy.out", translate_function, &xgr_op_negate, 0},
    {"aten::digamma.out", translate_function, &xgr_op_digamma, 0},
    {"aten::erfc.out", translate_function, &xgr_op_erfc, 0},
    {"aten::erfinv.out", translate_function, &xgr_op_erfinv, 0},
    {"aten::exp2.out", translate_function, &xgr_op_exp2, 0},
    {"aten::i0.out", translate_function, &xgr_op_i0, 0},
    {"aten::special_erfcx.out", translate_function, &xgr_op_erfcx, 0},
    {"aten::special_i0e.out", translate_function, &xgr_op_i0e, 0},
    {"aten::special_i1.out", translate_function, &xgr_op_i1, 0},
    {"aten::special_i1e.out", translate_function, &xgr_op_i1e, 0},
    {"aten::special_ndtri.out", translate_function, &xgr_op_ndtri, 0},
    {"aten::lgamma.out", translate_function, &xgr_op_lgamma, 0},
    {"aten::bitwise_not.out", translate_bitwise_not, NULL, 0},
    {"aten::clamp.out", translate_clamp, NULL, 0},
    {"aten::clamp.Tensor_out", translate_clamp, NULL, 0},
    {"aten::elu.out", translate_elu, NULL, 0},
    {"aten::gelu.out", translate_gelu, NULL, 0},
    {"aten::glu.out", translate_glu, NULL, 0},
    {"aten::hardtanh.out", translate_clamp, NULL, 0},
    {"aten::leaky_relu.out", translate_leaky_relu, NULL, 0},
    {"aten::logit.out", translate_logit, NULL, 0},
    {"aten::relu.out", translate_relu, NULL, 0},
    {"aten::round.decimals_out", translate_round_decimals, NULL, 0},
    {"aten::signbit.out", translate_sign_bit, NULL, 0},
    {0},
};
