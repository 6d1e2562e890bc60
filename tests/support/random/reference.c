#include "support/random/reference.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/elements.h"
#include "ir/kernel.h"
#include "ir/shapes.h"
#include "kernels/conv/winograd_f32.h"
#include "support/graphs.h"

/* Runs with errors are drawn only while some element is still outside its range. */
enum { MOST_SAMPLES = 64 };

/* In units of float32's rounding, 2^-24. A function is a few roundings off. The errors of a sum of n terms mostly
 * cancel, and come to about sqrt(n) roundings of a term. Winograd's method is off by a rounding of the largest input
 * near the window, which is at most its contrast times the window's own. */
#define FUNCTION_ROUNDINGS 16.0
#define SUM_ROUNDINGS 64.0
#define WINOGRAD_ROUNDINGS (SUM_ROUNDINGS * XGR_WINOGRAD_MOST_CONTRAST / 4)

/* No sum of products of numbers up to this overflows float32. */
#define LARGEST_TERM 1e17

typedef struct range {
  double least, most;
  bool may_be_nan;
} range;

struct xgr_reference {
  const xgr_graph* graph;
  xgr_array* arrays;
  xgr_block* blocks;
  xgr_shape* shapes; /* These two have one for each result. */
  range** ranges;
  xgr_verdict verdict;
  uint32_t samples; /* So far. The first has no errors. */
  uint64_t state;
};

static bool is_among(const xgr_op* op, const char* names) {
  char word[32];
  (void)snprintf(word, sizeof word, " %s ", op->name);
  return strstr(names, word) != NULL;
}

static bool sums(const xgr_op* op) {
  return is_among(op, " linear matmul conv depthwise_conv average_pool sum mean layer_norm attention ");
}

static bool is_exact(const xgr_op* op) {
  return op->view != NULL ||
         is_among(
             op,
             " copy concat pad update_slice nonzero dim_size arange where clamp abs negate floor round sign minimum"
             " maximum max min any max_pool is_nan less greater greater_equal equal not_equal logical_not"
             " logical_and logical_or logical_xor ");
}

/* These are made of terms of about 1, so their error does not shrink with their result. */
static bool has_absolute_error(const xgr_op* op) {
  return is_among(op, " gelu gelu_tanh hardswish hardsigmoid elu log_softmax log ");
}

static double draw(xgr_reference* r) { return xgr_test_random(&r->state, 1U << 20) * 0x1p-19 - 1; }

/* Half types are computed in their own precision by some kernels, and are then a rounding or two off. */
static double relative_error(xgr_dtype dtype, double roundings) {
  return dtype == XGR_FLOAT16    ? 0x1p-9
         : dtype == XGR_BFLOAT16 ? 0x1p-6
                                 : roundings * (dtype == XGR_FLOAT64 ? 0x1p-53 : 0x1p-24);
}

static double* load_all(const xgr_array* array) {
  double* numbers = malloc((size_t)(xgr_array_count(array) + 1) * sizeof *numbers);
  assert_non_null(numbers);
  xgr_load_doubles(array, 0, 1, (size_t)xgr_array_count(array), numbers);
  return numbers;
}

typedef struct error_model {
  double roundings;
  double floor;           /* Added to the magnitude that the error is relative to. */
  bool may_lose_infinity; /* Kernels order their terms differently, and some then take infinity from itself. */
  bool underflows; /* It gives 0 once an exponential overflows, where SiLU is still up to 100 least normal numbers. */
} error_model;

