/* Rules that move a transpose down the graph, to where it disappears.
 *
 * A transpose disappears in one that undoes it, or in a reduction that keeps no dims whose order it changes. A backward
 * sweep first notes, for each value, the nearest such node that it reaches through operators that can work in any
 * order of dims. A transpose sinks only towards a node that it will disappear in. */
#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { MOST_INPUTS = 64 };

static bool is_reduction(const xgr_op* op) {
  return op == &xgr_op_sum || op == &xgr_op_mean || op == &xgr_op_max || op == &xgr_op_min;
}

/* The inputs after these are sizes or indices. */
static uint32_t tensor_count(const xgr_node* node) {
  return xgr_is_elementwise(node->op) || node->op == &xgr_op_concat ? node->input_count : 1;
}

static bool can_be_transposed(const xgr_rewriter* rewriter, xgr_value_id value) {
  const xgr_array* array = xgr_rewriter_array(rewriter, value);
  return array->dtype != XGR_UINT4 &&
         (array->quantization == NULL || xgr_array_is_quantized(array, XGR_QUANTIZED_PER_TENSOR));
}

static bool works_in_any_order(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_op* op = node->op;
  bool works = (xgr_is_elementwise(op) || op == &xgr_op_concat || op == &xgr_op_slice || op == &xgr_op_resample ||
                (op == &xgr_op_take && xgr_rank_of(rewriter, node->inputs[1]) == 1) ||
                (op == &xgr_op_pad && node->input_count == 1)) &&
               node->input_count <= MOST_INPUTS && can_be_transposed(rewriter, node->outputs[0]);
  for (uint32_t i = 0; works && i < tensor_count(node); i++) {
    works = can_be_transposed(rewriter, node->inputs[i]);
  }
  return works;
}

/* The dim of a transpose's input that is `axis` of its output. */
static int64_t source_axis(const xgr_ints* order, int64_t axis) {
  return xgr_axis_index(order->values[xgr_axis_index(axis, order->count)], order->count);
}

static const xgr_ints* order_of(const xgr_node* transpose) {
  return &((const xgr_axes_params*)transpose->params)->axes;
}

static bool undoes(const xgr_ints* second, const xgr_ints* first) {
  bool is_identity = second->count == first->count;
  for (uint32_t i = 0; is_identity && i < second->count; i++) {
    is_identity = source_axis(first, second->values[i]) == i;
  }
  return is_identity;
}

static bool reduces_all_that_moves(const xgr_reduce_params* reduction, const xgr_ints* order) {
  uint32_t reduced = 0;
  bool is_in_order = xgr_resolve_axes(&reduction->axes, order->count, &reduced, NULL) == XGR_OK;
  int64_t previous = -1;
  for (uint32_t i = 0; i < order->count; i++) {
    if ((reduced >> i & 1U) == 0) {
      is_in_order = is_in_order && source_axis(order, i) > previous;
      previous = source_axis(order, i);
    }
  }
  return is_in_order;
}

static xgr_digest key_of(xgr_value_id value) {
  xgr_digest key = {0};
  xgr_digest_add(&key, &value, sizeof value);
  return key;
}

/* Fills `seen`, from a value to the index of the transpose or reduction that it reaches. */
static void find_ends(xgr_rewriter* rewriter) {
  for (size_t n = rewriter->node_count; n-- > 0;) {
    const xgr_node* node = &rewriter->nodes[n];
    size_t end = n;
    if (node->op != &xgr_op_transpose && !is_reduction(node->op) &&
        !(works_in_any_order(rewriter, node) && xgr_table_find(&rewriter->seen, key_of(node->outputs[0]), &end))) {
      continue;
    }
    for (uint32_t i = 0; i < tensor_count(node); i++) {
      if (!xgr_table_put(&rewriter->seen, key_of(node->inputs[i]), end)) {
        (void)xgr_emit_failure(&rewriter->emitter, XGR_OUT_OF_MEMORY, "out of memory");
        return;
      }
    }
  }
}

static bool would_disappear(xgr_rewriter* rewriter, xgr_value_id value, const xgr_ints* order) {
  size_t index = 0;
  if (!xgr_table_find(&rewriter->seen, key_of(value), &index)) {
    return false;
  }
  const xgr_node* end = &rewriter->nodes[index];
  return xgr_rank_of(rewriter, end->inputs[0]) == order->count &&
         (end->op == &xgr_op_transpose ? undoes(order_of(end), order) : reduces_all_that_moves(end->params, order));
}

/* The order of a transposed input that is worth sinking, or NULL. */
static const xgr_ints* order_to_sink(xgr_rewriter* rewriter, const xgr_node* node) {
  for (uint32_t i = 0; i < tensor_count(node); i++) {
    xgr_node before;
    if (xgr_made_by(rewriter, node->inputs[i], &xgr_op_transpose, &before) &&
        order_of(&before)->count == xgr_rank_of(rewriter, node->outputs[0]) &&
        would_disappear(rewriter, node->outputs[0], order_of(&before))) {
      return order_of(&before);
    }
  }
  return NULL;
}

/* What `value` is made from by a transpose that `inverse` undoes, or XGR_NO_VALUE. */
static xgr_value_id untransposed(const xgr_rewriter* rewriter, xgr_value_id value, const xgr_ints* inverse) {
  xgr_node before;
  return xgr_made_by(rewriter, value, &xgr_op_transpose, &before) && undoes(inverse, order_of(&before))
             ? before.inputs[0]
             : XGR_NO_VALUE;
}

