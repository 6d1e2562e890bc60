/* resample: changes the length of one dim, by PyTorch's rules for interpolation. */
#include <inttypes.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/common/copy.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

static xgr_status check_params(const xgr_resample_params* params, xgr_error* error) {
  if (params->filter < XGR_FILTER_NEAREST || params->filter > XGR_FILTER_ANTIALIASED_CUBIC) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "there is no filter %" PRId64, params->filter);
  }
  if (!(params->scale == 0 || (params->scale >= 1.0 / XGR_MAX_DIM && params->scale <= XGR_MAX_DIM))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "no dim can be scaled by %g", params->scale);
  }
  if (params->size.count > 1 || (params->size.count == 0 && params->scale == 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "it needs one size, or a scale");
  }
  return XGR_OK;
}

static xgr_status infer_resample(const xgr_call* call, xgr_error* error) {
  const xgr_resample_params* params = call->params;
  const xgr_array* input = call->inputs[0];
  uint32_t axis = 0;
  uint32_t next_input = 1;
  xgr_sizes sizes;
  XGR_TRY(check_params(params, error));
  XGR_TRY(xgr_resolve_axis(params->axis, input->shape.rank, &axis, error));
  XGR_TRY(xgr_resolve_sizes(call, &params->size, &next_input, &sizes, error));
  const int64_t old = input->shape.dims[axis];
  const bool is_known = sizes.count > 0 ? xgr_size_is_known(&sizes, 0) : old != XGR_UNKNOWN;
  const int64_t size = sizes.count > 0 ? sizes.values[0] : (int64_t)((double)old * params->scale);
  if (is_known && (size < 1 || size > XGR_MAX_DIM || old == 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of %s cannot become %" PRId64, axis,
                    xgr_shape_text(&input->shape).text, size);
  }
  call->outputs[0]->shape = input->shape;
  call->outputs[0]->shape.dims[axis] = is_known ? size : XGR_UNKNOWN;
  return params->filter == XGR_FILTER_NEAREST ? xgr_keep_movable_type(input, call->outputs[0], error)
                                              : xgr_infer_real_result(call, error);
}

/* The tensor is seen as [outer, length, inner], and a row is `inner` elements. */
typedef struct resampling {
  xgr_wide wide;
  const xgr_resample_params* params;
  int64_t inputs, outputs, inner;
  double step; /* Inputs for each output. */
} resampling;

/* PyTorch computes positions in float unless the tensor is float64, and that decides which input is the nearest. */
static double at_precision(const xgr_call* call, double value) {
  return call->inputs[0]->dtype == XGR_FLOAT64 &&
                 ((const xgr_resample_params*)call->params)->filter != XGR_FILTER_NEAREST
             ? value
             : (float)value;
}

static resampling resampling_of(const xgr_call* call) {
  const xgr_resample_params* params = call->params;
  const xgr_shape* shape = &call->inputs[0]->shape;
  const uint32_t axis = xgr_axis_index(params->axis, shape->rank);
  const int64_t inputs = shape->dims[axis];
  const int64_t outputs = call->outputs[0]->shape.dims[axis];
  const bool ignores_scale = params->scale == 0 || (params->filter == XGR_FILTER_NEAREST && outputs == 2 * inputs);
  double step = ignores_scale || outputs == inputs ? (double)inputs / (double)outputs : 1 / params->scale;
  if (params->align_corners) {
    step = outputs > 1 ? (double)(inputs - 1) / (double)(outputs - 1) : 0;
  }
  return (resampling){.params = params,
                      .inputs = inputs,
                      .outputs = outputs,
                      .inner = xgr_shape_product(shape, axis + 1, shape->rank),
                      .step = at_precision(call, step)};
}

static int64_t within(double position, int64_t last) { return (int64_t)fmin(fmax(position, 0), (double)last); }

/* The sources of some outputs are found once for all the lines of the range. */
static void copy_nearest_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  enum { CHUNK = 256 };
  const resampling* job = context;
  const xgr_call* call = job->wide.call;
  const size_t size = (size_t)job->inner * xgr_dtype_size(call->inputs[0]->dtype);
  const size_t outputs = (size_t)job->outputs;
  const size_t first_line = begin / outputs;
  const bool is_one_line = first_line == (end - 1) / outputs;
  const size_t last = is_one_line ? end - first_line * outputs : outputs;
  size_t sources[CHUNK];
  for (size_t first = is_one_line ? begin % outputs : 0; first < last; first += CHUNK) {
    const size_t count = xgr_min_size(last - first, CHUNK);
    for (size_t i = 0; i < count; i++) {
      sources[i] = size * (size_t)within(at_precision(call, (double)(first + i) * job->step), job->inputs - 1);
    }
    for (size_t line = first_line, start = line * outputs + first; start < end; line++, start += outputs) {
      const char* from = (const char*)call->inputs[0]->data + line * (size_t)job->inputs * size;
      char* to = (char*)call->outputs[0]->data + start * size;
      for (size_t i = begin > start ? begin - start : 0, stop = xgr_min_size(count, end - start); i < stop; i++) {
        (void)(size == sizeof(float) ? memcpy(to + i * sizeof(float), from + sources[i], sizeof(float))
                                     : memcpy(to + i * size, from + sources[i], size));
      }
    }
  }
}

