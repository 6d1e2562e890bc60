/* Brings attention as the exporters write it, from its second product upwards,
 *
 *   matmul(flat(guard(softmax(function(scale(unflat(matmul(flat(scale(q)), flat(scale(k'))))))))), flat(v))
 *
 * into the form weigh_values(function(score_keys(q, k)), v). Every part but the products and the softmax is optional.
 * `flat` expands the batch and heads and merges them, `guard` gives zeros for a row that is wholly masked, and keys and
 * values may be repeated for groups of heads. `function` is any elementwise nodes, such as masks, and stays as it is.
 */
#include "operators/products/attention.h"

#include "operators/elementwise/elementwise.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

/* Within these a runner can always take the whole. */
enum { LONGEST_FUNCTION = 10, DEEPEST_FUNCTION = 8, MOST_MASKS = 10 };

typedef struct pattern {
  xgr_value_id query, key, value;      /* As the products take them, so the key is transposed. */
  xgr_value_id scores, argument;       /* The function's argument is the scores, scaled. */
  xgr_node function[LONGEST_FUNCTION]; /* Each after those that it reads. */
  uint32_t function_count;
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

/* Whether the value is a product's, but for factors and for a reshape that splits the heads off. */
static bool match_product(const xgr_rewriter* rewriter, xgr_value_id value, pattern* found) {
  double scale = 1;
  const xgr_value_id scores = value = xgr_strip_factors(rewriter, value, &scale);
  xgr_node node;
  if (xgr_match(rewriter, value, &xgr_op_reshape, &node) && same_matrices(rewriter, value, node.inputs[0])) {
    value = xgr_strip_factors(rewriter, node.inputs[0], &scale);
  }
  if (!xgr_match(rewriter, value, &xgr_op_matmul, &node) || !xgr_is_float32(rewriter, value)) {
    return false;
  }
  found->query = node.inputs[0];
  found->key = node.inputs[1];
  found->scores = scores;
  found->params.scale = scale;
  return true;
}

/* Finds the first product among what the value is an elementwise function of. */
static bool find_argument(const xgr_rewriter* rewriter, xgr_value_id value, uint32_t depth, pattern* found) {
  xgr_node node;
  if (match_product(rewriter, value, found)) {
    found->argument = value;
    return true;
  }
  const bool goes_on =
      depth < DEEPEST_FUNCTION && xgr_made_by(rewriter, value, NULL, &node) && xgr_is_elementwise(node.op);
  for (uint32_t i = 0; goes_on && i < node.input_count; i++) {
    if (find_argument(rewriter, node.inputs[i], depth + 1, found)) {
      return true;
    }
  }
  return false;
}

/* 0 for the argument, 1 + the index of a node of the function, or -1. */
static int place_in_function(const pattern* p, xgr_value_id value) {
  for (uint32_t i = 0; i < p->function_count && i < LONGEST_FUNCTION; i++) {
    if (p->function[i].outputs[0] == value) {
      return (int)i + 1;
    }
  }
  return value == p->argument ? 0 : -1;
}

/* Lists the nodes between the argument and the value, and counts those that do not fit. False if there is no way. */
static bool list_function(const xgr_rewriter* rewriter, xgr_value_id value, uint32_t depth, pattern* p) {
  xgr_node node;
  if (place_in_function(p, value) >= 0) {
    return true;
  }
  if (depth == DEEPEST_FUNCTION || !xgr_made_by(rewriter, value, NULL, &node) || !xgr_is_elementwise(node.op)) {
    return false;
  }
  bool depends = false;
  for (uint32_t i = 0; i < node.input_count; i++) {
    depends |= list_function(rewriter, node.inputs[i], depth + 1, p);
  }
  if (depends && p->function_count++ < LONGEST_FUNCTION) {
    p->function[p->function_count - 1] = node;
  }
  return depends;
}

/* One that did would fail the reshape back to their shape, or else be refused by the kernel. */
static bool mask_cannot_enlarge(const xgr_rewriter* rewriter, xgr_value_id mask, xgr_value_id scores,
                                bool is_reshaped_back) {
  const xgr_array* array = xgr_rewriter_array(rewriter, mask);
  bool cannot =
      array->quantization == NULL && array->dtype != XGR_UINT64 && array->shape.rank <= xgr_rank_of(rewriter, scores);
  for (uint32_t back = 1; cannot && back <= array->shape.rank; back++) {
    const int64_t dim = xgr_shape_back(&xgr_rewriter_array(rewriter, scores)->shape, back);
    cannot = xgr_shape_back(&array->shape, back) == 1 || dim > 1 || (is_reshaped_back && dim == XGR_UNKNOWN) ||
             xgr_same_dim(rewriter, mask, back, scores, back);
  }
  return cannot;
}

/* Scores that something else reads too would be computed twice. */
static bool function_fits(const xgr_rewriter* rewriter, const pattern* p, bool is_reshaped_back) {
  uint32_t reads[1 + LONGEST_FUNCTION] = {0};
  uint32_t masks = 0;
  bool fits = p->function_count <= LONGEST_FUNCTION;
  for (uint32_t n = 0; fits && n < p->function_count; n++) {
    const xgr_node* node = &p->function[n];
    const xgr_dtype dtype = xgr_rewriter_array(rewriter, node->outputs[0])->dtype;
    fits = xgr_dtype_is_float(dtype) || dtype == XGR_BOOL;
    for (uint32_t i = 0; fits && i < node->input_count; i++) {
      const int place = place_in_function(p, node->inputs[i]);
      reads[place > 0 ? place : 0] += place >= 0;
      masks += place < 0 && xgr_array_count(xgr_rewriter_array(rewriter, node->inputs[i])) != 1;
      fits = place >= 0 || mask_cannot_enlarge(rewriter, node->inputs[i], p->scores, is_reshaped_back);
    }
  }
  for (uint32_t n = 0; fits && n < p->function_count; n++) {
    fits = xgr_reader_count(rewriter, n == 0 ? p->argument : p->function[n - 1].outputs[0]) <= reads[n];
  }
  return fits && masks <= MOST_MASKS;
}

static bool match_scores(const xgr_rewriter* rewriter, xgr_value_id result, pattern* found) {
  return xgr_is_float32(rewriter, result) && find_argument(rewriter, result, 0, found) &&
         list_function(rewriter, result, 0, found) &&
         xgr_rank_of(rewriter, found->scores) == xgr_rank_of(rewriter, result);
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
         function_fits(rewriter, found, is_reshaped);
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

/* As the mask of a model that has none is. */
static bool adds_nothing(const xgr_rewriter* rewriter, const xgr_node* node) {
  double number = 1;
  return rewriter->emitter.status == XGR_OK && node->op == &xgr_op_add && xgr_range_is_full(node->range) &&
         xgr_is_float32(rewriter, node->inputs[0]) && xgr_is_float32(rewriter, node->outputs[0]) &&
         xgr_match_number(rewriter, node->inputs[1], &number) && number == 0;
}

/* The function again, on other scores. */
static xgr_value_id emit_function(xgr_rewriter* rewriter, const pattern* p, xgr_value_id scores) {
  xgr_value_id made[1 + LONGEST_FUNCTION] = {scores};
  for (uint32_t n = 0; n < p->function_count; n++) {
    xgr_node node = p->function[n];
    xgr_value_id inputs[XGR_ROW_ARITY];
    for (uint32_t i = 0; i < node.input_count; i++) {
      const int place = place_in_function(p, node.inputs[i]);
      inputs[i] = place >= 0 ? made[place] : node.inputs[i];
    }
    node.inputs = inputs;
    made[n + 1] = adds_nothing(rewriter, &node) ? inputs[0] : xgr_emit_like(rewriter, &node);
  }
  return made[p->function_count];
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

bool xgr_recognize_attention(xgr_rewriter* rewriter, const xgr_node* node) {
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
  const xgr_value_id scores =
      xgr_emit(e, &xgr_op_score_keys, &(xgr_attention_params){.scale = p.params.scale}, p.query, p.key);
  const xgr_attention_params weighing = {.zero_masked_rows = p.params.zero_masked_rows};
  xgr_value_id result = xgr_emit_move_axis(
      e, xgr_emit(e, &xgr_op_weigh_values, &weighing, emit_function(rewriter, &p, scores), p.value), 2, 1);
  if (xgr_rank_of(rewriter, node->outputs[0]) == 3) {
    xgr_size_list flat = {3, {xgr_emit_dim_product(e, result, 0, 2)}};
    flat.items[1] = xgr_emit_dim(e, result, 2);
    flat.items[2] = xgr_emit_dim(e, result, 3);
    result = xgr_emit_reshape(e, result, &flat);
  }
  return xgr_replace(rewriter, node->outputs[0], result);
}
