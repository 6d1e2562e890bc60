/* Rules that fold a cheap node into a neighbour that can do its work on the way. */
#include <string.h>

#include "operators/fused.h"
#include "operators/int8.h"
#include "planning/match.h"
#include "planning/rules.h"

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

static bool is_static_int8(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_is_static_int8(xgr_rewriter_array(rewriter, value));
}

/* Finds the node that makes `value` for the current node alone, if it has a fused form that a tuned kernel will take.
 * Either all is float32, or it is a conv in static int8 and the current node is an add. */
static bool find_fusable(xgr_rewriter* rewriter, const xgr_node* node, xgr_value_id value, xgr_node* out_node) {
  if (!xgr_made_by(rewriter, value, NULL, out_node) || out_node->op->fused == NULL ||
      !xgr_has_one_reader(rewriter, value)) {
    return false;
  }
  const bool is_int8 = node->op == &xgr_op_add && out_node->op == &xgr_op_conv && is_static_int8(rewriter, value) &&
                       is_static_int8(rewriter, node->outputs[0]);
  return (is_int8 || (xgr_is_float32(rewriter, value) && xgr_is_float32(rewriter, node->outputs[0]))) &&
         xgr_tuned_kernel_of(rewriter, out_node) != NULL;
}

static xgr_activation activation_of(const xgr_op* op) {
#define MATCH(name) op == &xgr_op_##name ? XGR_ACTIVATION_##name:
  return XGR_EACH_ACTIVATION(MATCH) XGR_ACTIVATION_NONE;
#undef MATCH
}

/* The last field of a fused form is its activation. */
bool xgr_fuse_activation(xgr_rewriter* rewriter, const xgr_node* node) {
  const int64_t activation = activation_of(node->op);
  xgr_node fused;
  if (activation == XGR_ACTIVATION_NONE || !find_fusable(rewriter, node, node->inputs[0], &fused)) {
    return false;
  }
  fused.op = fused.op->fused;
  char* params = xgr_region_copy(&rewriter->emitter.graph->region, fused.params, fused.op->params_size);
  if (params == NULL) {
    return xgr_emit_failure(&rewriter->emitter, XGR_OUT_OF_MEMORY, "out of memory") != 0;
  }
  memcpy(params + fused.op->fields[fused.op->field_count - 1].offset, &activation, sizeof activation);
  fused.params = params;
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &fused));
}

/* A residual that is plainly smaller than the product, such as a row of biases, is better left to the `add`. */
static bool may_be_residual(const xgr_array* product, const xgr_array* addend) {
  bool may = (product->dtype == XGR_FLOAT32 ? addend->dtype == XGR_FLOAT32 : xgr_is_static_int8(addend)) &&
             xgr_shapes_may_match(&product->shape, &addend->shape);
  for (uint32_t i = 0; may && i < product->shape.rank; i++) {
    may = (product->shape.dims[i] == 1) == (addend->shape.dims[i] == 1);
  }
  return may;
}

/* The later of two products takes the earlier as its residual. */
bool xgr_fuse_residual(xgr_rewriter* rewriter, const xgr_node* node) {
  for (uint32_t turn = 0; node->op == &xgr_op_add && node->inputs[0] != node->inputs[1] && turn < 2; turn++) {
    const uint32_t side = (node->inputs[1] > node->inputs[0]) ^ turn;
    const xgr_value_id addend = node->inputs[1 - side];
    xgr_node fused;
    if (find_fusable(rewriter, node, node->inputs[side], &fused) && xgr_range_is_full(fused.range) &&
        may_be_residual(xgr_rewriter_array(rewriter, node->inputs[side]), xgr_rewriter_array(rewriter, addend))) {
      xgr_value_id inputs[] = {fused.inputs[0], fused.inputs[XGR_WEIGHT], xgr_node_input(&fused, XGR_BIAS), addend};
      const xgr_quantization* own = xgr_rewriter_array(rewriter, node->inputs[side])->quantization;
      xgr_conv_params params;
      if (own != NULL) {
        params = *(const xgr_conv_params*)fused.params;
        params.own_scale = own->scale;
        params.own_zero_point = own->zero_point;
        fused.params = &params;
      }
      fused.op = fused.op->fused;
      fused.outputs = node->outputs;
      fused.range = node->range;
      fused.inputs = inputs;
      fused.input_count = XGR_RESIDUAL + 1;
      return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &fused));
    }
  }
  return false;
}

bool xgr_fuse_add_into_norm(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node add;
  if (node->op != &xgr_op_layer_norm || !xgr_match(rewriter, node->inputs[0], &xgr_op_add, &add) ||
      !xgr_has_one_reader(rewriter, node->inputs[0]) || !xgr_is_float32(rewriter, add.inputs[0]) ||
      !xgr_is_float32(rewriter, add.inputs[1]) || xgr_tuned_kernel_of(rewriter, node) == NULL) {
    return false;
  }
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit(&rewriter->emitter, &xgr_op_add_layer_norm, node->params, add.inputs[0],
                              xgr_node_input(node, XGR_WEIGHT), xgr_node_input(node, XGR_BIAS), add.inputs[1]));
}
