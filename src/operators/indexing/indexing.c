/* Reads and writes elements at given indices. take, put, gather and scatter differ only in how the indices line up with
 * the dims, and share one loop. Every index is checked before anything is written. */
#include <inttypes.h>
#include <string.h>

#include "core/elements.h"
#include "core/loop.h"
#include "core/numbers.h"
#include "kernels/arrays/move.h"
#include "operators/common/copy.h"
#include "operators/common/indices.h"
#include "operators/operators.h"

enum { X, INDICES, VALUES };
enum { WORD = 4, BLOCK = 256, SCATTERED_WRITE_COST = 16 };

/* Shapes. */

static xgr_status check_operands(const xgr_call* call, uint32_t* out_axis, xgr_error* error) {
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), call->inputs[X]->shape.rank, out_axis, error));
  XGR_TRY(xgr_require_indices(call->inputs[INDICES], "the indices", error));
  return xgr_keep_movable_type(call->inputs[X], call->outputs[0], error);
}

/* The shape of x, with that of the indices in place of the axis. */
static xgr_status taken_shape(const xgr_call* call, uint32_t axis, xgr_shape* out_shape, xgr_error* error) {
  const xgr_shape* x = &call->inputs[X]->shape;
  const xgr_shape* indices = &call->inputs[INDICES]->shape;
  const uint32_t rank = x->rank - 1 + indices->rank;
  if (rank > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the indexed elements have rank %u, over the limit of %d", rank,
                    XGR_MAX_RANK);
  }
  *out_shape = (xgr_shape){.rank = rank};
  for (uint32_t d = 0; d < rank; d++) {
    out_shape->dims[d] = d < axis                   ? x->dims[d]
                         : d < axis + indices->rank ? indices->dims[d - axis]
                                                    : x->dims[d + 1 - indices->rank];
  }
  return XGR_OK;
}

/* The indices have x's rank, and are no longer than x in any dim but the axis. */
static xgr_status gathered_shape(const xgr_call* call, uint32_t axis, xgr_shape* out_shape, xgr_error* error) {
  const xgr_shape* x = &call->inputs[X]->shape;
  const xgr_shape* indices = &call->inputs[INDICES]->shape;
  bool fits = indices->rank == x->rank;
  for (uint32_t d = 0; fits && d < x->rank; d++) {
    fits = d == axis || x->dims[d] == XGR_UNKNOWN || indices->dims[d] <= x->dims[d];
  }
  *out_shape = *indices;
  if (!fits && xgr_shape_count(indices) > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "indices of shape %s do not fit within %s apart from dim %u",
                    xgr_shape_text(indices).text, xgr_shape_text(x).text, axis);
  }
  return XGR_OK;
}

typedef struct indexing_variant {
  xgr_status (*selected_shape)(const xgr_call* call, uint32_t axis, xgr_shape* out_shape, xgr_error* error);
  bool by_slices; /* Each index picks all of x at one place on the axis, rather than one element. */
  bool wraps;
} indexing_variant;

static const indexing_variant* variant_of(const xgr_call* call) { return call->op->variant; }

static xgr_status infer_read(const xgr_call* call, xgr_error* error) {
  uint32_t axis = 0;
  XGR_TRY(check_operands(call, &axis, error));
  return variant_of(call)->selected_shape(call, axis, &call->outputs[0]->shape, error);
}

static bool may_broadcast_to(const xgr_shape* from, const xgr_shape* to) {
  bool fits = from->rank <= to->rank;
  for (uint32_t back = 1; fits && back <= from->rank; back++) {
    fits = xgr_shape_back(from, back) == 1 || xgr_dims_may_match(xgr_shape_back(from, back), xgr_shape_back(to, back));
  }
  return fits;
}

static bool accumulates(const xgr_call* call) { return ((const xgr_put_params*)call->params)->accumulate; }

static int64_t reduction_of(const xgr_call* call) { return ((const xgr_put_params*)call->params)->reduction; }

