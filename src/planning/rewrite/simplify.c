/* Rules that remove work without adding any. */
#include <string.h>

#include "core/elements.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

static bool is_identity_order(const xgr_ints* axes) {
  bool is_identity = true;
  for (uint32_t i = 0; i < axes->count; i++) {
    is_identity = is_identity && xgr_axis_index(axes->values[i], axes->count) == i;
  }
  return is_identity;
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
      node->input_count == 1 &&
      (xgr_shape_is_known(&input->shape) || (op == &xgr_op_reshape && xgr_is_literal_shape(&input->shape))) &&
      xgr_shapes_equal(&input->shape, &output->shape);
  if (op == &xgr_op_slice) {
    return keeps_shape && !reverses(node->params);
  }
  return op == &xgr_op_concat ? node->input_count == 1
                              : keeps_shape && (xgr_keeps_element_order(op) || op == &xgr_op_expand);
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
      !xgr_keeps_element_order(before.op)) {
    return false;
  }
  xgr_value_id inputs[1 + XGR_MAX_RANK] = {before.inputs[0]};
  for (uint32_t i = 1; i < node->input_count; i++) {
    inputs[i] = node->inputs[i];
  }
  xgr_node merged = *node;
  merged.inputs = inputs;
  return xgr_drop_identity(rewriter, &merged) ||
         xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &merged));
}

/* The exporter joins many tensors five at a time. */
bool xgr_merge_concats(xgr_rewriter* rewriter, const xgr_node* node) {
  enum { MOST_INPUTS = 64 };
  xgr_node before;
  if (node->op != &xgr_op_concat || !xgr_made_by(rewriter, node->inputs[0], &xgr_op_concat, &before) ||
      !xgr_has_one_reader(rewriter, node->inputs[0]) || before.input_count + node->input_count > MOST_INPUTS) {
    return false;
  }
  const uint32_t rank = xgr_rank_of(rewriter, node->inputs[0]);
  if (xgr_axis_index(((const xgr_axis_params*)before.params)->axis, rank) !=
      xgr_axis_index(((const xgr_axis_params*)node->params)->axis, rank)) {
    return false;
  }
  xgr_value_id inputs[MOST_INPUTS];
  memcpy(inputs, before.inputs, before.input_count * sizeof *inputs);
  memcpy(inputs + before.input_count, node->inputs + 1, (node->input_count - 1) * sizeof *inputs);
  xgr_node merged = *node;
  merged.inputs = inputs;
  merged.input_count += before.input_count - 1;
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &merged));
}

/* For each dim of `fewer`, the dim of `more` that it is, if the rest of those are 1. */
static bool find_kept_dims(const xgr_shape* more, const xgr_shape* fewer, uint32_t* out_kept) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < more->rank; i++) {
    if (count < fewer->rank && more->dims[i] == fewer->dims[count]) {
      out_kept[count++] = i;
    } else if (more->dims[i] != 1) {
      return false;
    }
  }
  return count == fewer->rank && fewer->rank < more->rank && xgr_is_literal_shape(more);
}

/* The order in which the numbers stand, or its inverse. */
static xgr_axes_params ranks_of(const int64_t* numbers, uint32_t count, bool inverts) {
  xgr_axes_params order = {.axes.count = count};
  for (uint32_t i = 0; i < count; i++) {
    uint32_t rank = 0;
    for (uint32_t j = 0; j < count; j++) {
      rank += numbers[j] < numbers[i];
    }
    order.axes.values[inverts ? rank : i] = inverts ? i : rank;
  }
  return order;
}

/* The exporter makes a 1-D convolution 2-D with a dim of 1, which would hide its transposes from their neighbours. */
bool xgr_transpose_at_lower_rank(xgr_rewriter* rewriter, const xgr_node* node) {
  const bool drops = node->op == &xgr_op_reshape;
  xgr_node before;
  if ((!drops && node->op != &xgr_op_transpose) || node->input_count > 1 ||
      !xgr_made_by(rewriter, node->inputs[0], drops ? &xgr_op_transpose : &xgr_op_reshape, &before) ||
      before.input_count > 1) {
    return false;
  }
  const xgr_shape middle = xgr_rewriter_array(rewriter, node->inputs[0])->shape;
  const xgr_shape last = xgr_rewriter_array(rewriter, node->outputs[0])->shape;
  const xgr_shape fewer = drops ? last : xgr_rewriter_array(rewriter, before.inputs[0])->shape;
  const xgr_ints* axes = &((const xgr_axes_params*)(drops ? before.params : node->params))->axes;
  uint32_t kept[XGR_MAX_RANK];
  int64_t across[XGR_MAX_RANK]; /* Each kept dim's place on the other side of the transpose. */
  if (!find_kept_dims(&middle, &fewer, kept)) {
    return false;
  }
  for (uint32_t i = 0; i < fewer.rank; i++) {
    across[i] = drops ? xgr_axis_index(axes->values[kept[i]], middle.rank) : 0;
    while (!drops && xgr_axis_index(axes->values[across[i]], middle.rank) != kept[i]) {
      across[i]++;
    }
  }
  const xgr_axes_params order = ranks_of(across, fewer.rank, !drops);
  xgr_shape untransposed = fewer;
  for (uint32_t i = 0; drops && i < fewer.rank; i++) {
    untransposed.dims[order.axes.values[i]] = fewer.dims[i];
  }
  const xgr_value_id source = drops ? xgr_emit_with_shape(rewriter, before.inputs[0], &untransposed) : before.inputs[0];
  const xgr_value_id moved = xgr_emit(&rewriter->emitter, &xgr_op_transpose, &order, source);
  return xgr_replace(rewriter, node->outputs[0], drops ? moved : xgr_emit_with_shape(rewriter, moved, &last));
}

/* A write of every element leaves nothing of what was there. */
bool xgr_drop_whole_put(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_put || ((const xgr_put_params*)node->params)->accumulate) {
    return false;
  }
  const xgr_shape* shape = &xgr_rewriter_array(rewriter, node->inputs[0])->shape;
  const xgr_array* indices = xgr_rewriter_array(rewriter, node->inputs[1]);
  const int64_t length = shape->dims[xgr_axis_index(((const xgr_put_params*)node->params)->axis, shape->rank)];
  bool is_whole = xgr_shape_is_known(shape) &&
                  xgr_shapes_equal(shape, &xgr_rewriter_array(rewriter, node->inputs[2])->shape) &&
                  indices->is_constant && indices->shape.rank == 1 && indices->shape.dims[0] == length;
  for (int64_t i = 0; is_whole && i < length; i++) {
    is_whole = xgr_load_int(indices, i) == i;
  }
  return is_whole && xgr_replace(rewriter, node->outputs[0], node->inputs[2]);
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

/* A value whose shape is read could not lie within a group. */
bool xgr_read_dim_at_origin(xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_dim_size) {
    return false;
  }
  const uint32_t rank = xgr_rank_of(rewriter, node->inputs[0]);
  const xgr_origin origin = xgr_origin_of(rewriter->emitter.graph, node->inputs[0],
                                          rank - xgr_axis_index(((const xgr_axis_params*)node->params)->axis, rank));
  if (origin.value == XGR_NO_VALUE || origin.value == node->inputs[0] || origin.number == XGR_CONTENTS) {
    return false;
  }
  xgr_node moved = *node;
  moved.params = &(xgr_axis_params){origin.number};
  moved.inputs = (xgr_value_id[]){origin.value};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &moved));
}
