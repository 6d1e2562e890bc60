/* What row programs take, the views around them, and states. */
#include "support/random/maker.h"

typedef const xgr_op* op_pointer;

static xgr_dtype dtype_of(xgr_maker* m, xgr_value_id x) { return xgr_emitted_dtype(&m->emitter, x); }

/* Mostly the last. */
static int64_t pick_axis(xgr_maker* m, xgr_value_id x) {
  const int64_t rank = xgr_shape_of(m, x).rank;
  return rank > 0 && xgr_one_in(m, 3) ? xgr_between(m, -rank, rank - 1) : -1;
}

static xgr_value_id either_way(xgr_maker* m, op_pointer op, xgr_value_id a, xgr_value_id b) {
  const bool swaps = xgr_one_in(m, 2);
  return xgr_meddle(m, xgr_emit(&m->emitter, op, NULL, swaps ? b : a, swaps ? a : b));
}

static xgr_value_id times(xgr_maker* m, xgr_value_id x, double number) {
  return xgr_one_in(m, 4) ? XGR_MAKE(m, divide, NULL, x, xgr_make_number(m, 1 / number))
                          : either_way(m, &xgr_op_multiply, x, xgr_make_number(m, number));
}

static xgr_value_id plus(xgr_maker* m, xgr_value_id x, double number) {
  return either_way(m, &xgr_op_add, x, xgr_make_number(m, number));
}

static xgr_value_id written_gelu(xgr_maker* m, xgr_value_id x) {
  xgr_value_id gate = XGR_NO_VALUE;
  if (xgr_one_in(m, 2)) {
    gate = XGR_MAKE(m, erf, NULL, times(m, x, 0.7071067812));
  } else {
    const xgr_value_id cube = xgr_one_in(m, 2) ? XGR_MAKE(m, pow, NULL, x, xgr_make_number(m, 3))
                                               : either_way(m, &xgr_op_multiply, x, XGR_MAKE(m, square, NULL, x));
    gate = XGR_MAKE(m, tanh, NULL, times(m, either_way(m, &xgr_op_add, x, times(m, cube, 0.044715)), 0.7978845608));
  }
  gate = plus(m, gate, 1);
  return xgr_one_in(m, 2) ? either_way(m, &xgr_op_multiply, times(m, x, 0.5), gate)
                          : times(m, either_way(m, &xgr_op_multiply, x, gate), 0.5);
}

static xgr_value_id unary(xgr_maker* m, xgr_value_id x) {
  const op_pointer op =
      XGR_PICK(m, op_pointer, &xgr_op_abs, &xgr_op_negate, &xgr_op_square, &xgr_op_floor, &xgr_op_round, &xgr_op_sign,
               &xgr_op_exp, &xgr_op_tanh, &xgr_op_sigmoid, &xgr_op_gelu, &xgr_op_gelu_tanh, &xgr_op_silu, &xgr_op_erf,
               &xgr_op_hardswish, &xgr_op_hardsigmoid, &xgr_op_elu, &xgr_op_leaky_relu, &xgr_op_atan, &xgr_op_expm1);
  const bool has_alpha = op == &xgr_op_elu || op == &xgr_op_leaky_relu;
  return xgr_meddle(m, xgr_emit(&m->emitter, op, has_alpha ? &(xgr_unary_params){0.3} : NULL, x));
}

xgr_value_id xgr_make_activation(xgr_maker* m, xgr_value_id x) {
  xgr_emitter* e = &m->emitter;
  switch (xgr_between(m, 0, 9)) {
    case 0:
      return written_gelu(m, x);
    case 1:
      return either_way(m, &xgr_op_multiply, x, XGR_MAKE(m, sigmoid, NULL, x));
    case 2:
      x = xgr_emit_clamp(e, plus(m, x, 3), (xgr_range){0, 6});
      return XGR_MAKE(m, divide, NULL, x, xgr_make_number(m, 6));
    case 3:
      return either_way(m, &xgr_op_multiply, x,
                        XGR_MAKE(m, tanh, NULL, XGR_MAKE(m, log1p, NULL, XGR_MAKE(m, exp, NULL, x))));
    case 4:
    case 5:
      return unary(m, x);
    case 6:
      return x;
    default:
      return xgr_meddle(m, xgr_emit_clamp(e, x, XGR_PICK(m, xgr_range, {0, INFINITY}, {0, 6}, {-2, -0.25}, {0.5, 1})));
  }
}

