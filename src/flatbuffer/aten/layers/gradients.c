/* The backward operators that a program for training keeps whole. */
#include "flatbuffer/aten/layers/images.h"
#include "flatbuffer/aten/operands.h"

enum { GRADIENT, INPUT, WEIGHT, STRIDE = 4, TRANSPOSED = 7, WANTED = 10, OUTS };

/* x, with its spatial dims cut to those of `like`. */
static xgr_value_id emit_cut_like(xgr_emitter* emitter, xgr_value_id x, xgr_value_id like) {
  for (uint32_t axis = 2; axis < xgr_emitted_rank(emitter, like); axis++) {
    x = xgr_emit_narrow(emitter, x, axis, xgr_size_of(0), xgr_emit_dim(emitter, like, axis));
  }
  return x;
}

/* The opposite kind of convolution, with the same weight. A stride leaves the size of the input open, so this makes the
 * largest that it could have been, which is then cut. */
static xgr_value_id emit_input_gradient(xgr_aten* call, xgr_conv_params params) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id weight = xgr_aten_tensor(call, WEIGHT);
  const xgr_value_id gradient = xgr_emit_move_axis(emitter, xgr_aten_tensor(call, GRADIENT), 1, -1);
  const bool spreads = !xgr_aten_bool(call, TRANSPOSED);
  if (spreads) {
    params.window.pad_after = (xgr_ints){0};
    params.output_padding = params.window.stride;
    for (uint32_t i = 0; i < params.output_padding.count; i++) {
      params.output_padding.values[i] -= params.output_padding.values[i] > 0;
    }
  }
  const xgr_value_id filter =
      spreads ? xgr_aten_transposed_filter(emitter, weight, params.groups) : xgr_emit_move_axis(emitter, weight, 1, -1);
  const xgr_value_id result = xgr_emit_convolution(emitter, spreads ? &xgr_op_conv_transpose : &xgr_op_conv, params,
                                                   gradient, filter, XGR_NO_VALUE);
  return emit_cut_like(emitter, xgr_emit_move_axis(emitter, result, -1, 1), xgr_aten_tensor(call, INPUT));
}

/* From [N, G * C, spatial...] to [C, spatial..., G * N]. */
static xgr_value_id emit_batch_as_channels(xgr_emitter* emitter, xgr_value_id x, int64_t groups) {
  const xgr_size_list dims = xgr_emit_dims(emitter, x);
  const xgr_size channels = xgr_size_apply(emitter, &xgr_op_floor_divide, dims.items[1], xgr_size_of(groups));
  const xgr_size_list grouped = {
      4, {dims.items[0], xgr_size_of(groups), channels, xgr_emit_dim_product(emitter, x, 2, dims.count)}};
  xgr_size_list shape = {1, {channels}};
  for (uint32_t i = 2; i < dims.count; i++) {
    xgr_size_list_add(emitter, &shape, dims.items[i]);
  }
  xgr_size_list_add(emitter, &shape, xgr_size_apply(emitter, &xgr_op_multiply, dims.items[0], xgr_size_of(groups)));
  const xgr_axes_params order = {{4, {2, 3, 1, 0}}};
  return xgr_emit_reshape(emitter, xgr_emit(emitter, &xgr_op_transpose, &order, xgr_emit_reshape(emitter, x, &grouped)),
                          &shape);
}

/* A convolution that sums over the batch. Its filter is whichever image has one pixel for each place of the window, and
 * its strides and dilations trade places. */
static xgr_value_id emit_weight_gradient(xgr_aten* call, xgr_conv_params params) {
  xgr_emitter* emitter = call->emitter;
  const bool is_transposed = xgr_aten_bool(call, TRANSPOSED);
  const xgr_value_id image =
      emit_batch_as_channels(emitter, xgr_aten_tensor(call, is_transposed ? GRADIENT : INPUT), params.groups);
  const xgr_value_id filter =
      xgr_emit_move_axis(emitter, xgr_aten_tensor(call, is_transposed ? INPUT : GRADIENT), 0, -1);
  const xgr_ints stride = params.window.stride;
  params.window.stride = params.window.dilation;
  params.window.dilation = stride;
  const xgr_value_id result = xgr_emit_convolution(emitter, &xgr_op_conv, params, image, filter, XGR_NO_VALUE);
  return emit_cut_like(emitter, xgr_emit_move_axis(emitter, result, -1, 0), xgr_aten_tensor(call, WEIGHT));
}

static xgr_value_id emit_bias_gradient(xgr_aten* call, xgr_conv_params params) {
  (void)params;
  const xgr_value_id gradient = xgr_aten_tensor(call, GRADIENT);
  xgr_reduce_params others = {.axes.count = 1};
  for (uint32_t axis = 2; axis < xgr_emitted_rank(call->emitter, gradient); axis++) {
    others.axes.values[others.axes.count++] = axis;
  }
  return xgr_emit(call->emitter, &xgr_op_sum, &others, gradient);
}

/* The out of a gradient that is not wanted is None, or a placeholder. */
static void translate_convolution(xgr_aten* call) {
  static xgr_value_id (*const gradients[])(xgr_aten*, xgr_conv_params) = {emit_input_gradient, emit_weight_gradient,
                                                                          emit_bias_gradient};
  const xgr_conv_params params = xgr_aten_convolution_params(call, WEIGHT, STRIDE);
  for (uint32_t i = 0; i < 3 && xgr_aten_is_ok(call); i++) {
    if (xgr_aten_bool_at(call, WANTED, i)) {
      xgr_aten_set(call, OUTS + i,
                   gradients[i](call, (xgr_conv_params){.window = params.window, .groups = params.groups}));
    } else if (!xgr_aten_is_none(call, OUTS + i)) {
      xgr_aten_set_placeholder(call, OUTS + i);
    }
  }
}

/* With the last dims, as many as the row's variant says, merged. */
static xgr_value_id emit_pixels_in_line(xgr_aten* call, xgr_value_id x) {
  xgr_size_list shape = xgr_emit_dims(call->emitter, x);
  const uint32_t first = xgr_emit_axis(call->emitter, -call->row->variant, shape.count);
  shape.items[first] = xgr_emit_dim_product(call->emitter, x, first, shape.count);
  shape.count = first + 1;
  return xgr_emit_reshape(call->emitter, x, &shape);
}

static void translate_max_pool(xgr_aten* call) {
  enum { INDICES = 7 };
  xgr_emitter* emitter = call->emitter;
  const xgr_size_list shape = xgr_aten_dims_of(call, INPUT);
  const xgr_value_id gradient = emit_pixels_in_line(call, xgr_aten_tensor(call, GRADIENT));
  const xgr_value_id zero = xgr_emit_int(emitter, xgr_emitted_dtype(emitter, gradient), 0);
  const xgr_value_id zeros = emit_pixels_in_line(call, xgr_emit_expand(emitter, zero, &shape));
  const xgr_value_id indices = emit_pixels_in_line(call, xgr_aten_tensor(call, INDICES));
  const xgr_put_params params = {.axis = -1, .accumulate = true};
  xgr_aten_return(
      call, xgr_emit_reshape(emitter, xgr_emit(emitter, &xgr_op_scatter, &params, zeros, indices, gradient), &shape));
}

const xgr_aten_operator xgr_aten_gradients_operators[] = {
    {"aten::convolution_backward.out", translate_convolution, NULL, 0},
    {"aten::max_pool2d_with_indices_backward.grad_input", translate_max_pool, NULL, 2},
    {"aten::max_pool3d_with_indices_backward.grad_input", translate_max_pool, NULL, 3},
    {0},
};
