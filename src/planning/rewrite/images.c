/* Rules that spare images their transposes and their dims of 1. */
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

/* The fewest outputs of a group, or channels of a depthwise convolution, that are not left to XNNPACK. */
enum { FEWEST_CHANNELS = 16 };

static xgr_shape shape_of(const xgr_rewriter* rewriter, xgr_value_id value) {
  return xgr_rewriter_array(rewriter, value)->shape;
}

static xgr_shape without_dim(xgr_shape shape, uint32_t dim) {
  for (shape.rank--; dim < shape.rank; dim++) {
    shape.dims[dim] = shape.dims[dim + 1];
  }
  return shape;
}

static bool may_be_a_line(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_op* op = node->op;
  if ((op != &xgr_op_conv && op != &xgr_op_depthwise_conv && op != &xgr_op_conv_transpose) ||
      !xgr_target_takes_our_float_products(&rewriter->options->target)) {
    return false;
  }
  const xgr_array* image = xgr_rewriter_array(rewriter, node->inputs[0]);
  const xgr_array* filter = xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]);
  const int64_t groups = ((const xgr_conv_params*)node->params)->groups;
  const bool is_wide = op == &xgr_op_depthwise_conv
                           ? filter->shape.dims[3] == image->shape.dims[3] && image->shape.dims[3] >= FEWEST_CHANNELS
                           : groups <= 1 || (op == &xgr_op_conv && filter->shape.dims[0] / groups >= FEWEST_CHANNELS);
  return image->shape.rank == 4 && is_wide && filter->is_constant && image->dtype == XGR_FLOAT32 &&
         filter->dtype == XGR_FLOAT32 && xgr_is_float32(rewriter, node->outputs[0]) &&
         xgr_is_literal_shape(&image->shape) && xgr_array_count(filter) > 0;
}

static void keep_entry(xgr_ints* list, uint32_t index) {
  *list = list->count > 0 ? (xgr_ints){1, {list->values[index]}} : *list;
}

/* Exporters make a convolution of one spatial dim flat, and reshapes then part it from its neighbours. */
bool xgr_convolve_line(xgr_rewriter* rewriter, const xgr_node* node) {
  if (!may_be_a_line(rewriter, node)) {
    return false;
  }
  const xgr_shape image = shape_of(rewriter, node->inputs[0]);
  const xgr_shape result = shape_of(rewriter, node->outputs[0]);
  const xgr_array filter = *xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]);
  xgr_conv_params params = *(const xgr_conv_params*)node->params;
  const uint32_t unit = image.dims[1] == 1 && filter.shape.dims[1] == 1 ? 1 : 2;
  if (image.dims[unit] != 1 || filter.shape.dims[unit] != 1 || result.dims[unit] != 1 ||
      xgr_ints_at(&params.window.pad_before, unit - 1, 0) != 0 ||
      xgr_array_count(&filter) == filter.shape.dims[0] * filter.shape.dims[3]) {
    return false;
  }
  xgr_ints* lists[] = {&params.window.stride, &params.window.dilation, &params.window.pad_before,
                       &params.window.pad_after, &params.output_padding};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
    keep_entry(lists[i], 2 - unit);
  }
  const xgr_shape line = without_dim(image, unit);
  const xgr_shape taps = without_dim(filter.shape, unit);
  xgr_value_id inputs[] = {xgr_emit_with_shape(rewriter, node->inputs[0], &line),
                           xgr_emit_alias(&rewriter->emitter, node->inputs[XGR_WEIGHT], &taps),
                           xgr_node_input(node, XGR_BIAS)};
  xgr_node lowered = *node;
  lowered.params = &params;
  lowered.inputs = inputs;
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit_with_shape(rewriter, xgr_emit_like(rewriter, &lowered), &result));
}

static bool has_order(const xgr_node* transpose, const int64_t* order) {
  const xgr_ints* axes = &((const xgr_axes_params*)transpose->params)->axes;
  bool has = axes->count == 4;
  for (uint32_t i = 0; has && i < 4; i++) {
    has = xgr_axis_index(axes->values[i], 4) == order[i];
  }
  return has;
}

/* Each plane is an image of one channel. */
bool xgr_resize_planes(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node resize;
  xgr_node first;
  if (node->op != &xgr_op_transpose || !has_order(node, (int64_t[]){0, 3, 1, 2}) ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_resize_linear, &resize) || resize.input_count > 1 ||
      !xgr_has_one_reader(rewriter, node->inputs[0]) ||
      !xgr_made_by(rewriter, resize.inputs[0], &xgr_op_transpose, &first) ||
      !has_order(&first, (int64_t[]){0, 2, 3, 1}) || !xgr_is_float32(rewriter, first.inputs[0])) {
    return false;
  }
  const xgr_shape planar = shape_of(rewriter, first.inputs[0]);
  const xgr_shape result = shape_of(rewriter, node->outputs[0]);
  if (xgr_shape_count(&planar) <= 0 || planar.dims[0] * planar.dims[1] > XGR_MAX_DIM) {
    return false;
  }
  const xgr_shape planes = {4, {planar.dims[0] * planar.dims[1], planar.dims[2], planar.dims[3], 1}};
  resize.inputs = (xgr_value_id[]){xgr_emit_with_shape(rewriter, first.inputs[0], &planes)};
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit_with_shape(rewriter, xgr_emit_like(rewriter, &resize), &result));
}

