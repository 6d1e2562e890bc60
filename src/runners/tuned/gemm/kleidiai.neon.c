#include "runners/tuned/gemm/kleidiai.h"

#if XGR_HAVE_KLEIDIAI

#include "kernels/gemm/kleidiai.h"
#include "operators/images/window.h"
#include "runners/tuned/gemm/product.h"

/* Smaller products do not repay packing their rows, or entering SME's mode. */
enum { FEWEST_ROWS = 9, SHORTEST_SIDE = 64 };

enum { BLOCK_SIZE = 256 * 1024 }; /* Of packed rows, which stay in the second-level cache. */

static xgr_kleidiai_product product_of(const xgr_call* call, xgr_cpu_features cpu, xgr_dtype dtype) {
  const xgr_shape* weight = &call->inputs[XGR_WEIGHT]->shape;
  return xgr_kleidiai_product_for(cpu, dtype, (size_t)xgr_shape_back(weight, xgr_is_input_major(call) ? 2 : 1));
}

static bool is_plain_product(const xgr_call* call) {
  if (call->op == &xgr_op_linear) {
    return true;
  }
  const xgr_geometry geometry = xgr_conv_geometry(call);
  return xgr_geometry_is_pointwise(&geometry) && ((const xgr_conv_params*)call->params)->groups <= 1;
}

static const char* declines(const xgr_call* call, const xgr_target* target, xgr_dtype dtype) {
  const xgr_array* input = call->inputs[0];
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  if (!weight->is_constant || (weight->dtype != XGR_FLOAT32 && weight->dtype != dtype) || input->dtype != XGR_FLOAT32 ||
      call->outputs[0]->dtype != XGR_FLOAT32 || (bias != NULL && (bias->dtype != XGR_FLOAT32 || !bias->is_constant)) ||
      !is_plain_product(call)) {
    return "it is not a plain product of floats and constants";
  }
  const xgr_kleidiai_product product = product_of(call, target->cpu, dtype);
  const int64_t rows = xgr_shape_product(&input->shape, 0, input->shape.rank - 1);
  return product.functions == NULL ? "KleidiAI has nothing better for this CPU"
         : (rows != XGR_UNKNOWN && rows < FEWEST_ROWS) ||
                 xgr_min_size(product.depth, xgr_column_count(call)) < SHORTEST_SIDE
             ? "it is too small for KleidiAI"
             : NULL;
}

static void pack(const xgr_call* call, const xgr_load_context* context, xgr_dtype dtype, char* packed) {
  const xgr_kleidiai_product product = product_of(call, context->cpu, dtype);
  for (size_t column = 0; column < xgr_column_count(call); column += product.tile_columns) {
    xgr_kleidiai_pack_panel(&product, call->inputs[XGR_WEIGHT], xgr_is_input_major(call),
                            xgr_floats_of(xgr_call_input(call, XGR_BIAS)), column, packed);
    packed += xgr_kleidiai_panel_size(&product);
    xgr_note_packed_rows(call, context, xgr_is_input_major(call) ? 0 : product.tile_columns);
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_dtype dtype, xgr_packer* packer,
                         xgr_set_up_result* result, xgr_error* error) {
  const xgr_kleidiai_product product = product_of(call, context->cpu, dtype);
  xgr_digest layout = xgr_layout_name("KleidiAI's panels", xgr_is_input_major(call));
  xgr_digest_add_int(&layout, (int64_t)product.tile_columns);
  xgr_digest_add_int(&layout, (int64_t)product.tile_depth);
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(
      call, context, layout, 1U << XGR_WEIGHT | 1U << XGR_BIAS,
      xgr_divide_up(xgr_column_count(call), product.tile_columns) * xgr_kleidiai_panel_size(&product), packer,
      &result->shared, error);
}

/* A thread's scratch has a block of packed rows. */
typedef struct job {
  const xgr_invocation* steps;
  xgr_kleidiai_product product;
  xgr_split split;
  size_t thread_size;
} job;

static job plan_job(const xgr_invocation* steps, size_t count) {
  const xgr_dtype dtype = steps->kernel == &xgr_kleidiai_f32_kernel ? XGR_FLOAT32 : XGR_BFLOAT16;
  job j = {.steps = steps, .product = product_of(&steps->call, steps->context->cpu, dtype)};
  j.split = xgr_split_of(steps, count, j.product.tile_rows, j.product.depth, j.product.depth / 2);
  j.split.column_unit = j.product.tile_columns;
  const size_t tiles = xgr_divide_up(BLOCK_SIZE, xgr_kleidiai_rows_size(&j.product, 1));
  xgr_split_rows(&j.split, tiles * j.product.tile_rows, steps->context->pool);
  j.thread_size = xgr_round_up(xgr_kleidiai_rows_size(&j.product, j.split.block_rows), XGR_ALIGNMENT);
  return j;
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  return xgr_pool_thread_count(steps->context->pool) * plan_job(steps, count).thread_size;
}

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const job* j = context;
  const xgr_kleidiai_product* product = &j->product;
  const xgr_invocation* step = &j->steps[piece->product];
  void* rows = (char*)j->steps->scratch + piece->thread * j->thread_size;
  if (piece->has_new_rows) {
    xgr_kleidiai_pack_rows(product, piece->rows, xgr_floats_of(step->call.inputs[0]) + piece->row * product->depth,
                           rows);
  }
  const xgr_output_f32 whole = xgr_output_of(step);
  xgr_kleidiai_multiply(
      product, piece->rows, piece->columns, rows,
      (const char*)step->shared + piece->column / product->tile_columns * xgr_kleidiai_panel_size(product),
      xgr_output_from(&whole, piece->row, piece->column));
}

static void multiply(const xgr_invocation* steps, size_t count) {
  const job j = plan_job(steps, count);
  xgr_run_pieces(steps->context->pool, &j.split, multiply_piece, &j);
}

static const char* declines_f32(const xgr_call* call, const xgr_target* target) {
  return declines(call, target, XGR_FLOAT32);
}

static const char* declines_bf16(const xgr_call* call, const xgr_target* target) {
  return target->multiplies_bfloat16 ? declines(call, target, XGR_BFLOAT16)
                                     : "the product is not to be computed in bfloat16";
}

#define DEFINE_KERNEL(type, dtype)                                                                                  \
  static void pack_##type(const xgr_call* call, const xgr_load_context* context, void* packed) {                    \
    pack(call, context, dtype, packed);                                                                             \
  }                                                                                                                 \
  static xgr_status set_up_##type(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result, \
                                  xgr_error* error) {                                                               \
    return set_up(call, context, dtype, pack_##type, result, error);                                                \
  }                                                                                                                 \
  const xgr_kernel xgr_kleidiai_##type##_kernel = {.name = "kleidiai_" #type,                                       \
                                                   .spaces_rows = true,                                             \
                                                   .declines = declines_##type,                                     \
                                                   .set_up = set_up_##type,                                         \
                                                   XGR_PRODUCT(scratch_size, multiply)};

DEFINE_KERNEL(f32, XGR_FLOAT32)
DEFINE_KERNEL(bf16, XGR_BFLOAT16)

#endif
