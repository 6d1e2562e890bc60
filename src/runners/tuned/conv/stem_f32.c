/* The first convolution of a network, whose image has few channels and may have any strides, such as those of NCHW.
 * For each line of output, the input lines under the window are interleaved as [x][tap down][channel]. Every window is
 * then a run of that buffer, so the rows of the matrix product overlap, and nothing more is gathered. */
#include <string.h>

#include "core/numbers.h"
#include "runners/tuned/conv/conv_f32.h"

enum { MOST_CHANNELS = 4, MOST_LINES = 64, MOST_TAPS_ACROSS = 16 };

/* The filter is [outputs][down][across][channels]. */
static const int64_t* filter_dims(const xgr_call* call) { return call->inputs[XGR_WEIGHT]->shape.dims; }
static size_t line_count(const xgr_call* call) { return (size_t)(filter_dims(call)[1] * filter_dims(call)[3]); }
static size_t depth_of(const xgr_call* call) { return line_count(call) * (size_t)filter_dims(call)[2]; }

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_conv_f32_declines(call, target);
  if (reason != NULL) {
    return reason;
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  const bool fits = geometry.first_axis == XGR_HEIGHT && ((const xgr_conv_params*)call->params)->groups <= 1 &&
                    filter_dims(call)[3] <= MOST_CHANNELS && line_count(call) <= MOST_LINES && x->size > 1 &&
                    x->size <= MOST_TAPS_ACROSS && x->dilation == 1 && x->stride <= x->size;
  return fits ? NULL : "it is not a small window over a few channels";
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  (void)context;
  const size_t outputs = (size_t)filter_dims(call)[0];
  const size_t across = (size_t)filter_dims(call)[2];
  const size_t channels = (size_t)filter_dims(call)[3];
  const size_t depth = depth_of(call);
  float* panels = memset(packed, 0, xgr_gemm_packed_count(depth, outputs) * sizeof(float));
  for (size_t i = 0; i < outputs * depth; i++) {
    const size_t output = i / depth;
    const size_t tap = i % depth / channels;
    const size_t k = tap % across * line_count(call) + tap / across * channels + i % channels;
    panels[(output / XGR_GEMM_COLUMNS * depth + k) * XGR_GEMM_COLUMNS + output % XGR_GEMM_COLUMNS] =
        xgr_floats_of(call->inputs[XGR_WEIGHT])[i];
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context, xgr_layout_name("panels of 16 floats, across first", 0), result->packed_inputs,
                          xgr_gemm_packed_count(depth_of(call), (size_t)filter_dims(call)[0]) * sizeof(float), pack,
                          &result->shared, error);
}

/* With its padding, as far as the last window reaches. */
static size_t padded_width(const xgr_window_axis* x) { return (size_t)((x->output - 1) * x->stride + x->size); }

xgr_stem_lines xgr_stem_lines_make(const xgr_invocation* step) {
  const xgr_geometry geometry = xgr_conv_geometry(&step->call);
  return (xgr_stem_lines){step, geometry.axes[XGR_HEIGHT], geometry.axes[XGR_WIDTH],
                          xgr_round_up(padded_width(&geometry.axes[XGR_WIDTH]) * line_count(&step->call), 16)};
}

/* A line of padding is first read from any real line, and then cleared. */
static void interleave_lines(const xgr_stem_lines* job, size_t line, size_t length, float* to) {
  const xgr_array* image = job->step->call.inputs[0];
  const size_t count = line_count(&job->step->call);
  const size_t channels = (size_t)image->shape.dims[3];
  const int64_t top = (int64_t)line % job->y.output * job->y.stride - job->y.before;
  const float* first = xgr_floats_of(image) + (int64_t)line / job->y.output * image->strides[0];
  const float* lines[MOST_LINES] = {first};
  bool is_padding[MOST_LINES];
  for (size_t j = 0, tap = 0; j < count; tap++) {
    const int64_t y = top + (int64_t)tap * job->y.dilation;
    for (size_t c = 0; c < channels; c++, j++) {
      is_padding[j] = y < 0 || y >= job->y.input;
      lines[j] = is_padding[j] ? first : first + y * image->strides[1] + (int64_t)c * image->strides[3];
    }
  }
  xgr_gather_f32_kernels_for(job->step->context->cpu)->interleave(lines, count, length, image->strides[2], to);
  for (size_t j = 0; j < count; j++) {
    for (size_t i = 0; is_padding[j] && i < length; i++) {
      to[i * count + j] = 0;
    }
  }
}

void xgr_stem_lines_run(const xgr_stem_lines* job, size_t line, const xgr_output_f32* out, float* scratch) {
  const xgr_call* call = &job->step->call;
  const size_t count = line_count(call);
  const size_t width = padded_width(&job->x);
  const size_t left = xgr_min_size((size_t)job->x.before, width);
  const size_t inside = job->y.input > 0 ? xgr_min_size((size_t)job->x.input, width - left) : 0;
  memset(scratch, 0, left * count * sizeof *scratch);
  memset(scratch + (left + inside) * count, 0, (width - left - inside) * count * sizeof *scratch);
  if (inside > 0) {
    interleave_lines(job, line, inside, scratch + left * count);
  }
  xgr_gemm_f32_kernels_for(job->step->context->cpu)
      ->multiply(&(xgr_gemm_f32){(size_t)job->x.output, (size_t)filter_dims(call)[0], depth_of(call), scratch,
                                 (size_t)job->x.stride * count, job->step->shared, depth_of(call) * XGR_GEMM_COLUMNS,
                                 *out});
}

static size_t scratch_size(const xgr_invocation* step, size_t count) {
  (void)count;
  return xgr_pool_thread_count(step->context->pool) * xgr_stem_lines_make(step).scratch_floats * sizeof(float);
}

static void convolve_lines(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_stem_lines* job = context;
  const xgr_output_f32 whole = xgr_output_of(job->step);
  for (size_t line = begin; line < end; line++) {
    const xgr_output_f32 out = xgr_output_from(&whole, line * (size_t)job->x.output, 0);
    xgr_stem_lines_run(job, line, &out, (float*)job->step->scratch + thread * job->scratch_floats);
  }
}

static void convolve(const xgr_invocation* step, size_t count) {
  (void)count;
  const xgr_stem_lines job = xgr_stem_lines_make(step);
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(&step->call.outputs[0]->shape, 0, 2),
                   (size_t)(job.x.output * xgr_array_count(step->call.inputs[XGR_WEIGHT])) / 16, convolve_lines, &job);
}

const xgr_kernel xgr_stem_f32_kernel = {.name = "stem_f32",
                                        .strided_inputs = 1U << 0,
                                        .transposed_inputs = 1U << 0,
                                        .in_place_inputs = 1U << XGR_RESIDUAL,
                                        .spaces_rows = true,
                                        .declines = declines,
                                        .set_up = set_up,
                                        XGR_PRODUCT(scratch_size, convolve)};