/* For each dim of `joined`, and one more, the first of the dims of `parts` that multiply to it. */
static bool find_joined_dims(const xgr_shape* parts, const xgr_shape* joined, uint32_t* out_starts) {
  uint32_t at = 0;
  for (uint32_t d = 0; d < joined->rank; d++) {
    int64_t product = 1;
    for (out_starts[d] = at; at < parts->rank && product * parts->dims[at] <= joined->dims[d]; at++) {
      product *= parts->dims[at];
    }
    if (product != joined->dims[d]) {
      return false;
    }
  }
  out_starts[joined->rank] = at;
  return at == parts->rank;
}

/* The transpose whose dims the reshape that makes `value` joins. */
static bool match_joining(const xgr_rewriter* rewriter, xgr_value_id value, xgr_node* out_transpose,
                          uint32_t* out_starts) {
  xgr_node reshape;
  if (!xgr_made_by(rewriter, value, &xgr_op_reshape, &reshape) || reshape.input_count > 1 ||
      !xgr_made_by(rewriter, reshape.inputs[0], &xgr_op_transpose, out_transpose)) {
    return false;
  }
  const xgr_shape parts = shape_of(rewriter, reshape.inputs[0]);
  const xgr_shape joined = shape_of(rewriter, value);
  return xgr_shape_count(&parts) > 0 && find_joined_dims(&parts, &joined, out_starts);
}

/* Both would copy, as around a pixel shuffle. */
bool xgr_transpose_before_joining(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node first;
  uint32_t starts[XGR_MAX_RANK + 1];
  if (node->op != &xgr_op_transpose || !xgr_has_one_reader(rewriter, node->inputs[0]) ||
      !match_joining(rewriter, node->inputs[0], &first, starts)) {
    return false;
  }
  const xgr_ints* order = &((const xgr_axes_params*)node->params)->axes;
  const xgr_ints* first_order = &((const xgr_axes_params*)first.params)->axes;
  const xgr_shape result = shape_of(rewriter, node->outputs[0]);
  const xgr_shape parts = shape_of(rewriter, first.outputs[0]);
  xgr_axes_params both = {0};
  bool has_copied = false;
  for (uint32_t i = 0; i < order->count; i++) {
    const uint32_t dim = xgr_axis_index(order->values[i], order->count);
    for (uint32_t at = starts[dim]; at < starts[dim + 1]; at++) {
      both.axes.values[both.axes.count++] = first_order->values[at];
      has_copied |= at > starts[dim] && parts.dims[at] > 1 && parts.dims[at - 1] > 1 &&
                    first_order->values[at] != first_order->values[at - 1] + 1;
    }
  }
  return has_copied &&
         xgr_replace(rewriter, node->outputs[0],
                     xgr_emit_with_shape(
                         rewriter, xgr_emit(&rewriter->emitter, &xgr_op_transpose, &both, first.inputs[0]), &result));
}

static xgr_value_id emit_shuffled_indices(xgr_emitter* emitter, int64_t groups, int64_t size) {
  const xgr_array like = xgr_array_make(XGR_INT64, &(xgr_shape){1, {groups * size}}, NULL);
  xgr_value_id value = XGR_NO_VALUE;
  int64_t* indices = xgr_emit_blank(emitter, &like, &value);
  for (int64_t i = 0; indices != NULL && i < groups * size; i++) {
    indices[i] = i % groups * size + i / groups;
  }
  return value;
}

/* As a take it works with the channels in any place, so that the transposes around it can cancel. */
bool xgr_recognize_channel_shuffle(xgr_rewriter* rewriter, const xgr_node* node) {
  enum { MOST_CHANNELS = 1 << 16 };
  xgr_node swap;
  xgr_node split;
  if (node->op != &xgr_op_reshape || node->input_count > 1 ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_transpose, &swap) ||
      !xgr_made_by(rewriter, swap.inputs[0], &xgr_op_reshape, &split)) {
    return false;
  }
  const xgr_shape image = shape_of(rewriter, split.inputs[0]);
  const xgr_shape result = shape_of(rewriter, node->outputs[0]);
  const xgr_shape parts = shape_of(rewriter, swap.inputs[0]);
  const xgr_ints* order = &((const xgr_axes_params*)swap.params)->axes;
  bool is = image.rank == 4 && parts.rank > 3 && xgr_shape_count(&parts) > 0 && xgr_shape_count(&image) > 0 &&
            xgr_shapes_equal(&image, &result) && parts.dims[0] == image.dims[0] &&
            parts.dims[1] * parts.dims[2] == image.dims[1] && image.dims[1] <= MOST_CHANNELS;
  for (uint32_t i = 0; is && i < order->count; i++) {
    is = xgr_axis_index(order->values[i], order->count) == (i == 1 || i == 2 ? 3 - i : i);
  }
  return is && xgr_replace(rewriter, node->outputs[0],
                           xgr_emit(&rewriter->emitter, &xgr_op_take, &(xgr_axis_params){1}, split.inputs[0],
                                    emit_shuffled_indices(&rewriter->emitter, parts.dims[1], parts.dims[2])));
}
