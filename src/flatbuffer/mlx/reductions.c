/* MLX's reductions, running sums and sorts. Indices are int64, which holds all that MLX's uint32 does. */
#include "flatbuffer/mlx/mlx.h"

/* No axes mean all. */
static xgr_reduce_params reduction_of(xgr_mlx* m, xgr_value_id x) {
  xgr_reduce_params params = {xgr_mlx_ints(m, "axes"), xgr_mlx_int(m, "keepdims") != 0};
  if (params.axes.count == 0) {
    params.axes.count = xgr_emitted_rank(m->emitter, x);
    for (uint32_t d = 0; d < params.axes.count; d++) {
      params.axes.values[d] = d;
    }
  }
  return params;
}

static xgr_value_id emit_summand(xgr_emitter* e, xgr_value_id x) {
  const xgr_dtype dtype = xgr_emitted_dtype(e, x);
  return xgr_dtype_is_float(dtype) || xgr_dtype_size(dtype) >= sizeof(int32_t) ? x : xgr_emit_convert(e, x, XGR_INT32);
}

/* The field `x` in the type that statistics are computed in, and the type that they are then rounded to. */
static xgr_value_id read_wide(xgr_mlx* m, xgr_dtype* out_dtype) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  *out_dtype = xgr_mlx_at_least_float(xgr_emitted_dtype(m->emitter, x));
  return xgr_emit_convert(m->emitter, x, xgr_mlx_promote(*out_dtype, XGR_FLOAT32));
}

xgr_value_id xgr_mlx_reduction(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_reduce_params params = reduction_of(m, x);
  if (m->op == &xgr_op_mean) {
    x = xgr_emit_convert(e, x, xgr_mlx_at_least_float(xgr_emitted_dtype(e, x)));
  }
  return xgr_emit(e, m->op, &params, m->op == &xgr_op_sum || m->op == &xgr_op_product ? emit_summand(e, x) : x);
}

xgr_value_id xgr_mlx_variance(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_dtype dtype = XGR_DTYPE_NONE;
  const xgr_value_id x = read_wide(m, &dtype);
  const xgr_reduce_params params = reduction_of(m, x);
  xgr_size count = xgr_size_of(1);
  for (uint32_t i = 0; i < params.axes.count; i++) {
    count = xgr_size_apply(e, &xgr_op_multiply, count, xgr_emit_dim(e, x, params.axes.values[i]));
  }
  count = xgr_size_apply(e, &xgr_op_maximum, xgr_size_apply(e, &xgr_op_subtract, count, xgr_mlx_size(m, "ddof")),
                         xgr_size_of(0));
  const xgr_value_id mean = xgr_emit(e, &xgr_op_mean, (&(xgr_reduce_params){params.axes, true}), x);
  const xgr_value_id squares = xgr_emit(e, &xgr_op_square, NULL, xgr_emit(e, &xgr_op_subtract, NULL, x, mean));
  const xgr_value_id sum = xgr_emit(e, &xgr_op_sum, &params, squares);
  const xgr_value_id variance =
      xgr_emit(e, &xgr_op_divide, NULL, sum, xgr_emit_convert(e, xgr_emit_size(e, count), xgr_emitted_dtype(e, x)));
  return xgr_emit_convert(e, xgr_emit(e, m->op, NULL, variance), dtype);
}

/* An infinite maximum is not taken off, as that would give NaN. */
xgr_value_id xgr_mlx_log_sum_exp(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_dtype dtype = XGR_DTYPE_NONE;
  const xgr_value_id x = read_wide(m, &dtype);
  const xgr_reduce_params params = reduction_of(m, x);
  const xgr_reduce_params keeping = {params.axes, true};
  const xgr_value_id largest = xgr_emit(e, &xgr_op_max, &keeping, x);
  const xgr_value_id zero = xgr_emit_int(e, xgr_emitted_dtype(e, x), 0);
  const xgr_value_id shift =
      xgr_emit(e, &xgr_op_where, NULL, xgr_emit(e, &xgr_op_is_inf, NULL, largest), zero, largest);
  const xgr_value_id powers = xgr_emit(e, &xgr_op_exp, NULL, xgr_emit(e, &xgr_op_subtract, NULL, x, shift));
  const xgr_value_id result =
      xgr_emit(e, &xgr_op_add, NULL, xgr_emit(e, &xgr_op_log, NULL, xgr_emit(e, m->op, &keeping, powers)), shift);
  return xgr_emit_convert(
      e, params.keep_dims ? result : xgr_emit(e, &xgr_op_squeeze, &(xgr_axes_params){params.axes}, result), dtype);
}

