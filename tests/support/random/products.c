/* Linears and convolutions, in floats and quantised, with all that may be folded into them or claimed with them. */
#include "support/random/maker.h"

enum { MOST_SCALES = 2048, MOST_CHANNELS = 160, BLOCK = 32 };

static int64_t channels_of(xgr_maker* m, xgr_value_id x) {
  const xgr_shape shape = xgr_shape_of(m, x);
  return xgr_shape_back(&shape, 1);
}

static xgr_value_id emit_typed(xgr_maker* m, xgr_type type, xgr_node_spec spec) {
  spec.output_types = &type;
  return xgr_emit_node(&m->emitter, &spec);
}

static xgr_quantization pick_levels(xgr_maker* m) {
  xgr_quantization levels = {.struct_size = sizeof levels, .kind = XGR_QUANTIZED_PER_TENSOR};
  levels.scale = XGR_PICK(m, float, 0.01F, 0.023F, 0.05F);
  levels.zero_point = XGR_PICK(m, int, 0, 0, 7, -128);
  return levels;
}

static xgr_value_id quantize(xgr_maker* m, xgr_value_id x, xgr_quantization how) {
  return emit_typed(m, (xgr_type){XGR_INT8, &how}, (xgr_node_spec){.op = &xgr_op_convert, XGR_INPUTS(x)});
}

static xgr_value_id dequantize(xgr_maker* m, xgr_value_id x) {
  return xgr_emit_as(&m->emitter, XGR_FLOAT32, &xgr_op_convert, NULL, x);
}

/* int8 with a scale for each index of `axis`, or uint4 with one for each row or block. */
static xgr_value_id quantized_weights(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape, uint32_t axis) {
  static uint8_t bytes[MOST_CHANNELS * MOST_CHANNELS * 25];
  const bool has_blocks = dtype == XGR_UINT4 && shape->dims[1] % BLOCK == 0 && xgr_one_in(m, 2);
  const int64_t count = xgr_shape_count(shape);
  const size_t scale_count = (size_t)(has_blocks ? count / BLOCK : shape->dims[axis]);
  if (count <= 0 || (size_t)count > sizeof bytes || scale_count > MOST_SCALES) {
    return xgr_emit_failure(&m->emitter, XGR_INVALID_ARGUMENT, "no weights have that shape");
  }
  float scales[MOST_SCALES];
  for (size_t i = 0; i < scale_count; i++) {
    scales[i] = (float)xgr_between(m, 1, 4) / (dtype == XGR_UINT4 ? 64 : 2048);
  }
  for (int64_t i = 0; i < count; i++) {
    bytes[i] = (uint8_t)xgr_between(m, -127, 127);
  }
  const xgr_quantization how = {.struct_size = sizeof how,
                                .kind = has_blocks ? XGR_QUANTIZED_PER_BLOCK : XGR_QUANTIZED_PER_AXIS,
                                .zero_point = dtype == XGR_UINT4 ? 8 : 0,
                                .axis = axis,
                                .block_size = has_blocks ? BLOCK : 0,
                                .scales_dtype = XGR_FLOAT32,
                                .scales = scales,
                                .scale_count = scale_count};
  return xgr_emit_constant(&m->emitter, &(xgr_constant){{dtype, &how}, *shape, {bytes, (size_t)count}, false, {0}});
}

/* int32, in the units of the products. */
static xgr_value_id quantized_bias(xgr_maker* m, xgr_value_id x, xgr_value_id weights) {
  const xgr_quantization* input = xgr_emitted(&m->emitter, x).quantization;
  const xgr_quantization* of_weights = xgr_emitted(&m->emitter, weights).quantization;
  if (input == NULL || of_weights == NULL || xgr_one_in(m, 4)) {
    return XGR_NO_VALUE;
  }
  xgr_quantization how = *of_weights;
  float scales[MOST_SCALES];
  int32_t levels[MOST_SCALES];
  for (size_t i = 0; i < how.scale_count; i++) {
    scales[i] = xgr_quantization_scale(of_weights, i) * input->scale;
    levels[i] = (int32_t)xgr_between(m, -9000, 9000);
  }
  how.scales = scales;
  how.axis = 0;
  return xgr_emit_constant(&m->emitter, &(xgr_constant){.type = {XGR_INT32, &how},
                                                        .shape = {1, {(int64_t)how.scale_count}},
                                                        .bytes = {(uint8_t*)levels, how.scale_count * sizeof *levels}});
}

