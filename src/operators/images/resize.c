/* resize_linear: linear interpolation along each spatial dim. */
#include "operators/common/widen.h"
#include "operators/images/window.h"

enum { CORNERS = 1 << XGR_SPATIAL_AXES };

static const xgr_widening whole_image = {.inputs = 1U << 0, .output = true};

static bool aligns_corners(const xgr_call* call) { return ((const xgr_resize_params*)call->params)->align_corners; }

static void interpolate_pixel(const xgr_wide* wide, const xgr_geometry* geometry, size_t number) {
  const size_t channels = (size_t)xgr_shape_back(&wide->call->outputs[0]->shape, 1);
  const double* image = wide->inputs[0];
  double* totals = (double*)wide->output + number * channels;
  xgr_pixel first = xgr_output_pixel(geometry, number);
  double fractions[XGR_SPATIAL_AXES];
  for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    const double position = xgr_resize_position(&geometry->axes[i], first.at[i], aligns_corners(wide->call));
    first.at[i] = (int64_t)position;
    fractions[i] = position - (double)first.at[i];
  }
  xgr_wide_fill(totals, 0, channels);
  for (uint32_t corner = 0; corner < CORNERS; corner++) {
    xgr_pixel pixel = first;
    double weight = 1;
    for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
      const bool is_next = (corner >> i & 1U) != 0;
      pixel.at[i] += is_next;
      weight *= is_next ? fractions[i] : 1 - fractions[i];
    }
    /* Every corner that is past the image has no weight. */
    if (weight > 0) {
      xgr_wide_add_scaled(totals, image + xgr_input_pixel_number(geometry, &pixel) * channels, weight, channels);
    }
  }
}

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_wide* wide = context;
  const xgr_geometry geometry =
      xgr_geometry_make(NULL, NULL, &wide->call->inputs[0]->shape, &wide->call->outputs[0]->shape);
  for (size_t number = begin; number < end; number++) {
    interpolate_pixel(wide, &geometry, number);
  }
}

static xgr_status reshape_resize(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, whole_image, error);
}

static xgr_status execute_resize(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const xgr_wide wide = xgr_widen(step, whole_image);
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(output, 0, output->rank - 1),
                   CORNERS * (size_t)xgr_shape_back(output, 1), compute_pixels, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

static const xgr_field resize_fields[] = {
    XGR_FIELD(xgr_resize_params, size, INTS),
    XGR_FIELD(xgr_resize_params, align_corners, BOOL),
};

const xgr_op xgr_op_resize_linear = {
    .name = "resize_linear",
    .min_inputs = 1,
    .max_inputs = 1 + XGR_SPATIAL_AXES,
    .output_count = 1,
    .first_size_input = 1,
    .flags = XGR_OP_READS_SIZES,
    XGR_PARAMS(xgr_resize_params, resize_fields),
    .infer = xgr_infer_resized_image,
    .plain = &(const xgr_kernel){.name = "resize_linear", .reshape = reshape_resize, .execute = execute_resize},
};
