/* Recognises a pool that is written as a reduction over a strided view [N, out H, out W, size H, size W, C]. */
#include "operators/operators.h"
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { VIEW_RANK = 6 };

static bool find_window(const xgr_strided_params* view, const xgr_shape* image, xgr_pool_params* out) {
  if (view->shape.count != VIEW_RANK || image->rank != 4 || xgr_shape_count(image) <= 0 ||
      xgr_ints_at(&view->offset, 0, 0) != 0) {
    return false;
  }
  const int64_t* dims = view->shape.values;
  const int64_t* strides = view->strides.values;
  const int64_t steps[] = {image->dims[2] * image->dims[3], image->dims[3]};
  bool fits = dims[0] == image->dims[0] && strides[0] == image->dims[1] * steps[0] && dims[5] == image->dims[3] &&
              strides[5] == 1;
  *out = (xgr_pool_params){.window.stride.count = 2, .size = {2, {dims[3], dims[4]}}};
  for (size_t i = 0; fits && i < 2; i++) {
    const int64_t stride = out->window.stride.values[i] = strides[1 + i] / steps[i];
    const int64_t room = image->dims[1 + i] - dims[3 + i];
    fits = strides[3 + i] == steps[i] && strides[1 + i] % steps[i] == 0 && stride > 0 && stride <= XGR_MAX_DIM &&
           dims[3 + i] > 0 && room >= 0 && dims[1 + i] == room / stride + 1;
  }
  return fits;
}

/* A maximum ignores padding of minus infinity, as long as each window also has a pixel. */
static xgr_value_id absorb_pad(const xgr_rewriter* rewriter, xgr_value_id image, xgr_pool_params* pool) {
  xgr_node node;
  if (!xgr_made_by(rewriter, image, &xgr_op_pad, &node)) {
    return image;
  }
  const xgr_pad_params* pad = node.params;
  bool fits = pad->value == -INFINITY && xgr_array_count(xgr_rewriter_array(rewriter, node.inputs[0])) > 0;
  for (uint32_t d = 0; d < 4; d++) {
    const int64_t most = d == 1 || d == 2 ? pool->size.values[d - 1] / 2 : 0;
    fits = fits && xgr_ints_at(&pad->before, d, 0) <= most && xgr_ints_at(&pad->after, d, 0) <= most;
  }
  if (fits) {
    pool->window.pad_before = (xgr_ints){2, {xgr_ints_at(&pad->before, 1, 0), xgr_ints_at(&pad->before, 2, 0)}};
    pool->window.pad_after = (xgr_ints){2, {xgr_ints_at(&pad->after, 1, 0), xgr_ints_at(&pad->after, 2, 0)}};
  }
  return fits ? node.inputs[0] : image;
}

bool xgr_recognize_pool(xgr_rewriter* rewriter, const xgr_node* node) {
  const xgr_reduce_params* reduction = node->params;
  xgr_node view;
  xgr_node flat;
  xgr_pool_params pool;
  uint32_t axes = 0;
  if ((node->op != &xgr_op_max && node->op != &xgr_op_mean) || reduction->keep_dims ||
      !xgr_is_float32(rewriter, node->inputs[0]) || !xgr_is_float32(rewriter, node->outputs[0]) ||
      !xgr_made_by(rewriter, node->inputs[0], &xgr_op_as_strided, &view) || view.input_count > 1 ||
      !xgr_made_by(rewriter, view.inputs[0], &xgr_op_reshape, &flat) ||
      xgr_resolve_axes(&reduction->axes, VIEW_RANK, &axes, NULL) != XGR_OK || axes != (1U << 3 | 1U << 4) ||
      !find_window(view.params, &xgr_rewriter_array(rewriter, flat.inputs[0])->shape, &pool)) {
    return false;
  }
  const bool is_max = node->op == &xgr_op_max;
  const xgr_value_id image = is_max ? absorb_pad(rewriter, flat.inputs[0], &pool) : flat.inputs[0];
  return xgr_replace(rewriter, node->outputs[0],
                     xgr_emit(&rewriter->emitter, is_max ? &xgr_op_max_pool : &xgr_op_average_pool, &pool, image));
}
