/* Recognises attention as the exporters write it, from its second product upwards:
 *
 *   matmul(flat(guard(softmax(mask(scale(unflat(matmul(flat(scale(q)), flat(scale(k'))))))))), flat(v))
 *
 * Every part but the products and the softmax is optional. `flat` expands the batch and heads and merges them, `guard`
 * gives zeros for a row that is wholly masked, and keys and values may be repeated for groups of heads. */
#include "planning/match.h"
#include "planning/rules.h"

enum { MOST_MASKS = 3 };

typedef struct mask {
  xgr_value_id value;
  bool selects;             /* Else `value` is added. */
  double if_true, if_false; /* What a selection amounts to adding. */
} mask;

typedef struct pattern {
  xgr_value_id query, key, value; /* As the products take them, so the key is transposed. */
  xgr_value_id scores;            /* With the rank at which they are masked. */
  mask masks[MOST_MASKS];
  uint32_t mask_count;
  xgr_attention_params params;
} pattern;

static bool same_dims(const xgr_rewriter* rewriter, xgr_value_id a, xgr_value_id b, uint32_t first_back,
                      uint32_t last_back) {
  bool same = true;
  for (uint32_t back = first_back; same && back <= last_back; back++) {
    same = xgr_same_dim(rewriter, a, back, b, back);
  }
  return same;
}

static bool is_known_equal(const xgr_shape* a, uint32_t a_end, const xgr_shape* b, uint32_t b_end) {
  const int64_t product = xgr_shape_product(a, 0, a_end);
  return product != XGR_UNKNOWN && product == xgr_shape_product(b, 0, b_end);
}

/* Whether two shapes with equal counts hold the same matrices. Any two of the three factors settle the third. */
static bool same_matrices(const xgr_rewriter* rewriter, xgr_value_id a, xgr_value_id b) {
  const xgr_shape* x = &xgr_rewriter_array(rewriter, a)->shape;
  const xgr_shape* y = &xgr_rewriter_array(rewriter, b)->shape;
  return x->rank >= 2 && y->rank >= 2 &&
         same_dims(rewriter, a, b, 1, 1) + same_dims(rewriter, a, b, 2, 2) +
                 is_known_equal(x, x->rank - 2, y, y->rank - 2) >=
             2;
}

/* The rank-4 value that a rank-3 operand was flattened from, or else the operand. Repeated heads may have been
 * flattened straight from [B, G, repeats, T, D]. */
static xgr_value_id unflatten(xgr_rewriter* rewriter, xgr_value_id operand) {
  xgr_emitter* e = &rewriter->emitter;
  xgr_node node;
  if (!xgr_match(rewriter, operand, &xgr_op_reshape, &node) || xgr_rank_of(rewriter, operand) != 3 ||
      !same_matrices(rewriter, operand, node.inputs[0])) {
    return operand;
  }
  const xgr_value_id whole = node.inputs[0];
  if (xgr_rank_of(rewriter, whole) != 5) {
    return xgr_rank_of(rewriter, whole) == 4 ? whole : operand;
  }
  xgr_size_list shape = {4, {xgr_emit_dim(e, whole, 0)}};
  shape.items[1] = xgr_emit_dim_product(e, whole, 1, 3);
  shape.items[2] = xgr_emit_dim(e, whole, 3);
  shape.items[3] = xgr_emit_dim(e, whole, 4);
  const xgr_value_id heads = xgr_emit_reshape(e, whole, &shape);
  return e->status == XGR_OK ? heads : operand;
}

/* where(not any(not (x == -inf)), 0, softmax(x)) */
static bool match_guard(const xgr_rewriter* rewriter, xgr_value_id value, xgr_node* out_softmax) {
  xgr_node where;
  xgr_node step;
  xgr_value_id tested = XGR_NO_VALUE;
  double zero = 1;
  double lowest = 0;
  return xgr_match(rewriter, value, &xgr_op_where, &where) && xgr_match_number(rewriter, where.inputs[1], &zero) &&
         zero == 0 && xgr_match(rewriter, where.inputs[2], &xgr_op_softmax, out_softmax) &&
         xgr_match(rewriter, where.inputs[0], &xgr_op_logical_not, &step) &&
         xgr_match(rewriter, step.inputs[0], &xgr_op_any, &step) && xgr_reduces_last_dim(rewriter, &step) &&
         xgr_match(rewriter, step.inputs[0], &xgr_op_logical_not, &step) &&
         xgr_match_with_number(rewriter, step.inputs[0], &xgr_op_equal, &tested, &lowest) && lowest == -INFINITY &&
         tested == out_softmax->inputs[0];
}

