/* Folds a multiply or an add by one constant for each channel, as a batch norm makes, into the constant filter and
 * bias of the convolution or linear before it. Only in float32, where the rounding that it moves does not matter. */
#include "operators/images/window.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

typedef struct layer {
  xgr_node node;
  xgr_node view; /* Between it and the reader, keeping the channels last. Its `op` is NULL if there is none. */
  int64_t channels;
} layer;

static bool is_float32_constant(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_is_float32(rewriter, value) && xgr_rewriter_array(rewriter, value)->is_constant;
}

static bool is_foldable_layer(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_op* op = node->op;
  return (op == &xgr_op_conv || op == &xgr_op_depthwise_conv || op == &xgr_op_conv_transpose || op == &xgr_op_linear) &&
         xgr_range_is_full(node->range) && xgr_is_float32(rewriter, node->inputs[0]) &&
         xgr_is_float32(rewriter, node->outputs[0]) && is_float32_constant(rewriter, node->inputs[XGR_WEIGHT]) &&
         (xgr_node_input(node, XGR_BIAS) == XGR_NO_VALUE ||
          is_float32_constant(rewriter, xgr_node_input(node, XGR_BIAS)));
}

static bool find_layer(const xgr_rewriter* rewriter, xgr_value_id value, layer* out) {
  *out = (layer){.channels = xgr_shape_back(&xgr_rewriter_array(rewriter, value)->shape, 1)};
  if (xgr_has_one_reader(rewriter, value) && (xgr_made_by(rewriter, value, &xgr_op_reshape, &out->view) ||
                                              xgr_made_by(rewriter, value, &xgr_op_squeeze, &out->view))) {
    value = out->view.inputs[0];
  }
  return xgr_has_one_reader(rewriter, value) && xgr_made_by(rewriter, value, NULL, &out->node) &&
         is_foldable_layer(rewriter, &out->node) && out->channels > 0 &&
         xgr_shape_back(&xgr_rewriter_array(rewriter, value)->shape, 1) == out->channels;
}

/* Finite, since an infinite factor would turn the filter's zeros into NaN. */
static bool is_per_channel(const xgr_rewriter* rewriter, xgr_value_id operand, xgr_value_id other, int64_t channels) {
  const xgr_array* array = xgr_rewriter_array(rewriter, operand);
  bool fits = is_float32_constant(rewriter, operand) &&
              array->shape.rank <= xgr_rewriter_array(rewriter, other)->shape.rank &&
              xgr_shape_back(&array->shape, 1) == channels && xgr_array_count(array) == channels;
  for (int64_t i = 0; fits && i < channels; i++) {
    fits = isfinite(((const float*)array->data)[i]);
  }
  return fits;
}

/* NULL after a failure. */
static float* emit_blank(xgr_emitter* emitter, const xgr_shape* shape, xgr_value_id* out_value) {
  const xgr_array like = xgr_array_make(XGR_FLOAT32, shape, NULL);
  return xgr_emit_blank(emitter, &like, out_value);
}

static xgr_value_id emit_scaled_filter(xgr_rewriter* rewriter, const layer* found, const float* factors) {
  const xgr_node* node = &found->node;
  const xgr_array filter = *xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]);
  const bool has_channels_last = node->op == &xgr_op_linear ? ((const xgr_linear_params*)node->params)->input_major
                                                            : node->op == &xgr_op_depthwise_conv;
  const int64_t count = xgr_array_count(&filter);
  const int64_t run = has_channels_last ? 1 : count / found->channels;
  xgr_value_id result = XGR_NO_VALUE;
  float* scaled = emit_blank(&rewriter->emitter, &filter.shape, &result);
  for (int64_t start = 0; scaled != NULL && start < count; start += run) {
    const float factor = factors[start / run % found->channels];
    for (int64_t i = start; i < start + run; i++) {
      scaled[i] = ((const float*)filter.data)[i] * factor;
    }
  }
  xgr_report_constant(&rewriter->options->listener, &filter, true);
  return result;
}

