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
