/* softmax and its logarithm, over the last dim. A row that holds NaN or plus infinity, or only minus infinity, becomes
 * NaN. */
#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

/* What one exponential costs, in simple operations. */
enum { ELEMENT_COST = 16 };

static xgr_status infer_softmax(const xgr_call* call, xgr_error* error) {
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_infer_real_result(call, error);
}

static xgr_widening softmax_widening(const xgr_call* call) {
  return (xgr_widening){.row_length = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

static xgr_status reshape_softmax(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, softmax_widening(&step->call), error);
}

static double largest_of(const double* values, size_t length) {
  double largest = -INFINITY;
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    largest = values[i] > largest ? values[i] : largest;
  }
  return largest;
}

static void log_softmax_row(double* values, size_t length) {
  const double largest = largest_of(values, length);
  double total = 0;
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    values[i] -= largest;
    total += exp(values[i]);
  }
  const double shift = log(total);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    values[i] -= shift;
  }
}

static void softmax_row(double* values, size_t length) {
  const double largest = largest_of(values, length);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    values[i] = exp(values[i] - largest);
  }
  xgr_wide_divide(values, xgr_wide_sum(values, length), length);
}

static void compute_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const size_t length = wide->widening.row_length;
  double* values = xgr_wide_row(wide, thread);
  for (size_t row = begin; row < end; row++) {
    xgr_load_doubles(wide->call->inputs[0], (int64_t)(row * length), 1, length, values);
    (wide->call->op == &xgr_op_log_softmax ? log_softmax_row : softmax_row)(values, length);
    xgr_store_doubles(wide->call->outputs[0], (int64_t)(row * length), 1, length, values);
  }
}

static xgr_status execute_softmax(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, softmax_widening(&step->call));
  const size_t length = wide.widening.row_length;
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]) / length, length * ELEMENT_COST,
                   compute_rows, &wide);
  return XGR_OK;
}

const xgr_op xgr_op_softmax = {
    .name = "softmax",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_softmax,
    .plain = &(const xgr_kernel){.name = "softmax", .reshape = reshape_softmax, .execute = execute_softmax},
};

const xgr_op xgr_op_log_softmax = {
    .name = "log_softmax",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_softmax,
    .plain = &(const xgr_kernel){.name = "log_softmax", .reshape = reshape_softmax, .execute = execute_softmax},
};