static xgr_value_id emit_sorted(xgr_emitter* e, xgr_value_id x, int64_t axis, bool gives_indices) {
  const xgr_value_id order =
      xgr_emit(e, &xgr_op_argsort, &(xgr_axis_params){axis}, x, xgr_emit_size(e, xgr_emit_dim(e, x, axis)));
  return gives_indices ? order : xgr_emit(e, &xgr_op_gather, &(xgr_axis_params){axis}, x, order);
}

/* What is sorted is also partitioned around any place. */
xgr_value_id xgr_mlx_sort(xgr_mlx* m) {
  return emit_sorted(m->emitter, xgr_mlx_value(m, "x"), xgr_mlx_int(m, "axis"), m->op == &xgr_op_argsort);
}

/* Of an even count, it is the mean of the middle two. */
xgr_value_id xgr_mlx_median(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_dtype dtype = XGR_DTYPE_NONE;
  xgr_value_id x = read_wide(m, &dtype);
  const xgr_reduce_params params = reduction_of(m, x);
  const uint32_t rank = xgr_emitted_rank(e, x);
  uint32_t reduced = 0;
  if (e->status == XGR_OK) {
    e->status = xgr_resolve_axes(&params.axes, rank, &reduced, e->error);
  }
  xgr_size_list lines = {0};
  for (uint32_t d = 0; d < rank; d++) {
    if ((reduced >> d & 1U) != 0) {
      x = xgr_emit_move_axis(e, x, lines.count, -1);
    } else {
      xgr_size_list_add(e, &lines, xgr_emit_dim(e, x, lines.count));
    }
  }
  const xgr_size count = xgr_emit_dim_product(e, x, lines.count, rank);
  xgr_size_list_add(e, &lines, count);
  const xgr_value_id sorted = emit_sorted(e, xgr_emit_reshape(e, x, &lines), -1, false);
  const xgr_size upper = xgr_size_apply(e, &xgr_op_floor_divide, count, xgr_size_of(2));
  const xgr_value_id high = xgr_emit_element(e, sorted, -1, upper);
  const xgr_value_id low = xgr_emit_element(e, sorted, -1, xgr_size_apply(e, &xgr_op_subtract, xgr_size_of(-1), upper));
  x = xgr_emit_convert(e, xgr_emit_with_number(e, &xgr_op_multiply, xgr_emit(e, &xgr_op_add, NULL, low, high), 0.5),
                       dtype);
  return params.keep_dims ? xgr_emit(e, &xgr_op_unsqueeze, &(xgr_axes_params){params.axes}, x) : x;
}

xgr_value_id xgr_mlx_find_extreme(xgr_mlx* m) {
  const xgr_axis_params along = {xgr_mlx_int(m, "axis")};
  const xgr_value_id found = xgr_emit(m->emitter, m->op, &along, xgr_mlx_value(m, "x"));
  return xgr_mlx_int(m, "keepdims") != 0 ? found : xgr_emit_squeeze(m->emitter, found, along.axis);
}

xgr_value_id xgr_mlx_cumsum(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = emit_summand(e, xgr_mlx_value(m, "x"));
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  const bool reverses = xgr_mlx_int(m, "reverse") != 0;
  x = reverses ? xgr_emit_reversed(e, x, axis) : x;
  if (xgr_mlx_int(m, "inclusive") == 0) {
    xgr_pad_params one_zero = {.before.count = xgr_emitted_rank(e, x)};
    one_zero.before.values[axis] = 1;
    x = xgr_emit_slice(e, xgr_emit(e, &xgr_op_pad, &one_zero, x), axis, xgr_size_of(0), xgr_size_of(-1), 1);
  }
  x = xgr_emit(e, m->op, &(xgr_axis_params){axis}, x);
  return reverses ? xgr_emit_reversed(e, x, axis) : x;
}

xgr_value_id xgr_mlx_cummax(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_axis_params along = {xgr_mlx_int(m, "axis")};
  return xgr_emit(m->emitter, &xgr_op_gather, &along, x, xgr_emit(m->emitter, m->op, &along, x));
}
