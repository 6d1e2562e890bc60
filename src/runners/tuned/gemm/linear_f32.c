/* The tuned float32 kernels of linear and matmul. */
#include "runners/tuned/gemm/linear_f32.h"

#include "core/loop.h"
#include "core/numbers.h"
#include "operators/operators.h"

static xgr_matrix_f32 weight_matrix(const xgr_array* weight, bool input_major) {
  const int64_t* dims = weight->shape.dims;
  return input_major ? (xgr_matrix_f32){weight->data, (size_t)dims[0], (size_t)dims[1], dims[1], 1}
                     : (xgr_matrix_f32){weight->data, (size_t)dims[1], (size_t)dims[0], 1, dims[1]};
}

static xgr_matrix_f32 weights_of(const xgr_call* call) {
  return weight_matrix(call->inputs[XGR_WEIGHT], ((const xgr_linear_params*)call->params)->input_major);
}

static const char* linear_declines(const xgr_call* call, const xgr_target* target) {
  return call->inputs[XGR_WEIGHT]->is_constant ? xgr_declines_float32_product(call, target)
                                               : "the weight is not a constant";
}

static void pack_linear(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_matrix_f32 weights = weights_of(call);
  const size_t band_columns = weights.depth_stride == 1 ? XGR_GEMM_COLUMNS : weights.columns;
  for (size_t column = 0; weights.depth > 0 && column < weights.columns; column += band_columns) {
    xgr_matrix_f32 band = weights;
    band.data += (int64_t)column * weights.column_stride;
    band.columns = xgr_min_size(weights.columns - column, band_columns);
    xgr_gemm_f32_kernels_for(context->cpu)->pack(&band, 1, (float*)packed + column * weights.depth);
    xgr_note_packed_rows(call, context, weights.depth_stride == 1 ? band.columns : 0);
  }
}

static xgr_status set_up_linear(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                                xgr_error* error) {
  const xgr_matrix_f32 weights = weights_of(call);
  const xgr_digest layout =
      xgr_layout_name("panels of 16 floats", ((const xgr_linear_params*)call->params)->input_major);
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context, layout, result->packed_inputs,
                          xgr_gemm_packed_count(weights.depth, weights.columns) * sizeof(float), pack_linear,
                          &result->shared, error);
}

typedef struct linear_job {
  const xgr_invocation* steps;
  size_t depth;
} linear_job;

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const linear_job* job = context;
  const xgr_invocation* step = &job->steps[piece->product];
  const xgr_output_f32 whole = xgr_output_of(step);
  xgr_gemm_f32_kernels_for(step->context->cpu)
      ->multiply(&(xgr_gemm_f32){
          .rows = piece->rows,
          .columns = piece->columns,
          .depth = job->depth,
          .a = job->depth > 0 ? xgr_floats_of(step->call.inputs[0]) + piece->row * job->depth : step->shared,
          .a_stride = job->depth,
          .b = (const float*)step->shared + piece->column * job->depth,
          .panel_stride = job->depth * XGR_GEMM_COLUMNS,
          .out = xgr_output_from(&whole, piece->row, piece->column)});
}

static void multiply_linears(const xgr_invocation* steps, size_t count) {
  const linear_job job = {steps, (size_t)xgr_shape_back(&steps->call.inputs[0]->shape, 1)};
  xgr_split split = xgr_split_of(steps, count, XGR_GEMM_ROWS, job.depth, job.depth);
  xgr_split_rows(&split, xgr_gemm_block_rows(job.depth), steps->context->pool);
  xgr_run_pieces(steps->context->pool, &split, multiply_piece, &job);
}

const xgr_kernel xgr_linear_f32_kernel = {.name = "gemm_f32",
                                          .in_place_inputs = 1U << XGR_RESIDUAL,
                                          .declines = linear_declines,
                                          .set_up = set_up_linear,
                                          XGR_PRODUCT(NULL, multiply_linears)};

/* matmul packs its right side in each run. An item of work is one block of columns of one matrix of the batch. */

enum { BLOCK_COLUMNS = 4 * XGR_GEMM_COLUMNS };

typedef struct matmul_job {
  const xgr_invocation* step;
  xgr_loop batch;
} matmul_job;

static size_t back(const xgr_array* array, uint32_t dim) { return (size_t)xgr_shape_back(&array->shape, dim); }

static xgr_status reshape_matmul(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size =
      xgr_pool_thread_count(step->context->pool) * back(step->call.inputs[0], 1) * BLOCK_COLUMNS * sizeof(float);
  return XGR_OK;
}

static void multiply_matrices(const void* context, size_t thread, size_t begin, size_t end) {
  const matmul_job* job = context;
  const xgr_gemm_f32_kernels* kernels = xgr_gemm_f32_kernels_for(job->step->context->cpu);
  const xgr_array* a = job->step->call.inputs[0];
  const xgr_array* b = job->step->call.inputs[1];
  const size_t rows = back(a, 2);
  const size_t depth = back(a, 1);
  const size_t columns = back(b, 1);
  const size_t blocks = xgr_divide_up(columns, BLOCK_COLUMNS);
  float* packed = (float*)job->step->scratch + thread * depth * BLOCK_COLUMNS;
  for (size_t item = begin; item < end; item++) {
    const xgr_cursor at = xgr_loop_start(&job->batch, item / blocks, item / blocks + 1);
    const size_t column = item % blocks * BLOCK_COLUMNS;
    const int64_t* strides = b->strides + b->shape.rank - 2;
    const xgr_matrix_f32 right = {xgr_floats_of(b) + at.offsets[1] + (int64_t)column * strides[1], depth,
                                  xgr_min_size(columns - column, BLOCK_COLUMNS), strides[0], strides[1]};
    kernels->pack(&right, 1, packed);
    kernels->multiply(
        &(xgr_gemm_f32){.rows = rows,
                        .columns = right.columns,
                        .depth = depth,
                        .a = xgr_floats_of(a) + at.offsets[0],
                        .a_stride = depth,
                        .b = packed,
                        .panel_stride = depth * XGR_GEMM_COLUMNS,
                        .out.data = (float*)job->step->call.outputs[0]->data + item / blocks * rows * columns + column,
                        .out.stride = columns});
  }
}

static xgr_status execute_matmul(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_array batches[] = {*step->call.inputs[0], *step->call.inputs[1], *step->call.outputs[0]};
  for (size_t i = 0; i < XGR_COUNT_OF(batches); i++) {
    batches[i].shape.rank -= 2;
  }
  matmul_job job = {.step = step};
  xgr_loop_init(&job.batch, &batches[2].shape, (const xgr_array*[]){&batches[0], &batches[1]}, 2);
  const size_t blocks = xgr_divide_up(back(step->call.inputs[1], 1), BLOCK_COLUMNS);
  const size_t cost = 4 * (back(step->call.inputs[0], 2) + XGR_GEMM_ROWS) * back(step->call.inputs[0], 1);
  xgr_parallel_for(step->context->pool, job.batch.count * blocks, cost, multiply_matrices, &job);
  return XGR_OK;
}

static const char* matmul_declines(const xgr_call* call, const xgr_target* target) {
  return call->inputs[1]->is_constant ? "XNNPACK packs a constant right side once"
                                      : xgr_declines_float32_product(call, target);
}

const xgr_kernel xgr_matmul_f32_kernel = {.name = "gemm_f32",
                                          .strided_inputs = 1U << 1,
                                          .declines = matmul_declines,
                                          .reshape = reshape_matmul,
                                          .execute = execute_matmul};