static xgr_dtype pick_type(xgr_maker* m) {
  return XGR_PICK(m, xgr_dtype, XGR_FLOAT32, XGR_FLOAT32, XGR_FLOAT32, XGR_FLOAT16, XGR_BFLOAT16, XGR_FLOAT64, XGR_BOOL,
                  XGR_INT8, XGR_UINT8, XGR_INT16, XGR_INT32, XGR_INT64, XGR_UINT32);
}

static xgr_value_id partner_of(xgr_maker* m, xgr_value_id x) {
  return xgr_make_partner(m, xgr_one_in(m, 10) ? pick_type(m) : dtype_of(m, x), xgr_shape_of(m, x));
}

static xgr_value_id binary(xgr_maker* m, xgr_value_id x) {
  const op_pointer op =
      xgr_dtype_is_float(dtype_of(m, x)) || xgr_one_in(m, 2)
          ? XGR_PICK(m, op_pointer, &xgr_op_add, &xgr_op_add, &xgr_op_subtract, &xgr_op_multiply, &xgr_op_multiply,
                     &xgr_op_divide, &xgr_op_minimum, &xgr_op_maximum, &xgr_op_prelu)
          : XGR_PICK(m, op_pointer, &xgr_op_bitwise_and, &xgr_op_bitwise_or, &xgr_op_bitwise_xor, &xgr_op_shift_left,
                     &xgr_op_logical_or, &xgr_op_pow);
  if (xgr_one_in(m, 8)) {
    const xgr_value_id partner = partner_of(m, x);
    return xgr_meddle(m, xgr_emit_as(&m->emitter, pick_type(m), op, NULL, x, partner));
  }
  return xgr_one_in(m, 12)
             ? xgr_emit_with_number(&m->emitter, XGR_PICK(m, op_pointer, &xgr_op_floor_divide, &xgr_op_pow), x, 2)
             : either_way(m, op, x, partner_of(m, x));
}

static xgr_value_id positive_function(xgr_maker* m, xgr_value_id x) {
  x = plus(m, XGR_MAKE(m, abs, NULL, x), XGR_PICK(m, double, 0, 0.125));
  const op_pointer op = XGR_PICK(m, op_pointer, &xgr_op_sqrt, &xgr_op_rsqrt, &xgr_op_log, &xgr_op_reciprocal);
  return xgr_meddle(m, xgr_emit(&m->emitter, op, NULL, x));
}

static xgr_value_id selection(xgr_maker* m, xgr_value_id x) {
  const op_pointer test =
      XGR_PICK(m, op_pointer, &xgr_op_less, &xgr_op_greater_equal, &xgr_op_equal, &xgr_op_not_equal);
  xgr_value_id condition = xgr_one_in(m, 6) ? XGR_MAKE(m, is_nan, NULL, x) : either_way(m, test, x, partner_of(m, x));
  if (xgr_one_in(m, 3)) {
    const op_pointer op = XGR_PICK(m, op_pointer, &xgr_op_logical_and, &xgr_op_bitwise_or, &xgr_op_logical_xor);
    condition = either_way(m, op, condition, partner_of(m, condition));
  }
  const xgr_value_id other = partner_of(m, x);
  return xgr_one_in(m, 2) ? XGR_MAKE(m, where, NULL, condition, x, other)
                          : XGR_MAKE(m, where, NULL, condition, other, x);
}

