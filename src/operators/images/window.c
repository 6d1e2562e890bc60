#include "operators/images/window.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/widen.h"

static xgr_status check_image(const xgr_shape* image, xgr_error* error) {
  if (image->rank < 3 || image->rank > 2 + XGR_SPATIAL_AXES) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "an image is [N, one to three spatial dims, C], not %s",
                    xgr_shape_text(image).text);
  }
  return XGR_OK;
}

static xgr_status check_entry_count(const xgr_ints* list, const char* name, const xgr_shape* image, xgr_error* error) {
  if (list->count != image->rank - 2) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has %u entries, but the image %s has %u spatial dims", name,
                    list->count, xgr_shape_text(image).text, image->rank - 2);
  }
  return XGR_OK;
}

static xgr_status check_entry(int64_t entry, const char* name, int64_t least, xgr_error* error) {
  if (entry < least || entry > XGR_MAX_DIM) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a %s of %" PRId64 " is outside %" PRId64 "..%" PRId64, name, entry,
                    least, XGR_MAX_DIM);
  }
  return XGR_OK;
}

xgr_status xgr_check_spatial_list(const xgr_ints* list, const char* name, int64_t least, const xgr_shape* image,
                                  xgr_error* error) {
  if (list->count > 0) {
    XGR_TRY(check_entry_count(list, name, image, error));
  }
  for (uint32_t i = 0; i < list->count; i++) {
    XGR_TRY(check_entry(list->values[i], name, least, error));
  }
  return XGR_OK;
}

xgr_status xgr_check_window(const xgr_window* window, const xgr_shape* image, xgr_error* error) {
  XGR_TRY(check_image(image, error));
  XGR_TRY(xgr_check_spatial_list(&window->stride, "stride", 1, image, error));
  XGR_TRY(xgr_check_spatial_list(&window->dilation, "dilation", 1, image, error));
  XGR_TRY(xgr_check_spatial_list(&window->pad_before, "pad_before", 0, image, error));
  return xgr_check_spatial_list(&window->pad_after, "pad_after", 0, image, error);
}

xgr_geometry xgr_geometry_make(const xgr_window* window, const int64_t* sizes, const xgr_shape* image,
                               const xgr_shape* output) {
  static const xgr_window default_window;
  const xgr_window* lists = window != NULL ? window : &default_window;
  xgr_geometry geometry = {.first_axis = 2 + XGR_SPATIAL_AXES - image->rank};
  for (uint32_t axis = 0; axis < geometry.first_axis; axis++) {
    geometry.axes[axis] = (xgr_window_axis){.input = 1, .output = 1, .size = 1, .stride = 1, .dilation = 1};
  }
  for (uint32_t i = 0; i + 2 < image->rank; i++) {
    geometry.axes[geometry.first_axis + i] = (xgr_window_axis){
        .input = image->dims[i + 1],
        .output = output != NULL ? output->dims[i + 1] : XGR_UNKNOWN,
        .size = sizes != NULL ? sizes[i] : 1,
        .stride = xgr_ints_at(&lists->stride, i, 1),
        .dilation = xgr_ints_at(&lists->dilation, i, 1),
        .before = xgr_ints_at(&lists->pad_before, i, 0),
        .after = xgr_ints_at(&lists->pad_after, i, 0),
    };
  }
  return geometry;
}

xgr_status xgr_geometry_slide(xgr_geometry* geometry, const xgr_shape* image, xgr_error* error) {
  for (uint32_t i = geometry->first_axis; i < XGR_SPATIAL_AXES; i++) {
    xgr_window_axis* axis = &geometry->axes[i];
    if (axis->input == XGR_UNKNOWN || axis->size == XGR_UNKNOWN) {
      continue;
    }
    const int64_t padded = axis->before + axis->input + axis->after;
    if (xgr_window_extent(axis) > padded) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT,
                      "the window spans %" PRId64 ", but dim %u of the image %s is %" PRId64 " with its padding",
                      xgr_window_extent(axis), i - geometry->first_axis + 1, xgr_shape_text(image).text, padded);
    }
    axis->output = (padded - xgr_window_extent(axis)) / axis->stride + 1;
  }
  return XGR_OK;
}

xgr_shape xgr_geometry_output_shape(const xgr_geometry* geometry, const xgr_shape* image, int64_t channels) {
  xgr_shape shape = *image;
  for (uint32_t i = geometry->first_axis; i < XGR_SPATIAL_AXES; i++) {
    shape.dims[i - geometry->first_axis + 1] = geometry->axes[i].output;
  }
  shape.dims[shape.rank - 1] = channels;
  return shape;
}

xgr_pixel xgr_output_pixel(const xgr_geometry* geometry, size_t number) {
  xgr_pixel pixel = {.image = (int64_t)number};
  for (uint32_t i = XGR_SPATIAL_AXES; i-- > 0;) {
    pixel.at[i] = pixel.image % geometry->axes[i].output;
    pixel.image /= geometry->axes[i].output;
  }
  return pixel;
}

