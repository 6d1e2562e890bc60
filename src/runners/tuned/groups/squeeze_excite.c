/* Squeeze and excite. The pixels are summed, and later scaled in place, in bands that follow from the shape alone. */
#include "kernels/conv/channels_f32.h"
#include "runners/tuned/conv/conv_f32.h"
#include "runners/tuned/groups/claims.h"

enum { SQUEEZE, EXCITE, PARTS, BANDS = 4 };

/* The scratch holds the bands' sums, the means, the gates, and what the first part makes. */
typedef struct job {
  const xgr_invocation* step;
  const xgr_channels_f32_kernels* kernels;
  size_t images, pixels, channels;
  float* gates;
} job;

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* squeeze = &step->parts[SQUEEZE].call;
  step->scratch_size = (BANDS + 2) * xgr_array_size(squeeze->inputs[0]) + xgr_array_size(squeeze->outputs[0]);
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
                           xgr_floats_of(j->step->call.inputs[0]) + offset, j->gates + band / BANDS * j->channels,
                           (float*)j->step->call.outputs[0]->data + offset);
  }
}

/* The parts' operands are values within the group, which have no memory but what they are lent here. */
static void run_part(const xgr_invocation* step, size_t index, float* from, float* to) {
  xgr_invocation part = step->parts[index];
  xgr_array input = *part.call.inputs[0];
  const xgr_array* inputs[] = {&input, part.call.inputs[XGR_WEIGHT], xgr_call_input(&part.call, XGR_BIAS)};
  input.data = from;
  part.call.inputs = inputs;
  part.call.outputs[0]->data = to;
  part.scratch = step->scratch; /* A pointwise conv of a dense image uses none. */
  xgr_product_kernel_of(&part)->multiply(&part, 1);
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const int64_t* dims = step->call.inputs[0]->shape.dims;
  job j = {step,
           xgr_channels_f32_kernels_for(step->context->cpu),
           (size_t)dims[0],
           (size_t)(dims[1] * dims[2]),
           (size_t)dims[3],
           NULL};
  const size_t band_cost = j.pixels * j.channels / BANDS;
  float* sums = step->scratch;
  float* means = sums + j.images * BANDS * j.channels;
  j.gates = means + j.images * j.channels;
  float* squeezed = j.gates + j.images * j.channels;
  xgr_parallel_for(step->context->pool, j.images * BANDS, band_cost, sum_bands, &j);
  for (size_t image = 0; image < j.images; image++) {
    j.kernels->sum_rows(BANDS, j.channels, sums + image * BANDS * j.channels, 1 / (float)j.pixels,
                        means + image * j.channels);
  }
  run_part(step, SQUEEZE, means, squeezed);
  run_part(step, EXCITE, squeezed, j.gates);
  xgr_parallel_for(step->context->pool, j.images * BANDS, band_cost, scale_bands, &j);
  return XGR_OK;
}

static const xgr_kernel kernel = {
    .name = "squeeze_excite_f32", .in_place_inputs = 1U << 0, .reshape = reshape, .execute = execute};

static bool is_mean_over_pixels(const xgr_survey* survey, const xgr_node* node) {
  uint32_t axes = 0;
  return node->op == &xgr_op_mean && xgr_survey_array(survey, node->inputs[0])->dtype == XGR_FLOAT32 &&
         xgr_survey_array(survey, node->inputs[0])->shape.rank == 4 &&
         xgr_resolve_axes(&((const xgr_reduce_params*)node->params)->axes, 4, &axes, NULL) == XGR_OK &&
         axes == (1U << 1 | 1U << 2);
}

/* Whether the node is the image times one gate for each of its channels. */
static bool applies_gates(const xgr_survey* survey, const xgr_node* node, xgr_value_id image, xgr_value_id gates) {
  return node != NULL && node->op == &xgr_op_multiply && xgr_range_is_full(node->range) &&
         node->inputs[node->inputs[0] == gates] == image &&
         xgr_survey_array(survey, node->outputs[0])->dtype == XGR_FLOAT32 &&
         xgr_survey_array(survey, gates)->shape.dims[3] == xgr_survey_array(survey, image)->shape.dims[3];
}

void xgr_claim_squeeze_excite(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  if (!is_mean_over_pixels(survey, node)) {
    return;
  }
  xgr_add_member(claim, node, false);
  xgr_work parts[PARTS];
  xgr_value_id made = node->outputs[0];
  for (size_t i = 0; i < PARTS; i++) {
    const xgr_node* conv = xgr_next_convolution(survey, made, &xgr_conv_f32_kernel);
    if (conv == NULL || !xgr_is_pointwise_conv(survey, conv)) {
      return;
    }
    parts[i] = xgr_product_work(survey, conv, &xgr_conv_f32_kernel, XGR_NO_RESIDUAL, claim);
    made = parts[i].node.outputs[0];
  }
  const xgr_node* multiply = xgr_sole_reader(survey, made);
  if (applies_gates(survey, multiply, node->inputs[0], made)) {
    xgr_add_member(claim, multiply, false);
    xgr_claim_parts(survey, &kernel, parts, PARTS, node->inputs[0], multiply->outputs[0], claim);
  }
}
