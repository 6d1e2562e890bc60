/* The operators that make indices: by checking others, from a mask, from counts, and by searching. */
#include <inttypes.h>

#include "core/numbers.h"
#include "operators/common/indices.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { BLOCK = 256 };

static const xgr_type INDEX_TYPE = {XGR_INT64, NULL};

static bool contents_are_known(const xgr_array* array) { return array->data != NULL || xgr_array_count(array) == 0; }

/* wrap_indices. */

static xgr_status infer_wrap(const xgr_call* call, xgr_error* error) {
  XGR_TRY(xgr_require_indices(call->inputs[0], "the indices", error));
  XGR_TRY(xgr_require_one_index(call->inputs[1], "the dim", error));
  call->outputs[0]->shape = call->inputs[0]->shape;
  return xgr_require_type(call->outputs[0], INDEX_TYPE, error);
}

static xgr_status execute_wrap(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const int64_t dim = xgr_max_int(xgr_load_int(call->inputs[1], 0), 0);
  return xgr_load_indices(call->inputs[0], dim, true, call->outputs[0]->data, error);
}

const xgr_op xgr_op_wrap_indices = {
    .name = "wrap_indices",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    .infer = infer_wrap,
    .plain = &(const xgr_kernel){.name = "wrap_indices", .execute = execute_wrap},
};

/* nonzero. */

/* Counts them, and lists their coordinates too unless `out` is NULL. */
static int64_t find_nonzero(const xgr_array* x, int64_t* out) {
  const int64_t total = xgr_array_count(x);
  int64_t found = 0;
  xgr_pacer pacer = {0};
  for (int64_t done = 0; done < total && !xgr_paced_is_cancelled(&pacer); done += BLOCK) {
    double values[BLOCK];
    const int64_t length = xgr_min_int(total - done, BLOCK);
    xgr_load_doubles(x, done, 1, (size_t)length, values);
    for (int64_t i = 0; i < length; i++) {
      int64_t rest = done + i;
      for (uint32_t d = x->shape.rank; out != NULL && values[i] != 0 && d-- > 0;) {
        out[found * x->shape.rank + d] = rest % x->shape.dims[d];
        rest /= x->shape.dims[d];
      }
      found += values[i] != 0;
    }
  }
  return found;
}

static xgr_status infer_nonzero(const xgr_call* call, xgr_error* error) {
  const xgr_array* x = call->inputs[0];
  XGR_TRY(xgr_require_type(call->outputs[0], INDEX_TYPE, error));
  XGR_TRY(xgr_require_real(call, error));
  call->outputs[0]->shape =
      (xgr_shape){2, {contents_are_known(x) ? find_nonzero(x, NULL) : XGR_UNKNOWN, x->shape.rank}};
  return XGR_OK;
}

static xgr_status execute_nonzero(xgr_invocation* step, xgr_error* error) {
  (void)error;
  (void)find_nonzero(step->call.inputs[0], step->call.outputs[0]->data);
  return XGR_OK;
}

const xgr_op xgr_op_nonzero = {
    .name = "nonzero",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .infer = infer_nonzero,
    .plain = &(const xgr_kernel){.name = "nonzero", .execute = execute_nonzero},
};

/* repeat_indices. */

static xgr_status infer_repeat(const xgr_call* call, xgr_error* error) {
  const xgr_array* counts = call->inputs[0];
  XGR_TRY(xgr_require_indices(counts, "the counts", error));
  int64_t total = contents_are_known(counts) ? 0 : XGR_UNKNOWN;
  for (int64_t i = 0; total != XGR_UNKNOWN && i < xgr_array_count(counts); i++) {
    const int64_t count = xgr_load_int(counts, i);
    if (count < 0 || count > XGR_MAX_DIM - total) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "count %" PRId64 " is %" PRId64 ", outside 0 to %" PRId64, i, count,
                      XGR_MAX_DIM - total);
    }
    total += count;
  }
  call->outputs[0]->shape = (xgr_shape){1, {total}};
  return xgr_require_type(call->outputs[0], INDEX_TYPE, error);
}

static xgr_status execute_repeat(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_array* counts = step->call.inputs[0];
  int64_t* next = step->call.outputs[0]->data;
  const size_t length = (size_t)xgr_array_count(counts);
  XGR_FOR_UNTIL_CANCELLED (i, 0, length) {
    for (int64_t left = xgr_load_int(counts, (int64_t)i); left > 0; left--) {
      *next++ = (int64_t)i;
    }
  }
  return XGR_OK;
}

const xgr_op xgr_op_repeat_indices = {
    .name = "repeat_indices",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES,
    .infer = infer_repeat,
    .plain = &(const xgr_kernel){.name = "repeat_indices", .execute = execute_repeat},
};

/* bucketize. */

enum { SEARCH_COST = 16 };

static xgr_status infer_bucketize(const xgr_call* call, xgr_error* error) {
  xgr_shape rows = call->inputs[1]->shape;
  rows.dims[rows.rank > 0 ? rows.rank - 1 : 0] = XGR_UNKNOWN;
  if (rows.rank != 1 && (rows.rank == 0 || !xgr_shapes_may_match(&rows, &call->inputs[0]->shape))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the boundaries have shape %s, but must have one dim, or a row for each of %s",
                    xgr_shape_text(&call->inputs[1]->shape).text, xgr_shape_text(&call->inputs[0]->shape).text);
  }
  call->outputs[0]->shape = call->inputs[0]->shape;
  XGR_TRY(xgr_require_type(call->outputs[0], INDEX_TYPE, error));
  return xgr_require_real(call, error);
}

static xgr_widening bucketize_widening(const xgr_call* call) {
  return (xgr_widening){.inputs = 1U << 0 | 1U << 1, .integers = xgr_call_is_integral(call)};
}

static xgr_status reshape_bucketize(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, bucketize_widening(&step->call), error);
}

/* NaN is below no boundary, and so goes to the last bucket. */
static bool is_below(xgr_number value, xgr_number boundary, bool integers, bool right) {
  return integers ? value.integer < boundary.integer || (!right && value.integer == boundary.integer)
                  : value.real < boundary.real || (!right && value.real == boundary.real);
}

static void find_buckets(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_wide* wide = context;
  const bool right = ((const xgr_bucketize_params*)wide->call->params)->right;
  const xgr_number* values = wide->inputs[0];
  const xgr_number* boundaries = wide->inputs[1];
  const xgr_shape* shape = &wide->call->inputs[1]->shape;
  const int64_t length = xgr_shape_back(shape, 1);
  for (size_t i = begin; i < end; i++) {
    const int64_t first = shape->rank > 1 ? (int64_t)i / xgr_shape_back(&wide->call->inputs[0]->shape, 1) * length : 0;
    int64_t low = 0;
    for (int64_t high = length; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (is_below(values[i], boundaries[first + middle], wide->widening.integers, right)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    ((int64_t*)wide->call->outputs[0]->data)[i] = low;
  }
}

static xgr_status execute_bucketize(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_wide wide = xgr_widen(step, bucketize_widening(&step->call));
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]), SEARCH_COST, find_buckets,
                   &wide);
  return XGR_OK;
}

static const xgr_field bucketize_fields[] = {XGR_FIELD(xgr_bucketize_params, right, BOOL)};

const xgr_op xgr_op_bucketize = {
    .name = "bucketize",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    XGR_PARAMS(xgr_bucketize_params, bucketize_fields),
    .infer = infer_bucketize,
    .plain = &(const xgr_kernel){.name = "bucketize", .reshape = reshape_bucketize, .execute = execute_bucketize},
};
