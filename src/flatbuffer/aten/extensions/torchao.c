/* torchao's affine operators. A tensor is cut into blocks of any shape, each with a scale and a zero point. */
#include <float.h>
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"

typedef struct blocks {
  xgr_value_id x;        /* With two dims for each that has several blocks. */
  xgr_size_list factors; /* The shape of the scales, to broadcast to that. */
  xgr_reduce_params within;
  xgr_size_list counts; /* Of the blocks along each of the tensor's own dims. */
} blocks;

static blocks cut_into_blocks(xgr_aten* call, uint32_t sizes_argument) {
  xgr_emitter* e = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size_list dims = xgr_emit_dims(e, x);
  const xgr_size_list sizes = xgr_aten_sizes(call, sizes_argument);
  if (sizes.count != dims.count) {
    (void)xgr_emit_failure(e, XGR_INVALID_MODEL, "its block_size has %" PRIu32 " dims, and its input %" PRIu32,
                           sizes.count, dims.count);
  }
  blocks b = {0};
  xgr_size_list cut = {0};
  for (uint32_t i = 0; i < dims.count && xgr_aten_is_ok(call); i++) {
    const xgr_size size = sizes.items[i];
    const bool is_single = xgr_size_is(size, 1);
    const xgr_size count = is_single ? dims.items[i] : xgr_size_apply(e, &xgr_op_floor_divide, dims.items[i], size);
    xgr_size_list_add(e, &b.counts, count);
    if (is_single || !xgr_size_is(count, 1)) {
      xgr_size_list_add(e, &cut, count);
      xgr_size_list_add(e, &b.factors, count);
    }
    if (!is_single) {
      b.within.axes.values[b.within.axes.count++] = cut.count;
      xgr_size_list_add(e, &cut, size);
      xgr_size_list_add(e, &b.factors, xgr_size_of(1));
    }
  }
  b.x = cut.count == dims.count ? x : xgr_emit_reshape(e, x, &cut);
  return b;
}

/* The type is argument `first`, and the two ends follow, which may be None. */
static xgr_range levels_at(xgr_aten* call, uint32_t first) {
  const xgr_dtype dtype = xgr_pte_dtype((uint8_t)xgr_aten_int(call, first));
  if (dtype == XGR_DTYPE_NONE || !xgr_dtype_is_integer(dtype)) {
    (void)xgr_emit_failure(call->emitter, XGR_UNSUPPORTED, "its levels are not integers");
    return (xgr_range){0, 1};
  }
  const double min =
      xgr_aten_is_none(call, first + 1) ? (double)xgr_traits(dtype)->min : xgr_aten_real(call, first + 1);
  return (xgr_range){
      min, xgr_aten_is_none(call, first + 2) ? (double)xgr_traits(dtype)->max : xgr_aten_real(call, first + 2)};
}

enum { BLOCK = 1, SCALES, ZERO_POINTS, LEVELS };

static xgr_value_id emit_factors(xgr_aten* call, const blocks* b, uint32_t argument, xgr_dtype dtype) {
  return xgr_emit_reshape(call->emitter, xgr_aten_operand_as(call, argument, dtype), &b->factors);
}

static void return_whole(xgr_aten* call, xgr_value_id cut) {
  const xgr_size_list dims = xgr_aten_dims_of(call, 0);
  xgr_aten_return(
      call, xgr_emitted_rank(call->emitter, cut) == dims.count ? cut : xgr_emit_reshape(call->emitter, cut, &dims));
}

static void translate_quantize(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const blocks b = cut_into_blocks(call, BLOCK);
  const xgr_dtype scale_dtype = xgr_aten_declared(call, SCALES).dtype;
  const xgr_dtype dtype = scale_dtype == xgr_emitted_dtype(e, b.x) ? scale_dtype : XGR_FLOAT32;
  const xgr_value_id inverse = xgr_emit(e, &xgr_op_reciprocal, NULL, emit_factors(call, &b, SCALES, scale_dtype));
  xgr_value_id x = xgr_emit(e, &xgr_op_round, NULL, xgr_emit_as(e, dtype, &xgr_op_multiply, NULL, b.x, inverse));
  if (!xgr_aten_is_none(call, ZERO_POINTS)) {
    x = xgr_emit(e, &xgr_op_add, NULL, x, emit_factors(call, &b, ZERO_POINTS, dtype));
  }
  return_whole(call, xgr_emit_clamp(e, x, levels_at(call, LEVELS)));
}

