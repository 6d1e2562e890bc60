/* conv, depthwise_conv and conv_transpose. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/widen.h"
#include "operators/images/window.h"
#include "operators/products/bias.h"

static bool is_depthwise(const xgr_call* call) { return call->op == &xgr_op_depthwise_conv; }
static bool is_transposed(const xgr_call* call) { return call->op == &xgr_op_conv_transpose; }

/* The dim of the filter that counts output channels. */
static uint32_t channel_axis(const xgr_call* call) { return is_depthwise(call) ? call->inputs[1]->shape.rank - 1 : 0; }
static int64_t input_channels(const xgr_call* call) { return xgr_shape_back(&call->inputs[0]->shape, 1); }
static int64_t output_channels(const xgr_call* call) { return call->inputs[1]->shape.dims[channel_axis(call)]; }

/* XGR_UNKNOWN only for a depthwise convolution that does not state it. */
static int64_t group_count(const xgr_call* call) {
  const xgr_conv_params* params = call->params;
  return params->groups != 0 ? params->groups : is_depthwise(call) ? input_channels(call) : 1;
}

static xgr_geometry geometry_of(const xgr_call* call, const xgr_shape* output) {
  const xgr_conv_params* params = call->params;
  xgr_geometry geometry =
      xgr_geometry_make(&params->window, call->inputs[1]->shape.dims + 1, &call->inputs[0]->shape, output);
  geometry.is_transposed = is_transposed(call);
  return geometry;
}

static xgr_status check_filter(const xgr_call* call, xgr_error* error) {
  const xgr_shape* image = &call->inputs[0]->shape;
  const xgr_shape* filter = &call->inputs[1]->shape;
  if (filter->rank != image->rank || xgr_shape_product(filter, 1, filter->rank - 1) == 0 ||
      (is_depthwise(call) && !xgr_dims_may_match(filter->dims[0], 1))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "for the image %s the filter must be %s with some taps, not %s",
                    xgr_shape_text(image).text,
                    is_depthwise(call) ? "[1, spatial..., O]" : "[O, spatial..., C / groups]",
                    xgr_shape_text(filter).text);
  }
  return XGR_OK;
}

static bool channels_fit(const xgr_call* call, int64_t groups) {
  const int64_t group_inputs = is_depthwise(call) ? 1 : xgr_shape_back(&call->inputs[1]->shape, 1);
  const int64_t inputs = input_channels(call);
  const int64_t outputs = output_channels(call);
  if (groups == XGR_UNKNOWN) {
    return true;
  }
  return (group_inputs == XGR_UNKNOWN || xgr_dims_may_match(inputs, groups * group_inputs)) &&
         (outputs == XGR_UNKNOWN || (groups > 0 ? outputs % groups == 0 : outputs == 0));
}

static xgr_status check_channels(const xgr_call* call, xgr_error* error) {
  const xgr_conv_params* params = call->params;
  if (params->groups < 0 || params->groups > XGR_MAX_DIM) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "groups is %" PRId64 ", outside 0..%" PRId64, params->groups,
                    XGR_MAX_DIM);
  }
  if (!channels_fit(call, group_count(call))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the channels of the image %s and the filter %s do not make %" PRId64 " equal groups",
                    xgr_shape_text(&call->inputs[0]->shape).text, xgr_shape_text(&call->inputs[1]->shape).text,
                    group_count(call));
  }
  return xgr_check_bias(call, output_channels(call), error);
}

static xgr_status check_output_padding(const xgr_call* call, xgr_error* error) {
  const xgr_ints* padding = &((const xgr_conv_params*)call->params)->output_padding;
  XGR_TRY(xgr_check_spatial_list(padding, "output_padding", 0, &call->inputs[0]->shape, error));
  for (uint32_t i = 0; i < padding->count; i++) {
    if (padding->values[i] != 0 && !is_transposed(call)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "only conv_transpose has an output_padding");
    }
  }
  return XGR_OK;
}

/* Sets the outputs of a transposed convolution. Each of the two products is below 2^62, so the sum fits. */
static xgr_status spread(const xgr_call* call, xgr_geometry* geometry, xgr_error* error) {
  const xgr_conv_params* params = call->params;
  for (uint32_t i = 0; geometry->first_axis + i < XGR_SPATIAL_AXES; i++) {
    xgr_window_axis* axis = &geometry->axes[geometry->first_axis + i];
    if (axis->input == XGR_UNKNOWN || axis->size == XGR_UNKNOWN) {
      continue;
    }
    axis->output = (axis->input - 1) * axis->stride + xgr_window_extent(axis) +
                   xgr_ints_at(&params->output_padding, i, 0) - axis->before - axis->after;
    if (axis->input == 0 || axis->output <= 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "nothing is left of dim %u of the image %s under the filter %s",
                      i + 1, xgr_shape_text(&call->inputs[0]->shape).text,
                      xgr_shape_text(&call->inputs[1]->shape).text);
    }
  }
  return XGR_OK;
}

