/* chosen_matmul: products with matrices of a table that each run chooses, as in a mixture of experts. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/indices.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

static const xgr_chosen_params* params_of(const xgr_call* call) { return call->params; }

static int64_t outputs_of(const xgr_call* call) {
  return call->inputs[XGR_WEIGHT]->shape.dims[1 + params_of(call)->input_major];
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_shape* a = &call->inputs[0]->shape;
  const xgr_shape* table = &call->inputs[XGR_WEIGHT]->shape;
  const int64_t count = params_of(call)->count;
  if (a->rank < 2 || table->rank != 3 || count < 1 || count > XGR_MAX_DIM ||
      !xgr_dims_may_match(xgr_shape_back(a, 1), table->dims[2 - params_of(call)->input_major])) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s cannot be multiplied by %" PRId64 " of the matrices %s",
                    xgr_shape_text(a).text, count, xgr_shape_text(table).text);
  }
  XGR_TRY(xgr_require_indices(call->inputs[XGR_CHOICES], "the choices", error));
  const int64_t batch = xgr_shape_product(a, 0, a->rank - 2);
  const int64_t choices = xgr_array_count(call->inputs[XGR_CHOICES]);
  if (choices != XGR_UNKNOWN && (choices % count != 0 || !xgr_dims_may_match(batch, choices / count))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%" PRId64 " choices are not %" PRId64 " for each matrix of %s",
                    choices, count, xgr_shape_text(a).text);
  }
  call->outputs[0]->shape = *a;
  call->outputs[0]->shape.dims[a->rank - 1] = outputs_of(call) != XGR_UNKNOWN ? count * outputs_of(call) : XGR_UNKNOWN;
  return xgr_infer_real_result(call, error);
}

/* A thread's row holds one channel's weights. */
static xgr_widening widening_of(const xgr_call* call) {
  return (xgr_widening){.inputs = 1U << 0 | 1U << XGR_CHOICES,
                        .output = true,
                        .row_length = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, widening_of(&step->call), error);
}

/* The items count the channels of each choice. */
static void compute_channels(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_call* call = wide->call;
  const bool input_major = params_of(call)->input_major;
  const size_t depth = wide->widening.row_length;
  const size_t outputs = (size_t)outputs_of(call);
  const size_t width = (size_t)xgr_shape_back(&call->outputs[0]->shape, 1);
  const size_t rows = (size_t)xgr_shape_back(&call->outputs[0]->shape, 2);
  double* weights = xgr_wide_row(wide, thread);
  for (size_t item = begin; item < end; item++) {
    const size_t matrix = (size_t)((const double*)wide->inputs[XGR_CHOICES])[item / outputs];
    const size_t first = matrix * outputs * depth + item % outputs * (input_major ? 1 : depth);
    xgr_load_doubles(call->inputs[XGR_WEIGHT], (int64_t)first, input_major ? (int64_t)outputs : 1, depth, weights);
    for (size_t row = item / width * rows; row < (item / width + 1) * rows; row++) {
      ((double*)wide->output)[row * width + item % width] =
          xgr_wide_dot((const double*)wide->inputs[0] + row * depth, weights, depth);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_shape* a = &call->inputs[0]->shape;
  XGR_TRY(xgr_load_indices(call->inputs[XGR_CHOICES], call->inputs[XGR_WEIGHT]->shape.dims[0], false, step->scratch,
                           error));
  const xgr_wide wide = xgr_widen(step, widening_of(call));
  xgr_parallel_for(step->context->pool, (size_t)(xgr_array_count(call->inputs[XGR_CHOICES]) * outputs_of(call)),
                   (size_t)xgr_shape_product(a, a->rank - 2, a->rank), compute_channels, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

static uint64_t bytes_touched(const xgr_call* call) {
  const xgr_array* table = call->inputs[XGR_WEIGHT];
  const int64_t matrices = xgr_max_int(table->shape.dims[0], 1);
  const int64_t chosen = xgr_min_int(xgr_array_count(call->inputs[XGR_CHOICES]), matrices);
  return xgr_array_size(call->inputs[0]) + xgr_array_size(call->outputs[0]) +
         xgr_array_size(table) / (size_t)matrices * (size_t)chosen;
}

static const xgr_field fields[] = {XGR_FIELD(xgr_chosen_params, count, INT),
                                   XGR_FIELD(xgr_chosen_params, input_major, BOOL)};

const xgr_op xgr_op_chosen_matmul = {
    .name = "chosen_matmul",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    XGR_PARAMS(xgr_chosen_params, fields),
    .infer = infer,
    .multiply_adds = xgr_product_multiply_adds,
    .bytes_touched = bytes_touched,
    .plain = &(const xgr_kernel){.name = "chosen_matmul", .reshape = reshape, .execute = execute},
};
