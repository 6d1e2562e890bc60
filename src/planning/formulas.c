/* Recognises functions that exporters write out as arithmetic: SiLU, both GELUs, RMS norm and rotary embeddings. */
#include "operators/fused.h"
#include "planning/match.h"
#include "planning/rules.h"

enum { MOST_FACTORS = 4 };

/* A product, with its numbers multiplied out. */
typedef struct product {
  double number;
  xgr_value_id factors[MOST_FACTORS + 1];
  uint32_t depth; /* Bounds the search. */
  uint32_t count;
} product;

static void add_factors(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id whole, product* p) {
  xgr_node node;
  double exponent = 0;
  xgr_value_id base = value;
  value = value == whole ? value : xgr_strip_factors(rewriter, value, &p->number);
  if (p->count > MOST_FACTORS) {
    return;
  }
  if (value != whole && xgr_is_float32(rewriter, value) && xgr_match(rewriter, value, &xgr_op_multiply, &node) &&
      p->depth++ < 2 * MOST_FACTORS) {
    add_factors(rewriter, node.inputs[0], whole, p);
    add_factors(rewriter, node.inputs[1], whole, p);
  } else if (value != whole && xgr_match(rewriter, value, &xgr_op_square, &node)) {
    add_factors(rewriter, node.inputs[0], node.inputs[0], p);
    add_factors(rewriter, node.inputs[0], node.inputs[0], p);
  } else if (value != whole && xgr_match_with_number(rewriter, value, &xgr_op_pow, &base, &exponent) && exponent == 3) {
    for (int i = 0; i < 3; i++) {
      add_factors(rewriter, base, base, p);
    }
  } else {
    p->factors[p->count++] = value;
  }
}

/* Never looks inside `whole`. */
static product factors_of(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id whole) {
  product p = {.number = 1};
  add_factors(rewriter, value, whole, &p);
  return p;
}

/* Models write these constants to as few as seven digits. */
static bool is_near(double a, double b) { return fabs(a - b) <= 1e-6 * b; }

static bool is_power(const xgr_rewriter* rewriter, xgr_value_id value, double number, xgr_value_id x,
                     uint32_t exponent) {
  const product p = factors_of(rewriter, value, x);
  bool is = p.count == exponent && is_near(p.number, number);
  for (uint32_t i = 0; is && i < p.count; i++) {
    is = p.factors[i] == x;
  }
  return is;
}

/* sqrt(2 / pi) (x + 0.044715 x^3) */
static bool is_gelu_cubic(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id x) {
  double factor = 1;
  xgr_node sum;
  return xgr_match(rewriter, xgr_strip_factors(rewriter, value, &factor), &xgr_op_add, &sum) &&
         is_near(factor, 0.7978845608) && (sum.inputs[0] == x || sum.inputs[1] == x) &&
         is_power(rewriter, sum.inputs[sum.inputs[0] == x], 0.044715, x, 3);
}

/* The activation that is `number` times x times `gate`, or NULL. */
static const xgr_op* gated_function(const xgr_rewriter* rewriter, double number, xgr_value_id x, xgr_value_id gate) {
  xgr_node node;
  double one = 0;
  if (xgr_match(rewriter, gate, &xgr_op_sigmoid, &node)) {
    return number == 1 && node.inputs[0] == x ? &xgr_op_silu : NULL;
  }
  if (number != 0.5 || !xgr_match_with_number(rewriter, gate, &xgr_op_add, &gate, &one) || one != 1) {
    return NULL;
  }
  if (xgr_match(rewriter, gate, &xgr_op_erf, &node)) {
    return is_power(rewriter, node.inputs[0], 0.7071067812, x, 1) ? &xgr_op_gelu : NULL;
  }
  return xgr_match(rewriter, gate, &xgr_op_tanh, &node) && is_gelu_cubic(rewriter, node.inputs[0], x)
             ? &xgr_op_gelu_tanh
             : NULL;
}

