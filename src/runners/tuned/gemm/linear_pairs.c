/* linear with its input rounded to bfloat16 too. It has the narrow kernel's panels, and leaves a few rows to that. */
#include "kernels/gemm/gemm_narrow.h"
#include "kernels/gemm/gemm_pairs.h"
#include "runners/tuned/gemm/linear_narrow.h"
#include "runners/tuned/gemm/product.h"

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  if (!target->multiplies_bfloat16 || (weight->dtype != XGR_FLOAT32 && weight->dtype != XGR_BFLOAT16)) {
    return "the product is not to be computed in bfloat16";
  }
  return xgr_linear_narrow_kernel.declines(call, target);
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  return xgr_linear_narrow_kernel.set_up(call, context, result, error);
}

/* A thread's scratch has a block of rounded rows. */
typedef struct job {
  const xgr_invocation* steps;
  xgr_narrow_layout layout;
  xgr_split split;
  size_t pairs;
} job;

static job plan_job(const xgr_invocation* steps, size_t count) {
  const size_t depth = (size_t)xgr_shape_back(&steps->call.inputs[0]->shape, 1);
  job j = {steps, xgr_narrow_layout_of(steps->call.inputs[XGR_WEIGHT], depth),
           xgr_split_of(steps, count, XGR_GEMM_ROWS, depth, depth), xgr_divide_up(depth, 2)};
  xgr_split_rows(&j.split, xgr_min_size(xgr_divide_up((size_t)96 * 1024, j.pairs), 44 * (size_t)XGR_GEMM_ROWS),
                 steps->context->pool);
  return j;
}

static void round_rows(const job* j, const xgr_piece* piece, uint32_t* to) {
  const size_t depth = j->layout.depth;
  for (size_t row = 0; row < piece->rows; row++) {
    to[(row + 1) * j->pairs - 1] = 0; /* For an odd depth. */
  }
  float* from = (float*)j->steps->call.inputs[0]->data + piece->row * depth;
  xgr_row_transfers_for(j->steps->context->cpu)
      ->to_bfloat16(&(xgr_row_arguments){
          piece->rows, depth, {{from, (int64_t)depth, depth}}, {to, 2 * (int64_t)j->pairs, depth}, 0, 0});
}

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const xgr_invocation* step = &j->steps[piece->product];
  uint32_t* rounded = (uint32_t*)j->steps->scratch + piece->thread * j->split.block_rows * j->pairs;
  if (piece->has_new_rows) {
    round_rows(j, piece, rounded);
  }
  const size_t panel_stride = j->layout.panel_size / sizeof(uint32_t);
  const xgr_output_f32 whole = xgr_output_of(step);
  xgr_gemm_pairs_kernels_for(step->context->cpu)
      ->multiply(&(xgr_gemm_pairs){piece->rows, piece->columns, j->pairs, rounded,
                                   (const uint32_t*)step->shared + piece->column / XGR_GEMM_COLUMNS * panel_stride,
                                   panel_stride, xgr_output_from(&whole, piece->row, piece->column)});
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  return xgr_pool_thread_count(steps->context->pool) * j.split.block_rows * j.pairs * sizeof(uint32_t);
}

static void multiply(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  if (j.split.rows <= XGR_NARROW_FEW_ROWS) {
    ((const xgr_product_kernel*)xgr_linear_narrow_kernel.variant)->multiply(steps, count);
  } else {
    xgr_run_pieces(steps->context->pool, &j.split, multiply_piece, &j);
  }
}

const xgr_kernel xgr_linear_pairs_kernel = {.name = "gemm_bf16",
                                            .in_place_inputs = 1U << XGR_RESIDUAL,
                                            .declines = declines,
                                            .set_up = set_up,
                                            XGR_PRODUCT(scratch_size, multiply)};
