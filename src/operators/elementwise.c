#include "operators/elementwise.h"

#include <stdatomic.h>

#include "core/elements.h"
#include "core/loop.h"
#include "core/numbers.h"
#include "operators/operators.h"

enum { CHUNK = 256 };

typedef union chunk {
  float floats[CHUNK];
  double doubles[CHUNK];
  int64_t ints[CHUNK];
} chunk;

typedef struct job {
  xgr_loop loop;
  const xgr_array* operands[XGR_LOOP_OPERANDS]; /* The inputs, then the output. */
  uint32_t input_count;
  xgr_dtype wide;
  xgr_row_function* function;
  double alpha;
  xgr_range range;
  atomic_bool* divided_by_zero;
} job;

static bool holds_reals(const xgr_array* array) {
  return xgr_dtype_is_float(array->dtype) || array->quantization != NULL;
}

xgr_status xgr_infer_elementwise(const xgr_call* call, xgr_error* error) {
  const xgr_elementwise* variant = call->op->variant;
  const xgr_array* first = call->inputs[0];
  xgr_array* output = call->outputs[0];
  const bool keeps_type = first->quantization != NULL
                              ? first->quantization->kind == XGR_QUANTIZED_PER_TENSOR
                              : holds_reals(first) || (variant->flags & XGR_ELEMENTWISE_INTEGERS) != 0;
  if ((variant->flags & XGR_ELEMENTWISE_TESTS) != 0) {
    xgr_default_type(output, (xgr_type){XGR_BOOL, NULL});
  }
  xgr_default_type(output, keeps_type ? xgr_array_type(first) : (xgr_type){XGR_FLOAT32, NULL});
  output->shape = first->shape;
  for (uint32_t i = 0; i < call->input_count; i++) {
    if ((variant->flags & XGR_ELEMENTWISE_NO_REALS) != 0 && (holds_reals(call->inputs[i]) || holds_reals(output))) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "it takes only integers and bools");
    }
    XGR_TRY(xgr_shape_broadcast(&output->shape, &call->inputs[i]->shape, &output->shape, error));
  }
  return xgr_require_real(call, error);
}

static void load(const job* j, uint32_t operand, int64_t offset, size_t count, chunk* out) {
  const int64_t stride = xgr_loop_inner_stride(&j->loop, operand);
  if (j->wide == XGR_FLOAT32) {
    xgr_load_floats(j->operands[operand], offset, stride, count, out->floats);
  } else if (j->wide == XGR_FLOAT64) {
    xgr_load_doubles(j->operands[operand], offset, stride, count, out->doubles);
  } else {
    xgr_load_ints(j->operands[operand], offset, stride, count, out->ints);
  }
}

static void store(const job* j, int64_t offset, size_t count, const chunk* values) {
  const xgr_array* output = j->operands[j->input_count];
  if (j->wide == XGR_FLOAT32) {
    xgr_store_floats(output, offset, 1, count, values->floats);
  } else if (j->wide == XGR_FLOAT64) {
    xgr_store_doubles(output, offset, 1, count, values->doubles);
  } else {
    xgr_store_ints(output, offset, 1, count, values->ints);
  }
}

static int64_t saturate(double bound) {
  return bound >= 0x1p63 ? INT64_MAX : bound > -0x1p63 ? (int64_t)bound : INT64_MIN;
}

#define CLAMP_EACH(type, low, high)                         \
  for (size_t i = 0; i < count; i++) {                      \
    const type x = ((type*)values)[i];                      \
    const type raised = x < (low) ? (low) : x;              \
    ((type*)values)[i] = raised > (high) ? (high) : raised; \
  }

static void clamp(xgr_dtype wide, xgr_range range, size_t count, void* values) {
  if (wide == XGR_FLOAT32) {
    CLAMP_EACH(float, (float)range.min, (float)range.max)
  } else if (wide == XGR_FLOAT64) {
    CLAMP_EACH(double, range.min, range.max)
  } else {
    CLAMP_EACH(int64_t, saturate(range.min), saturate(range.max))
  }
}

/* Where the operand's own memory can stand in for a chunk, or NULL. */
static void* direct_address(const job* j, uint32_t operand, int64_t offset) {
  const xgr_array* array = j->operands[operand];
  const bool is_direct = array->dtype == j->wide && xgr_loop_inner_stride(&j->loop, operand) == 1;
  return is_direct ? (char*)array->data + offset * (j->wide == XGR_FLOAT32 ? 4 : 8) : NULL;
}

