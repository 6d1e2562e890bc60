/* An item of work is a row of output. Its windows that lie wholly on the image are pooled as one run. */
#include "runners/tuned/conv/pool_f32.h"

#include "core/numbers.h"
#include "kernels/conv/depthwise_f32.h"
#include "kernels/conv/pool_f32.h"
#include "operators/images/pooling.h"
#include "runners/tuned/gemm/product.h"
#include "runners/xnnpack/faults.h"

/* With few channels and a stride of 1, so many neighbouring windows are pooled as the channels of one. */
enum { JOINED_WINDOWS = 32, FEW_CHANNELS = 16 };

/* The taps of one window along one axis. */
typedef struct span {
  int64_t first, count;
  int64_t skipped;      /* The taps before the first. */
  int64_t padded_count; /* With those on the padding, but not on what `ceil_mode` adds. */
} span;

static bool is_adaptive(const xgr_call* call) { return call->op == &xgr_op_adaptive_average_pool; }

static bool is_weighted(const xgr_call* call) { return call->op->multiply_adds != NULL; }

static bool is_transposed(const xgr_call* call) { return call->op == &xgr_op_conv_transpose; }

static xgr_geometry geometry_of(const xgr_call* call) {
  const xgr_shape* output = &call->outputs[0]->shape;
  return is_weighted(call)   ? xgr_conv_geometry(call)
         : is_adaptive(call) ? xgr_geometry_make(NULL, NULL, &call->inputs[0]->shape, output)
                             : xgr_pool_geometry(call, output);
}

bool xgr_is_transposed_depthwise(const xgr_call* call) {
  const xgr_geometry geometry = xgr_conv_geometry(call);
  bool is = is_transposed(call) && xgr_has_one_channel_per_group(call);
  for (size_t i = 0; i < XGR_SPATIAL_AXES; i++) {
    is &= geometry.axes[i].dilation == 1;
  }
  return is;
}

/* The filter of a conv is laid out like a depthwise one if it has one channel. */
static const char* declines_filter(const xgr_call* call, const xgr_target* target) {
  const xgr_array* filter = call->inputs[XGR_WEIGHT];
  const char* reason = xgr_declines_unless_float32(call);
  if (reason != NULL || xgr_is_transposed_depthwise(call)) {
    return reason;
  }
  if (is_transposed(call) || filter->shape.dims[0] != 1 || !xgr_has_one_channel_per_group(call)) {
    return "it is not a depthwise convolution with one output for each channel";
  }
  const bool fills_vectors_better = xgr_shape_back(&filter->shape, 1) < XGR_DEPTHWISE_LEAST_CHANNELS &&
                                    xgr_conv_geometry(call).axes[XGR_WIDTH].stride == 1;
  return !fills_vectors_better && filter->shape.rank == 4 && filter->is_constant &&
                 (xgr_xnn_faults(call, target->cpu) & XGR_XNN_FAULT(SPARE_TAPS)) == 0
             ? "XNNPACK has a kernel for this window"
             : NULL;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  if (call->inputs[0]->dtype != XGR_FLOAT32 || call->outputs[0]->dtype != XGR_FLOAT32) {
    return "it is not float32";
  }
  const xgr_shape* output = &call->outputs[0]->shape;
  return is_adaptive(call) && xgr_shape_product(output, 1, output->rank - 1) == 1 ? "it is a mean" : NULL;
}

/* Its taps are those of the flipped filter, a stride apart. */
static span transposed_span_of(const xgr_window_axis* axis, int64_t at) {
  const int64_t start = at + axis->before - (axis->size - 1);
  const int64_t first = (xgr_max_int(start, 0) + axis->stride - 1) / axis->stride;
  const int64_t count = xgr_min_int((at + axis->before) / axis->stride + 1, axis->input) - first;
  return count > 0 ? (span){first, count, first * axis->stride - start, 0} : (span){0};
}

