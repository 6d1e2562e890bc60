/* MLX's matrix products. Its quantised weights become floats, at load where they are constants. */
#include "flatbuffer/mlx/mlx.h"

/* As NumPy's matmul, and then plus a bias if there is one. */
static xgr_value_id emit_matmul(xgr_mlx* m, xgr_value_id a, xgr_value_id b, xgr_value_id bias) {
  xgr_emitter* e = m->emitter;
  xgr_dtype dtype = xgr_mlx_common_dtype(m, a, b);
  dtype = bias != XGR_NO_VALUE ? xgr_mlx_promote(dtype, xgr_emitted_dtype(e, bias)) : dtype;
  bias = bias != XGR_NO_VALUE ? xgr_emit_convert(e, bias, dtype) : bias;
  a = xgr_emit_convert(e, a, dtype);
  b = xgr_emit_convert(e, b, dtype);
  const bool is_row = xgr_emitted_rank(e, a) == 1;
  const bool is_column = xgr_emitted_rank(e, b) == 1;
  if (!is_row && xgr_emitted_rank(e, b) == 2) {
    return xgr_emit_product(e, a, b, bias);
  }
  a = is_row ? xgr_emit_unsqueeze(e, a, 0) : a;
  xgr_value_id product = xgr_emit(e, &xgr_op_matmul, NULL, a, is_column ? xgr_emit_unsqueeze(e, b, 1) : b);
  product = is_row ? xgr_emit_squeeze(e, product, -2) : product;
  product = is_column ? xgr_emit_squeeze(e, product, -1) : product;
  return bias != XGR_NO_VALUE ? xgr_emit(e, &xgr_op_add, NULL, product, bias) : product;
}

/* Without a bias, alpha is ignored. */
xgr_value_id xgr_mlx_addmm(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id a = xgr_mlx_value(m, "mat1");
  const xgr_value_id b = xgr_mlx_value(m, "mat2");
  xgr_value_id bias = xgr_mlx_value(m, "bias");
  const double alpha = bias != XGR_NO_VALUE ? xgr_mlx_real(m, "alpha") : 1;
  const double beta = bias != XGR_NO_VALUE ? xgr_mlx_real(m, "beta") : 1;
  bias = beta == 0 ? XGR_NO_VALUE : beta != 1 ? xgr_emit_with_number(e, &xgr_op_multiply, bias, beta) : bias;
  if (alpha == 1) {
    return emit_matmul(m, a, b, bias);
  }
  const xgr_value_id product = xgr_emit_with_number(e, &xgr_op_multiply, emit_matmul(m, a, b, XGR_NO_VALUE), alpha);
  return bias != XGR_NO_VALUE ? xgr_emit(e, &xgr_op_add, NULL, product, bias) : product;
}

/* Gives the last `count` dims of `x` the shape [-1, size], or just [-1] if the size is 0. */
static xgr_value_id emit_regrouped(xgr_emitter* e, xgr_value_id x, uint32_t count, int64_t size) {
  xgr_size_list dims = xgr_emit_dims(e, x);
  dims.count -= dims.count < count ? dims.count : count;
  xgr_size_list_add(e, &dims, xgr_size_of(-1));
  if (size > 0) {
    xgr_size_list_add(e, &dims, xgr_size_of(size));
  }
  return xgr_emit_reshape(e, x, &dims);
}

/* 0, step, 2 step... below `end`, as uint32. */
static xgr_value_id emit_shifts(xgr_emitter* e, int64_t step, int64_t end) {
  return xgr_emit_convert(
      e, xgr_emit_with_number(e, &xgr_op_multiply, xgr_mlx_positions(e, xgr_size_of(end / step)), (double)step),
      XGR_UINT32);
}

/* Each row of words is a stream of numbers, lowest bits first. Those of 3, 5 or 6 bits are put together bit by bit. */
static xgr_value_id emit_unpacked(xgr_emitter* e, xgr_value_id words, int64_t bits) {
  const int64_t piece = 32 % bits == 0 ? bits : 1;
  words = xgr_emit_unsqueeze(e, words, -1);
  xgr_value_id pieces = xgr_emit(e, &xgr_op_shift_right, NULL, words, emit_shifts(e, piece, 32));
  pieces = xgr_emit_with_number(e, &xgr_op_bitwise_and, pieces, (1 << piece) - 1);
  if (piece == bits) {
    return emit_regrouped(e, pieces, 2, 0);
  }
  pieces = emit_regrouped(e, pieces, 2, bits);
  return xgr_emit(e, &xgr_op_sum, (&(xgr_reduce_params){.axes = {1, {-1}}}),
                  xgr_emit(e, &xgr_op_shift_left, NULL, pieces, emit_shifts(e, 1, bits)));
}

typedef enum small_float { E2M1, E4M3, E8M0 } small_float;

static float small_float_value(small_float format, int code) {
  if (format == E8M0) {
    return ldexpf(1, code - 127);
  }
  const int mantissa_bits = format == E2M1 ? 1 : 3;
  const int exponent_bits = format == E2M1 ? 2 : 4;
  const int exponent = code >> mantissa_bits & ((1 << exponent_bits) - 1);
  const int mantissa = (code & ((1 << mantissa_bits) - 1)) + (exponent > 0 ? 1 << mantissa_bits : 0);
  const float size =
      ldexpf((float)mantissa, (exponent > 0 ? exponent : 1) + 1 - (1 << (exponent_bits - 1)) - mantissa_bits);
  return (code >> (mantissa_bits + exponent_bits) & 1) != 0 ? -size : size;
}