static void translate_dequantize(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const blocks b = cut_into_blocks(call, BLOCK);
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  xgr_value_id x = xgr_emit_convert(e, b.x, dtype);
  if (!xgr_aten_is_none(call, ZERO_POINTS)) {
    x = xgr_emit(e, &xgr_op_subtract, NULL, x, emit_factors(call, &b, ZERO_POINTS, dtype));
  }
  const xgr_value_id scales = emit_factors(call, &b, SCALES, xgr_aten_declared(call, SCALES).dtype);
  return_whole(call, xgr_emit(e, &xgr_op_multiply, NULL, x, scales));
}

enum { MAPPING = 1, CHOICE_BLOCK, CHOICE_LEVELS, LEAST_SCALE = 6, KEEPS_DIMS = 9 };

static xgr_value_id emit_ratio(xgr_emitter* e, xgr_value_id x, double divisor) {
  return xgr_emit_with_number(e, &xgr_op_divide, x, divisor);
}

static xgr_value_id emit_scale(xgr_aten* call, xgr_value_id low, xgr_value_id high, xgr_range levels) {
  xgr_emitter* e = call->emitter;
  if (xgr_aten_string_is(call, MAPPING, "ASYMMETRIC")) {
    return emit_ratio(e, xgr_emit(e, &xgr_op_subtract, NULL, high, low), levels.max - levels.min);
  }
  if (xgr_aten_string_is(call, MAPPING, "SYMMETRIC")) {
    const xgr_value_id reach = xgr_emit(e, &xgr_op_maximum, NULL, xgr_emit(e, &xgr_op_negate, NULL, low), high);
    return emit_ratio(e, reach, (levels.max - levels.min) / 2);
  }
  if (xgr_aten_string_is(call, MAPPING, "SYMMETRIC_NO_CLIPPING_ERR")) {
    const xgr_value_id below = emit_ratio(e, low, levels.min);
    const xgr_value_id above = emit_ratio(e, high, levels.max);
    return xgr_emit(e, &xgr_op_where, NULL, xgr_emit(e, &xgr_op_greater, NULL, below, above), below, above);
  }
  return xgr_emit_failure(e, XGR_UNSUPPORTED, "its mapping_type is unknown");
}

static void translate_choose(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const blocks b = cut_into_blocks(call, CHOICE_BLOCK);
  const xgr_range levels = levels_at(call, CHOICE_LEVELS);
  const xgr_dtype dtype = xgr_emitted_dtype(e, b.x);
  const double smallest_normal = dtype == XGR_FLOAT16 ? 0x1p-14 : FLT_MIN;
  const double least = xgr_aten_is_none(call, LEAST_SCALE) ? smallest_normal : xgr_aten_real(call, LEAST_SCALE);
  const xgr_value_id low = xgr_emit_clamp(e, xgr_emit(e, &xgr_op_min, &b.within, b.x), (xgr_range){-INFINITY, 0});
  const xgr_value_id high = xgr_emit_clamp(e, xgr_emit(e, &xgr_op_max, &b.within, b.x), (xgr_range){0, INFINITY});
  xgr_value_id scale = xgr_emit_clamp(e, emit_scale(call, low, high, levels), (xgr_range){least, INFINITY});
  xgr_value_id zero_point = XGR_NO_VALUE;
  if (xgr_aten_string_is(call, MAPPING, "ASYMMETRIC")) {
    const xgr_value_id steps = xgr_emit(e, &xgr_op_round, NULL, xgr_emit(e, &xgr_op_divide, NULL, low, scale));
    zero_point =
        xgr_emit_clamp(e, xgr_emit(e, &xgr_op_subtract, NULL, xgr_emit_real(e, dtype, levels.min), steps), levels);
  } else {
    zero_point = xgr_emit_expand_like(e, xgr_emit_real(e, dtype, trunc((levels.max + levels.min + 1) / 2)), scale);
  }
  if (xgr_aten_bool(call, KEEPS_DIMS)) {
    scale = xgr_emit_reshape(e, scale, &b.counts);
    zero_point = xgr_emit_reshape(e, zero_point, &b.counts);
  }
  xgr_aten_set(call, xgr_aten_last(call) - 2, scale);
  xgr_aten_set(call, xgr_aten_last(call) - 1, zero_point);
}

const xgr_aten_operator xgr_aten_torchao_operators[] = {
    {"torchao::choose_qparams_affine", translate_choose, NULL, 0},
    {"torchao::dequantize_affine", translate_dequantize, NULL, 0},
    {"torchao::quantize_affine", translate_quantize, NULL, 0},
    {0},
};
