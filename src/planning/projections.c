/* Joins linears that share their input into one node, in the place of the first. */
#include "operators/fused.h"
#include "operators/tuned.h"
#include "planning/rules.h"

/* In nodes. It keeps the pass linear, and a result from being made long before it is wanted. */
enum { FARTHEST_SIBLING = 48 };

/* A later node's inputs have not been replaced yet, so its weight and bias must be constants, which never are. */
static bool is_projection(const xgr_rewriter* rewriter, const xgr_node* node) {
  if ((node->op != &xgr_op_linear && node->op != &xgr_op_fused_linear) || !xgr_range_is_full(node->range) ||
      xgr_node_input(node, XGR_RESIDUAL) != XGR_NO_VALUE ||
      rewriter->replacements[node->outputs[0]] != node->outputs[0]) {
    return false;
  }
  const xgr_array* weight = xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]);
  const xgr_value_id bias = xgr_node_input(node, XGR_BIAS);
  return weight->is_constant && xgr_array_count(weight) > 0 &&
         (bias == XGR_NO_VALUE || xgr_rewriter_array(rewriter, bias)->is_constant);
}

static bool join(xgr_rewriter* rewriter, const xgr_node* const* members, uint32_t count) {
  xgr_projections_params params = {.input_major.count = count, .activations.count = count};
  xgr_value_id inputs[1 + 2 * XGR_MOST_PRODUCTS] = {members[0]->inputs[0]};
  xgr_value_id outputs[XGR_MOST_PRODUCTS];
  xgr_type types[XGR_MOST_PRODUCTS];
  for (uint32_t i = 0; i < count; i++) {
    const xgr_linear_params* own = members[i]->params;
    params.input_major.values[i] = own->input_major;
    params.activations.values[i] = own->activation;
    inputs[2 * i + XGR_WEIGHT] = members[i]->inputs[XGR_WEIGHT];
    inputs[2 * i + XGR_BIAS] = xgr_node_input(members[i], XGR_BIAS);
    types[i] = xgr_array_type(xgr_rewriter_array(rewriter, members[i]->outputs[0]));
  }
  xgr_emit_outputs(&rewriter->emitter,
                   &(xgr_node_spec){&xgr_op_projections, &params, NULL, inputs, 1 + 2 * count, count, types}, outputs);
  for (uint32_t i = 0; i < count; i++) {
    xgr_replace(rewriter, members[i]->outputs[0], outputs[i]);
  }
  return true;
}

/* The later members stay in the list without readers, and go with the dead code. */
bool xgr_join_projections(xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_kernel* kernel = is_projection(rewriter, node) ? xgr_tuned_kernel_of(rewriter, node) : NULL;
  const xgr_node* members[XGR_MOST_PRODUCTS] = {node};
  uint32_t count = 1;
  for (const xgr_node* later = node + 1;
       kernel != NULL && count < XGR_MOST_PRODUCTS && later < rewriter->nodes + rewriter->node_count &&
       later - node <= FARTHEST_SIBLING;
       later++) {
    if (is_projection(rewriter, later) && rewriter->replacements[later->inputs[0]] == node->inputs[0] &&
        xgr_tuned_kernel_of(rewriter, later) == kernel) {
      members[count++] = later;
    }
  }
  return count > 1 && join(rewriter, members, count);
}

/* XNNPACK could not read the rows, as it takes only those that it quantises itself. */
bool xgr_quantize_in_norm(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node convert;
  xgr_node norm;
  if ((node->op != &xgr_op_linear && node->op != &xgr_op_fused_linear && node->op != &xgr_op_projections) ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_convert, &convert) ||
      !xgr_made_by(rewriter, convert.inputs[0], &xgr_op_rms_norm, &norm) ||
      !xgr_has_one_reader(rewriter, convert.inputs[0]) || !xgr_has_one_reader(rewriter, node->inputs[0])) {
    return false;
  }
  const xgr_array* rows = xgr_rewriter_array(rewriter, node->inputs[0]);
  if (xgr_array_is_quantized(rows, XGR_QUANTIZED_PER_ROW) && rows->quantization->row_rank == 1 &&
      xgr_tuned_kernel_of(rewriter, node) != NULL) {
    norm.outputs = convert.outputs;
    const xgr_value_id quantized = xgr_emit_like(rewriter, &norm);
    node->inputs[0] = rewriter->emitter.status == XGR_OK ? quantized : node->inputs[0];
  }
  return false; /* The node is not yet in the list, and goes there with its new input. */
}
