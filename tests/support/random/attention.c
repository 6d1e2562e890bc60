/* Attention as exporters write it out, and as one operator. */
#include <float.h>

#include "support/random/maker.h"

typedef struct layer {
  int64_t batch, groups, repeats, rows, keys, depth;
  double hidden; /* The score of a key that a mask hides. */
  xgr_value_id query, key, value;
} layer;

static xgr_value_id with_dims(xgr_maker* m, xgr_value_id x, xgr_size_list shape) {
  return xgr_meddle(m, xgr_emit_reshape(&m->emitter, x, &shape));
}

static xgr_size dim(xgr_maker* m, xgr_value_id x, int64_t axis) { return xgr_emit_dim(&m->emitter, x, axis); }

/* [B, H, T, D], often as a view of [B, T, H, D]. */
static xgr_value_id heads(xgr_maker* m, const xgr_shape* shape, xgr_contents contents) {
  const int64_t* dims = shape->dims;
  if (xgr_one_in(m, 2)) {
    return xgr_make_input(m, XGR_FLOAT32, shape, contents);
  }
  const xgr_value_id x = xgr_make_input(m, XGR_FLOAT32, SHAPE(dims[0], dims[2], dims[1], dims[3]), contents);
  return xgr_emit_move_axis(&m->emitter, x, 1, 2);
}

/* Repeats each head, or as a near-miss all the heads in turn. */
static xgr_value_id repeated(xgr_maker* m, xgr_value_id x, const layer* l) {
  if (l->repeats == 1) {
    return x;
  }
  const uint32_t axis = xgr_one_in(m, 8) ? 1 : 2;
  const xgr_value_id spread = xgr_emit_unsqueeze(&m->emitter, x, axis);
  xgr_size_list dims = xgr_emit_dims(&m->emitter, spread);
  dims.items[axis] = xgr_size_of(l->repeats);
  return with_dims(
      m, xgr_meddle(m, xgr_emit_expand(&m->emitter, spread, &dims)),
      (xgr_size_list){4, {dims.items[0], xgr_size_of(l->groups * l->repeats), dims.items[3], dims.items[4]}});
}

static xgr_value_id flat(xgr_maker* m, xgr_value_id x) {
  const xgr_size_list dims = xgr_emit_dims(&m->emitter, x);
  const xgr_size count = xgr_emit_dim_product(&m->emitter, x, 0, 2);
  x = xgr_one_in(m, 2) ? xgr_emit_expand(&m->emitter, x, &dims) : x;
  return with_dims(m, x, (xgr_size_list){3, {count, dims.items[2], dims.items[3]}});
}

static xgr_value_id multiply(xgr_maker* m, xgr_value_id a, xgr_value_id b, bool flattens) {
  if (!flattens) {
    return XGR_MAKE(m, matmul, NULL, a, b);
  }
  const xgr_value_id left = flat(m, a);
  xgr_size_list dims = xgr_emit_dims(&m->emitter, a);
  dims.items[3] = dim(m, b, 3);
  return with_dims(m, XGR_MAKE(m, matmul, NULL, left, flat(m, b)), dims);
}

static xgr_value_id perhaps_scaled(xgr_maker* m, xgr_value_id x) {
  const xgr_op* op = xgr_one_in(m, 2) ? &xgr_op_multiply : &xgr_op_divide;
  const xgr_value_id factor = xgr_make_number(m, XGR_PICK(m, double, 0.35, 0.5, 2, -1.5));
  return xgr_one_in(m, 2) ? x : xgr_meddle(m, xgr_emit(&m->emitter, op, NULL, x, factor));
}

