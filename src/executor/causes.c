#include "executor/causes.h"

#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/operators.h"
#include "operators/products/attention.h"

/* Beside the marks of a trace: the value is computed from a position, and perhaps wraps it around. */
enum { FOLLOWS = 1U << 2, WRAPS = 1U << 3 };

static bool writes_at_positions(const xgr_op* op) {
  return op == &xgr_op_put || op == &xgr_op_scatter || op == &xgr_op_update_slice;
}

/* XGR_NO_VALUE unless the node's kernel checks positions. */
static xgr_value_id positions_of(const xgr_node* node) {
  const xgr_op* op = node->op;
  return op == &xgr_op_wrap_indices   ? node->inputs[0]
         : op == &xgr_op_update_slice ? node->inputs[2]
         : op == &xgr_op_attention    ? xgr_node_input(node, XGR_ATTENTION_START)
         : op == &xgr_op_take || op == &xgr_op_gather || writes_at_positions(op) ? node->inputs[1]
                                                                                 : XGR_NO_VALUE;
}

/* A shape that is known at load is no caller's fault. */
static void mark_inputs(const xgr_graph* graph, const xgr_node* node, uint8_t of_outputs, uint8_t* marks) {
  const bool reads_contents = (of_outputs & XGR_CONTENTS_MATTER) != 0 && (node->op->flags & XGR_OP_SHAPE_ONLY) == 0;
  for (uint32_t i = 0; of_outputs != 0 && i < node->input_count; i++) {
    const xgr_value_id input = node->inputs[i];
    if (input != XGR_NO_VALUE) {
      marks[input] |= reads_contents || xgr_op_is_sized_by(node->op, i) ? XGR_CONTENTS_MATTER : 0;
      marks[input] |= xgr_shape_is_known(&xgr_graph_array(graph, input)->shape) ? 0 : XGR_SHAPE_MATTERS;
    }
  }
}

static uint8_t marks_of_outputs(const xgr_node* node, const uint8_t* marks) {
  uint8_t all = 0;
  for (uint32_t i = 0; i < node->output_count; i++) {
    all |= marks[node->outputs[i]];
  }
  return all;
}

static void trace_back(const xgr_graph* graph, uint8_t* marks) {
  for (size_t n = graph->nodes.count; n-- > 0;) {
    mark_inputs(graph, &graph->nodes.items[n], marks_of_outputs(&graph->nodes.items[n], marks), marks);
  }
}

void xgr_trace_shapes(const xgr_graph* graph, const xgr_node* node, uint8_t* marks) {
  memset(marks, 0, graph->values.count);
  mark_inputs(graph, node, XGR_SHAPE_MATTERS, marks);
  trace_back(graph, marks);
}

/* Where a node has integers, it is those that a kernel refuses. */
void xgr_trace_contents(const xgr_graph* graph, const xgr_node* node, uint8_t* marks) {
  const xgr_value_id positions = positions_of(node);
  bool has_marked = false;
  memset(marks, 0, graph->values.count);
  for (uint32_t i = 0; i < node->input_count; i++) {
    const xgr_value_id input = node->inputs[i];
    if (input != XGR_NO_VALUE &&
        (positions != XGR_NO_VALUE ? input == positions : xgr_dtype_is_integer(xgr_graph_array(graph, input)->dtype))) {
      marks[input] = XGR_CONTENTS_MATTER;
      has_marked = true;
    }
  }
  mark_inputs(graph, node, has_marked ? 0 : XGR_CONTENTS_MATTER, marks);
  trace_back(graph, marks);
}

static int64_t last_of_run(int64_t start, int64_t length) {
  return start < 0 || length <= 0 ? -1 : start > INT64_MAX - length ? INT64_MAX : start + length - 1;
}

static int64_t largest(const xgr_array* indices) {
  int64_t found = -1;
  for (int64_t i = 0; xgr_array_is_dense(indices) && i < xgr_array_count(indices); i++) {
    found = xgr_max_int(found, xgr_load_int(indices, i));
  }
  return found;
}

static uint32_t axis_of(const xgr_node* node, const xgr_array* arrays) {
  const bool puts = node->op == &xgr_op_put || node->op == &xgr_op_scatter;
  const int64_t axis =
      puts ? ((const xgr_put_params*)node->params)->axis : ((const xgr_axis_params*)node->params)->axis;
  return xgr_axis_index(axis, arrays[node->inputs[0]].shape.rank);
}

static int64_t indexed_dim(const xgr_node* node, const xgr_array* arrays) {
  return arrays[node->inputs[0]].shape.dims[axis_of(node, arrays)];
}

/* For a node that has positions, and whose kernel has been given them. */
static xgr_overrun reach_of_kernel(const xgr_node* node, const xgr_array* arrays) {
  const int64_t position = largest(&arrays[positions_of(node)]);
  const xgr_array* second = &arrays[node->inputs[1]];
  if (node->op == &xgr_op_attention) {
    return (xgr_overrun){node, last_of_run(position, arrays[node->inputs[0]].shape.dims[2]), second->shape.dims[2]};
  }
  if (node->op == &xgr_op_wrap_indices) {
    return (xgr_overrun){node, position, xgr_load_int(second, 0)};
  }
  const int64_t length = node->op == &xgr_op_update_slice ? second->shape.dims[axis_of(node, arrays)] : 1;
  return (xgr_overrun){node, last_of_run(position, length), indexed_dim(node, arrays)};
}