static xgr_value_id emit_bias(xgr_rewriter* rewriter, const layer* found, const xgr_op* op, const float* operand) {
  const xgr_value_id old = xgr_node_input(&found->node, XGR_BIAS);
  const float* given = old != XGR_NO_VALUE ? xgr_rewriter_array(rewriter, old)->data : NULL;
  xgr_value_id result = XGR_NO_VALUE;
  float* bias = emit_blank(&rewriter->emitter, &(xgr_shape){1, {found->channels}}, &result);
  for (int64_t i = 0; bias != NULL && i < found->channels; i++) {
    const float before = given != NULL ? given[i] : 0;
    bias[i] = op == &xgr_op_multiply ? before * operand[i]
              : op == &xgr_op_add    ? before + operand[i]
                                     : before - operand[i];
  }
  return result;
}

static xgr_value_id emit_folded(xgr_rewriter* rewriter, const xgr_node* node, layer found, const float* operand) {
  xgr_value_id inputs[1 + XGR_MAX_RANK] = {found.node.inputs[0], found.node.inputs[XGR_WEIGHT]};
  if (node->op == &xgr_op_multiply) {
    inputs[XGR_WEIGHT] = emit_scaled_filter(rewriter, &found, operand);
  }
  inputs[XGR_BIAS] = emit_bias(rewriter, &found, node->op, operand);
  found.node.inputs = inputs;
  found.node.input_count = XGR_BIAS + 1;
  found.node.range = node->range;
  inputs[0] = xgr_emit_like(rewriter, &found.node);
  if (found.view.op == NULL) {
    return inputs[0];
  }
  for (uint32_t i = 1; i < found.view.input_count; i++) {
    inputs[i] = found.view.inputs[i];
  }
  found.view.inputs = inputs;
  return xgr_emit_like(rewriter, &found.view);
}

bool xgr_fold_channel_constants(xgr_rewriter* rewriter, const xgr_node* node) {
  if ((node->op != &xgr_op_multiply && node->op != &xgr_op_add && node->op != &xgr_op_subtract) ||
      !xgr_is_float32(rewriter, node->outputs[0])) {
    return false;
  }
  for (uint32_t i = 0; i < (node->op == &xgr_op_subtract ? 1 : 2); i++) {
    const xgr_value_id operand = node->inputs[1 - i];
    layer found;
    /* Scaling a filter that is shared would make a second copy of it. */
    if (find_layer(rewriter, node->inputs[i], &found) &&
        is_per_channel(rewriter, operand, node->inputs[i], found.channels) &&
        (node->op != &xgr_op_multiply || xgr_has_one_reader(rewriter, found.node.inputs[XGR_WEIGHT]))) {
      return xgr_replace(rewriter, node->outputs[0],
                         emit_folded(rewriter, node, found, xgr_rewriter_array(rewriter, operand)->data));
    }
  }
  return false;
}

/* For XNNPACK, a batch norm that stands alone is exported as a depthwise convolution of one tap. As arithmetic it
 * fuses. */
bool xgr_scale_channels(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_depthwise_conv || !xgr_is_float32(rewriter, node->inputs[0]) ||
      !xgr_is_float32(rewriter, node->inputs[XGR_WEIGHT]) || !xgr_is_float32(rewriter, node->outputs[0])) {
    return false;
  }
  const xgr_conv_params* params = node->params;
  const xgr_shape image = xgr_rewriter_array(rewriter, node->inputs[0])->shape;
  const xgr_shape filter = xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT])->shape;
  const xgr_geometry geometry = xgr_geometry_make(&params->window, filter.dims + 1, &image, NULL);
  const int64_t channels = xgr_shape_back(&filter, 1);
  if (!xgr_geometry_is_pointwise(&geometry) || channels <= 0 || xgr_shape_back(&image, 1) != channels) {
    return false;
  }
  const bool has_bias = xgr_node_input(node, XGR_BIAS) != XGR_NO_VALUE;
  xgr_node last = {.op = has_bias ? &xgr_op_add : &xgr_op_multiply,
                   .range = node->range,
                   .input_count = 2,
                   .outputs = node->outputs};
  const xgr_value_id factors = node->inputs[XGR_WEIGHT];
  last.inputs = has_bias
                    ? (xgr_value_id[]){xgr_emit(&rewriter->emitter, &xgr_op_multiply, NULL, node->inputs[0], factors),
                                       node->inputs[XGR_BIAS]}
                    : (xgr_value_id[]){node->inputs[0], factors};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &last));
}
