/* as_strided: a view of a list of elements, with any shape and strides that stay inside it. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/copy.h"
#include "operators/operators.h"
#include "operators/views/views.h"

typedef struct geometry {
  xgr_sizes shape, strides, offset;
} geometry;

static xgr_status resolve_list(const xgr_call* call, const xgr_ints* list, const char* name, uint32_t* next_input,
                               xgr_sizes* out_sizes, xgr_error* error) {
  XGR_TRY(xgr_resolve_sizes(call, list, next_input, out_sizes, error));
  for (uint32_t i = 0; i < out_sizes->count; i++) {
    if (out_sizes->values[i] < 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "entry %u of its %s cannot be %" PRId64, i, name,
                      out_sizes->values[i]);
    }
  }
  return XGR_OK;
}

static xgr_status resolve(const xgr_call* call, geometry* out, xgr_error* error) {
  const xgr_strided_params* params = call->params;
  uint32_t next_input = 1;
  XGR_TRY(resolve_list(call, &params->shape, "shape", &next_input, &out->shape, error));
  XGR_TRY(resolve_list(call, &params->strides, "strides", &next_input, &out->strides, error));
  return resolve_list(call, &params->offset, "offset", &next_input, &out->offset, error);
}

/* Of a view that is not empty. Saturates. A stride or an offset that is not yet known counts as 0. */
static int64_t last_index(const geometry* view) {
  int64_t last = view->offset.values[0];
  for (uint32_t i = 0; i < view->shape.count; i++) {
    int64_t reach = 0;
    if (!xgr_multiply_ints(view->shape.values[i] - 1, view->strides.values[i], &reach) ||
        !xgr_add_ints(last, reach, &last)) {
      return INT64_MAX;
    }
  }
  return last;
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  geometry view;
  XGR_TRY(resolve(call, &view, error));
  if (input->shape.rank != 1 || view.strides.count != view.shape.count || view.offset.count > 1) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "it needs an input of rank 1, %u strides and at most 1 offset, but has rank %u, %u and %u",
                    view.shape.count, input->shape.rank, view.strides.count, view.offset.count);
  }
  xgr_shape shape = {.rank = view.shape.count};
  for (uint32_t i = 0; i < shape.rank; i++) {
    shape.dims[i] = xgr_size_is_known(&view.shape, i) ? view.shape.values[i] : XGR_UNKNOWN;
  }
  const int64_t length = input->shape.dims[0];
  if (length != XGR_UNKNOWN && xgr_shape_count(&shape) > 0 && last_index(&view) >= length) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shape %s reaches element %" PRId64 ", but the input has %" PRId64,
                    xgr_shape_text(&shape).text, last_index(&view), length);
  }
  call->outputs[0]->shape = shape;
  return xgr_keep_movable_type(input, call->outputs[0], error);
}

static bool view_strided(const xgr_call* call, xgr_layout* out_layout) {
  const int64_t unit = call->inputs[0]->strides[0];
  geometry view = {0};
  (void)resolve(call, &view, NULL);
  out_layout->offset = view.offset.values[0] * unit;
  for (uint32_t i = 0; i < view.shape.count; i++) {
    out_layout->strides[i] = view.shape.values[i] > 1 ? view.strides.values[i] * unit : 0;
  }
  return true;
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_strided_params, shape, INTS),
    XGR_FIELD(xgr_strided_params, strides, INTS),
    XGR_FIELD(xgr_strided_params, offset, INTS),
};

const xgr_op xgr_op_as_strided = {
    .name = "as_strided",
    .min_inputs = 1,
    .max_inputs = 2 + 2 * XGR_MAX_RANK,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .first_size_input = 1,
    XGR_PARAMS(xgr_strided_params, fields),
    .infer = infer,
    .view = view_strided,
    .plain = &xgr_view_kernel,
};
