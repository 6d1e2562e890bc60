#include "generate/caches.h"

#include "core/numbers.h"
#include "ir/shapes.h"
#include "operators/operators.h"
#include "program/program.h"

/* False unless the node replaces elements of input 0, at places that a run works out. */
static bool find_written_axis(const xgr_graph* graph, const xgr_node* node, int64_t* out_axis) {
  const bool is_slice = node->op == &xgr_op_update_slice;
  if (is_slice) {
    *out_axis = ((const xgr_axis_params*)node->params)->axis;
  } else if ((node->op == &xgr_op_put || node->op == &xgr_op_scatter) &&
             !((const xgr_put_params*)node->params)->accumulate) {
    *out_axis = ((const xgr_put_params*)node->params)->axis;
  } else {
    return false;
  }
  return graph->values.items[node->inputs[is_slice ? 2 : 1]].kind != XGR_VALUE_CONSTANT;
}

static size_t capacity_of(const xgr_graph* graph, const xgr_state* state) {
  const xgr_node* writer = xgr_graph_producer(graph, state->update);
  int64_t axis = 0;
  if (writer == NULL || !find_written_axis(graph, writer, &axis) || writer->inputs[0] != state->value) {
    return 0;
  }
  const xgr_shape* shape = &xgr_graph_array(graph, state->value)->shape;
  return shape->rank > 0 ? (size_t)shape->dims[xgr_axis_index(axis, shape->rank)] : 0;
}

xgr_caches xgr_caches_of(const xgr_method* method) {
  const xgr_graph* graph = method->plan->graph;
  xgr_caches caches = {.least_capacity = SIZE_MAX, .limit = SIZE_MAX};
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_state* state = &graph->states.items[i];
    if (state->is_foreign || (state->update != XGR_NO_VALUE && state->update != state->value)) {
      const size_t capacity = state->is_foreign ? state->positions : capacity_of(graph, state);
      caches.count++;
      caches.least_capacity = xgr_min_size(caches.least_capacity, capacity);
      caches.most_capacity = xgr_max_size(caches.most_capacity, capacity);
      if (state->sharing == XGR_SHARED_AS_CACHE && capacity > 0) {
        caches.limit = xgr_min_size(caches.limit, capacity);
      }
    }
  }
  return caches;
}
