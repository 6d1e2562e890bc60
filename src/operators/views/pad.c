/* pad: the input inside a border of one value. */
#include <inttypes.h>

#include "core/elements.h"
#include "ir/kernel.h"
#include "operators/common/copy.h"
#include "operators/operators.h"

static xgr_status check_amounts(const xgr_ints* amounts, const char* name, const xgr_shape* shape, xgr_error* error) {
  if (amounts->count != 0 && amounts->count != shape->rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has %u entries, but the input %s has %u dims", name,
                    amounts->count, xgr_shape_text(shape).text, shape->rank);
  }
  for (uint32_t i = 0; i < amounts->count; i++) {
    if (amounts->values[i] < 0 || amounts->values[i] > XGR_MAX_DIM) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "a padding of %" PRId64 " %s dim %u is outside 0..%" PRId64,
                      amounts->values[i], name, i, XGR_MAX_DIM);
    }
  }
  return XGR_OK;
}

static xgr_status check_type(const xgr_array* input, double value, xgr_error* error) {
  if (input->dtype == XGR_UINT4 ||
      (input->quantization != NULL && !xgr_array_is_quantized(input, XGR_QUANTIZED_PER_TENSOR))) {
    return xgr_fail(error, XGR_UNSUPPORTED, "%s cannot be padded", xgr_type_text(xgr_array_type(input)).text);
  }
  if (value != 0 && !xgr_dtype_is_real(input->dtype)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "%s can be padded only with 0, not %g", xgr_dtype_name(input->dtype),
                    value);
  }
  return XGR_OK;
}

static xgr_status infer_pad(const xgr_call* call, xgr_error* error) {
  const xgr_pad_params* params = call->params;
  const xgr_array* input = call->inputs[0];
  XGR_TRY(check_amounts(&params->before, "before", &input->shape, error));
  XGR_TRY(check_amounts(&params->after, "after", &input->shape, error));
  XGR_TRY(check_type(input, params->value, error));
  xgr_shape shape = input->shape;
  for (uint32_t i = 0; i < shape.rank; i++) {
    if (shape.dims[i] != XGR_UNKNOWN) {
      shape.dims[i] += xgr_ints_at(&params->before, i, 0) + xgr_ints_at(&params->after, i, 0);
    }
  }
  call->outputs[0]->shape = shape;
  return xgr_require_type(call->outputs[0], xgr_array_type(input), error);
}

static void copy_unless_empty(const xgr_invocation* step, const xgr_array* from, xgr_array to) {
  if (xgr_array_count(&to) > 0) {
    xgr_copy(step->context->pool, from, &to);
  }
}

/* Peels the border off one dim at a time, so that each element is written once. */
static xgr_status execute_pad(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_pad_params* params = step->call.params;
  const xgr_array* input = step->call.inputs[0];
  uint64_t widest_element[2] = {0};
  xgr_array border = xgr_array_make(input->dtype, &(xgr_shape){.rank = 0}, widest_element);
  border.quantization = input->quantization;
  if (xgr_dtype_is_real(input->dtype)) {
    xgr_store_doubles(&border, 0, 1, 1, &params->value);
  }
  xgr_array inside = *step->call.outputs[0];
  for (uint32_t i = 0; i < input->shape.rank; i++) {
    const int64_t before = xgr_ints_at(&params->before, i, 0);
    const int64_t length = input->shape.dims[i];
    copy_unless_empty(step, &border, xgr_array_part(&inside, i, 0, before));
    copy_unless_empty(step, &border, xgr_array_part(&inside, i, before + length, xgr_ints_at(&params->after, i, 0)));
    inside = xgr_array_part(&inside, i, before, length);
  }
  copy_unless_empty(step, input, inside);
  return XGR_OK;
}

static const xgr_field pad_fields[] = {
    XGR_FIELD(xgr_pad_params, before, INTS),
    XGR_FIELD(xgr_pad_params, after, INTS),
    XGR_FIELD(xgr_pad_params, value, REAL),
};

const xgr_op xgr_op_pad = {
    .name = "pad",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    XGR_PARAMS(xgr_pad_params, pad_fields),
    .infer = infer_pad,
    .plain = &(const xgr_kernel){.name = "pad", .strided_inputs = XGR_ALL_INPUTS, .execute = execute_pad},
};