/* Mostly a constant. */
static xgr_value_id parameter(xgr_maker* m, xgr_value_id x, const xgr_shape* shape, double magnitude) {
  const xgr_dtype dtype = xgr_emitted_dtype(&m->emitter, x);
  return xgr_one_in(m, 2 * m->calm) ? xgr_make_input(m, dtype, shape, XGR_ORDINARY)
                                    : xgr_make_constant(m, dtype, shape, magnitude);
}

/* The product in the type of x; or in static int8, perhaps with a residual. */
static xgr_value_id product(xgr_maker* m, const xgr_op* op, const void* params, xgr_value_id x, const xgr_shape* filter,
                            uint32_t channel_axis) {
  const int64_t channels = filter->dims[channel_axis];
  if (!xgr_one_in(m, 10) || m->calm > 100) {
    const double depth = (double)xgr_max_int(xgr_shape_count(filter) / xgr_max_int(channels, 1), 1);
    const xgr_value_id weights = parameter(m, x, filter, 2 / sqrt(depth));
    const xgr_value_id bias = xgr_one_in(m, 3) ? XGR_NO_VALUE : parameter(m, x, SHAPE(channels), 1);
    return xgr_meddle(m, xgr_emit(&m->emitter, op, params, x, weights, bias));
  }
  const xgr_value_id levels = quantize(m, x, pick_levels(m));
  const xgr_value_id weights = quantized_weights(m, XGR_INT8, filter, channel_axis);
  const xgr_quantization how = pick_levels(m);
  const xgr_node_spec spec = {
      .op = op, .params = params, XGR_INPUTS(levels, weights, quantized_bias(m, levels, weights))};
  xgr_value_id y = emit_typed(m, (xgr_type){XGR_INT8, &how}, spec);
  if (xgr_one_in(m, 2)) {
    const xgr_value_id residual = xgr_make_partner(m, XGR_FLOAT32, xgr_shape_of(m, y));
    y = xgr_emit(&m->emitter, &xgr_op_add, NULL, y, quantize(m, residual, pick_levels(m)));
  }
  return dequantize(m, xgr_one_in(m, 2) ? xgr_emit_clamp(&m->emitter, y, (xgr_range){0, 6}) : y);
}

/* Constants for each channel, a residual and an activation, in any order. */
static xgr_value_id epilogue(xgr_maker* m, xgr_value_id y, bool may_add) {
  typedef const xgr_op* op_pointer;
  for (int64_t left = xgr_between(m, 0, 3); left > 0; left--) {
    const xgr_dtype dtype = xgr_emitted_dtype(&m->emitter, y);
    const int64_t kind = xgr_between(m, may_add ? 0 : 1, 3);
    if (kind >= 2) {
      y = xgr_make_activation(m, y);
      continue;
    }
    const op_pointer op =
        kind == 0 ? &xgr_op_add : XGR_PICK(m, op_pointer, &xgr_op_add, &xgr_op_multiply, &xgr_op_subtract);
    const xgr_value_id other = kind == 0 ? xgr_make_partner(m, dtype, xgr_shape_of(m, y))
                                         : xgr_make_constant(m, dtype, SHAPE(channels_of(m, y)), 2);
    const bool swaps = xgr_one_in(m, 3);
    y = xgr_meddle(m, xgr_emit(&m->emitter, op, NULL, swaps ? other : y, swaps ? y : other));
  }
  return y;
}

static xgr_value_id linear(xgr_maker* m, xgr_value_id x, int64_t width, xgr_dtype weight_type) {
  const int64_t depth = channels_of(m, x);
  if (weight_type != XGR_DTYPE_NONE) {
    const xgr_value_id weights = quantized_weights(m, weight_type, SHAPE(width, depth), 0);
    const xgr_value_id bias = xgr_one_in(m, 2) ? xgr_make_constant(m, XGR_FLOAT32, SHAPE(width), 1) : XGR_NO_VALUE;
    return XGR_MAKE(m, linear, NULL, x, weights, bias);
  }
  const xgr_linear_params params = {.input_major = xgr_one_in(m, 5)};
  return product(m, &xgr_op_linear, &params, x, params.input_major ? SHAPE(depth, width) : SHAPE(width, depth),
                 params.input_major);
}