static xgr_value_id emit_decoded(xgr_emitter* e, xgr_value_id codes, small_float format) {
  float values[256];
  for (int code = 0; code < 256; code++) {
    values[code] = small_float_value(format, code);
  }
  const xgr_constant table = {
      .type.dtype = XGR_FLOAT32, .shape = {1, {256}}, .bytes = {(const uint8_t*)values, sizeof values}};
  return xgr_emit(e, &xgr_op_take, NULL, xgr_emit_constant(e, &table), codes);
}

/* The field `w` as float32. */
static xgr_value_id emit_weights(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const int64_t bits = xgr_mlx_int(m, "bits");
  const int64_t group_size = xgr_mlx_int(m, "group_size");
  const bool is_affine = xgr_mlx_text_is(m, "mode", "affine");
  const bool is_nvfp4 = xgr_mlx_text_is(m, "mode", "nvfp4") && bits == 4;
  const bool is_mxfp = xgr_mlx_text_is(m, "mode", bits == 4 ? "mxfp4" : "mxfp8") && (bits == 4 || bits == 8);
  const xgr_value_id words = xgr_mlx_value(m, "w");
  if (!(is_affine || is_nvfp4 || is_mxfp) || bits < 1 || bits > 8 || group_size < 1 ||
      xgr_emitted_dtype(e, words) != XGR_UINT32) {
    return xgr_emit_failure(e, XGR_UNSUPPORTED, "xgr has no mode '%s' with %d bits in groups of %d, packed in %s",
                            xgr_mlx_field_of(m, "mode")->text, (int)bits, (int)group_size,
                            xgr_dtype_name(xgr_emitted_dtype(e, words)));
  }
  const xgr_value_id codes = emit_regrouped(e, emit_unpacked(e, words, bits), 1, group_size);
  xgr_value_id scales = xgr_emit_unsqueeze(e, xgr_mlx_value(m, "scales"), -1);
  scales = is_affine ? xgr_emit_convert(e, scales, XGR_FLOAT32) : emit_decoded(e, scales, is_nvfp4 ? E4M3 : E8M0);
  xgr_value_id weights =
      is_affine ? xgr_emit_convert(e, codes, XGR_FLOAT32) : emit_decoded(e, codes, bits == 4 ? E2M1 : E4M3);
  weights = xgr_emit(e, &xgr_op_multiply, NULL, weights, scales);
  const xgr_value_id biases = xgr_mlx_value(m, "biases");
  if (biases != XGR_NO_VALUE) {
    weights =
        xgr_emit(e, &xgr_op_add, NULL, weights, xgr_emit_convert(e, xgr_emit_unsqueeze(e, biases, -1), XGR_FLOAT32));
  }
  return emit_regrouped(e, weights, 2, 0);
}

xgr_value_id xgr_mlx_dequantize(xgr_mlx* m) {
  enum { LARGEST_E2M1 = 6, LARGEST_E4M3 = 448 };
  xgr_emitter* e = m->emitter;
  xgr_value_id weights = emit_weights(m);
  const xgr_value_id largest = xgr_mlx_value(m, "global_scale");
  if (largest != XGR_NO_VALUE) {
    weights = xgr_emit(e, m->op, NULL, weights,
                       xgr_emit_with_number(e, &xgr_op_divide, largest, LARGEST_E2M1 * LARGEST_E4M3));
  }
  const xgr_dtype of_scales = xgr_emitted_dtype(e, xgr_mlx_value(m, "scales"));
  return xgr_emit_convert(e, weights,
                          xgr_mlx_dtype_or(m, "dtype", xgr_dtype_is_float(of_scales) ? of_scales : XGR_BFLOAT16));
}

/* The weights as the right operand of a product. */
static xgr_value_id emit_operand(xgr_mlx* m) {
  const xgr_value_id weights = emit_weights(m);
  return xgr_mlx_int(m, "transpose") != 0 ? xgr_emit_move_axis(m->emitter, weights, -1, -2) : weights;
}

static xgr_value_id emit_rounded_like_x(xgr_mlx* m, xgr_value_id product) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  return xgr_emit_convert(m->emitter, product, xgr_mlx_common_dtype(m, x, xgr_mlx_value(m, "scales")));
}

xgr_value_id xgr_mlx_quantized_matmul(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  return emit_rounded_like_x(m, emit_matmul(m, x, emit_operand(m), XGR_NO_VALUE));
}

/* The matrices that the field's indices choose, counting through all the batch dims. Without it, all of them. */
static xgr_value_id emit_chosen(xgr_mlx* m, xgr_value_id matrices, const char* name) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id indices = xgr_mlx_value(m, name);
  if (indices == XGR_NO_VALUE) {
    return matrices;
  }
  const xgr_size rows = xgr_emit_dim(e, matrices, -2);
  const xgr_size_list flat = {3, {xgr_size_of(-1), rows, xgr_emit_dim(e, matrices, -1)}};
  return xgr_emit(e, &xgr_op_take, NULL, xgr_emit_reshape(e, matrices, &flat), indices);
}

static xgr_value_id emit_gathered_product(xgr_mlx* m, xgr_value_id a, xgr_value_id b) {
  a = emit_chosen(m, a, "lhs_indices");
  return emit_matmul(m, a, emit_chosen(m, b, "rhs_indices"), XGR_NO_VALUE);
}

xgr_value_id xgr_mlx_gather_mm(xgr_mlx* m) {
  const xgr_value_id a = xgr_mlx_value(m, "a");
  return emit_gathered_product(m, a, xgr_mlx_value(m, "b"));
}

xgr_value_id xgr_mlx_gather_qmm(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  return emit_rounded_like_x(m, emit_gathered_product(m, x, emit_operand(m)));
}
