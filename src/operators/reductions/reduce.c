/* Reductions: a table of folds over one loop, which reads its input a block at a time through any strides. */
#include <stdlib.h>
#include <string.h>

#include "core/elements.h"
#include "core/loop.h"
#include "core/numbers.h"
#include "operators/common/widen.h"
#include "operators/operators.h"

enum { BLOCK = 256 };

typedef union block {
  double reals[BLOCK];
  int64_t integers[BLOCK];
} block;

/* One reduction, on one of the two kinds of number. */
typedef struct fold {
  void (*start)(block* totals, size_t count);
  void (*into_one)(block* totals, size_t index, const block* values, size_t count);
  void (*into_each)(block* totals, const block* values, size_t count);
  void (*finish)(block* totals, size_t count, size_t folded_count); /* Optional. */
} fold;

typedef struct reduce_variant {
  fold reals;
  fold integers; /* Optional: exact, for a node whose types are all plain integers. */
  bool needs_an_element;
  bool tests; /* The result is a bool by default. */
} reduce_variant;

static void start_at_zero(block* totals, size_t count) { memset(totals, 0, count * sizeof(double)); }

static void add_reals_into_one(block* totals, size_t index, const block* values, size_t count) {
  totals->reals[index] += xgr_wide_sum(values->reals, count);
}

static void add_reals_into_each(block* totals, const block* values, size_t count) {
  xgr_wide_add_scaled(totals->reals, values->reals, 1, count);
}

/* Defines the steps of a fold from its first total, and the next as an expression in the total `a` and a value `b`. */
#define DEFINE_FOLD(name, type, member, first, next)                                            \
  static inline type name(type a, type b) { return next; }                                      \
  static void name##_start(block* totals, size_t count) {                                       \
    for (size_t i = 0; i < count; i++) {                                                        \
      totals->member[i] = first;                                                                \
    }                                                                                           \
  }                                                                                             \
  static void name##_into_one(block* totals, size_t index, const block* values, size_t count) { \
    type total = totals->member[index];                                                         \
    for (size_t i = 0; i < count; i++) {                                                        \
      total = name(total, values->member[i]);                                                   \
    }                                                                                           \
    totals->member[index] = total;                                                              \
  }                                                                                             \
  static void name##_into_each(block* totals, const block* values, size_t count) {              \
    for (size_t i = 0; i < count; i++) {                                                        \
      totals->member[i] = name(totals->member[i], values->member[i]);                           \
    }                                                                                           \
  }

#define FOLD(name) \
  { name##_start, name##_into_one, name##_into_each, NULL }

// clang-format off
DEFINE_FOLD(integer_sum,     int64_t, integers, 0,         (int64_t)((uint64_t)a + (uint64_t)b))
DEFINE_FOLD(integer_product, int64_t, integers, 1,         (int64_t)((uint64_t)a * (uint64_t)b))
DEFINE_FOLD(integer_max,     int64_t, integers, INT64_MIN, a > b ? a : b)
DEFINE_FOLD(integer_min,     int64_t, integers, INT64_MAX, a < b ? a : b)
DEFINE_FOLD(integer_any,     int64_t, integers, 0,         a | (b != 0))
DEFINE_FOLD(integer_all,     int64_t, integers, 1,         a & (b != 0))
DEFINE_FOLD(real_product,    double,  reals,    1,         (a * b))
DEFINE_FOLD(real_max,        double,  reals,    -INFINITY, b > a || isnan(b) ? b : a)
DEFINE_FOLD(real_min,        double,  reals,    INFINITY,  b < a || isnan(b) ? b : a)
DEFINE_FOLD(real_any,        double,  reals,    0,         b != 0 ? 1 : a)
DEFINE_FOLD(real_all,        double,  reals,    1,         b != 0 ? a : 0)
// clang-format on

static void divide_by_count(block* totals, size_t count, size_t folded_count) {
  xgr_wide_divide(totals->reals, (double)folded_count, count);
}

static const reduce_variant sum_variant = {
    .reals = {start_at_zero, add_reals_into_one, add_reals_into_each, NULL},
    .integers = FOLD(integer_sum),
};

static const reduce_variant mean_variant = {
    .reals = {start_at_zero, add_reals_into_one, add_reals_into_each, divide_by_count},
};

static const reduce_variant product_variant = {.reals = FOLD(real_product), .integers = FOLD(integer_product)};
static const reduce_variant max_variant = {
    .reals = FOLD(real_max), .integers = FOLD(integer_max), .needs_an_element = true};
static const reduce_variant min_variant = {
    .reals = FOLD(real_min), .integers = FOLD(integer_min), .needs_an_element = true};
static const reduce_variant any_variant = {.reals = FOLD(real_any), .integers = FOLD(integer_any), .tests = true};
static const reduce_variant all_variant = {.reals = FOLD(real_all), .integers = FOLD(integer_all), .tests = true};

/* Shapes. */

static bool is_reduced(const xgr_call* call, uint32_t axis) {
  const xgr_ints* axes = &((const xgr_reduce_params*)call->params)->axes;
  for (uint32_t i = 0; i < axes->count; i++) {
    if (xgr_axis_index(axes->values[i], call->inputs[0]->shape.rank) == axis) {
      return true;
    }
  }
  return false;
}

static xgr_status infer_reduce(const xgr_call* call, xgr_error* error) {
  const xgr_reduce_params* params = call->params;
  const reduce_variant* variant = call->op->variant;
  const xgr_shape* input = &call->inputs[0]->shape;
  uint32_t reduced = 0;
  XGR_TRY_IN(xgr_resolve_axes(&params->axes, input->rank, &reduced, error), error, "%s", xgr_shape_text(input).text);
  xgr_shape shape = {.rank = 0};
  for (uint32_t axis = 0; axis < input->rank; axis++) {
    if ((reduced >> axis & 1U) == 0) {
      shape.dims[shape.rank++] = input->dims[axis];
    } else if (variant->needs_an_element && input->dims[axis] == 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "cannot choose 1 along dim %u of shape %s", axis,
                      xgr_shape_text(input).text);
    } else if (params->keep_dims) {
      shape.dims[shape.rank++] = 1;
    }
  }
  call->outputs[0]->shape = shape;
  if (variant->tests) {
    xgr_default_type(call->outputs[0], (xgr_type){XGR_BOOL, NULL});
  }
  return xgr_infer_real_result(call, error);
}

