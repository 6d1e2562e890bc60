/* Rules that remove work without adding any. */
#include "planning/match.h"
#include "planning/rules.h"

static bool is_identity_order(const xgr_ints* axes) {
  bool is_identity = true;
  for (uint32_t i = 0; i < axes->count; i++) {
    is_identity = is_identity && xgr_axis_index(axes->values[i], axes->count) == i;
  }
  return is_identity;
}

static bool keeps_element_order(const xgr_op* op) {
  return op == &xgr_op_reshape || op == &xgr_op_squeeze || op == &xgr_op_unsqueeze || op == &xgr_op_copy;
}

static bool reverses(const xgr_slice_params* slice) {
  bool any = false;
  for (uint32_t i = 0; i < slice->steps.count; i++) {
    any = any || slice->steps.values[i] < 0;
  }
  return any;
}

static bool changes_nothing(const xgr_node* node, const xgr_array* input, const xgr_array* output) {
  const xgr_op* op = node->op;
  if (op == &xgr_op_transpose) {
    return is_identity_order(&((const xgr_axes_params*)node->params)->axes);
  }
  if (op == &xgr_op_copy || op == &xgr_op_convert || op == &xgr_op_reinterpret || op == &xgr_op_clamp) {
    return xgr_types_equal(xgr_array_type(input), xgr_array_type(output)) && xgr_range_is_full(node->range);
  }
  /* A node with computed sizes stays, as it checks them in each run. */
  const bool keeps_shape =
      node->input_count == 1 && xgr_shape_is_known(&input->shape) && xgr_shapes_equal(&input->shape, &output->shape);
  if (op == &xgr_op_slice) {
    return keeps_shape && !reverses(node->params);
  }
  return op == &xgr_op_concat ? node->input_count == 1
                              : keeps_shape && (keeps_element_order(op) || op == &xgr_op_expand);
}

bool xgr_drop_identity(xgr_rewriter* rewriter, const xgr_node* node) {
  return node->input_count > 0 && node->inputs[0] != XGR_NO_VALUE &&
         changes_nothing(node, xgr_rewriter_array(rewriter, node->inputs[0]),
                         xgr_rewriter_array(rewriter, node->outputs[0])) &&
         xgr_replace(rewriter, node->outputs[0], node->inputs[0]);
}

bool xgr_merge_transposes(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node before;
  if (node->op != &xgr_op_transpose || !xgr_made_by(rewriter, node->inputs[0], &xgr_op_transpose, &before)) {
    return false;
  }
  const xgr_ints* first = &((const xgr_axes_params*)before.params)->axes;
  xgr_axes_params merged = *(const xgr_axes_params*)node->params;
  for (uint32_t i = 0; i < merged.axes.count; i++) {
    merged.axes.values[i] = first->values[xgr_axis_index(merged.axes.values[i], merged.axes.count)];
  }
  return xgr_replace(rewriter, node->outputs[0],
                     is_identity_order(&merged.axes)
                         ? before.inputs[0]
                         : xgr_emit(&rewriter->emitter, &xgr_op_transpose, &merged, before.inputs[0]));
}

bool xgr_merge_reshapes(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node before;
  if (node->op != &xgr_op_reshape || !xgr_made_by(rewriter, node->inputs[0], NULL, &before) ||
      !keeps_element_order(before.op)) {
    return false;
  }
  xgr_value_id inputs[1 + XGR_MAX_RANK];
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = i == 0 ? before.inputs[0] : node->inputs[i];
  }
  xgr_node merged = *node;
  merged.inputs = inputs;
  return xgr_drop_identity(rewriter, &merged) ||
         xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &merged));
}

/* Outside a delegate the exporter flattens a linear's rows, and restores them afterwards. Doing that before the linear
 * lets its readers see it. */
bool xgr_reshape_before_linear(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node linear;
  if (node->op != &xgr_op_reshape || !xgr_made_by(rewriter, node->inputs[0], &xgr_op_linear, &linear) ||
      !xgr_has_one_reader(rewriter, node->inputs[0])) {
    return false;
  }
  const xgr_array* rows = xgr_rewriter_array(rewriter, linear.inputs[0]);
  const int64_t columns = xgr_shape_back(&xgr_rewriter_array(rewriter, node->inputs[0])->shape, 1);
  xgr_shape_params params = *(const xgr_shape_params*)node->params;
  if (rows->quantization != NULL || xgr_shape_back(&rows->shape, 1) <= 0 || columns <= 0 || params.shape.count == 0 ||
      params.shape.values[params.shape.count - 1] != columns) {
    return false;
  }
  params.shape.values[params.shape.count - 1] = xgr_shape_back(&rows->shape, 1);
  xgr_node reshape = *node;
  reshape.params = &params;
  linear.inputs =
      (xgr_value_id[]){xgr_emit_on(rewriter, &reshape, linear.inputs[0]), linear.inputs[1], xgr_node_input(&linear, 2)};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &linear));
}

/* Each delegate brings its own copy of a number, so those go by their contents. */
static void describe_input(const xgr_graph* graph, xgr_value_id input, xgr_digest* key) {
  const xgr_array* array = input != XGR_NO_VALUE ? xgr_graph_array(graph, input) : NULL;
  const bool is_number =
      array != NULL && array->is_constant && array->quantization == NULL && xgr_array_count(array) == 1;
  xgr_digest_add_int(key, is_number ? -1 - (int64_t)(array->dtype * (XGR_MAX_RANK + 1) + array->shape.rank) : input);
  if (is_number) {
    xgr_digest_add(key, array->data, xgr_array_size(array));
  }
}

bool xgr_merge_equal_nodes(xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_graph* graph = rewriter->emitter.graph;
  if ((node->op->flags & (XGR_OP_OPAQUE | XGR_OP_HAS_EFFECT)) != 0) {
    return false;
  }
  xgr_digest key = {0};
  const xgr_call call = xgr_node_call(node, NULL, NULL);
  xgr_call_describe(&call, &key);
  for (uint32_t i = 0; i < node->input_count; i++) {
    describe_input(graph, node->inputs[i], &key);
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    xgr_type_describe(xgr_array_type(xgr_graph_array(graph, node->outputs[i])), &key);
  }
  size_t first_output = 0;
  if (xgr_table_find(&rewriter->seen, key, &first_output)) {
    for (uint32_t i = 0; i < node->output_count; i++) {
      xgr_replace(rewriter, node->outputs[i], (xgr_value_id)first_output + i);
    }
    return true;
  }
  if (!xgr_table_put(&rewriter->seen, key, node->outputs[0])) {
    (void)xgr_emit_failure(&rewriter->emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
  return false;
}
