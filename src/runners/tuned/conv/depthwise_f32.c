/* The tuned float32 kernel of depthwise_conv. It reads the filter as it is, and an item of work is a row of output. */
#include "runners/tuned/conv/conv_f32.h"

static bool has_kernel(const xgr_window_axis* x) {
#define MATCHES(window_size, window_stride) (x->size == (window_size) && x->stride == (window_stride)) ||
  return x->dilation == 1 && (XGR_EACH_DEPTHWISE_WINDOW(MATCHES) false);
#undef MATCHES
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  if (geometry.first_axis != XGR_HEIGHT || geometry.axes[XGR_HEIGHT].size > XGR_DEPTHWISE_MOST_ROWS ||
      !has_kernel(&geometry.axes[XGR_WIDTH])) {
    return "there is no kernel for its window";
  }
  const int64_t channels = call->inputs[XGR_WEIGHT]->shape.dims[3];
  if (((const xgr_conv_params*)call->params)->groups != channels && call->inputs[0]->shape.dims[3] != channels) {
    return "it may have several outputs for each channel";
  }
  return channels >= XGR_DEPTHWISE_LEAST_CHANNELS ? NULL : "its channels do not fill a vector";
}

xgr_depthwise_rows xgr_depthwise_rows_make(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  return (xgr_depthwise_rows){xgr_depthwise_f32_kernels_for(step->context->cpu),
                              geometry.axes[XGR_HEIGHT],
                              {.size = (size_t)x->size,
                               .stride = (size_t)x->stride,
                               .before = (size_t)x->before,
                               .channels = (size_t)call->inputs[XGR_WEIGHT]->shape.dims[3],
                               .input_width = (size_t)x->input,
                               .output_width = (size_t)x->output,
                               .filter = call->inputs[XGR_WEIGHT]->data}};
}

void xgr_depthwise_rows_run(const xgr_depthwise_rows* rows, int64_t y, const float* input, size_t ring_rows,
                            const xgr_output_f32* out) {
  xgr_depthwise_row row = rows->row;
  row.out = *out;
  for (int64_t tap = 0; row.input_width > 0 && tap < rows->y.size; tap++) {
    const int64_t at = y * rows->y.stride + tap * rows->y.dilation - rows->y.before;
    if (at < 0) {
      row.filter += row.size * row.channels;
    } else if (at < rows->y.input) {
      row.rows[row.row_count++] = input + (size_t)at % ring_rows * row.input_width * row.channels;
    }
  }
  rows->kernels->convolve_row(&row);
}

static void convolve_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_depthwise_rows rows = xgr_depthwise_rows_make(step);
  const xgr_output_f32 whole = xgr_output_of(step);
  const float* images = step->call.inputs[0]->data;
  const size_t image_count = (size_t)rows.y.input * rows.row.input_width * rows.row.channels;
  for (size_t item = begin; item < end; item++) {
    const xgr_output_f32 out = xgr_output_from(&whole, item * rows.row.output_width, 0);
    xgr_depthwise_rows_run(&rows, (int64_t)item % rows.y.output,
                           image_count > 0 ? images + item / (size_t)rows.y.output * image_count : NULL,
                           (size_t)rows.y.input, &out);
  }
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const int64_t* dims = step->call.outputs[0]->shape.dims;
  xgr_parallel_for(step->context->pool, (size_t)(dims[0] * dims[1]),
                   (size_t)(dims[2] * xgr_array_count(step->call.inputs[XGR_WEIGHT])) / 4, convolve_rows, step);
}

const xgr_kernel xgr_depthwise_f32_kernel = {
    .name = "depthwise_f32", .declines = declines, XGR_PRODUCT(NULL, convolve)};
