/* The operators that copy one tensor, or show it in another shape or order. The IR's values never change, and are in
 * logical order, so neither a copy nor a change of dim order needs a node. */
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"

static void translate_conversion(xgr_aten* call) {
  xgr_aten_return(call, xgr_aten_operand_as(call, 0, xgr_aten_result_dtype(call)));
}

enum { TO_OUT, IN_PLACE };

static void translate_copy(xgr_aten* call) {
  const xgr_size_list shape = xgr_aten_dims_of(call, 0);
  const xgr_value_id source = xgr_aten_operand_as(call, 1, xgr_aten_declared(call, 0).dtype);
  const xgr_value_id contents = xgr_emit_expand(call->emitter, source, &shape);
  if (call->row->variant == IN_PLACE) {
    (void)xgr_aten_tensor(call, 0); /* Reading a mutable buffer is what makes it known as one. */
    xgr_aten_set(call, 0, contents);
  }
  xgr_aten_return(call, contents);
}

static void translate_same_bytes(xgr_aten* call) {
  xgr_aten_return(
      call, xgr_emit_as(call->emitter, xgr_aten_result_dtype(call), call->row->op, NULL, xgr_aten_tensor(call, 0)));
}

static void translate_view(xgr_aten* call) {
  const xgr_size_list shape = xgr_aten_sizes(call, 1);
  xgr_aten_return(call, xgr_emit_reshape(call->emitter, xgr_aten_tensor(call, 0), &shape));
}

static void translate_expand(xgr_aten* call) {
  const xgr_size_list shape = xgr_aten_sizes(call, 1);
  xgr_aten_return(call, xgr_emit_expand(call->emitter, xgr_aten_tensor(call, 0), &shape));
}

static void translate_permute(xgr_aten* call) {
  const xgr_axes_params order = {xgr_aten_ints(call, 1)};
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_transpose, &order, xgr_aten_tensor(call, 0)));
}

static void return_swapped(xgr_aten* call, int64_t first, int64_t second) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const uint32_t rank = xgr_emitted_rank(call->emitter, x);
  const uint32_t a = xgr_aten_wrap_axis(call, first, rank);
  const uint32_t b = xgr_aten_wrap_axis(call, second, rank);
  xgr_axes_params order = {{.count = rank}};
  for (uint32_t i = 0; i < rank; i++) {
    order.axes.values[i] = i == a ? b : i == b ? a : i;
  }
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_transpose, &order, x));
}

static void translate_transpose(xgr_aten* call) {
  const int64_t first = xgr_aten_int(call, 1);
  return_swapped(call, first, xgr_aten_int(call, 2));
}

static void translate_t(xgr_aten* call) { return_swapped(call, 0, -1); }

static void translate_unsqueeze(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_aten_return(call, xgr_emit_unsqueeze(call->emitter, x, xgr_aten_int(call, 1)));
}

/* The rank is fixed, so a dim that is not known at load goes only if its bound is 1, as it did for the exporter. */
static void return_squeezed(xgr_aten* call, xgr_ints axes) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_shape shape = xgr_emitted(call->emitter, x).shape;
  const xgr_shape bounds = xgr_aten_declared(call, 0).sizes;
  xgr_axes_params dropped = {0};
  for (uint32_t i = 0; i < axes.count; i++) {
    const uint32_t axis = xgr_aten_wrap_axis(call, axes.values[i], shape.rank);
    if (shape.rank > 0 && (shape.dims[axis] == XGR_UNKNOWN ? bounds : shape).dims[axis] == 1) {
      dropped.axes.values[dropped.axes.count++] = axis;
    }
  }
  xgr_aten_return(call, dropped.axes.count == 0 ? x : xgr_emit(call->emitter, &xgr_op_squeeze, &dropped, x));
}

static void translate_squeeze_dim(xgr_aten* call) { return_squeezed(call, (xgr_ints){1, {xgr_aten_int(call, 1)}}); }

static void translate_squeeze_dims(xgr_aten* call) { return_squeezed(call, xgr_aten_ints(call, 1)); }

static xgr_size size_or(xgr_aten* call, uint32_t argument, int64_t if_none) {
  return xgr_aten_is_none(call, argument) ? xgr_size_of(if_none) : xgr_aten_size(call, argument);
}

