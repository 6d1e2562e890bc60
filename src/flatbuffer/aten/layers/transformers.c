/* The parts of transformers that only whole graphs keep in one piece. */
#include <float.h>

#include "flatbuffer/aten/operands.h"

/* A vector counts as a matrix of one row on the left, or of one column on the right, which the result then lacks. */
static void translate_matmul(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id a = xgr_aten_tensor(call, 0);
  xgr_value_id b = xgr_aten_tensor(call, 1);
  const bool is_row = xgr_emitted_rank(emitter, a) == 1;
  const bool is_column = xgr_emitted_rank(emitter, b) == 1;
  a = is_row ? xgr_emit_unsqueeze(emitter, a, 0) : a;
  b = is_column ? xgr_emit_unsqueeze(emitter, b, 1) : b;
  xgr_value_id product = xgr_emitted_rank(emitter, b) == 2 ? xgr_emit_product(emitter, a, b, XGR_NO_VALUE)
                                                           : xgr_emit(emitter, &xgr_op_matmul, NULL, a, b);
  product = is_row ? xgr_emit_squeeze(emitter, product, -2) : product;
  xgr_aten_return(call, is_column ? xgr_emit_squeeze(emitter, product, -1) : product);
}

static void translate_index_copy(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id whole = xgr_emit_with_a_dim(emitter, x);
  const xgr_put_params params = {.axis = xgr_aten_int(call, 1)};
  const xgr_value_id indices = xgr_emit_in_one_dim(emitter, xgr_aten_tensor(call, 2));
  const xgr_value_id result = xgr_emit(emitter, &xgr_op_put, &params, whole, indices, xgr_aten_tensor(call, 3));
  xgr_aten_return(call, whole == x ? result : xgr_emit_squeeze(emitter, result, 0));
}

static void translate_rms_norm(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const xgr_dtype dtype = xgr_aten_working_dtype(xgr_aten_result_dtype(call));
  const xgr_value_id x = xgr_aten_operand_as(call, 0, dtype);
  const double least = dtype == XGR_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
  const double epsilon = xgr_aten_is_none(call, 3) ? least : xgr_aten_real(call, 3);
  xgr_reduce_params rows = {.axes.count = xgr_aten_sizes(call, 1).count, .keep_dims = true};
  for (uint32_t i = 0; i < rows.axes.count; i++) {
    rows.axes.values[i] = (int64_t)i - rows.axes.count;
  }
  const xgr_value_id mean = xgr_emit(e, &xgr_op_mean, &rows, xgr_emit(e, &xgr_op_square, NULL, x));
  const xgr_value_id factor = xgr_emit(e, &xgr_op_rsqrt, NULL, xgr_emit_with_number(e, &xgr_op_add, mean, epsilon));
  const xgr_value_id normal = xgr_emit(e, &xgr_op_multiply, NULL, x, factor);
  xgr_aten_return(call, xgr_aten_is_none(call, 2)
                            ? normal
                            : xgr_emit(e, &xgr_op_multiply, NULL, normal, xgr_aten_operand_as(call, 2, dtype)));
}

/* Attention. */

enum { QUERY, KEY, VALUE, MASK, DROPOUT, IS_CAUSAL, SCALE };
enum { RANK = 4 };

static xgr_value_id emit_with_rank(xgr_emitter* e, xgr_value_id x, uint32_t rank) {
  for (uint32_t i = xgr_emitted_rank(e, x); i < rank; i++) {
    x = xgr_emit_unsqueeze(e, x, 0);
  }
  return x;
}

/* The dims before the last two, as the operands broadcast them. The heads are the query's unless it has one. */
static xgr_size_list outer_dims(xgr_emitter* e, const xgr_value_id* operands, uint32_t rank) {
  xgr_size_list dims = {.count = rank - 2};
  for (uint32_t axis = 0; axis < dims.count; axis++) {
    dims.items[axis] = xgr_size_of(1);
    for (uint32_t i = QUERY; i <= VALUE && xgr_size_is(dims.items[axis], 1); i++) {
      dims.items[axis] = xgr_emit_dim(e, operands[i], axis);
    }
  }
  return dims;
}

/* x as [B, heads, rows, columns]. Only a dim that is known to be 1 is broadcast. */
static xgr_value_id emit_batched(xgr_emitter* e, xgr_value_id x, const xgr_size_list* outer, bool needs_all_heads) {
  xgr_size_list dims = xgr_emit_dims(e, x);
  bool grows = false;
  for (uint32_t axis = 0; axis < outer->count - !needs_all_heads; axis++) {
    if (xgr_size_is(dims.items[axis], 1) && !xgr_size_is(outer->items[axis], 1)) {
      dims.items[axis] = outer->items[axis];
      grows = true;
    }
  }
  x = grows ? xgr_emit_expand(e, x, &dims) : x;
  if (dims.count <= RANK) {
    return x;
  }
  const xgr_size* last = dims.items + dims.count - 3;
  return xgr_emit_reshape(
      e, x, &(xgr_size_list){RANK, {xgr_emit_dim_product(e, x, 0, dims.count - 3), last[0], last[1], last[2]}});
}

