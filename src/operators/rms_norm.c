/* rms_norm, in float32. */
#include "kernels/pointwise_f32.h"
#include "operators/fused.h"
#include "operators/tuned.h"

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_require_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL}, error);
}

static size_t row_length(const xgr_call* call) { return (size_t)xgr_shape_back(&call->inputs[0]->shape, 1); }

static void normalize_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const xgr_pointwise_f32_kernels* kernels = xgr_pointwise_f32_kernels_for(step->context->cpu);
  const size_t length = row_length(call);
  for (size_t row = begin; row < end; row++) {
    kernels->rms_norm(length, xgr_floats_of(call->inputs[0]) + row * length, xgr_floats_of(xgr_call_input(call, 1)),
                      (float)((const xgr_norm_params*)call->params)->epsilon,
                      (float*)call->outputs[0]->data + row * length);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const size_t length = row_length(&step->call);
  xgr_parallel_for_flushed(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]) / length, length / 2,
                           normalize_rows, step);
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "rms_norm_f32", .in_place_inputs = 1U << 0, .execute = execute};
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
