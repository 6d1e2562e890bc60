/* The static int8 kernel of depthwise_conv for CPUs with VNNI. An item of work is a row of output. */
#include "kernels/conv/depthwise_quads.h"

#include "core/numbers.h"
#include "runners/tuned/gemm/int8.h"

static size_t channel_count(const xgr_call* call) {
  return (size_t)xgr_shape_back(&call->inputs[XGR_WEIGHT]->shape, 1);
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const char* reason = xgr_depthwise_i8_kernel.declines(call, target);
  if (reason != NULL || xgr_depthwise_quads_kernels_for(target->cpu)->slab == 0) {
    return reason != NULL ? reason : "this CPU has no VNNI";
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  const int64_t height = geometry.axes[XGR_HEIGHT].size;
  return height > 1 && height <= XGR_QUADS_MOST_HEIGHT && x->size <= XGR_QUADS_MOST_WIDTH &&
                 x->stride <= XGR_QUADS_MOST_STRIDE && x->dilation == 1
             ? NULL
             : "its window does not suit quads";
}

static size_t slab_size(const xgr_call* call, size_t slab) {
  const xgr_shape* filter = &call->inputs[XGR_WEIGHT]->shape;
  return xgr_packed_quads_size(slab, (size_t)filter->dims[1], (size_t)filter->dims[2]);
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_depthwise_quads_kernels* kernels = xgr_depthwise_quads_kernels_for(context->cpu);
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  float scales[XGR_QUADS_MOST_SLAB];
  float biases[XGR_QUADS_MOST_SLAB];
  for (size_t first = 0; first < channel_count(call); first += kernels->slab) {
    const xgr_quads_filter filter = {.height = (size_t)weight->shape.dims[1],
                                     .width = (size_t)weight->shape.dims[2],
                                     .channels = xgr_min_size(channel_count(call) - first, kernels->slab),
                                     .pixel_stride = channel_count(call),
                                     .weights = (const int8_t*)weight->data + first,
                                     .scales = scales,
                                     .biases = biases,
                                     .zero_point = call->inputs[0]->quantization->zero_point};
    xgr_int8_channel_factors(call, first, filter.channels, scales, biases);
    kernels->pack(&filter, (char*)packed + first / kernels->slab * slab_size(call, kernels->slab));
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const size_t slab = xgr_depthwise_quads_kernels_for(context->cpu)->slab;
  return xgr_pack_int8_weights(call, context, xgr_layout_name("slabs of int8 quads", (int64_t)slab),
                               xgr_divide_up(channel_count(call), slab) * slab_size(call, slab), pack, result, error);
}

static void convolve_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_array* input = step->call.inputs[0];
  const xgr_geometry geometry = xgr_conv_geometry(&step->call);
  const xgr_window_axis* y = &geometry.axes[XGR_HEIGHT];
  const xgr_window_axis* x = &geometry.axes[XGR_WIDTH];
  xgr_depthwise_quads_row row = {.height = (size_t)y->size,
                                 .width = (size_t)x->size,
                                 .stride = (size_t)x->stride,
                                 .channels = channel_count(&step->call),
                                 .input_width = (size_t)x->input,
                                 .count = (size_t)x->output,
                                 .before = x->before,
                                 .zero_point = input->quantization->zero_point,
                                 .slabs = step->shared,
                                 .levels = xgr_int8_levels(&step->call)};
  for (int64_t out = (int64_t)begin; out < (int64_t)end; out++) {
    for (int64_t i = 0; i < y->size; i++) {
      const int64_t at = out % y->output * y->stride - y->before + i * y->dilation;
      const size_t offset = (size_t)(out / y->output * y->input + at) * row.input_width * row.channels;
      row.lines[i] = at >= 0 && at < y->input && x->input > 0 ? (const int8_t*)input->data + offset : NULL;
    }
    row.output = (int8_t*)step->call.outputs[0]->data + (size_t)out * row.count * row.channels;
    xgr_depthwise_quads_kernels_for(step->context->cpu)->convolve(&row);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const size_t cost = (size_t)(output->dims[2] * xgr_array_count(step->call.inputs[XGR_WEIGHT])) / 16 + 1;
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(output, 0, 2), cost, convolve_rows, step);
  return XGR_OK;
}

const xgr_kernel xgr_depthwise_quads_kernel = {
    .name = "depthwise_i8", .declines = declines, .set_up = set_up, .execute = execute};
