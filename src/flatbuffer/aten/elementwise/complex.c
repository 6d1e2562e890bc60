/* The operators that make complex numbers from their parts, or that exist only for them. */
#include "flatbuffer/aten/operands.h"

#define PI 3.14159265358979323846

static void translate_complex(xgr_aten* call) {
  const xgr_value_id real = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, xgr_emit_complex(call->emitter, real, xgr_aten_tensor(call, 1)));
}

static void translate_polar(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id length = xgr_aten_tensor(call, 0);
  const xgr_value_id angle = xgr_aten_tensor(call, 1);
  const xgr_value_id real =
      xgr_emit(emitter, &xgr_op_multiply, NULL, length, xgr_emit(emitter, &xgr_op_cos, NULL, angle));
  const xgr_value_id imaginary =
      xgr_emit(emitter, &xgr_op_multiply, NULL, length, xgr_emit(emitter, &xgr_op_sin, NULL, angle));
  xgr_aten_return(call, xgr_emit_complex(emitter, real, imaginary));
}

/* That of a real is 0, even for -0, or else pi or NaN. */
static void translate_angle(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id given = xgr_aten_tensor(call, 0);
  if (xgr_emitted_is_complex(emitter, given)) {
    xgr_aten_return(call, xgr_emit_complex_unary(emitter, &xgr_op_atan2, given));
    return;
  }
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const xgr_value_id x = xgr_emit_convert(emitter, given, dtype);
  const xgr_value_id is_negative = xgr_emit_convert(emitter, xgr_emit_with_number(emitter, &xgr_op_less, x, 0), dtype);
  const xgr_value_id angle = xgr_emit_with_number(emitter, &xgr_op_multiply, is_negative, PI);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit(emitter, &xgr_op_is_nan, NULL, x), x, angle));
}

static void translate_conjugate(xgr_aten* call) {
  xgr_aten_return(call, xgr_emit_conjugate(call->emitter, xgr_aten_tensor(call, 0)));
}

const xgr_aten_operator xgr_aten_complex_operators[] = {
    {"aten::_conj_copy.out", translate_conjugate, NULL, 0}, {"aten::_conj_physical.out", translate_conjugate, NULL, 0},
    {"aten::angle.out", translate_angle, NULL, 0},          {"aten::complex.out", translate_complex, NULL, 0},
    {"aten::polar.out", translate_polar, NULL, 0},          {0},
};
