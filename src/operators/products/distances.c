/* The p-norm of the difference of each pair of rows. */
#include "core/loop.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { A, B };

static double power_of(const xgr_call* call) { return ((const xgr_distance_params*)call->params)->power; }

static xgr_shape batch_of(const xgr_shape* shape) {
  xgr_shape batch = *shape;
  batch.rank -= 2;
  return batch;
}

static xgr_status infer_distances(const xgr_call* call, xgr_error* error) {
  const bool is_alone = xgr_call_input(call, B) == NULL;
  const xgr_shape* a = &call->inputs[A]->shape;
  const xgr_shape* b = is_alone ? a : &call->inputs[B]->shape;
  xgr_shape* shape = &call->outputs[0]->shape;
  if (!(power_of(call) >= 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the power is %g, but must be at least 0", power_of(call));
  }
  if (a->rank < 2 || b->rank < 2 || (is_alone && a->rank > 2) ||
      !xgr_dims_may_match(xgr_shape_back(a, 1), xgr_shape_back(b, 1))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "shapes %s and %s are not matrices with rows of one length",
                    xgr_shape_text(a).text, xgr_shape_text(b).text);
  }
  const int64_t rows = xgr_shape_back(a, 2);
  if (is_alone) {
    *shape = (xgr_shape){1, {rows == XGR_UNKNOWN ? rows : rows * (rows - 1) / 2}};
  } else {
    const xgr_shape batches[] = {batch_of(a), batch_of(b)};
    XGR_TRY(xgr_shape_broadcast(&batches[A], &batches[B], shape, error));
    shape->dims[shape->rank++] = rows;
    shape->dims[shape->rank++] = xgr_shape_back(b, 2);
  }
  return xgr_infer_real_result(call, error);
}

static xgr_widening distance_widening(const xgr_call* call) {
  return (xgr_widening){
      .inputs = 1U << A | 1U << B, .output = true, .row_length = (size_t)xgr_shape_back(&call->inputs[A]->shape, 1)};
}

static xgr_status reshape_distances(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, distance_widening(&step->call), error);
}

static double distance(const xgr_wide* wide, size_t thread, const double* a, const double* b) {
  const double power = power_of(wide->call);
  const size_t length = wide->widening.row_length;
  double* gaps = xgr_wide_row(wide, thread);
  for (size_t i = 0; i < length; i++) {
    gaps[i] = fabs(a[i] - b[i]);
  }
  if (power == 1 || power == 2) {
    return power == 1 ? xgr_wide_sum(gaps, length) : sqrt(xgr_wide_dot(gaps, gaps, length));
  }
  double total = 0;
  for (size_t i = 0; i < length; i++) {
    total = isinf(power) ? fmax(total, gaps[i]) : total + (gaps[i] != 0 ? pow(gaps[i], power) : 0);
  }
  return isinf(power) || power == 0 ? total : pow(total, 1 / power);
}

static void compare_with_later_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_wide* wide = context;
  const size_t rows = (size_t)wide->call->inputs[A]->shape.dims[0];
  const size_t length = wide->widening.row_length;
  const double* a = wide->inputs[A];
  double* next = (double*)wide->output + begin * (2 * rows - begin - 1) / 2;
  for (size_t row = begin; row < end; row++) {
    for (size_t other = row + 1; other < rows; other++) {
      *next++ = distance(wide, thread, a + row * length, a + other * length);
    }
  }
}

typedef struct pairs_job {
  xgr_wide wide;
  xgr_loop pairs; /* Over the output, with the number of the row in each input. */
} pairs_job;

static void compare_pairs(const void* context, size_t thread, size_t begin, size_t end) {
  const pairs_job* job = context;
  const int64_t length = (int64_t)job->wide.widening.row_length;
  double* next = (double*)job->wide.output + begin;
  for (xgr_cursor at = xgr_loop_start(&job->pairs, begin, end); at.count > 0; xgr_loop_advance(&job->pairs, &at)) {
    for (int64_t i = 0; i < (int64_t)at.count; i++) {
      const int64_t a = at.offsets[A] + i * xgr_loop_inner_stride(&job->pairs, A);
      const int64_t b = at.offsets[B] + i * xgr_loop_inner_stride(&job->pairs, B);
      *next++ = distance(&job->wide, thread, (const double*)job->wide.inputs[A] + a * length,
                         (const double*)job->wide.inputs[B] + b * length);
    }
  }
}

/* The rows of a run down each matrix of the output, and those of b across. */
static xgr_array row_numbers(const xgr_call* call, uint32_t input) {
  xgr_shape shape = call->inputs[input]->shape;
  const int64_t rows = xgr_shape_back(&shape, 2);
  shape.dims[shape.rank - 2] = input == A ? rows : 1;
  shape.dims[shape.rank - 1] = input == A ? 1 : rows;
  return xgr_array_make(XGR_INT64, &shape, NULL);
}

static xgr_status execute_distances(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  pairs_job job = {.wide = xgr_widen(step, distance_widening(call))};
  const size_t length = job.wide.widening.row_length;
  if (xgr_call_input(call, B) == NULL) {
    const size_t rows = (size_t)call->inputs[A]->shape.dims[0];
    xgr_parallel_for(step->context->pool, rows, rows * length, compare_with_later_rows, &job.wide);
  } else {
    const xgr_array rows[] = {row_numbers(call, A), row_numbers(call, B)};
    xgr_loop_init(&job.pairs, &call->outputs[0]->shape, (const xgr_array*[]){&rows[A], &rows[B]}, 2);
    xgr_parallel_for(step->context->pool, job.pairs.count, length, compare_pairs, &job);
  }
  xgr_narrow(step, &job.wide);
  return XGR_OK;
}

static const xgr_field fields[] = {XGR_FIELD(xgr_distance_params, power, REAL)};

const xgr_op xgr_op_distances = {
    .name = "distances",
    .min_inputs = 1,
    .max_inputs = 2,
    .output_count = 1,
    XGR_PARAMS(xgr_distance_params, fields),
    .infer = infer_distances,
    .plain = &(const xgr_kernel){.name = "distances", .reshape = reshape_distances, .execute = execute_distances},
};
