/* MLX's nodes that move elements without indices. */
#include "flatbuffer/mlx/mlx.h"

xgr_value_id xgr_mlx_expand_dims(xgr_mlx* m) {
  return xgr_emit_unsqueeze(m->emitter, xgr_mlx_value(m, "x"), xgr_mlx_int(m, "axis"));
}

/* A dim that is not 1 stays. So does a dynamic one, as it did when the exporter worked out the ranks. */
xgr_value_id xgr_mlx_squeeze(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_shape shape = xgr_emitted(m->emitter, x).shape;
  const xgr_ints dims = xgr_mlx_ints(m, "dims");
  xgr_axes_params dropped = {0};
  for (uint32_t d = 0; d < shape.rank; d++) {
    bool is_listed = dims.count == 0;
    for (uint32_t i = 0; i < dims.count; i++) {
      is_listed |= dims.values[i] == d || dims.values[i] + shape.rank == d;
    }
    if (is_listed && shape.dims[d] == 1) {
      dropped.axes.values[dropped.axes.count++] = d;
    }
  }
  return dropped.axes.count > 0 ? xgr_emit(m->emitter, m->op, &dropped, x) : x;
}

xgr_value_id xgr_mlx_reshape(xgr_mlx* m) {
  const xgr_size_list shape = xgr_mlx_sizes(m, "shape");
  return xgr_emit_reshape(m->emitter, xgr_mlx_value(m, "x"), &shape);
}

xgr_value_id xgr_mlx_broadcast(xgr_mlx* m) {
  const xgr_size_list shape = xgr_mlx_sizes(m, "shape");
  return xgr_emit_expand(m->emitter, xgr_mlx_value(m, "x"), &shape);
}

xgr_value_id xgr_mlx_transpose(xgr_mlx* m) {
  const xgr_axes_params order = {xgr_mlx_ints(m, "perm")};
  return xgr_emit(m->emitter, m->op, &order, xgr_mlx_value(m, "x"));
}

xgr_value_id xgr_mlx_as_strided(xgr_mlx* m) {
  const xgr_size_list shape = xgr_mlx_sizes(m, "shape");
  const xgr_size_list strides = xgr_mlx_sizes(m, "strides");
  xgr_value_id inputs[1 + 2 * XGR_MAX_RANK] = {xgr_emit_in_one_dim(m->emitter, xgr_mlx_value(m, "x"))};
  size_t count = 1;
  xgr_strided_params params = {.shape = xgr_size_list_split(&shape, inputs, &count),
                               .offset = {1, {xgr_mlx_int(m, "offset")}}};
  params.strides = xgr_size_list_split(&strides, inputs, &count);
  return xgr_emit_node(m->emitter,
                       &(xgr_node_spec){.op = m->op, .params = &params, .inputs = inputs, .input_count = count});
}

xgr_value_id xgr_mlx_slice(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  const xgr_size start = xgr_mlx_size(m, "start");
  return xgr_emit_slice(m->emitter, x, axis, start, xgr_mlx_size(m, "stop"), xgr_mlx_int(m, "step"));
}

xgr_value_id xgr_mlx_flip(xgr_mlx* m) {
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_ints axes = xgr_mlx_ints(m, "axes");
  for (uint32_t i = 0; i < axes.count; i++) {
    x = xgr_emit_reversed(m->emitter, x, axes.values[i]);
  }
  return x;
}

/* One size is that of every piece. Either way, the last piece has what is left. */
xgr_value_id xgr_mlx_split(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_mlx_field* outs = xgr_mlx_field_of(m, "outs");
  const xgr_mlx_field* sizes = xgr_mlx_field_of(m, "sizes");
  if (sizes->count != 1 && sizes->count != outs->count) {
    return xgr_mlx_refuse(m, "it has %u sizes for %u pieces", sizes->count, outs->count);
  }
  xgr_size start = xgr_size_of(0);
  for (uint32_t i = 0; i < outs->count; i++) {
    const xgr_size stop =
        i + 1 < outs->count ? xgr_size_apply(e, &xgr_op_add, start, xgr_mlx_size_of(m, &sizes->items[i % sizes->count]))
                            : xgr_size_of(INT64_MAX);
    xgr_mlx_assign(m, outs->items[i].number, xgr_emit_slice(e, x, xgr_mlx_int(m, "axis"), start, stop, 1));
    start = stop;
  }
  return XGR_NO_VALUE;
}