static xgr_value_id conversion(xgr_maker* m, xgr_value_id x) {
  const xgr_dtype dtype = pick_type(m);
  x = xgr_meddle(m, xgr_emit_convert(&m->emitter, xgr_dtype_is_integer(dtype) ? times(m, x, 9) : x, dtype));
  return xgr_one_in(m, 3) ? xgr_emit_convert(&m->emitter, x, XGR_FLOAT32) : x;
}

static xgr_value_id reduction(xgr_maker* m, xgr_value_id x) {
  const op_pointer op = XGR_PICK(m, op_pointer, &xgr_op_sum, &xgr_op_mean, &xgr_op_max, &xgr_op_min);
  const int64_t axis = pick_axis(m, x);
  const xgr_reduce_params params = {{1, {axis}}, xgr_one_in(m, 2)};
  xgr_value_id reduced = xgr_meddle(m, xgr_emit(&m->emitter, op, &params, x));
  reduced = xgr_one_in(m, 3) ? unary(m, reduced) : reduced;
  if (xgr_one_in(m, 4)) {
    return reduced;
  }
  const int64_t back = xgr_one_in(m, 6) ? pick_axis(m, x) : axis; /* The wrong place fits a square. */
  reduced = params.keep_dims ? reduced : xgr_emit_unsqueeze(&m->emitter, reduced, back);
  return either_way(m, XGR_PICK(m, op_pointer, &xgr_op_subtract, &xgr_op_multiply), x, reduced);
}

static xgr_value_id rms_norm(xgr_maker* m, xgr_value_id x) {
  const xgr_reduce_params params = {{1, {pick_axis(m, x)}}, true};
  const xgr_value_id mean = plus(m, XGR_MAKE(m, mean, &params, XGR_MAKE(m, multiply, NULL, x, x)), 1e-3);
  x = xgr_one_in(m, 2) ? XGR_MAKE(m, divide, NULL, x, XGR_MAKE(m, sqrt, NULL, mean))
                       : either_way(m, &xgr_op_multiply, x, XGR_MAKE(m, rsqrt, NULL, mean));
  return either_way(m, &xgr_op_multiply, x, partner_of(m, x));
}

static xgr_value_id norm(xgr_maker* m, xgr_value_id x) {
  if (xgr_one_in(m, 2)) {
    return xgr_one_in(m, 2) ? XGR_MAKE(m, softmax, NULL, x) : XGR_MAKE(m, log_softmax, NULL, x);
  }
  const xgr_shape shape = xgr_shape_of(m, x);
  const xgr_norm_params params = {xgr_one_in(m, 4) ? 2 : 1, 1e-3};
  const xgr_shape row = params.row_rank == 1 ? *SHAPE(xgr_shape_back(&shape, 1))
                                             : *SHAPE(xgr_shape_back(&shape, 2), xgr_shape_back(&shape, 1));
  xgr_value_id affine[2];
  for (size_t i = 0; i < 2; i++) {
    affine[i] = xgr_one_in(m, 3)   ? XGR_NO_VALUE
                : xgr_one_in(m, 4) ? unary(m, xgr_make_input(m, dtype_of(m, x), &row, XGR_ORDINARY))
                                   : xgr_make_constant(m, dtype_of(m, x), &row, 1);
  }
  return XGR_MAKE(m, layer_norm, &params, x, affine[0], affine[1]);
}

static xgr_value_id part(xgr_maker* m, xgr_value_id x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  return xgr_meddle(m, xgr_emit_slice(&m->emitter, x, axis, xgr_size_of(start), xgr_size_of(stop), step));
}

static xgr_value_id rotation(xgr_maker* m, xgr_value_id x) {
  const xgr_shape shape = xgr_shape_of(m, x);
  const int64_t width = xgr_shape_back(&shape, 1);
  const bool interleaves = xgr_one_in(m, 3);
  const xgr_value_id low = interleaves ? part(m, x, -1, 0, width, 2) : part(m, x, -1, 0, width / 2, 1);
  const xgr_value_id high = interleaves ? part(m, x, -1, 1, width, 2) : part(m, x, -1, width / 2, width, 1);
  const xgr_value_id turned = XGR_MAKE(m, concat, &(xgr_axis_params){-1}, XGR_MAKE(m, negate, NULL, high), low);
  const xgr_value_id sines = either_way(m, &xgr_op_multiply, turned, partner_of(m, x));
  return either_way(m, &xgr_op_add, either_way(m, &xgr_op_multiply, x, partner_of(m, x)), sines);
}