size_t xgr_input_pixel_number(const xgr_geometry* geometry, const xgr_pixel* pixel) {
  int64_t number = pixel->image;
  for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    number = number * geometry->axes[i].input + pixel->at[i];
  }
  return (size_t)number;
}

/* The taps along one axis that fall on the image: the j-th is tap + j * tap_step, at input + j * input_step. */
typedef struct tap_run {
  int64_t count, tap, tap_step, input, input_step;
} tap_run;

/* How many of 0, step, 2 * step... are below `limit`. */
static int64_t steps_below(int64_t limit, int64_t step) { return limit > 0 ? (limit + step - 1) / step : 0; }

static tap_run forward_taps(const xgr_window_axis* axis, int64_t output) {
  const int64_t origin = output * axis->stride - axis->before;
  const int64_t first = steps_below(-origin, axis->dilation);
  const int64_t end = xgr_min_int(axis->size, steps_below(axis->input - origin, axis->dilation));
  return (tap_run){.count = end - first,
                   .tap = first,
                   .tap_step = 1,
                   .input = origin + first * axis->dilation,
                   .input_step = axis->dilation};
}

/* The solutions of input * stride + tap * dilation = output + before are evenly spaced, so two of them give all. */
static tap_run transposed_taps(const xgr_window_axis* axis, int64_t output) {
  tap_run run = {0};
  for (int64_t tap = 0; tap < axis->size; tap++) {
    const int64_t reach = output + axis->before - tap * axis->dilation;
    const int64_t input = reach / axis->stride;
    if (reach < 0 || reach % axis->stride != 0 || input >= axis->input) {
      continue;
    }
    if (run.count == 0) {
      run.tap = tap;
      run.input = input;
    } else if (run.count == 1) {
      run.tap_step = tap - run.tap;
      run.input_step = input - run.input;
    }
    run.count++;
  }
  return run;
}

void xgr_visit_taps(const xgr_geometry* geometry, size_t output_pixel, xgr_tap_visitor* visit, void* context) {
  xgr_pixel pixel = xgr_output_pixel(geometry, output_pixel);
  tap_run runs[XGR_SPATIAL_AXES];
  for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    runs[i] = (geometry->is_transposed ? transposed_taps : forward_taps)(&geometry->axes[i], pixel.at[i]);
    if (runs[i].count <= 0) {
      return;
    }
  }
  int64_t j[XGR_SPATIAL_AXES];
  for (j[0] = 0; j[0] < runs[0].count; j[0]++) {
    for (j[1] = 0; j[1] < runs[1].count; j[1]++) {
      for (j[2] = 0; j[2] < runs[2].count; j[2]++) {
        size_t tap = 0;
        for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
          tap = tap * (size_t)geometry->axes[i].size + (size_t)(runs[i].tap + j[i] * runs[i].tap_step);
          pixel.at[i] = runs[i].input + j[i] * runs[i].input_step;
        }
        visit(context, tap, xgr_input_pixel_number(geometry, &pixel));
      }
    }
  }
}

size_t xgr_geometry_cost(const xgr_geometry* geometry) {
  size_t taps = 1;
  for (uint32_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    taps *= (size_t)xgr_min_int(geometry->axes[i].size, geometry->axes[i].input);
  }
  return taps;
}

void xgr_track_maxima(const double* pixel, size_t channels, bool is_first, double index, double* maxima,
                      double* indices) {
  for (size_t i = 0; i < channels; i++) {
    if (is_first || pixel[i] > maxima[i] || isnan(pixel[i])) {
      maxima[i] = pixel[i];
      indices[i] = index;
    }
  }
}

xgr_status xgr_infer_resized_image(const xgr_call* call, xgr_error* error) {
  const xgr_resize_params* params = call->params;
  const xgr_shape* image = &call->inputs[0]->shape;
  XGR_TRY(check_image(image, error));
  XGR_TRY(check_entry_count(&params->size, "size", image, error));
  uint32_t next_input = 1;
  xgr_sizes sizes;
  XGR_TRY(xgr_resolve_sizes(call, &params->size, &next_input, &sizes, error));
  if (next_input != call->input_count) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "size takes %u inputs, but %u are given", next_input - 1,
                    call->input_count - 1);
  }
  xgr_shape shape = *image;
  for (uint32_t i = 0; i < sizes.count; i++) {
    XGR_TRY(check_entry(sizes.values[i], "size", 0, error));
    if (image->dims[i + 1] == 0 && sizes.values[i] > 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of the image %s is empty, so it cannot become %" PRId64,
                      i + 1, xgr_shape_text(image).text, sizes.values[i]);
    }
    shape.dims[i + 1] = xgr_size_is_known(&sizes, i) ? sizes.values[i] : XGR_UNKNOWN;
  }
  call->outputs[0]->shape = shape;
  return xgr_infer_real_result(call, error);
}

bool xgr_geometry_is_pointwise(const xgr_geometry* geometry) {
  bool is = true;
  for (const xgr_window_axis* axis = geometry->axes; axis < geometry->axes + XGR_SPATIAL_AXES; axis++) {
    is = is && axis->size == 1 && axis->stride == 1 && axis->before == 0 && axis->after == 0;
  }
  return is;
}
