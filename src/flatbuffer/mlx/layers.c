/* MLX's norms, rotary embedding and convolutions. */
#include "flatbuffer/mlx/mlx.h"

xgr_value_id xgr_mlx_softmax(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value_as(m, "x", xgr_mlx_result_dtype(m, "x", "x"));
  const int64_t axis = xgr_mlx_int(m, "axis");
  return xgr_emit_move_axis(e, xgr_emit(e, m->op, NULL, xgr_emit_move_axis(e, x, axis, -1)), -1, axis);
}

xgr_value_id xgr_mlx_layer_norm(xgr_mlx* m) {
  const xgr_dtype dtype = xgr_mlx_result_dtype(m, "x", "weight");
  const xgr_value_id x = xgr_mlx_value_as(m, "x", dtype);
  const xgr_value_id weight = xgr_mlx_value_as(m, "weight", dtype);
  return xgr_emit(m->emitter, m->op, &(xgr_norm_params){.epsilon = xgr_mlx_real(m, "eps")}, x, weight,
                  xgr_mlx_value_as(m, "bias", dtype));
}

xgr_value_id xgr_mlx_rms_norm(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_dtype dtype = xgr_mlx_result_dtype(m, "x", "weight");
  const xgr_value_id x = xgr_mlx_value_as(m, "x", XGR_FLOAT32);
  const xgr_value_id mean =
      xgr_emit(e, &xgr_op_mean, (&(xgr_reduce_params){{1, {-1}}, true}), xgr_emit(e, &xgr_op_square, NULL, x));
  const xgr_value_id factor =
      xgr_emit(e, m->op, NULL, xgr_emit_with_number(e, &xgr_op_add, mean, xgr_mlx_real(m, "eps")));
  const xgr_value_id normal = xgr_emit_convert(e, xgr_emit(e, &xgr_op_multiply, NULL, x, factor), dtype);
  const xgr_value_id weight = xgr_mlx_value_as(m, "weight", dtype);
  return weight != XGR_NO_VALUE ? xgr_emit(e, &xgr_op_multiply, NULL, normal, weight) : normal;
}

/* [..., positions, pairs]. A tensor of offsets has one for each batch. */
static xgr_value_id emit_angles(xgr_mlx* m, xgr_value_id x, int64_t pairs) {
  xgr_emitter* e = m->emitter;
  xgr_value_id offset = xgr_mlx_value_as(m, "offset", XGR_FLOAT32);
  offset = xgr_emit_in_one_dim(e, offset);
  for (uint32_t d = 1; d < xgr_emitted_rank(e, x); d++) {
    offset = xgr_emit_unsqueeze(e, offset, -1);
  }
  xgr_value_id places = xgr_emit_convert(e, xgr_mlx_positions(e, xgr_emit_dim(e, x, -2)), XGR_FLOAT32);
  places = xgr_emit(e, &xgr_op_add, NULL, xgr_emit_unsqueeze(e, places, -1), offset);
  places = xgr_emit_with_number(e, &xgr_op_multiply, places, xgr_mlx_real(m, "scale"));
  const xgr_value_id periods = xgr_mlx_value_as(m, "freqs", XGR_FLOAT32);
  if (periods != XGR_NO_VALUE) {
    return xgr_emit(e, &xgr_op_divide, NULL, places, periods);
  }
  const xgr_value_id steps = xgr_emit_convert(e, xgr_mlx_positions(e, xgr_size_of(pairs)), XGR_FLOAT32);
  const xgr_value_id exponents =
      xgr_emit_with_number(e, &xgr_op_multiply, steps, -log(xgr_mlx_real(m, "base")) / (double)pairs);
  return xgr_emit(e, &xgr_op_multiply, NULL, places, xgr_emit(e, &xgr_op_exp, NULL, exponents));
}

static xgr_value_id emit_sum_of_products(xgr_emitter* e, const xgr_op* op, xgr_value_id a, xgr_value_id b,
                                         xgr_value_id c, xgr_value_id d) {
  const xgr_value_id first = xgr_emit(e, &xgr_op_multiply, NULL, a, b);
  return xgr_emit(e, op, NULL, first, xgr_emit(e, &xgr_op_multiply, NULL, c, d));
}

/* It turns the first `dims` features, in pairs: neighbours if it is traditional, and else one from each half. */
xgr_value_id xgr_mlx_rope(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const int64_t dims = xgr_mlx_int(m, "dims");
  const bool is_traditional = xgr_mlx_int(m, "traditional") != 0;
  if (dims <= 0 || dims % 2 != 0) {
    return xgr_mlx_refuse(m, "it turns %d features, which is not a positive even number", (int)dims);
  }
  const xgr_value_id x = xgr_mlx_value_as(m, "x", XGR_FLOAT32);
  const xgr_value_id angles = emit_angles(m, x, dims / 2);
  const xgr_value_id cosines = xgr_emit(e, &xgr_op_cos, NULL, angles);
  const xgr_value_id sines = xgr_emit(e, &xgr_op_sin, NULL, angles);
  const bool turns_all = xgr_size_is(xgr_emit_dim(e, x, -1), dims);
  const xgr_value_id turned = turns_all ? x : xgr_emit_narrow(e, x, -1, xgr_size_of(0), xgr_size_of(dims));
  const int64_t step = is_traditional ? 2 : 1;
  const xgr_value_id a = xgr_emit_slice(e, turned, -1, xgr_size_of(0), xgr_size_of(step * dims / 2), step);
  const xgr_value_id b =
      xgr_emit_slice(e, turned, -1, xgr_size_of(is_traditional ? 1 : dims / 2), xgr_size_of(dims), step);
  const int64_t pairing = is_traditional ? -1 : -2;
  const xgr_value_id first =
      xgr_emit_unsqueeze(e, emit_sum_of_products(e, &xgr_op_subtract, a, cosines, b, sines), pairing);
  const xgr_value_id second =
      xgr_emit_unsqueeze(e, emit_sum_of_products(e, &xgr_op_add, a, sines, b, cosines), pairing);
  const xgr_size_list shape = xgr_emit_dims(e, turned);
  xgr_value_id result =
      xgr_emit_reshape(e, xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){pairing}, first, second), &shape);
  if (!turns_all) {
    result = xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){-1}, result, xgr_emit_tail(e, x, -1, xgr_size_of(dims)));
  }
  return xgr_emit_convert(e, result, xgr_mlx_result_dtype(m, "x", "x"));
}

static xgr_ints spatial_list(const xgr_mlx* m, const char* name) {
  xgr_ints list = {0};
  list.count = xgr_mlx_spatial_field(m->node, name, list.values);
  return list;
}

xgr_value_id xgr_mlx_convolution(xgr_mlx* m) {
  const xgr_dtype dtype = xgr_mlx_result_dtype(m, "x", "w");
  const xgr_value_id image = xgr_mlx_value_as(m, "x", dtype);
  const xgr_value_id filter = xgr_mlx_value_as(m, "w", dtype);
  const xgr_conv_params params = {.window = {spatial_list(m, "stride"), spatial_list(m, "dilation"),
                                             spatial_list(m, "padding"), spatial_list(m, "padding")},
                                  .groups = xgr_mlx_int(m, "groups"),
                                  .output_padding = spatial_list(m, "output_padding")};
  return xgr_emit_convolution(m->emitter, m->op, params, image, filter, XGR_NO_VALUE);
}
