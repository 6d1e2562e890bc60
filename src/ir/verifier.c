#include "ir/shapes.h"

static xgr_status check_arity(const xgr_node* node, xgr_error* error) {
  const xgr_op* op = node->op;
  if (node->input_count < op->min_inputs || node->input_count > op->max_inputs) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s takes %u to %u inputs, not %u", op->name, op->min_inputs,
                    op->max_inputs, node->input_count);
  }
  if (op->output_count != 0 ? node->output_count != op->output_count : node->output_count == 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s cannot have %u outputs", op->name, node->output_count);
  }
  return XGR_OK;
}

static xgr_status check_params(const xgr_node* node, xgr_error* error) {
  const xgr_op* op = node->op;
  if (isnan(node->range.min) || isnan(node->range.max)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has NaN in its range", op->name);
  }
  if ((op->flags & XGR_OP_CLAMPS) == 0 && !xgr_range_is_full(node->range)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s does not clamp, so it takes no range", op->name);
  }
  for (size_t i = 0; i < op->field_count; i++) {
    const xgr_field* field = &op->fields[i];
    const void* member = (const char*)node->params + field->offset;
    if (field->type == XGR_FIELD_INTS && ((const xgr_ints*)member)->count > XGR_MAX_RANK) {
      return xgr_fail(error, XGR_LIMIT_EXCEEDED, "%s: %s has more entries than the limit of %d", op->name, field->name,
                      XGR_MAX_RANK);
    }
  }
  return XGR_OK;
}

xgr_status xgr_node_check_form(const xgr_node* node, size_t value_count, xgr_error* error) {
  XGR_TRY(check_arity(node, error));
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] == XGR_NO_VALUE && i < node->op->min_inputs) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s needs its input %u", node->op->name, i);
    }
    if (node->inputs[i] != XGR_NO_VALUE && node->inputs[i] >= value_count) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s: input %u is value %u, which does not exist", node->op->name, i,
                      node->inputs[i]);
    }
  }
  return check_params(node, error);
}

static bool is_output_of(const xgr_node* node, xgr_value_id value) {
  return value >= node->outputs[0] && value - node->outputs[0] < node->output_count;
}

static bool is_defined_before(const xgr_graph* graph, xgr_value_id id, size_t node_index) {
  const xgr_value* value = &graph->values.items[id];
  return value->kind != XGR_VALUE_COMPUTED ||
         (value->source < node_index && is_output_of(&graph->nodes.items[value->source], id));
}

static xgr_status verify_node(const xgr_graph* graph, size_t index, xgr_error* error) {
  const xgr_node* node = &graph->nodes.items[index];
  XGR_TRY(xgr_node_check_form(node, graph->values.count, error));
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] != XGR_NO_VALUE && !is_defined_before(graph, node->inputs[i], index)) {
      return xgr_fail(error, XGR_INVALID_MODEL, "%s reads value %u before it is defined", node->op->name,
                      node->inputs[i]);
    }
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_value_id id = node->outputs[i];
    if (id >= graph->values.count || id != node->outputs[0] + i || xgr_graph_producer(graph, id) != node) {
      return xgr_fail(error, XGR_INVALID_MODEL, "%s writes value %u, which is not its own", node->op->name, id);
    }
  }
  return XGR_OK;
}

xgr_status xgr_graph_verify(const xgr_graph* graph, xgr_error* error) {
  for (size_t i = 0; i < graph->nodes.count; i++) {
    XGR_TRY_IN(verify_node(graph, i, error), error, "node %zu", i);
  }
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    const xgr_value_id value = *xgr_graph_result(graph, i);
    if (value != XGR_NO_VALUE &&
        (value >= graph->values.count || !is_defined_before(graph, value, graph->nodes.count))) {
      return xgr_fail(error, XGR_INVALID_MODEL, "output %zu is value %u, which nothing defines", i, value);
    }
  }
  return xgr_graph_infer_shapes(graph, NULL, NULL, error);
}