/* Up to five of one input, which are then combined. */
xgr_value_id xgr_make_linears(xgr_maker* m, xgr_value_id x) {
  if (channels_of(m, x) < 0 || !xgr_dtype_is_float(xgr_emitted_dtype(&m->emitter, x))) {
    return x;
  }
  const xgr_dtype weight_type = xgr_one_in(m, 4) ? XGR_PICK(m, xgr_dtype, XGR_INT8, XGR_UINT4) : XGR_DTYPE_NONE;
  if (weight_type != XGR_DTYPE_NONE && !xgr_one_in(m, 4)) {
    x = quantize(m, x, (xgr_quantization){sizeof(xgr_quantization), XGR_QUANTIZED_PER_ROW, .row_rank = 1});
  }
  const int64_t width = XGR_PICK(m, int, 1, 3, 16, 20, 32, 64, 70);
  xgr_value_id y = epilogue(m, linear(m, x, width, weight_type), true);
  for (int64_t left = XGR_PICK(m, int, 0, 0, 1, 2, 4); left > 0; left--) {
    const xgr_value_id next = epilogue(m, linear(m, x, width, weight_type), true);
    y = xgr_one_in(m, 3)   ? XGR_MAKE(m, concat, &(xgr_axis_params){-1}, y, next)
        : xgr_one_in(m, 2) ? XGR_MAKE(m, add, NULL, y, next)
                           : XGR_MAKE(m, multiply, NULL, y, next);
  }
  return y;
}

/* Padding may be lopsided, and wider than the window. */
static xgr_window pick_window(xgr_maker* m, int64_t size, bool is_plain) {
  xgr_window window = {{2, {1, 1}}, {2, {1, 1}}, {2, {size / 2, size / 2}}, {2, {size / 2, size / 2}}};
  const bool has_odd_padding = xgr_one_in(m, size > 1 ? 2 : 8);
  for (size_t i = 0; i < 2; i++) {
    window.stride.values[i] = is_plain ? 1 : XGR_PICK(m, int, 1, 1, 1, 2, 2, 3);
    window.dilation.values[i] = is_plain ? 1 : XGR_PICK(m, int, 1, 1, 1, 1, 2);
    window.pad_before.values[i] = has_odd_padding ? xgr_between(m, 0, size + 2) : size / 2;
    window.pad_after.values[i] = has_odd_padding ? xgr_between(m, 0, size + 2) : size / 2;
  }
  return window;
}

static xgr_value_id perhaps_padded(xgr_maker* m, xgr_value_id x) {
  if (!xgr_one_in(m, 8)) {
    return x;
  }
  xgr_pad_params pad = {{4, {0}}, {4, {0}}, XGR_PICK(m, double, 0, 0, 0, 0.5)};
  pad.before.values[XGR_PICK(m, int, 1, 1, 1, 2, 2, 0)] = xgr_between(m, 0, 3);
  pad.after.values[XGR_PICK(m, int, 1, 2)] = xgr_between(m, 0, 4);
  return XGR_MAKE(m, pad, &pad, x);
}

static xgr_value_id convolution(xgr_maker* m, xgr_value_id x, int64_t channels, int64_t size) {
  const int64_t depth = channels_of(m, x);
  xgr_conv_params params = {.window = pick_window(m, size, !xgr_one_in(m, size > 1 ? 2 : 8))};
  params.groups = depth % 2 == 0 && channels % 2 == 0 && xgr_one_in(m, 10) ? 2 : 1;
  return product(m, &xgr_op_conv, &params, perhaps_padded(m, x), SHAPE(channels, size, size, depth / params.groups), 0);
}

static xgr_value_id depthwise(xgr_maker* m, xgr_value_id x) {
  const int64_t height = XGR_PICK(m, int, 1, 2, 3, 3, 3, 5);
  const int64_t width = xgr_one_in(m, 4) ? xgr_between(m, 1, 5) : height;
  const xgr_conv_params params = {.window = pick_window(m, height, xgr_one_in(m, 2)), .groups = channels_of(m, x)};
  const int64_t channels = params.groups * (xgr_one_in(m, 12) ? 2 : 1);
  return product(m, &xgr_op_depthwise_conv, &params, perhaps_padded(m, x), SHAPE(1, height, width, channels), 3);
}

static xgr_value_id squeeze_excite(xgr_maker* m, xgr_value_id x) {
  xgr_reduce_params pixels = {INTS(1, 2), true};
  pixels.axes.count -= xgr_one_in(m, 10);
  const xgr_value_id squeezed =
      epilogue(m, convolution(m, XGR_MAKE(m, mean, &pixels, x), xgr_between(m, 1, 9), 1), false);
  const xgr_value_id gates =
      xgr_make_activation(m, convolution(m, squeezed, xgr_one_in(m, 10) ? 1 : channels_of(m, x), 1));
  return xgr_one_in(m, 2) ? XGR_MAKE(m, multiply, NULL, gates, x) : XGR_MAKE(m, multiply, NULL, x, gates);
}

