/* MLX's nodes that make tensors from numbers, and the masks that are made from those. */
#include "flatbuffer/mlx/mlx.h"

static xgr_value_id emit_range(xgr_emitter* e, xgr_size start, xgr_size stop, xgr_size step) {
  const xgr_value_id first = xgr_emit_size(e, start);
  const xgr_value_id end = xgr_emit_size(e, stop);
  return xgr_emit(e, &xgr_op_arange, NULL, first, end, xgr_emit_size(e, step));
}

xgr_value_id xgr_mlx_positions(xgr_emitter* e, xgr_size count) {
  return emit_range(e, xgr_size_of(0), count, xgr_size_of(1));
}

/* PyTorch's arange refuses a range that runs the wrong way, where MLX's is empty. */
xgr_value_id xgr_mlx_arange(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_size start = xgr_mlx_size(m, "start");
  const xgr_size step = xgr_mlx_size(m, "step");
  xgr_size stop = xgr_mlx_size(m, "stop");
  if (xgr_size_is_literal(step)) {
    stop = xgr_size_apply(e, step.number > 0 ? &xgr_op_maximum : &xgr_op_minimum, start, stop);
  }
  return xgr_emit_convert(e, emit_range(e, start, stop, step), xgr_mlx_dtype_or(m, "scalar_type", XGR_INT32));
}

static xgr_value_id emit_filler(xgr_mlx* m, xgr_dtype dtype) {
  return xgr_mlx_field_of(m, "v")->items->kind == XGR_MLX_LITERAL
             ? xgr_emit_real(m->emitter, dtype, xgr_mlx_real(m, "v"))
             : xgr_emit_convert(m->emitter, xgr_mlx_value(m, "v"), dtype);
}

xgr_value_id xgr_mlx_full(xgr_mlx* m) {
  const xgr_size_list shape = xgr_mlx_sizes(m, "shape");
  return xgr_emit_expand(m->emitter, emit_filler(m, (xgr_dtype)xgr_mlx_int(m, "scalar_type")), &shape);
}

xgr_value_id xgr_mlx_full_like(xgr_mlx* m) {
  const xgr_value_id x = xgr_mlx_value(m, "x");
  return xgr_emit_expand_like(m->emitter,
                              emit_filler(m, xgr_mlx_dtype_or(m, "scalar_type", xgr_emitted_dtype(m->emitter, x))), x);
}

/* Compares each column with its row plus k. */
static xgr_value_id emit_triangle_mask(xgr_mlx* m, xgr_size rows, xgr_size columns) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id diagonal = xgr_emit_with_number(e, &xgr_op_add, xgr_mlx_positions(e, rows), xgr_mlx_real(m, "k"));
  const xgr_value_id across = xgr_mlx_positions(e, columns);
  return xgr_emit(e, m->op, NULL, across, xgr_emit_unsqueeze(e, diagonal, 1));
}

xgr_value_id xgr_mlx_tri(xgr_mlx* m) {
  const xgr_size rows = xgr_mlx_size(m, "n");
  return xgr_emit_convert(m->emitter, emit_triangle_mask(m, rows, xgr_mlx_size(m, "m")),
                          (xgr_dtype)xgr_mlx_int(m, "scalar_type"));
}

xgr_value_id xgr_mlx_triangle(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id x = xgr_mlx_value(m, "x");
  const xgr_size rows = xgr_emit_dim(e, x, -2);
  const xgr_value_id mask = emit_triangle_mask(m, rows, xgr_emit_dim(e, x, -1));
  return xgr_emit(e, &xgr_op_where, NULL, mask, x, xgr_emit_int(e, xgr_emitted_dtype(e, x), 0));
}

/* Without a seed it draws one, by the rules of `random`. */
xgr_value_id xgr_mlx_random_bits(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const int64_t width = xgr_mlx_int(m, "width");
  if (width != 1 && width != 2 && width != 4) {
    return xgr_mlx_refuse(m, "its width is %d, not 1, 2 or 4", (int)width);
  }
  xgr_value_id seed = xgr_mlx_value(m, "seed");
  if (seed == XGR_NO_VALUE) {
    const xgr_random_params params = {.seed = (int64_t)e->graph->nodes.count};
    const xgr_node_spec draw = {
        .op = &xgr_op_random, .params = &params, .output_types = &(xgr_type){XGR_FLOAT64, NULL}};
    seed = xgr_emit_convert(e, xgr_emit_with_number(e, &xgr_op_multiply, xgr_emit_node(e, &draw), 0x1p53), XGR_INT64);
  }
  const xgr_size_list shape = xgr_mlx_sizes(m, "shape");
  const xgr_value_id zero = xgr_emit_int(e, width == 1 ? XGR_UINT8 : width == 2 ? XGR_UINT16 : XGR_UINT32, 0);
  return xgr_emit(e, m->op, NULL, xgr_emit_expand(e, zero, &shape), seed);
}

/* Only MLX can run it. A survey needs no more than the shapes of its results. */
xgr_value_id xgr_mlx_metal_kernel(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  if (m->surveyed == NULL) {
    return xgr_emit_failure(e, XGR_UNSUPPORTED, "it is Metal source, which only MLX can run, on a GPU with Metal");
  }
  const xgr_mlx_field* outputs = xgr_mlx_field_of(m, "outputs");
  const xgr_mlx_field* ranks = xgr_mlx_field_of(m, "output_shape_lengths");
  const xgr_mlx_field* dtypes = xgr_mlx_field_of(m, "output_dtypes");
  const xgr_mlx_field* dims = xgr_mlx_field_of(m, "output_shapes_flat");
  for (uint32_t i = 0, next = 0; i < outputs->count && i < ranks->count && i < dtypes->count; i++) {
    xgr_size_list shape = {0};
    for (int64_t d = 0; d < ranks->items[i].number && next < dims->count; d++) {
      xgr_size_list_add(e, &shape, xgr_mlx_size_of(m, &dims->items[next++]));
    }
    xgr_mlx_assign(m, outputs->items[i].number,
                   xgr_emit_expand(e, xgr_emit_int(e, (xgr_dtype)dtypes->items[i].number, 0), &shape));
  }
  return XGR_NO_VALUE;
}
