/* Layer, group and batch norms. Whatever normalises by its own statistics is a layer_norm over the right rows; the
 * statistics that are returned too have nodes of their own, which nearly always are dead code. */
#include "flatbuffer/aten/aten.h"

static xgr_dtype working_type(const xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted_dtype(emitter, x) == XGR_FLOAT64 ? XGR_FLOAT64 : XGR_FLOAT32;
}

static xgr_value_id emit_widened(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emit_convert(emitter, x, working_type(emitter, x));
}

static xgr_value_id emit_inverse_deviation(xgr_emitter* emitter, xgr_value_id variance, double epsilon) {
  return xgr_emit(emitter, &xgr_op_rsqrt, NULL, xgr_emit_with_number(emitter, &xgr_op_add, variance, epsilon));
}

typedef struct moments {
  xgr_value_id mean, variance;
} moments;

/* Of each row of the last `row_rank` dims. */
static moments emit_moments(xgr_emitter* emitter, xgr_value_id x, uint32_t row_rank, bool keep_dims) {
  xgr_reduce_params rows = {.axes.count = row_rank, .keep_dims = true};
  for (uint32_t i = 0; i < row_rank; i++) {
    rows.axes.values[i] = (int64_t)i - row_rank;
  }
  x = emit_widened(emitter, x);
  const xgr_value_id centred = xgr_emit(emitter, &xgr_op_subtract, NULL, x, xgr_emit(emitter, &xgr_op_mean, &rows, x));
  const xgr_value_id squares = xgr_emit(emitter, &xgr_op_square, NULL, centred);
  rows.keep_dims = keep_dims;
  const xgr_value_id mean = xgr_emit(emitter, &xgr_op_mean, &rows, x);
  return (moments){mean, xgr_emit(emitter, &xgr_op_mean, &rows, squares)};
}

/* Sets the two outs that follow the result. */
static void set_statistics(xgr_aten* call, moments statistics, double epsilon) {
  xgr_aten_set(call, xgr_aten_last(call) - 2, statistics.mean);
  xgr_aten_set(call, xgr_aten_last(call) - 1, emit_inverse_deviation(call->emitter, statistics.variance, epsilon));
}

/* Applies an optional operand that has a number for each index of dim 1. */
static xgr_value_id emit_per_channel(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x, xgr_value_id operand) {
  if (operand == XGR_NO_VALUE) {
    return x;
  }
  xgr_size_list shape = {1, {xgr_emit_dim(emitter, x, 1)}};
  for (uint32_t i = 2; i < xgr_emitted_rank(emitter, x); i++) {
    xgr_size_list_add(emitter, &shape, xgr_size_of(1));
  }
  return xgr_emit(emitter, op, NULL, x, xgr_emit_reshape(emitter, emit_widened(emitter, operand), &shape));
}

static void set_affine_result(xgr_aten* call, xgr_value_id x, xgr_value_id scale, xgr_value_id shift) {
  xgr_emitter* emitter = call->emitter;
  x = emit_per_channel(emitter, &xgr_op_multiply, x, scale);
  xgr_aten_set(call, xgr_aten_last(call) - 3, emit_per_channel(emitter, &xgr_op_add, x, shift));
}

static void translate_layer_norm(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_norm_params params = {xgr_aten_sizes(call, 1).count, xgr_aten_real(call, 4)};
  const xgr_value_id weight = xgr_aten_optional_tensor(call, 2);
  xgr_aten_set(call, 5,
               xgr_emit(call->emitter, &xgr_op_layer_norm, &params, x, weight, xgr_aten_optional_tensor(call, 3)));
  set_statistics(call, emit_moments(call->emitter, x, (uint32_t)params.row_rank, true), params.epsilon);
}

/* The convolutions around a norm of images have their channels last, so these transposes cancel. */
static bool suits_channels_last(const xgr_emitter* emitter, xgr_value_id x, xgr_size groups) {
  return xgr_emitted_dtype(emitter, x) == XGR_FLOAT32 && xgr_emitted_rank(emitter, x) > 2 &&
         xgr_size_is_literal(groups);
}

