/* The operators that make numbers out of sizes. */
#include "core/elements.h"
#include "core/numbers.h"
#include "operators/common/indices.h"
#include "operators/operators.h"

static xgr_status infer_dim_size(const xgr_call* call, xgr_error* error) {
  uint32_t axis = 0;
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), call->inputs[0]->shape.rank, &axis, error));
  call->outputs[0]->shape = (xgr_shape){0};
  return xgr_require_type(call->outputs[0], (xgr_type){XGR_INT64, NULL}, error);
}

static xgr_status execute_dim_size(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* shape = &step->call.inputs[0]->shape;
  *(int64_t*)step->call.outputs[0]->data = shape->dims[xgr_call_axis(&step->call)];
  return XGR_OK;
}

static const xgr_field axis_fields[] = {XGR_FIELD(xgr_axis_params, axis, INT)};

const xgr_op xgr_op_dim_size = {
    .name = "dim_size",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .flags = XGR_OP_SHAPE_ONLY,
    XGR_PARAMS(xgr_axis_params, axis_fields),
    .infer = infer_dim_size,
    .plain = &(const xgr_kernel){.name = "dim_size", .strided_inputs = XGR_ALL_INPUTS, .execute = execute_dim_size},
};

enum { START, STOP, STEP, CHUNK = 256 };

static bool counts_in_integers(const xgr_call* call) {
  return !xgr_dtype_is_float(call->inputs[START]->dtype) && !xgr_dtype_is_float(call->inputs[STOP]->dtype) &&
         !xgr_dtype_is_float(call->inputs[STEP]->dtype);
}

/* Integers are subtracted exactly first, as doubles cannot tell large neighbours apart. */
static xgr_status count_steps(const xgr_call* call, int64_t* out_count, xgr_error* error) {
  const double start = xgr_load_double(call->inputs[START], 0);
  const double stop = xgr_load_double(call->inputs[STOP], 0);
  const double step = xgr_load_double(call->inputs[STEP], 0);
  int64_t exact = 0;
  const bool is_exact =
      counts_in_integers(call) &&
      !__builtin_sub_overflow(xgr_load_int(call->inputs[STOP], 0), xgr_load_int(call->inputs[START], 0), &exact);
  const double steps = (is_exact ? (double)exact : stop - start) / step;
  if (step == 0 || !(steps >= 0 && steps <= XGR_MAX_DIM)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "steps of %g do not lead from %g to %g within the limit for a dim",
                    step, start, stop);
  }
  *out_count = (int64_t)ceil(steps);
  return XGR_OK;
}

static xgr_status infer_arange(const xgr_call* call, xgr_error* error) {
  xgr_array* output = call->outputs[0];
  xgr_default_type(output, (xgr_type){counts_in_integers(call) ? XGR_INT64 : XGR_FLOAT32, NULL});
  XGR_TRY(xgr_require_real(call, error));
  bool is_known = true;
  for (uint32_t i = START; i <= STEP; i++) {
    if (xgr_array_count(call->inputs[i]) != 1) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "input %u has shape %s, but must be one number", i,
                      xgr_shape_text(&call->inputs[i]->shape).text);
    }
    is_known = is_known && call->inputs[i]->data != NULL;
  }
  output->shape = (xgr_shape){1, {XGR_UNKNOWN}};
  return is_known ? count_steps(call, &output->shape.dims[0], error) : XGR_OK;
}

static xgr_status execute_arange(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const xgr_array* output = call->outputs[0];
  const bool is_exact = counts_in_integers(call);
  const uint64_t whole[] = {(uint64_t)xgr_load_int(call->inputs[START], 0),
                            (uint64_t)xgr_load_int(call->inputs[STEP], 0)};
  const double real[] = {xgr_load_double(call->inputs[START], 0), xgr_load_double(call->inputs[STEP], 0)};
  xgr_pacer pacer = {0};
  for (int64_t done = 0; done < output->shape.dims[0] && !xgr_paced_is_cancelled(&pacer); done += CHUNK) {
    int64_t integers[CHUNK];
    double reals[CHUNK];
    const int64_t count = xgr_min_int(output->shape.dims[0] - done, CHUNK);
    for (int64_t i = 0; i < count; i++) {
      integers[i] = (int64_t)(whole[0] + (uint64_t)(done + i) * whole[1]);
      reals[i] = real[0] + (double)(done + i) * real[1];
    }
    if (is_exact && output->quantization == NULL) {
      xgr_store_ints(output, done, 1, (size_t)count, integers);
    } else {
      xgr_store_doubles(output, done, 1, (size_t)count, reals);
    }
  }
  return XGR_OK;
}

const xgr_op xgr_op_arange = {
    .name = "arange",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .infer = infer_arange,
    .plain = &(const xgr_kernel){.name = "arange", .execute = execute_arange},
};