static xgr_status infer_write(const xgr_call* call, xgr_error* error) {
  const xgr_array* values = call->inputs[VALUES];
  uint32_t axis = 0;
  xgr_shape selected;
  XGR_TRY(check_operands(call, &axis, error));
  XGR_TRY(variant_of(call)->selected_shape(call, axis, &selected, error));
  XGR_TRY_IN(xgr_keep_movable_type(values, call->outputs[0], error), error, "the values");
  if (!may_broadcast_to(&values->shape, &selected)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "values of shape %s do not broadcast to the indexed shape %s",
                    xgr_shape_text(&values->shape).text, xgr_shape_text(&selected).text);
  }
  if (reduction_of(call) < XGR_PUT_SUM || reduction_of(call) > (accumulates(call) ? XGR_PUT_MIN : XGR_PUT_SUM)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "reduction is %" PRId64 ", not 0, or with accumulate 1, 2 or 3",
                    reduction_of(call));
  }
  call->outputs[0]->shape = call->inputs[X]->shape;
  return accumulates(call) ? xgr_require_real(call, error) : XGR_OK;
}

/* The kernel. */

enum { INDEXED, PLAIN, POSITIONS };

/* Pairs each element of `plain` with one of `indexed`. The loop's offsets in `indexed` leave out the axis. */
typedef struct pairing {
  xgr_loop loop;
  const xgr_array* indexed;
  const xgr_array* plain;
  const int64_t* positions;
  int64_t axis_stride;
  int64_t element_size;
  int64_t reduction;
} pairing;

/* Gives the two arrays the selected shape, with a stride of 0 in the dims that each does not move along. */
static void line_up(const xgr_call* call, uint32_t axis, xgr_array* indexed, xgr_array* positions) {
  const xgr_array source = *indexed;
  const xgr_array* indices = call->inputs[INDICES];
  const bool by_slices = variant_of(call)->by_slices;
  const uint32_t span = by_slices ? indices->shape.rank : 1;
  const xgr_array dense = xgr_array_make(XGR_INT64, &indices->shape, NULL);
  (void)variant_of(call)->selected_shape(call, axis, &indexed->shape, NULL);
  *positions = by_slices ? (xgr_array){.shape = indexed->shape} : dense;
  for (uint32_t d = 0; d < indexed->shape.rank; d++) {
    const bool is_indexed = d >= axis && d < axis + span;
    indexed->strides[d] = is_indexed ? 0 : source.strides[d < axis ? d : d + 1 - span];
    if (by_slices && is_indexed) {
      positions->strides[d] = dense.strides[d - axis];
    }
  }
}

/* Whether the indices can be read where they are. */
static bool are_plain_indices(const xgr_array* indices, int64_t dim) {
  const size_t count = (size_t)xgr_array_count(indices);
  if (indices->dtype != XGR_INT64) {
    return false;
  }
  const uint64_t* values = indices->data;
  uint64_t signs = 0;
  XGR_FOR_UNTIL_CANCELLED (i, 0, count) {
    signs |= values[i] | ((uint64_t)dim - 1 - values[i]);
  }
  return signs <= INT64_MAX && (count <= XGR_SPAN || !xgr_is_cancelled());
}

static xgr_status pair_up(const xgr_invocation* step, const xgr_array* indexed, const xgr_array* plain,
                          pairing* out_job, xgr_error* error) {
  const xgr_call* call = &step->call;
  const uint32_t axis = xgr_call_axis(call);
  const xgr_array* indices = call->inputs[INDICES];
  const bool are_plain =
      indices->data != call->outputs[0]->data && are_plain_indices(indices, indexed->shape.dims[axis]);
  if (!are_plain) {
    XGR_TRY(xgr_load_indices(indices, indexed->shape.dims[axis], variant_of(call)->wraps, step->scratch, error));
  }
  *out_job = (pairing){.indexed = indexed,
                       .plain = plain,
                       .positions = are_plain ? indices->data : step->scratch,
                       .axis_stride = indexed->strides[axis],
                       .element_size = (int64_t)xgr_dtype_size(indexed->dtype)};
  xgr_array lined_up = *indexed;
  xgr_array positions;
  line_up(call, axis, &lined_up, &positions);
  xgr_loop_init(&out_job->loop, &lined_up.shape, (const xgr_array*[]){&lined_up, plain, &positions}, 3);
  return XGR_OK;
}

/* Handles `count` pairs that have one index, from these offsets on. */
typedef void run_action(const pairing* job, int64_t indexed, int64_t plain, size_t count);