/* An input that was not transposed has to be, which is free only for a constant or a single number. */
static bool sinking_pays(const xgr_rewriter* rewriter, const xgr_node* node, const xgr_ints* inverse) {
  int saved = 0;
  for (uint32_t i = 0; i < tensor_count(node); i++) {
    const xgr_array* input = xgr_rewriter_array(rewriter, node->inputs[i]);
    saved += untransposed(rewriter, node->inputs[i], inverse) != XGR_NO_VALUE ? 1
             : input->is_constant || xgr_array_count(input) == 1              ? 0
                                                                              : -1;
  }
  return saved >= 0;
}

static xgr_value_id emit_in_source_order(xgr_rewriter* rewriter, xgr_value_id value, const xgr_axes_params* inverse) {
  const xgr_value_id source = untransposed(rewriter, value, &inverse->axes);
  if (source != XGR_NO_VALUE || xgr_array_count(xgr_rewriter_array(rewriter, value)) == 1) {
    return source != XGR_NO_VALUE ? source : value;
  }
  xgr_axes_params leading = {{.count = inverse->axes.count - xgr_rank_of(rewriter, value)}};
  for (uint32_t i = 0; i < leading.axes.count; i++) {
    leading.axes.values[i] = i;
  }
  if (leading.axes.count > 0) {
    value = xgr_emit(&rewriter->emitter, &xgr_op_unsqueeze, &leading, value);
  }
  return xgr_emit(&rewriter->emitter, &xgr_op_transpose, inverse, value);
}

static void map_axes(xgr_ints* axes, const xgr_ints* order) {
  for (uint32_t i = 0; i < axes->count; i++) {
    axes->values[i] = source_axis(order, axes->values[i]);
  }
}

static xgr_ints in_source_order(const xgr_ints* amounts, const xgr_ints* order) {
  xgr_ints moved = {.count = amounts->count};
  for (uint32_t i = 0; i < amounts->count; i++) {
    moved.values[source_axis(order, i)] = amounts->values[i];
  }
  return moved;
}

typedef union axis_params {
  xgr_axis_params along;
  xgr_resample_params resample;
  xgr_slice_params slice;
  xgr_pad_params pad;
} axis_params;

/* The node's parameters, for inputs that have not been transposed by `order`. */
static const void* source_params(const xgr_node* node, const xgr_ints* order, axis_params* storage) {
  if (node->op == &xgr_op_resample) {
    storage->resample = *(const xgr_resample_params*)node->params;
    storage->resample.axis = source_axis(order, storage->resample.axis);
  } else if (node->op == &xgr_op_concat || node->op == &xgr_op_take) {
    storage->along.axis = source_axis(order, ((const xgr_axis_params*)node->params)->axis);
  } else if (node->op == &xgr_op_slice) {
    storage->slice = *(const xgr_slice_params*)node->params;
    map_axes(&storage->slice.axes, order);
  } else if (node->op == &xgr_op_pad) {
    const xgr_pad_params* pad = node->params;
    storage->pad = *pad;
    storage->pad.before = in_source_order(&pad->before, order);
    storage->pad.after = in_source_order(&pad->after, order);
  } else {
    return node->params;
  }
  return storage;
}

bool xgr_sink_transpose(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node == rewriter->nodes) {
    find_ends(rewriter);
  }
  const xgr_ints* order = works_in_any_order(rewriter, node) ? order_to_sink(rewriter, node) : NULL;
  if (order == NULL) {
    return false;
  }
  xgr_axes_params inverse = {{.count = order->count}};
  for (uint32_t i = 0; i < order->count; i++) {
    inverse.axes.values[source_axis(order, i)] = i;
  }
  if (!sinking_pays(rewriter, node, &inverse.axes)) {
    return false;
  }
  xgr_value_id inputs[MOST_INPUTS];
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = i < tensor_count(node) ? emit_in_source_order(rewriter, node->inputs[i], &inverse) : node->inputs[i];
  }
  axis_params params;
  xgr_node sunk = *node;
  sunk.inputs = inputs;
  sunk.params = source_params(node, order, &params);
  const xgr_value_id result = xgr_emit_like(rewriter, &sunk);
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit(&rewriter->emitter, &xgr_op_transpose, &(xgr_axes_params){*order}, result));
}

bool xgr_reduce_before_transpose(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node before;
  if (!is_reduction(node->op) || !xgr_made_by(rewriter, node->inputs[0], &xgr_op_transpose, &before) ||
      !reduces_all_that_moves(node->params, order_of(&before))) {
    return false;
  }
  const xgr_reduce_params* given = node->params;
  xgr_reduce_params params = {.axes = given->axes};
  map_axes(&params.axes, order_of(&before));
  xgr_node moved = *node;
  moved.inputs = before.inputs;
  moved.params = &params;
  const xgr_value_id result = xgr_emit_like(rewriter, &moved);
  return xgr_replace(rewriter, node->outputs[0],
                     given->keep_dims
                         ? xgr_emit(&rewriter->emitter, &xgr_op_unsqueeze, &(xgr_axes_params){given->axes}, result)
                         : result);
}
