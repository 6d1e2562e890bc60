/* Pooling by a sliding window. One that holds only padding gives minus infinity, or NaN for an average. */
#include "operators/images/pooling.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "operators/common/widen.h"

static bool is_average(const xgr_call* call) { return call->op == &xgr_op_average_pool; }
static bool is_argmax(const xgr_call* call) { return call->op == &xgr_op_argmax_pool; }
static bool is_padded(const xgr_window_axis* axis) { return axis->before != 0 || axis->after != 0; }

/* Pads the end for the one further window of `ceil_mode`. */
static void round_up(xgr_window_axis* axis) {
  const int64_t room = axis->before + axis->input + axis->after - xgr_window_extent(axis);
  const int64_t missing = (axis->stride - room % axis->stride) % axis->stride;
  if (axis->input != XGR_UNKNOWN && room + missing < axis->before + axis->input) {
    axis->after += missing;
  }
}

xgr_geometry xgr_pool_geometry(const xgr_call* call, const xgr_shape* output) {
  const xgr_pool_params* params = call->params;
  xgr_geometry geometry = xgr_geometry_make(&params->window, params->size.values, &call->inputs[0]->shape, output);
  for (uint32_t i = geometry.first_axis; i < XGR_SPATIAL_AXES; i++) {
    xgr_window_axis* axis = &geometry.axes[i];
    const bool may_overhang = (params->may_overhang || is_argmax(call)) && !is_padded(axis) && axis->dilation == 1;
    if (may_overhang && axis->input > 0 && axis->input < axis->size) {
      axis->size = axis->input;
      axis->stride = 1;
    }
    if (is_argmax(call)) {
      axis->stride = axis->size;
    }
    if (params->ceil_mode) {
      round_up(axis);
    }
  }
  return geometry;
}

static xgr_status check_pool_params(const xgr_call* call, xgr_error* error) {
  const xgr_pool_params* params = call->params;
  const xgr_shape* image = &call->inputs[0]->shape;
  XGR_TRY(xgr_check_window(&params->window, image, error));
  XGR_TRY(xgr_check_spatial_list(&params->size, "size", 1, image, error));
  if (params->size.count == 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the window's size is not given");
  }
  if (params->may_overhang && is_average(call)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "an average's window may not overhang");
  }
  if (!is_average(call) && (params->counts_padding || params->divisor != 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "only an average has counts_padding and a divisor");
  }
  return XGR_OK;
}

static xgr_status check_argmax_window(const xgr_pool_params* params, xgr_error* error) {
  int64_t taps = 1;
  for (uint32_t i = 0; i < params->size.count; i++) {
    const int64_t size = params->size.values[i];
    if (xgr_ints_at(&params->window.stride, i, size) != size || xgr_ints_at(&params->window.dilation, i, 1) != 1) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the stride must be the size, and there can be no dilation");
    }
    taps *= size;
    if (taps > INT32_MAX) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "a window of %" PRId64 " places is too large for int32", taps);
    }
  }
  return XGR_OK;
}

static xgr_status infer_pool(const xgr_call* call, xgr_error* error) {
  const xgr_shape* image = &call->inputs[0]->shape;
  XGR_TRY(check_pool_params(call, error));
  xgr_geometry geometry = xgr_pool_geometry(call, NULL);
  XGR_TRY(xgr_geometry_slide(&geometry, image, error));
  call->outputs[0]->shape = xgr_geometry_output_shape(&geometry, image, xgr_shape_back(image, 1));
  if (is_argmax(call)) {
    XGR_TRY(check_argmax_window(call->params, error));
    XGR_TRY(xgr_require_type(call->outputs[1], (xgr_type){.dtype = XGR_INT32}, error));
    call->outputs[1]->shape = call->outputs[0]->shape;
  }
  if (call->op == &xgr_op_max_pool_indices) {
    XGR_TRY(xgr_require_type(call->outputs[0], (xgr_type){.dtype = XGR_INT64}, error));
  }
  return xgr_infer_real_result(call, error);
}

/* The plain kernel. */

