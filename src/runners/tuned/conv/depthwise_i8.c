/* The tuned static int8 kernel of depthwise_conv. An item of work is one slab of channels over one band of output rows.
 * Its input rows pass through a ring in the thread's scratch, as floats and with their padding. */
#include "kernels/conv/depthwise_i8.h"

#include <string.h>

#include "core/numbers.h"
#include "runners/tuned/gemm/int8.h"

/* These bound the ring by a small multiple of an output row. */
enum { MAX_EXTENT = 64, MAX_STRIDE = 4, BAND_ROWS = 16 };

static size_t channel_count(const xgr_call* call) {
  return (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1);
}

static size_t tap_count(const xgr_call* call) {
  return (size_t)xgr_array_count(call->inputs[XGR_WEIGHT]) / channel_count(call);
}

static size_t filter_size(const xgr_call* call) {
  return sizeof(xgr_slab_filter) + tap_count(call) * sizeof(xgr_slab_pixel);
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_declines_int8_convolution(call, call->inputs[XGR_WEIGHT]->shape.rank - 1, target);
  if (reason != NULL) {
    return reason;
  }
  const int64_t channels = (int64_t)channel_count(call);
  if (((const xgr_conv_params*)call->params)->groups != channels &&
      xgr_shape_back(&call->inputs[0]->shape, 1) != channels) {
    return "an input channel may have several outputs";
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  bool is_small = tap_count(call) <= XGR_DEPTHWISE_I8_MAX_TAPS;
  for (size_t i = XGR_HEIGHT; i <= XGR_WIDTH; i++) {
    is_small = is_small && xgr_window_extent(&geometry.axes[i]) <= MAX_EXTENT && geometry.axes[i].stride <= MAX_STRIDE;
  }
  return is_small ? NULL : "the window or its stride is too large";
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_depthwise_i8_kernels* kernels = xgr_depthwise_i8_kernels_for(context->cpu);
  const size_t width = (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 2);
  const int8_t* weights = call->inputs[XGR_WEIGHT]->data;
  const size_t channels = channel_count(call);
  for (size_t first = 0; first < channels; first += XGR_SLAB) {
    xgr_slab_filter* filter = (xgr_slab_filter*)((char*)packed + first / XGR_SLAB * filter_size(call));
    const size_t count = xgr_min_size(channels - first, XGR_SLAB);
    memset(filter, 0, filter_size(call));
    xgr_int8_channel_factors(call, first, count, filter->scales, filter->biases);
    for (size_t tap = 0, taps = tap_count(call); tap < taps; tap++) {
      for (size_t i = 0; i < count; i++) {
        filter->taps[tap][i] = weights[tap * channels + first + i];
      }
    }
    if (kernels->arrange != NULL) {
      kernels->arrange(filter, tap_count(call) / width, width, call->inputs[0]->quantization->zero_point);
    }
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const bool is_arranged = xgr_depthwise_i8_kernels_for(context->cpu)->arrange != NULL;
  return xgr_pack_int8_weights(call, context, xgr_layout_name("slabs of 16 int8, with starts", is_arranged),
                               xgr_divide_up(channel_count(call), XGR_SLAB) * filter_size(call), pack, result, error);
}

typedef struct depthwise_job {
  const xgr_invocation* step;
  const xgr_depthwise_i8_kernels* kernels;
  xgr_window_axis y, x;
  size_t channels, slabs, bands, filter_size;
  size_t ring_rows, ring_width; /* A blank row follows the ring. */
  size_t left, inside;          /* The pixels of a ring's row that are padding, and then those of the input. */
  xgr_levels levels;
} depthwise_job;

static depthwise_job make_job(const xgr_invocation* step) {
  const xgr_geometry geometry = xgr_conv_geometry(&step->call);
  depthwise_job job = {.step = step,
                       .kernels = xgr_depthwise_i8_kernels_for(step->context->cpu),
                       .y = geometry.axes[XGR_HEIGHT],
                       .x = geometry.axes[XGR_WIDTH],
                       .channels = channel_count(&step->call),
                       .filter_size = filter_size(&step->call),
                       .levels = xgr_int8_levels(&step->call)};
  job.slabs = xgr_divide_up(job.channels, XGR_SLAB);
  job.bands = xgr_divide_up((size_t)job.y.output, BAND_ROWS);
  job.ring_rows = (size_t)xgr_window_extent(&job.y);
  job.ring_width = (size_t)((job.x.output - 1) * job.x.stride + xgr_window_extent(&job.x));
  job.left = xgr_min_size((size_t)job.x.before, job.ring_width);
  job.inside = xgr_min_size((size_t)job.x.input, job.ring_width - job.left);
  return job;
}

static size_t thread_pixels(const depthwise_job* job) { return (job->ring_rows + 1) * job->ring_width; }

static void convolve_band(const depthwise_job* job, size_t item, xgr_slab_pixel* ring) {
  const xgr_array* input = job->step->call.inputs[0];
  const size_t slab = item % job->slabs;
  const size_t image = item / job->slabs / job->bands;
  const int64_t first = (int64_t)(item / job->slabs % job->bands * BAND_ROWS);
  xgr_slab_pixel* rows[MAX_EXTENT];
  xgr_depthwise_i8_row row = {.rows = rows,
                              .filter = (const void*)((const char*)job->step->shared + slab * job->filter_size),
                              .height = (size_t)job->y.size,
                              .width = (size_t)job->x.size,
                              .stride = (size_t)job->x.stride,
                              .dilation = (size_t)job->x.dilation,
                              .count = (size_t)job->x.output,
                              .channels = xgr_min_size(job->channels - slab * XGR_SLAB, XGR_SLAB),
                              .pixel_stride = job->channels,
                              .levels = job->levels};
  int64_t held[MAX_EXTENT]; /* The input row in each place of the ring. */
  memset(held, -1, job->ring_rows * sizeof *held);
  for (int64_t out = first; out < xgr_min_int(first + BAND_ROWS, job->y.output); out++) {
    for (int64_t i = 0; i < job->y.size; i++) {
      const int64_t y = out * job->y.stride - job->y.before + i * job->y.dilation;
      const bool is_inside = y >= 0 && y < job->y.input && job->inside > 0;
      const size_t place = is_inside ? (uint32_t)y % (uint32_t)job->ring_rows : job->ring_rows;
      rows[i] = ring + place * job->ring_width;
      if (is_inside && held[place] != y) {
        const size_t pixel = (image * (size_t)job->y.input + (size_t)y) * (size_t)job->x.input;
        const xgr_slab_line line = {(const int8_t*)input->data + pixel * job->channels + slab * XGR_SLAB, job->left,
                                    job->inside, input->quantization->zero_point};
        job->kernels->centre(&row, &line, rows[i]);
        held[place] = y;
      }
    }
    const size_t pixel = (image * (size_t)job->y.output + (size_t)out) * row.count;
    row.output = (int8_t*)job->step->call.outputs[0]->data + pixel * job->channels + slab * XGR_SLAB;
    job->kernels->convolve(&row);
  }
}

static void convolve_items(const void* context, size_t thread, size_t begin, size_t end) {
  const depthwise_job* job = context;
  xgr_slab_pixel* ring = (xgr_slab_pixel*)job->step->scratch + thread * thread_pixels(job);
  memset(ring, xgr_blank_byte(job->kernels, job->step->call.inputs[0]->quantization->zero_point),
         thread_pixels(job) * sizeof *ring);
  for (size_t item = begin; item < end; item++) {
    convolve_band(job, item, ring);
  }
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  const depthwise_job job = make_job(step);
  const size_t column_size = xgr_pool_thread_count(step->context->pool) * (job.ring_rows + 1) * sizeof(xgr_slab_pixel);
  return xgr_multiply_sizes(column_size, job.ring_width, &step->scratch_size) ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const depthwise_job job = make_job(step);
  const size_t cost = (size_t)(xgr_min_int(job.y.output, BAND_ROWS) * job.x.output) * 4 * tap_count(&step->call);
  xgr_parallel_for(step->context->pool, (size_t)step->call.inputs[0]->shape.dims[0] * job.bands * job.slabs, cost,
                   convolve_items, &job);
  return XGR_OK;
}

const xgr_kernel xgr_depthwise_i8_kernel = {
    .name = "depthwise_i8", .declines = declines, .set_up = set_up, .reshape = reshape, .execute = execute};
