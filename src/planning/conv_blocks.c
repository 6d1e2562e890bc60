/* Joins rows of convolutions into the blocks of operators/conv_blocks.h. */
#include "operators/conv_blocks.h"

#include "operators/fused.h"
#include "planning/match.h"
#include "planning/rules.h"

/* Going depth-first pays for a wide image that overflows the second-level cache, if its rows fill the product's tiles.
 */
enum { SMALLEST_IMAGE = 64 * 1024, NARROWEST_ROW = 24, LONGEST_RING = 16 };

typedef struct block {
  xgr_block_params params;
  xgr_value_id inputs[XGR_BLOCK_RESIDUAL + 1];
} block;

static bool is_taken_by(xgr_rewriter* rewriter, const xgr_node* node, const xgr_kernel* kernel) {
  return xgr_tuned_kernel_of(rewriter, node) == kernel && xgr_rank_of(rewriter, node->outputs[0]) == 4;
}

/* The node that makes `value` for the current one alone, on that kernel and with no residual. */
static bool find_member(xgr_rewriter* rewriter, xgr_value_id value, const xgr_kernel* kernel, xgr_node* out_node) {
  return xgr_made_by(rewriter, value, NULL, out_node) && xgr_has_one_reader(rewriter, value) &&
         is_taken_by(rewriter, out_node, kernel) && xgr_node_input(out_node, XGR_RESIDUAL) == XGR_NO_VALUE;
}

static xgr_geometry geometry_of(const xgr_rewriter* rewriter, const xgr_node* node) {
  return xgr_geometry_make(&((const xgr_conv_params*)node->params)->window,
                           xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT])->shape.dims + 1,
                           &xgr_rewriter_array(rewriter, node->inputs[0])->shape,
                           &xgr_rewriter_array(rewriter, node->outputs[0])->shape);
}

static bool is_pointwise(const xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_geometry geometry = geometry_of(rewriter, node);
  return xgr_geometry_is_pointwise(&geometry) && ((const xgr_conv_params*)node->params)->groups <= 1;
}

static void add_member(xgr_rewriter* rewriter, block* b, const xgr_node* node) {
  const int64_t i = b->params.member_count++;
  b->params.members[i].op = node->op->fused != NULL ? node->op->fused : node->op;
  b->params.members[i].kernel = xgr_tuned_kernel_of(rewriter, node);
  b->params.members[i].params = *(const xgr_conv_params*)node->params;
  b->params.members[i].range = node->range;
  b->inputs[2 * i + XGR_WEIGHT] = node->inputs[XGR_WEIGHT];
  b->inputs[2 * i + XGR_BIAS] = xgr_node_input(node, XGR_BIAS);
}

static bool replace_with_block(xgr_rewriter* rewriter, const xgr_node* node, const xgr_op* op, const block* b) {
  const size_t count = 1 + 2 * (size_t)b->params.member_count + (b->params.member_count == XGR_MOST_MEMBERS);
  return xgr_replace(
      rewriter, node->outputs[0],
      xgr_emit_node(&rewriter->emitter,
                    &(xgr_node_spec){.op = op, .params = &b->params, .inputs = b->inputs, .input_count = count}));
}

static bool join_depthwise(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node expand;
  if (!is_taken_by(rewriter, node, &xgr_depthwise_f32_kernel) || xgr_node_input(node, XGR_RESIDUAL) != XGR_NO_VALUE ||
      !(find_member(rewriter, node->inputs[0], &xgr_conv_f32_kernel, &expand) ||
        find_member(rewriter, node->inputs[0], &xgr_stem_f32_kernel, &expand))) {
    return false;
  }
  const xgr_geometry geometry = geometry_of(rewriter, node);
  if (xgr_shape_product(&xgr_rewriter_array(rewriter, node->inputs[0])->shape, 1, 4) < SMALLEST_IMAGE ||
      geometry.axes[XGR_WIDTH].input < NARROWEST_ROW || xgr_window_extent(&geometry.axes[XGR_HEIGHT]) > LONGEST_RING) {
    return false;
  }
  block b = {.inputs = {expand.inputs[0]}};
  add_member(rewriter, &b, &expand);
  add_member(rewriter, &b, node);
  return replace_with_block(rewriter, node, &xgr_op_depth_first, &b);
}

static bool join_projection(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_node before;
  if (!is_taken_by(rewriter, node, &xgr_conv_f32_kernel) || !is_pointwise(rewriter, node) ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_depth_first, &before) ||
      !xgr_has_one_reader(rewriter, node->inputs[0])) {
    return false;
  }
  const xgr_shape* image = &xgr_rewriter_array(rewriter, node->inputs[0])->shape;
  const xgr_shape product = {4,
                             {image->dims[0], image->dims[1], image->dims[2],
                              xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT])->shape.dims[0]}};
  const xgr_value_id residual = xgr_node_input(node, XGR_RESIDUAL);
  block b = {.params = *(const xgr_block_params*)before.params};
  if (b.params.member_count == XGR_MOST_MEMBERS || image->dims[2] < NARROWEST_ROW ||
      (residual != XGR_NO_VALUE &&
       !(xgr_shape_is_known(&product) && xgr_shapes_equal(&product, &xgr_rewriter_array(rewriter, residual)->shape)))) {
    return false;
  }
  for (uint32_t i = 0; i < before.input_count; i++) {
    b.inputs[i] = before.inputs[i];
  }
  add_member(rewriter, &b, node);
  b.inputs[XGR_BLOCK_RESIDUAL] = residual;
  return replace_with_block(rewriter, node, &xgr_op_depth_first, &b);
}

bool xgr_go_depth_first(xgr_rewriter* rewriter, const xgr_node* node) {
  return join_depthwise(rewriter, node) || join_projection(rewriter, node);
}

static bool is_mean_over_pixels(const xgr_rewriter* rewriter, xgr_value_id value, xgr_value_id x) {
  xgr_node mean;
  uint32_t axes = 0;
  return xgr_match(rewriter, value, &xgr_op_mean, &mean) && mean.inputs[0] == x && xgr_is_float32(rewriter, x) &&
         xgr_resolve_axes(&((const xgr_reduce_params*)mean.params)->axes, 4, &axes, NULL) == XGR_OK &&
         axes == (1U << 1 | 1U << 2) && xgr_rank_of(rewriter, x) == 4;
}

bool xgr_fuse_squeeze_excite(xgr_rewriter* rewriter, const xgr_node* node) {
  for (uint32_t side = 0; side < 2 && node->op == &xgr_op_multiply && xgr_range_is_full(node->range); side++) {
    const xgr_value_id x = node->inputs[side];
    const int64_t channels = xgr_shape_back(&xgr_rewriter_array(rewriter, x)->shape, 1);
    xgr_node squeeze;
    xgr_node excite;
    if (find_member(rewriter, node->inputs[1 - side], &xgr_conv_f32_kernel, &excite) &&
        is_pointwise(rewriter, &excite) && find_member(rewriter, excite.inputs[0], &xgr_conv_f32_kernel, &squeeze) &&
        is_pointwise(rewriter, &squeeze) && is_mean_over_pixels(rewriter, squeeze.inputs[0], x) &&
        xgr_is_float32(rewriter, node->outputs[0]) &&
        xgr_rewriter_array(rewriter, excite.outputs[0])->shape.dims[3] == channels) {
      block b = {.inputs = {x}};
      add_member(rewriter, &b, &squeeze);
      add_member(rewriter, &b, &excite);
      return replace_with_block(rewriter, node, &xgr_op_squeeze_excite, &b);
    }
  }
  return false;
}
