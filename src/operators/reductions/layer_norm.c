/* layer_norm: (x - mean) / sqrt(variance + epsilon) * weight + bias, over each row. */
#include <inttypes.h>

#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

static int64_t row_rank(const xgr_call* call) {
  const xgr_norm_params* params = call->params;
  return params->row_rank != 0 ? params->row_rank : 1;
}

static xgr_shape row_shape(const xgr_call* call) {
  xgr_shape row = {.rank = (uint32_t)row_rank(call)};
  for (uint32_t i = 0; i < row.rank; i++) {
    row.dims[i] = xgr_shape_back(&call->outputs[0]->shape, row.rank - i);
  }
  return row;
}

static size_t row_length(const xgr_call* call) {
  const xgr_shape row = row_shape(call);
  return (size_t)xgr_shape_count(&row);
}

static size_t row_count(const xgr_call* call) { return (size_t)xgr_array_count(call->outputs[0]) / row_length(call); }
static double epsilon_of(const xgr_call* call) { return ((const xgr_norm_params*)call->params)->epsilon; }

static xgr_status infer_layer_norm(const xgr_call* call, xgr_error* error) {
  xgr_shape* input = &call->outputs[0]->shape;
  *input = call->inputs[0]->shape;
  if (row_rank(call) < 1 || row_rank(call) > input->rank) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the input %s has no rows of %" PRId64 " dims",
                    xgr_shape_text(input).text, row_rank(call));
  }
  const xgr_shape row = row_shape(call);
  for (uint32_t i = XGR_WEIGHT; i <= XGR_BIAS; i++) {
    const xgr_array* operand = xgr_call_input(call, i);
    if (operand != NULL && !xgr_shapes_may_match(&operand->shape, &row)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the %s is %s, but a row of the input %s is %s",
                      i == XGR_WEIGHT ? "weight" : "bias", xgr_shape_text(&operand->shape).text,
                      xgr_shape_text(input).text, xgr_shape_text(&row).text);
    }
  }
  return xgr_infer_real_result(call, error);
}

/* The plain kernel. */

static xgr_widening plain_widening(const xgr_call* call) {
  return (xgr_widening){.inputs = 1U << XGR_WEIGHT | 1U << XGR_BIAS, .row_length = row_length(call)};
}

static xgr_status reshape_plain(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, plain_widening(&step->call), error);
}

static void normalize_row(double* values, size_t length, const double* weight, const double* bias, double epsilon) {
  const double mean = xgr_wide_sum(values, length) / (double)length;
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    values[i] -= mean;
  }
  const double scale = 1 / sqrt(xgr_wide_dot(values, values, length) / (double)length + epsilon);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    values[i] = values[i] * scale * (weight != NULL ? weight[i] : 1) + (bias != NULL ? bias[i] : 0);
  }
}

static void compute_plain_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const size_t length = wide->widening.row_length;
  double* values = xgr_wide_row(wide, thread);
  for (size_t row = begin; row < end; row++) {
    xgr_load_doubles(wide->call->inputs[0], (int64_t)(row * length), 1, length, values);
    normalize_row(values, length, wide->inputs[XGR_WEIGHT], wide->inputs[XGR_BIAS], epsilon_of(wide->call));
    xgr_store_doubles(wide->call->outputs[0], (int64_t)(row * length), 1, length, values);
  }
}

static xgr_status execute_plain(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, plain_widening(&step->call));
  xgr_parallel_for(step->context->pool, row_count(&step->call), 4 * row_length(&step->call), compute_plain_rows, &wide);
  return XGR_OK;
}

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
};