static void compute_chunk(const job* j, const xgr_cursor* at, size_t done, size_t count, chunk* buffers) {
  const void* inputs[XGR_LOOP_OPERANDS] = {0};
  for (uint32_t k = 0; k < j->input_count; k++) {
    const int64_t stride = xgr_loop_inner_stride(&j->loop, k);
    const int64_t offset = at->offsets[k] + (int64_t)done * stride;
    inputs[k] = direct_address(j, k, offset);
    if (inputs[k] == NULL && (stride != 0 || done == 0)) {
      load(j, k, offset, count, &buffers[k]);
    }
    inputs[k] = inputs[k] != NULL ? inputs[k] : &buffers[k];
  }
  const int64_t offset = at->offsets[j->input_count] + (int64_t)done;
  void* direct = direct_address(j, j->input_count, offset);
  void* results = direct != NULL ? direct : &buffers[j->input_count];
  if (!j->function(count, inputs, results, j->alpha)) {
    atomic_store(j->divided_by_zero, true);
  }
  if (!xgr_range_is_full(j->range)) {
    clamp(j->wide, j->range, count, results);
  }
  if (direct == NULL) {
    store(j, offset, count, results);
  }
}

static void compute_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  chunk buffers[XGR_LOOP_OPERANDS];
  for (xgr_cursor at = xgr_loop_start(&j->loop, begin, end); at.count > 0; xgr_loop_advance(&j->loop, &at)) {
    for (size_t done = 0; done < at.count; done += CHUNK) {
      compute_chunk(j, &at, done, xgr_min_size(at.count - done, CHUNK), buffers);
    }
  }
}

static xgr_dtype wide_type(const xgr_array* const* operands, uint32_t count, uint32_t flags) {
  xgr_dtype wide = (flags & XGR_ELEMENTWISE_INTEGERS) != 0 ? XGR_INT64 : XGR_FLOAT32;
  for (uint32_t k = 0; k < count; k++) {
    if (operands[k]->dtype == XGR_FLOAT64) {
      return XGR_FLOAT64;
    }
    wide = holds_reals(operands[k]) ? XGR_FLOAT32 : wide;
  }
  return wide;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const xgr_elementwise* variant = call->op->variant;
  atomic_bool divided_by_zero = false;
  job j = {.input_count = call->input_count, .range = call->range, .divided_by_zero = &divided_by_zero};
  for (uint32_t k = 0; k < call->input_count; k++) {
    j.operands[k] = call->inputs[k];
  }
  j.operands[call->input_count] = call->outputs[0];
  j.wide = wide_type(j.operands, call->input_count + 1, variant->flags);
  j.function = j.wide == XGR_FLOAT32 ? variant->floats : j.wide == XGR_FLOAT64 ? variant->doubles : variant->ints;
  j.alpha = (variant->flags & XGR_ELEMENTWISE_ALPHA) != 0 ? ((const xgr_unary_params*)call->params)->alpha : 0;
  xgr_loop_init(&j.loop, &call->outputs[0]->shape, j.operands, call->input_count + 1);
  xgr_parallel_for(step->context->pool, j.loop.count, 2, compute_range, &j);
  return divided_by_zero ? xgr_fail(error, XGR_INVALID_ARGUMENT, "an integer is divided by zero") : XGR_OK;
}

const xgr_kernel xgr_elementwise_kernel = {
    .name = "elementwise",
    .strided_inputs = XGR_ALL_INPUTS,
    .in_place_inputs = XGR_ALL_INPUTS,
    .execute = execute,
};

const char* xgr_xnn_declines_elementwise(const xgr_call* call, xgr_cpu_features cpu) {
  (void)cpu;
  const xgr_array* output = call->outputs[0];
  if (((const xgr_elementwise*)call->op->variant)->xnn_operator < 0) {
    return "XNNPACK has no such operator";
  }
  const bool is_quantized = output->quantization != NULL;
  bool is_uniform = is_quantized ? xgr_dtype_size(output->dtype) == 1 : xgr_dtype_is_float(output->dtype);
  for (uint32_t i = 0; i < call->input_count; i++) {
    is_uniform = is_uniform && call->inputs[i]->dtype == output->dtype &&
                 xgr_array_is_quantized(call->inputs[i], XGR_QUANTIZED_PER_TENSOR) == is_quantized;
  }
  return is_uniform ? NULL : "XNNPACK does not compute with these types";
}
