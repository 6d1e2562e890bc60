/* Keeps a weight as small as its file has it. Folding would make float32 of whatever widens or dequantises it. */
#include "planning/rewrite/affine_weights.h"
#include "planning/rewrite/evaluate.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

typedef struct matrix {
  xgr_value_id value;
  bool input_major;
} matrix;

static matrix untransposed(const xgr_rewriter* rewriter, matrix m) {
  xgr_node node;
  const xgr_value_id source = xgr_strip_exact_steps(rewriter, m.value);
  if (!xgr_made_by(rewriter, source, &xgr_op_transpose, &node) ||
      !xgr_shapes_equal(&xgr_rewriter_array(rewriter, source)->shape, &xgr_rewriter_array(rewriter, m.value)->shape)) {
    return m;
  }
  const bool swaps = xgr_axis_index(((const xgr_axes_params*)node.params)->axes.values[0], 2) == 1;
  return (matrix){node.inputs[0], m.input_major != swaps};
}

/* An unrolled loop dequantises its weight again in each turn, so equal expressions share one constant. */
static xgr_value_id emit_affine_once(xgr_rewriter* rewriter, matrix m, xgr_digest key) {
  size_t stored = XGR_NO_VALUE;
  xgr_digest_add_int(&key, m.input_major);
  if (!xgr_table_find(&rewriter->seen, key, &stored)) {
    const xgr_shape shape = xgr_rewriter_array(rewriter, m.value)->shape;
    stored = xgr_emit_affine_weight(rewriter, m.value, (size_t)shape.dims[m.input_major],
                                    (size_t)shape.dims[!m.input_major], m.input_major);
    if (!xgr_table_put(&rewriter->seen, key, stored)) {
      return xgr_emit_failure(&rewriter->emitter, XGR_OUT_OF_MEMORY, "out of memory");
    }
  }
  return (xgr_value_id)stored;
}

static matrix emit_narrowest(xgr_rewriter* rewriter, matrix m, xgr_digest key) {
  const xgr_value_id stored = emit_affine_once(rewriter, m, key);
  const xgr_value_id source = xgr_strip_exact_steps(rewriter, m.value);
  if (stored != XGR_NO_VALUE || !xgr_dtype_is_half(xgr_rewriter_array(rewriter, source)->dtype)) {
    return (matrix){stored, false};
  }
  const xgr_size_list dims = xgr_emit_dims(&rewriter->emitter, m.value);
  return (matrix){xgr_emit_reshape(&rewriter->emitter, source, &dims), m.input_major};
}

bool xgr_keep_weight_narrow(xgr_rewriter* rewriter, const xgr_node* node) {
  const bool is_matmul = node->op == &xgr_op_matmul;
  if ((node->op != &xgr_op_linear && !is_matmul) || xgr_rank_of(rewriter, node->inputs[XGR_WEIGHT]) != 2 ||
      !xgr_is_float32_or_half(rewriter, node->inputs[0]) ||
      !xgr_is_float32_or_half(rewriter, node->inputs[XGR_WEIGHT]) ||
      !xgr_is_float32_or_half(rewriter, node->outputs[0])) {
    return false;
  }
  matrix m = untransposed(
      rewriter, (matrix){node->inputs[XGR_WEIGHT], is_matmul || ((const xgr_linear_params*)node->params)->input_major});
  const xgr_array* weight = xgr_rewriter_array(rewriter, m.value);
  xgr_digest key = {0};
  if ((weight->is_constant && weight->dtype == XGR_FLOAT32) || xgr_array_count(weight) <= 0 ||
      !xgr_describe_constant_expression(rewriter->emitter.graph, m.value, &key)) {
    return false;
  }
  m = emit_narrowest(rewriter, m, key);
  xgr_node linear = *node;
  linear.op = &xgr_op_linear;
  linear.params =
      &(xgr_linear_params){m.input_major, !is_matmul && ((const xgr_linear_params*)node->params)->in_float16};
  linear.inputs = (xgr_value_id[]){node->inputs[0], m.value, xgr_node_input(node, XGR_BIAS)};
  return m.value != XGR_NO_VALUE && xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &linear));
}