static bool is_float32_product(const xgr_rewriter* rewriter, const xgr_node* node) {
  return node->op == &xgr_op_multiply && xgr_range_is_full(node->range) && xgr_is_float32(rewriter, node->outputs[0]) &&
         xgr_is_float32(rewriter, node->inputs[0]) && xgr_is_float32(rewriter, node->inputs[1]);
}

static bool replace_gated(xgr_rewriter* rewriter, const xgr_node* node, const xgr_value_id* pair, double number) {
  for (uint32_t side = 0; side < 2; side++) {
    double all = number;
    const xgr_value_id gate = xgr_strip_factors(rewriter, pair[1 - side], &all);
    xgr_value_id x = pair[side];
    const xgr_op* function = gated_function(rewriter, all, x, gate);
    if (function == NULL) {
      x = xgr_strip_factors(rewriter, x, &all);
      function = gated_function(rewriter, all, x, gate);
    }
    if (function != NULL && xgr_rank_of(rewriter, x) == xgr_rank_of(rewriter, node->outputs[0])) {
      return xgr_replace(rewriter, node->outputs[0], xgr_emit(&rewriter->emitter, function, NULL, x));
    }
  }
  return false;
}

/* The half of a GELU may be on x, on the gate, or on their product. */
bool xgr_recognize_activation(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node inner;
  double half = 0;
  if (!is_float32_product(rewriter, node)) {
    return false;
  }
  for (uint32_t side = 0; side < 2; side++) {
    if (xgr_array_count(xgr_rewriter_array(rewriter, node->inputs[side])) == 1 &&
        xgr_match_number(rewriter, node->inputs[side], &half) &&
        xgr_match(rewriter, node->inputs[1 - side], &xgr_op_multiply, &inner) && is_float32_product(rewriter, &inner)) {
      return replace_gated(rewriter, node, inner.inputs, half);
    }
  }
  return replace_gated(rewriter, node, node->inputs, 1);
}

/* clamp(x + 3, 0, 6) / 6, once the clamp has been folded into the add. */
bool xgr_recognize_hardsigmoid(xgr_rewriter* rewriter, const xgr_node* node) {
  double divisor = 0;
  double three = 0;
  xgr_node add;
  return node->op == &xgr_op_divide && xgr_range_is_full(node->range) && xgr_is_float32(rewriter, node->outputs[0]) &&
         xgr_array_count(xgr_rewriter_array(rewriter, node->inputs[1])) == 1 &&
         xgr_match_number(rewriter, node->inputs[1], &divisor) && divisor == 6 &&
         xgr_made_by(rewriter, node->inputs[0], &xgr_op_add, &add) && add.range.min == 0 && add.range.max == 6 &&
         xgr_array_count(xgr_rewriter_array(rewriter, add.inputs[1])) == 1 &&
         xgr_match_number(rewriter, add.inputs[1], &three) && three == 3 && xgr_is_float32(rewriter, add.inputs[0]) &&
         xgr_is_float32(rewriter, add.outputs[0]) &&
         xgr_rank_of(rewriter, add.inputs[0]) == xgr_rank_of(rewriter, node->outputs[0]) &&
         xgr_replace(rewriter, node->outputs[0],
                     xgr_emit(&rewriter->emitter, &xgr_op_hardsigmoid, NULL, add.inputs[0]));
}

/* rsqrt(mean(x^2) + epsilon), over the last dim. */
static bool match_inverse_rms(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id x, double* out_epsilon) {
  xgr_node node;
  return xgr_match(rewriter, value, &xgr_op_rsqrt, &node) &&
         xgr_match_with_number(rewriter, node.inputs[0], &xgr_op_add, &value, out_epsilon) &&
         xgr_match(rewriter, value, &xgr_op_mean, &node) && xgr_reduces_last_dim(rewriter, &node) &&
         is_power(rewriter, node.inputs[0], 1, x, 2);
}