static bool leads_to_product(const xgr_rewriter* rewriter, xgr_value_id value, uint32_t depth) {
  double unused = 1;
  xgr_node node;
  if (!xgr_made_by(rewriter, xgr_strip_factors(rewriter, value, &unused), NULL, &node) || depth > MOST_MASKS) {
    return false;
  }
  bool leads = node.op == &xgr_op_matmul;
  const bool passes = node.op == &xgr_op_add || node.op == &xgr_op_where || node.op == &xgr_op_reshape;
  for (uint32_t i = 0; !leads && passes && i < node.input_count; i++) {
    leads = leads_to_product(rewriter, node.inputs[i], depth + 1);
  }
  return leads;
}

/* A number so low that adding a score to it changes nothing. */
static bool is_lowest(const xgr_rewriter* rewriter, xgr_value_id value, double* out_number) {
  return xgr_match_number(rewriter, value, out_number) && *out_number < -1e30;
}

static bool strip_mask(const xgr_rewriter* rewriter, xgr_value_id* scores, mask* out_mask) {
  xgr_node node;
  if (xgr_match(rewriter, *scores, &xgr_op_add, &node)) {
    const uint32_t side = !leads_to_product(rewriter, node.inputs[0], 0);
    *scores = node.inputs[side];
    *out_mask = (mask){.value = node.inputs[1 - side]};
    return true;
  }
  double lowest = 0;
  for (uint32_t side = 1; side <= 2 && xgr_match(rewriter, *scores, &xgr_op_where, &node); side++) {
    if (is_lowest(rewriter, node.inputs[3 - side], &lowest)) {
      *scores = node.inputs[side];
      *out_mask = (mask){node.inputs[0], true, side == 1 ? 0 : lowest, side == 1 ? lowest : 0};
      return true;
    }
  }
  return false;
}

static bool match_scores(const xgr_rewriter* rewriter, xgr_value_id scores, pattern* found) {
  const uint32_t rank = xgr_rank_of(rewriter, scores);
  while (found->mask_count < MOST_MASKS && strip_mask(rewriter, &scores, &found->masks[found->mask_count])) {
    found->mask_count++;
  }
  found->scores = scores = xgr_strip_factors(rewriter, scores, &found->params.scale);
  xgr_node node;
  if (xgr_match(rewriter, scores, &xgr_op_reshape, &node) && same_matrices(rewriter, scores, node.inputs[0])) {
    scores = xgr_strip_factors(rewriter, node.inputs[0], &found->params.scale);
  }
  if (xgr_rank_of(rewriter, found->scores) != rank || !xgr_match(rewriter, scores, &xgr_op_matmul, &node)) {
    return false;
  }
  found->query = node.inputs[0];
  found->key = node.inputs[1];
  return xgr_is_float32(rewriter, scores);
}

/* A mask that enlarged the scores would fail the reshape back to their shape, or else the fused node's own check. */
static bool masks_cannot_enlarge(const xgr_rewriter* rewriter, const pattern* found, bool is_reshaped_back) {
  bool cannot = true;
  for (uint32_t i = 0; i < found->mask_count; i++) {
    const xgr_array* each = xgr_rewriter_array(rewriter, found->masks[i].value);
    cannot = cannot && (found->masks[i].selects || each->dtype == XGR_FLOAT32);
    for (uint32_t back = 1; cannot && back <= each->shape.rank; back++) {
      const int64_t dim = xgr_shape_back(&xgr_rewriter_array(rewriter, found->scores)->shape, back);
      cannot = xgr_shape_back(&each->shape, back) == 1 || dim > 1 || (is_reshaped_back && dim == XGR_UNKNOWN) ||
               xgr_same_dim(rewriter, found->masks[i].value, back, found->scores, back);
    }
  }
  return cannot;
}

