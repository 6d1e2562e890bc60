/* MLX's nodes that read or write at indices, all of which may count from the end. */
#include "flatbuffer/mlx/mlx.h"
#include "operators/compose/origins.h"

static xgr_value_id emit_wrapped(xgr_emitter* e, xgr_value_id indices, xgr_value_id x, int64_t axis) {
  return xgr_emit(e, &xgr_op_wrap_indices, NULL, indices, xgr_emit_size(e, xgr_emit_dim(e, x, axis)));
}

xgr_value_id xgr_mlx_take(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_axis_params along = {xgr_mlx_axis(m, "axis", x)};
  return xgr_mlx_field_of(m, "index")->items->kind == XGR_MLX_TENSOR
             ? xgr_emit(e, m->op, &along, x, emit_wrapped(e, xgr_mlx_value(m, "index"), x, along.axis))
             : xgr_emit_element(e, x, along.axis, xgr_mlx_size(m, "index"));
}

/* Expands those dims of `x`, other than `axis`, that are 1. */
static xgr_value_id emit_spread(xgr_emitter* e, xgr_value_id x, xgr_value_id like, uint32_t axis) {
  xgr_size_list dims = xgr_emit_dims(e, x);
  for (uint32_t d = 0; d < dims.count; d++) {
    dims.items[d] = d != axis && xgr_size_is(dims.items[d], 1) ? xgr_emit_dim(e, like, d) : dims.items[d];
  }
  return xgr_emit_expand(e, x, &dims);
}

xgr_value_id xgr_mlx_take_along_axis(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = xgr_mlx_value(m, "x");
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  const xgr_value_id indices = emit_wrapped(e, xgr_mlx_value(m, "indices"), x, axis);
  x = emit_spread(e, x, indices, axis);
  return xgr_emit(e, m->op, &(xgr_axis_params){axis}, x, emit_spread(e, indices, x, axis));
}

xgr_value_id xgr_mlx_scatter_add(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_put_params params = {.axis = xgr_mlx_axis(m, "axis", x), .accumulate = true};
  const xgr_value_id updates = xgr_emit_convert(e, xgr_mlx_value(m, "updates"), xgr_emitted_dtype(e, x));
  const xgr_value_id indices = emit_wrapped(e, xgr_mlx_value(m, "indices"), x, params.axis);
  return xgr_emit(e, m->op, &params, x, emit_spread(e, indices, updates, (uint32_t)params.axis), updates);
}

static xgr_value_id emit_with_dims_after(xgr_emitter* e, xgr_value_id x, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    x = xgr_emit_unsqueeze(e, x, -1);
  }
  return x;
}

/* The result has the dims of the indices, and then those of one slice. Each element is taken by its flat place. */
xgr_value_id xgr_mlx_gather(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_mlx_field* indices = xgr_mlx_field_of(m, "indices");
  const xgr_ints axes = xgr_mlx_ints(m, "axes");
  const xgr_ints sizes = xgr_mlx_ints(m, "slice_sizes");
  if (axes.count != indices->count || sizes.count != xgr_emitted_rank(e, x)) {
    return xgr_mlx_refuse(m, "it needs an axis for each tensor of indices, and a slice size for each dim");
  }
  xgr_value_id place = xgr_emit_size(e, xgr_size_of(0));
  for (uint32_t d = 0; d < sizes.count; d++) {
    xgr_value_id at = emit_with_dims_after(e, xgr_mlx_positions(e, xgr_size_of(sizes.values[d])), sizes.count - 1 - d);
    for (uint32_t i = 0; i < axes.count; i++) {
      if (xgr_emit_axis(e, axes.values[i], sizes.count) == d) {
        const xgr_value_id starts = emit_wrapped(e, xgr_mlx_read(m, indices->items[i].number), x, d);
        at = xgr_emit(e, &xgr_op_add, NULL, emit_with_dims_after(e, starts, sizes.count), at);
      }
    }
    at = emit_wrapped(e, at, x, d);
    place = xgr_emit(e, &xgr_op_multiply, NULL, place, xgr_emit_size(e, xgr_emit_dim(e, x, d)));
    place = xgr_emit(e, &xgr_op_add, NULL, place, at);
  }
  return xgr_emit(e, m->op, NULL, xgr_emit_in_one_dim(e, x), place);
}

