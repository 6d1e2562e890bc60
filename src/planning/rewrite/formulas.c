/* Recognises functions that exporters write out as arithmetic: SiLU, both GELUs and the hard sigmoid. Any other
 * formula runs as it is written, in a row program; these have vector functions that are a little faster still. */
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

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

/* x / sqrt(y) becomes x * rsqrt(y) where y is broadcast, which trades many divisions for a few. The reciprocal of a
 * root neither overflows nor is subnormal. */
bool xgr_multiply_by_inverse_root(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node root;
  if (node->op != &xgr_op_divide || !xgr_match(rewriter, node->inputs[1], &xgr_op_sqrt, &root) ||
      !xgr_is_float32(rewriter, node->inputs[1]) || !xgr_is_float32(rewriter, root.inputs[0]) ||
      !xgr_is_float32(rewriter, node->outputs[0]) || !xgr_has_one_reader(rewriter, node->inputs[1]) ||
      xgr_shapes_equal(&xgr_rewriter_array(rewriter, node->inputs[1])->shape,
                       &xgr_rewriter_array(rewriter, node->outputs[0])->shape)) {
    return false;
  }
  xgr_node multiply = *node;
  multiply.op = &xgr_op_multiply;
  multiply.inputs =
      (xgr_value_id[]){node->inputs[0], xgr_emit(&rewriter->emitter, &xgr_op_rsqrt, NULL, root.inputs[0])};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &multiply));
}

static xgr_value_id emit_flattened(xgr_emitter* emitter, xgr_value_id x, uint32_t row_rank) {
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  xgr_size_list shape = xgr_emit_dims(emitter, x);
  shape.count = rank - row_rank;
  xgr_size_list_add(emitter, &shape, xgr_emit_dim_product(emitter, x, shape.count, rank));
  return xgr_emit_reshape(emitter, x, &shape);
}

bool xgr_flatten_norm_rows(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_layer_norm || ((const xgr_norm_params*)node->params)->row_rank <= 1) {
    return false;
  }
  xgr_emitter* emitter = &rewriter->emitter;
  xgr_norm_params params = *(const xgr_norm_params*)node->params;
  xgr_value_id inputs[XGR_BIAS + 1];
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] != XGR_NO_VALUE && xgr_rewriter_array(rewriter, node->inputs[i])->quantization != NULL) {
      return false;
    }
    inputs[i] = node->inputs[i] != XGR_NO_VALUE ? emit_flattened(emitter, node->inputs[i], (uint32_t)params.row_rank)
                                                : XGR_NO_VALUE;
  }
  params.row_rank = 1;
  xgr_node flat = *node;
  flat.params = &params;
  flat.inputs = inputs;
  const xgr_size_list shape = xgr_emit_dims(emitter, node->inputs[0]);
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_reshape(emitter, xgr_emit_like(rewriter, &flat), &shape));
}
