#include "operators/compose/origins.h"

#include "operators/elementwise/elementwise.h"
#include "operators/products/attention.h"

enum { LONGEST_TRACE = 24 };

static uint32_t rank_of(const xgr_graph* graph, xgr_value_id value) {
  return xgr_graph_array(graph, value)->shape.rank;
}

static xgr_origin counted_back(const xgr_graph* graph, xgr_value_id value, int64_t back) {
  return (xgr_origin){value, rank_of(graph, value) - back};
}

static bool follow_size(const xgr_graph* graph, xgr_value_id size, xgr_origin* at) {
  const xgr_node* node = xgr_graph_producer(graph, size);
  if (node == NULL || node->op != &xgr_op_dim_size) {
    *at = (xgr_origin){size, XGR_CONTENTS};
    return false;
  }
  *at = (xgr_origin){node->inputs[0],
                     xgr_axis_index(((const xgr_axis_params*)node->params)->axis, rank_of(graph, node->inputs[0]))};
  return true;
}

/* Exporters write -1 only as a literal, so a size that is computed is taken to be the dim. */
static bool follow_listed_dim(const xgr_graph* graph, const xgr_node* node, xgr_origin* at) {
  const xgr_ints* shape = &((const xgr_shape_params*)node->params)->shape;
  if (shape->values[at->number] != XGR_FROM_INPUT) {
    *at = node->op == &xgr_op_expand ? counted_back(graph, node->inputs[0], shape->count - at->number) : *at;
    return node->op == &xgr_op_expand;
  }
  uint32_t input = 1;
  for (int64_t i = 0; i < at->number; i++) {
    input += shape->values[i] == XGR_FROM_INPUT;
  }
  return follow_size(graph, node->inputs[input], at);
}

/* To the one input whose dim may be other than 1. */
static bool follow_broadcast(const xgr_graph* graph, const xgr_node* node, uint32_t back, xgr_origin* at) {
  xgr_value_id found = XGR_NO_VALUE;
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (xgr_shape_back(&xgr_graph_array(graph, node->inputs[i])->shape, back) == 1) {
      continue;
    }
    if (found != XGR_NO_VALUE && found != node->inputs[i]) {
      return false;
    }
    found = node->inputs[i];
  }
  *at = found != XGR_NO_VALUE ? counted_back(graph, found, back) : *at;
  return found != XGR_NO_VALUE;
}

static int64_t axis_before_unsqueeze(const xgr_node* node, uint32_t rank, int64_t axis) {
  const xgr_ints* added = &((const xgr_axes_params*)node->params)->axes;
  int64_t before = axis;
  for (uint32_t i = 0; i < added->count; i++) {
    before -= xgr_axis_index(added->values[i], rank) < axis;
  }
  return before;
}

/* Moves `at` to an input's dim that it always equals. */
static bool follow_dim(const xgr_graph* graph, xgr_origin* at) {
  const xgr_node* node = xgr_graph_producer(graph, at->value);
  if (node == NULL) {
    return false;
  }
  const xgr_op* op = node->op;
  const uint32_t rank = rank_of(graph, at->value);
  const uint32_t back = rank - (uint32_t)at->number;
  if (op == &xgr_op_reshape || op == &xgr_op_expand) {
    return follow_listed_dim(graph, node, at);
  }
  if (xgr_is_elementwise(op)) {
    return follow_broadcast(graph, node, back, at);
  }
  if (op == &xgr_op_transpose) {
    *at = (xgr_origin){node->inputs[0],
                       xgr_axis_index(((const xgr_axes_params*)node->params)->axes.values[at->number], rank)};
  } else if (op == &xgr_op_unsqueeze) {
    *at = (xgr_origin){node->inputs[0], axis_before_unsqueeze(node, rank, at->number)};
  } else if (op == &xgr_op_matmul && back <= 2) {
    *at = counted_back(graph, node->inputs[back == 1], back);
  } else if (op == &xgr_op_score_keys) {
    *at = counted_back(graph, node->inputs[back == 1], back == 1 ? 2 : back);
  } else if (op == &xgr_op_softmax || op == &xgr_op_layer_norm || (op == &xgr_op_linear && back > 1)) {
    at->value = node->inputs[0];
  } else {
    return false;
  }
  return true;
}

static xgr_origin trace(const xgr_graph* graph, xgr_origin at) {
  for (uint32_t i = 0; i < LONGEST_TRACE; i++) {
    const int64_t dim = at.number < 0 ? 1 : xgr_graph_array(graph, at.value)->shape.dims[at.number];
    if (dim != XGR_UNKNOWN) {
      return (xgr_origin){XGR_NO_VALUE, dim};
    }
    if (!follow_dim(graph, &at)) {
      break;
    }
  }
  return at;
}

xgr_origin xgr_origin_of(const xgr_graph* graph, xgr_value_id value, uint32_t back) {
  return trace(graph, counted_back(graph, value, back));
}

xgr_origin xgr_origin_of_size(const xgr_graph* graph, xgr_value_id size) {
  xgr_origin at;
  return follow_size(graph, size, &at) ? trace(graph, at) : at;
}
