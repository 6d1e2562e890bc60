/* The quantized_decomposed operators. Their tensors are plain integers, whose scales are arguments of each call. */
#include "flatbuffer/aten/extensions/quantized.h"

#include <float.h>

#include "core/elements.h"

static xgr_value_id emit_float(xgr_emitter* emitter, const xgr_op* op, xgr_value_id a, xgr_value_id b) {
  return xgr_emit_as(emitter, XGR_FLOAT32, op, NULL, a, b);
}

static xgr_value_id emit_number(xgr_emitter* emitter, double number) {
  return xgr_emit_real(emitter, XGR_FLOAT32, number);
}

static xgr_value_id emit_rounded(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emit(emitter, &xgr_op_round, NULL, x);
}

xgr_value_id xgr_emit_dequantized(xgr_emitter* emitter, xgr_value_id levels, xgr_value_id scales,
                                  xgr_value_id zero_points) {
  if (zero_points != XGR_NO_VALUE) {
    levels = emit_float(emitter, &xgr_op_subtract, levels, zero_points);
  }
  return emit_float(emitter, &xgr_op_multiply, levels, xgr_emit_convert(emitter, scales, XGR_FLOAT32));
}

/* Quantising and dequantising. A row's variant says how the scales are given. */

enum { AS_NUMBERS, PER_TENSOR, PER_CHANNEL, PER_TOKEN };

/* The scales and the zero points broadcast to the tensor. */
typedef struct mapping {
  xgr_value_id scales, zero_points;
  xgr_range levels;
} mapping;

static xgr_range levels_at(xgr_aten* call, uint32_t argument) {
  const double min = (double)xgr_aten_int(call, argument);
  return (xgr_range){min, (double)xgr_aten_int(call, argument + 1)};
}

static xgr_value_id factor_at(xgr_aten* call, xgr_value_id x, uint32_t argument) {
  xgr_emitter* emitter = call->emitter;
  const int variant = call->row->variant;
  if (variant == AS_NUMBERS) {
    return xgr_aten_scalar(call, argument);
  }
  xgr_size_list shape = variant == PER_TENSOR ? (xgr_size_list){0} : xgr_emit_dims(emitter, x);
  const uint32_t axis = variant == PER_CHANNEL ? xgr_emit_axis(emitter, xgr_aten_int(call, 3), shape.count) : 0;
  for (uint32_t i = 0; i < shape.count; i++) {
    if (variant == PER_CHANNEL ? i != axis : i == shape.count - 1) {
      shape.items[i] = xgr_size_of(1);
    }
  }
  return xgr_emit_reshape(emitter, xgr_aten_tensor(call, argument), &shape);
}

/* The scales are argument `first`, and the rest follow. */
static mapping mapping_at(xgr_aten* call, xgr_value_id x, uint32_t first) {
  mapping result = {.scales = factor_at(call, x, first), .zero_points = XGR_NO_VALUE};
  if (!xgr_aten_is_none(call, first + 1)) {
    result.zero_points = factor_at(call, x, first + 1);
  }
  result.levels = levels_at(call, first + (call->row->variant == PER_CHANNEL ? 3 : 2));
  return result;
}

/* Whether the IR has a quantised type for it. One `convert` then does all the work, and XNNPACK can take that. */
static bool find_quantization(const xgr_aten* call, const mapping* map, xgr_dtype dtype, xgr_quantization* out) {
  if (call->row->variant != AS_NUMBERS || (dtype != XGR_INT8 && dtype != XGR_UINT8) ||
      map->zero_points == XGR_NO_VALUE) {
    return false;
  }
  const xgr_array scales = xgr_emitted(call->emitter, map->scales);
  const xgr_array zero_points = xgr_emitted(call->emitter, map->zero_points);
  if (!scales.is_constant || !zero_points.is_constant) {
    return false;
  }
  const double scale = xgr_load_double(&scales, 0);
  const int64_t zero_point = xgr_load_int(&zero_points, 0);
  const xgr_dtype_traits* traits = xgr_traits(dtype);
  if (!(scale >= FLT_MIN && scale <= FLT_MAX) || zero_point < traits->min || zero_point > traits->max) {
    return false;
  }
  *out = (xgr_quantization){.struct_size = sizeof *out,
                            .kind = XGR_QUANTIZED_PER_TENSOR,
                            .zero_point = (int32_t)zero_point,
                            .scale = (float)scale};
  return true;
}

static xgr_value_id emit_with_type(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x, xgr_type type) {
  return xgr_emit_node(emitter, &(xgr_node_spec){.op = op, XGR_INPUTS(x), .output_types = &type});
}

