/* grid_sample: reads an image at the places that a grid lists, by PyTorch's rules. */
#include <inttypes.h>

#include "core/elements.h"
#include "operators/operators.h"
#include "operators/widen.h"

enum { BILINEAR, NEAREST, BICUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_TAPS = 4 };

static xgr_status infer_grid_sample(const xgr_call* call, xgr_error* error) {
  const xgr_grid_params* params = call->params;
  const xgr_shape* image = &call->inputs[0]->shape;
  const xgr_shape* grid = &call->inputs[1]->shape;
  if (params->interpolation < BILINEAR || params->interpolation > BICUBIC || params->padding < ZEROS ||
      params->padding > REFLECTION) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "interpolation is %" PRId64 " and padding %" PRId64 ", not 0, 1 or 2",
                    params->interpolation, params->padding);
  }
  if (image->rank != 4 || grid->rank != 4 || !xgr_dims_may_match(image->dims[0], grid->dims[0]) ||
      !xgr_dims_may_match(grid->dims[3], 2) || xgr_shape_product(image, 1, 3) == 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the image %s and the grid %s are not [N, H, W, C] with some pixels and [N, P, Q, 2]",
                    xgr_shape_text(image).text, xgr_shape_text(grid).text);
  }
  call->outputs[0]->shape = (xgr_shape){4, {grid->dims[0], grid->dims[1], grid->dims[2], image->dims[3]}};
  return xgr_infer_real_result(call, error);
}

/* The pixels along one dim that a sample reads. */
typedef struct taps {
  size_t count;
  int64_t places[MOST_TAPS];
  double weights[MOST_TAPS];
} taps;

static double reflect(double position, double low, double span) {
  const double phase = span > 0 ? fmod(fabs(position - low), 2 * span) : 0;
  return low + (phase <= span ? phase : 2 * span - phase);
}

static double apply_padding(const xgr_grid_params* params, double position, double size) {
  if (params->padding == REFLECTION) {
    position = params->align_corners ? reflect(position, 0, size - 1) : reflect(position, -0.5, size);
  }
  return params->padding == ZEROS ? position : fmin(fmax(position, 0), size - 1);
}

/* A place that is off the image, or NaN, reads zero. */
static void add_tap(taps* list, double place, double weight, double size) {
  if (place >= 0 && place < size) {
    list->places[list->count] = (int64_t)place;
    list->weights[list->count++] = weight;
  }
}

/* Keys's kernel with a = -3/4. */
static double cubic(double distance) {
  return distance <= 1 ? (1.25 * distance - 2.25) * distance * distance + 1
                       : -0.75 * (((distance - 5) * distance + 8) * distance - 4);
}

static taps taps_of(const xgr_grid_params* params, double coordinate, double size) {
  const double unpadded = params->align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  const double position = params->interpolation == BICUBIC ? unpadded : apply_padding(params, unpadded, size);
  const double before = floor(position);
  taps list = {0};
  if (params->interpolation == NEAREST) {
    add_tap(&list, rint(position), 1, size);
  } else if (params->interpolation == BILINEAR) {
    add_tap(&list, before, before + 1 - position, size);
    add_tap(&list, before + 1, position - before, size);
  } else {
    for (int i = -1; i < MOST_TAPS - 1; i++) {
      add_tap(&list, apply_padding(params, before + i, size), cubic(fabs(before + i - position)), size);
    }
  }
  return list;
}

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_call* call = wide->call;
  const int64_t* image = call->inputs[0]->shape.dims;
  const size_t channels = (size_t)image[3];
  const int64_t samples_per_image = xgr_shape_product(&call->outputs[0]->shape, 1, 3);
  double* totals = xgr_wide_row(wide, thread);
  double* values = totals + channels;
  for (int64_t sample = (int64_t)begin; sample < (int64_t)end; sample++) {
    const taps x = taps_of(call->params, xgr_load_double(call->inputs[1], 2 * sample), (double)image[2]);
    const taps y = taps_of(call->params, xgr_load_double(call->inputs[1], 2 * sample + 1), (double)image[1]);
    xgr_wide_fill(totals, 0, channels);
    for (size_t i = 0; i < y.count; i++) {
      const int64_t row = sample / samples_per_image * image[1] + y.places[i];
      for (size_t j = 0; j < x.count; j++) {
        xgr_load_doubles(call->inputs[0], (row * image[2] + x.places[j]) * image[3], 1, channels, values);
        xgr_wide_add_scaled(totals, values, y.weights[i] * x.weights[j], channels);
      }
    }
    xgr_store_doubles(call->outputs[0], sample * image[3], 1, channels, totals);
  }
}

static xgr_widening widening_of(const xgr_call* call) {
  return (xgr_widening){.row_length = 2 * (size_t)call->inputs[0]->shape.dims[3]};
}

static xgr_status reshape_grid_sample(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, widening_of(&step->call), error);
}

static xgr_status execute_grid_sample(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, widening_of(&step->call));
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(&step->call.outputs[0]->shape, 0, 3),
                   MOST_TAPS * (wide.widening.row_length + 16), compute_pixels, &wide);
  return XGR_OK;
}

static const xgr_field grid_fields[] = {
    XGR_FIELD(xgr_grid_params, interpolation, INT),
    XGR_FIELD(xgr_grid_params, padding, INT),
    XGR_FIELD(xgr_grid_params, align_corners, BOOL),
};

const xgr_op xgr_op_grid_sample = {
    .name = "grid_sample",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    XGR_PARAMS(xgr_grid_params, grid_fields),
    .infer = infer_grid_sample,
    .plain = &(const xgr_kernel){.name = "grid_sample", .reshape = reshape_grid_sample, .execute = execute_grid_sample},
};
