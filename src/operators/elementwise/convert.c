/* Changes the element type: casts, quantises, dequantises and requantises. */
#include "core/elements.h"
#include "core/numbers.h"
#include "kernels/arrays/quantize_rows.h"
#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"

enum { CHUNK = 256 };

static bool quantizes_rows(const xgr_call* call) {
  return xgr_array_is_quantized(call->outputs[0], XGR_QUANTIZED_PER_ROW);
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  if (!quantizes_rows(call)) {
    xgr_default_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL});
    return xgr_infer_elementwise(call, error);
  }
  if (!xgr_dtype_is_float(input->dtype)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "only floats can be quantised per row, not %s",
                    xgr_dtype_name(input->dtype));
  }
  call->outputs[0]->shape = input->shape;
  return XGR_OK;
}

static xgr_row_quantization quantize_row(const xgr_array* input, int64_t offset, size_t length, int8_t* levels) {
  float values[CHUNK];
  float low = 0;
  float high = 0;
  for (size_t done = 0; done < length; done += CHUNK) {
    const size_t count = xgr_min_size(length - done, CHUNK);
    xgr_load_floats(input, offset + (int64_t)done, 1, count, values);
    for (size_t i = 0; i < count; i++) {
      low = values[i] < low ? values[i] : low;
      high = values[i] > high ? values[i] : high;
    }
  }
  const xgr_row_quantization chosen = xgr_choose_row_quantization(low, high);
  const xgr_quantization uniform = {
      .kind = XGR_QUANTIZED_PER_TENSOR, .zero_point = chosen.zero_point, .scale = chosen.scale};
  const xgr_array row = {.dtype = XGR_INT8, .quantization = &uniform, .data = levels};
  for (size_t done = 0; done < length; done += CHUNK) {
    const size_t count = xgr_min_size(length - done, CHUNK);
    xgr_load_floats(input, offset + (int64_t)done, 1, count, values);
    xgr_store_floats(&row, (int64_t)done, 1, count, values);
  }
  return chosen;
}

static size_t row_length(const xgr_array* output) {
  return (size_t)xgr_shape_product(&output->shape, output->shape.rank - output->quantization->row_rank,
                                   output->shape.rank);
}

static void quantize_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  const xgr_array* output = call->outputs[0];
  const size_t length = row_length(output);
  for (size_t row = begin; row < end; row++) {
    xgr_array_row_quantizations(output)[row] =
        quantize_row(call->inputs[0], (int64_t)(row * length), length, (int8_t*)output->data + row * length);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  if (!quantizes_rows(&step->call)) {
    return xgr_elementwise_kernel.execute(step, error);
  }
  const xgr_array* output = step->call.outputs[0];
  const size_t length = row_length(output);
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(output) / length, 4 * length, quantize_rows,
                   &step->call);
  return XGR_OK;
}

static const xgr_elementwise identity = {.flags = XGR_ELEMENTWISE_INTEGERS | XGR_ELEMENTWISE_IDENTITY};
static const xgr_kernel kernel = {.name = "convert", .execute = execute};

const xgr_op xgr_op_convert = {
    .name = "convert",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .variant = &identity,
    .infer = infer,
    .plain = &kernel,
};
