#include "operators/compose/compose.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/elementwise/elementwise.h"

xgr_size xgr_size_from_value(xgr_emitter* emitter, xgr_value_id value) {
  const xgr_array array = xgr_emitted(emitter, value);
  if (!xgr_dtype_is_real(array.dtype) || xgr_dtype_is_float(array.dtype) || array.shape.rank != 0) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "a size cannot be %s%s", xgr_dtype_name(array.dtype),
                           xgr_shape_text(&array.shape).text);
    return xgr_size_of(0);
  }
  return array.is_constant ? xgr_size_of(xgr_load_int(&array, 0))
                           : (xgr_size){0, xgr_emit_convert(emitter, value, XGR_INT64)};
}

xgr_value_id xgr_emit_size(xgr_emitter* emitter, xgr_size size) {
  return xgr_size_is_literal(size) ? xgr_emit_int(emitter, XGR_INT64, size.number) : size.value;
}

xgr_size xgr_size_apply(xgr_emitter* emitter, const xgr_op* op, xgr_size a, xgr_size b) {
  if (xgr_size_is_literal(a) && xgr_size_is_literal(b)) {
    int64_t result = 0;
    const xgr_row_arguments numbers = {
        .rows = 1, .columns = 1, .in = {{&a.number, 0, 1}, {&b.number, 0, 1}}, .out = {&result, 0, 1}};
    if (!((const xgr_elementwise*)op->variant)->ints(&numbers)) {
      (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "a size is divided by zero");
    }
    return xgr_size_of(result);
  }
  const bool is_neutral = op == &xgr_op_add || op == &xgr_op_multiply;
  if (is_neutral && (xgr_size_is(a, op == &xgr_op_multiply) || xgr_size_is(b, op == &xgr_op_multiply))) {
    return xgr_size_is_literal(a) ? b : a;
  }
  const xgr_value_id left = xgr_emit_size(emitter, a);
  return (xgr_size){0, xgr_emit_as(emitter, XGR_INT64, op, NULL, left, xgr_emit_size(emitter, b))};
}

uint32_t xgr_emit_axis(xgr_emitter* emitter, int64_t axis, uint32_t rank) {
  uint32_t index = 0;
  if (emitter->status == XGR_OK) {
    emitter->status = xgr_resolve_axis(axis, rank, &index, emitter->error);
  }
  return index;
}

xgr_size xgr_emit_dim(xgr_emitter* emitter, xgr_value_id x, int64_t axis) {
  const xgr_shape shape = xgr_emitted(emitter, x).shape;
  const uint32_t index = xgr_emit_axis(emitter, axis, shape.rank);
  if (shape.dims[index] != XGR_UNKNOWN) {
    return xgr_size_of(shape.dims[index]);
  }
  return (xgr_size){0, xgr_emit(emitter, &xgr_op_dim_size, &(xgr_axis_params){index}, x)};
}

xgr_size xgr_emit_dim_product(xgr_emitter* emitter, xgr_value_id x, uint32_t begin, uint32_t end) {
  xgr_size product = xgr_size_of(1);
  for (uint32_t i = begin; i < end; i++) {
    product = xgr_size_apply(emitter, &xgr_op_multiply, product, xgr_emit_dim(emitter, x, i));
  }
  return product;
}

void xgr_size_list_add(xgr_emitter* emitter, xgr_size_list* list, xgr_size size) {
  if (list->count < XGR_MAX_RANK) {
    list->items[list->count++] = size;
  } else {
    (void)xgr_emit_failure(emitter, XGR_LIMIT_EXCEEDED, "a list of sizes is longer than the limit of %d", XGR_MAX_RANK);
  }
}

xgr_size_list xgr_emit_dims(xgr_emitter* emitter, xgr_value_id x) {
  xgr_size_list dims = {.count = xgr_emitted_rank(emitter, x)};
  for (uint32_t i = 0; i < dims.count; i++) {
    dims.items[i] = xgr_emit_dim(emitter, x, i);
  }
  return dims;
}

xgr_ints xgr_size_list_split(const xgr_size_list* list, xgr_value_id* inputs, size_t* input_count) {
  xgr_ints ints = {.count = list->count};
  for (uint32_t i = 0; i < list->count; i++) {
    const xgr_size size = list->items[i];
    ints.values[i] = xgr_size_is_literal(size) ? xgr_max_int(size.number, XGR_FROM_INPUT + 1) : XGR_FROM_INPUT;
    if (!xgr_size_is_literal(size)) {
      inputs[(*input_count)++] = size.value;
    }
  }
  return ints;
}

xgr_value_id xgr_emit_convert(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype) {
  const xgr_array array = xgr_emitted(emitter, x);
  return array.dtype == dtype && array.quantization == NULL ? x : xgr_emit_as(emitter, dtype, &xgr_op_convert, NULL, x);
}

static xgr_value_id emit_with_shape(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x,
                                    const xgr_size_list* shape) {
  const xgr_shape given = xgr_emitted(emitter, x).shape;
  bool is_same = given.rank == shape->count && xgr_shape_is_known(&given);
  for (uint32_t i = 0; is_same && i < shape->count; i++) {
    is_same = xgr_size_is(shape->items[i], given.dims[i]);
  }
  xgr_value_id inputs[1 + XGR_MAX_RANK] = {x};
  size_t count = 1;
  const xgr_shape_params params = {xgr_size_list_split(shape, inputs, &count)};
  return is_same ? x
                 : xgr_emit_node(emitter,
                                 &(xgr_node_spec){.op = op, .params = &params, .inputs = inputs, .input_count = count});
}