static span span_of(const xgr_call* call, const xgr_geometry* geometry, uint32_t index, int64_t at) {
  const xgr_window_axis* axis = &geometry->axes[index];
  if (is_transposed(call)) {
    return transposed_span_of(axis, at);
  }
  if (is_adaptive(call)) {
    const int64_t first = at * axis->input / axis->output;
    return (span){first, ((at + 1) * axis->input + axis->output - 1) / axis->output - first, 0, 0};
  }
  const xgr_ints* pads = is_weighted(call) ? &(xgr_ints){0} : &((const xgr_pool_params*)call->params)->window.pad_after;
  const int64_t step = axis->dilation;
  const int64_t start = at * axis->stride - axis->before;
  const int64_t skipped = (xgr_max_int(-start, 0) + step - 1) / step;
  const int64_t reach = axis->input - start + step - 1;
  const int64_t count = xgr_max_int(xgr_min_int(axis->size, reach / step) - skipped, 0);
  return (span){count > 0 ? start + skipped * step : 0, count, count > 0 ? skipped : 0,
                xgr_min_int(axis->size, (reach + xgr_ints_at(pads, index - geometry->first_axis, 0)) / step)};
}

static float divisor_of(const xgr_call* call, span z, span y, span x) {
  const xgr_pool_params* params = call->op != &xgr_op_average_pool ? &(xgr_pool_params){0} : call->params;
  return params->divisor != 0     ? (float)params->divisor
         : params->counts_padding ? (float)((double)z.padded_count * (double)y.padded_count * (double)x.padded_count)
                                  : (float)(z.count * y.count * x.count);
}

/* The scratch of a weighted pool has its filter as [taps][joined][channels], and then its bias like one more tap. */
typedef struct job {
  const xgr_invocation* step;
  xgr_geometry geometry;
  int64_t channels, joined;
  size_t taps;
} job;

static job plan_job(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  job j = {.step = step, .geometry = geometry_of(call), .channels = xgr_shape_back(&call->outputs[0]->shape, 1)};
  const xgr_window_axis* x = &j.geometry.axes[XGR_WIDTH];
  const bool joins = !is_adaptive(call) && !is_transposed(call) && x->stride == 1 && j.channels < FEW_CHANNELS &&
                     x->output >= JOINED_WINDOWS;
  j.joined = joins ? JOINED_WINDOWS : 1;
  j.taps = is_weighted(call) ? (size_t)(xgr_array_count(call->inputs[XGR_WEIGHT]) / j.channels) : 0;
  return j;
}

static void lay_out_weights(const job* j) {
  const xgr_call* call = &j->step->call;
  const float* filter = call->inputs[XGR_WEIGHT]->data;
  const float* bias = xgr_floats_of(xgr_call_input(call, XGR_BIAS));
  const size_t channels = (size_t)j->channels;
  const size_t count = (size_t)j->joined * channels;
  for (size_t tap = 0; tap <= j->taps; tap++) {
    float* to = (float*)j->step->scratch + tap * count;
    for (size_t c = 0; c < channels; c++) {
      to[c] = tap == j->taps        ? (bias != NULL ? bias[c] : 0)
              : is_transposed(call) ? filter[(c + 1) * j->taps - 1 - tap]
                                    : filter[tap * channels + c];
    }
    for (size_t i = channels; i < count; i++) {
      to[i] = to[i - channels];
    }
  }
}

/* All that the runs of a job have in common. */
static xgr_pool_windows common_windows(const job* j) {
  const xgr_call* call = &j->step->call;
  size_t steps[XGR_SPATIAL_AXES];
  size_t weight_steps[XGR_SPATIAL_AXES];
  size_t pixels = (size_t)j->channels;
  size_t weights = (size_t)(j->joined * j->channels);
  for (size_t i = XGR_SPATIAL_AXES; i-- > 0;) {
    const xgr_window_axis* axis = &j->geometry.axes[i];
    steps[i] = (size_t)axis->dilation * pixels;
    weight_steps[i] = (size_t)(is_transposed(call) ? axis->stride : 1) * weights;
    pixels *= (size_t)axis->input;
    weights *= (size_t)axis->size;
  }
  return (xgr_pool_windows){
      .steps = {steps[XGR_DEPTH], steps[XGR_HEIGHT], steps[XGR_WIDTH]},
      .bias = is_weighted(call) ? (const float*)j->step->scratch + weights : NULL,
      .weight_steps = {weight_steps[XGR_DEPTH], weight_steps[XGR_HEIGHT], weight_steps[XGR_WIDTH]},
      .min = (float)call->range.min,
      .max = (float)call->range.max};
}

