/* The input is seen as [outer, length, inner]. An item of work is some neighbouring lines. */
#include "runners/tuned/lines_f32.h"

#include "core/numbers.h"
#include "kernels/arrays/lines_f32.h"
#include "operators/common/indices.h"
#include "operators/operators.h"

/* The plain kernel stops for a cancel within a longer line. */
enum { LONGEST_LINE = 1 << 20, ITEM_FLOATS = 1 << 22 };

static bool sorts(const xgr_call* call) {
  return call->op == &xgr_op_argsort || call->op == &xgr_op_argsort_descending;
}

static size_t result_length(const xgr_call* call) { return (size_t)call->outputs[0]->shape.dims[xgr_call_axis(call)]; }

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  if (call->inputs[0]->dtype != XGR_FLOAT32 ||
      (call->op == &xgr_op_running_sum && call->outputs[0]->dtype != XGR_FLOAT32)) {
    return "it is not float32";
  }
  if (sorts(call) && xgr_call_axis(call) + 1 < call->inputs[0]->shape.rank) {
    return "it does not sort along the last dim";
  }
  return call->inputs[0]->shape.dims[xgr_call_axis(call)] > LONGEST_LINE ? "its lines are too long" : NULL;
}

typedef struct job {
  const xgr_invocation* step;
  size_t length, inner, lines, parts; /* `lines` to an item, and `parts` items to an index of the outer dims. */
} job;

static job plan_job(const xgr_invocation* step) {
  const xgr_shape* shape = &step->call.inputs[0]->shape;
  const uint32_t axis = xgr_call_axis(&step->call);
  job j = {step, (size_t)shape->dims[axis], (size_t)xgr_shape_product(shape, axis + 1, shape->rank), 0, 0};
  j.lines = xgr_min_size(xgr_min_size(j.inner, XGR_MOST_LINES), xgr_divide_up(ITEM_FLOATS, j.length));
  j.parts = xgr_divide_up(j.inner, j.lines);
  return j;
}

/* What load could not know. */
static bool is_left_to_plain(const job* j) {
  return j->length > LONGEST_LINE || (sorts(&j->step->call) && result_length(&j->step->call) > XGR_MOST_RANKED);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  const job j = plan_job(step);
  return is_left_to_plain(&j) ? step->call.op->plain->reshape(step, error) : XGR_OK;
}

static void compute_items(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  const xgr_call* call = &j->step->call;
  const xgr_lines_f32_kernels* kernels = xgr_lines_f32_kernels_for(j->step->context->cpu);
  for (size_t item = begin; item < end; item++) {
    const size_t first = item % j->parts * j->lines;
    const size_t offset = item / j->parts * j->length * j->inner + first;
    const size_t count = xgr_min_size(j->inner - first, j->lines);
    const float* x = (const float*)call->inputs[0]->data + offset;
    if (call->op == &xgr_op_running_sum) {
      kernels->running_sums(x, j->length, j->inner, count, (float*)call->outputs[0]->data + offset);
    } else if (call->op == &xgr_op_softmax || call->op == &xgr_op_log_softmax) {
      kernels->softmax(x, j->length, j->inner, count, call->op == &xgr_op_log_softmax,
                       (float*)call->outputs[0]->data + offset);
    } else if (sorts(call)) {
      kernels->rank(x, j->length, call->op == &xgr_op_argsort_descending, result_length(call),
                    (int64_t*)call->outputs[0]->data + item * result_length(call));
    } else {
      kernels->choose(x, j->length, j->inner, count, call->op == &xgr_op_argmax ? 1 : -1,
                      (int64_t*)call->outputs[0]->data + item / j->parts * j->inner + first);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const job j = plan_job(step);
  if (is_left_to_plain(&j)) {
    return step->call.op->plain->execute(step, error);
  }
  const size_t outer = (size_t)xgr_array_count(step->call.inputs[0]) / j.length / j.inner;
  xgr_parallel_for(step->context->pool, outer * j.parts, j.length * j.lines, compute_items, &j);
  return XGR_OK;
}

const xgr_kernel xgr_lines_f32_kernel = {
    .name = "lines_f32", .declines = declines, .reshape = reshape, .execute = execute};
