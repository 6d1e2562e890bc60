/* The two operators between complex numbers and pairs of reals. */
#include "operators/elementwise/complex_numbers.h"

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/common/copy.h"

enum { WHOLE, PART };

/* Given the type on one side, the type on the other; or XGR_DTYPE_NONE. */
static xgr_dtype counterpart(xgr_dtype dtype, int side) {
  static const xgr_dtype types[][2] = {
      {XGR_COMPLEX32, XGR_FLOAT16}, {XGR_COMPLEX64, XGR_FLOAT32}, {XGR_COMPLEX128, XGR_FLOAT64}};
  for (size_t i = 0; i < XGR_COUNT_OF(types); i++) {
    if (types[i][side] == dtype) {
      return types[i][1 - side];
    }
  }
  return XGR_DTYPE_NONE;
}

xgr_dtype xgr_complex_part_dtype(xgr_dtype whole) { return counterpart(whole, WHOLE); }

static xgr_status infer_to_pairs(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  xgr_shape shape = input->shape;
  if (!xgr_dtype_is_complex(input->dtype)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s is not complex", xgr_dtype_name(input->dtype));
  }
  if (shape.rank == XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "rank %u is over the limit of %d", shape.rank + 1, XGR_MAX_RANK);
  }
  shape.dims[shape.rank++] = 2;
  call->outputs[0]->shape = shape;
  return xgr_require_type(call->outputs[0], (xgr_type){counterpart(input->dtype, WHOLE), NULL}, error);
}

static xgr_status infer_from_pairs(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  const xgr_dtype dtype = counterpart(input->dtype, PART);
  if (dtype == XGR_DTYPE_NONE || !xgr_dims_may_match(xgr_shape_back(&input->shape, 1), 2)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s%s is not pairs of float16, float32 or float64",
                    xgr_dtype_name(input->dtype), xgr_shape_text(&input->shape).text);
  }
  call->outputs[0]->shape = input->shape;
  call->outputs[0]->shape.dims[--call->outputs[0]->shape.rank] = 0;
  return xgr_require_type(call->outputs[0], (xgr_type){dtype, NULL}, error);
}

static xgr_status copy_bytes(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_array* input = step->call.inputs[0];
  const xgr_array to = xgr_array_make(input->dtype, &input->shape, step->call.outputs[0]->data);
  xgr_copy(step->context->pool, input, &to);
  return XGR_OK;
}

static const xgr_kernel kernel = {.name = "pairs", .strided_inputs = XGR_ALL_INPUTS, .execute = copy_bytes};

const xgr_op xgr_op_complex_to_pairs = {
    .name = "complex_to_pairs",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_to_pairs,
    .plain = &kernel,
};

const xgr_op xgr_op_complex_from_pairs = {
    .name = "complex_from_pairs",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_from_pairs,
    .plain = &kernel,
};