static xgr_value_id dequantize(xgr_aten* call, uint32_t argument) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, argument);
  const xgr_dtype dtype = xgr_emitted_dtype(emitter, x);
  const mapping map = mapping_at(call, x, argument + 1);
  xgr_quantization quantization;
  if (!find_quantization(call, &map, dtype, &quantization)) {
    return xgr_emit_dequantized(emitter, x, map.scales, map.zero_points);
  }
  return xgr_emit_convert(emitter, emit_with_type(emitter, &xgr_op_reinterpret, x, (xgr_type){dtype, &quantization}),
                          XGR_FLOAT32);
}

/* PyTorch multiplies by the reciprocal. Per token it adds the zero point before it rounds, which decides ties. */
static void return_quantized(xgr_aten* call, xgr_value_id x, uint32_t first) {
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_aten_declared(call, xgr_aten_last(call)).dtype;
  const mapping map = mapping_at(call, x, first);
  const bool fills_type =
      map.levels.min == (double)xgr_traits(dtype)->min && map.levels.max == (double)xgr_traits(dtype)->max;
  xgr_quantization quantization;
  if (fills_type && find_quantization(call, &map, dtype, &quantization)) {
    x = emit_with_type(emitter, &xgr_op_convert, x, (xgr_type){dtype, &quantization});
    xgr_aten_return(call, xgr_emit_as(emitter, dtype, &xgr_op_reinterpret, NULL, x));
    return;
  }
  const bool rounds_last = call->row->variant == PER_TOKEN;
  x = emit_float(emitter, &xgr_op_multiply, x, xgr_emit_as(emitter, XGR_FLOAT32, &xgr_op_reciprocal, NULL, map.scales));
  x = emit_float(emitter, &xgr_op_add, rounds_last ? x : emit_rounded(emitter, x), map.zero_points);
  x = rounds_last ? emit_rounded(emitter, x) : x;
  /* A float32 cannot hold the ends of int32. */
  x = xgr_dtype_size(dtype) < sizeof(float) ? x : xgr_emit_convert(emitter, x, XGR_FLOAT64);
  xgr_aten_return(call, xgr_emit_clamp(emitter, x, map.levels));
}

static void translate_quantize(xgr_aten* call) { return_quantized(call, xgr_aten_tensor(call, 0), 1); }
static void translate_dequantize(xgr_aten* call) { xgr_aten_return(call, dequantize(call, 0)); }

static void translate_add(xgr_aten* call) {
  const xgr_value_id a = dequantize(call, 0);
  return_quantized(call, emit_float(call->emitter, &xgr_op_add, a, dequantize(call, 5)), 10);
}

/* The range that is to fit the levels takes in zero. */
static void translate_choose(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const bool per_token = call->row->variant == PER_TOKEN;
  const xgr_range levels = per_token ? (xgr_range){INT8_MIN, INT8_MAX} : levels_at(call, 1);
  const double least_scale = per_token ? FLT_EPSILON : xgr_aten_real(call, 3);
  xgr_value_id x = xgr_emit_convert(emitter, xgr_aten_tensor(call, 0), XGR_FLOAT32);
  x = per_token ? x : xgr_emit_reshape(emitter, x, &(xgr_size_list){1, {xgr_size_of(-1)}});
  const xgr_reduce_params rows = {{1, {-1}}, true};
  const xgr_value_id low = xgr_emit_clamp(emitter, xgr_emit(emitter, &xgr_op_min, &rows, x), (xgr_range){-INFINITY, 0});
  const xgr_value_id high = xgr_emit_clamp(emitter, xgr_emit(emitter, &xgr_op_max, &rows, x), (xgr_range){0, INFINITY});
  xgr_value_id scale = emit_float(emitter, &xgr_op_subtract, high, low);
  scale = emit_float(emitter, &xgr_op_divide, scale, emit_number(emitter, levels.max - levels.min));
  scale = xgr_emit_clamp(emitter, scale, (xgr_range){least_scale, INFINITY});
  xgr_value_id offset = emit_float(emitter, &xgr_op_divide, low, scale);
  offset = per_token ? offset : emit_rounded(emitter, offset);
  xgr_value_id zero_point = emit_float(emitter, &xgr_op_subtract, emit_number(emitter, levels.min), offset);
  if (per_token) {
    /* The ends give different zero points only where the scale was raised. */
    const xgr_value_id top = emit_float(emitter, &xgr_op_divide, high, scale);
    const xgr_value_id from_high = emit_float(emitter, &xgr_op_subtract, emit_number(emitter, levels.max), top);
    const xgr_value_id lean = emit_float(emitter, &xgr_op_add, offset, top);
    const xgr_value_id leans_up =
        xgr_emit(emitter, &xgr_op_greater, NULL, lean, emit_number(emitter, -levels.min - levels.max));
    zero_point = emit_rounded(emitter, xgr_emit(emitter, &xgr_op_where, NULL, leans_up, zero_point, from_high));
  }
  xgr_aten_set(call, xgr_aten_last(call) - 2, scale);
  xgr_aten_set(call, xgr_aten_last(call) - 1, xgr_emit_clamp(emitter, zero_point, levels));
}