static void translate_slice(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const int64_t axis = xgr_aten_int(call, 1);
  const xgr_size start = size_or(call, 2, 0);
  const xgr_size stop = size_or(call, 3, INT64_MAX);
  const int64_t step = xgr_aten_int(call, 4);
  if (step < 1) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "its step is %" PRId64 ", but must be positive", step);
  }
  xgr_aten_return(call, xgr_emit_slice(call->emitter, x, axis, start, stop, step));
}

static void translate_select(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const int64_t axis = xgr_aten_int(call, 1);
  xgr_aten_return(call, xgr_emit_element(call->emitter, x, axis, xgr_aten_size(call, 2)));
}

static void translate_narrow(xgr_aten* call) {
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const int64_t axis = xgr_aten_int(call, 1);
  const xgr_size start = xgr_aten_size(call, 2);
  xgr_aten_return(call, xgr_emit_narrow(call->emitter, x, axis, start, xgr_aten_size(call, 3)));
}

static void translate_flip(xgr_aten* call) {
  xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_ints axes = xgr_aten_ints(call, 1);
  for (uint32_t i = 0; i < axes.count && xgr_emitted_rank(call->emitter, x) > 0; i++) {
    x = xgr_emit_reversed(call->emitter, x, axes.values[i]);
  }
  xgr_aten_return(call, x);
}

/* A place among a tensor's elements, taken in row-major order. */
typedef struct window {
  xgr_size_list shape, strides;
  xgr_size offset;
} window;

static void return_window(xgr_aten* call, xgr_value_id x, const window* view) {
  xgr_value_id inputs[2 + 2 * XGR_MAX_RANK] = {xgr_emit_in_one_dim(call->emitter, x)};
  size_t count = 1;
  xgr_strided_params params = {.shape = xgr_size_list_split(&view->shape, inputs, &count)};
  params.strides = xgr_size_list_split(&view->strides, inputs, &count);
  params.offset = xgr_size_list_split(&(xgr_size_list){1, {view->offset}}, inputs, &count);
  const xgr_node_spec spec = {.op = &xgr_op_as_strided, .params = &params, .inputs = inputs, .input_count = count};
  xgr_aten_return(call, xgr_emit_node(call->emitter, &spec));
}

/* The one operator whose result depends on its input's order in memory. */
static void translate_as_strided(xgr_aten* call) {
  const xgr_dim_order order = xgr_aten_declared(call, 0).order;
  const xgr_value_id stored = xgr_pte_emit_to_memory(call->emitter, xgr_aten_tensor(call, 0), &order);
  return_window(call, stored, &(window){xgr_aten_sizes(call, 1), xgr_aten_sizes(call, 2), size_or(call, 3, 0)});
}

static xgr_size stride_of(xgr_emitter* emitter, xgr_value_id x, uint32_t axis) {
  return xgr_emit_dim_product(emitter, x, axis + 1, xgr_emitted_rank(emitter, x));
}

static void add_dim(xgr_emitter* emitter, window* view, xgr_size dim, xgr_size stride) {
  xgr_size_list_add(emitter, &view->shape, dim);
  xgr_size_list_add(emitter, &view->strides, stride);
}

/* Slicing off the rows or the columns before the diagonal leaves it as the main one. */
static void translate_diagonal(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id x = xgr_aten_tensor(call, 0);
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  const int64_t offset = xgr_aten_int(call, 1);
  const uint32_t rows = xgr_emit_axis(emitter, xgr_aten_int(call, 2), rank);
  const uint32_t columns = xgr_emit_axis(emitter, xgr_aten_int(call, 3), rank);
  if (rows == columns) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "both of its dims are %" PRIu32, rows);
  }
  x = offset < 0 ? xgr_emit_tail(emitter, x, rows, xgr_size_of(offset == INT64_MIN ? INT64_MAX : -offset))
                 : xgr_emit_tail(emitter, x, columns, xgr_size_of(offset));
  window view = {.offset = xgr_size_of(0)};
  for (uint32_t i = 0; i < rank; i++) {
    if (i != rows && i != columns) {
      add_dim(emitter, &view, xgr_emit_dim(emitter, x, i), stride_of(emitter, x, i));
    }
  }
  add_dim(emitter, &view,
          xgr_size_apply(emitter, &xgr_op_minimum, xgr_emit_dim(emitter, x, rows), xgr_emit_dim(emitter, x, columns)),
          xgr_size_apply(emitter, &xgr_op_add, stride_of(emitter, x, rows), stride_of(emitter, x, columns)));
  return_window(call, x, &view);
}

