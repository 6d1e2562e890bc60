/* Scans and orderings, which work on each line of a tensor along one axis. A line is loaded into scratch, replaced
 * there by its result, and stored. The orderings give only indices; gather turns those into values. */
#include <inttypes.h>

#include "core/loop.h"
#include "kernels/arrays/order.h"
#include "operators/common/indices.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

typedef struct line {
  xgr_number* numbers;
  int64_t* spare; /* What a sort needs. */
  size_t length;
  size_t result_length;
  bool integers;
} line;

typedef struct line_variant {
  void (*compute)(const line* line);
  bool gives_indices; /* Then `compute` sees keys (below) in place of the numbers. */
  bool flips;         /* Whether smaller numbers get larger keys. */
} line_variant;

/* Scans. */

static void running_sum(const line* at) {
  xgr_number* x = at->numbers;
  XGR_FOR_UNTIL_CANCELLED (i, 1, at->length) {
    x[i] = at->integers ? (xgr_number){.bits = x[i - 1].bits + x[i].bits}
                        : (xgr_number){.real = x[i - 1].real + x[i].real};
  }
}

static void running_product(const line* at) {
  xgr_number* x = at->numbers;
  XGR_FOR_UNTIL_CANCELLED (i, 1, at->length) {
    x[i] = at->integers ? (xgr_number){.bits = x[i - 1].bits * x[i].bits}
                        : (xgr_number){.real = x[i - 1].real * x[i].real};
  }
}

/* Equal terms are taken apart, as the difference of two infinities is NaN. */
static void running_log_sum_exp(const line* at) {
  xgr_number* x = at->numbers;
  XGR_FOR_UNTIL_CANCELLED (i, 1, at->length) {
    const double gap = x[i - 1].real == x[i].real ? 0 : fabs(x[i - 1].real - x[i].real);
    x[i].real = fmax(x[i - 1].real, x[i].real) + log1p(exp(-gap));
  }
}

/* Orderings. */

/* Replaces each number by an integer that compares as it does, or the other way if `flips`. The zeros are equal. */
static void make_keys(const line* at, bool flips, int64_t key_of_nan) {
  const int64_t flip = flips ? -1 : 0;
  XGR_FOR_UNTIL_CANCELLED (i, 0, at->length) {
    const xgr_number x = at->numbers[i];
    const int64_t key = at->integers || x.integer >= 0 ? x.integer : -(x.integer & INT64_MAX);
    at->numbers[i].integer = !at->integers && isnan(x.real) ? key_of_nan : key ^ flip;
  }
}

static void first_largest(const line* at) {
  size_t best = 0;
  int64_t largest = INT64_MIN;
  XGR_FOR_UNTIL_CANCELLED (i, 0, at->length) {
    if (at->numbers[i].integer > largest) {
      largest = at->numbers[i].integer;
      best = i;
    }
  }
  at->numbers[0].integer = (int64_t)best;
}

static void last_largest_so_far(const line* at) {
  size_t best = 0;
  int64_t largest = INT64_MIN;
  XGR_FOR_UNTIL_CANCELLED (i, 0, at->length) {
    if (at->numbers[i].integer >= largest) {
      largest = at->numbers[i].integer;
      best = i;
    }
    at->numbers[i].integer = (int64_t)best;
  }
}

static void sort_largest(const line* at) {
  xgr_order_largest(&at->numbers->integer, at->length, at->result_length, at->spare);
}

/* Shapes. */

static const line_variant* variant_of(const xgr_call* call) { return call->op->variant; }

static xgr_status infer_scan(const xgr_call* call, xgr_error* error) {
  uint32_t axis = 0;
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), call->inputs[0]->shape.rank, &axis, error));
  call->outputs[0]->shape = call->inputs[0]->shape;
  if (variant_of(call)->gives_indices) {
    XGR_TRY(xgr_require_type(call->outputs[0], (xgr_type){XGR_INT64, NULL}, error));
  }
  return xgr_infer_real_result(call, error);
}

static xgr_status infer_real_scan(const xgr_call* call, xgr_error* error) {
  XGR_TRY(infer_scan(call, error));
  return xgr_call_is_integral(call) ? xgr_fail(error, XGR_INVALID_ARGUMENT, "its result cannot be an integer") : XGR_OK;
}

static xgr_status keep_only(const xgr_call* call, int64_t count, bool is_known, xgr_error* error) {
  const uint32_t axis = xgr_call_axis(call);
  int64_t* dim = &call->outputs[0]->shape.dims[axis];
  if (is_known && (count < 0 || (*dim != XGR_UNKNOWN && count > *dim))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "cannot choose %" PRId64 " along dim %u of shape %s", count, axis,
                    xgr_shape_text(&call->inputs[0]->shape).text);
  }
  *dim = is_known ? count : XGR_UNKNOWN;
  return XGR_OK;
}

static xgr_status infer_choice(const xgr_call* call, xgr_error* error) {
  XGR_TRY(infer_scan(call, error));
  return keep_only(call, 1, true, error);
}

