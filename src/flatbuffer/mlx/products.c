/* MLX's matrix products. */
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

/* The weights as the right operand of a product. */
static xgr_value_id emit_operand(xgr_mlx* m) {
  const xgr_value_id weights = xgr_mlx_float_weights(m);
  return xgr_mlx_int(m, "transpose") != 0 ? xgr_emit_move_axis(m->emitter, weights, -1, -2) : weights;
}

/* The scales of the modes other than affine are bytes, and do not count. */
static xgr_dtype quantized_result_dtype(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  return xgr_mlx_common_dtype(m, x, xgr_mlx_value(m, "scales"));
}

/* XGR_NO_VALUE unless the weights are constant rows of that rank, along which the product sums. */
static xgr_value_id stored_operand(xgr_mlx* m, uint32_t rank) {
  const bool fits = xgr_mlx_int(m, "transpose") != 0 && xgr_emitted_rank(m->emitter, xgr_mlx_value(m, "w")) == rank &&
                    xgr_dtype_is_float(quantized_result_dtype(m));
  return fits ? xgr_mlx_stored_weights(m) : XGR_NO_VALUE;
}

xgr_value_id xgr_mlx_quantized_matmul(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_dtype dtype = quantized_result_dtype(m);
  const xgr_value_id x = xgr_mlx_value_as(m, "x", dtype);
  const xgr_value_id stored = stored_operand(m, 2);
  return stored != XGR_NO_VALUE ? xgr_emit_as(e, dtype, &xgr_op_linear, NULL, x, stored)
                                : xgr_emit_convert(e, emit_matmul(m, x, emit_operand(m), XGR_NO_VALUE), dtype);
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

/* The batch dims of `x` and the choices broadcast. */
static xgr_value_id emit_experts(xgr_emitter* e, xgr_value_id x, xgr_value_id table, xgr_value_id choices) {
  const xgr_value_id each_matrix = xgr_emit_unsqueeze(e, xgr_emit_unsqueeze(e, choices, -1), -1);
  x = xgr_emit_broadcast(e, x, each_matrix);
  xgr_size_list batch = xgr_emit_dims(e, x);
  batch.count -= batch.count >= 2 ? 2 : batch.count;
  return xgr_emit_as(e, xgr_emitted_dtype(e, x), &xgr_op_chosen_matmul, &(xgr_chosen_params){.count = 1}, x, table,
                     xgr_emit_expand(e, choices, &batch));
}

xgr_value_id xgr_mlx_gather_qmm(xgr_mlx* m) {
  const xgr_dtype dtype = quantized_result_dtype(m);
  const xgr_value_id x = xgr_mlx_value_as(m, "x", dtype);
  const xgr_value_id choices = xgr_mlx_value(m, "rhs_indices");
  const xgr_value_id stored = choices != XGR_NO_VALUE ? stored_operand(m, 3) : XGR_NO_VALUE;
  return stored != XGR_NO_VALUE ? emit_experts(m->emitter, emit_chosen(m, x, "lhs_indices"), stored, choices)
                                : xgr_emit_convert(m->emitter, emit_gathered_product(m, x, emit_operand(m)), dtype);
}