static xgr_value_id slice(xgr_maker* m, xgr_value_id x) {
  const int64_t axis = pick_axis(m, x);
  const int64_t start = XGR_PICK(m, int, 0, 0, 1, 2, -1, -3, -200);
  const int64_t stop = XGR_PICK(m, int, INT32_MAX, INT32_MAX, INT32_MAX, -1, 1, 4, 20);
  return part(m, x, axis, start, stop, XGR_PICK(m, int, 1, 1, 1, 2, 3));
}

static xgr_value_id concatenation(xgr_maker* m, xgr_value_id x) {
  const xgr_axis_params params = {pick_axis(m, x)};
  xgr_value_id pieces[4];
  const size_t count = (size_t)xgr_between(m, 1, 4);
  for (size_t i = 0; i < count; i++) {
    const int64_t stop = XGR_PICK(m, int, 0, 1, 1, 3, INT32_MAX, INT32_MAX);
    pieces[i] = xgr_one_in(m, 2) ? part(m, x, params.axis, 0, stop, 1) : x;
    pieces[i] = xgr_one_in(m, 2) ? XGR_MAKE(m, square, NULL, pieces[i]) : pieces[i];
  }
  const xgr_node_spec spec = {.op = &xgr_op_concat, .params = &params, .inputs = pieces, .input_count = count};
  return xgr_meddle(m, xgr_emit_node(&m->emitter, &spec));
}

xgr_value_id xgr_make_row_step(xgr_maker* m, xgr_value_id x) {
  typedef xgr_pattern* pointer;
  return XGR_PICK(m, pointer, unary, binary, binary, binary, positive_function, selection, conversion, reduction,
                  reduction, rms_norm, norm, rotation, slice, concatenation)(m, x);
}

/* Adds a dim of 1, drops one, or merges two dims. */
static xgr_value_id regrouping(xgr_maker* m, xgr_value_id x, uint32_t axis) {
  const xgr_size_list dims = xgr_emit_dims(&m->emitter, x);
  const bool merges = axis + 1 < dims.count && xgr_one_in(m, 2);
  const bool splits = !merges && xgr_one_in(m, 3);
  xgr_size_list shape = {0};
  for (uint32_t d = 0; d < dims.count; d++) {
    if (d == axis && !merges) {
      xgr_size_list_add(&m->emitter, &shape, xgr_size_of(splits && xgr_size_is_literal(dims.items[d]) ? 2 : 1));
    }
    if (d != axis || !merges) {
      const bool is_rest = d == axis ? splits : merges && d == axis + 1;
      xgr_size_list_add(&m->emitter, &shape, is_rest ? xgr_size_of(-1) : dims.items[d]);
    }
  }
  return xgr_emit_reshape(&m->emitter, x, &shape);
}

