#include "operators/tuned.h"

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
  pack(call, context->cpu, block.data);
  return xgr_weight_store_insert(context->weights, layout, &block, context->region, out_packed, error);
}

/* An item of work is one panel of one block of rows. */
typedef struct gemm_job {
  const xgr_gemm_f32_kernels* kernels;
  const xgr_gemm_f32* products;
  size_t thread_count;
} gemm_job;

/* Tall products are cut by rows alone where that gives each thread its share, so that no thread reads all of `a`. */
static size_t row_block_count(const xgr_gemm_f32* product, size_t thread_count) {
  const size_t count = xgr_divide_up(product->rows, xgr_gemm_block_rows(product->depth, product->columns));
  return product->rows > 2 * product->columns
             ? xgr_min_size(xgr_round_up(count, thread_count), xgr_divide_up(product->rows, XGR_GEMM_ROWS))
             : count;
}

static void multiply_items(const void* context, size_t thread, size_t begin, size_t end) {
  const gemm_job* job = context;
  size_t first = 0; /* The first item of the product. */
  for (const xgr_gemm_f32* product = job->products; begin < end; product++) {
    const size_t blocks = row_block_count(product, job->thread_count);
    const size_t panels = xgr_gemm_panel_count(product->columns);
    const size_t tiles = xgr_divide_up(product->rows, XGR_GEMM_ROWS);
    while (begin < xgr_min_size(end, first + blocks * panels)) {
      const size_t block = (begin - first) / panels;
      const size_t panel = (begin - first) % panels;
      const size_t count = xgr_min_size(panels - panel, end - begin);
      const size_t row = tiles * block / blocks * XGR_GEMM_ROWS;
      const size_t next_row = xgr_min_size(tiles * (block + 1) / blocks * XGR_GEMM_ROWS, product->rows);
      const size_t column = panel * XGR_GEMM_COLUMNS;
      xgr_gemm_f32 part = xgr_gemm_part(product, row, next_row - row, column,
                                        xgr_min_size(count * XGR_GEMM_COLUMNS, product->columns - column));
      part.room = part.room != NULL
                      ? part.room + thread * xgr_gemm_room_count(product->rows, product->depth, product->columns)
                      : NULL;
      job->kernels->multiply(&part);
      begin += count;
    }
    first += blocks * panels;
  }
}

void xgr_run_gemms(const xgr_run_context* context, const xgr_gemm_f32* products, size_t count) {
  const gemm_job job = {xgr_gemm_f32_kernels_for(context->cpu), products, xgr_pool_thread_count(context->pool)};
  size_t items = 0;
  size_t work = 0;
  for (size_t i = 0; i < count; i++) {
    items += row_block_count(&products[i], job.thread_count) * xgr_gemm_panel_count(products[i].columns);
    work +=
        xgr_max_size(products[i].rows, XGR_GEMM_ROWS) * xgr_gemm_panel_count(products[i].columns) * products[i].depth;
  }
  xgr_parallel_for_flushed(context->pool, items, work / xgr_max_size(items, 1), multiply_items, &job);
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

xgr_status xgr_reshape_fused(xgr_invocation* step, xgr_kernel_function* reshape, xgr_error* error) {
  xgr_array product;
  if (residual_fits(&step->call, &product)) {
    return reshape != NULL ? reshape(step, error) : XGR_OK;
  }
  xgr_array* outputs[] = {&product};
  xgr_invocation alone = *step;
  alone.call = product_call(&step->call, outputs);
  XGR_TRY(reshape != NULL ? reshape(&alone, error) : XGR_OK);
  step->scratch_size = room_for(&product) + alone.scratch_size;
  return XGR_OK;
}

xgr_status xgr_execute_fused(xgr_invocation* step, xgr_kernel_function* execute, xgr_error* error) {
  const xgr_call* call = &step->call;
  xgr_array product;
  if (residual_fits(call, &product)) {
    return execute(step, error);
  }
  product.data = step->scratch;
  xgr_array* outputs[] = {&product};
  xgr_invocation part = *step;
  part.call = product_call(call, outputs);
  part.scratch = (char*)step->scratch + room_for(&product);
  XGR_TRY(execute(&part, error));
  part.call = (xgr_call){
      &xgr_op_add, NULL, call->range, 2, 1, (const xgr_array*[]){&product, call->inputs[XGR_RESIDUAL]}, call->outputs};
  return xgr_op_add.plain->execute(&part, error);
}

void xgr_set_epilogue(const xgr_call* call, xgr_activation activation, size_t columns, xgr_gemm_f32* product) {
  product->c = call->outputs[0]->data;
  product->columns = product->c_stride = product->residual_stride = columns;
  product->bias = xgr_floats_of(xgr_call_input(call, XGR_BIAS));
  product->residual = xgr_floats_of(xgr_call_input(call, XGR_RESIDUAL));
  product->clamps = !xgr_range_is_full(call->range);
  product->min = (float)call->range.min;
  product->max = (float)call->range.max;
  product->activation = activation;
}
