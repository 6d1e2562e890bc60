/* slice: a view of evenly spaced elements along some axes. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/copy.h"
#include "operators/operators.h"
#include "operators/views/views.h"

/* The elements taken along one axis. */
typedef struct span {
  uint32_t axis;
  int64_t start, length, step;
} span;

/* Python's rule for one end of a slice. */
static int64_t clip(int64_t index, int64_t dim, int64_t step) {
  const int64_t lowest = step < 0 ? -1 : 0;
  return xgr_min_int(xgr_max_int(index < 0 ? index + dim : index, lowest), dim + lowest);
}

static int64_t length_of(int64_t start, int64_t stop, int64_t step) {
  const int64_t distance = step > 0 ? stop - start : start - stop;
  return distance <= 0 ? 0 : (distance - 1) / (step > 0 ? step : -step) + 1;
}

static void measure_to_stop(int64_t start, int64_t stop, int64_t dim, span* taken) {
  taken->start = clip(start, dim, taken->step);
  taken->length = length_of(taken->start, clip(stop, dim, taken->step), taken->step);
}

static xgr_status measure_by_length(int64_t start, int64_t length, int64_t dim, span* taken, xgr_error* error) {
  taken->start = start < 0 && dim != XGR_UNKNOWN ? start + dim : start;
  taken->length = length;
  if (length < 0 || taken->step != 1 || (dim != XGR_UNKNOWN && (taken->start < 0 || length > dim - taken->start))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "%" PRId64 " elements from index %" PRId64 " are outside dim %u, of size %" PRId64, length, start,
                    taken->axis, dim);
  }
  return XGR_OK;
}

static xgr_status resolve_spans(const xgr_call* call, span* out_spans, xgr_error* error) {
  const xgr_slice_params* params = call->params;
  const xgr_shape* shape = &call->inputs[0]->shape;
  uint32_t next_input = 1;
  uint32_t axes = 0;
  xgr_sizes starts;
  xgr_sizes stops;
  XGR_TRY(xgr_resolve_axes(&params->axes, shape->rank, &axes, error));
  XGR_TRY(xgr_resolve_sizes(call, &params->starts, &next_input, &starts, error));
  XGR_TRY(xgr_resolve_sizes(call, &params->stops, &next_input, &stops, error));
  for (uint32_t i = 0; i < params->axes.count; i++) {
    span* taken = &out_spans[i];
    *taken = (span){.axis = xgr_axis_index(params->axes.values[i], shape->rank),
                    .length = XGR_UNKNOWN,
                    .step = xgr_ints_at(&params->steps, i, 1)};
    if (i >= starts.count || i >= stops.count || taken->step == 0 || taken->step == INT64_MIN) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "axis %u needs a start, a stop, and a step other than 0",
                      taken->axis);
    }
    const int64_t dim = shape->dims[taken->axis];
    if (params->by_length && xgr_size_is_known(&stops, i)) {
      XGR_TRY(measure_by_length(starts.values[i], stops.values[i], dim, taken, error));
    } else if (xgr_size_is_known(&starts, i) && xgr_size_is_known(&stops, i) && dim != XGR_UNKNOWN) {
      measure_to_stop(starts.values[i], stops.values[i], dim, taken);
    }
  }
  return XGR_OK;
}

static uint32_t span_count(const xgr_call* call) { return ((const xgr_slice_params*)call->params)->axes.count; }

static xgr_status infer_slice(const xgr_call* call, xgr_error* error) {
  span spans[XGR_MAX_RANK] = {0};
  XGR_TRY(resolve_spans(call, spans, error));
  call->outputs[0]->shape = call->inputs[0]->shape;
  for (uint32_t i = 0; i < span_count(call); i++) {
    call->outputs[0]->shape.dims[spans[i].axis] = spans[i].length;
  }
  return xgr_keep_movable_type(call->inputs[0], call->outputs[0], error);
}

static bool view_slice(const xgr_call* call, xgr_layout* out_layout) {
  const xgr_array* input = call->inputs[0];
  span spans[XGR_MAX_RANK] = {0};
  (void)resolve_spans(call, spans, NULL);
  for (uint32_t i = 0; i < input->shape.rank; i++) {
    out_layout->strides[i] = input->strides[i];
  }
  for (uint32_t i = 0; i < span_count(call); i++) {
    out_layout->offset += spans[i].start * input->strides[spans[i].axis];
    out_layout->strides[spans[i].axis] *= spans[i].length > 1 ? spans[i].step : 1;
  }
  return true;
}

void xgr_slice_starts(const xgr_call* call, size_t* starts) {
  span spans[XGR_MAX_RANK] = {0};
  (void)resolve_spans(call, spans, NULL);
  for (uint32_t i = 0; i < span_count(call); i++) {
    if (call->inputs[0]->shape.dims[spans[i].axis] != XGR_UNKNOWN) {
      starts[spans[i].axis] = (size_t)spans[i].start;
    }
  }
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_slice_params, axes, INTS),      XGR_FIELD(xgr_slice_params, starts, INTS),
    XGR_FIELD(xgr_slice_params, stops, INTS),     XGR_FIELD(xgr_slice_params, steps, INTS),
    XGR_FIELD(xgr_slice_params, by_length, BOOL),
};

const xgr_op xgr_op_slice = {
    .name = "slice",
    .min_inputs = 1,
    .max_inputs = 1 + 2 * XGR_MAX_RANK,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .first_size_input = 1,
    XGR_PARAMS(xgr_slice_params, fields),
    .infer = infer_slice,
    .view = view_slice,
    .plain = &xgr_view_kernel,
};