static void disturb(xgr_reference* r, const xgr_array* from, const xgr_array* to, error_model model) {
  const size_t count = (size_t)xgr_array_count(from);
  const double error = relative_error(from->dtype, model.roundings);
  const double least_normal = from->dtype == XGR_FLOAT16 ? 0x1p-14 : FLT_MIN;
  const double largest = from->dtype == XGR_FLOAT32 ? FLT_MAX : INFINITY;
  double* numbers = load_all(from);
  for (double* x = numbers; x < numbers + count; x++) {
    const double noise = draw(r);
    if (from->quantization != NULL) {
      *x += noise * from->quantization->scale;
    } else if (model.underflows && *x == 0) {
      *x = noise * 100 * FLT_MIN;
    } else if (isfinite(*x) && fabs(*x) < largest) {
      const bool is_subnormal = *x != 0 && fabs(*x) < least_normal;
      *x = is_subnormal && model.floor == 0 ? *x * (1 + round(noise)) : *x + noise * error * (fabs(*x) + model.floor);
    } else if (model.may_lose_infinity && isinf(*x) && noise > 0) {
      *x = NAN;
    }
  }
  xgr_store_doubles(to, 0, 1, count, numbers);
  free(numbers);
}

static bool has_number_outside(const xgr_array* array, double least, double most, bool counts_non_finite) {
  double* numbers = load_all(array);
  bool has = false;
  for (int64_t i = xgr_array_count(array); i-- > 0;) {
    has |= (counts_non_finite || isfinite(numbers[i])) && !(numbers[i] >= least && numbers[i] <= most);
  }
  free(numbers);
  return has;
}

static bool has_infinity(const xgr_array* array) {
  bool has = false;
  for (int64_t i = xgr_array_count(array); i-- > 0;) {
    has |= isinf(xgr_load_double(array, i)) != 0;
  }
  return has;
}

static bool is_undefined(const xgr_call* call) {
  const xgr_array* output = call->outputs[0];
  const bool makes_integers = xgr_dtype_is_integer(output->dtype) && call->op->view == NULL;
  bool is = false;
  for (uint32_t i = 0; i < call->input_count && !(call->op == &xgr_op_attention && i > 2); i++) {
    const xgr_array* input = call->inputs[i];
    if (input != NULL && xgr_dtype_is_float(input->dtype) && (call->op->flags & XGR_OP_SHAPE_ONLY) == 0) {
      const double largest = input->dtype == XGR_FLOAT16 ? 1e4 : LARGEST_TERM;
      is |= sums(call->op) && has_number_outside(input, -largest, largest, false);
      is |= makes_integers && has_number_outside(input, INT32_MIN, INT32_MAX, true);
    }
  }
  return is;
}

static double roundings_of(const xgr_call* call) {
  const int64_t* filter = call->op == &xgr_op_conv ? call->inputs[XGR_WEIGHT]->shape.dims : NULL;
  if (filter != NULL && filter[1] == 3 && filter[2] == 3 &&
      xgr_min_int(filter[0], filter[3]) >= XGR_WINOGRAD_LEAST_CHANNELS) {
    return WINOGRAD_ROUNDINGS;
  }
  return sums(call->op) || is_among(call->op, " softmax log_softmax ") ? SUM_ROUNDINGS : FUNCTION_ROUNDINGS;
}

static xgr_status execute(const xgr_call* call) {
  const xgr_kernel* kernel = call->op->plain;
  const xgr_run_context context = {0};
  xgr_invocation step = {.call = *call, .kernel = kernel, .context = &context};
  XGR_TRY(kernel->reshape != NULL ? kernel->reshape(&step, NULL) : XGR_OK);
  xgr_block scratch = {0};
  assert_true(xgr_block_reserve(context.allocator, &scratch, step.scratch_size));
  step.scratch = scratch.data;
  const xgr_status status = kernel->execute(&step, NULL);
  xgr_block_free(context.allocator, &scratch);
  return status;
}

enum { MOST_INPUTS = 1 + XGR_MAX_RANK };

