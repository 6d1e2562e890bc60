#include "operators/tuned.h"

#include <string.h>

#include "core/numbers.h"
#include "ir/shapes.h"
#include "operators/operators.h"

const char* xgr_declines_unless_float32(const xgr_call* call) {
  bool is_float32 = call->outputs[0]->dtype == XGR_FLOAT32;
  for (uint32_t i = 0; i < call->input_count; i++) {
    is_float32 = is_float32 && (call->inputs[i] == NULL || call->inputs[i]->dtype == XGR_FLOAT32);
  }
  return is_float32 ? NULL : "not every operand is float32";
}

const char* xgr_declines_float32_product(const xgr_call* call, xgr_cpu_features cpu) {
  return xgr_cpu_has(cpu, XGR_CPU_OUR_FLOAT_PRODUCTS) ? xgr_declines_unless_float32(call)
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

/* The call without its residual and its range, on `product` for an output. */
static xgr_call product_call(const xgr_call* call, xgr_array* const* product) {
  xgr_call base = *call;
  base.input_count = XGR_RESIDUAL;
  base.outputs = product;
  base.range = XGR_FULL_RANGE;
  return base;
}

xgr_status xgr_infer_fused(const xgr_call* call, xgr_error* error) {
  const xgr_array* residual = xgr_call_input(call, XGR_RESIDUAL);
  const xgr_call base = residual != NULL ? product_call(call, call->outputs) : *call;
  XGR_TRY(((const xgr_op*)call->op->variant)->infer(&base, error));
  return residual != NULL
             ? xgr_shape_broadcast(&call->outputs[0]->shape, &residual->shape, &call->outputs[0]->shape, error)
             : XGR_OK;
}

static bool residual_fits(const xgr_call* call, xgr_array* out_product) {
  const xgr_array* residual = xgr_call_input(call, XGR_RESIDUAL);
  if (residual == NULL) {
    return true;
  }
  *out_product = *call->outputs[0];
  const xgr_call base = product_call(call, &out_product);
  (void)xgr_call_infer(&base, NULL);
  return xgr_shapes_equal(&out_product->shape, &residual->shape);
}

static size_t room_for(const xgr_array* product) {
  return xgr_round_up(xgr_array_size(product) + XGR_OVERREAD, XGR_ALIGNMENT);
}

static size_t scratch_size_of(const xgr_invocation* step) {
  const xgr_product_kernel* kernel = step->kernel->product;
  return kernel->scratch_size != NULL ? kernel->scratch_size(step, 1) : 0;
}

xgr_status xgr_reshape_product(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_array product;
  if (residual_fits(&step->call, &product)) {
    step->scratch_size = scratch_size_of(step);
    return XGR_OK;
  }
  xgr_array* outputs[] = {&product};
  xgr_invocation alone = *step;
  alone.call = product_call(&step->call, outputs);
  step->scratch_size = room_for(&product) + scratch_size_of(&alone);
  return XGR_OK;
}

xgr_status xgr_add_broadcasting(const xgr_invocation* step, const xgr_array* a, const xgr_array* b, xgr_error* error) {
  xgr_invocation add = *step;
  add.call = (xgr_call){&xgr_op_add, NULL, step->call.range, 2, 1, (const xgr_array*[]){a, b}, step->call.outputs};
  return xgr_op_add.plain->execute(&add, error);
}

xgr_quantization xgr_own_quantization(const xgr_call* call) {
  const xgr_quantization* output = call->outputs[0]->quantization;
  if (output == NULL || xgr_call_input(call, XGR_RESIDUAL) == NULL) {
    return output != NULL ? *output : (xgr_quantization){0};
  }
  const xgr_conv_params* params = call->params;
  return (xgr_quantization){.kind = XGR_QUANTIZED_PER_TENSOR,
                            .scale = (float)params->own_scale,
                            .zero_point = (int32_t)params->own_zero_point};
}

xgr_status xgr_execute_product(xgr_invocation* step, xgr_error* error) {
  xgr_array product;
  if (residual_fits(&step->call, &product)) {
    step->kernel->product->multiply(step, 1);
    return XGR_OK;
  }
  const xgr_quantization own = xgr_own_quantization(&step->call);
  product.quantization = own.kind != 0 ? &own : NULL;
  product.data = step->scratch;
  xgr_array* outputs[] = {&product};
  xgr_invocation alone = *step;
  alone.call = product_call(&step->call, outputs);
  alone.scratch = (char*)step->scratch + room_for(&product);
  step->kernel->product->multiply(&alone, 1);
  return xgr_add_broadcasting(step, &product, step->call.inputs[XGR_RESIDUAL], error);
}

/* The last field of a fused form is its activation. */
static xgr_activation activation_of(const xgr_call* call) {
  int64_t activation = XGR_ACTIVATION_NONE;
  if (call->op->infer == xgr_infer_fused) {
    memcpy(&activation, (const char*)call->params + call->op->fields[call->op->field_count - 1].offset,
           sizeof activation);
  }
  return (xgr_activation)activation;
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
                          .activation = activation_of(call)};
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
