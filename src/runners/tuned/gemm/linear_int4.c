#include "runners/tuned/gemm/linear_int4.h"

#include "core/numbers.h"
#include "kernels/gemm/gemm_int4.h"
#include "operators/operators.h"
#include "runners/tuned/gemm/product.h"

/* A block of rows stays in the second-level cache while the panels go by. */
enum { BLOCK_SIZE = 224 * 1024, FEWEST_BLOCK_ROWS = 4 * XGR_INT4_TILE_ROWS };

static bool is_plain_float32(const xgr_array* array) { return array == NULL || array->dtype == XGR_FLOAT32; }

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  if (!xgr_target_takes_our_integer_products(target)) {
    return "XNNPACK's integer products suit this CPU better";
  }
  if (!xgr_array_is_quantized(input, XGR_QUANTIZED_PER_ROW) || input->quantization->row_rank != 1 ||
      weight->dtype != XGR_UINT4 || ((const xgr_linear_params*)call->params)->input_major) {
    return "it does not multiply quantised rows by rows of 4-bit weights";
  }
  if (!is_plain_float32(call->outputs[0]) || !is_plain_float32(xgr_call_input(call, XGR_BIAS))) {
    return "the output or the bias is not float32";
  }
  const xgr_quantization* q = weight->quantization;
  const bool has_whole_chunks = xgr_array_is_quantized(weight, XGR_QUANTIZED_PER_BLOCK)
                                    ? q->block_size % XGR_INT4_CHUNK == 0 && weight->shape.dims[1] % q->block_size == 0
                                    : xgr_array_is_quantized(weight, XGR_QUANTIZED_PER_AXIS) && q->axis == 0;
  if (q == NULL || q->zero_point != XGR_INT4_ZERO_POINT) {
    return "the weights' zero point is not 8";
  }
  if (!has_whole_chunks) {
    return "the weights' scales are neither per channel nor per block of a multiple of 32";
  }
  if (weight->shape.dims[1] > XGR_INT4_MOST_DEPTH) {
    return "the rows are too long for exact sums";
  }
  return weight->is_constant && xgr_array_count(weight) > 0 && weight->shape.dims[1] % 2 == 0
             ? NULL
             : "the weights are not constant rows of whole bytes";
}

static xgr_int4_format format_of(const xgr_call* call) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_quantization* q = weight->quantization;
  const size_t depth = (size_t)weight->shape.dims[1];
  return (xgr_int4_format){depth,
                           xgr_divide_up(q->kind == XGR_QUANTIZED_PER_BLOCK ? q->block_size : depth, XGR_INT4_CHUNK),
                           q->scales_dtype == XGR_BFLOAT16};
}

static size_t column_count(const xgr_call* call) { return (size_t)call->inputs[XGR_WEIGHT]->shape.dims[0]; }

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_int4_format format = format_of(call);
  const xgr_quantization* q = weight->quantization;
  const size_t scales_size = q->scale_count / column_count(call) * xgr_dtype_size(q->scales_dtype);
  for (size_t column = 0; column < column_count(call); column += XGR_GEMM_COLUMNS) {
    const size_t count = xgr_min_size(column_count(call) - column, XGR_GEMM_COLUMNS);
    xgr_gemm_int4_kernels_for(context->cpu)
        ->pack(&format, count, (const uint8_t*)weight->data + column * format.depth / 2,
               (const uint8_t*)q->scales + column * scales_size,
               (uint8_t*)packed + column / XGR_GEMM_COLUMNS * xgr_int4_panel_size(&format));
    xgr_note_packed_rows(call, context, count);
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const xgr_int4_format format = format_of(call);
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context, xgr_layout_name("panels of 16 words of nibbles", 0), result->packed_inputs,
                          xgr_gemm_panel_count(column_count(call)) * xgr_int4_panel_size(&format), pack,
                          &result->shared, error);
}

/* A thread's scratch holds a spread panel, and then its own copy of a block's chunks. Making those again in each thread
 * costs less than a barrier. */
typedef struct job {
  const xgr_invocation* steps;
  xgr_split split;
  size_t spread_size, thread_size;
} job;

static job plan_job(const xgr_invocation* steps, size_t count) {
  const xgr_int4_format format = format_of(&steps->call);
  const size_t row_size = xgr_int4_chunk_count(&format) * sizeof(xgr_int4_chunk);
  job j = {.steps = steps, .split = xgr_split_of(steps, count, XGR_INT4_TILE_ROWS, format.depth, format.depth / 2)};
  if (j.split.tile_units > 1 && j.split.rows >= XGR_INT4_TILE_ROWS) { /* Part of a tile takes as long as all of it. */
    j.split.column_unit *= XGR_INT4_WIDE_PANELS;
    j.split.cost *= XGR_INT4_WIDE_PANELS;
    j.split.tile_units = 1;
  }
  xgr_split_rows(&j.split, xgr_max_size(BLOCK_SIZE / row_size, FEWEST_BLOCK_ROWS), steps->context->pool);
  j.spread_size = j.split.block_rows >= XGR_INT4_TILE_ROWS ? xgr_int4_scratch_size(&format) : 0;
  j.thread_size = xgr_round_up(j.spread_size + j.split.block_rows * row_size, XGR_ALIGNMENT);
  return j;
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  return xgr_pool_thread_count(steps->context->pool) * plan_job(steps, count).thread_size;
}

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const xgr_invocation* step = &j->steps[piece->product];
  const xgr_gemm_int4_kernels* kernels = xgr_gemm_int4_kernels_for(step->context->cpu);
  const xgr_array* input = step->call.inputs[0];
  const xgr_int4_format format = format_of(&step->call);
  const xgr_output_f32 whole = xgr_output_of(step);
  char* scratch = (char*)j->steps->scratch + piece->thread * j->thread_size;
  xgr_int4_chunk* chunks = (xgr_int4_chunk*)(scratch + j->spread_size);
  if (piece->has_new_rows) {
    kernels->prepare(&format, piece->rows, (const int8_t*)input->data + piece->row * format.depth, chunks);
  }
  kernels->multiply(
      &(xgr_gemm_int4){format, chunks, xgr_array_row_quantizations(input) + piece->row,
                       (const uint8_t*)step->shared + piece->column / XGR_GEMM_COLUMNS * xgr_int4_panel_size(&format),
                       scratch, piece->rows, piece->columns, xgr_output_from(&whole, piece->row, piece->column)});
}

static void multiply(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  xgr_run_pieces(steps->context->pool, &j.split, multiply_piece, &j);
}

const xgr_kernel xgr_linear_int4_kernel = {.name = "gemm_int4",
                                           .in_place_inputs = 1U << XGR_RESIDUAL,
                                           .declines = declines,
                                           .set_up = set_up,
                                           XGR_PRODUCT(scratch_size, multiply)};
