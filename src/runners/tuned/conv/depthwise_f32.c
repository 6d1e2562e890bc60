/* The tuned float32 kernel of depthwise_conv. It reads the filter as it is, and an item of work is a row of output, or
 * a part of a long one. */
#include "runners/tuned/conv/conv_f32.h"

enum { MOST_LINES = 128, LONGEST_PART = 256 };

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  if (geometry.axes[XGR_DEPTH].size * geometry.axes[XGR_HEIGHT].size > MOST_LINES) {
    return "its window is too tall";
  }
  const int64_t channels = xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1);
  if (((const xgr_conv_params*)call->params)->groups != channels &&
      xgr_shape_back(&call->inputs[0]->shape, 1) != channels) {
    return "it may have several outputs for each channel";
  }
  return channels >= XGR_DEPTHWISE_LEAST_CHANNELS ? NULL : "its channels do not fill a vector";
}

xgr_depthwise_rows xgr_depthwise_rows_make(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  return (xgr_depthwise_rows){xgr_depthwise_f32_kernels_for(step->context->cpu),
                              geometry.axes[XGR_DEPTH],
                              geometry.axes[XGR_HEIGHT],
                              call->inputs[XGR_WEIGHT]->data,
                              {.size = (size_t)x->size,
                               .stride = (size_t)x->stride,
                               .dilation = (size_t)x->dilation,
                               .before = x->before,
                               .channels = (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1),
                               .input_width = (size_t)x->input,
                               .output_width = (size_t)x->output}};
}

/* Lists the lines of one plane of taps, and returns how many fall on the image. */
static size_t list_lines(const xgr_depthwise_rows* rows, int64_t plane, int64_t y, const float* input, size_t ring_rows,
                         xgr_depthwise_line* lines) {
  const xgr_depthwise_row* row = &rows->row;
  size_t count = 0;
  for (int64_t tap = 0; row->input_width > 0 && tap < rows->y.size; tap++) {
    const int64_t at = y * rows->y.stride + tap * rows->y.dilation - rows->y.before;
    if (at >= 0 && at < rows->y.input) {
      lines[count++] =
          (xgr_depthwise_line){input + (size_t)at % ring_rows * row->input_width * row->channels,
                               rows->filter + (size_t)(plane * rows->y.size + tap) * row->size * row->channels};
    }
  }
  return count;
}

void xgr_depthwise_rows_run(const xgr_depthwise_rows* rows, int64_t y, const float* input, size_t ring_rows,
                            const xgr_output_f32* out) {
  xgr_depthwise_line lines[MOST_LINES];
  xgr_depthwise_row row = rows->row;
  row.out = *out;
  row.lines = lines;
  row.line_count = list_lines(rows, 0, y, input, ring_rows, lines);
  rows->kernels->convolve_row(&row);
}

/* `number` counts the output's rows through its planes and the batch. */
static size_t list_window(const xgr_depthwise_rows* rows, const float* images, int64_t number,
                          xgr_depthwise_line* lines) {
  const int64_t plane_floats = rows->y.input * (int64_t)(rows->row.input_width * rows->row.channels);
  const int64_t plane = number / rows->y.output;
  size_t count = 0;
  for (int64_t tap = 0; plane_floats > 0 && tap < rows->z.size; tap++) {
    const int64_t at = plane % rows->z.output * rows->z.stride + tap * rows->z.dilation - rows->z.before;
    if (at >= 0 && at < rows->z.input) {
      count += list_lines(rows, tap, number % rows->y.output,
                          images + (plane / rows->z.output * rows->z.input + at) * plane_floats, (size_t)rows->y.input,
                          lines + count);
    }
  }
  return count;
}

/* A row that is all there is must be shared among the threads. */
static size_t part_width(const xgr_shape* output) {
  const size_t width = (size_t)xgr_shape_back(output, 2);
  return xgr_shape_product(output, 0, output->rank - 2) > 1
             ? LONGEST_PART
             : xgr_min_size(xgr_round_up(xgr_divide_up(width, 8), 8), LONGEST_PART);
}

static void convolve_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_depthwise_rows rows = xgr_depthwise_rows_make(step);
  const xgr_output_f32 whole = xgr_output_of(step);
  const size_t width = part_width(&step->call.outputs[0]->shape);
  const size_t parts = xgr_divide_up(rows.row.output_width, width);
  xgr_depthwise_line lines[MOST_LINES];
  xgr_depthwise_row row = rows.row;
  row.lines = lines;
  for (size_t item = begin; item < end; item++) {
    const size_t x = item % parts * width;
    row.before = rows.row.before - (int64_t)(x * row.stride);
    row.output_width = xgr_min_size(rows.row.output_width - x, width);
    row.out = xgr_output_from(&whole, item / parts * rows.row.output_width + x, 0);
    row.line_count = list_window(&rows, step->call.inputs[0]->data, (int64_t)(item / parts), lines);
    rows.kernels->convolve_row(&row);
  }
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const size_t width = xgr_min_size(part_width(output), (size_t)xgr_shape_back(output, 2));
  const size_t items =
      (size_t)xgr_shape_product(output, 0, output->rank - 2) * xgr_divide_up((size_t)xgr_shape_back(output, 2), width);
  xgr_parallel_for(step->context->pool, items, width * (size_t)xgr_array_count(step->call.inputs[XGR_WEIGHT]) / 4,
                   convolve_rows, step);
}

const xgr_kernel xgr_depthwise_f32_kernel = {
    .name = "depthwise_f32", .declines = declines, XGR_PRODUCT(NULL, convolve)};