/* The plain kernel. */

typedef struct reduction {
  const xgr_array* input;
  const xgr_array* output;
  const fold* steps;
  bool integers;
  bool tests_bytes; /* Only whether they are zero matters. */
  xgr_loop kept;    /* Over the first input of each output. */
  xgr_loop reduced; /* From there, over all the inputs of that output. */
  xgr_cursor reduced_start;
} reduction;

static xgr_loop loop_over(const xgr_call* call, bool reduced) {
  xgr_array part = *call->inputs[0];
  for (uint32_t axis = 0; axis < part.shape.rank; axis++) {
    if (is_reduced(call, axis) != reduced) {
      part.shape.dims[axis] = 1;
    }
  }
  const xgr_array* operand = &part;
  xgr_loop loop;
  xgr_loop_init(&loop, &part.shape, &operand, 1);
  return loop;
}

static void load(const reduction* job, int64_t offset, int64_t stride, size_t count, block* values) {
  if (job->integers) {
    xgr_load_ints(job->input, offset, stride, count, values->integers);
  } else {
    xgr_load_doubles(job->input, offset, stride, count, values->reals);
  }
}

static void store(const reduction* job, size_t offset, size_t count, const block* totals) {
  if (job->integers) {
    xgr_store_ints(job->output, (int64_t)offset, 1, count, totals->integers);
  } else {
    xgr_store_doubles(job->output, (int64_t)offset, 1, count, totals->reals);
  }
}

/* Two numbers that `any` and `all` cannot tell from these bytes. */
static void sum_up_bytes(const uint8_t* bytes, size_t count, block* values) {
  uint8_t least = UINT8_MAX;
  uint8_t most = 0;
  for (size_t i = 0; i < count; i++) {
    least = bytes[i] < least ? bytes[i] : least;
    most = bytes[i] > most ? bytes[i] : most;
  }
  values->integers[0] = least;
  values->integers[1] = most;
}

/* These two fold `count` neighbouring outputs, whose inputs start at `origin`. False: the run is cancelled. */

