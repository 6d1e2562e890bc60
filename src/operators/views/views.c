/* The operators that show their input in another shape or order, without changing an element. */
#include "operators/views/views.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/copy.h"
#include "operators/operators.h"

static xgr_status copy_view(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_array* input = step->call.inputs[0];
  const xgr_array* output = step->call.outputs[0];
  xgr_layout layout = {0};
  if (!step->call.op->view(&step->call, &layout)) {
    const xgr_array same_shape = xgr_array_make(output->dtype, &input->shape, output->data);
    xgr_copy(step->context->pool, input, &same_shape);
    return XGR_OK;
  }
  xgr_array view = *output;
  view.data = (char*)input->data + layout.offset * (int64_t)xgr_dtype_size(input->dtype);
  for (uint32_t i = 0; i < view.shape.rank; i++) {
    view.strides[i] = layout.strides[i];
  }
  xgr_copy(step->context->pool, &view, output);
  return XGR_OK;
}

const xgr_kernel xgr_view_kernel = {.name = "view", .strided_inputs = XGR_ALL_INPUTS, .execute = copy_view};

/* Splits or merges runs of dims that the input steps through evenly. */
static bool view_in_same_order(const xgr_call* call, xgr_layout* out_layout) {
  const xgr_array* input = call->inputs[0];
  const xgr_shape* shape = &call->outputs[0]->shape;
  uint32_t source = input->shape.rank;
  int64_t stride = 1;
  int64_t available = 1; /* Elements that are still to be had at `stride`. */
  for (uint32_t i = shape->rank; i-- > 0;) {
    while (available % shape->dims[i] != 0) {
      const int64_t dim = input->shape.dims[--source];
      if (available == 1) {
        stride = input->strides[source];
      } else if (dim != 1 && input->strides[source] != stride * available) {
        return false;
      }
      available *= dim;
    }
    out_layout->strides[i] = stride;
    stride *= shape->dims[i];
    available /= shape->dims[i];
  }
  return true;
}

static xgr_status resolve_shape(const xgr_call* call, xgr_sizes* out_sizes, xgr_error* error) {
  uint32_t next_input = 1;
  XGR_TRY(xgr_keep_movable_type(call->inputs[0], call->outputs[0], error));
  XGR_TRY(xgr_resolve_sizes(call, &((const xgr_shape_params*)call->params)->shape, &next_input, out_sizes, error));
  for (uint32_t i = 0; i < out_sizes->count; i++) {
    if (out_sizes->values[i] < -1) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u cannot be %" PRId64, i, out_sizes->values[i]);
    }
  }
  return XGR_OK;
}

static xgr_status infer_reshape(const xgr_call* call, xgr_error* error) {
  xgr_sizes sizes;
  XGR_TRY(resolve_shape(call, &sizes, error));
  xgr_shape wanted = {.rank = sizes.count};
  xgr_shape given = wanted; /* With 1 for the dim that takes the rest. */
  uint32_t rest_count = 0;
  uint32_t rest = 0;
  for (uint32_t i = 0; i < sizes.count; i++) {
    wanted.dims[i] = xgr_size_is_known(&sizes, i) ? sizes.values[i] : XGR_UNKNOWN;
    given.dims[i] = sizes.values[i] == -1 ? 1 : wanted.dims[i];
    rest_count += sizes.values[i] == -1;
    rest = sizes.values[i] == -1 ? i : rest;
  }
  const int64_t count = xgr_array_count(call->inputs[0]);
  const int64_t product = xgr_shape_count(&given);
  const bool is_known = count != XGR_UNKNOWN && product != XGR_UNKNOWN;
  if (rest_count > 1 || (is_known && (rest_count == 0 ? count != product : product == 0 || count % product != 0))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shape %s cannot be viewed as %s",
                    xgr_shape_text(&call->inputs[0]->shape).text, xgr_shape_text(&wanted).text);
  }
  if (is_known && rest_count == 1) {
    wanted.dims[rest] = count / product;
  }
  call->outputs[0]->shape = wanted;
  return XGR_OK;
}

static const xgr_field shape_fields[] = {XGR_FIELD(xgr_shape_params, shape, INTS)};

const xgr_op xgr_op_reshape = {
    .name = "reshape",
    .min_inputs = 1,
    .max_inputs = 1 + XGR_MAX_RANK,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .first_size_input = 1,
    XGR_PARAMS(xgr_shape_params, shape_fields),
    .infer = infer_reshape,
    .view = view_in_same_order,
    .plain = &xgr_view_kernel,
};

static xgr_status infer_expand(const xgr_call* call, xgr_error* error) {
  xgr_sizes sizes;
  XGR_TRY(resolve_shape(call, &sizes, error));
  const xgr_shape* from = &call->inputs[0]->shape;
  xgr_shape shape = {.rank = sizes.count};
  bool fits = shape.rank >= from->rank;
  for (uint32_t back = 1; back <= shape.rank; back++) {
    const uint32_t i = shape.rank - back;
    const int64_t dim = xgr_shape_back(from, back);
    const bool is_known = xgr_size_is_known(&sizes, i);
    shape.dims[i] = is_known && sizes.values[i] != -1 ? sizes.values[i] : is_known || dim != 1 ? dim : XGR_UNKNOWN;
    fits = fits && (dim == 1 || xgr_dims_may_match(dim, shape.dims[i]));
  }
  if (!fits) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shape %s cannot be expanded to %s", xgr_shape_text(from).text,
                    xgr_shape_text(&shape).text);
  }
  call->outputs[0]->shape = shape;
  return XGR_OK;
}

