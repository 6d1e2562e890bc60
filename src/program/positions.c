#include "program/positions.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/shapes.h"
#include "operators/operators.h"

static bool keeps_its_numbers(const xgr_op* op) {
  return op == &xgr_op_reshape || op == &xgr_op_unsqueeze || op == &xgr_op_squeeze || op == &xgr_op_expand ||
         op == &xgr_op_copy || op == &xgr_op_convert || op == &xgr_op_wrap_indices;
}

/* The value as a constant count, or -1. */
static int64_t count_in(const xgr_graph* graph, xgr_value_id value) {
  const xgr_array* array = xgr_graph_array(graph, value);
  const bool is_one_integer =
      array->is_constant && array->data != NULL && xgr_dtype_is_integer(array->dtype) && xgr_array_count(array) == 1;
  return is_one_integer ? xgr_max_int(xgr_load_int(array, 0), -1) : -1;
}

/* What is left of `rows` for the positions, if the indices are those plus a constant. Otherwise 0 or less. */
static int64_t rows_for(const xgr_graph* graph, xgr_value_id positions, xgr_value_id indices, int64_t rows) {
  enum { FARTHEST = 16 };
  for (uint32_t i = 0; i < FARTHEST && indices != positions && rows > 0; i++) {
    const xgr_node* node = xgr_graph_producer(graph, indices);
    if (node == NULL || (node->op != &xgr_op_add && !keeps_its_numbers(node->op))) {
      return 0;
    }
    const int64_t offset = node->op == &xgr_op_add ? count_in(graph, node->inputs[1]) : 0;
    rows = offset >= 0 ? rows - offset : 0;
    indices = node->inputs[0];
  }
  return indices == positions ? rows : 0;
}

/* Along the axis that the node indexes by its input 1; 0 if it is no such node. */
static int64_t rows_of_table(const xgr_graph* graph, const xgr_node* node) {
  const bool has_axis = node->op == &xgr_op_take || node->op == &xgr_op_gather;
  if (!has_axis && node->op != &xgr_op_quantized_embedding) {
    return 0;
  }
  const xgr_shape* shape = &xgr_graph_array(graph, node->inputs[0])->shape;
  const int64_t axis = has_axis ? ((const xgr_axis_params*)node->params)->axis : 0;
  return shape->rank > 0 ? shape->dims[xgr_axis_index(axis, shape->rank)] : 0;
}

size_t xgr_positions_in_tables(const xgr_graph* graph) {
  size_t least = SIZE_MAX;
  for (size_t i = 0; graph->inputs.count > 0 && i < graph->nodes.count; i++) {
    const xgr_node* node = &graph->nodes.items[i];
    int64_t rows = rows_of_table(graph, node);
    rows = rows > 0 ? rows_for(graph, graph->inputs.items[graph->inputs.count - 1].value, node->inputs[1], rows) : 0;
    least = rows > 0 ? xgr_min_size(least, (size_t)rows) : least;
  }
  return least;
}