/* Sets how many windows the run has from `at` on, and returns how many output pixels those make. */
static int64_t measure_run(const job* j, int64_t at, span columns, xgr_pool_windows* run) {
  const xgr_call* call = &j->step->call;
  const xgr_window_axis* x = &j->geometry.axes[XGR_WIDTH];
  const bool is_whole = !is_adaptive(call) && !is_transposed(call) && columns.count == x->size;
  const int64_t pixels = is_whole ? (x->before + x->input - xgr_window_extent(x)) / x->stride + 1 - at : 1;
  const int64_t joined = xgr_min_int(pixels, j->joined);
  run->count = (size_t)(joined > 1 ? pixels / joined : pixels);
  run->channels = (size_t)(joined * j->channels);
  run->window_step = (size_t)x->stride * run->channels;
  return (int64_t)run->count * joined;
}

static void pool_row(const job* j, int64_t row, void (*pool)(const xgr_pool_windows*), xgr_pool_windows* run) {
  const xgr_call* call = &j->step->call;
  const xgr_window_axis* z = &j->geometry.axes[XGR_DEPTH];
  const xgr_window_axis* y = &j->geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &j->geometry.axes[XGR_WIDTH];
  const int64_t plane = row / y->output;
  const span planes = span_of(call, &j->geometry, XGR_DEPTH, plane % z->output);
  const span rows = span_of(call, &j->geometry, XGR_HEIGHT, row % y->output);
  const int64_t line = ((plane / z->output * z->input + planes.first) * y->input + rows.first) * x->input;
  run->planes = (size_t)planes.count;
  run->rows = (size_t)rows.count;
  for (int64_t at = 0; at < x->output;) {
    const span columns = span_of(call, &j->geometry, XGR_WIDTH, at);
    const int64_t tap = (planes.skipped * y->size + rows.skipped) * x->size + columns.skipped;
    const bool has_taps = planes.count > 0 && rows.count > 0 && columns.count > 0;
    run->first = has_taps ? (const float*)call->inputs[0]->data + (line + columns.first) * j->channels : NULL;
    run->columns = (size_t)columns.count;
    run->divisor = divisor_of(call, planes, rows, columns);
    run->out = (float*)call->outputs[0]->data + (row * x->output + at) * j->channels;
    run->weights = is_weighted(call) ? (const float*)j->step->scratch + tap * j->joined * j->channels : NULL;
    at += measure_run(j, at, columns, run);
    pool(run);
  }
}

static void pool_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  const xgr_call* call = &j->step->call;
  const xgr_pool_f32_kernels* kernels = xgr_pool_f32_kernels_for(j->step->context->cpu);
  void (*const pool)(const xgr_pool_windows*) = is_weighted(call)              ? kernels->weighted_sums
                                                : call->op == &xgr_op_max_pool ? kernels->maxima
                                                                               : kernels->averages;
  xgr_pool_windows run = common_windows(j);
  for (size_t row = begin; row < end && !xgr_is_cancelled(); row++) {
    pool_row(j, (int64_t)row, pool, &run);
  }
}

static xgr_status reshape_weighted(xgr_invocation* step, xgr_error* error) {
  const job j = plan_job(step);
  return xgr_multiply_sizes(j.taps + 1, (size_t)(j.joined * j.channels) * sizeof(float), &step->scratch_size)
             ? XGR_OK
             : xgr_out_of_memory(error);
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const job j = plan_job(step);
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const size_t rows = (size_t)xgr_shape_product(output, 0, output->rank - 2);
  const size_t cost = is_adaptive(&step->call)
                          ? (size_t)xgr_array_count(step->call.inputs[0]) / rows
                          : xgr_geometry_cost(&j.geometry) * ((size_t)xgr_shape_count(output) / rows) / 4;
  if (is_weighted(&step->call)) {
    lay_out_weights(&j);
  }
  xgr_parallel_for(step->context->pool, rows, cost + 1, pool_rows, &j);
  return XGR_OK;
}

const xgr_kernel xgr_pool_f32_kernel = {.name = "pool_f32", .declines = declines, .execute = execute};
const xgr_kernel xgr_any_depthwise_f32_kernel = {
    .name = "pool_f32", .declines = declines_filter, .reshape = reshape_weighted, .execute = execute};