static xgr_status infer_convolution(const xgr_call* call, xgr_error* error) {
  const xgr_conv_params* params = call->params;
  const xgr_shape* image = &call->inputs[0]->shape;
  XGR_TRY(xgr_check_window(&params->window, image, error));
  XGR_TRY(check_output_padding(call, error));
  XGR_TRY(check_filter(call, error));
  XGR_TRY(check_channels(call, error));
  xgr_geometry geometry = geometry_of(call, NULL);
  XGR_TRY(is_transposed(call) ? spread(call, &geometry, error) : xgr_geometry_slide(&geometry, image, error));
  call->outputs[0]->shape = xgr_geometry_output_shape(&geometry, image, output_channels(call));
  return xgr_infer_real_result(call, error);
}

/* The whole filter is applied once for each pixel of the output or, if transposed, of the input. */
static uint64_t convolution_multiply_adds(const xgr_call* call) {
  const xgr_shape* image = is_transposed(call) ? &call->inputs[0]->shape : &call->outputs[0]->shape;
  return (uint64_t)xgr_shape_product(image, 0, image->rank - 1) * (uint64_t)xgr_array_count(call->inputs[1]);
}

/* The plain kernel. */

static const xgr_widening whole_node = {.inputs = XGR_ALL_INPUTS, .output = true};

typedef struct convolution {
  xgr_wide wide;
  xgr_geometry geometry;
  size_t groups, group_inputs, group_outputs, taps;
} convolution;

typedef struct pixel_sums {
  const convolution* job;
  double* totals;
} pixel_sums;

static void add_tap(void* context, size_t tap, size_t input_pixel) {
  const pixel_sums* sums = context;
  const convolution* job = sums->job;
  const size_t depth = job->group_inputs;
  const double* pixel = (const double*)job->wide.inputs[0] + input_pixel * job->groups * depth;
  const double* filter = job->wide.inputs[1];
  for (size_t group = 0, channel = 0; group < job->groups; group++) {
    for (size_t i = 0; i < job->group_outputs; i++, channel++) {
      sums->totals[channel] += xgr_wide_dot(pixel + group * depth, filter + (channel * job->taps + tap) * depth, depth);
    }
  }
}

static void add_depthwise_tap(void* context, size_t tap, size_t input_pixel) {
  const pixel_sums* sums = context;
  const size_t groups = sums->job->groups;
  const size_t multiplier = sums->job->group_outputs;
  const double* restrict pixel = (const double*)sums->job->wide.inputs[0] + input_pixel * groups;
  const double* restrict filter = (const double*)sums->job->wide.inputs[1] + tap * groups * multiplier;
  double* restrict totals = sums->totals;
  for (size_t i = 0; i < multiplier; i++) {
    for (size_t group = 0; group < groups; group++) {
      totals[group * multiplier + i] += pixel[group] * filter[group * multiplier + i];
    }
  }
}

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const convolution* job = context;
  const size_t channels = job->groups * job->group_outputs;
  const double* bias = job->wide.inputs[2];
  for (size_t pixel = begin; pixel < end; pixel++) {
    pixel_sums sums = {.job = job, .totals = (double*)job->wide.output + pixel * channels};
    for (size_t channel = 0; channel < channels; channel++) {
      sums.totals[channel] = bias != NULL ? bias[channel] : 0;
    }
    if (job->group_inputs > 0) {
      xgr_visit_taps(&job->geometry, pixel, is_depthwise(job->wide.call) ? add_depthwise_tap : add_tap, &sums);
    }
  }
}

static xgr_status reshape_convolution(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, whole_node, error);
}

static xgr_status execute_convolution(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const xgr_shape* filter = &call->inputs[1]->shape;
  const xgr_shape* output = &call->outputs[0]->shape;
  const convolution job = {
      .wide = xgr_widen(step, whole_node),
      .geometry = geometry_of(call, output),
      .groups = (size_t)group_count(call),
      .group_inputs = (size_t)(input_channels(call) / group_count(call)),
      .group_outputs = (size_t)(output_channels(call) / group_count(call)),
      .taps = (size_t)xgr_shape_product(filter, 1, filter->rank - 1),
  };
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(output, 0, output->rank - 1),
                   (size_t)xgr_shape_count(filter), compute_pixels, &job);
  xgr_narrow(step, &job.wide);
  return XGR_OK;
}

static const xgr_field convolution_fields[] = {
    XGR_WINDOW_FIELDS(xgr_conv_params),
    XGR_FIELD(xgr_conv_params, groups, INT),
    XGR_FIELD(xgr_conv_params, output_padding, INTS),
};

static const xgr_kernel plain_convolution = {
    .name = "convolution", .reshape = reshape_convolution, .execute = execute_convolution};

#define CONVOLUTION(op_name)                           \
  const xgr_op xgr_op_##op_name = {                    \
      .name = #op_name,                                \
      .min_inputs = 2,                                 \
      .max_inputs = 3,                                 \
      .output_count = 1,                               \
      .flags = XGR_OP_CLAMPS,                          \
      XGR_PARAMS(xgr_conv_params, convolution_fields), \
      .infer = infer_convolution,                      \
      .multiply_adds = convolution_multiply_adds,      \
      .plain = &plain_convolution,                     \
  }

CONVOLUTION(conv);
CONVOLUTION(depthwise_conv);
CONVOLUTION(conv_transpose);