xgr_value_id xgr_emit_reshape(xgr_emitter* emitter, xgr_value_id x, const xgr_size_list* shape) {
  return emit_with_shape(emitter, &xgr_op_reshape, x, shape);
}

xgr_value_id xgr_emit_expand(xgr_emitter* emitter, xgr_value_id x, const xgr_size_list* shape) {
  return emit_with_shape(emitter, &xgr_op_expand, x, shape);
}

xgr_value_id xgr_emit_expand_like(xgr_emitter* emitter, xgr_value_id x, xgr_value_id like) {
  const xgr_size_list shape = xgr_emit_dims(emitter, like);
  return xgr_emit_expand(emitter, x, &shape);
}

xgr_value_id xgr_emit_broadcast(xgr_emitter* emitter, xgr_value_id x, xgr_value_id other) {
  const xgr_shape own = xgr_emitted(emitter, x).shape;
  const xgr_shape others = xgr_emitted(emitter, other).shape;
  return others.rank == 0 || (xgr_shape_is_known(&own) && xgr_shapes_equal(&own, &others))
             ? x
             : xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit_int(emitter, XGR_BOOL, 1), x, other);
}

xgr_value_id xgr_emit_unsqueeze(xgr_emitter* emitter, xgr_value_id x, int64_t axis) {
  return xgr_emit(emitter, &xgr_op_unsqueeze, (&(xgr_axes_params){{1, {axis}}}), x);
}

xgr_value_id xgr_emit_squeeze(xgr_emitter* emitter, xgr_value_id x, int64_t axis) {
  return xgr_emit(emitter, &xgr_op_squeeze, (&(xgr_axes_params){{1, {axis}}}), x);
}

xgr_value_id xgr_emit_move_axis(xgr_emitter* emitter, xgr_value_id x, int64_t from, int64_t to) {
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  const uint32_t source = xgr_emit_axis(emitter, from, rank);
  const uint32_t target = xgr_emit_axis(emitter, to, rank);
  xgr_axes_params order = {{.count = rank}};
  for (uint32_t i = 0, next = 0; i < rank; i++) {
    next += next == source && i != target;
    order.axes.values[i] = i == target ? source : next++;
  }
  return source == target ? x : xgr_emit(emitter, &xgr_op_transpose, &order, x);
}

static xgr_value_id emit_slice(xgr_emitter* emitter, xgr_value_id x, xgr_slice_params params, xgr_size start,
                               xgr_size stop) {
  xgr_value_id inputs[3] = {x};
  size_t count = 1;
  params.starts = xgr_size_list_split(&(xgr_size_list){1, {start}}, inputs, &count);
  params.stops = xgr_size_list_split(&(xgr_size_list){1, {stop}}, inputs, &count);
  return xgr_emit_node(
      emitter, &(xgr_node_spec){.op = &xgr_op_slice, .params = &params, .inputs = inputs, .input_count = count});
}

xgr_value_id xgr_emit_slice(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start, xgr_size stop,
                            int64_t step) {
  const uint32_t index = xgr_emit_axis(emitter, axis, xgr_emitted_rank(emitter, x));
  if (step == 1 && xgr_size_is(start, 0) && xgr_size_is_literal(stop) && stop.number >= XGR_MAX_DIM) {
    return x;
  }
  return emit_slice(emitter, x, (xgr_slice_params){.axes = {1, {index}}, .steps = {step != 1, {step}}}, start, stop);
}

xgr_value_id xgr_emit_narrow(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start, xgr_size length) {
  const uint32_t index = xgr_emit_axis(emitter, axis, xgr_emitted_rank(emitter, x));
  return emit_slice(emitter, x, (xgr_slice_params){.axes = {1, {index}}, .by_length = true}, start, length);
}

xgr_value_id xgr_emit_tail(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start) {
  return xgr_emit_slice(emitter, x, axis, start, xgr_size_of(INT64_MAX), 1);
}

xgr_value_id xgr_emit_reversed(xgr_emitter* emitter, xgr_value_id x, int64_t axis) {
  return xgr_emit_slice(emitter, x, axis, xgr_size_of(-1), xgr_size_of(-INT64_MAX), -1);
}

xgr_value_id xgr_emit_element(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size index) {
  return xgr_emit_squeeze(emitter, xgr_emit_narrow(emitter, x, axis, index, xgr_size_of(1)), axis);
}

xgr_value_id xgr_emit_in_one_dim(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted_rank(emitter, x) == 1 ? x : xgr_emit_reshape(emitter, x, &(xgr_size_list){1, {xgr_size_of(-1)}});
}

xgr_value_id xgr_emit_with_number(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x, double number) {
  return xgr_emit(emitter, op, NULL, x, xgr_emit_real(emitter, xgr_emitted_dtype(emitter, x), number));
}

xgr_value_id xgr_emit_clamp(xgr_emitter* emitter, xgr_value_id x, xgr_range range) {
  return xgr_emit_node(emitter, &(xgr_node_spec){.op = &xgr_op_clamp, .range = &range, XGR_INPUTS(x)});
}

xgr_value_id xgr_emit_places(xgr_emitter* emitter, xgr_value_id x, int64_t axis) {
  const xgr_value_id zero = xgr_emit_int(emitter, XGR_INT64, 0);
  const xgr_value_id one = xgr_emit_int(emitter, XGR_INT64, 1);
  return xgr_emit(emitter, &xgr_op_arange, NULL, zero, xgr_emit_size(emitter, xgr_emit_dim(emitter, x, axis)), one);
}
