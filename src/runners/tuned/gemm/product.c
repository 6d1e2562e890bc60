#include "runners/tuned/gemm/product.h"

#include "core/numbers.h"

const char* xgr_declines_unless_float32(const xgr_call* call) {
  bool is_float32 = call->outputs[0]->dtype == XGR_FLOAT32;
  for (uint32_t i = 0; i < call->input_count; i++) {
    is_float32 = is_float32 && (call->inputs[i] == NULL || call->inputs[i]->dtype == XGR_FLOAT32);
  }
  return is_float32 ? NULL : "not every operand is float32";
}

const char* xgr_declines_float32_product(const xgr_call* call, const xgr_target* target) {
  return xgr_target_takes_our_float_products(target) ? xgr_declines_unless_float32(call)
                                                     : "XNNPACK's matrix products suit this CPU better";
}

xgr_digest xgr_layout_name(const char* name, int64_t variant) {
  xgr_digest layout = {0};
  xgr_digest_add_string(&layout, name);
  xgr_digest_add_int(&layout, variant);
  return layout;
}

xgr_status xgr_pack_weights(const xgr_call* call, const xgr_load_context* context, xgr_digest layout, uint32_t sources,
                            size_t size, xgr_packer* pack, const void** out_packed, xgr_error* error) {
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (xgr_input_in_mask(sources, i) && call->inputs[i] != NULL) {
      xgr_weight_store_describe(context->weights, call->inputs[i], &layout);
    }
  }
  XGR_TRY(xgr_weight_store_find(context->weights, layout, context->region, out_packed, error));
  if (*out_packed != NULL) {
    return XGR_OK;
  }
  xgr_block block = {0};
  if (!xgr_block_reserve(xgr_weight_store_allocator(context->weights), &block, size)) {
    return xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for %zu bytes of packed weights", size);
  }
  pack(call, context, block.data);
  return xgr_weight_store_insert(context->weights, layout, &block, context->region, out_packed, error);
}

void xgr_note_packed_rows(const xgr_call* call, const xgr_load_context* context, size_t count) {
  const xgr_array* weight = call->inputs[XGR_WEIGHT];
  if (weight->is_borrowed && context->listener.is_partly_spent != NULL) {
    context->listener.is_partly_spent(context->listener.context,
                                      xgr_array_size(weight) / (size_t)weight->shape.dims[0] * count);
  }
}

static bool residual_fits(const xgr_call* call) {
  const xgr_array* residual = xgr_call_input(call, XGR_RESIDUAL);
  return residual == NULL || xgr_shapes_equal(&residual->shape, &call->inputs[XGR_PRODUCT_ALONE]->shape);
}

/* The step without all that follows its bias, on `product` for an output. */
static xgr_invocation product_alone(const xgr_invocation* step, xgr_array* const* product) {
  xgr_invocation alone = *step;
  alone.call.input_count = XGR_RESIDUAL;
  alone.call.outputs = product;
  alone.call.range = XGR_FULL_RANGE;
  alone.call.fusion = NULL;
  return alone;
}

static size_t room_for(const xgr_array* product) {
  return xgr_round_up(xgr_array_size(product) + XGR_OVERREAD, XGR_ALIGNMENT);
}

static size_t scratch_size_of(const xgr_invocation* step) {
  const xgr_product_kernel* kernel = xgr_product_kernel_of(step);
  return kernel->scratch_size != NULL ? kernel->scratch_size(step, 1) : 0;
}

xgr_status xgr_reshape_product(xgr_invocation* step, xgr_error* error) {
  (void)error;
  if (residual_fits(&step->call)) {
    step->scratch_size = scratch_size_of(step);
    return XGR_OK;
  }
  xgr_array product = *step->call.inputs[XGR_PRODUCT_ALONE];
  xgr_array* outputs[] = {&product};
  const xgr_invocation alone = product_alone(step, outputs);
  step->scratch_size = room_for(&product) + scratch_size_of(&alone);
  return XGR_OK;
}

xgr_quantization xgr_own_quantization(const xgr_call* call) {
  const xgr_array* alone = xgr_call_input(call, XGR_PRODUCT_ALONE);
  const xgr_quantization* own = (alone != NULL ? alone : call->outputs[0])->quantization;
  return own != NULL ? *own : (xgr_quantization){0};
}

xgr_status xgr_execute_product(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  if (residual_fits(call)) {
    xgr_product_kernel_of(step)->multiply(step, 1);
    return XGR_OK;
  }
  xgr_array product = *call->inputs[XGR_PRODUCT_ALONE];
  product.data = step->scratch;
  xgr_array* outputs[] = {&product};
  xgr_invocation alone = product_alone(step, outputs);
  alone.scratch = (char*)step->scratch + room_for(&product);
  xgr_product_kernel_of(step)->multiply(&alone, 1);
  const xgr_array* addends[] = {&product, call->inputs[XGR_RESIDUAL]};
  xgr_invocation add = {.call = {&xgr_op_add, NULL, call->range, 2, 1, addends, call->outputs, NULL},
                        .context = step->context};
  XGR_TRY(xgr_op_add.plain->execute(&add, error));
  const size_t columns = (size_t)xgr_shape_back(&call->outputs[0]->shape, 1);
  xgr_apply_row_program(call->fusion, call->outputs[0]->data, (size_t)xgr_array_count(call->outputs[0]) / columns,
                        columns, 0, columns);
  return XGR_OK;
}

xgr_output_f32 xgr_output_of(const xgr_invocation* step) {
  const xgr_call* call = &step->call;
  const size_t columns = (size_t)xgr_shape_back(&call->outputs[0]->shape, 1);
  return (xgr_output_f32){.data = call->outputs[0]->data,
                          .stride = step->row_stride > 0 ? step->row_stride : columns,
                          .bias = xgr_floats_of(xgr_call_input(call, XGR_BIAS)),
                          .residual = xgr_floats_of(xgr_call_input(call, XGR_RESIDUAL)),
                          .residual_stride = columns,
                          .clamps = !xgr_range_is_full(call->range),
                          .min = (float)call->range.min,
                          .max = (float)call->range.max,
                          .function = call->fusion};
}

xgr_split xgr_split_of(const xgr_invocation* steps, size_t count, size_t row_unit, size_t depth, size_t cost) {
  const xgr_shape* shape = &steps->call.outputs[0]->shape;
  xgr_split split = {.rows = (size_t)xgr_shape_product(shape, 0, shape->rank - 1),
                     .row_unit = row_unit,
                     .column_unit = XGR_GEMM_COLUMNS,
                     .tile_units = xgr_gemm_tile_panels(steps->context->cpu),
                     .depth = depth,
                     .cost = cost};
  for (size_t i = 0; i < count; i++) {
    split.columns[i] = (size_t)xgr_shape_back(&steps[i].call.outputs[0]->shape, 1);
  }
  return split;
}