static xgr_value_id emit_put(xgr_mlx* m, xgr_value_id x, uint32_t axis, xgr_value_id indices) {
  const xgr_value_id update =
      xgr_emit_convert(m->emitter, xgr_mlx_value(m, "update"), xgr_emitted_dtype(m->emitter, x));
  return xgr_emit(m->emitter, m->op, &(xgr_put_params){.axis = axis}, x, indices, update);
}

xgr_value_id xgr_mlx_index_copy(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "dst");
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  return emit_put(m, x, axis, xgr_mlx_value(m, "indices"));
}

/* Whether the range is plainly from a position that a run works out, for as many as the update has: a cache's. */
static bool is_appended(xgr_mlx* m, xgr_value_id x, uint32_t axis) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id update = xgr_mlx_value(m, "update");
  const xgr_size start = xgr_mlx_size(m, "start");
  const xgr_size stop = xgr_mlx_size(m, "stop");
  const xgr_node* sum =
      e->status == XGR_OK && !xgr_size_is_literal(stop) ? xgr_graph_producer(e->graph, stop.value) : NULL;
  const xgr_shape whole = xgr_emitted(e, x).shape;
  const xgr_shape part = xgr_emitted(e, update).shape;
  bool is = sum != NULL && sum->op == &xgr_op_add && sum->inputs[0] == start.value && xgr_mlx_int(m, "step") == 1 &&
            part.rank == whole.rank;
  for (uint32_t d = 0; is && d < whole.rank; d++) {
    is = d == axis ? xgr_origins_equal(xgr_origin_of_size(e->graph, sum->inputs[1]),
                                       xgr_origin_of(e->graph, update, part.rank - d))
                   : whole.dims[d] != XGR_UNKNOWN;
  }
  return is;
}

/* Broadcasts `part` to all the dims of `whole` but one. */
static xgr_value_id emit_as_wide_as(xgr_emitter* e, xgr_value_id part, xgr_value_id whole, uint32_t axis) {
  const xgr_shape shape = xgr_emitted(e, part).shape;
  xgr_size_list dims = xgr_emit_dims(e, whole);
  dims.items[axis] = xgr_size_of(-1);
  for (uint32_t d = 0; d < dims.count; d++) {
    if (d != axis && !xgr_size_is(dims.items[d], shape.dims[d])) {
      return xgr_emit_expand(e, part, &dims);
    }
  }
  return part;
}

xgr_value_id xgr_mlx_slice_update(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "dst");
  const uint32_t axis = xgr_mlx_axis(m, "axis", x);
  if (is_appended(m, x, axis)) {
    const xgr_value_id update = emit_as_wide_as(e, xgr_mlx_value_as(m, "update", xgr_emitted_dtype(e, x)), x, axis);
    const xgr_value_id first = emit_wrapped(e, xgr_mlx_value(m, "start"), x, axis);
    return xgr_emit(e, &xgr_op_update_slice, &(xgr_axis_params){axis}, x, update, first);
  }
  const xgr_value_id all = xgr_mlx_positions(e, xgr_emit_dim(e, x, axis));
  const xgr_size start = xgr_mlx_size(m, "start");
  return emit_put(m, x, axis, xgr_emit_slice(e, all, 0, start, xgr_mlx_size(m, "stop"), xgr_mlx_int(m, "step")));
}

xgr_value_id xgr_mlx_roll(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_size_list shifts = xgr_mlx_sizes(m, "shift");
  const xgr_ints axes = xgr_mlx_ints(m, "axes");
  if (shifts.count != axes.count) {
    return xgr_mlx_refuse(m, "it has %u shifts for %u axes", shifts.count, axes.count);
  }
  for (uint32_t i = 0; i < axes.count; i++) {
    const xgr_size length = xgr_emit_dim(e, x, axes.values[i]);
    xgr_value_id sources = xgr_mlx_positions(e, length);
    sources = xgr_emit(e, &xgr_op_subtract, NULL, sources, xgr_emit_size(e, shifts.items[i]));
    sources = xgr_emit(e, &xgr_op_remainder, NULL, sources, xgr_emit_size(e, length));
    x = xgr_emit(e, m->op, &(xgr_axis_params){axes.values[i]}, x, sources);
  }
  return x;
}
