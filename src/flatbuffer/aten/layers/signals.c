/* Distances and Fourier transforms. */
#include "flatbuffer/aten/operands.h"

static void translate_cdist(xgr_aten* call) {
  const xgr_value_id a = xgr_aten_tensor(call, 0);
  const xgr_value_id b = xgr_aten_tensor(call, 1);
  xgr_aten_return(call,
                  xgr_emit(call->emitter, &xgr_op_distances, &(xgr_distance_params){xgr_aten_real(call, 2)}, a, b));
}

static void translate_pdist(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_distances, &(xgr_distance_params){xgr_aten_real(call, 1)}, x));
}

/* Transforms along each of the dims. */
static xgr_value_id emit_transforms(xgr_aten* call, xgr_value_id x, const xgr_ints* dims, bool inverse) {
  xgr_emitter* emitter = call->emitter;
  for (uint32_t i = 0; i < dims->count; i++) {
    const xgr_fft_params params = {dims->values[i], inverse, xgr_aten_int(call, 2)};
    x = xgr_emit(emitter, &xgr_op_fft, &params, x, xgr_emit_size(emitter, xgr_emit_dim(emitter, x, params.axis)));
  }
  return x;
}

/* Takes the last of the dims off the list: the one along which the signal is real. */
static int64_t take_real_dim(xgr_aten* call, xgr_ints* dims) {
  if (dims->count == 0) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_ARGUMENT, "it has no dim to transform");
    return 0;
  }
  return dims->values[--dims->count];
}

static void translate_fft_from_real(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_ints dims = xgr_aten_ints(call, 1);
  const int64_t axis = take_real_dim(call, &dims);
  xgr_value_id x = emit_transforms(call, xgr_aten_tensor(call, 0), &(xgr_ints){1, {axis}}, false);
  if (xgr_aten_bool(call, 3)) {
    const xgr_size half = xgr_size_apply(emitter, &xgr_op_floor_divide, xgr_emit_dim(emitter, x, axis), xgr_size_of(2));
    x = xgr_emit_narrow(emitter, x, axis, xgr_size_of(0), xgr_size_apply(emitter, &xgr_op_add, half, xgr_size_of(1)));
  }
  xgr_aten_return(call, emit_transforms(call, x, &dims, false));
}

static void translate_fft_to_real(xgr_aten* call) {
  xgr_ints dims = xgr_aten_ints(call, 1);
  const int64_t axis = take_real_dim(call, &dims);
  const xgr_value_id x = emit_transforms(call, xgr_aten_tensor(call, 0), &dims, true);
  const xgr_fft_params params = {axis, true, xgr_aten_int(call, 2)};
  const xgr_value_id length = xgr_emit_size(call->emitter, xgr_aten_size(call, 3));
  xgr_aten_return(call, xgr_emit_as(call->emitter, xgr_aten_result_dtype(call), &xgr_op_fft, &params, x, length));
}

static void translate_complex_fft(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_ints dims = xgr_aten_ints(call, 1);
  xgr_aten_return(call, emit_transforms(call, x, &dims, !xgr_aten_bool(call, 3)));
}

const xgr_aten_operator xgr_aten_signals_operators[] = {
    {"aten::_cdist_forward.out", translate_cdist, NULL, 0}, {"aten::_fft_c2c.out", translate_complex_fft, NULL, 0},
    {"aten::_fft_c2r.out", translate_fft_to_real, NULL, 0}, {"aten::_fft_r2c.out", translate_fft_from_real, NULL, 0},
    {"aten::_pdist_forward.out", translate_pdist, NULL, 0}, {0},
};
