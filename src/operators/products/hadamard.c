/* hadamard: the Walsh-Hadamard transform of each row, divided by the root of its length. A row of 28 * 2^k is 28 such
 * transforms, which are then mixed by Williamson's matrix of order 28, with no further division. */
#include "core/elements.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { BLOCK = 7, ORDER = 4 * BLOCK };

static size_t part_count(size_t length) { return length % ORDER == 0 ? ORDER : 1; }
static size_t row_length(const xgr_call* call) { return (size_t)xgr_shape_back(&call->inputs[0]->shape, 1); }

static xgr_status infer_hadamard(const xgr_call* call, xgr_error* error) {
  const xgr_shape* shape = &call->inputs[0]->shape;
  const size_t length = xgr_shape_back(shape, 1) == XGR_UNKNOWN ? 1 : row_length(call);
  const size_t part = length / part_count(length);
  if ((part & (part - 1)) != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the last dim of %s is not a power of two, or 28 times one",
                    xgr_shape_text(shape).text);
  }
  call->outputs[0]->shape = *shape;
  return xgr_infer_real_result(call, error);
}

/* The matrix is four by four circulant blocks, of four kinds. */
static int williamson_entry(size_t row, size_t column) {
  static const char first_rows[4][BLOCK + 1] = {"+------", "++----+", "+-+--+-", "+--++--"};
  static const char block_signs[4][5] = {"++++", "-+-+", "-++-", "--++"};
  const char entry = first_rows[(row / BLOCK) ^ (column / BLOCK)][(ORDER + column - row) % BLOCK];
  return entry == block_signs[row / BLOCK][column / BLOCK] ? 1 : -1;
}

static void transform_parts(double* values, size_t length, size_t part) {
  for (size_t half = 1; half < part; half *= 2) {
    for (size_t start = 0; start < length; start += 2 * half) {
      for (size_t i = start; i < start + half; i++) {
        const double difference = values[i] - values[i + half];
        values[i] += values[i + half];
        values[i + half] = difference;
      }
    }
  }
  xgr_wide_divide(values, sqrt((double)part), length);
}

static void mix_parts(const double* values, size_t part, double* mixed) {
  xgr_wide_fill(mixed, 0, ORDER * part);
  for (size_t row = 0; row < ORDER; row++) {
    for (size_t column = 0; column < ORDER; column++) {
      xgr_wide_add_scaled(mixed + row * part, values + column * part, williamson_entry(row, column), part);
    }
  }
}

static void compute_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const size_t length = row_length(wide->call);
  const size_t part = length / part_count(length);
  double* values = xgr_wide_row(wide, thread);
  double* result = part < length ? values + length : values;
  for (size_t row = begin; row < end; row++) {
    xgr_load_doubles(wide->call->inputs[0], (int64_t)(row * length), 1, length, values);
    transform_parts(values, length, part);
    if (part < length) {
      mix_parts(values, part, result);
    }
    xgr_store_doubles(wide->call->outputs[0], (int64_t)(row * length), 1, length, result);
  }
}

static xgr_widening hadamard_widening(const xgr_call* call) {
  return (xgr_widening){.row_length = 2 * row_length(call)};
}

static xgr_status reshape_hadamard(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, hadamard_widening(&step->call), error);
}

static xgr_status execute_hadamard(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const size_t length = row_length(&step->call);
  const xgr_wide wide = xgr_widen(step, hadamard_widening(&step->call));
  xgr_parallel_for(step->context->pool, (size_t)xgr_array_count(step->call.inputs[0]) / length, 16 * length,
                   compute_rows, &wide);
  return XGR_OK;
}

const xgr_op xgr_op_hadamard = {
    .name = "hadamard",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .infer = infer_hadamard,
    .plain = &(const xgr_kernel){.name = "hadamard", .reshape = reshape_hadamard, .execute = execute_hadamard},
};
