#include "operators/common/widen.h"

#include "core/elements.h"
#include "core/numbers.h"

/* Independent partial sums, since the compiler may not reorder one. */
enum { LANES = 8 };

xgr_status xgr_infer_real_result(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  const bool can_be_written = input->quantization == NULL || xgr_array_is_quantized(input, XGR_QUANTIZED_PER_TENSOR);
  xgr_default_type(call->outputs[0], can_be_written ? xgr_array_type(input) : (xgr_type){.dtype = XGR_FLOAT32});
  return xgr_require_real(call, error);
}

static bool is_integral(const xgr_array* array) {
  return array == NULL || (array->quantization == NULL && !xgr_dtype_is_float(array->dtype));
}

bool xgr_call_is_integral(const xgr_call* call) {
  bool integral = true;
  for (uint32_t i = 0; i < call->input_count; i++) {
    integral = integral && is_integral(call->inputs[i]);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    integral = integral && is_integral(call->outputs[i]);
  }
  return integral;
}

static const xgr_array* wanted_input(const xgr_call* call, xgr_widening widening, uint32_t index) {
  return xgr_input_in_mask(widening.inputs, index) ? xgr_call_input(call, index) : NULL;
}

static size_t count_of(const xgr_array* array) { return array != NULL ? (size_t)xgr_array_count(array) : 0; }

xgr_status xgr_widen_reserve(xgr_invocation* step, xgr_widening widening, xgr_error* error) {
  size_t count = 0;
  bool fits = xgr_multiply_sizes(widening.row_length, xgr_pool_thread_count(step->context->pool), &count) &&
              xgr_add_sizes(count, widening.output ? count_of(step->call.outputs[0]) : 0, &count);
  for (uint32_t i = 0; i < XGR_WIDE_INPUTS; i++) {
    fits = fits && xgr_add_sizes(count, count_of(wanted_input(&step->call, widening, i)), &count);
  }
  if (!fits || !xgr_multiply_sizes(count, sizeof(double), &step->scratch_size)) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the scratch for an input of shape %s is too large to address",
                    xgr_shape_text(&step->call.inputs[0]->shape).text);
  }
  return XGR_OK;
}

typedef struct transfer {
  const xgr_array* array;
  void* wide;
  xgr_range range;
} transfer;

static void widen_reals(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const transfer* job = context;
  xgr_load_doubles(job->array, (int64_t)begin, 1, end - begin, (double*)job->wide + begin);
}

static void widen_integers(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const transfer* job = context;
  xgr_load_ints(job->array, (int64_t)begin, 1, end - begin, (int64_t*)job->wide + begin);
}

static void narrow_reals(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const transfer* job = context;
  const xgr_range range = job->range;
  double* values = job->wide;
  for (size_t i = begin; i < end; i++) {
    const double raised = values[i] < range.min ? range.min : values[i];
    values[i] = raised > range.max ? range.max : raised;
  }
  xgr_store_doubles(job->array, (int64_t)begin, 1, end - begin, values + begin);
}

static void narrow_integers(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const transfer* job = context;
  xgr_store_ints(job->array, (int64_t)begin, 1, end - begin, (const int64_t*)job->wide + begin);
}

xgr_wide xgr_widen(const xgr_invocation* step, xgr_widening widening) {
  xgr_wide wide = {.call = &step->call, .widening = widening};
  double* next = step->scratch;
  for (uint32_t i = 0; i < XGR_WIDE_INPUTS; i++) {
    const transfer job = {.array = wanted_input(&step->call, widening, i), .wide = next};
    if (job.array != NULL) {
      xgr_parallel_for(step->context->pool, count_of(job.array), 1, widening.integers ? widen_integers : widen_reals,
                       &job);
      wide.inputs[i] = next;
      next += count_of(job.array);
    }
  }
  if (widening.output) {
    wide.output = next;
    next += count_of(step->call.outputs[0]);
  }
  wide.rows = next;
  return wide;
}

void xgr_narrow(const xgr_invocation* step, const xgr_wide* wide) {
  const transfer job = {.array = step->call.outputs[0], .wide = wide->output, .range = step->call.range};
  xgr_parallel_for(step->context->pool, count_of(job.array), 2,
                   wide->widening.integers ? narrow_integers : narrow_reals, &job);
}

static double add_lanes(const double* lanes) {
  return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
}

double xgr_wide_sum(const double* values, size_t count) {
  double lanes[LANES] = {0};
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
      lanes[lane] += values[i + lane];
    }
  }
  double total = add_lanes(lanes);
  for (; i < count; i++) {
    total += values[i];
  }
  return total;
}

double xgr_wide_dot(const double* a, const double* b, size_t count) {
  double lanes[LANES] = {0};
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
      lanes[lane] += a[i + lane] * b[i + lane];
    }
  }
  double total = add_lanes(lanes);
  for (; i < count; i++) {
    total += a[i] * b[i];
  }
  return total;
}
