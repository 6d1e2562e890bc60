/* Rules that fold a clamp or a pad into the parameters of a neighbour, which has such parameters by its definition. */
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

static double clamp(double value, xgr_range range) { return fmin(fmax(value, range.min), range.max); }

/* Rounding is monotonic, so clamping before it or after it gives the same. Integers wrap instead, and are left alone.
 */
bool xgr_fold_clamp(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node before;
  if (node->op != &xgr_op_clamp || !xgr_made_by(rewriter, node->inputs[0], NULL, &before) ||
      (before.op->flags & XGR_OP_CLAMPS) == 0 || !xgr_has_one_reader(rewriter, node->inputs[0])) {
    return false;
  }
  const xgr_type type = xgr_array_type(xgr_rewriter_array(rewriter, node->inputs[0]));
  if ((!xgr_dtype_is_float(type.dtype) && type.quantization == NULL) ||
      !xgr_types_equal(type, xgr_array_type(xgr_rewriter_array(rewriter, node->outputs[0])))) {
    return false;
  }
  before.range = (xgr_range){clamp(before.range.min, node->range), clamp(before.range.max, node->range)};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &before));
}

/* Adds the amounts for an image's spatial dims to a window's. False if the pad touches the batch or the channels. */
static bool add_padding(const xgr_ints* amounts, uint32_t rank, xgr_ints* padding) {
  xgr_ints sum = {.count = rank - 2};
  bool fits = xgr_ints_at(amounts, 0, 0) == 0 && xgr_ints_at(amounts, rank - 1, 0) == 0;
  for (uint32_t i = 0; i < sum.count; i++) {
    const int64_t amount = xgr_ints_at(amounts, i + 1, 0);
    sum.values[i] = xgr_ints_at(padding, i, 0) + amount;
    fits = fits && amount >= 0 && sum.values[i] <= XGR_MAX_DIM;
  }
  *padding = sum;
  return fits;
}

bool xgr_fold_pad(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node pad;
  if ((node->op != &xgr_op_conv && node->op != &xgr_op_depthwise_conv) ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_pad, &pad)) {
    return false;
  }
  const xgr_pad_params* amounts = pad.params;
  const uint32_t rank = xgr_rewriter_array(rewriter, node->inputs[0])->shape.rank;
  xgr_conv_params params = *(const xgr_conv_params*)node->params;
  if (amounts->value != 0 || pad.input_count > 1 || !add_padding(&amounts->before, rank, &params.window.pad_before) ||
      !add_padding(&amounts->after, rank, &params.window.pad_after)) {
    return false;
  }
  xgr_node folded = *node;
  folded.params = &params;
  folded.inputs = (xgr_value_id[]){pad.inputs[0], node->inputs[1], xgr_node_input(node, XGR_BIAS)};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &folded));
}
