/* squeeze_excite. The pixels are summed, and later scaled in place, in bands that follow from the shape alone. */
#include "kernels/pointwise_f32.h"
#include "operators/conv_blocks.h"

enum { BANDS = 4 };

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_require_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL}, error);
}

/* The scratch holds the bands' sums, the means, and each member's result. */
typedef struct job {
  const xgr_invocation* step;
  const xgr_pointwise_f32_kernels* kernels;
  size_t images, pixels, channels;
  xgr_array means;
  xgr_members members;
} job;

static void plan_job(const xgr_invocation* step, job* j) {
  const int64_t* dims = step->call.inputs[0]->shape.dims;
  j->step = step;
  j->kernels = xgr_pointwise_f32_kernels_for(step->context->cpu);
  j->images = (size_t)dims[0];
  j->pixels = (size_t)(dims[1] * dims[2]);
  j->channels = (size_t)dims[3];
  j->means = xgr_array_make(XGR_FLOAT32, &(xgr_shape){4, {dims[0], 1, 1, dims[3]}}, NULL);
  (void)xgr_members_view(step, &j->means, &j->members, NULL);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  job j;
  plan_job(step, &j);
  step->scratch_size = (BANDS + 2) * xgr_array_size(&j.means) + xgr_array_size(&j.members.results[0]);
  return XGR_OK;
}

/* Bands count through the batch. */
static size_t first_pixel(const job* j, size_t band) {
  return band / BANDS * j->pixels + band % BANDS * j->pixels / BANDS;
}

static void sum_bands(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  for (size_t band = begin; band < end; band++) {
    j->kernels->sum_rows(first_pixel(j, band + 1) - first_pixel(j, band), j->channels,
                         xgr_floats_of(j->step->call.inputs[0]) + first_pixel(j, band) * j->channels, 1,
                         (float*)j->step->scratch + band * j->channels);
  }
}

static void scale_bands(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  for (size_t band = begin; band < end; band++) {
    const size_t offset = first_pixel(j, band) * j->channels;
    j->kernels->scale_rows(first_pixel(j, band + 1) - first_pixel(j, band), j->channels,
                           xgr_floats_of(j->step->call.inputs[0]) + offset,
                           xgr_floats_of(&j->members.results[1]) + band / BANDS * j->channels,
                           (float*)j->step->call.outputs[0]->data + offset);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  job j;
  plan_job(step, &j);
  const size_t band_cost = j.pixels * j.channels / BANDS;
  float* sums = step->scratch;
  float* means = j.means.data = sums + j.images * BANDS * j.channels;
  j.members.results[1].data = means + j.images * j.channels;
  j.members.results[0].data = means + 2 * j.images * j.channels;
  xgr_parallel_for_flushed(step->context->pool, j.images * BANDS, band_cost, sum_bands, &j);
  for (size_t image = 0; image < j.images; image++) {
    j.kernels->sum_rows(BANDS, j.channels, sums + image * BANDS * j.channels, 1 / (float)j.pixels,
                        means + image * j.channels);
  }
  for (size_t i = 0; i < j.members.count; i++) {
    j.members.steps[i].scratch = sums; /* A pointwise conv of a dense image uses none. */
    j.members.steps[i].kernel->product->multiply(&j.members.steps[i], 1);
  }
  xgr_parallel_for_flushed(step->context->pool, j.images * BANDS, band_cost, scale_bands, &j);
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "squeeze_excite_f32",
                                  .in_place_inputs = 1U << 0,
                                  .set_up = xgr_members_set_up,
                                  .reshape = reshape,
                                  .execute = execute};
static const xgr_field fields[] = {XGR_FIELD(xgr_block_params, member_count, INT)};

const xgr_op xgr_op_squeeze_excite = {
    .name = "squeeze_excite",
    .min_inputs = 2,
    .max_inputs = 5,
    .output_count = 1,
    XGR_PARAMS(xgr_block_params, fields),
    .infer = infer,
    .tuned = (const xgr_kernel* const[]){&kernel, NULL},
};
