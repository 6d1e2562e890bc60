/* linear: each row of the input times a matrix of weights, plus a bias. */
#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"
#include "operators/products/bias.h"

/* The dim of the weight that counts output channels. */
static uint32_t channel_axis(const xgr_call* call) {
  const xgr_linear_params* params = call->params;
  return params->input_major ? 1 : 0;
}

static xgr_status infer_linear(const xgr_call* call, xgr_error* error) {
  const xgr_shape* input = &call->inputs[0]->shape;
  const xgr_shape* weight = &call->inputs[1]->shape;
  const uint32_t axis = channel_axis(call);
  if (input->rank == 0 || weight->rank != 2 || !xgr_dims_may_match(xgr_shape_back(input, 1), weight->dims[1 - axis])) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the input %s and the weight %s are not [..., K] and %s",
                    xgr_shape_text(input).text, xgr_shape_text(weight).text, axis == 1 ? "[K, N]" : "[N, K]");
  }
  XGR_TRY(xgr_check_bias(call, weight->dims[axis], error));
  xgr_shape shape = *input;
  shape.dims[shape.rank - 1] = weight->dims[axis];
  call->outputs[0]->shape = shape;
  return xgr_infer_real_result(call, error);
}

/* The weights can dwarf everything else, so they are widened one channel at a time. */
static xgr_widening linear_widening(const xgr_call* call) {
  return (xgr_widening){
      .inputs = 1U << 0 | 1U << 2, .output = true, .row_length = (size_t)xgr_shape_back(&call->inputs[0]->shape, 1)};
}

static xgr_status reshape_linear(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, linear_widening(&step->call), error);
}

static void compute_channels(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const xgr_array* weight = wide->call->inputs[1];
  const bool input_major = channel_axis(wide->call) == 1;
  const size_t depth = wide->widening.row_length;
  const size_t channels = (size_t)xgr_shape_back(&wide->call->outputs[0]->shape, 1);
  const size_t rows = (size_t)xgr_array_count(wide->call->outputs[0]) / channels;
  const double* input = wide->inputs[0];
  const double* bias = wide->inputs[2];
  double* output = wide->output;
  double* weights = xgr_wide_row(wide, thread);
  for (size_t channel = begin; channel < end; channel++) {
    if (depth > 0) {
      xgr_load_doubles(weight, (int64_t)(input_major ? channel : channel * depth), input_major ? (int64_t)channels : 1,
                       depth, weights);
    }
    for (size_t row = 0; row < rows; row++) {
      output[row * channels + channel] =
          xgr_wide_dot(input + row * depth, weights, depth) + (bias != NULL ? bias[channel] : 0);
    }
  }
}

static xgr_status execute_linear(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, linear_widening(&step->call));
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_back(&step->call.outputs[0]->shape, 1),
                   (size_t)xgr_array_count(step->call.inputs[0]), compute_channels, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

static const xgr_field linear_fields[] = {XGR_FIELD(xgr_linear_params, input_major, BOOL),
                                          XGR_FIELD(xgr_linear_params, in_float16, BOOL)};

const xgr_op xgr_op_linear = {
    .name = "linear",
    .min_inputs = 2,
    .max_inputs = 3,
    .output_count = 1,
    .flags = XGR_OP_CLAMPS,
    XGR_PARAMS(xgr_linear_params, linear_fields),
    .infer = infer_linear,
    .multiply_adds = xgr_product_multiply_adds,
    .plain = &(const xgr_kernel){.name = "linear", .reshape = reshape_linear, .execute = execute_linear},
};