static xgr_widening pool_widening(const xgr_call* call) {
  return (xgr_widening){
      .inputs = XGR_ALL_INPUTS, .output = true, .row_length = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

typedef struct pooling {
  xgr_wide wide;
  xgr_geometry geometry;
  size_t channels;
} pooling;

/* One output pixel in the making. */
typedef struct pooled_pixel {
  const double* image;
  size_t channels;
  size_t taps_seen;
  double* values;
  int32_t* places;
  double* maxima; /* The thread's own, for when `values` holds indices. */
  size_t image_pixels;
} pooled_pixel;

/* The first NaN beats everything. */
static bool beats(double value, double best) { return value > best || (isnan(value) && !isnan(best)); }

static void take_maximum(void* context, size_t tap, size_t input_pixel) {
  (void)tap;
  const pooled_pixel* pixel = context;
  const double* restrict input = pixel->image + input_pixel * pixel->channels;
  double* restrict values = pixel->values;
  for (size_t i = 0; i < pixel->channels; i++) {
    values[i] = beats(input[i], values[i]) ? input[i] : values[i];
  }
}

static void take_maximum_and_place(void* context, size_t tap, size_t input_pixel) {
  pooled_pixel* pixel = context;
  const double* input = pixel->image + input_pixel * pixel->channels;
  for (size_t i = 0; i < pixel->channels; i++) {
    if (pixel->taps_seen == 0 || beats(input[i], pixel->values[i])) {
      pixel->values[i] = input[i];
      pixel->places[i] = (int32_t)tap;
    }
  }
  pixel->taps_seen++;
}

static void take_index(void* context, size_t tap, size_t input_pixel) {
  (void)tap;
  pooled_pixel* pixel = context;
  xgr_track_maxima(pixel->image + input_pixel * pixel->channels, pixel->channels, pixel->taps_seen++ == 0,
                   (double)(input_pixel % pixel->image_pixels), pixel->maxima, pixel->values);
}

static void take_sum(void* context, size_t tap, size_t input_pixel) {
  (void)tap;
  pooled_pixel* pixel = context;
  xgr_wide_add_scaled(pixel->values, pixel->image + input_pixel * pixel->channels, 1, pixel->channels);
  pixel->taps_seen++;
}

static void pool_maximum(const pooling* job, size_t number, pooled_pixel* pixel) {
  xgr_wide_fill(pixel->values, -INFINITY, job->channels);
  xgr_visit_taps(&job->geometry, number, take_maximum, pixel);
}

static void pool_maximum_and_place(const pooling* job, size_t number, pooled_pixel* pixel) {
  pixel->places = (int32_t*)job->wide.call->outputs[1]->data + number * job->channels;
  memset(pixel->places, 0, job->channels * sizeof *pixel->places);
  xgr_wide_fill(pixel->values, -INFINITY, job->channels);
  xgr_visit_taps(&job->geometry, number, take_maximum_and_place, pixel);
}

static void pool_index(const pooling* job, size_t number, pooled_pixel* pixel) {
  const xgr_shape* image = &job->wide.call->inputs[0]->shape;
  pixel->image_pixels = (size_t)xgr_shape_product(image, 1, image->rank - 1);
  xgr_wide_fill(pixel->values, 0, job->channels);
  xgr_visit_taps(&job->geometry, number, take_index, pixel);
}

/* What `ceil_mode` adds to the padding does not count. */
static double taps_on_padded_image(const pooling* job, size_t number) {
  const xgr_pool_params* params = job->wide.call->params;
  const xgr_pixel pixel = xgr_output_pixel(&job->geometry, number);
  double taps = 1;
  for (uint32_t i = job->geometry.first_axis; i < XGR_SPATIAL_AXES; i++) {
    const xgr_window_axis* axis = &job->geometry.axes[i];
    const int64_t after = xgr_ints_at(&params->window.pad_after, i - job->geometry.first_axis, 0);
    const int64_t room = axis->before + axis->input + after - pixel.at[i] * axis->stride;
    const int64_t count = xgr_min_int(axis->size, (room + axis->dilation - 1) / axis->dilation);
    taps *= (double)count;
  }
  return taps;
}

static void pool_average(const pooling* job, size_t number, pooled_pixel* pixel) {
  const xgr_pool_params* params = job->wide.call->params;
  xgr_wide_fill(pixel->values, 0, job->channels);
  xgr_visit_taps(&job->geometry, number, take_sum, pixel);
  const double count = params->counts_padding ? taps_on_padded_image(job, number) : (double)pixel->taps_seen;
  xgr_wide_divide(pixel->values, params->divisor != 0 ? (double)params->divisor : count, job->channels);
}

typedef struct pool_variant {
  void (*compute)(const pooling* job, size_t number, pooled_pixel* pixel);
} pool_variant;

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  const pooling* job = context;
  const pool_variant* variant = job->wide.call->op->variant;
  for (size_t number = begin; number < end; number++) {
    pooled_pixel pixel = {.image = job->wide.inputs[0],
                          .channels = job->channels,
                          .values = (double*)job->wide.output + number * job->channels,
                          .maxima = xgr_wide_row(&job->wide, thread)};
    variant->compute(job, number, &pixel);
  }
}

static xgr_status reshape_pool(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, pool_widening(&step->call), error);
}

static xgr_status execute_pool(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const pooling job = {.wide = xgr_widen(step, pool_widening(&step->call)),
                       .geometry = xgr_pool_geometry(&step->call, output),
                       .channels = (size_t)xgr_shape_back(output, 1)};
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(output, 0, output->rank - 1),
                   xgr_geometry_cost(&job.geometry) * job.channels, compute_pixels, &job);
  xgr_narrow(step, &job.wide);
  return XGR_OK;
}

static const xgr_field pool_fields[] = {
    XGR_WINDOW_FIELDS(xgr_pool_params),
    XGR_FIELD(xgr_pool_params, size, INTS),
    XGR_FIELD(xgr_pool_params, may_overhang, BOOL),
    XGR_FIELD(xgr_pool_params, ceil_mode, BOOL),
    XGR_FIELD(xgr_pool_params, counts_padding, BOOL),
    XGR_FIELD(xgr_pool_params, divisor, INT),
};

static const xgr_kernel plain_pool = {.name = "pool", .reshape = reshape_pool, .execute = execute_pool};

#define POOL(op_name, outputs, op_flags, compute) \
  const xgr_op xgr_op_##op_name = {               \
      .name = #op_name,                           \
      .min_inputs = 1,                            \
      .max_inputs = 1,                            \
      .output_count = (outputs),                  \
      .flags = (op_flags),                        \
      XGR_PARAMS(xgr_pool_params, pool_fields),   \
      .variant = &(const pool_variant){compute},  \
      .infer = infer_pool,                        \
      .plain = &plain_pool,                       \
  }

POOL(max_pool, 1, XGR_OP_CLAMPS, pool_maximum);
POOL(average_pool, 1, XGR_OP_CLAMPS, pool_average);
POOL(argmax_pool, 2, 0, pool_maximum_and_place);
POOL(max_pool_indices, 1, 0, pool_index);