static bool fold_one_by_one(const reduction* job, int64_t origin, size_t count, block* totals, xgr_pacer* pacer) {
  const int64_t stride = xgr_loop_inner_stride(&job->reduced, 0);
  block values;
  for (size_t index = 0; index < count; index++, origin += xgr_loop_inner_stride(&job->kept, 0)) {
    for (xgr_cursor at = job->reduced_start; at.count > 0; xgr_loop_advance(&job->reduced, &at)) {
      for (size_t done = 0; done < at.count; done += BLOCK) {
        if (xgr_paced_is_cancelled(pacer)) {
          return false;
        }
        const size_t length = xgr_min_size(at.count - done, BLOCK);
        const int64_t offset = origin + at.offsets[0] + (int64_t)done * stride;
        if (job->tests_bytes && stride == 1) {
          sum_up_bytes((const uint8_t*)job->input->data + offset, length, &values);
          job->steps->into_one(totals, index, &values, 2);
        } else {
          load(job, offset, stride, length, &values);
          job->steps->into_one(totals, index, &values, length);
        }
      }
    }
  }
  return true;
}

static bool fold_side_by_side(const reduction* job, int64_t origin, size_t count, block* totals, xgr_pacer* pacer) {
  const int64_t stride = xgr_loop_inner_stride(&job->reduced, 0);
  block values;
  for (xgr_cursor at = job->reduced_start; at.count > 0; xgr_loop_advance(&job->reduced, &at)) {
    for (size_t i = 0; i < at.count; i++) {
      if (xgr_paced_is_cancelled(pacer)) {
        return false;
      }
      load(job, origin + at.offsets[0] + (int64_t)i * stride, xgr_loop_inner_stride(&job->kept, 0), count, &values);
      job->steps->into_each(totals, &values, count);
    }
  }
  return true;
}

/* Whether the inputs of one output are closer together than those of neighbouring outputs. */
static bool reduces_innermost(const reduction* job) {
  return job->kept.count == 1 || (job->reduced.count > 1 && llabs(xgr_loop_inner_stride(&job->reduced, 0)) <
                                                                llabs(xgr_loop_inner_stride(&job->kept, 0)));
}

static void compute_outputs(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const reduction* job = context;
  size_t next_output = begin;
  block totals;
  xgr_pacer pacer = {0};
  for (xgr_cursor at = xgr_loop_start(&job->kept, begin, end); at.count > 0; xgr_loop_advance(&job->kept, &at)) {
    for (size_t done = 0; done < at.count; done += BLOCK) {
      const size_t count = xgr_min_size(at.count - done, BLOCK);
      const int64_t origin = at.offsets[0] + (int64_t)done * xgr_loop_inner_stride(&job->kept, 0);
      job->steps->start(&totals, count);
      if (!(reduces_innermost(job) ? fold_one_by_one : fold_side_by_side)(job, origin, count, &totals, &pacer)) {
        return;
      }
      if (job->steps->finish != NULL) {
        job->steps->finish(&totals, count, job->reduced.count);
      }
      store(job, next_output, count, &totals);
      next_output += count;
    }
  }
}

static xgr_status execute_reduce(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const reduce_variant* variant = call->op->variant;
  const bool integers = variant->integers.start != NULL && xgr_call_is_integral(call);
  reduction job = {.input = call->inputs[0],
                   .output = call->outputs[0],
                   .steps = integers ? &variant->integers : &variant->reals,
                   .integers = integers,
                   .tests_bytes = integers && variant->tests && call->inputs[0]->dtype == XGR_BOOL,
                   .kept = loop_over(call, false),
                   .reduced = loop_over(call, true)};
  job.reduced_start = xgr_loop_start(&job.reduced, 0, job.reduced.count);
  xgr_parallel_for(step->context->pool, job.kept.count, xgr_cost_for_long_ranges(job.kept.count, job.reduced.count),
                   compute_outputs, &job);
  return XGR_OK;
}

static const xgr_field reduce_fields[] = {
    XGR_FIELD(xgr_reduce_params, axes, INTS),
    XGR_FIELD(xgr_reduce_params, keep_dims, BOOL),
};

static const xgr_kernel plain_reduce = {.name = "reduce", .strided_inputs = XGR_ALL_INPUTS, .execute = execute_reduce};

#define REDUCTION(op_name)                          \
  const xgr_op xgr_op_##op_name = {                 \
      .name = #op_name,                             \
      .min_inputs = 1,                              \
      .max_inputs = 1,                              \
      .output_count = 1,                            \
      XGR_PARAMS(xgr_reduce_params, reduce_fields), \
      .variant = &op_name##_variant,                \
      .infer = infer_reduce,                        \
      .plain = &plain_reduce,                       \
  }

REDUCTION(sum);
REDUCTION(mean);
REDUCTION(product);
REDUCTION(max);
REDUCTION(min);
REDUCTION(any);
REDUCTION(all);