static int64_t bound_of_slice(const xgr_node* node, const xgr_array* arrays, int64_t listed, uint32_t* next_input) {
  const xgr_value_id input = listed == XGR_FROM_INPUT ? xgr_node_input(node, (*next_input)++) : XGR_NO_VALUE;
  return input != XGR_NO_VALUE && arrays[input].data != NULL ? xgr_load_int(&arrays[input], 0) : listed;
}

/* A slice that goes too far is cut short, and then it is a later node whose shapes do not fit. */
static xgr_overrun reach_of_slice(const xgr_node* node, const xgr_array* arrays) {
  const xgr_slice_params* params = node->params;
  if (params->axes.count != 1 || node->input_count == 1 || params->stops.values[0] == INT64_MAX) {
    return (xgr_overrun){node, -1, 0};
  }
  const xgr_shape* shape = &arrays[node->inputs[0]].shape;
  uint32_t next_input = 1;
  const int64_t start = bound_of_slice(node, arrays, params->starts.values[0], &next_input);
  const int64_t stop = bound_of_slice(node, arrays, params->stops.values[0], &next_input);
  return (xgr_overrun){node, last_of_run(params->by_length ? start : 0, stop),
                       shape->dims[xgr_axis_index(params->axes.values[0], shape->rank)]};
}

static bool find_long_slice(const xgr_graph* graph, const xgr_array* arrays, const xgr_node* failed,
                            const uint8_t* marks, xgr_overrun* out_overrun) {
  for (const xgr_node* node = graph->nodes.items; node <= failed; node++) {
    if (node->op == &xgr_op_slice && (node == failed || marks[node->outputs[0]] != 0)) {
      *out_overrun = reach_of_slice(node, arrays);
      if (out_overrun->position >= out_overrun->capacity) {
        return true;
      }
    }
  }
  return false;
}

/* ExecuTorch's own operators for caches also take one that the caller passes. */
static bool writes_cache(const xgr_graph* graph, const xgr_node* node) {
  if (!writes_at_positions(node->op)) {
    return false;
  }
  xgr_value_id target = node->inputs[0];
  for (const xgr_node* maker; (maker = xgr_graph_producer(graph, target)) != NULL && maker->op->view != NULL;) {
    target = maker->inputs[0];
  }
  return graph->values.items[target].kind == XGR_VALUE_STATE ||
         strncmp(node->provenance.exported, "llama::", strlen("llama::")) == 0;
}

/* The first write to a cache at positions that are computed, in integers, from the trace's inputs or states. */
static const xgr_node* follow_to_cache(const xgr_graph* graph, uint8_t* marks) {
  for (size_t id = 0; id < graph->values.count; id++) {
    const xgr_value_kind kind = graph->values.items[id].kind;
    const bool is_source = kind == XGR_VALUE_INPUT || kind == XGR_VALUE_STATE;
    marks[id] |= is_source && (marks[id] & XGR_CONTENTS_MATTER) != 0 ? FOLLOWS : 0;
  }
  for (const xgr_node* node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count; node++) {
    if (writes_cache(graph, node) && (marks[positions_of(node)] & FOLLOWS) != 0) {
      return node;
    }
    uint8_t passed = node->op == &xgr_op_remainder || node->op == &xgr_op_fmod ? WRAPS : 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
      passed |= node->inputs[i] != XGR_NO_VALUE ? marks[node->inputs[i]] & (FOLLOWS | WRAPS) : 0;
    }
    if ((node->op->flags & XGR_OP_SHAPE_ONLY) == 0 &&
        xgr_dtype_is_integer(xgr_graph_array(graph, node->outputs[0])->dtype)) {
      marks[node->outputs[0]] |= passed;
    }
  }
  return NULL;
}

bool xgr_find_full_cache(const xgr_graph* graph, const xgr_array* arrays, const xgr_node* node, bool has_run,
                         uint8_t* marks, xgr_overrun* out_overrun) {
  if (has_run) {
    *out_overrun = positions_of(node) != XGR_NO_VALUE ? reach_of_kernel(node, arrays) : (xgr_overrun){node, -1, 0};
  } else if (find_long_slice(graph, arrays, node, marks, out_overrun)) {
    xgr_trace_shapes(graph, out_overrun->node, marks);
  } else {
    return false;
  }
  if (out_overrun->position < out_overrun->capacity || out_overrun->position < 0) {
    return false;
  }
  const xgr_node* write = follow_to_cache(graph, marks);
  if (write != NULL && (marks[positions_of(write)] & WRAPS) == 0 && indexed_dim(write, arrays) > 0) {
    out_overrun->capacity = xgr_min_int(out_overrun->capacity, indexed_dim(write, arrays));
  }
  return write != NULL || writes_cache(graph, out_overrun->node);
}