/* Causal or a window, from ranges: either as long as the layer's, or longer and then cut. */
static xgr_value_id banded_mask(xgr_maker* m, const layer* l) {
  xgr_emitter* e = &m->emitter;
  const bool is_cut = xgr_one_in(m, 3);
  const xgr_value_id longest =
      is_cut ? xgr_make_input(m, XGR_BOOL, SHAPE(xgr_one_in(m, 2) ? 600 : 150), XGR_ORDINARY) : 0;
  xgr_value_id rows = is_cut ? xgr_emit_places(e, longest, 0) : xgr_emit_places(e, l->query, 2);
  const xgr_value_id keys = is_cut ? rows : xgr_emit_places(e, l->key, 2);
  rows = XGR_MAKE(m, add, NULL, rows, xgr_make_input(m, XGR_INT64, SHAPE(1), XGR_ORDINARY));
  const xgr_value_id gap = XGR_MAKE(m, subtract, NULL, xgr_emit_unsqueeze(e, rows, 1), keys);
  xgr_value_id mask = xgr_emit_with_number(e, &xgr_op_greater_equal, gap, 0);
  mask = xgr_one_in(m, 3) ? XGR_MAKE(m, bitwise_and, NULL, mask, xgr_emit_with_number(e, &xgr_op_less, gap, 4)) : mask;
  for (int64_t axis = 0; is_cut && axis < 2; axis++) {
    const xgr_size length = dim(m, axis == 0 ? l->query : l->key, 2);
    const xgr_size start = xgr_size_of(XGR_PICK(m, int, 0, 0, 0, 2));
    mask = xgr_emit_slice(e, mask, axis, start, xgr_size_apply(e, &xgr_op_add, start, length), 1);
  }
  for (int64_t left = xgr_between(m, 0, 2); left > 0; left--) {
    mask = xgr_meddle(m, xgr_emit_unsqueeze(e, mask, 0));
  }
  return mask;
}

static xgr_shape score_shape(const layer* l) { return *SHAPE(l->batch, l->groups * l->repeats, l->rows, l->keys); }

static xgr_value_id visibility(xgr_maker* m, const layer* l) {
  xgr_value_id mask = xgr_one_in(m, 2) ? banded_mask(m, l) : xgr_make_partner(m, XGR_BOOL, score_shape(l));
  mask = xgr_one_in(m, 4) ? XGR_MAKE(m, logical_and, NULL, mask, xgr_make_partner(m, XGR_BOOL, score_shape(l))) : mask;
  const bool is_square = l->rows == l->keys && xgr_shape_of(m, mask).rank >= 2;
  return is_square && xgr_one_in(m, 3) ? xgr_emit_move_axis(&m->emitter, mask, -1, -2) : mask;
}

static xgr_value_id additive_mask(xgr_maker* m, const layer* l) {
  const xgr_value_id hidden = xgr_emit_real(&m->emitter, XGR_FLOAT32, l->hidden);
  return XGR_MAKE(m, where, NULL, visibility(m, l), xgr_emit_real(&m->emitter, XGR_FLOAT32, 0), hidden);
}

static xgr_value_id score_step(xgr_maker* m, xgr_value_id scores, const layer* l) {
  const xgr_value_id hidden = xgr_emit_real(&m->emitter, XGR_FLOAT32, l->hidden);
  switch (xgr_between(m, 0, 8)) {
    case 0:
    case 1:
      return XGR_MAKE(m, add, NULL, scores, additive_mask(m, l));
    case 2:
      return XGR_MAKE(m, where, NULL, visibility(m, l), scores, hidden);
    case 3:
      return XGR_MAKE(m, where, NULL, XGR_MAKE(m, logical_not, NULL, visibility(m, l)), hidden, scores);
    case 4:
      return XGR_MAKE(m, add, NULL, xgr_make_partner(m, XGR_FLOAT32, score_shape(l)), scores);
    case 5:
      return perhaps_scaled(m, XGR_MAKE(m, tanh, NULL, perhaps_scaled(m, scores)));
    case 6: /* The scores choose what is hidden. */
      return XGR_MAKE(m, where, NULL, xgr_emit_with_number(&m->emitter, &xgr_op_greater, scores, 0.1), scores, hidden);
    case 7:
      return xgr_make_activation(m, scores);
    default:
      return perhaps_scaled(m, scores);
  }
}

