/* group_moments: the statistics of a group norm, of an image whose channels are last. Each block of pixels is summed in
 * float32 about its own mean, and the blocks are joined in double, so a large mean costs no precision. */
#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/operators.h"

enum { BANDS = 8, BLOCK_PIXELS = 64, BLOCK_CHANNELS = 128 };

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_array* image = call->inputs[0];
  const int64_t groups = ((const xgr_group_params*)call->params)->groups;
  const int64_t channels = xgr_shape_back(&image->shape, 1);
  if (image->dtype != XGR_FLOAT32 || image->shape.rank < 2) {
    return xgr_fail(error, XGR_UNSUPPORTED, "it needs float32 [N, ..., C], not %s%s", xgr_dtype_name(image->dtype),
                    xgr_shape_text(&image->shape).text);
  }
  if (groups < 1 || (channels != XGR_UNKNOWN && channels % groups != 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%" PRId64 " channels do not make %" PRId64 " groups", channels,
                    groups);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    call->outputs[i]->shape = image->shape;
    for (uint32_t d = 1; d + 1 < image->shape.rank; d++) {
      call->outputs[i]->shape.dims[d] = 1;
    }
    XGR_TRY(xgr_require_type(call->outputs[i], xgr_array_type(image), error));
  }
  return XGR_OK;
}

typedef struct moments {
  double count, mean, squares; /* The last is about the mean. */
} moments;

static void join(moments* all, moments part) {
  const double distance = part.mean - all->mean;
  const double share = part.count > 0 ? part.count / (all->count + part.count) : 0;
  all->squares += part.squares + distance * distance * all->count * share;
  all->mean += distance * share;
  all->count += part.count;
}

/* The scratch has the moments of each channel in each band of each image. */
static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = (size_t)xgr_array_count(step->call.outputs[0]) * BANDS * sizeof(moments);
  return XGR_OK;
}

static void add_block(const float* x, size_t pixels, size_t stride, size_t channels, moments* totals) {
  float means[BLOCK_CHANNELS];
  float squares[BLOCK_CHANNELS];
  memset(means, 0, channels * sizeof *means);
  memset(squares, 0, channels * sizeof *squares);
  const float share = 1 / (float)pixels;
  for (size_t p = 0; p < pixels; p++) {
    for (size_t c = 0; c < channels; c++) {
      means[c] += x[p * stride + c] - x[c];
    }
  }
  for (size_t c = 0; c < channels; c++) {
    means[c] *= share;
  }
  for (size_t p = 0; p < pixels; p++) {
    for (size_t c = 0; c < channels; c++) {
      const float distance = x[p * stride + c] - x[c] - means[c];
      squares[c] += distance * distance;
    }
  }
  for (size_t c = 0; c < channels; c++) {
    join(&totals[c], (moments){(double)pixels, (double)x[c] + means[c], squares[c]});
  }
}

static size_t pixel_count(const xgr_array* image) {
  return (size_t)xgr_shape_product(&image->shape, 1, image->shape.rank - 1);
}

static void sum_bands(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_array* image = step->call.inputs[0];
  const size_t channels = (size_t)xgr_shape_back(&image->shape, 1);
  const size_t pixels = pixel_count(image);
  const size_t band_pixels = xgr_round_up(xgr_divide_up(pixels, BANDS), BLOCK_PIXELS);
  for (size_t band = begin; band < end; band++) {
    moments* totals = memset((moments*)step->scratch + band * channels, 0, channels * sizeof(moments));
    const size_t last = xgr_min_size((band % BANDS + 1) * band_pixels, pixels);
    for (size_t p = band % BANDS * band_pixels; p < last && !xgr_is_cancelled(); p += BLOCK_PIXELS) {
      for (size_t c = 0; c < channels; c += BLOCK_CHANNELS) {
        add_block((const float*)image->data + (band / BANDS * pixels + p) * channels + c,
                  xgr_min_size(last - p, BLOCK_PIXELS), channels, xgr_min_size(channels - c, BLOCK_CHANNELS),
                  totals + c);
      }
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const xgr_group_params* params = call->params;
  const size_t images = (size_t)call->inputs[0]->shape.dims[0];
  const size_t channels = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1);
  const size_t size = channels / (size_t)params->groups;
  xgr_parallel_for(step->context->pool, images * BANDS, pixel_count(call->inputs[0]) * channels / BANDS, sum_bands,
                   step);
  for (size_t first = 0; channels > 0 && first < images * channels; first += size) {
    const moments* bands = (const moments*)step->scratch + first / channels * BANDS * channels + first % channels;
    moments group = {0};
    for (size_t band = 0; band < BANDS; band++) {
      for (size_t i = 0; i < size; i++) {
        join(&group, bands[band * channels + i]);
      }
    }
    for (size_t i = first; i < first + size; i++) {
      ((float*)call->outputs[0]->data)[i] = (float)group.mean;
      ((float*)call->outputs[1]->data)[i] = (float)(1 / sqrt(group.squares / group.count + params->epsilon));
    }
  }
  return XGR_OK;
}

static const xgr_field fields[] = {XGR_FIELD(xgr_group_params, groups, INT),
                                   XGR_FIELD(xgr_group_params, epsilon, REAL)};

const xgr_op xgr_op_group_moments = {
    .name = "group_moments",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 2,
    XGR_PARAMS(xgr_group_params, fields),
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "group_moments", .reshape = reshape, .execute = execute},
};