bool xgr_recognize_rms_norm(xgr_rewriter* rewriter, const xgr_node* node) {
  for (uint32_t side = 0; side < 2 && is_float32_product(rewriter, node); side++) {
    const xgr_value_id x = node->inputs[side];
    const xgr_value_id other = node->inputs[1 - side];
    const xgr_shape* weight = &xgr_rewriter_array(rewriter, other)->shape;
    xgr_norm_params params = {0};
    xgr_node norm;
    if (match_inverse_rms(rewriter, other, x, &params.epsilon)) {
      return xgr_replace(rewriter, node->outputs[0], xgr_emit(&rewriter->emitter, &xgr_op_rms_norm, &params, x));
    }
    if (xgr_match(rewriter, x, &xgr_op_rms_norm, &norm) && norm.input_count == 1 && xgr_has_one_reader(rewriter, x) &&
        weight->rank == 1 && weight->dims[0] > 1 && xgr_same_dim(rewriter, x, 1, other, 1)) {
      return xgr_replace(rewriter, node->outputs[0],
                         xgr_emit(&rewriter->emitter, &xgr_op_rms_norm, norm.params, norm.inputs[0], other));
    }
  }
  return false;
}

/* `value` is `x` times something, which goes to `*out_other`. */
static bool match_times(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id x, xgr_value_id* out_other) {
  xgr_node node;
  if (!xgr_match(rewriter, value, &xgr_op_multiply, &node) || !is_float32_product(rewriter, &node) ||
      (node.inputs[0] != x && node.inputs[1] != x)) {
    return false;
  }
  *out_other = node.inputs[node.inputs[0] == x];
  return true;
}

/* The tensor of which `value` is [..., start:start + length], where its last dim is twice that length. */
static xgr_value_id halved(const xgr_rewriter* rewriter, xgr_value_id value, bool is_second) {
  xgr_node node;
  if (!xgr_match(rewriter, value, &xgr_op_slice, &node) || node.input_count > 1) {
    return XGR_NO_VALUE;
  }
  const xgr_slice_params* slice = node.params;
  const xgr_shape* whole = &xgr_rewriter_array(rewriter, node.inputs[0])->shape;
  const int64_t length = xgr_shape_back(&xgr_rewriter_array(rewriter, value)->shape, 1);
  bool is_half = length > 0 && xgr_shape_back(whole, 1) == 2 * length;
  for (uint32_t i = 0; is_half && i < slice->axes.count; i++) {
    const uint32_t back = whole->rank - xgr_axis_index(slice->axes.values[i], whole->rank);
    is_half = xgr_ints_at(&slice->steps, i, 1) == 1 &&
              (back == 1 ? slice->starts.values[i] == (is_second ? length : 0)
                         : xgr_same_dim(rewriter, value, back, node.inputs[0], back));
  }
  return is_half ? node.inputs[0] : XGR_NO_VALUE;
}

static bool joins_two_along_last(const xgr_rewriter* rewriter, const xgr_node* node) {
  const uint32_t rank = xgr_rank_of(rewriter, node->outputs[0]);
  return node->op == &xgr_op_concat && node->input_count == 2 &&
         xgr_axis_index(((const xgr_axis_params*)node->params)->axis, rank) == rank - 1;
}

