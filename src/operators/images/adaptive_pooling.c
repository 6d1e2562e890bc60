/* Adaptive pooling: output o of n is made of the inputs from floor(o * m / n) up to ceil((o + 1) * m / n), of m. */
#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/images/window.h"

static bool is_maximum(const xgr_call* call) { return call->op == &xgr_op_adaptive_max_pool; }

static xgr_geometry geometry_of(const xgr_call* call) {
  return xgr_geometry_make(NULL, NULL, &call->inputs[0]->shape, &call->outputs[0]->shape);
}

static xgr_status infer_adaptive_pool(const xgr_call* call, xgr_error* error) {
  const xgr_resize_params* params = call->params;
  if (params->align_corners) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "only resize_linear has align_corners");
  }
  if (!is_maximum(call)) {
    return xgr_infer_resized_image(call, error);
  }
  XGR_TRY(xgr_require_type(call->outputs[1], (xgr_type){.dtype = XGR_INT64}, error));
  XGR_TRY(xgr_infer_resized_image(call, error));
  call->outputs[1]->shape = call->outputs[0]->shape;
  return XGR_OK;
}

static xgr_widening widening_of(const xgr_call* call) {
  return (xgr_widening){
      .inputs = 1U << 0, .output = true, .row_length = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

/* `indices` is the thread's own, and is NULL for an average. */
static void pool_pixel(const xgr_wide* wide, const xgr_geometry* geometry, size_t number, double* indices) {
  const size_t channels = wide->widening.row_length;
  double* results = (double*)wide->output + number * channels;
  xgr_pixel pixel = xgr_output_pixel(geometry, number);
  const size_t image_start = xgr_input_pixel_number(geometry, &(xgr_pixel){.image = pixel.image});
  int64_t begin[XGR_SPATIAL_AXES];
  int64_t end[XGR_SPATIAL_AXES];
  for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    const xgr_window_axis* axis = &geometry->axes[i];
    begin[i] = pixel.at[i] * axis->input / axis->output;
    end[i] = ((pixel.at[i] + 1) * axis->input + axis->output - 1) / axis->output;
  }
  size_t count = 0;
  xgr_wide_fill(results, 0, channels);
  for (pixel.at[0] = begin[0]; pixel.at[0] < end[0]; pixel.at[0]++) {
    for (pixel.at[1] = begin[1]; pixel.at[1] < end[1]; pixel.at[1]++) {
      for (pixel.at[2] = begin[2]; pixel.at[2] < end[2]; pixel.at[2]++, count++) {
        const size_t source = xgr_input_pixel_number(geometry, &pixel);
        const double* values = (const double*)wide->inputs[0] + source * channels;
        if (indices != NULL) {
          xgr_track_maxima(values, channels, count == 0, (double)(source - image_start), results, indices);
        } else {
          xgr_wide_add_scaled(results, values, 1, channels);
        }
      }
    }
  }
  if (indices != NULL) {
    xgr_store_doubles(wide->call->outputs[1], (int64_t)(number * channels), 1, channels, indices);
  } else {
    xgr_wide_divide(results, (double)count, channels);
  }
}

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_geometry geometry = geometry_of(wide->call);
  for (size_t number = begin; number < end; number++) {
    pool_pixel(wide, &geometry, number, is_maximum(wide->call) ? xgr_wide_row(wide, thread) : NULL);
  }
}

static xgr_status reshape_adaptive_pool(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, widening_of(&step->call), error);
}

static xgr_status execute_adaptive_pool(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const size_t pixels = (size_t)xgr_shape_product(output, 0, output->rank - 1);
  const size_t cost = (size_t)xgr_array_count(step->call.inputs[0]) / pixels + (size_t)xgr_shape_back(output, 1);
  const xgr_wide wide = xgr_widen(step, widening_of(&step->call));
  xgr_parallel_for(step->context->pool, pixels, cost, compute_pixels, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

static const xgr_field adaptive_pool_fields[] = {XGR_FIELD(xgr_resize_params, size, INTS)};

const xgr_op xgr_op_adaptive_average_pool = {
    .name = "adaptive_average_pool",
    .min_inputs = 1,
    .max_inputs = 1 + XGR_SPATIAL_AXES,
    .output_count = 1,
    .first_size_input = 1,
    .flags = XGR_OP_READS_SIZES,
    XGR_PARAMS(xgr_resize_params, adaptive_pool_fields),
    .infer = infer_adaptive_pool,
    .plain =
        &(const xgr_kernel){
            .name = "adaptive_average_pool", .reshape = reshape_adaptive_pool, .execute = execute_adaptive_pool},
};

const xgr_op xgr_op_adaptive_max_pool = {
    .name = "adaptive_max_pool",
    .min_inputs = 1,
    .max_inputs = 1 + XGR_SPATIAL_AXES,
    .output_count = 2,
    .first_size_input = 1,
    .flags = XGR_OP_READS_SIZES,
    XGR_PARAMS(xgr_resize_params, adaptive_pool_fields),
    .infer = infer_adaptive_pool,
    .plain =
        &(const xgr_kernel){
            .name = "adaptive_max_pool", .reshape = reshape_adaptive_pool, .execute = execute_adaptive_pool},
};
