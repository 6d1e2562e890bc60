/* MLX's attention, with and without a cache of its own. */
#include <string.h>

#include "flatbuffer/mlx/mlx.h"
#include "ir/shapes.h"

enum { AXIS = XGR_MLX_POSITION_AXIS };

/* Gives [B, H, S, E]. A scale of 0 would ask the IR for its default. */
static xgr_value_id emit_attention(xgr_mlx* m, bool is_causal, xgr_value_id q, xgr_value_id k, xgr_value_id v,
                                   xgr_value_id mask, xgr_value_id start) {
  xgr_emitter* e = m->emitter;
  const xgr_attention_params params = {xgr_mlx_real(m, "scale"), is_causal, true};
  q = params.scale == 0 ? xgr_emit_with_number(e, &xgr_op_multiply, q, 0) : q;
  return xgr_emit_move_axis(e, xgr_emit(e, &xgr_op_attention, &params, q, k, v, mask, start), 1, 2);
}

/* The tensor that `x` is the first keys of, if a run decides how many: then also that number. Otherwise XGR_NO_VALUE.
 */
static xgr_value_id find_whole_cache(const xgr_emitter* e, xgr_value_id x, xgr_value_id* out_stop) {
  const xgr_node* node = e->status == XGR_OK ? xgr_graph_producer(e->graph, x) : NULL;
  const xgr_slice_params* p = node != NULL && node->op == &xgr_op_slice ? node->params : NULL;
  if (p == NULL || p->by_length || p->axes.count != 1 || p->axes.values[0] != AXIS ||
      xgr_ints_at(&p->starts, 0, 0) != 0 || xgr_ints_at(&p->steps, 0, 1) != 1 || node->input_count != 2) {
    return XGR_NO_VALUE;
  }
  *out_stop = node->inputs[1];
  return node->inputs[0];
}

/* Gives the count of keys. Attention can stop within whole caches by itself, and then no shape changes with each token.
 */
static xgr_size drop_slices(xgr_emitter* e, xgr_value_id* k, xgr_value_id* v) {
  xgr_value_id stops[2];
  const xgr_value_id keys = find_whole_cache(e, *k, &stops[0]);
  const xgr_value_id values = find_whole_cache(e, *v, &stops[1]);
  if (keys == XGR_NO_VALUE || values == XGR_NO_VALUE || stops[0] != stops[1]) {
    return xgr_emit_dim(e, *k, AXIS);
  }
  const xgr_size capacity = xgr_emit_dim(e, keys, AXIS);
  if (!xgr_size_is_literal(capacity) || !xgr_size_is(xgr_emit_dim(e, values, AXIS), capacity.number)) {
    return xgr_emit_dim(e, *k, AXIS);
  }
  *k = keys;
  *v = values;
  return xgr_size_apply(e, &xgr_op_minimum, xgr_size_from_value(e, stops[0]), capacity);
}

/* MLX lines a causal mask up with the last key. */
xgr_value_id xgr_mlx_sdpa(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_dtype dtype = xgr_mlx_result_dtype(m, "q", "k");
  const bool is_causal = xgr_mlx_int(m, "causal") != 0;
  const xgr_value_id q = xgr_mlx_value_as(m, "q", dtype);
  xgr_value_id k = xgr_mlx_value_as(m, "k", dtype);
  xgr_value_id v = xgr_mlx_value_as(m, "v", dtype);
  xgr_value_id mask = xgr_mlx_value(m, "mask");
  mask = mask == XGR_NO_VALUE || xgr_emitted_dtype(e, mask) == XGR_BOOL ? mask : xgr_emit_convert(e, mask, dtype);
  xgr_value_id start = XGR_NO_VALUE;
  if (is_causal) {
    const xgr_size keys = mask == XGR_NO_VALUE ? drop_slices(e, &k, &v) : xgr_emit_dim(e, k, AXIS);
    const xgr_size lead = xgr_size_apply(e, &xgr_op_subtract, keys, xgr_emit_dim(e, q, AXIS));
    start = xgr_size_is_literal(lead) && lead.number <= 0 ? XGR_NO_VALUE : xgr_emit_size(e, lead);
  }
  return emit_attention(m, is_causal, q, k, v, mask, start);
}

