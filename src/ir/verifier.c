#include "ir/shapes.h"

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