static xgr_value_id pool(xgr_maker* m, xgr_value_id x) {
  xgr_pool_params params = {.size = INTS(3, 2), .window.stride = INTS(2, 1)};
  params.window.pad_before = params.window.pad_after = (xgr_ints){2, {xgr_between(m, 0, 1), 0}};
  return xgr_one_in(m, 2) ? XGR_MAKE(m, max_pool, &params, x) : XGR_MAKE(m, average_pool, &params, x);
}

xgr_value_id xgr_make_image_step(xgr_maker* m, xgr_value_id x) {
  const int64_t depth = channels_of(m, x);
  if (xgr_shape_of(m, x).rank != 4 || depth < 1 || depth > MOST_CHANNELS ||
      !xgr_dtype_is_float(xgr_emitted_dtype(&m->emitter, x))) {
    return x;
  }
  const int64_t channels = XGR_PICK(m, int64_t, depth, depth, 1, 5, 8, 16, 17, 24, 33);
  switch (xgr_between(m, 0, 8)) {
    case 0:
      return squeeze_excite(m, x);
    case 1:
      return epilogue(m, depthwise(m, x), true);
    case 2:
      return pool(m, x);
    case 3: { /* Branches that are written straight into their concat. */
      const xgr_value_id branch = epilogue(m, convolution(m, x, channels, 1), true);
      return XGR_MAKE(m, concat, &(xgr_axis_params){3}, branch, xgr_one_in(m, 2) ? x : convolution(m, x, 16, 3));
    }
    case 4: /* As the exporter leaves it: channels first between the convolutions. */
      x = xgr_emit_move_axis(&m->emitter, convolution(m, x, channels, 1), -1, 1);
      return xgr_emit_move_axis(&m->emitter, xgr_make_row_step(m, xgr_meddle(m, x)), 1, -1);
    default:
      return epilogue(m, convolution(m, x, channels, XGR_PICK(m, int, 1, 1, 2, 3, 3, 3, 5)), true);
  }
}

static xgr_value_id image_input(xgr_maker* m, xgr_dtype dtype, int64_t height, int64_t width, int64_t channels) {
  const int64_t batch = XGR_PICK(m, int, 1, 1, 2, 2, 3, height < 20 ? XGR_LENGTH : 2);
  return xgr_one_in(m, 3)
             ? xgr_emit_move_axis(&m->emitter,
                                  xgr_make_input(m, dtype, SHAPE(batch, channels, height, width), XGR_HOSTILE), 1, -1)
             : xgr_make_input(m, dtype, SHAPE(batch, height, width, channels), XGR_HOSTILE);
}

xgr_value_id xgr_make_image(xgr_maker* m) {
  const int64_t height = XGR_PICK(m, int, 1, 2, 5, 8, 9, 13, XGR_LENGTH);
  const int64_t width = XGR_PICK(m, int, 1, 3, 7, 8, 14);
  const int64_t channels = XGR_PICK(m, int, 1, 3, 4, 8, 16, 16, 19);
  return image_input(m, xgr_one_in(m, 10) ? XGR_FLOAT16 : XGR_FLOAT32, height, width, channels);
}

/* One that has a tuned kernel, and often rows of output whose windows lie wholly on padding. */
static xgr_value_id usual_depthwise(xgr_maker* m, xgr_value_id x) {
  const int64_t size = XGR_PICK(m, int, 3, 3, 5);
  xgr_conv_params params = {.window = pick_window(m, size, true), .groups = channels_of(m, x)};
  params.window.stride.values[0] = xgr_between(m, 1, 2);
  params.window.pad_before.values[0] += xgr_one_in(m, 3) ? size : 0;
  params.window.pad_after.values[0] += xgr_one_in(m, 2) ? size : 0;
  return product(m, &xgr_op_depthwise_conv, &params, x, SHAPE(1, size, size, params.groups), 3);
}

/* An inverted residual block whose wide image is about as large as is run depth-first. */
xgr_value_id xgr_make_wide_block(xgr_maker* m) {
  const int64_t height = xgr_between(m, 24, 28);
  const int64_t width = xgr_between(m, 23, 32);
  const int64_t channels = xgr_between(m, 2, 5);
  const xgr_value_id x = xgr_meddle(m, image_input(m, XGR_FLOAT32, height, width, channels));
  const int64_t wide = 65536 / (height * width) + xgr_between(m, 0, 9);
  xgr_value_id y = epilogue(m, convolution(m, x, wide, XGR_PICK(m, int, 1, 1, 1, 3)), false);
  y = xgr_make_activation(m, xgr_one_in(m, 4) ? depthwise(m, y) : usual_depthwise(m, y));
  return xgr_one_in(m, 3) ? y : epilogue(m, convolution(m, y, channels, 1), true);
}