/* x cos + concat(-x2, x1) sin, where x1 and x2 are the halves of each row. */
bool xgr_recognize_rotary_halves(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node product_node;
  if (node->op != &xgr_op_add || !xgr_range_is_full(node->range) || !xgr_is_float32(rewriter, node->outputs[0]) ||
      !xgr_match(rewriter, node->inputs[1], &xgr_op_multiply, &product_node)) {
    return false;
  }
  xgr_node turned;
  xgr_node negated;
  xgr_value_id cosine = XGR_NO_VALUE;
  const xgr_value_id sine = product_node.inputs[1];
  if (!xgr_match(rewriter, product_node.inputs[0], &xgr_op_concat, &turned) ||
      !joins_two_along_last(rewriter, &turned) || !xgr_match(rewriter, turned.inputs[0], &xgr_op_negate, &negated)) {
    return false;
  }
  const xgr_value_id x = halved(rewriter, turned.inputs[1], false);
  return x != XGR_NO_VALUE && halved(rewriter, negated.inputs[0], true) == x &&
         match_times(rewriter, node->inputs[0], x, &cosine) && xgr_is_float32(rewriter, sine) &&
         xgr_same_dim(rewriter, x, 1, cosine, 1) && xgr_same_dim(rewriter, x, 1, sine, 1) &&
         xgr_replace(rewriter, node->outputs[0], xgr_emit(&rewriter->emitter, &xgr_op_rotary, NULL, x, cosine, sine));
}

/* What `value` is, but for a last dim of 1 that a view adds or, if `drops`, takes away. */
static xgr_value_id without_unit_dim(const xgr_rewriter* rewriter, xgr_value_id value, bool drops) {
  xgr_node node;
  if (!xgr_made_by(rewriter, value, NULL, &node) ||
      (node.op != &xgr_op_reshape && node.op != (drops ? &xgr_op_squeeze : &xgr_op_unsqueeze))) {
    return XGR_NO_VALUE;
  }
  const xgr_shape* longer = &xgr_rewriter_array(rewriter, drops ? node.inputs[0] : value)->shape;
  const xgr_shape* shorter = &xgr_rewriter_array(rewriter, drops ? value : node.inputs[0])->shape;
  bool fits = longer->rank == shorter->rank + 1 && xgr_shape_back(longer, 1) == 1;
  if (fits && node.op != &xgr_op_reshape) {
    return xgr_axis_index(((const xgr_axes_params*)node.params)->axes.values[0], longer->rank) == shorter->rank
               ? node.inputs[0]
               : XGR_NO_VALUE;
  }
  uint32_t unknown = 0; /* The count settles one dim. */
  for (uint32_t i = 0; fits && i < shorter->rank; i++) {
    fits = longer->dims[i] == shorter->dims[i] && (shorter->dims[i] != XGR_UNKNOWN || ++unknown == 1);
  }
  return fits ? node.inputs[0] : XGR_NO_VALUE;
}

/* concat(a cos - b sin, a sin + b cos), where a and b are the two elements of each innermost pair. */
bool xgr_recognize_rotary_pairs(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node real;
  xgr_node imaginary;
  xgr_node first;
  xgr_node second;
  if (!joins_two_along_last(rewriter, node) || !xgr_is_float32(rewriter, node->outputs[0]) ||
      !xgr_match(rewriter, without_unit_dim(rewriter, node->inputs[0], false), &xgr_op_subtract, &real) ||
      !xgr_match(rewriter, without_unit_dim(rewriter, node->inputs[1], false), &xgr_op_add, &imaginary) ||
      !xgr_match(rewriter, real.inputs[0], &xgr_op_multiply, &first) ||
      !xgr_match(rewriter, real.inputs[1], &xgr_op_multiply, &second)) {
    return false;
  }
  xgr_value_id sine = XGR_NO_VALUE;
  xgr_value_id cosine = XGR_NO_VALUE;
  const xgr_value_id pairs = halved(rewriter, without_unit_dim(rewriter, first.inputs[0], true), false);
  if (pairs == XGR_NO_VALUE || halved(rewriter, without_unit_dim(rewriter, second.inputs[0], true), true) != pairs ||
      !match_times(rewriter, imaginary.inputs[0], first.inputs[0], &sine) ||
      !match_times(rewriter, imaginary.inputs[1], second.inputs[0], &cosine) || cosine != first.inputs[1] ||
      sine != second.inputs[1]) {
    return false;
  }
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit(&rewriter->emitter, &xgr_op_rotary_pairs, NULL, pairs, cosine, sine));
}
