/* matmul: products of matrices, with the batch dims broadcast. */
#include <string.h>

#include "operators/common/widen.h"
#include "operators/operators.h"

static xgr_shape batch_shape(const xgr_shape* matrices) {
  xgr_shape shape = *matrices;
  shape.rank -= 2;
  return shape;
}

static xgr_status infer_matmul(const xgr_call* call, xgr_error* error) {
  const xgr_shape* a = &call->inputs[0]->shape;
  const xgr_shape* b = &call->inputs[1]->shape;
  if (a->rank < 2 || b->rank < 2 || !xgr_dims_may_match(xgr_shape_back(a, 1), xgr_shape_back(b, 2))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s and %s are not [..., M, K] and [..., K, N]",
                    xgr_shape_text(a).text, xgr_shape_text(b).text);
  }
  xgr_shape shape = batch_shape(a);
  const xgr_shape b_batch = batch_shape(b);
  XGR_TRY_IN(xgr_shape_broadcast(&shape, &b_batch, &shape, error), error, "the batch dims of %s and %s",
             xgr_shape_text(a).text, xgr_shape_text(b).text);
  shape.dims[shape.rank++] = xgr_shape_back(a, 2);
  shape.dims[shape.rank++] = xgr_shape_back(b, 1);
  call->outputs[0]->shape = shape;
  return xgr_infer_real_result(call, error);
}

static xgr_widening matmul_widening(const xgr_call* call) {
  return (xgr_widening){.inputs = XGR_ALL_INPUTS, .output = true, .integers = xgr_call_is_integral(call)};
}

static xgr_status reshape_matmul(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, matmul_widening(&step->call), error);
}

/* Which of the operand's matrices goes into matrix `index` of the output. */
static size_t source_matrix(const xgr_shape* operand, const xgr_shape* output, size_t index) {
  size_t source = 0;
  size_t stride = 1;
  for (uint32_t back = 3; back <= operand->rank; back++) {
    const size_t output_dim = (size_t)xgr_shape_back(output, back);
    const size_t dim = (size_t)xgr_shape_back(operand, back);
    source += (dim == 1 ? 0 : index % output_dim) * stride;
    stride *= dim;
    index /= output_dim;
  }
  return source;
}

static void multiply_reals(const double* row, const double* matrix, size_t depth, size_t width, double* totals) {
  xgr_wide_fill(totals, 0, width);
  for (size_t k = 0; k < depth; k++) {
    xgr_wide_add_scaled(totals, matrix + k * width, row[k], width);
  }
}

/* Unsigned, so that overflow wraps. */
static void multiply_integers(const uint64_t* row, const uint64_t* matrix, size_t depth, size_t width,
                              uint64_t* totals) {
  memset(totals, 0, width * sizeof *totals);
  for (size_t k = 0; k < depth; k++) {
    for (size_t n = 0; n < width; n++) {
      totals[n] += row[k] * matrix[k * width + n];
    }
  }
}

static void compute_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_wide* wide = context;
  const xgr_shape* a = &wide->call->inputs[0]->shape;
  const xgr_shape* b = &wide->call->inputs[1]->shape;
  const xgr_shape* output = &wide->call->outputs[0]->shape;
  const size_t height = (size_t)xgr_shape_back(a, 2);
  const size_t depth = (size_t)xgr_shape_back(a, 1);
  const size_t width = (size_t)xgr_shape_back(b, 1);
  for (size_t row = begin; row < end; row++) {
    const size_t a_offset = (source_matrix(a, output, row / height) * height + row % height) * depth;
    const size_t b_offset = source_matrix(b, output, row / height) * depth * width;
    if (wide->widening.integers) {
      multiply_integers((const uint64_t*)wide->inputs[0] + a_offset, (const uint64_t*)wide->inputs[1] + b_offset, depth,
                        width, (uint64_t*)wide->output + row * width);
    } else {
      multiply_reals((const double*)wide->inputs[0] + a_offset, (const double*)wide->inputs[1] + b_offset, depth, width,
                     (double*)wide->output + row * width);
    }
  }
}

static xgr_status execute_matmul(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_shape* b = &step->call.inputs[1]->shape;
  const xgr_shape* output = &step->call.outputs[0]->shape;
  const xgr_wide wide = xgr_widen(step, matmul_widening(&step->call));
  xgr_parallel_for(step->context->pool, (size_t)xgr_shape_product(output, 0, output->rank - 1),
                   (size_t)xgr_shape_product(b, b->rank - 2, b->rank), compute_rows, &wide);
  xgr_narrow(step, &wide);
  return XGR_OK;
}

const xgr_op xgr_op_matmul = {
    .name = "matmul",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    .infer = infer_matmul,
    .multiply_adds = xgr_product_multiply_adds,
    .plain = &(const xgr_kernel){.name = "matmul", .reshape = reshape_matmul, .execute = execute_matmul},
};