static inline void for_each_run(const pairing* job, size_t begin, size_t end, run_action* action) {
  const xgr_loop* loop = &job->loop;
  const int64_t indexed_stride = xgr_loop_inner_stride(loop, INDEXED);
  const int64_t plain_stride = xgr_loop_inner_stride(loop, PLAIN);
  const int64_t position_stride = xgr_loop_inner_stride(loop, POSITIONS);
  for (xgr_cursor at = xgr_loop_start(loop, begin, end); at.count > 0; xgr_loop_advance(loop, &at)) {
    const int64_t length = position_stride == 0 ? (int64_t)at.count : 1;
    for (int64_t i = 0; i < (int64_t)at.count; i += length) {
      const int64_t position = job->positions[at.offsets[POSITIONS] + i * position_stride];
      action(job, at.offsets[INDEXED] + i * indexed_stride + position * job->axis_stride,
             at.offsets[PLAIN] + i * plain_stride, (size_t)length);
    }
  }
}

static inline void move(const pairing* job, size_t count, const char* from, uint32_t from_operand, char* to,
                        uint32_t to_operand) {
  if (count == 1 && job->element_size == sizeof(float)) {
    memcpy(to, from, sizeof(float));
  } else {
    xgr_move_row((size_t)job->element_size, count, from, xgr_loop_inner_stride(&job->loop, from_operand), to,
                 xgr_loop_inner_stride(&job->loop, to_operand));
  }
}

static inline char* element(const pairing* job, const xgr_array* array, int64_t offset) {
  return (char*)array->data + offset * job->element_size;
}

static inline void read_run(const pairing* job, int64_t indexed, int64_t plain, size_t count) {
  move(job, count, element(job, job->indexed, indexed), INDEXED, element(job, job->plain, plain), PLAIN);
}

static void write_run(const pairing* job, int64_t indexed, int64_t plain, size_t count) {
  move(job, count, element(job, job->plain, plain), PLAIN, element(job, job->indexed, indexed), INDEXED);
}

/* By any reduction but the sum. NaN wins over every number. */
static xgr_number reduced(int64_t reduction, bool integers, xgr_number a, xgr_number b) {
  if (reduction == XGR_PUT_PRODUCT) {
    return integers ? (xgr_number){.bits = a.bits * b.bits} : (xgr_number){.real = a.real * b.real};
  }
  if (!integers && (isnan(a.real) || isnan(b.real))) {
    return (xgr_number){.real = NAN};
  }
  return (integers ? a.integer < b.integer : a.real < b.real) == (reduction == XGR_PUT_MAX) ? b : a;
}

static void combine(int64_t reduction, bool integers, size_t count, const xgr_number* values, xgr_number* totals) {
  if (reduction != XGR_PUT_SUM) {
    for (size_t i = 0; i < count; i++) {
      totals[i] = reduced(reduction, integers, totals[i], values[i]);
    }
    return;
  }
  for (size_t i = 0; i < count; i++) {
    totals[i] = integers ? (xgr_number){.bits = totals[i].bits + values[i].bits}
                         : (xgr_number){.real = totals[i].real + values[i].real};
  }
}

static void accumulate_run(const pairing* job, int64_t indexed, int64_t plain, size_t count) {
  const int64_t indexed_stride = xgr_loop_inner_stride(&job->loop, INDEXED);
  const int64_t plain_stride = xgr_loop_inner_stride(&job->loop, PLAIN);
  const bool integers = xgr_holds_integers(job->indexed);
  xgr_number totals[BLOCK];
  xgr_number values[BLOCK];
  for (size_t done = 0; done < count; done += BLOCK, indexed += BLOCK * indexed_stride, plain += BLOCK * plain_stride) {
    const size_t length = xgr_min_size(count - done, BLOCK);
    xgr_load_numbers(job->indexed, integers, indexed, indexed_stride, length, totals);
    xgr_load_numbers(job->plain, integers, plain, plain_stride, length, values);
    combine(job->reduction, integers, length, values, totals);
    xgr_store_numbers(job->indexed, integers, indexed, indexed_stride, length, totals);
  }
}

static xgr_status reshape_indexing(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = (size_t)xgr_array_count(step->call.inputs[INDICES]) * sizeof(int64_t);
  return XGR_OK;
}

