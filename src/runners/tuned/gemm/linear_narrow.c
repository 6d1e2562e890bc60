#include "runners/tuned/gemm/linear_narrow.h"

#include "runners/tuned/gemm/product.h"

enum { WIDENED_COUNT = XGR_WIDENED_COLUMNS * XGR_WIDENED_DEPTH };

/* Only a product that is bound by reading its weights gains from smaller ones. Rows that are not known may be few. */
static bool rounds_weight(const xgr_call* call, const xgr_target* target) {
  enum { MOST_ROWS = 8 };
  const xgr_shape* input = &call->inputs[0]->shape;
  return target->lowers_precision && call->inputs[XGR_WEIGHT]->dtype == XGR_FLOAT32 &&
         (target->multiplies_bfloat16 || xgr_shape_product(input, 0, input->rank - 1) <= MOST_ROWS);
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_array* bias = xgr_call_input(call, XGR_BIAS);
  if (!weight->is_constant || xgr_array_count(weight) == 0 ||
      !(xgr_can_pack_narrow(weight, xgr_is_input_major(call)) || rounds_weight(call, target))) {
    return "the weight is not a constant of halves, or of levels in groups of 16";
  }
  return call->inputs[0]->dtype == XGR_FLOAT32 && call->outputs[0]->dtype == XGR_FLOAT32 &&
                 (bias == NULL || bias->dtype == XGR_FLOAT32)
             ? NULL
             : "the input, the bias or the output is not float32";
}

static xgr_narrow_layout layout_of(const xgr_call* call) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  return xgr_narrow_layout_of(weight, (size_t)weight->shape.dims[!xgr_is_input_major(call)]);
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  const xgr_narrow_layout layout = layout_of(call);
  for (size_t column = 0; column < xgr_column_count(call); column += XGR_GEMM_COLUMNS) {
    xgr_pack_narrow_panel(&layout, weight, xgr_is_input_major(call), column,
                          (uint8_t*)packed + column / XGR_GEMM_COLUMNS * layout.panel_size);
    xgr_note_packed_rows(call, context, xgr_is_input_major(call) ? 0 : XGR_GEMM_COLUMNS);
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(
      call, context, xgr_layout_name("narrow panels of 16", xgr_is_input_major(call)), result->packed_inputs,
      xgr_gemm_panel_count(xgr_column_count(call)) * layout_of(call).panel_size, pack, &result->shared, error);
}

static bool has_few_rows(const xgr_invocation* step) {
  const xgr_shape* shape = &step->call.inputs[0]->shape;
  return xgr_shape_product(shape, 0, shape->rank - 1) <= XGR_NARROW_FEW_ROWS;
}

static size_t scratch_size(const xgr_invocation* steps, size_t count) {
  (void)count;
  return has_few_rows(steps) ? 0 : xgr_pool_thread_count(steps->context->pool) * WIDENED_COUNT * sizeof(float);
}

xgr_gemm_narrow xgr_narrow_piece(const xgr_invocation* step, const xgr_narrow_layout* layout, const xgr_piece* piece) {
  const xgr_output_f32 whole = xgr_output_of(step);
  return (xgr_gemm_narrow){
      .layout = layout,
      .rows = piece->rows,
      .columns = piece->columns,
      .a = xgr_floats_of(step->call.inputs[0]) + piece->row * layout->depth,
      .panels = (const uint8_t*)step->shared + piece->column / XGR_GEMM_COLUMNS * layout->panel_size,
      .out = xgr_output_from(&whole, piece->row, piece->column)};
}

static void multiply_piece(const void* context, const xgr_piece* piece) {
  const xgr_invocation* steps = context;
  const xgr_invocation* step = &steps[piece->product];
  const xgr_narrow_layout layout = layout_of(&step->call);
  const xgr_gemm_narrow product = xgr_narrow_piece(step, &layout, piece);
  xgr_multiply_narrow(step->context->cpu, &product,
                      has_few_rows(step) ? NULL : (float*)steps->scratch + piece->thread * WIDENED_COUNT);
}

static void multiply(const xgr_invocation* steps, size_t count) {
  const size_t depth = (size_t)xgr_shape_back(&steps->call.inputs[0]->shape, 1);
  xgr_split split = xgr_split_of(steps, count, XGR_GEMM_ROWS, depth, depth);
  split.tile_units = XGR_WIDENED_COLUMNS / XGR_GEMM_COLUMNS;
  xgr_split_rows(&split, xgr_gemm_block_rows(depth), steps->context->pool);
  xgr_run_pieces(steps->context->pool, &split, multiply_piece, steps);
}

const xgr_kernel xgr_linear_narrow_kernel = {.name = "gemm_narrow",
                                             .in_place_inputs = 1U << XGR_RESIDUAL,
                                             .declines = declines,
                                             .set_up = set_up,
                                             XGR_PRODUCT(scratch_size, multiply)};
