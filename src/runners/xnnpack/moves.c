/* The lowerings of the operators that only move elements. */
#include "core/numbers.h"
#include "operators/common/indices.h"
#include "operators/views/views.h"
#include "runners/xnnpack/lowering.h"
#include "runners/xnnpack/values.h"

static enum xnn_status define_reshape(const xgr_call* call, const xgr_xnn_node* node) {
  size_t dims[XNN_MAX_TENSOR_DIMS];
  const size_t rank = xgr_xnn_dims(&call->outputs[0]->shape, dims);
  return xnn_define_static_reshape(node->subgraph, rank, dims, node->inputs[0], node->outputs[0], 0);
}

static enum xnn_status define_transpose(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_ints* axes = &((const xgr_axes_params*)call->params)->axes;
  size_t order[XNN_MAX_TENSOR_DIMS] = {0};
  for (uint32_t i = 0; i < axes->count; i++) {
    order[i] = xgr_axis_index(axes->values[i], axes->count);
  }
  return xnn_define_static_transpose(node->subgraph, xgr_max_size(axes->count, 1), order, node->inputs[0],
                                     node->outputs[0], 0);
}

static const char* lacks_slice(const xgr_call* call) {
  const xgr_ints* steps = &((const xgr_slice_params*)call->params)->steps;
  for (uint32_t i = 0; i < steps->count; i++) {
    if (steps->values[i] != 1) {
      return "XNNPACK slices only in steps of 1";
    }
  }
  return call->input_count > 1 ? "XNNPACK cannot move a slice between runs" : xgr_xnn_lacks_types(call);
}

static enum xnn_status define_slice(const xgr_call* call, const xgr_xnn_node* node) {
  size_t starts[XNN_MAX_TENSOR_DIMS] = {0};
  size_t sizes[XNN_MAX_TENSOR_DIMS];
  const size_t rank = xgr_xnn_dims(&call->outputs[0]->shape, sizes);
  xgr_slice_starts(call, starts);
  for (uint32_t i = 0; i < call->inputs[0]->shape.rank; i++) {
    sizes[i] = call->inputs[0]->shape.dims[i] != XGR_UNKNOWN ? sizes[i] : 1;
  }
  return xnn_define_static_slice(node->subgraph, rank, starts, sizes, node->inputs[0], node->outputs[0], 0);
}

static enum xnn_status define_concat(const xgr_call* call, const xgr_xnn_node* node) {
  const int32_t axis = (int32_t)xgr_call_axis(call);
  const uint32_t* in = node->inputs;
  const uint32_t out = node->outputs[0];
  switch (call->input_count) {
    case 1:
      return xnn_define_copy(node->subgraph, in[0], out, 0);
    case 2:
      return xnn_define_concatenate2(node->subgraph, axis, in[0], in[1], out, 0);
    case 3:
      return xnn_define_concatenate3(node->subgraph, axis, in[0], in[1], in[2], out, 0);
    case 4:
      return xnn_define_concatenate4(node->subgraph, axis, in[0], in[1], in[2], in[3], out, 0);
    default:
      return xnn_define_concatenate5(node->subgraph, axis, in[0], in[1], in[2], in[3], in[4], out, 0);
  }
}

static const char* lacks_pad(const xgr_call* call) {
  return call->inputs[0]->shape.rank == 0 ? "XNNPACK cannot pad a scalar" : xgr_xnn_lacks_types(call);
}

static enum xnn_status define_pad(const xgr_call* call, const xgr_xnn_node* node) {
  const xgr_pad_params* params = call->params;
  size_t before[XGR_MAX_RANK];
  size_t after[XGR_MAX_RANK];
  for (uint32_t i = 0; i < XGR_MAX_RANK; i++) {
    before[i] = (size_t)xgr_ints_at(&params->before, i, 0);
    after[i] = (size_t)xgr_ints_at(&params->after, i, 0);
  }
  return xnn_define_static_constant_pad(node->subgraph, before, after, (float)params->value, node->inputs[0],
                                        node->outputs[0], 0);
}

const xgr_xnn_lowering xgr_xnn_reshape = {
    .lacks = xgr_xnn_lacks_types, .define = define_reshape, .defined_per_shape = true};
const xgr_xnn_lowering xgr_xnn_transpose = {.lacks = xgr_xnn_lacks_types, .define = define_transpose};
const xgr_xnn_lowering xgr_xnn_slice = {.lacks = lacks_slice, .define = define_slice, .defined_per_shape = true};
const xgr_xnn_lowering xgr_xnn_concat = {.lacks = xgr_xnn_lacks_types, .define = define_concat};
const xgr_xnn_lowering xgr_xnn_pad = {.lacks = lacks_pad, .define = define_pad};