/* A row's variant is the bits of one number. */
static void translate_embedding(xgr_aten* call) {
  const xgr_value_id table = xgr_aten_tensor(call, 0);
  const xgr_value_id scales = xgr_aten_tensor(call, 1);
  const xgr_value_id zero_points = xgr_aten_optional_tensor(call, 2);
  const xgr_value_id indices = xgr_aten_tensor(call, 5);
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_quantized_embedding,
                                 &(xgr_embedding_params){call->row->variant}, table, indices, scales, zero_points));
}

/* The weight has a scale for each row, or for each equal group within it. A row's variant is `input_major`. */
static void translate_mixed_product(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id levels = xgr_aten_tensor(call, 1);
  const xgr_size_list dims = xgr_emit_dims(emitter, levels);
  xgr_value_id scales = xgr_aten_tensor(call, 2);
  xgr_value_id zero_points = xgr_aten_optional_tensor(call, 3);
  const xgr_size groups = xgr_emit_dim_product(emitter, scales, 1, xgr_emitted_rank(emitter, scales));
  xgr_size_list shape = {3, {xgr_emit_dim(emitter, levels, 0), groups, xgr_size_of(1)}};
  scales = xgr_emit_reshape(emitter, scales, &shape);
  zero_points = zero_points != XGR_NO_VALUE ? xgr_emit_reshape(emitter, zero_points, &shape) : XGR_NO_VALUE;
  shape.items[2] = xgr_size_of(-1);
  const xgr_value_id grouped =
      xgr_emit_dequantized(emitter, xgr_emit_reshape(emitter, levels, &shape), scales, zero_points);
  const xgr_value_id weight = xgr_emit_reshape(emitter, grouped, &dims);
  const xgr_value_id x = xgr_emit_convert(emitter, xgr_aten_tensor(call, 0), XGR_FLOAT32);
  xgr_aten_return(
      call, xgr_emit(emitter, &xgr_op_linear, &(xgr_linear_params){.input_major = call->row->variant}, x, weight));
}

const xgr_aten_operator xgr_aten_quantized_operators[] = {
    {"quantized_decomposed::add.out", translate_add, NULL, AS_NUMBERS},
    {"quantized_decomposed::choose_qparams.Tensor_out", translate_choose, NULL, PER_TENSOR},
    {"quantized_decomposed::choose_qparams_per_token_asymmetric.out", translate_choose, NULL, PER_TOKEN},
    {"quantized_decomposed::dequantize_per_channel.out", translate_dequantize, NULL, PER_CHANNEL},
    {"quantized_decomposed::dequantize_per_tensor.Tensor_out", translate_dequantize, NULL, PER_TENSOR},
    {"quantized_decomposed::dequantize_per_tensor.out", translate_dequantize, NULL, AS_NUMBERS},
    {"quantized_decomposed::dequantize_per_token.out", translate_dequantize, NULL, PER_TOKEN},
    {"quantized_decomposed::embedding_2bit.dtype_out", translate_embedding, NULL, 2},
    {"quantized_decomposed::embedding_2bit.out", translate_embedding, NULL, 2},
    {"quantized_decomposed::embedding_4bit.dtype_out", translate_embedding, NULL, 4},
    {"quantized_decomposed::embedding_4bit.out", translate_embedding, NULL, 4},
    {"quantized_decomposed::embedding_byte.dtype_out", translate_embedding, NULL, 8},
    {"quantized_decomposed::embedding_byte.out", translate_embedding, NULL, 8},
    {"quantized_decomposed::mixed_linear.out", translate_mixed_product, NULL, false},
    {"quantized_decomposed::mixed_mm.out", translate_mixed_product, NULL, true},
    {"quantized_decomposed::quantize_per_channel.out", translate_quantize, NULL, PER_CHANNEL},
    {"quantized_decomposed::quantize_per_tensor.Tensor_out", translate_quantize, NULL, PER_TENSOR},
    {"quantized_decomposed::quantize_per_tensor.out", translate_quantize, NULL, AS_NUMBERS},
    {"quantized_decomposed::quantize_per_token.out", translate_quantize, NULL, PER_TOKEN},
    {0},
};