static bool view_expand(const xgr_call* call, xgr_layout* out_layout) {
  const xgr_array* input = call->inputs[0];
  const uint32_t rank = call->outputs[0]->shape.rank;
  for (uint32_t back = 1; back <= rank; back++) {
    out_layout->strides[rank - back] =
        xgr_shape_back(&input->shape, back) == 1 ? 0 : input->strides[input->shape.rank - back];
  }
  return true;
}

const xgr_op xgr_op_expand = {
    .name = "expand",
    .min_inputs = 1,
    .max_inputs = 1 + XGR_MAX_RANK,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .first_size_input = 1,
    XGR_PARAMS(xgr_shape_params, shape_fields),
    .infer = infer_expand,
    .view = view_expand,
    .plain = &xgr_view_kernel,
};

static const xgr_ints* axes_of(const xgr_call* call) { return &((const xgr_axes_params*)call->params)->axes; }

static xgr_status infer_transpose(const xgr_call* call, xgr_error* error) {
  const xgr_shape* from = &call->inputs[0]->shape;
  const xgr_ints* axes = axes_of(call);
  uint32_t mask = 0;
  XGR_TRY(xgr_resolve_axes(axes, from->rank, &mask, error));
  if (axes->count != from->rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%u axes cannot reorder shape %s", axes->count,
                    xgr_shape_text(from).text);
  }
  call->outputs[0]->shape.rank = from->rank;
  for (uint32_t i = 0; i < from->rank; i++) {
    call->outputs[0]->shape.dims[i] = from->dims[xgr_axis_index(axes->values[i], from->rank)];
  }
  return xgr_keep_movable_type(call->inputs[0], call->outputs[0], error);
}

static bool view_transpose(const xgr_call* call, xgr_layout* out_layout) {
  const xgr_ints* axes = axes_of(call);
  for (uint32_t i = 0; i < axes->count; i++) {
    out_layout->strides[i] = call->inputs[0]->strides[xgr_axis_index(axes->values[i], axes->count)];
  }
  return true;
}

static const xgr_field axes_fields[] = {XGR_FIELD(xgr_axes_params, axes, INTS)};

const xgr_op xgr_op_transpose = {
    .name = "transpose",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    XGR_PARAMS(xgr_axes_params, axes_fields),
    .infer = infer_transpose,
    .view = view_transpose,
    .plain = &xgr_view_kernel,
};

static xgr_status infer_unsqueeze(const xgr_call* call, xgr_error* error) {
  const xgr_shape* from = &call->inputs[0]->shape;
  xgr_shape* shape = &call->outputs[0]->shape;
  const uint32_t rank = from->rank + axes_of(call)->count;
  if (rank > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "rank %u is over the limit of %d", rank, XGR_MAX_RANK);
  }
  uint32_t added = 0;
  XGR_TRY(xgr_resolve_axes(axes_of(call), rank, &added, error));
  shape->rank = rank;
  for (uint32_t i = 0, source = 0; i < rank; i++) {
    shape->dims[i] = (added >> i & 1U) != 0 ? 1 : from->dims[source++];
  }
  return xgr_keep_movable_type(call->inputs[0], call->outputs[0], error);
}

const xgr_op xgr_op_unsqueeze = {
    .name = "unsqueeze",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    XGR_PARAMS(xgr_axes_params, axes_fields),
    .infer = infer_unsqueeze,
    .view = view_in_same_order,
    .plain = &xgr_view_kernel,
};

static xgr_status infer_squeeze(const xgr_call* call, xgr_error* error) {
  const xgr_shape* from = &call->inputs[0]->shape;
  xgr_shape shape = {0};
  uint32_t dropped = 0;
  XGR_TRY(xgr_resolve_axes(axes_of(call), from->rank, &dropped, error));
  for (uint32_t i = 0; i < from->rank; i++) {
    if ((dropped >> i & 1U) == 0) {
      shape.dims[shape.rank++] = from->dims[i];
    } else if (!xgr_dims_may_match(from->dims[i], 1)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of shape %s is not 1", i, xgr_shape_text(from).text);
    }
  }
  call->outputs[0]->shape = shape;
  return xgr_keep_movable_type(call->inputs[0], call->outputs[0], error);
}

const xgr_op xgr_op_squeeze = {
    .name = "squeeze",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    XGR_PARAMS(xgr_axes_params, axes_fields),
    .infer = infer_squeeze,
    .view = view_in_same_order,
    .plain = &xgr_view_kernel,
};

static xgr_status infer_copy(const xgr_call* call, xgr_error* error) {
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_keep_movable_type(call->inputs[0], call->outputs[0], error);
}

const xgr_op xgr_op_copy = {
    .name = "copy",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_copy,
    .view = view_in_same_order,
    .plain = &xgr_view_kernel,
};

static xgr_status infer_reinterpret(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  xgr_array* output = call->outputs[0];
  xgr_default_type(output, (xgr_type){input->dtype, NULL});
  xgr_array unused = {0};
  XGR_TRY(xgr_keep_movable_type(input, &unused, error));
  XGR_TRY(xgr_keep_movable_type(output, output, error));
  if (xgr_dtype_size(input->dtype) != xgr_dtype_size(output->dtype)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s and %s differ in size", xgr_dtype_name(input->dtype),
                    xgr_dtype_name(output->dtype));
  }
  output->shape = input->shape;
  return XGR_OK;
}

const xgr_op xgr_op_reinterpret = {
    .name = "reinterpret",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_reinterpret,
    .view = view_in_same_order,
    .plain = &xgr_view_kernel,
};