/* Each element has its own index, as in a take along the last dim. */
static void read_words(const pairing* job, size_t begin, size_t end) {
  const xgr_loop* loop = &job->loop;
  const int64_t stride = xgr_loop_inner_stride(loop, INDEXED);
  const int64_t axis_stride = job->axis_stride;
  for (xgr_cursor at = xgr_loop_start(loop, begin, end); at.count > 0; xgr_loop_advance(loop, &at)) {
    const int64_t* positions = job->positions + at.offsets[POSITIONS];
    const char* from = element(job, job->indexed, at.offsets[INDEXED]);
    char* to = element(job, job->plain, at.offsets[PLAIN]);
    for (int64_t i = 0, count = (int64_t)at.count; i < count; i++) {
      memcpy(to + i * WORD, from + (i * stride + positions[i] * axis_stride) * WORD, WORD);
    }
  }
}

static void read_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const pairing* job = context;
  if (job->element_size == WORD && xgr_loop_inner_stride(&job->loop, POSITIONS) == 1) {
    read_words(job, begin, end);
  } else {
    for_each_run(job, begin, end, read_run);
  }
}

static xgr_status execute_read(xgr_invocation* step, xgr_error* error) {
  pairing job;
  XGR_TRY(pair_up(step, step->call.inputs[X], step->call.outputs[0], &job, error));
  xgr_parallel_for(step->context->pool, job.loop.count, 1, read_range, &job);
  return XGR_OK;
}

static void copy_unless_in_place(const xgr_invocation* step) {
  if (step->call.outputs[0]->data != step->call.inputs[X]->data) {
    xgr_copy(step->context->pool, step->call.inputs[X], step->call.outputs[0]);
  }
}

static void write_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  for_each_run(context, begin, end, write_run);
}

static inline void add_floats(const pairing* job, int64_t indexed, int64_t plain, size_t count) {
  float* totals = (float*)job->indexed->data + indexed;
  const float* values = (const float*)job->plain->data + plain;
  for (int64_t i = 0; i < (int64_t)count; i++) {
    totals[i * xgr_loop_inner_stride(&job->loop, INDEXED)] += values[i * xgr_loop_inner_stride(&job->loop, PLAIN)];
  }
}

/* Each element has its own index. A short loop keeps many of the scattered loads in flight. */
static void add_scattered_floats(const pairing* job, size_t begin, size_t end) {
  const xgr_loop* loop = &job->loop;
  const int64_t stride = xgr_loop_inner_stride(loop, INDEXED);
  const int64_t plain_stride = xgr_loop_inner_stride(loop, PLAIN);
  const int64_t axis_stride = job->axis_stride;
  for (xgr_cursor at = xgr_loop_start(loop, begin, end); at.count > 0; xgr_loop_advance(loop, &at)) {
    const int64_t* positions = job->positions + at.offsets[POSITIONS];
    const float* values = (const float*)job->plain->data + at.offsets[PLAIN];
    float* totals = (float*)job->indexed->data + at.offsets[INDEXED];
    for (int64_t i = 0, count = (int64_t)at.count; i < count; i++) {
      totals[i * stride + positions[i] * axis_stride] += values[i * plain_stride];
    }
  }
}

static void accumulate_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const pairing* job = context;
  const bool adds_floats = job->reduction == XGR_PUT_SUM && job->indexed->dtype == XGR_FLOAT32;
  if (adds_floats && xgr_loop_inner_stride(&job->loop, POSITIONS) == 1) {
    add_scattered_floats(job, begin, end);
  } else if (adds_floats) {
    for_each_run(job, begin, end, add_floats);
  } else {
    for_each_run(job, begin, end, accumulate_run);
  }
}

/* The writes are on one thread, as an index may repeat, and the last one must win. */
static xgr_status execute_write(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  pairing job = {0};
  if (xgr_array_count(call->inputs[INDICES]) > 0) {
    XGR_TRY(pair_up(step, call->outputs[0], call->inputs[VALUES], &job, error));
  }
  job.reduction = reduction_of(call);
  copy_unless_in_place(step);
  xgr_parallel_for(NULL, job.loop.count, SCATTERED_WRITE_COST, accumulates(call) ? accumulate_range : write_range,
                   &job);
  return XGR_OK;
}

static const xgr_field axis_fields[] = {XGR_FIELD(xgr_axis_params, axis, INT)};
static const xgr_field put_fields[] = {
    XGR_FIELD(xgr_put_params, axis, INT),
    XGR_FIELD(xgr_put_params, accumulate, BOOL),
    XGR_FIELD(xgr_put_params, reduction, INT),
};

