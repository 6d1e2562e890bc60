/* linear with its input rounded to the halves that its weights are. It has the narrow kernel's panels. */
#include <string.h>

#include "kernels/gemm/gemm_f16.h"
#include "kernels/gemm/gemm_pairs.h"
#include "runners/tuned/gemm/linear_narrow.h"
#include "runners/tuned/gemm/product.h"

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  return xgr_linear_narrow_kernel.set_up(call, context, result, error);
}

/* A thread's scratch has a block of rounded rows. */
typedef struct job {
  const xgr_invocation* steps;
  xgr_narrow_layout layout;
  xgr_split split;
  size_t padded_depth;
} job;

static job plan_job(const xgr_invocation* steps, size_t count) {
  const size_t depth = (size_t)xgr_shape_back(&steps->call.inputs[0]->shape, 1);
  job j = {steps, xgr_narrow_layout_of(steps->call.inputs[XGR_WEIGHT], depth),
           xgr_split_of(steps, count, XGR_GEMM_ROWS, depth, depth), xgr_round_up(depth, 2)};
  if (j.layout.halves == XGR_FLOAT16) {
    j.padded_depth = xgr_round_up(depth, XGR_F16_DEPTH_UNIT);
    j.split.column_unit *= XGR_F16_TILE_PANELS;
  }
  xgr_split_rows(&j.split, xgr_min_size(xgr_divide_up((size_t)192 * 1024, depth), 44 * (size_t)XGR_GEMM_ROWS),
                 steps->context->pool);
  return j;
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  return xgr_pool_thread_count(steps->context->pool) * j.split.block_rows * j.padded_depth * sizeof(uint16_t);
}

static const void* rounded_rows(const job* j, const xgr_piece* piece) {
  uint16_t* to = (uint16_t*)j->steps->scratch + piece->thread * j->split.block_rows * j->padded_depth;
  const size_t depth = j->layout.depth;
  if (!piece->has_new_rows) {
    return to;
  }
  for (size_t row = 0; depth < j->padded_depth && row < piece->rows; row++) {
    memset(to + row * j->padded_depth + depth, 0, (j->padded_depth - depth) * sizeof *to);
  }
  float* from = (float*)j->steps->call.inputs[0]->data + piece->row * depth;
  const xgr_row_transfers* transfers = xgr_row_transfers_for(j->steps->context->cpu);
  (j->layout.halves == XGR_FLOAT16 ? transfers->to_float16 : transfers->to_bfloat16)(&(xgr_row_arguments){
      piece->rows, depth, {{from, (int64_t)depth, depth}}, {to, (int64_t)j->padded_depth, depth}, 0, 0});
  return to;
}

static const char* declines_bfloat16(const xgr_call* call, const xgr_target* target) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  if (!target->multiplies_bfloat16 || (weight->dtype != XGR_FLOAT32 && weight->dtype != XGR_BFLOAT16)) {
    return "the product is not to be computed in bfloat16";
  }
  return xgr_linear_narrow_kernel.declines(call, target);
}

static void multiply_bfloat16_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const xgr_invocation* step = &j->steps[piece->product];
  const xgr_gemm_narrow p = xgr_narrow_piece(step, &j->layout, piece);
  xgr_gemm_pairs_kernels_for(step->context->cpu)
      ->multiply(&(xgr_gemm_pairs){p.rows, p.columns, j->padded_depth / 2, rounded_rows(j, piece),
                                   (const uint32_t*)p.panels, j->layout.panel_size / sizeof(uint32_t), p.out});
}

/* A few rows are bound by reading the weights, and gain nothing by being rounded. */
static void multiply_bfloat16(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  if (j.split.rows <= XGR_NARROW_FEW_ROWS) {
    ((const xgr_product_kernel*)xgr_linear_narrow_kernel.variant)->multiply(steps, count);
  } else {
    xgr_run_pieces(steps->context->pool, &j.split, multiply_bfloat16_piece, &j);
  }
}

const xgr_kernel xgr_linear_pairs_kernel = {.name = "gemm_bf16",
                                            .in_place_inputs = 1U << XGR_RESIDUAL,
                                            .declines = declines_bfloat16,
                                            .set_up = set_up,
                                            XGR_PRODUCT(scratch_size, multiply_bfloat16)};

#if XGR_HAVE_NEON

static const char* declines_float16(const xgr_call* call, const xgr_target* target) {
  if (!xgr_cpu_has(target->cpu, XGR_CPU_NEON_FP16) || call->inputs[XGR_WEIGHT]->dtype != XGR_FLOAT16 ||
      !((const xgr_linear_params*)call->params)->in_float16) {
    return "the product is not to be computed in float16";
  }
  return xgr_linear_narrow_kernel.declines(call, target);
}

static void multiply_float16_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const xgr_gemm_narrow product = xgr_narrow_piece(&j->steps[piece->product], &j->layout, piece);
  xgr_multiply_f16(&product, rounded_rows(j, piece));
}

static void multiply_float16(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  xgr_run_pieces(steps->context->pool, &j.split, multiply_float16_piece, &j);
}

const xgr_kernel xgr_linear_f16_kernel = {.name = "gemm_f16",
                                          .in_place_inputs = 1U << XGR_RESIDUAL,
                                          .declines = declines_float16,
                                          .set_up = set_up,
                                          XGR_PRODUCT(scratch_size, multiply_float16)};

#endif