static void normalize_channels_last(xgr_aten* call, xgr_value_id x, xgr_group_params params) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id weight = xgr_aten_optional_tensor(call, 1);
  const xgr_value_id bias = xgr_aten_optional_tensor(call, 2);
  xgr_value_id statistics[] = {XGR_NO_VALUE, XGR_NO_VALUE};
  x = xgr_emit_move_axis(emitter, x, 1, -1);
  xgr_emit_outputs(emitter, &(xgr_node_spec){.op = &xgr_op_group_moments, .params = &params, XGR_INPUTS(x)},
                   statistics);
  const xgr_value_id scale =
      weight != XGR_NO_VALUE ? xgr_emit(emitter, &xgr_op_multiply, NULL, statistics[1], emit_widened(emitter, weight))
                             : statistics[1];
  x = xgr_emit(emitter, &xgr_op_multiply, NULL, xgr_emit(emitter, &xgr_op_subtract, NULL, x, statistics[0]), scale);
  x = bias != XGR_NO_VALUE ? xgr_emit(emitter, &xgr_op_add, NULL, x, emit_widened(emitter, bias)) : x;
  xgr_aten_set(call, xgr_aten_last(call) - 3, xgr_emit_move_axis(emitter, x, -1, 1));
}

static void translate_group_norm(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = emit_widened(emitter, xgr_aten_tensor(call, 0));
  const xgr_size groups = xgr_aten_size(call, 6);
  const xgr_norm_params params = {2, xgr_aten_real(call, 7)};
  const xgr_size_list dims = xgr_emit_dims(emitter, x);
  const xgr_size group_size = xgr_size_apply(emitter, &xgr_op_floor_divide, xgr_emit_dim(emitter, x, 1), groups);
  const xgr_size_list shape = {4, {dims.items[0], groups, group_size, xgr_emit_dim_product(emitter, x, 2, dims.count)}};
  const xgr_value_id rows = xgr_emit_reshape(emitter, x, &shape);
  if (suits_channels_last(emitter, x, groups)) {
    normalize_channels_last(call, x, (xgr_group_params){groups.number, params.epsilon});
  } else {
    const xgr_value_id normal = xgr_emit_reshape(emitter, xgr_emit(emitter, &xgr_op_layer_norm, &params, rows), &dims);
    const xgr_value_id weight = xgr_aten_optional_tensor(call, 1);
    set_affine_result(call, normal, weight, xgr_aten_optional_tensor(call, 2));
  }
  set_statistics(call, emit_moments(emitter, rows, 2, false), params.epsilon);
}

enum { INPUT, WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VARIANCE };

/* Every batch norm ends with its momentum, its epsilon, three outs and the return slot. */
static double epsilon_of(xgr_aten* call) { return xgr_aten_real(call, xgr_aten_last(call) - 4); }
static double momentum_of(xgr_aten* call) { return xgr_aten_real(call, xgr_aten_last(call) - 5); }

/* One multiply and one add, which fold into a convolution before them. */
static void normalize_by_running_statistics(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id weight = xgr_aten_optional_tensor(call, WEIGHT);
  const xgr_value_id bias = xgr_aten_optional_tensor(call, BIAS);
  const xgr_value_id variance = emit_widened(emitter, xgr_aten_tensor(call, RUNNING_VARIANCE));
  xgr_value_id scale = emit_inverse_deviation(emitter, variance, epsilon_of(call));
  if (weight != XGR_NO_VALUE) {
    scale = xgr_emit(emitter, &xgr_op_multiply, NULL, scale, weight);
  }
  xgr_value_id shift = xgr_emit(emitter, &xgr_op_multiply, NULL, scale, xgr_aten_tensor(call, RUNNING_MEAN));
  shift = xgr_emit(emitter, &xgr_op_negate, NULL, shift);
  if (bias != XGR_NO_VALUE) {
    shift = xgr_emit(emitter, &xgr_op_add, NULL, shift, bias);
  }
  set_affine_result(call, emit_widened(emitter, xgr_aten_tensor(call, INPUT)), scale, shift);
  const xgr_value_id nothing = xgr_emit_narrow(emitter, variance, 0, xgr_size_of(0), xgr_size_of(0));
  set_statistics(call, (moments){nothing, nothing}, 0);
}

