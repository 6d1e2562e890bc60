/* Each input row that is needed is resized along its length once, and an output row is a blend of two of those. */
#include "runners/tuned/conv/resize_f32.h"

#include "core/numbers.h"
#include "kernels/conv/channels_f32.h"
#include "operators/images/window.h"

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  if (call->inputs[0]->dtype != XGR_FLOAT32 || call->outputs[0]->dtype != XGR_FLOAT32) {
    return "it is not float32";
  }
  return call->inputs[0]->shape.rank > 4 ? "it has three spatial dims" : NULL;
}

/* The scratch holds two resized rows for each thread, and then the pair of each output along a row. */
typedef struct job {
  const xgr_invocation* step;
  xgr_window_axis y, x;
  size_t channels, row_floats, thread_floats;
  xgr_row_pair* pairs;
} job;

static job plan_job(const xgr_invocation* step) {
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const xgr_geometry geometry = xgr_geometry_make(NULL, NULL, &step->call.inputs[0]->shape, output);
  job j = {step, geometry.axes[XGR_HEIGHT], geometry.axes[XGR_WIDTH], .channels = (size_t)xgr_shape_back(output, 1)};
  j.row_floats = (size_t)j.x.output * j.channels;
  j.thread_floats = xgr_round_up(2 * j.row_floats, XGR_ALIGNMENT / sizeof(float));
  return j;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const job j = plan_job(step);
  step->scratch_size = xgr_pool_thread_count(step->context->pool) * j.thread_floats * sizeof(float) +
                       (size_t)j.x.output * sizeof(xgr_row_pair);
  return XGR_OK;
}

/* An output that lies on an input takes nothing from the next, and no share of 0, which would make NaN of an infinity.
 */
static xgr_row_pair pair_of(const xgr_call* call, const xgr_window_axis* axis, int64_t output) {
  const double position = xgr_resize_position(axis, output, ((const xgr_resize_params*)call->params)->align_corners);
  const uint32_t first = (uint32_t)position;
  return position > first ? (xgr_row_pair){first, first + 1, (float)(position - first)}
                          : (xgr_row_pair){first, first, 0.5F};
}

static void resize_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const xgr_call* call = &j->step->call;
  const xgr_channels_f32_kernels* kernels = xgr_channels_f32_kernels_for(j->step->context->cpu);
  float* resized = (float*)j->step->scratch + thread * j->thread_floats;
  size_t held[] = {SIZE_MAX, SIZE_MAX};
  for (size_t row = begin; row < end; row++) {
    const xgr_row_pair pair = pair_of(call, &j->y, (int64_t)row % j->y.output);
    const size_t top = row / (size_t)j->y.output * (size_t)j->y.input;
    for (size_t source = top + pair.first; source <= top + pair.second; source++) {
      if (held[source % 2] != source) {
        held[source % 2] = source;
        kernels->blend_rows((size_t)j->x.output, j->channels,
                            (const float*)call->inputs[0]->data + source * (size_t)j->x.input * j->channels, j->pairs,
                            resized + source % 2 * j->row_floats);
      }
    }
    kernels->blend_rows(1, j->row_floats, resized,
                        &(xgr_row_pair){(top + pair.first) % 2, (top + pair.second) % 2, pair.share},
                        (float*)call->outputs[0]->data + row * j->row_floats);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  job j = plan_job(step);
  j.pairs = (xgr_row_pair*)((float*)step->scratch + xgr_pool_thread_count(step->context->pool) * j.thread_floats);
  for (int64_t x = 0; x < j.x.output; x++) {
    j.pairs[x] = pair_of(&step->call, &j.x, x);
  }
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.outputs[0]) / j.row_floats, j.row_floats,
                   resize_rows, &j);
  return XGR_OK;
}

const xgr_kernel xgr_resize_f32_kernel = {
    .name = "resize_f32", .declines = declines, .reshape = reshape, .execute = execute};