static void survey(xgr_mlx* m, xgr_value_id rows, xgr_mlx_tensor* cache) {
  xgr_array array = xgr_emitted(m->emitter, rows);
  array.shape.dims[AXIS] = 1;
  if (array.shape.rank != 4 || !xgr_shape_is_known(&array.shape) || !xgr_dtype_is_float(array.dtype)) {
    (void)xgr_emit_failure(m->emitter, XGR_UNSUPPORTED,
                           "its keys and values must be floats of rank 4 and of known widths");
  }
  cache->dtype = array.dtype;
  memcpy(cache->dims, array.shape.dims, sizeof cache->dims);
}

/* Gives the whole of one half of the cache, with the new rows in it. */
static xgr_value_id emit_update(xgr_mlx* m, uint32_t cache, uint32_t half, xgr_value_id start) {
  xgr_emitter* e = m->emitter;
  const xgr_value_id rows = xgr_mlx_value(m, half == 0 ? "k" : "v");
  if (m->surveyed != NULL) {
    survey(m, rows, &m->surveyed[cache].tensors[half]);
    return rows;
  }
  const int64_t slot = xgr_mlx_state_slot(m->program, m->program->buffer_count + 2 * cache + half);
  const xgr_value_id before = xgr_mlx_read(m, slot);
  const xgr_value_id after = xgr_emit(e, &xgr_op_update_slice, &(xgr_axis_params){AXIS}, before,
                                      xgr_emit_convert(e, rows, xgr_emitted_dtype(e, before)), start);
  xgr_mlx_assign(m, slot, after);
  return after;
}

/* Only the keys that some row can see are read. */
static xgr_value_id emit_within_window(xgr_mlx* m, xgr_value_id q, xgr_value_id k, xgr_value_id v, xgr_size start,
                                       int64_t window) {
  xgr_emitter* e = m->emitter;
  const xgr_size lead = xgr_size_apply(e, &xgr_op_minimum, start, xgr_size_of(window - 1));
  const xgr_size first = xgr_size_apply(e, &xgr_op_subtract, start, lead);
  const xgr_size count = xgr_size_apply(e, &xgr_op_add, lead, xgr_emit_dim(e, q, AXIS));
  k = xgr_emit_narrow(e, k, AXIS, first, count);
  v = xgr_emit_narrow(e, v, AXIS, first, count);
  const xgr_value_id shift = xgr_emit_size(e, xgr_size_apply(e, &xgr_op_subtract, lead, xgr_size_of(window)));
  const xgr_value_id too_old =
      xgr_emit_unsqueeze(e, xgr_emit(e, &xgr_op_add, NULL, xgr_emit_places(e, q, AXIS), shift), 1);
  const xgr_value_id mask = xgr_emit(e, &xgr_op_greater, NULL, xgr_emit_places(e, k, AXIS), too_old);
  return emit_attention(m, true, q, k, v, mask, xgr_emit_size(e, lead));
}

/* As in ExecuTorch, the tokens follow each other from the first position. */
xgr_value_id xgr_mlx_update_and_attend(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const uint32_t cache = xgr_mlx_cache_of(m->program, m->node);
  const xgr_value_id positions = xgr_emit_in_one_dim(e, xgr_mlx_value_as(m, "position", XGR_INT64));
  const xgr_value_id start = xgr_emit_element(e, positions, 0, xgr_size_of(0));
  const xgr_value_id q = xgr_mlx_value(m, "q");
  const xgr_dtype dtype = xgr_emitted_dtype(e, q);
  const xgr_value_id k = xgr_emit_convert(e, emit_update(m, cache, 0, start), dtype);
  const xgr_value_id v = xgr_emit_convert(e, emit_update(m, cache, 1, start), dtype);
  const int64_t window = m->program->caches[cache].window;
  const xgr_value_id result = window > 0 ? emit_within_window(m, q, k, v, xgr_size_from_value(e, start), window)
                                         : emit_attention(m, true, q, k, v, XGR_NO_VALUE, start);
  return xgr_emit_convert(e, result, xgr_mlx_dtype_or(m, "out_dtype", dtype));
}