static const xgr_kernel read_kernel = {
    .name = "indexed_read", .strided_inputs = 1U << X, .reshape = reshape_indexing, .execute = execute_read};

static const xgr_kernel write_kernel = {.name = "indexed_write",
                                        .strided_inputs = 1U << X | 1U << VALUES,
                                        .in_place_inputs = 1U << X,
                                        .reshape = reshape_indexing,
                                        .execute = execute_write};

static uint64_t read_bytes(const xgr_call* call) {
  return 2 * xgr_array_size(call->outputs[0]) + xgr_array_size(call->inputs[1]);
}

/* Only a write that is not in place touches all of x. */
static uint64_t write_bytes(const xgr_call* call) {
  const size_t copied = call->outputs[0]->data != call->inputs[X]->data ? xgr_array_size(call->outputs[0]) : 0;
  return 2 * (copied + xgr_array_size(call->inputs[1]) + xgr_array_size(call->inputs[2]));
}

#define INDEXING(op_name, direction, input_count, params_type, field_array, ...) \
  const xgr_op xgr_op_##op_name = {                                              \
      .name = #op_name,                                                          \
      .min_inputs = (input_count),                                               \
      .max_inputs = (input_count),                                               \
      .output_count = 1,                                                         \
      XGR_PARAMS(params_type, field_array),                                      \
      .variant = &(const indexing_variant){__VA_ARGS__},                         \
      .infer = infer_##direction,                                                \
      .bytes_touched = direction##_bytes,                                        \
      .plain = &direction##_kernel,                                              \
  }

INDEXING(take, read, 2, xgr_axis_params, axis_fields, .selected_shape = taken_shape, .by_slices = true);
INDEXING(put, write, 3, xgr_put_params, put_fields, .selected_shape = taken_shape, .by_slices = true, .wraps = true);
INDEXING(gather, read, 2, xgr_axis_params, axis_fields, .selected_shape = gathered_shape);
INDEXING(scatter, write, 3, xgr_put_params, put_fields, .selected_shape = gathered_shape);

/* update_slice. */

enum { UPDATE = 1, START };

static xgr_status infer_update_slice(const xgr_call* call, xgr_error* error) {
  const xgr_shape* x = &call->inputs[X]->shape;
  const xgr_shape* update = &call->inputs[UPDATE]->shape;
  uint32_t axis = 0;
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), x->rank, &axis, error));
  XGR_TRY(xgr_keep_movable_type(call->inputs[X], call->outputs[0], error));
  XGR_TRY_IN(xgr_keep_movable_type(call->inputs[UPDATE], call->outputs[0], error), error, "the update");
  XGR_TRY(xgr_require_one_index(call->inputs[START], "the start", error));
  xgr_shape part = *x;
  part.dims[axis] = XGR_UNKNOWN;
  if (!xgr_shapes_may_match(&part, update) || (x->dims[axis] != XGR_UNKNOWN && update->dims[axis] > x->dims[axis])) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "an update of shape %s does not fit %s along axis %u",
                    xgr_shape_text(update).text, xgr_shape_text(x).text, axis);
  }
  call->outputs[0]->shape = *x;
  return XGR_OK;
}

static xgr_status execute_update_slice(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const uint32_t axis = xgr_call_axis(call);
  const int64_t start = xgr_load_int(call->inputs[START], 0);
  const int64_t length = call->inputs[UPDATE]->shape.dims[axis];
  const int64_t dim = call->outputs[0]->shape.dims[axis];
  if (start < 0 || start > dim - length) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the start %" PRId64 " is outside 0 to %" PRId64 ", for an update of %" PRId64
                    " in a dim of %" PRId64,
                    start, dim - length, length, dim);
  }
  copy_unless_in_place(step);
  const xgr_array part = xgr_array_part(call->outputs[0], axis, start, length);
  xgr_copy(step->context->pool, call->inputs[UPDATE], &part);
  return XGR_OK;
}

const xgr_op xgr_op_update_slice = {
    .name = "update_slice",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    XGR_PARAMS(xgr_axis_params, axis_fields),
    .infer = infer_update_slice,
    .bytes_touched = write_bytes,
    .plain = &(const xgr_kernel){.name = "update_slice",
                                 .strided_inputs = XGR_ALL_INPUTS,
                                 .in_place_inputs = 1U << X,
                                 .execute = execute_update_slice},
};