static void translate_attention(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const uint32_t result_rank = xgr_aten_declared(call, xgr_aten_last(call)).sizes.rank;
  const uint32_t rank = result_rank > RANK ? result_rank : RANK;
  xgr_attention_params params = {.causal = xgr_aten_bool(call, IS_CAUSAL), .zero_masked_rows = true};
  if (!xgr_aten_is_none(call, SCALE)) {
    const double scale = xgr_aten_real(call, SCALE);
    params.scale = scale != 0 ? scale : FLT_MIN; /* The IR's 0 asks for the default. */
  }
  if (xgr_aten_real(call, DROPOUT) != 0) {
    (void)xgr_emit_failure(e, XGR_UNSUPPORTED, "its dropout_p is not 0; export the model after eval()");
  }
  xgr_value_id operands[] = {XGR_NO_VALUE, XGR_NO_VALUE, XGR_NO_VALUE, xgr_aten_optional_tensor(call, MASK)};
  for (uint32_t i = QUERY; i <= VALUE; i++) {
    operands[i] = emit_with_rank(e, xgr_aten_tensor(call, i), rank);
  }
  xgr_size_list outer = outer_dims(e, operands, rank);
  const bool heads_agree = xgr_dims_may_match(xgr_emitted(e, operands[KEY]).shape.dims[rank - 3],
                                              xgr_emitted(e, operands[VALUE]).shape.dims[rank - 3]);
  for (uint32_t i = QUERY; i <= VALUE; i++) {
    operands[i] = emit_batched(e, operands[i], &outer, i == QUERY || !heads_agree);
  }
  if (rank > RANK && operands[MASK] != XGR_NO_VALUE) {
    operands[MASK] = emit_batched(e, emit_with_rank(e, operands[MASK], rank), &outer, false);
  }
  const xgr_node_spec spec = {.op = &xgr_op_attention, .params = &params, .inputs = operands, .input_count = MASK + 1};
  xgr_value_id result = xgr_emit_move_axis(e, xgr_emit_node(e, &spec), 1, 2);
  if (rank > RANK) {
    xgr_size_list_add(e, &outer, xgr_emit_dim(e, result, -2));
    xgr_size_list_add(e, &outer, xgr_emit_dim(e, result, -1));
    result = xgr_emit_reshape(e, result, &outer);
  }
  for (uint32_t i = result_rank; i < RANK; i++) {
    result = xgr_emit_squeeze(e, result, 0);
  }
  xgr_aten_return(call, result);
}

/* rope(x [B, H, T, D], positions [B or 1, T], frequencies [R / 2], interleaved, scale) turns the first R of D. */

static xgr_value_id emit_wave(xgr_aten* call, const xgr_op* op, xgr_value_id phase) {
  const double scale = xgr_aten_real(call, 4);
  const xgr_value_id wave = xgr_emit(call->emitter, op, NULL, phase);
  return xgr_emit_convert(call->emitter,
                          scale != 1 ? xgr_emit_with_number(call->emitter, &xgr_op_multiply, wave, scale) : wave,
                          xgr_aten_result_dtype(call));
}

static xgr_value_id emit_joined(xgr_emitter* e, xgr_value_id a, xgr_value_id b) {
  return xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){-1}, a, b);
}

static xgr_value_id emit_interleaved(xgr_emitter* e, xgr_value_id a, xgr_value_id b, xgr_size width) {
  xgr_size_list dims = xgr_emit_dims(e, a);
  dims.items[RANK - 1] = width;
  return xgr_emit_reshape(e, emit_joined(e, xgr_emit_unsqueeze(e, a, -1), xgr_emit_unsqueeze(e, b, -1)), &dims);
}

static void translate_rope(xgr_aten* call) {
  xgr_emitter* e = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id positions =
      xgr_emit(e, &xgr_op_unsqueeze, (&(xgr_axes_params){{2, {1, 3}}}), xgr_aten_operand_as(call, 1, XGR_FLOAT32));
  const xgr_value_id frequencies = xgr_aten_operand_as(call, 2, XGR_FLOAT32);
  const xgr_value_id phase = xgr_emit(e, &xgr_op_multiply, NULL, positions, frequencies);
  const xgr_value_id cosine = emit_wave(call, &xgr_op_cos, phase);
  const xgr_value_id sine = emit_wave(call, &xgr_op_sin, phase);
  const bool interleaves = xgr_aten_bool(call, 3);
  const xgr_size half = xgr_emit_dim(e, frequencies, 0);
  const xgr_size width = xgr_size_apply(e, &xgr_op_add, half, half);
  const xgr_value_id a = xgr_emit_slice(e, x, 3, xgr_size_of(0), interleaves ? width : half, 1 + interleaves);
  const xgr_value_id b = xgr_emit_slice(e, x, 3, interleaves ? xgr_size_of(1) : half, width, 1 + interleaves);
  const xgr_value_id first = xgr_emit(e, &xgr_op_subtract, NULL, xgr_emit(e, &xgr_op_multiply, NULL, a, cosine),
                                      xgr_emit(e, &xgr_op_multiply, NULL, b, sine));
  const xgr_value_id second = xgr_emit(e, &xgr_op_add, NULL, xgr_emit(e, &xgr_op_multiply, NULL, b, cosine),
                                       xgr_emit(e, &xgr_op_multiply, NULL, a, sine));
  const xgr_value_id turned = interleaves ? emit_interleaved(e, first, second, width) : emit_joined(e, first, second);
  const bool is_whole = xgr_size_is_literal(width) && xgr_size_is(xgr_emit_dim(e, x, 3), width.number);
  xgr_aten_return(call, is_whole ? turned : emit_joined(e, turned, xgr_emit_tail(e, x, 3, width)));
}

const xgr_aten_operator xgr_aten_transformers_operators[] = {
    {"aten::index_copy", translate_index_copy, NULL, 0},
    {"aten::matmul", translate_matmul, NULL, 0},
    {"aten::rms_norm", translate_rms_norm, NULL, 0},
    {"aten::scaled_dot_product_attention", translate_attention, NULL, 0},
    {"native::rope", translate_rope, NULL, 0},
    {0},
};