/* Stack's row has unsqueeze, which each tensor gets first. */
xgr_value_id xgr_mlx_join(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_mlx_field* tensors = xgr_mlx_field_of(m, "tensors");
  const xgr_axis_params along = {xgr_mlx_int(m, "axis")};
  xgr_value_id* parts = xgr_region_allocate(&e->graph->region, tensors->count, sizeof *parts);
  if (parts == NULL) {
    return xgr_emit_failure(e, XGR_OUT_OF_MEMORY, "out of memory");
  }
  xgr_dtype dtype = XGR_BOOL;
  for (uint32_t i = 0; i < tensors->count; i++) {
    parts[i] = xgr_mlx_read(m, tensors->items[i].number);
    dtype = xgr_mlx_promote(dtype, xgr_emitted_dtype(e, parts[i]));
  }
  for (uint32_t i = 0; i < tensors->count; i++) {
    parts[i] =
        xgr_emit_convert(e, m->op == &xgr_op_unsqueeze ? xgr_emit_unsqueeze(e, parts[i], along.axis) : parts[i], dtype);
  }
  return xgr_emit_node(
      e, &(xgr_node_spec){.op = &xgr_op_concat, .params = &along, .inputs = parts, .input_count = tensors->count});
}

/* Repeats the whole of one dim, or else each of its elements. */
static xgr_value_id emit_repeats(xgr_emitter* e, xgr_value_id x, uint32_t axis, xgr_size count, bool each_element) {
  if (xgr_size_is(count, 1)) {
    return x;
  }
  if (xgr_size_is_literal(count) && count.number < 0) {
    return xgr_emit_failure(e, XGR_INVALID_MODEL, "it repeats a negative number of times");
  }
  xgr_size_list merged = xgr_emit_dims(e, x);
  merged.items[axis] = xgr_size_apply(e, &xgr_op_multiply, merged.items[axis], count);
  x = xgr_emit_unsqueeze(e, x, axis + each_element);
  xgr_size_list spread = xgr_emit_dims(e, x);
  spread.items[e->status == XGR_OK ? axis + each_element : 0] = count;
  return xgr_emit_reshape(e, xgr_emit_expand(e, x, &spread), &merged);
}

xgr_value_id xgr_mlx_repeat(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  return emit_repeats(m->emitter, x, axis, xgr_mlx_size(m, "repeats"), true);
}

xgr_value_id xgr_mlx_tile(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_size_list reps = xgr_mlx_sizes(m, "reps");
  for (uint32_t rank = xgr_emitted_rank(e, x); rank < reps.count; rank++) {
    x = xgr_emit_unsqueeze(e, x, 0);
  }
  for (uint32_t i = 0; i < reps.count && e->status == XGR_OK; i++) {
    x = emit_repeats(e, x, xgr_emitted_rank(e, x) - reps.count + i, reps.items[i], false);
  }
  return x;
}

/* `amount` copies of the filler, or of the first or last element along the axis. */
static xgr_value_id emit_margin(xgr_mlx* m, xgr_value_id x, uint32_t axis, xgr_size amount, bool is_after) {
  xgr_emitter* e = m->emitter;
  xgr_size_list shape = xgr_emit_dims(e, x);
  shape.items[axis] = amount;
  const xgr_value_id filler = xgr_mlx_text_is(m, "mode", "edge")
                                  ? xgr_emit_narrow(e, x, axis, xgr_size_of(is_after ? -1 : 0), xgr_size_of(1))
                                  : xgr_emit_real(e, xgr_emitted_dtype(e, x), xgr_mlx_real(m, "constant_value"));
  return xgr_emit_expand(e, filler, &shape);
}

xgr_value_id xgr_mlx_pad(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_mlx_field* widths = xgr_mlx_field_of(m, "pad_width");
  const uint32_t rank = xgr_emitted_rank(e, x);
  const bool is_constant = xgr_mlx_text_is(m, "mode", "constant");
  if (widths->count != 2 * rank || (!is_constant && !xgr_mlx_text_is(m, "mode", "edge"))) {
    return xgr_mlx_refuse(m, "it needs the mode constant or edge, and two widths for each of %u dims", rank);
  }
  xgr_pad_params fixed = {{.count = rank}, {.count = rank}, xgr_mlx_real(m, "constant_value")};
  for (uint32_t d = 0; d < rank; d++) {
    const xgr_size before = xgr_mlx_size_of(m, &widths->items[2 * d]);
    const xgr_size after = xgr_mlx_size_of(m, &widths->items[2 * d + 1]);
    if (is_constant && xgr_size_is_literal(before) && xgr_size_is_literal(after)) {
      fixed.before.values[d] = before.number;
      fixed.after.values[d] = after.number;
    } else if (!xgr_size_is(before, 0) || !xgr_size_is(after, 0)) {
      const xgr_value_id front = emit_margin(m, x, d, before, false);
      const xgr_value_id back = emit_margin(m, x, d, after, true);
      x = xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){d}, front, x, back);
    }
  }
  return is_constant ? xgr_emit(e, m->op, &fixed, x) : x;
}