xgr_value_id xgr_make_view(xgr_maker* m, xgr_value_id x) {
  xgr_emitter* e = &m->emitter;
  const xgr_shape shape = xgr_shape_of(m, x);
  const uint32_t axis = (uint32_t)xgr_between(m, 0, xgr_max_int(shape.rank, 1) - 1);
  const int64_t other = xgr_between(m, 0, xgr_max_int(shape.rank, 1) - 1);
  xgr_size_list dims = xgr_emit_dims(e, x);
  xgr_pad_params pad = {{shape.rank, {0}}, {shape.rank, {0}}, XGR_PICK(m, double, 0, 1)};
  switch (shape.rank > 0 ? xgr_between(m, 0, 7) : 0) {
    case 0:
      return xgr_meddle(m, xgr_emit_unsqueeze(e, x, xgr_between(m, 0, shape.rank)));
    case 1:
      return xgr_meddle(m, shape.dims[axis] == 1 ? xgr_emit_squeeze(e, x, axis) : xgr_emit_reversed(e, x, axis));
    case 2:
      dims.items[axis] = shape.dims[axis] == 1 ? xgr_size_of(3) : dims.items[axis];
      return xgr_meddle(m, xgr_emit_expand(e, x, &dims));
    case 3:
      return xgr_meddle(m, xgr_emit_move_axis(e, x, axis, other));
    case 4: /* A step in another layout. */
      x = xgr_make_row_step(m, xgr_meddle(m, xgr_emit_move_axis(e, x, axis, other)));
      return xgr_meddle(m, xgr_emit_move_axis(e, x, other, axis));
    case 5:
      pad.before.values[axis] = xgr_between(m, 0, 2);
      pad.after.values[other] = xgr_between(m, 0, 2);
      return XGR_MAKE(m, pad, &pad, x);
    default:
      return xgr_meddle(m, regrouping(m, x, axis));
  }
}

/* x plus a sum over as many rows as the data has, which starts a new stage. */
static xgr_value_id across_stages(xgr_maker* m, xgr_value_id x) {
  xgr_emitter* e = &m->emitter;
  const xgr_value_id flags = XGR_MAKE(m, logical_not, NULL, xgr_make_input(m, XGR_BOOL, SHAPE(70), XGR_ORDINARY));
  const xgr_value_id places =
      xgr_emit_as(e, XGR_FLOAT32, &xgr_op_convert, NULL, xgr_emit(e, &xgr_op_nonzero, NULL, flags));
  const xgr_value_id sum = xgr_emit(e, &xgr_op_sum, &(xgr_reduce_params){.axes = INTS(0, 1)}, places);
  return XGR_MAKE(m, add, NULL, x, times(m, sum, 1e-3));
}

/* Reads a state or a view of it, before or after it is written once or twice, with new stages in between. */
xgr_value_id xgr_make_state_step(xgr_maker* m, xgr_value_id x) {
  xgr_emitter* e = &m->emitter;
  xgr_array like = xgr_emitted(e, x);
  xgr_state state = {0};
  if (!xgr_shape_is_known(&like.shape) || like.shape.rank == 0 || like.quantization != NULL) {
    return across_stages(m, x);
  }
  const xgr_size length = xgr_size_of(like.shape.dims[0]);
  like.shape.dims[0] += 2;
  xgr_expect_ok(xgr_graph_append_state(e->graph, &like, &state, e->error), e->error);
  xgr_value_id versions[3] = {state.value};
  xgr_value_id windows[3];
  const int64_t count = xgr_between(m, 2, 3);
  for (int64_t i = 0; i < count; i++) {
    if (i > 0) {
      const xgr_value_id start = xgr_make_input(m, XGR_INT64, &(xgr_shape){0}, XGR_POSITION);
      versions[i] = xgr_one_in(m, 3) ? either_way(m, &xgr_op_add, versions[i - 1], partner_of(m, versions[i - 1]))
                                     : XGR_MAKE(m, update_slice, &(xgr_axis_params){0}, versions[i - 1], x, start);
    }
    windows[i] = xgr_emit_narrow(e, versions[i], 0, xgr_size_of(xgr_between(m, 0, 2)), length);
    x = xgr_one_in(m, 2) ? across_stages(m, x) : x;
    x = xgr_one_in(m, 2) ? XGR_MAKE(m, subtract, NULL, x, windows[xgr_between(m, 0, i)]) : x;
  }
  const xgr_array update = xgr_emitted(e, versions[count - 1]);
  if (e->status == XGR_OK && update.dtype == like.dtype && xgr_shapes_equal(&update.shape, &like.shape)) {
    e->graph->states.items[e->graph->states.count - 1].update = versions[count - 1];
  }
  return x;
}