static xgr_value_id guarded(xgr_maker* m, xgr_value_id scores, xgr_value_id weights) {
  const xgr_value_id seen =
      XGR_MAKE(m, logical_not, NULL, xgr_emit_with_number(&m->emitter, &xgr_op_equal, scores, -INFINITY));
  const xgr_reduce_params row = {INTS(xgr_one_in(m, 10) ? -2 : -1), true};
  const xgr_value_id is_empty = XGR_MAKE(m, logical_not, NULL, XGR_MAKE(m, any, &row, seen));
  return XGR_MAKE(m, where, NULL, is_empty, xgr_make_number(m, 0), weights);
}

static xgr_value_id written_out(xgr_maker* m, const layer* l) {
  const bool flattens = xgr_one_in(m, 2);
  const xgr_value_id key = perhaps_scaled(m, xgr_emit_move_axis(&m->emitter, repeated(m, l->key, l), 2, 3));
  xgr_value_id scores = perhaps_scaled(m, multiply(m, perhaps_scaled(m, l->query), key, flattens));
  for (int64_t left = XGR_PICK(m, int, 0, 1, 1, 1, 2, 2, 4); left > 0; left--) {
    scores = score_step(m, scores, l);
  }
  xgr_value_id weights = XGR_MAKE(m, softmax, NULL, scores);
  weights = xgr_one_in(m, 2) ? guarded(m, scores, weights) : weights;
  return multiply(m, weights, repeated(m, l->value, l), flattens);
}

static xgr_value_id whole(xgr_maker* m, const layer* l) {
  xgr_attention_params params = {.scale = XGR_PICK(m, double, 0, 0.3), .causal = l->hidden == -INFINITY};
  params.zero_masked_rows = xgr_one_in(m, 2);
  const xgr_value_id mask = xgr_one_in(m, 3)                    ? XGR_NO_VALUE
                            : params.causal && xgr_one_in(m, 2) ? visibility(m, l)
                                                                : additive_mask(m, l);
  params.causal &= xgr_one_in(m, 2);
  return XGR_MAKE(m, attention, &params, l->query, l->key, l->value, mask);
}

/* With few rows, the end of a cache that minus infinity hides is not read, on purpose. So a layer that has such a mask
 * has ordinary operands, as has one whose masks may add up to that. */
xgr_value_id xgr_make_attention(xgr_maker* m) {
  layer l = {.batch = XGR_PICK(m, int, 1, 1, 2)};
  l.groups = XGR_PICK(m, int, 1, 2, 3);
  l.repeats = XGR_PICK(m, int, 1, 1, 2, 3);
  l.rows = XGR_PICK(m, int, 1, 1, 2, 5, 13, 33, XGR_LENGTH, XGR_LENGTH, XGR_LENGTH);
  l.keys = XGR_PICK(m, int64_t, l.rows, l.rows, 1, 7, 40, 140, XGR_KEY_COUNT, XGR_KEY_COUNT);
  l.depth = XGR_PICK(m, int, 1, 4, 7, 16, 24);
  l.hidden = XGR_PICK(m, double, -INFINITY, -INFINITY, -FLT_MAX, -1e9, -1e4, -4);
  const xgr_contents contents = l.hidden <= -FLT_MAX ? XGR_ORDINARY : XGR_HOSTILE;
  const int64_t key_batch = xgr_one_in(m, m->calm) ? 1 : l.batch;
  l.query = heads(m, SHAPE(l.batch, l.groups * l.repeats, l.rows, l.depth), contents);
  l.key = heads(m, SHAPE(key_batch, l.groups, l.keys, l.depth), contents);
  l.value = heads(m, SHAPE(key_batch, l.groups, l.keys, XGR_PICK(m, int64_t, l.depth, l.depth, 1, 19)), contents);
  return xgr_one_in(m, 6) ? whole(m, &l) : written_out(m, &l);
}
