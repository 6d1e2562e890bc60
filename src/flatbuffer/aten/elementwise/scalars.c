/* The operators on Python's numbers, with which a program computes sizes and conditions. */
#include "flatbuffer/aten/aten.h"

/* What the result is. */
enum { LIKE_OPERANDS, REAL, INTEGER, TRUTH };

static bool is_real(const xgr_aten* call, xgr_value_id value) {
  return xgr_dtype_is_float(xgr_emitted_dtype(call->emitter, value));
}

static xgr_dtype result_type(const xgr_aten* call, bool has_real_operand) {
  const int variant = call->row->variant;
  return variant == TRUTH                                                    ? XGR_BOOL
         : variant == REAL || (variant == LIKE_OPERANDS && has_real_operand) ? XGR_FLOAT64
                                                                             : XGR_INT64;
}

static void translate_binary(xgr_aten* call) {
  const xgr_value_id a = xgr_aten_scalar(call, 0);
  const xgr_value_id b = xgr_aten_scalar(call, 1);
  const xgr_dtype dtype = result_type(call, is_real(call, a) || is_real(call, b));
  if (dtype == XGR_INT64 && !is_real(call, a) && !is_real(call, b)) {
    /* So that sizes made of known dims are known at load. */
    const xgr_size left = xgr_size_from_value(call->emitter, a);
    const xgr_size result = xgr_size_apply(call->emitter, call->row->op, left, xgr_size_from_value(call->emitter, b));
    xgr_aten_return_scalar(call, xgr_emit_size(call->emitter, result));
  } else {
    xgr_aten_return_scalar(call, xgr_emit_as(call->emitter, dtype, call->row->op, NULL, a, b));
  }
}

static void translate_unary(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_scalar(call, 0);
  xgr_aten_return_scalar(call, xgr_emit_as(call->emitter, result_type(call, is_real(call, x)), call->row->op, NULL, x));
}

static void translate_choice(xgr_aten* call) {
  const xgr_value_id condition = xgr_aten_scalar(call, 0);
  const xgr_value_id a = xgr_aten_scalar(call, 1);
  const xgr_value_id b = xgr_aten_scalar(call, 2);
  const xgr_dtype dtype =
      xgr_emitted_dtype(call->emitter, is_real(call, b) || xgr_emitted_dtype(call->emitter, a) == XGR_BOOL ? b : a);
  xgr_aten_return_scalar(call, xgr_emit_as(call->emitter, dtype, &xgr_op_where, NULL, condition, a, b));
}

static void translate_size(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return_scalar(call, xgr_emit_size(call->emitter, xgr_emit_dim(call->emitter, x, xgr_aten_int(call, 1))));
}

static void translate_count(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return_scalar(call, xgr_emit_size(call->emitter, xgr_emit_dim_product(call->emitter, x, 0,
                                                                                 xgr_emitted_rank(call->emitter, x))));
}

/* The first element. */
static void translate_item(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_array given = xgr_emitted(emitter, x);
  if (xgr_array_count(&given) != 1) {
    x = xgr_emit_reshape(emitter, x, &(xgr_size_list){1, {xgr_size_of(-1)}});
    x = xgr_emit_narrow(emitter, x, 0, xgr_size_of(0), xgr_size_of(1));
  }
  const xgr_dtype dtype = given.dtype == XGR_BOOL ? XGR_BOOL : is_real(call, x) ? XGR_FLOAT64 : XGR_INT64;
  xgr_aten_return_scalar(call, xgr_emit_convert(emitter, xgr_emit_reshape(emitter, x, &(xgr_size_list){0}), dtype));
}

const xgr_aten_operator xgr_aten_scalars_operators[] = {
    {"aten::_local_scalar_dense", translate_item, NULL, 0},
    {"aten::sym_numel", translate_count, NULL, 0},
    {"aten::sym_size.int", translate_size, NULL, 0},
    {"executorch_prim::add.Scalar", translate_binary, &xgr_op_add, LIKE_OPERANDS},
    {"executorch_prim::sub.Scalar", translate_binary, &xgr_op_subtract, LIKE_OPERANDS},
    {"executorch_prim::mul.Scalar", translate_binary, &xgr_op_multiply, LIKE_OPERANDS},
    {"executorch_prim::truediv.Scalar", translate_binary, &xgr_op_divide, REAL},
    {"executorch_prim::floordiv.Scalar", translate_binary, &xgr_op_floor_divide, LIKE_OPERANDS},
    {"executorch_prim::floordiv.int", translate_binary, &xgr_op_trunc_divide, LIKE_OPERANDS},
    {"executorch_prim::mod.Scalar", translate_binary, &xgr_op_remainder, LIKE_OPERANDS},
    {"executorch_prim::mod.int", translate_binary, &xgr_op_remainder, LIKE_OPERANDS},
    {"executorch_prim::sym_max.Scalar", translate_binary, &xgr_op_maximum, LIKE_OPERANDS},
    {"executorch_prim::sym_min.Scalar", translate_binary, &xgr_op_minimum, LIKE_OPERANDS},
    {"executorch_prim::eq.Scalar", translate_binary, &xgr_op_equal, TRUTH},
    {"executorch_prim::gt.Scalar", translate_binary, &xgr_op_greater, TRUTH},
    {"executorch_prim::ge.Scalar", translate_binary, &xgr_op_greater_equal, TRUTH},
    {"executorch_prim::lt.Scalar", translate_binary, &xgr_op_less, TRUTH},
    {"executorch_prim::le.Scalar", translate_binary, &xgr_op_less_equal, TRUTH},
    {"executorch_prim::neg.Scalar", translate_unary, &xgr_op_negate, LIKE_OPERANDS},
    {"executorch_prim::ceil.Scalar", translate_unary, &xgr_op_ceil, INTEGER},
    {"executorch_prim::round.Scalar", translate_unary, &xgr_op_round, INTEGER},
    {"executorch_prim::trunc.Scalar", translate_unary, &xgr_op_convert, INTEGER},
    {"executorch_prim::sym_int.Scalar", translate_unary, &xgr_op_convert, INTEGER},
    {"executorch_prim::sym_float.Scalar", translate_unary, &xgr_op_convert, REAL},
    {"executorch_prim::sym_not.Scalar", translate_unary, &xgr_op_logical_not, TRUTH},
    {"executorch_prim::sym_ite.Scalar", translate_choice, NULL, 0},
    {0},
};