static xgr_status execute_with_errors(xgr_reference* r, xgr_call call) {
  const xgr_array* output = call.outputs[0];
  const bool is_stored_exactly = call.op == &xgr_op_convert;
  const double roundings = roundings_of(&call);
  xgr_array near[MOST_INPUTS];
  const xgr_array* inputs[MOST_INPUTS];
  xgr_block blocks[MOST_INPUTS] = {0};
  for (uint32_t i = 0; i < call.input_count; i++) {
    const xgr_array* input = inputs[i] = call.inputs[i];
    const bool is_exponent = call.op == &xgr_op_pow && i == 1;
    if (input != NULL && xgr_dtype_is_float(input->dtype) && !is_exponent &&
        (!is_stored_exactly || output->quantization != NULL)) {
      assert_true(xgr_block_reserve((xgr_allocator){0}, &blocks[i], xgr_array_size(input)));
      near[i] = xgr_array_make(input->dtype, &input->shape, blocks[i].data);
      disturb(r, input, &near[i], (error_model){.roundings = roundings});
      inputs[i] = &near[i];
    }
  }
  call.inputs = inputs;
  const xgr_status status = execute(&call);
  for (uint32_t i = 0; i < call.input_count; i++) {
    xgr_block_free((xgr_allocator){0}, &blocks[i]);
  }
  const bool rounds = is_stored_exactly ? inputs[0]->quantization != NULL
                                        : xgr_dtype_is_float(output->dtype) || output->quantization != NULL;
  if (status == XGR_OK && rounds) {
    disturb(r, output, output,
            (error_model){roundings, has_absolute_error(call.op), sums(call.op) && r->samples % 2 == 0,
                          is_among(call.op, " sigmoid silu ")});
  }
  return status;
}

static xgr_status run_node(xgr_reference* r, const xgr_node* node) {
  xgr_array* inputs[MOST_INPUTS];
  xgr_array* output = &r->arrays[node->outputs[0]];
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = node->inputs[i] != XGR_NO_VALUE ? &r->arrays[node->inputs[i]] : NULL;
  }
  const xgr_call call = xgr_node_call(node, inputs, &output);
  XGR_TRY(xgr_call_infer(&call, NULL));
  XGR_TRY(xgr_shapes_may_match(&output->shape, &xgr_graph_array(r->graph, node->outputs[0])->shape)
              ? XGR_OK
              : XGR_INVALID_ARGUMENT);
  xgr_block* block = &r->blocks[node->outputs[0]];
  assert_true(xgr_block_reserve((xgr_allocator){0}, block, xgr_array_size(output)));
  output->data = block->data;
  if (xgr_call_is_idle(&call)) {
    return XGR_OK;
  }
  if ((node->op == &xgr_op_conv || node->op == &xgr_op_depthwise_conv) && xgr_array_count(inputs[0]) == 0) {
    return XGR_INVALID_ARGUMENT; /* As PyTorch refuses to pad an image of no pixels, so may a kernel. */
  }
  r->verdict = r->samples == 0 && is_undefined(&call) ? XGR_UNDEFINED : r->verdict;
  XGR_TRY(r->samples == 0 || is_exact(node->op) ? execute(&call) : execute_with_errors(r, call));
  if (r->samples == 0 && output->dtype == XGR_FLOAT16 && !is_exact(node->op) && has_infinity(output)) {
    r->verdict = XGR_UNDEFINED;
  }
  return XGR_OK;
}

static const xgr_array* result_of(const xgr_reference* r, size_t index) {
  const xgr_graph* graph = r->graph;
  const xgr_value_id value = *xgr_graph_result(graph, index);
  return &r->arrays[value != XGR_NO_VALUE ? value : graph->states.items[index - graph->outputs.count].value];
}

static void widen_ranges(xgr_reference* r, size_t index) {
  const xgr_array* result = result_of(r, index);
  const size_t count = (size_t)xgr_array_count(result);
  if (r->ranges[index] == NULL) {
    r->shapes[index] = result->shape;
    r->ranges[index] = malloc((count + 1) * sizeof(range));
    assert_non_null(r->ranges[index]);
  }
  double* numbers = load_all(result);
  for (size_t i = 0; i < count; i++) {
    range* each = &r->ranges[index][i];
    *each = r->samples == 0 ? (range){INFINITY, -INFINITY, false} : *each;
    each->least = numbers[i] < each->least ? numbers[i] : each->least;
    each->most = numbers[i] > each->most ? numbers[i] : each->most;
    each->may_be_nan |= isnan(numbers[i]);
  }
  free(numbers);
}