static xgr_status infer_sort(const xgr_call* call, xgr_error* error) {
  uint32_t next_input = 1;
  xgr_sizes count;
  XGR_TRY(infer_scan(call, error));
  XGR_TRY(xgr_resolve_sizes(call, &(xgr_ints){1, {XGR_FROM_INPUT}}, &next_input, &count, error));
  return keep_only(call, count.values[0], xgr_size_is_known(&count, 0), error);
}

/* The kernel. */

enum { INPUT, OUTPUT };
enum { ELEMENT_COST = 4 };

typedef struct line_job {
  xgr_wide wide;
  xgr_loop starts; /* Over the first element of each line. */
} line_job;

static bool sorts(const xgr_call* call) { return variant_of(call)->compute == sort_largest; }

static xgr_widening line_widening(const xgr_call* call) {
  const uint32_t axis = xgr_call_axis(call);
  const size_t length = (size_t)call->inputs[0]->shape.dims[axis];
  const size_t spare = sorts(call) ? xgr_order_room(length, (size_t)call->outputs[0]->shape.dims[axis]) : 0;
  return (xgr_widening){.row_length = length + spare};
}

static xgr_status reshape_lines(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, line_widening(&step->call), error);
}

static void compute_lines(const void* context, size_t thread, size_t begin, size_t end) {
  const line_job* job = context;
  const xgr_call* call = job->wide.call;
  const line_variant* variant = variant_of(call);
  const xgr_array* input = call->inputs[0];
  const xgr_array* output = call->outputs[0];
  const uint32_t axis = xgr_call_axis(call);
  double* row = xgr_wide_row(&job->wide, thread);
  const line current = {.numbers = (xgr_number*)row,
                        .spare = (int64_t*)row + input->shape.dims[axis],
                        .length = (size_t)input->shape.dims[axis],
                        .result_length = (size_t)output->shape.dims[axis],
                        .integers = xgr_call_is_integral(call)};
  /* NaN is both the maximum and the minimum, but sorts above every number. */
  const int64_t key_of_nan = sorts(call) && variant->flips ? INT64_MIN : INT64_MAX;
  for (xgr_cursor at = xgr_loop_start(&job->starts, begin, end); at.count > 0; xgr_loop_advance(&job->starts, &at)) {
    for (int64_t i = 0; i < (int64_t)at.count; i++) {
      xgr_load_numbers(input, current.integers, at.offsets[INPUT] + i * xgr_loop_inner_stride(&job->starts, INPUT),
                       input->strides[axis], current.length, current.numbers);
      if (variant->gives_indices) {
        make_keys(&current, variant->flips, key_of_nan);
      }
      variant->compute(&current);
      xgr_store_numbers(output, current.integers || variant->gives_indices,
                        at.offsets[OUTPUT] + i * xgr_loop_inner_stride(&job->starts, OUTPUT), output->strides[axis],
                        current.result_length, current.numbers);
    }
  }
}

static xgr_status execute_lines(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  line_job job = {.wide = xgr_widen(step, line_widening(call))};
  xgr_shape starts = call->outputs[0]->shape;
  starts.dims[xgr_call_axis(call)] = 1;
  xgr_loop_init(&job.starts, &starts, (const xgr_array*[]){call->inputs[0], call->outputs[0]}, 2);
  xgr_parallel_for(step->context->pool, job.starts.count, job.wide.widening.row_length * ELEMENT_COST, compute_lines,
                   &job);
  return XGR_OK;
}

static const xgr_field fields[] = {XGR_FIELD(xgr_axis_params, axis, INT)};

static const xgr_kernel line_kernel = {
    .name = "lines", .strided_inputs = XGR_ALL_INPUTS, .reshape = reshape_lines, .execute = execute_lines};

#define ALONG_LINES(op_name, infer_function, size_inputs, ...) \
  const xgr_op xgr_op_##op_name = {                            \
      .name = #op_name,                                        \
      .min_inputs = 1 + (size_inputs),                         \
      .max_inputs = 1 + (size_inputs),                         \
      .output_count = 1,                                       \
      .first_size_input = 1,                                   \
      .flags = (size_inputs) > 0 ? XGR_OP_READS_SIZES : 0,     \
      XGR_PARAMS(xgr_axis_params, fields),                     \
      .variant = &(const line_variant){__VA_ARGS__},           \
      .infer = (infer_function),                               \
      .plain = &line_kernel,                                   \
  }

ALONG_LINES(running_sum, infer_scan, 0, .compute = running_sum);
ALONG_LINES(running_product, infer_scan, 0, .compute = running_product);
ALONG_LINES(running_log_sum_exp, infer_real_scan, 0, .compute = running_log_sum_exp);
ALONG_LINES(running_argmax, infer_scan, 0, .compute = last_largest_so_far, .gives_indices = true);
ALONG_LINES(running_argmin, infer_scan, 0, .compute = last_largest_so_far, .gives_indices = true, .flips = true);
ALONG_LINES(argmax, infer_choice, 0, .compute = first_largest, .gives_indices = true);
ALONG_LINES(argmin, infer_choice, 0, .compute = first_largest, .gives_indices = true, .flips = true);
ALONG_LINES(argsort_descending, infer_sort, 1, .compute = sort_largest, .gives_indices = true);
ALONG_LINES(argsort, infer_sort, 1, .compute = sort_largest, .gives_indices = true, .flips = true);