static bool match_pattern(const xgr_rewriter* rewriter, const xgr_node* product, pattern* found) {
  xgr_node reshape = {0};
  xgr_node expand = {0};
  xgr_node softmax;
  xgr_value_id weights = product->inputs[0];
  const bool is_reshaped = xgr_match(rewriter, weights, &xgr_op_reshape, &reshape);
  weights = is_reshaped ? reshape.inputs[0] : weights;
  const bool is_expanded = xgr_match(rewriter, weights, &xgr_op_expand, &expand);
  weights = is_expanded ? expand.inputs[0] : weights;
  *found = (pattern){.value = product->inputs[1],
                     .params = {.scale = 1, .zero_masked_rows = match_guard(rewriter, weights, &softmax)}};
  if (!(found->params.zero_masked_rows || xgr_match(rewriter, weights, &xgr_op_softmax, &softmax)) ||
      !match_scores(rewriter, softmax.inputs[0], found)) {
    return false;
  }
  const uint32_t rank = xgr_rank_of(rewriter, found->scores);
  const xgr_value_id widest = is_expanded ? expand.outputs[0] : found->scores;
  return (rank == 3 || rank == 4) && xgr_rank_of(rewriter, weights) == rank && xgr_rank_of(rewriter, widest) == rank &&
         same_dims(rewriter, widest, found->scores, 1, rank) && xgr_is_float32(rewriter, weights) &&
         xgr_has_one_reader(rewriter, weights) &&
         (!is_reshaped || same_matrices(rewriter, product->inputs[0], found->scores)) &&
         masks_cannot_enlarge(rewriter, found, is_reshaped);
}

/* Takes the factors off an operand, also from under an `expand`. */
static xgr_value_id emit_unscaled(xgr_rewriter* rewriter, xgr_value_id operand, double* scale) {
  xgr_node expand;
  if (!xgr_match(rewriter, operand, &xgr_op_expand, &expand)) {
    return xgr_strip_factors(rewriter, operand, scale);
  }
  const xgr_value_id inner = xgr_strip_factors(rewriter, expand.inputs[0], scale);
  return inner != expand.inputs[0] ? xgr_emit_on(rewriter, &expand, inner) : operand;
}

/* The [B, G, T, D] whose heads are repeated to make `heads`, as reshape(expand(unsqueeze(x))); else XGR_NO_VALUE. */
static xgr_value_id groups_of(const xgr_rewriter* rewriter, xgr_value_id heads) {
  xgr_node reshape;
  xgr_node expand;
  if (!xgr_match(rewriter, heads, &xgr_op_reshape, &reshape) ||
      !xgr_match(rewriter, reshape.inputs[0], &xgr_op_expand, &expand)) {
    return XGR_NO_VALUE;
  }
  const xgr_value_id groups = expand.inputs[0];
  const xgr_shape* shape = &xgr_rewriter_array(rewriter, groups)->shape;
  const bool repeats = shape->rank == 5 && xgr_rank_of(rewriter, expand.outputs[0]) == 5 && shape->dims[2] == 1 &&
                       shape->dims[1] > 0 && same_dims(rewriter, groups, heads, 1, 2) &&
                       same_dims(rewriter, groups, expand.outputs[0], 4, 5) &&
                       xgr_same_dim(rewriter, groups, 5, heads, 4);
  return repeats ? groups : XGR_NO_VALUE;
}

static bool swaps_last_two(const xgr_node* transpose) {
  const xgr_ints* axes = &((const xgr_axes_params*)transpose->params)->axes;
  return axes->count == 4 && xgr_axis_index(axes->values[0], 4) == 0 && xgr_axis_index(axes->values[1], 4) == 1 &&
         xgr_axis_index(axes->values[2], 4) == 3;
}