static void translate_unfold(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  const uint32_t axis = xgr_aten_wrap_axis(call, xgr_aten_int(call, 1), rank);
  const xgr_size size = xgr_aten_size(call, 2);
  const xgr_size step = xgr_size_of(xgr_aten_positive(call, 3, "step"));
  window view = {.offset = xgr_size_of(0)};
  for (uint32_t i = 0; i < rank; i++) {
    add_dim(emitter, &view, xgr_emit_dim(emitter, x, i), stride_of(emitter, x, i));
  }
  add_dim(emitter, &view, size, stride_of(emitter, x, axis));
  if (rank > 0) {
    /* A size above the dim still makes one window, which then reaches past the end and is refused. */
    const xgr_size spare =
        xgr_size_apply(emitter, &xgr_op_maximum,
                       xgr_size_apply(emitter, &xgr_op_subtract, view.shape.items[axis], size), xgr_size_of(0));
    view.shape.items[axis] = xgr_size_apply(emitter, &xgr_op_add,
                                            xgr_size_apply(emitter, &xgr_op_floor_divide, spare, step), xgr_size_of(1));
    view.strides.items[axis] = xgr_size_apply(emitter, &xgr_op_multiply, view.strides.items[axis], step);
  }
  return_window(call, x, &view);
}

const xgr_aten_operator xgr_aten_views_operators[] = {
    {"aten::_to_copy.out", translate_conversion, NULL, 0},
    {"aten::alias_copy.out", translate_conversion, NULL, 0},
    {"aten::clone.out", translate_conversion, NULL, 0},
    {"aten::detach_copy.out", translate_conversion, NULL, 0},
    {"aten::lift_fresh_copy.out", translate_conversion, NULL, 0},
    {"dim_order_ops::_clone_dim_order.out", translate_conversion, NULL, 0},
    {"dim_order_ops::_to_dim_order_copy.out", translate_conversion, NULL, 0},
    {"et_copy::_d2h_copy.out", translate_conversion, NULL, 0},
    {"et_copy::_h2d_copy.out", translate_conversion, NULL, 0},
    {"llama::fallback.out", translate_conversion, NULL, 0},
    {"aten::copy.out", translate_copy, NULL, TO_OUT},
    {"aten::copy_", translate_copy, NULL, IN_PLACE},
    {"aten::view_as_complex_copy.out", translate_same_bytes, &xgr_op_complex_from_pairs, 0},
    {"aten::view_as_real_copy.out", translate_same_bytes, &xgr_op_complex_to_pairs, 0},
    {"aten::view_copy.dtype_out", translate_same_bytes, &xgr_op_reinterpret, 0},
    {"aten::view_copy.out", translate_view, NULL, 0},
    {"executorch_prim::et_view.default", translate_view, NULL, 0},
    {"aten::expand_copy.out", translate_expand, NULL, 0},
    {"aten::permute_copy.out", translate_permute, NULL, 0},
    {"aten::t_copy.out", translate_t, NULL, 0},
    {"aten::transpose_copy.int_out", translate_transpose, NULL, 0},
    {"aten::squeeze_copy.dim_out", translate_squeeze_dim, NULL, 0},
    {"aten::squeeze_copy.dims_out", translate_squeeze_dims, NULL, 0},
    {"aten::unsqueeze_copy.out", translate_unsqueeze, NULL, 0},
    {"aten::narrow_copy.out", translate_narrow, NULL, 0},
    {"aten::select_copy.int_out", translate_select, NULL, 0},
    {"aten::slice_copy.Tensor_out", translate_slice, NULL, 0},
    {"aten::flip.out", translate_flip, NULL, 0},
    {"aten::as_strided_copy.out", translate_as_strided, NULL, 0},
    {"aten::diagonal_copy.out", translate_diagonal, NULL, 0},
    {"aten::unfold_copy.out", translate_unfold, NULL, 0},
    {0},
};
