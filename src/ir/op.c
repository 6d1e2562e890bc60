#include "ir/op.h"

#include <inttypes.h>

#include "core/elements.h"

xgr_status xgr_require_type(xgr_array* output, xgr_type type, xgr_error* error) {
  xgr_default_type(output, type);
  if (!xgr_types_equal(xgr_array_type(output), type)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the output is %s, but must be %s",
                    xgr_type_text(xgr_array_type(output)).text, xgr_type_text(type).text);
  }
  return XGR_OK;
}

xgr_status xgr_require_real(const xgr_call* call, xgr_error* error) {
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (call->inputs[i] != NULL && !xgr_dtype_is_real(call->inputs[i]->dtype)) {
      return xgr_fail(error, XGR_UNSUPPORTED, "input %u cannot be %s", i, xgr_dtype_name(call->inputs[i]->dtype));
    }
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    const xgr_array* output = call->outputs[i];
    const bool is_writable = xgr_dtype_is_real(output->dtype) && output->dtype != XGR_UINT4 &&
                             (output->quantization == NULL || output->quantization->kind == XGR_QUANTIZED_PER_TENSOR);
    if (output->dtype != XGR_DTYPE_NONE && !is_writable) {
      return xgr_fail(error, XGR_UNSUPPORTED, "output %u cannot be %s", i, xgr_type_text(xgr_array_type(output)).text);
    }
  }
  return XGR_OK;
}

xgr_status xgr_resolve_sizes(const xgr_call* call, const xgr_ints* list, uint32_t* next_input, xgr_sizes* out_sizes,
                             xgr_error* error) {
  *out_sizes = (xgr_sizes){.count = list->count};
  for (uint32_t i = 0; i < list->count; i++) {
    if (list->values[i] != XGR_FROM_INPUT) {
      out_sizes->values[i] = list->values[i];
      continue;
    }
    const uint32_t index = (*next_input)++;
    const xgr_array* size = xgr_call_input(call, index);
    if (size == NULL || !xgr_dtype_is_integer(size->dtype) || xgr_array_count(size) != 1) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %u gives a size, so it must be one integer", index);
    }
    if (size->data != NULL) {
      out_sizes->values[i] = xgr_load_int(size, 0);
    } else {
      out_sizes->unknown |= 1U << i;
    }
  }
  return XGR_OK;
}

xgr_status xgr_resolve_axis(int64_t axis, uint32_t rank, uint32_t* out_axis, xgr_error* error) {
  if (axis < -(int64_t)rank || axis >= rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "rank %u has no axis %" PRId64, rank, axis);
  }
  *out_axis = xgr_axis_index(axis, rank);
  return XGR_OK;
}

xgr_status xgr_resolve_axes(const xgr_ints* axes, uint32_t rank, uint32_t* out_mask, xgr_error* error) {
  *out_mask = 0;
  for (uint32_t i = 0; i < axes->count; i++) {
    uint32_t axis = 0;
    XGR_TRY(xgr_resolve_axis(axes->values[i], rank, &axis, error));
    if ((*out_mask >> axis & 1U) != 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "axis %u is listed twice", axis);
    }
    *out_mask |= 1U << axis;
  }
  return XGR_OK;
}

xgr_status xgr_call_infer(const xgr_call* call, xgr_error* error) {
  XGR_TRY(call->op->infer(call, error));
  for (uint32_t i = 0; i < call->output_count; i++) {
    XGR_TRY(xgr_array_check_limits(call->outputs[i], error));
    xgr_array_make_dense(call->outputs[i]);
  }
  return XGR_OK;
}

bool xgr_call_is_idle(const xgr_call* call) {
  bool is_idle = (call->op->flags & XGR_OP_HAS_EFFECT) == 0;
  for (uint32_t i = 0; is_idle && i < call->output_count; i++) {
    is_idle = xgr_array_count(call->outputs[i]) == 0;
  }
  return is_idle;
}

void xgr_call_describe(const xgr_call* call, xgr_digest* digest) {
  xgr_digest_add_string(digest, call->op->name);
  xgr_digest_add(digest, &call->range, sizeof call->range);
  for (size_t i = 0; i < call->op->field_count; i++) {
    const xgr_field* field = &call->op->fields[i];
    const void* member = (const char*)call->params + field->offset;
    if (field->type == XGR_FIELD_INTS) {
      const xgr_ints* list = member;
      xgr_digest_add(digest, list->values, list->count * sizeof list->values[0]);
    } else {
      xgr_digest_add(digest, member, field->type == XGR_FIELD_BOOL ? sizeof(bool) : sizeof(int64_t));
    }
  }
}

uint64_t xgr_product_multiply_adds(const xgr_call* call) {
  return (uint64_t)xgr_array_count(call->outputs[0]) * (uint64_t)xgr_shape_back(&call->inputs[0]->shape, 1);
}
