#include "ir/shapes.h"

#include <inttypes.h>
#include <stdio.h>

xgr_input_string xgr_input_text(const xgr_graph* graph, size_t input) {
  const char* name = graph->inputs.items[input].name;
  xgr_input_string result;
  if (name != NULL) {
    (void)snprintf(result.text, sizeof result.text, "input %zu (%.64s)", input, name);
  } else {
    (void)snprintf(result.text, sizeof result.text, "input %zu", input);
  }
  return result;
}

xgr_status xgr_bind_input_shape(const xgr_graph* graph, size_t input, const xgr_shape* shape, int64_t* symbols,
                                xgr_error* error) {
  const xgr_port* port = &graph->inputs.items[input];
  for (size_t i = 0; input == 0 && i < graph->symbols.count; i++) {
    symbols[i] = XGR_UNKNOWN;
  }
  if (shape->rank != port->rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has shape %s, but must have rank %u: %s",
                    xgr_input_text(graph, input).text, xgr_shape_text(shape).text, port->rank,
                    xgr_port_text(port).text);
  }
  for (uint32_t i = 0; i < port->rank; i++) {
    if (!xgr_port_admits_dim(port, i, shape->dims[i])) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has shape %s, but must be %s: dim %u does not fit",
                      xgr_input_text(graph, input).text, xgr_shape_text(shape).text, xgr_port_text(port).text, i);
    }
    if (port->symbols[i] == 0) {
      continue;
    }
    int64_t* bound = &symbols[port->symbols[i] - 1];
    if (!xgr_dims_may_match(*bound, shape->dims[i])) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT,
                      "%s has shape %s, but its dim %u is \"%s\", which is already %" PRId64,
                      xgr_input_text(graph, input).text, xgr_shape_text(shape).text, i,
                      graph->symbols.items[port->symbols[i] - 1], *bound);
    }
    *bound = shape->dims[i];
  }
  return XGR_OK;
}

/* `copy` has values of its own, which this overwrites. */
static xgr_status infer_nodes(const xgr_graph* original, xgr_graph* copy, xgr_call_frame* frame, xgr_error* error) {
  for (size_t i = 0; i < copy->nodes.count; i++) {
    const xgr_node* node = &copy->nodes.items[i];
    xgr_call call;
    XGR_TRY(xgr_graph_call(copy, node, frame, &call, error));
    XGR_TRY_IN(xgr_call_infer(&call, error), error, "%s", node->provenance.exported);
    for (uint32_t k = 0; k < node->output_count; k++) {
      XGR_TRY_IN(
          xgr_graph_refine_shape(copy, node->outputs[k], &xgr_graph_array(original, node->outputs[k])->shape, error),
          error, "%s", node->provenance.exported);
    }
  }
  return XGR_OK;
}

xgr_status xgr_graph_infer_shapes(const xgr_graph* graph, const xgr_shape* inputs, xgr_shape* out_outputs,
                                  xgr_error* error) {
  xgr_call_frame frame = {.allocator = xgr_graph_allocator(graph)};
  xgr_graph copy = *graph;
  copy.values.items = xgr_allocate(frame.allocator, graph->values.count, sizeof(xgr_value));
  if (copy.values.items == NULL) {
    return xgr_out_of_memory(error);
  }
  for (size_t i = 0; i < graph->values.count; i++) {
    xgr_value* value = &copy.values.items[i];
    *value = graph->values.items[i];
    if (value->kind == XGR_VALUE_INPUT && inputs != NULL) {
      value->array.shape = inputs[value->source];
    }
  }
  const xgr_status status = infer_nodes(graph, &copy, &frame, error);
  for (size_t i = 0; status == XGR_OK && out_outputs != NULL && i < graph->outputs.count; i++) {
    const xgr_value_id value = graph->outputs.items[i].value;
    out_outputs[i] = value != XGR_NO_VALUE ? xgr_graph_array(&copy, value)->shape : (xgr_shape){0};
  }
  xgr_free(frame.allocator, copy.values.items);
  xgr_call_frame_free(&frame);
  return status;
}