static double triangle(double distance) { return fmax(1 - distance, 0); }

/* Keys's kernel with a = -1/2, as Pillow's. */
static double cubic(double distance) {
  if (distance < 1) {
    return (1.5 * distance - 2.5) * distance * distance + 1;
  }
  return distance < 2 ? -0.5 * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* A weighted mean of the input rows around one output. Anti-aliasing widens the filter when the dim shrinks. */
static void filter_row(const resampling* job, int64_t row, double* values, double* totals) {
  const bool is_cubic = job->params->filter == XGR_FILTER_ANTIALIASED_CUBIC;
  const bool is_antialiased = job->params->filter != XGR_FILTER_LINEAR;
  const size_t inner = (size_t)job->inner;
  const double index = (double)(row % job->outputs);
  const double width = is_antialiased ? fmax(job->step, 1) : 1;
  const double reach = is_cubic ? 2 * width : width;
  const double position =
      job->params->align_corners && !is_antialiased ? index * job->step + 0.5 : (index + 0.5) * job->step;
  const double centre = is_antialiased ? position : fmin(position, (double)job->inputs);
  const int64_t end = within(centre + reach + 0.5, job->inputs);
  double sum = 0;
  xgr_wide_fill(totals, 0, inner);
  for (int64_t i = within(centre - reach + 0.5, job->inputs); i < end; i++) {
    const double weight = (is_cubic ? cubic : triangle)(fabs((double)i + 0.5 - centre) / width);
    if (weight != 0) {
      xgr_load_doubles(job->wide.call->inputs[0], (row / job->outputs * job->inputs + i) * job->inner, 1, inner,
                       values);
      xgr_wide_add_scaled(totals, values, weight, inner);
      sum += weight;
    }
  }
  xgr_wide_divide(totals, sum != 0 ? sum : 1, inner);
}

static void compute_filtered_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const resampling* job = context;
  const xgr_array* output = job->wide.call->outputs[0];
  const xgr_dtype_traits* traits = xgr_traits(output->dtype);
  const bool rounds = !xgr_dtype_is_float(output->dtype) && output->quantization == NULL;
  double* totals = xgr_wide_row(&job->wide, thread);
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    filter_row(job, row, totals + job->inner, totals);
    for (int64_t i = 0; rounds && i < job->inner; i++) {
      totals[i] = fmin(fmax(floor(totals[i] + 0.5), (double)traits->min), (double)traits->max);
    }
    xgr_store_doubles(output, row * job->inner, 1, (size_t)job->inner, totals);
  }
}

static xgr_widening widening_of(const resampling* job) {
  return (xgr_widening){.row_length = job->params->filter == XGR_FILTER_NEAREST ? 0 : 2 * (size_t)job->inner};
}

static xgr_status reshape_resample(xgr_invocation* step, xgr_error* error) {
  const resampling job = resampling_of(&step->call);
  return xgr_widen_reserve(step, widening_of(&job), error);
}

static xgr_status execute_resample(xgr_invocation* step, xgr_error* error) {
  (void)error;
  resampling job = resampling_of(&step->call);
  job.wide = xgr_widen(step, widening_of(&job));
  const bool copies = job.params->filter == XGR_FILTER_NEAREST;
  xgr_parallel_for(step->context->pool, (size_t)(xgr_array_count(step->call.outputs[0]) / job.inner),
                   (size_t)job.inner * (copies ? 1 : 8), copies ? copy_nearest_rows : compute_filtered_rows, &job);
  return XGR_OK;
}

static const xgr_field resample_fields[] = {
    XGR_FIELD(xgr_resample_params, axis, INT),           XGR_FIELD(xgr_resample_params, size, INTS),
    XGR_FIELD(xgr_resample_params, scale, REAL),         XGR_FIELD(xgr_resample_params, filter, INT),
    XGR_FIELD(xgr_resample_params, align_corners, BOOL),
};

const xgr_op xgr_op_resample = {
    .name = "resample",
    .min_inputs = 1,
    .max_inputs = 2,
    .output_count = 1,
    .first_size_input = 1,
    .flags = XGR_OP_READS_SIZES,
    XGR_PARAMS(xgr_resample_params, resample_fields),
    .infer = infer_resample,
    .plain = &(const xgr_kernel){.name = "resample", .reshape = reshape_resample, .execute = execute_resample},
};
