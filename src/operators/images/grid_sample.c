/* grid_sample: reads an image at the places that a grid lists, by PyTorch's rules. */
#include <inttypes.h>
#include <string.h>

#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { BILINEAR, NEAREST, BICUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { X, Y, Z };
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
  const uint32_t last = image->rank - 1;
  if ((image->rank != 4 && image->rank != 5) || grid->rank != image->rank ||
      !xgr_dims_may_match(image->dims[0], grid->dims[0]) || !xgr_dims_may_match(grid->dims[last], last - 1) ||
      xgr_shape_product(image, 1, last) == 0) {
    return xgr_fail(
        error, XGR_INVALID_ARGUMENT,
        "the image %s and the grid %s are not [N, H, W, C] with some pixels and [N, P, Q, 2], or the same in 3-D",
        xgr_shape_text(image).text, xgr_shape_text(grid).text);
  }
  call->outputs[0]->shape = *grid;
  call->outputs[0]->shape.dims[last] = image->dims[last];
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

/* Float32 is summed where the result goes, as in PyTorch. Other types are summed in `totals`. */
static bool is_float32(const xgr_call* call) {
  return call->inputs[0]->dtype == XGR_FLOAT32 && call->outputs[0]->dtype == XGR_FLOAT32;
}

static void add_scaled_floats(float* restrict totals, const float* restrict values, float weight, size_t count) {
  enum { BLOCK = 16 };
  size_t i = 0;
  for (; i + BLOCK <= count; i += BLOCK) {
    _Pragma("GCC unroll 16") for (size_t j = 0; j < BLOCK; j++) { totals[i + j] += weight * values[i + j]; }
  }
  for (; i < count; i++) {
    totals[i] += weight * values[i];
  }
}

static void add_pixel(const xgr_call* call, int64_t channels, int64_t sample, int64_t pixel, double weight,
                      double* totals) {
  if (is_float32(call)) {
    add_scaled_floats((float*)call->outputs[0]->data + sample * channels,
                      (const float*)call->inputs[0]->data + pixel * channels, (float)weight, (size_t)channels);
  } else {
    xgr_load_doubles(call->inputs[0], pixel * channels, 1, (size_t)channels, totals + channels);
    xgr_wide_add_scaled(totals, totals + channels, weight, (size_t)channels);
  }
}

static void compute_pixels(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_call* call = wide->call;
  const xgr_shape* image = &call->inputs[0]->shape;
  const int64_t spatial_dims = image->rank == 5 ? 3 : 2;
  const int64_t channels = xgr_shape_back(image, 1);
  const int64_t sizes[] = {xgr_shape_back(image, 2), xgr_shape_back(image, 3), spatial_dims == 3 ? image->dims[1] : 1};
  const int64_t samples_per_image = xgr_shape_product(&call->outputs[0]->shape, 1, image->rank - 1);
  double* totals = xgr_wide_row(wide, thread);
  taps along[] = {[Z] = {.count = 1, .weights = {1}}};
  for (int64_t sample = (int64_t)begin; sample < (int64_t)end; sample++) {
    for (int64_t d = 0; d < spatial_dims; d++) {
      along[d] = taps_of(call->params, xgr_load_double(call->inputs[1], spatial_dims * sample + d), (double)sizes[d]);
    }
    if (is_float32(call)) {
      memset((float*)call->outputs[0]->data + sample * channels, 0, (size_t)channels * sizeof(float));
    } else {
      xgr_wide_fill(totals, 0, (size_t)channels);
    }
    for (size_t k = 0; k < along[Z].count; k++) {
      const int64_t plane = sample / samples_per_image * sizes[Z] + along[Z].places[k];
      for (size_t i = 0; i < along[Y].count; i++) {
        const int64_t row = plane * sizes[Y] + along[Y].places[i];
        for (size_t j = 0; j < along[X].count; j++) {
          add_pixel(call, channels, sample, row * sizes[X] + along[X].places[j],
                    along[Z].weights[k] * along[Y].weights[i] * along[X].weights[j], totals);
        }
      }
    }
    if (!is_float32(call)) {
      xgr_store_doubles(call->outputs[0], sample * channels, 1, (size_t)channels, totals);
    }
  }
}

static xgr_widening widening_of(const xgr_call* call) {
  return (xgr_widening){.row_length = 2 * (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

static xgr_status reshape_grid_sample(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, widening_of(&step->call), error);
}

static xgr_status execute_grid_sample(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, widening_of(&step->call));
  const xgr_shape* result = &step->call.outputs[0]->shape;
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(result, 0, result->rank - 1),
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