static bool take_sample(xgr_reference* r) {
  bool is_done = true;
  for (size_t n = 0; is_done && n < r->graph->nodes.count; n++) {
    is_done = run_node(r, &r->graph->nodes.items[n]) == XGR_OK;
  }
  for (size_t i = 0; is_done && i < xgr_graph_result_count(r->graph); i++) {
    widen_ranges(r, i);
  }
  r->samples++;
  return is_done;
}

static void* zeroed(size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  assert_non_null(memory);
  return memory;
}

xgr_reference* xgr_reference_create(const xgr_graph* graph, const xgr_tensor* inputs, const xgr_block* states) {
  xgr_reference* r = zeroed(1, sizeof *r);
  *r = (xgr_reference){.graph = graph,
                       .arrays = zeroed(graph->values.count, sizeof(xgr_array)),
                       .blocks = zeroed(graph->values.count, sizeof(xgr_block)),
                       .shapes = zeroed(xgr_graph_result_count(graph), sizeof(xgr_shape)),
                       .ranges = zeroed(xgr_graph_result_count(graph), sizeof(range*))};
  for (size_t id = 0; id < graph->values.count; id++) {
    const xgr_value* value = &graph->values.items[id];
    xgr_array* array = &r->arrays[id];
    *array = value->array;
    if (value->kind == XGR_VALUE_INPUT) {
      const xgr_tensor* input = &inputs[value->source];
      assert_int_equal(xgr_shape_from_dims(input->dims, input->rank, &array->shape, NULL), XGR_OK);
      *array = xgr_array_make(input->dtype, &array->shape, (void*)input->data);
    } else if (value->kind == XGR_VALUE_STATE) {
      array->data = states[value->source].data;
    }
  }
  r->verdict = take_sample(r) ? r->verdict : XGR_REFUSED;
  return r;
}

void xgr_reference_destroy(xgr_reference* r) {
  for (size_t id = 0; id < r->graph->values.count; id++) {
    xgr_block_free((xgr_allocator){0}, &r->blocks[id]);
  }
  for (size_t i = 0; i < xgr_graph_result_count(r->graph); i++) {
    free(r->ranges[i]);
  }
  free((void*)r->ranges);
  free(r->shapes);
  free(r->blocks);
  free(r->arrays);
  free(r);
}

xgr_verdict xgr_reference_verdict(const xgr_reference* r) { return r->verdict; }

static bool is_within(double x, const range* allowed) {
  if (isnan(x)) {
    return allowed->may_be_nan;
  }
  if (allowed->may_be_nan && isfinite(allowed->least)) {
    return true; /* Rounding alone decides whether there is a number at all. */
  }
  /* A kernel may give 0 for a subnormal result. */
  const double width = (allowed->most > allowed->least ? allowed->most - allowed->least : 0) + FLT_MIN;
  return (x >= allowed->least && x <= allowed->most) || isinf(width) ||
         (x >= allowed->least - width && x <= allowed->most + width);
}

bool xgr_reference_admits(xgr_reference* r, size_t result, const xgr_array* got, xgr_error* why) {
  if (!xgr_shapes_equal(&got->shape, &r->shapes[result]) || got->dtype != result_of(r, result)->dtype) {
    (void)xgr_fail(why, XGR_INVALID_ARGUMENT, "result %zu is %s%s, not %s", result, xgr_dtype_name(got->dtype),
                   xgr_shape_text(&got->shape).text, xgr_shape_text(&r->shapes[result]).text);
    return false;
  }
  double* numbers = load_all(got);
  bool admits = true;
  for (int64_t i = 0; admits && i < xgr_array_count(got); i++) {
    const range* allowed = &r->ranges[result][i];
    while (!is_within(numbers[i], allowed) && r->samples < MOST_SAMPLES) {
      (void)take_sample(r);
    }
    admits = is_within(numbers[i], allowed);
    if (!admits) {
      (void)xgr_fail(why, XGR_INVALID_ARGUMENT, "element %lld of result %zu is %.9g, not from %.9g to %.9g%s",
                     (long long)i, result, numbers[i], allowed->least, allowed->most,
                     allowed->may_be_nan ? " or NaN" : "");
    }
  }
  free(numbers);
  return admits;
}
