/* layer_norm: (x - mean) / sqrt(variance + epsilon) * weight + bias, over each row. XNNPACK has no such operator. */
#include <inttypes.h>

#include "core/elements.h"
#include "kernels/layer_norm_f32.h"
#include "operators/operators.h"
#include "operators/widen.h"

enum { WEIGHT = 1, BIAS = 2 };

static int64_t row_rank(const xgr_call* call) {
  const xgr_norm_params* params = call->params;
  return params->row_rank != 0 ? params->row_rank : 1;
}

static xgr_shape row_shape(const xgr_call* call) {
  xgr_shape row = {.rank = (uint32_t)row_rank(call)};
  for (uint32_t i = 0; i < row.rank; i++) {
    row.dims[i] = xgr_shape_back(&call->inputs[0]->shape, row.rank - i);
  }
  return row;
}

static size_t row_length(const xgr_call* call) {
  const xgr_shape row = row_shape(call);
  return (size_t)xgr_shape_count(&row);
}

static size_t row_count(const xgr_call* call) { return (size_t)xgr_array_count(call->inputs[0]) / row_length(call); }
static double epsilon_of(const xgr_call* call) { return ((const xgr_norm_params*)call->params)->epsilon; }

static xgr_status infer_layer_norm(const xgr_call* call, xgr_error* error) {
  const xgr_shape* input = &call->inputs[0]->shape;
  if (row_rank(call) < 1 || row_rank(call) > input->rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the input %s has no rows of %" PRId64 " dims",
                    xgr_shape_text(input).text, row_rank(call));
  }
  const xgr_shape row = row_shape(call);
  for (uint32_t i = WEIGHT; i <= BIAS; i++) {
    const xgr_array* operand = xgr_call_input(call, i);
    if (operand != NULL && !xgr_shapes_may_match(&operand->shape, &row)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the %s is %s, but a row of the input %s is %s",
                      i == WEIGHT ? "weight" : "bias", xgr_shape_text(&operand->shape).text, xgr_shape_text(input).text,
                      xgr_shape_text(&row).text);
    }
  }
  call->outputs[0]->shape = *input;
  return xgr_infer_real_result(call, error);
}

/* The plain kernel. */

static xgr_widening plain_widening(const xgr_call* call) {
  return (xgr_widening){.inputs = 1U << WEIGHT | 1U << BIAS, .row_length = row_length(call)};
}

static xgr_status reshape_plain(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, plain_widening(&step->call), error);
}

static void normalize_row(double* values, size_t length, const double* weight, const double* bias, double epsilon) {
  const double mean = xgr_wide_sum(values, length) / (double)length;
  for (size_t i = 0; i < length; i++) {
    values[i] -= mean;
  }
  const double scale = 1 / sqrt(xgr_wide_dot(values, values, length) / (double)length + epsilon);
  for (size_t i = 0; i < length; i++) {
    values[i] = values[i] * scale * (weight != NULL ? weight[i] : 1) + (bias != NULL ? bias[i] : 0);
  }
}

static void compute_plain_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const size_t length = wide->widening.row_length;
  double* values = xgr_wide_row(wide, thread);
  for (size_t row = begin; row < end; row++) {
    xgr_load_doubles(wide->call->inputs[0], (int64_t)(row * length), 1, length, values);
    normalize_row(values, length, wide->inputs[WEIGHT], wide->inputs[BIAS], epsilon_of(wide->call));
    xgr_store_doubles(wide->call->outputs[0], (int64_t)(row * length), 1, length, values);
  }
}

static xgr_status execute_plain(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, plain_widening(&step->call));
  xgr_parallel_for(step->context->pool, row_count(&step->call), 4 * row_length(&step->call), compute_plain_rows, &wide);
  return XGR_OK;
}

/* The float32 kernel. */

static const char* float32_declines(const xgr_call* call, xgr_cpu_features cpu) {
  (void)cpu;
  bool is_float32 = call->outputs[0]->dtype == XGR_FLOAT32;
  for (uint32_t i = 0; i < call->input_count; i++) {
    is_float32 = is_float32 && (call->inputs[i] == NULL || call->inputs[i]->dtype == XGR_FLOAT32);
  }
  return is_float32 ? NULL : "not every operand is float32";
}

static xgr_status set_up_float32(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                                 xgr_error* error) {
  (void)call;
  (void)error;
  result->shared = xgr_layer_norm_f32_choose(context->cpu);
  return XGR_OK;
}

static const float* floats_of(const xgr_array* array) { return array != NULL ? array->data : NULL; }

static void compute_float32_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const xgr_layer_norm_f32_variant* variant = step->shared;
  const xgr_norm_row_f32 row = {.length = row_length(call),
                                .weight = floats_of(xgr_call_input(call, WEIGHT)),
                                .bias = floats_of(xgr_call_input(call, BIAS)),
                                .epsilon = epsilon_of(call)};
  const float* input = call->inputs[0]->data;
  float* output = call->outputs[0]->data;
  for (size_t i = begin; i < end; i++) {
    variant->run(&row, input + i * row.length, output + i * row.length);
  }
}

static xgr_status execute_float32(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_parallel_for_flushed(step->context->pool, row_count(&step->call), row_length(&step->call), compute_float32_rows,
                           step);
  return XGR_OK;
}

static const xgr_kernel float32_kernel = {.name = "layer_norm_f32",
                                          .in_place_inputs = 1U << 0,
                                          .declines = float32_declines,
                                          .set_up = set_up_float32,
                                          .execute = execute_float32};

static const xgr_field norm_fields[] = {
    XGR_FIELD(xgr_norm_params, row_rank, INT),
    XGR_FIELD(xgr_norm_params, epsilon, REAL),
};

const xgr_op xgr_op_layer_norm = {
    .name = "layer_norm",
    .min_inputs = 1,
    .max_inputs = 3,
    .output_count = 1,
    XGR_PARAMS(xgr_norm_params, norm_fields),
    .infer = infer_layer_norm,
    .plain = &(const xgr_kernel){.name = "layer_norm", .reshape = reshape_plain, .execute = execute_plain},
    .tuned = (const xgr_kernel* const[]){&float32_kernel, NULL},
};
