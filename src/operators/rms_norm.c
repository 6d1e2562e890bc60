/* rms_norm, in float32. It can quantise each row while that is still in the cache. */
#include "core/numbers.h"
#include "kernels/pointwise_f32.h"
#include "kernels/quantize_rows.h"
#include "operators/fused.h"
#include "operators/tuned.h"

static bool quantizes(const xgr_call* call) { return xgr_array_is_quantized(call->outputs[0], XGR_QUANTIZED_PER_ROW); }

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  call->outputs[0]->shape = call->inputs[0]->shape;
  return quantizes(call) ? XGR_OK : xgr_require_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL}, error);
}

static size_t row_length(const xgr_call* call) { return (size_t)xgr_shape_back(&call->inputs[0]->shape, 1); }
static size_t scratch_floats(const xgr_call* call) { return quantizes(call) ? xgr_round_up(row_length(call), 16) : 0; }

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = xgr_pool_thread_count(step->context->pool) * scratch_floats(&step->call) * sizeof(float);
  return XGR_OK;
}

static void normalize_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const xgr_array* output = call->outputs[0];
  const xgr_cpu_features cpu = step->context->cpu;
  const size_t length = row_length(call);
  for (size_t row = begin; row < end; row++) {
    float* normal =
        quantizes(call) ? (float*)step->scratch + thread * scratch_floats(call) : (float*)output->data + row * length;
    xgr_pointwise_f32_kernels_for(cpu)->rms_norm(length, xgr_floats_of(call->inputs[0]) + row * length,
                                                 xgr_floats_of(xgr_call_input(call, 1)),
                                                 (float)((const xgr_norm_params*)call->params)->epsilon, normal);
    if (quantizes(call)) {
      xgr_array_row_quantizations(output)[row] =
          xgr_quantize_rows_kernels_for(cpu)->quantize_row(normal, length, (int8_t*)output->data + row * length);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const size_t length = row_length(&step->call);
  xgr_parallel_for_flushed(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]) / length, length / 2,
                           normalize_rows, step);
  return XGR_OK;
}

static const xgr_kernel kernel = {
    .name = "rms_norm_f32", .in_place_inputs = 1U << 0, .reshape = reshape, .execute = execute};
static const xgr_field fields[] = {XGR_FIELD(xgr_norm_params, epsilon, REAL)};

const xgr_op xgr_op_rms_norm = {
    .name = "rms_norm",
    .min_inputs = 1,
    .max_inputs = 2,
    .output_count = 1,
    XGR_PARAMS(xgr_norm_params, fields),
    .infer = infer,
    .plain = &kernel,
    .tuned = (const xgr_kernel* const[]){&kernel, NULL},
};