/* Makes the key [B, G, T, D], and reads both it and the value by group if both are repeated. */
static void emit_key_and_value(xgr_rewriter* rewriter, pattern* p) {
  xgr_node transpose;
  const bool is_transposed = xgr_match(rewriter, p->key, &xgr_op_transpose, &transpose) && swaps_last_two(&transpose);
  const xgr_value_id keys = is_transposed ? groups_of(rewriter, transpose.inputs[0]) : XGR_NO_VALUE;
  const xgr_value_id values = groups_of(rewriter, p->value);
  if (keys != XGR_NO_VALUE && values != XGR_NO_VALUE && xgr_same_dim(rewriter, keys, 4, values, 4)) {
    p->key = xgr_emit_squeeze(&rewriter->emitter, keys, 2);
    p->value = xgr_emit_squeeze(&rewriter->emitter, values, 2);
  } else {
    p->key = xgr_emit_move_axis(&rewriter->emitter, p->key, 3, 2);
  }
}

static xgr_value_id emit_mask(xgr_rewriter* rewriter, const pattern* p) {
  xgr_emitter* e = &rewriter->emitter;
  xgr_value_id sum = XGR_NO_VALUE;
  for (uint32_t i = 0; i < p->mask_count; i++) {
    const mask* each = &p->masks[i];
    xgr_value_id addend = each->value;
    double number = 1;
    if (each->selects) {
      const xgr_value_id if_true = xgr_emit_real(e, XGR_FLOAT32, each->if_true);
      addend = xgr_emit(e, &xgr_op_where, NULL, each->value, if_true, xgr_emit_real(e, XGR_FLOAT32, each->if_false));
    } else if (xgr_match_number(rewriter, addend, &number) && number == 0) {
      continue;
    }
    sum = sum != XGR_NO_VALUE ? xgr_emit(e, &xgr_op_add, NULL, sum, addend) : addend;
  }
  return sum;
}

/* Brings the operands to the scores' rank. The products could broadcast their batches, which the fused node cannot. */
static bool align_operands(xgr_rewriter* rewriter, pattern* p) {
  const uint32_t rank = xgr_rank_of(rewriter, p->scores);
  xgr_value_id* operands[] = {&p->query, &p->key, &p->value};
  bool fit = true;
  for (size_t i = 0; fit && i < 3; i++) {
    const xgr_value_id operand = *operands[i] = rank == 4 ? unflatten(rewriter, *operands[i]) : *operands[i];
    fit = xgr_rank_of(rewriter, operand) == rank && xgr_is_float32(rewriter, operand) &&
          same_dims(rewriter, operand, p->query, 3, rank);
  }
  xgr_node maker;
  return fit &&
         (xgr_match(rewriter, p->scores, &xgr_op_matmul, &maker) || same_dims(rewriter, p->scores, p->query, 3, rank));
}

bool xgr_fuse_attention(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_emitter* e = &rewriter->emitter;
  pattern p;
  if (node->op != &xgr_op_matmul || !xgr_is_float32(rewriter, node->outputs[0]) || !match_pattern(rewriter, node, &p) ||
      !align_operands(rewriter, &p)) {
    return false;
  }
  p.query = emit_unscaled(rewriter, p.query, &p.params.scale);
  p.key = emit_unscaled(rewriter, p.key, &p.params.scale);
  if (e->status != XGR_OK || !isnormal((float)p.params.scale)) {
    return false;
  }
  if (xgr_rank_of(rewriter, p.scores) == 3) {
    p.query = xgr_emit_unsqueeze(e, p.query, 0);
    p.key = xgr_emit_unsqueeze(e, p.key, 0);
    p.value = xgr_emit_unsqueeze(e, p.value, 0);
  }
  if (e->status == XGR_OK) {
    emit_key_and_value(rewriter, &p);
  }
  const xgr_value_id mask_sum = e->status == XGR_OK ? emit_mask(rewriter, &p) : XGR_NO_VALUE;
  xgr_value_id result =
      xgr_emit_move_axis(e, xgr_emit(e, &xgr_op_attention, &p.params, p.query, p.key, p.value, mask_sum), 2, 1);
  if (xgr_rank_of(rewriter, node->outputs[0]) == 3) {
    xgr_size_list flat = {3, {xgr_emit_dim_product(e, result, 0, 2)}};
    flat.items[1] = xgr_emit_dim(e, result, 2);
    flat.items[2] = xgr_emit_dim(e, result, 3);
    result = xgr_emit_reshape(e, result, &flat);
  }
  return xgr_replace(rewriter, node->outputs[0], result);
}