static moments normalize_by_batch(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id rows = xgr_emit_move_axis(emitter, emit_widened(emitter, xgr_aten_tensor(call, INPUT)), 1, 0);
  const uint32_t row_rank = xgr_aten_is_ok(call) ? xgr_emitted_rank(emitter, rows) - 1 : 0;
  const xgr_norm_params params = {row_rank, epsilon_of(call)};
  const xgr_value_id x = emit_widened(emitter, xgr_aten_tensor(call, INPUT));
  const xgr_size channels = xgr_emit_dim(emitter, x, 1);
  if (xgr_size_is(xgr_emit_dim(emitter, x, 0), 1) && suits_channels_last(emitter, x, channels) && channels.number > 0) {
    normalize_channels_last(call, x, (xgr_group_params){channels.number, params.epsilon}); /* An instance norm. */
  } else {
    const xgr_value_id normal = xgr_emit_move_axis(emitter, xgr_emit(emitter, &xgr_op_layer_norm, &params, rows), 0, 1);
    const xgr_value_id weight = xgr_aten_optional_tensor(call, WEIGHT);
    set_affine_result(call, normal, weight, xgr_aten_optional_tensor(call, BIAS));
  }
  const moments statistics = emit_moments(emitter, rows, row_rank, false);
  set_statistics(call, statistics, params.epsilon);
  return statistics;
}

static void translate_batch_norm_without_statistics(xgr_aten* call) { (void)normalize_by_batch(call); }

static void update_running_statistic(xgr_aten* call, uint32_t argument, xgr_value_id observed) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id old = emit_widened(emitter, xgr_aten_tensor(call, argument));
  const xgr_value_id change = xgr_emit(emitter, &xgr_op_subtract, NULL, observed, old);
  const xgr_value_id step = xgr_emit_with_number(emitter, &xgr_op_multiply, change, momentum_of(call));
  xgr_aten_set(call, argument, xgr_emit(emitter, &xgr_op_add, NULL, old, step));
}

static void translate_batch_norm(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  if (!xgr_aten_bool(call, RUNNING_VARIANCE + 1)) {
    normalize_by_running_statistics(call);
    return;
  }
  const moments statistics = normalize_by_batch(call);
  const xgr_value_id x = xgr_aten_tensor(call, INPUT);
  const xgr_size pixels = xgr_emit_dim_product(emitter, x, 2, xgr_emitted_rank(emitter, x));
  const xgr_size count = xgr_size_apply(emitter, &xgr_op_multiply, xgr_emit_dim(emitter, x, 0), pixels);
  const xgr_size freedom = xgr_size_apply(emitter, &xgr_op_subtract, count, xgr_size_of(1));
  const xgr_value_id squares =
      xgr_emit(emitter, &xgr_op_multiply, NULL, statistics.variance, xgr_emit_size(emitter, count));
  update_running_statistic(call, RUNNING_MEAN, statistics.mean);
  update_running_statistic(call, RUNNING_VARIANCE,
                           xgr_emit(emitter, &xgr_op_divide, NULL, squares, xgr_emit_size(emitter, freedom)));
}

const xgr_aten_operator xgr_aten_norms_operators[] = {
    {"aten::_native_batch_norm_legit.no_stats_out", translate_batch_norm_without_statistics, NULL, 0},
    {"aten::_native_batch_norm_legit.out", translate_batch_norm, NULL, 0},
    {"aten::_native_batch_norm_legit_no_training.out", normalize_by_running_statistics, NULL, 0},
    {"aten::native_group_norm.out", translate_group_norm, NULL, 0},
    {"aten::native_layer_norm.out", translate_layer_norm, NULL, 0},
    {0},
};
