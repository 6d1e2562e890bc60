/* Joins tensors along an axis, and cuts one into pieces. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/copy.h"
#include "operators/common/indices.h"
#include "operators/operators.h"
#include "operators/views/views.h"

static const xgr_field fields[] = {XGR_FIELD(xgr_axis_params, axis, INT)};

/* Extends `shape` by `piece`, and learns the dims that only the piece knows. */
static bool join_shape(xgr_shape* shape, const xgr_shape* piece, uint32_t axis) {
  bool fits = piece->rank == shape->rank;
  for (uint32_t d = 0; fits && d < shape->rank; d++) {
    const int64_t a = shape->dims[d];
    const int64_t b = piece->dims[d];
    fits = d == axis || xgr_dims_may_match(a, b);
    shape->dims[d] = d != axis ? xgr_max_int(a, b) : a == XGR_UNKNOWN || b == XGR_UNKNOWN ? XGR_UNKNOWN : a + b;
  }
  return fits;
}

static xgr_status infer_concat(const xgr_call* call, xgr_error* error) {
  xgr_shape shape = call->inputs[0]->shape;
  uint32_t axis = 0;
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), shape.rank, &axis, error));
  shape.dims[axis] = 0;
  for (uint32_t i = 0; i < call->input_count; i++) {
    const xgr_array* input = call->inputs[i];
    if (input == NULL) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %u is not given", i);
    }
    XGR_TRY_IN(xgr_keep_movable_type(input, call->outputs[0], error), error, "input %u", i);
    if (!join_shape(&shape, &input->shape, axis)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %u has shape %s, which does not join %s along axis %u", i,
                      xgr_shape_text(&input->shape).text, xgr_shape_text(&call->inputs[0]->shape).text, axis);
    }
  }
  call->outputs[0]->shape = shape;
  return XGR_OK;
}

static xgr_status execute_concat(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const uint32_t axis = xgr_call_axis(call);
  int64_t start = 0;
  for (uint32_t i = 0; i < call->input_count; i++) {
    const xgr_array part = xgr_array_part(call->outputs[0], axis, start, call->inputs[i]->shape.dims[axis]);
    if (call->inputs[i]->data != part.data) { /* Else its maker has written it in place. */
      xgr_copy(step->context->pool, call->inputs[i], &part);
    }
    start += part.shape.dims[axis];
  }
  return XGR_OK;
}

static const xgr_kernel concat_kernel = {.name = "concat", .strided_inputs = XGR_ALL_INPUTS, .execute = execute_concat};

const xgr_op xgr_op_concat = {
    .name = "concat",
    .min_inputs = 1,
    .max_inputs = XGR_MAX_NODE_ARITY,
    .output_count = 1,
    XGR_PARAMS(xgr_axis_params, fields),
    .infer = infer_concat,
    .plain = &concat_kernel,
};

static xgr_status infer_chunk(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  uint32_t axis = 0;
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), input->shape.rank, &axis, error));
  const int64_t dim = input->shape.dims[axis];
  const int64_t length = dim == XGR_UNKNOWN ? 0 : (int64_t)xgr_divide_up((size_t)dim, call->output_count);
  if (dim > 0 && length * (call->output_count - 1) >= dim) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of shape %s makes fewer than %u pieces of %" PRId64, axis,
                    xgr_shape_text(&input->shape).text, call->output_count, length);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    XGR_TRY(xgr_keep_movable_type(input, call->outputs[i], error));
    call->outputs[i]->shape = input->shape;
    call->outputs[i]->shape.dims[axis] = dim == XGR_UNKNOWN ? dim : xgr_min_int(length, dim - i * length);
  }
  return XGR_OK;
}

static xgr_status execute_chunk(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const uint32_t axis = xgr_call_axis(call);
  int64_t start = 0;
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array part = xgr_array_part(call->inputs[0], axis, start, call->outputs[i]->shape.dims[axis]);
    xgr_copy(step->context->pool, &part, call->outputs[i]);
    start += part.shape.dims[axis];
  }
  return XGR_OK;
}

static const xgr_kernel chunk_kernel = {.name = "chunk", .strided_inputs = XGR_ALL_INPUTS, .execute = execute_chunk};

const xgr_op xgr_op_chunk = {
    .name = "chunk",
    .min_inputs = 1,
    .max_inputs = 1,
    XGR_PARAMS(xgr_axis_params, fields),
    .infer = infer_chunk,
    .plain = &chunk_kernel,
};
