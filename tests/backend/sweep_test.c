/* Sweeps the elementwise functions over all exponents, and the other operators that XNNPACK has over NaN, infinities
 * and long or large sums. Each runs in every float type and on every path, against the C library's doubles. */
#include <float.h>
#include <stdio.h>

#include "backend/legacy/obstacles.h"
#include "core/elements.h"
#include "executor/executor.h"
#include "operators/operators.h"
#include "planning/pipeline.h"
#include "support/node.h"

typedef enum path { IN_TREE_FIRST, XNNPACK_FIRST, AS_WRITTEN, LEGACY, PATH_COUNT } path;
static const char* const path_names[] = {"in tree", "XNNPACK first", "XNNPACK first, with no rewrites", "legacy"};

/* An error may be `relative` times the result, and `least` more: a delegate may flush subnormal numbers. */
typedef struct float_type {
  xgr_dtype dtype;
  int lowest_exponent, highest_exponent;
  double relative, least, largest;
} float_type;

static const float_type types[] = {{XGR_FLOAT32, -126, 127, 4e-6, FLT_MIN, FLT_MAX},
                                   {XGR_FLOAT16, -24, 15, 0x1p-9, 0x1p-14, 65504},
                                   {XGR_BFLOAT16, -126, 127, 0x1p-7, FLT_MIN, 0x1.FEp127},
                                   {XGR_FLOAT64, -1022, 1023, 1e-13, DBL_MIN, DBL_MAX}};

/* One node. It is a payload's if it has a tag, and is otherwise found by its name. */
typedef struct trial {
  const char* name;
  xgr_payload_node node;
  const float_type* type;
  xgr_region region;
  xgr_array inputs[2];
  bool has_constant;      /* Input 1 is one. */
  bool stays_legacy;      /* In float32 it has no obstacle. */
  uint32_t rank;          /* Of the output. */
  double *wanted, *slack; /* For each element: the result, and what the relative error also applies to. */
} trial;

static xgr_error error;
#define MUST(call) ((call) == XGR_OK ? (void)0 : (print_error("%s\n", error.message), fail()))

static double* doubles(trial* self, size_t count) { return xgr_region_allocate(&self->region, count, sizeof(double)); }

/* Rounds the numbers to the trial's type. */
static void add_input(trial* self, xgr_shape shape, double* numbers) {
  const size_t count = (size_t)xgr_shape_count(&shape);
  xgr_array* input = &self->inputs[self->node.input_count++];
  *input = xgr_array_make(self->type->dtype, &shape, xgr_region_allocate_tensor(&self->region, count * sizeof(double)));
  xgr_store_doubles(input, 0, 1, count, numbers);
  xgr_load_doubles(input, 0, 1, count, numbers);
}

static xgr_payload payload_of(trial* self) {
  static uint32_t indices[] = {0, 1, 2};
  xgr_payload_value* values = xgr_region_allocate(&self->region, 3, sizeof *values);
  const uint32_t count = self->node.input_count;
  for (uint32_t i = 0; i < count; i++) {
    const xgr_array* input = &self->inputs[i];
    const bool is_constant = i == 1 && self->has_constant;
    values[i] = (xgr_payload_value){.is_input = !is_constant,
                                    .is_constant = is_constant,
                                    .type.dtype = input->dtype,
                                    .bounds = input->shape,
                                    .data = {{input->data, xgr_array_size(input)}, true}};
    self->node.inputs[i] = i;
  }
  values[count] = (xgr_payload_value){.is_output = true, .type.dtype = self->type->dtype, .bounds.rank = self->rank};
  self->node.outputs[0] = count;
  self->node.output_count = 1;
  self->node.range = self->node.range.min < self->node.range.max ? self->node.range : XGR_FULL_RANGE;
  return (xgr_payload){values, count + 1, &self->node, 1, {indices, count - self->has_constant}, {indices + count, 1}};
}

/* XGR_NO_VALUE if the payload has an obstacle. */
static xgr_value_id append_legacy(trial* self, xgr_graph* graph, const xgr_value_id* inputs) {
  const xgr_payload payload = payload_of(self);
  xgr_legacy* legacy = NULL;
  xgr_shape* shapes = NULL;
  xgr_value_id output = XGR_NO_VALUE;
  MUST(xgr_legacy_create(&payload, &(xgr_region){0}, &legacy, &error));
  MUST(xgr_legacy_infer(legacy, (const xgr_array*[]){self->inputs, self->inputs + 1}, &self->region, &shapes, &error));
  if (xgr_legacy_obstacle(legacy, shapes) != NULL || xgr_legacy_try(legacy, shapes, NULL) != XGR_OK) {
    if (self->stays_legacy && self->type->dtype == XGR_FLOAT32) {
      fail_msg("%s has left the legacy compiler", self->name);
    }
    xgr_legacy_destroy(legacy);
  } else {
    MUST(xgr_legacy_append(legacy, graph, inputs, &output, &error));
  }
  return output;
}

static xgr_value_id append(trial* self, path way, xgr_graph* graph, const xgr_value_id* inputs) {
  xgr_value_id output = XGR_NO_VALUE;
  if (way == LEGACY) {
    output = self->node.tag != 0 ? append_legacy(self, graph, inputs) : output;
  } else if (self->node.tag != 0) {
    const xgr_payload payload = payload_of(self);
    xgr_translation translation;
    MUST(xgr_payload_translate(&payload, graph, inputs, &self->region, &translation, &error));
    output = translation.outputs[0];
  } else {
    MUST(xgr_graph_add_node(graph, self->name, inputs, self->node.input_count, NULL, &output, 1, &error));
  }
  return output;
}

static bool is_right(const float_type* type, double got, double wanted, double slack) {
  if (!isfinite(wanted)) {
    return got == wanted || (isnan(got) && isnan(wanted));
  }
  if (isinf(got)) {
    return (got > 0) == (wanted > 0) && fabs(wanted) * (1 + type->relative) >= type->largest;
  }
  return fabs(got - wanted) <= type->relative * fabs(wanted) + type->relative * slack + type->least;
}

static size_t count_mistakes(const trial* self, path way, const xgr_tensor* output) {
  xgr_shape shape;
  MUST(xgr_shape_from_dims(output->dims, output->rank, &shape, &error));
  const xgr_array results = xgr_array_make(output->dtype, &shape, (void*)output->data);
  size_t count = 0;
  for (int64_t i = 0; i < xgr_array_count(&results); i++) {
    const double got = xgr_load_double(&results, i);
    if (!is_right(self->type, got, self->wanted[i], self->slack[i]) && count++ < 3) {
      print_error("%s of %s %s, %s: element %d is %.9g, not %.9g (input: %.9g)\n", self->name,
                  xgr_dtype_name(self->type->dtype), xgr_shape_text(&self->inputs[0].shape).text, path_names[way],
                  (int)i, got, self->wanted[i], xgr_load_double(&self->inputs[0], i));
    }
  }
  return count;
}

static size_t run_graph(const trial* self, path way, xgr_graph* graph, const xgr_tensor* inputs, size_t input_count) {
  xgr_plan_options options = {
      .target = {.cpu = xgr_cpu_detect(), .prefers_in_tree = way == IN_TREE_FIRST, .is_literal = way == AS_WRITTEN}};
  xgr_executor_options shared = {0};
  xgr_plan* plan = NULL;
  xgr_executor* executor = NULL;
  xgr_tensor output;
  MUST(xgr_weight_store_create((xgr_allocator){0}, false, &options.weights, &error));
  MUST(xgr_plan_create(graph, &options, &plan, &error));
  MUST(xgr_workspace_create((xgr_allocator){0}, &shared.workspace, &error));
  MUST(xgr_pool_create(1, &shared.pool, &error));
  MUST(xgr_executor_create(plan, &shared, &executor, &error));
  MUST(xgr_executor_run(executor, inputs, input_count, NULL, 0, &error));
  MUST(xgr_executor_output(executor, 0, &output, &error));
  const size_t mistakes = count_mistakes(self, way, &output);
  xgr_executor_destroy(executor);
  xgr_workspace_destroy(shared.workspace);
  xgr_pool_destroy(shared.pool);
  xgr_plan_destroy(plan);
  xgr_weight_store_release(options.weights);
  return mistakes;
}

/* Counts the mistakes on all paths, and frees the trial. */
static size_t run(trial* self) {
  const size_t count = self->node.input_count - self->has_constant;
  size_t mistakes = 0;
  for (path way = 0; way < PATH_COUNT; way++) {
    xgr_graph* graph = NULL;
    xgr_value_id inputs[2];
    xgr_tensor tensors[2];
    MUST(xgr_graph_create(NULL, &graph, &error));
    for (size_t i = 0; i < count; i++) {
      const xgr_array* input = &self->inputs[i];
      const xgr_port port = xgr_port_make(&input->shape, true);
      tensors[i] = (xgr_tensor){.dtype = input->dtype,
                                .rank = input->shape.rank,
                                .dims = input->shape.dims,
                                .data = input->data,
                                .size = xgr_array_size(input)};
      MUST(xgr_graph_append_input(graph, xgr_array_type(input), &port, &inputs[i], &error));
    }
    const xgr_value_id output = append(self, way, graph, inputs);
    if (output == XGR_NO_VALUE) {
      xgr_graph_destroy(graph);
    } else {
      MUST(xgr_graph_add_output(graph, output, &error));
      mistakes += run_graph(self, way, graph, tensors, count);
    }
  }
  xgr_region_free(&self->region);
  return mistakes;
}

/* Elementwise functions. */

typedef struct function {
  const char* name;
  double (*of_one)(double x);
  xgr_payload_node node;
  bool stays_legacy;
  double slack; /* For a formula that cancels, in PyTorch too: the size of its terms, where x is of size 1 or more. */
  double (*of_two)(double a, double b);
} function;

static double between(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

#define ONE(name, result) \
  static double name##_of(double x) { return result; }
#define TWO(name, result) \
  static double name##_of(double a, double b) { return result; }
// clang-format off
ONE(negate, -x) ONE(square, x * x) ONE(rsqrt, 1 / sqrt(x)) ONE(reciprocal, 1 / x) ONE(sign, (x > 0) - (x < 0))
ONE(sigmoid, 1 / (1 + exp(-x))) ONE(silu, x / (1 + exp(-x))) ONE(gelu, x / 2 * erfc(-x / sqrt(2)))
ONE(gelu_tanh, x / 2 * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x))))
ONE(hardsigmoid, between(x + 3, 0, 6) / 6) ONE(hardswish, x * hardsigmoid_of(x))
ONE(elu, x > 0 ? x : 0.75 * expm1(x)) ONE(leaky_relu, x > 0 ? x : 0.25 * x)
ONE(relu, between(x, 0, INFINITY)) ONE(relu6, between(x, 0, 6)) ONE(off_zero, between(x, 2, 3))
TWO(add, a + b) TWO(subtract, a - b) TWO(multiply, a * b) TWO(divide, a / b) TWO(prelu, a > 0 ? a : a * b)
TWO(add_relu, relu_of(a + b)) TWO(multiply_relu6, relu6_of(a * b))
TWO(minimum, isnan(a) || isnan(b) ? NAN : fmin(a, b)) TWO(maximum, isnan(a) || isnan(b) ? NAN : fmax(a, b))

static const function functions[] = {
    {"abs", fabs, {XGR_TAG_Abs}, true},              {"negate", negate_of, {XGR_TAG_Negate}, true},
    {"square", square_of, {XGR_TAG_Square}, true},   {"floor", floor, {XGR_TAG_Floor}, true},
    {"ceil", ceil, {XGR_TAG_Ceiling}, true},         {"sqrt", sqrt, {XGR_TAG_SquareRoot}, true},
    {"exp", exp, {XGR_TAG_Exp}, true},               {"log", log, {XGR_TAG_Log}},
    {"sin", sin, {XGR_TAG_Sin}, false, 0.25},        {"cos", cos, {XGR_TAG_Cos}, false, 0.25},
    {"tanh", tanh, {XGR_TAG_Tanh}, true},            {"sigmoid", sigmoid_of, {XGR_TAG_Sigmoid}, true},
    {"gelu", gelu_of, {XGR_TAG_Gelu}, true, 1},      {"gelu_tanh", gelu_tanh_of, {XGR_TAG_ApproxGelu}, false, 1},
    {"rsqrt", rsqrt_of, {XGR_TAG_ReciprocalSquareRoot}, true},
    {"hardswish", hardswish_of, {XGR_TAG_Hardswish}, true, 1},
    {"elu", elu_of, {XGR_TAG_ELU, .real = 0.75F}, true},
    {"leaky_relu", leaky_relu_of, {XGR_TAG_LeakyReLU, .real = 0.25F}, true},
    {"relu", relu_of, {XGR_TAG_Clamp, .range = {0, INFINITY}}, true},
    {"relu6", relu6_of, {XGR_TAG_Clamp, .range = {0, 6}}, true},
    {"clamp", off_zero_of, {XGR_TAG_Clamp, .range = {2, 3}}, true},
    {"round", rint}, {"trunc", trunc}, {"sign", sign_of}, {"reciprocal", reciprocal_of}, {"silu", silu_of},
    {"hardsigmoid", hardsigmoid_of, .slack = 1}, {"expm1", expm1}, {"exp2", exp2}, {"log1p", log1p}, {"log2", log2},
    {"log10", log10}, {"erf", erf}, {"erfc", erfc}, {"lgamma", lgamma, .slack = 1}, {"tan", tan}, {"asin", asin},
    {"acos", acos}, {"atan", atan}, {"sinh", sinh}, {"cosh", cosh}, {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh},

    {"add", NULL, {XGR_TAG_Add}, true, 0, add_of},
    {"subtract", NULL, {XGR_TAG_Subtract}, true, 0, subtract_of},
    {"multiply", NULL, {XGR_TAG_Multiply}, true, 0, multiply_of},
    {"divide", NULL, {XGR_TAG_Div}, true, 0, divide_of},
    {"minimum", NULL, {XGR_TAG_Minimum}, true, 0, minimum_of},
    {"maximum", NULL, {XGR_TAG_Maximum}, true, 0, maximum_of},
    {"prelu", NULL, {XGR_TAG_PReLU}, false, 0, prelu_of},
    {"add with relu", NULL, {XGR_TAG_Add, .range = {0, INFINITY}}, true, 0, add_relu_of},
    {"multiply with relu6", NULL, {XGR_TAG_Multiply, .range = {0, 6}}, true, 0, multiply_relu6_of},
    {"pow", .of_two = pow}, {"atan2", .of_two = atan2}, {"hypot", .of_two = hypot}, {"fmod", .of_two = fmod},
    {"copy_sign", .of_two = copysign},
};
// clang-format on

/* The special numbers, and then `fractions` numbers of each sign for every `step`th exponent. */
static double* spread(trial* self, int step, int fractions, int64_t* out_count) {
  const float_type* type = self->type;
  const double specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0, 1, -1, type->largest, -type->largest};
  const int exponents = type->highest_exponent - type->lowest_exponent + 1;
  double* numbers = doubles(self, XGR_COUNT_OF(specials) + 2 * (size_t)(exponents * fractions));
  size_t count = 0;
  for (; count < XGR_COUNT_OF(specials); count++) {
    numbers[count] = specials[count];
  }
  for (int exponent = type->lowest_exponent; exponent <= type->highest_exponent; exponent += step) {
    for (int i = 0; i < 2 * fractions; i++) {
      numbers[count++] = ldexp((i % 2 != 0 ? -1 : 1) * (1 + (i - i % 2) * 0.4937 / fractions), exponent);
    }
  }
  *out_count = (int64_t)count;
  return numbers;
}

static size_t sweep_one(const function* f, const float_type* type) {
  trial self = {f->name, f->node, type, .stays_legacy = f->stays_legacy, .rank = 1};
  int64_t count = 0;
  double* x = spread(&self, 1, type->dtype == XGR_FLOAT64 ? 2 : 16, &count);
  add_input(&self, (xgr_shape){1, {count}}, x);
  self.wanted = doubles(&self, (size_t)count);
  self.slack = doubles(&self, (size_t)count);
  for (int64_t i = 0; i < count; i++) {
    self.wanted[i] = f->of_one(x[i]);
    self.slack[i] = f->slack * fmin(fabs(x[i]), 1);
  }
  return run(&self);
}

/* Kernels differ by which side is broadcast, so every pair is tried with each of them as a column, and with neither. */
static size_t sweep_two(const function* f, const float_type* type, int column) {
  trial self = {f->name, f->node, type, .stays_legacy = f->stays_legacy, .rank = 2};
  int64_t count = 0;
  double* x = spread(&self, type->highest_exponent / 7, 1, &count);
  double* sides[] = {doubles(&self, (size_t)(count * count)), doubles(&self, (size_t)(count * count))};
  for (int side = 0; side < 2; side++) {
    for (int64_t i = 0; i < count * count; i++) {
      sides[side][i] = x[side == column || side == 1 - column % 2 ? i % count : i / count];
    }
    add_input(&self, (xgr_shape){2, {count, side == column ? 1 : count}}, sides[side]);
  }
  self.wanted = doubles(&self, (size_t)(count * count));
  self.slack = doubles(&self, (size_t)(count * count));
  for (int64_t i = 0; i < count * count; i++) {
    self.wanted[i] = f->of_two(sides[0][column == 0 ? i / count : i], sides[1][column == 1 ? i / count : i]);
  }
  return run(&self);
}

static void functions_are_right_for_all_exponents(void** state) {
  (void)state;
  size_t mistakes = 0;
  for (const function* f = functions; f < functions + XGR_COUNT_OF(functions); f++) {
    for (const float_type* type = types; type < types + XGR_COUNT_OF(types); type++) {
      mistakes += f->of_one != NULL ? sweep_one(f, type)
                                    : sweep_two(f, type, 0) + sweep_two(f, type, 1) + sweep_two(f, type, 2);
    }
  }
  assert_int_equal(mistakes, 0);
}

/* Operators that fold lines of numbers. */

enum { LINES = 19, N = -1 };
typedef enum fold { MAXIMUM, MEAN, SUM, SOFTMAX } fold;

/* In the shapes N is the length of a line. Every weight is 1/4. A window is as wide as a line. */
typedef struct folder {
  const char* name;
  fold how;
  xgr_shape input, weights;
  xgr_payload_node node;
  bool has_computed_weights;
} folder;

#define WINDOW .size_height = 1, .stride_height = 1, .stride_width = 1, .dilation_height = 1, .dilation_width = 1
#define FILTER(group_count) WINDOW, .groups = (group_count), .group_input_channels = 1, .group_output_channels = 1
// clang-format off
#define IMAGE {4, {1, 1, N, LINES}}
#define ROWS {2, {LINES, N}}
static const folder folders[] = {
    {"max_pool", MAXIMUM, IMAGE, {0}, {XGR_TAG_MaxPooling2d, WINDOW}},
    {"average_pool", MEAN, IMAGE, {0}, {XGR_TAG_AvgPooling2d, WINDOW}},
    {"mean", MEAN, IMAGE, {0}, {XGR_TAG_GlobalAvgPooling2d, XGR_PAYLOAD_KEEP_DIMS}},
    {"mean of rows", MEAN, {4, {LINES, 1, N, 1}}, {0}, {XGR_TAG_GlobalAvgPooling2d, XGR_PAYLOAD_KEEP_DIMS}},
    {"softmax", SOFTMAX, ROWS, {0}, {XGR_TAG_Softmax}},
    {"linear", SUM, ROWS, {2, {1, N}}, {XGR_TAG_FullyConnected}},
    {"linear with computed weights", SUM, ROWS, {2, {1, N}}, {XGR_TAG_FullyConnected}, true},
    {"conv_transpose", SUM, {4, {1, 1, LINES, N}}, {4, {1, 1, 1, N}}, {XGR_TAG_ConvTranspose2d, FILTER(1)}},
    {"matmul", SUM, {3, {1, LINES, N}}, {3, {1, N, 1}}, {XGR_TAG_BatchMatrixMultiply}, true},
    {"conv", SUM, {4, {LINES, 1, N, 1}}, {4, {1, 1, N, 1}}, {XGR_TAG_Conv2d, FILTER(1)}},
    {"pointwise conv", SUM, {4, {1, 1, LINES, N}}, {4, {1, 1, 1, N}}, {XGR_TAG_Conv2d, FILTER(1)}},
    {"depthwise_conv", SUM, IMAGE, IMAGE, {XGR_TAG_DepthwiseConv2d, FILTER(LINES)}},
};
// clang-format on

/* Lines of small numbers with NaN or infinities at each end and in the middle; and lines of ones, and of large ones. */
static double number_at(const float_type* type, int64_t line, int64_t at, int64_t length) {
  const double specials[] = {NAN, INFINITY, -INFINITY};
  const double large = type->dtype == XGR_FLOAT16 ? 0x1p15 : 0x1p100;
  const double small = (double)((at * 7 + line) % 9 - 3) / 4;
  if (line < 9) {
    return at == (length - 1) * (line / 3) / 2 ? specials[line % 3] : small;
  }
  const double rest[LINES - 9] = {NAN, INFINITY, -INFINITY, at == 0 ? INFINITY : at == 1 ? -INFINITY : small,
                                  1,   large,    -large,    at < length / 2 ? large : -large,
                                  0,   small};
  return rest[line - 9];
}

static void fold_line(trial* self, const folder* f, int64_t line, int64_t length) {
  double largest = -INFINITY;
  double sum = 0;
  double size = 0;
  for (int64_t i = 0; i < length; i++) {
    const double x = number_at(self->type, line, i, length);
    largest = maximum_of(largest, x);
    sum += x;
    size += fabs(x);
  }
  if (f->how != SOFTMAX) {
    const double factor = f->how == MEAN ? 1 / (double)length : 0.25;
    self->wanted[line] =
        between(f->how == MAXIMUM ? largest : sum * factor, self->node.range.min, self->node.range.max);
    self->slack[line] = f->how == MAXIMUM || isinf(size) ? 0 : size * factor;
    return;
  }
  const double sum_error =
      self->type->dtype == XGR_FLOAT32 ? sqrt((double)length) * FLT_EPSILON : 0; /* Of the divisor. */
  sum = 0;
  for (int64_t i = 0; i < length; i++) {
    sum += exp(number_at(self->type, line, i, length) - largest);
  }
  for (int64_t i = 0; i < length; i++) {
    self->wanted[line * length + i] = exp(number_at(self->type, line, i, length) - largest) / sum;
    self->slack[line * length + i] = self->wanted[line * length + i] * sum_error / self->type->relative;
  }
}

static xgr_shape with_length(xgr_shape shape, int64_t length) {
  for (uint32_t i = 0; i < shape.rank; i++) {
    shape.dims[i] = shape.dims[i] == N ? length : shape.dims[i];
  }
  return shape;
}

static size_t sweep_folder(const folder* f, const float_type* type, int64_t length, xgr_range range) {
  const bool has_window = f->node.stride_width != 0;
  trial self = {f->name, f->node, type, .stays_legacy = !has_window || length == 9, .rank = f->input.rank};
  const size_t count = (size_t)(LINES * length);
  const bool is_pointwise = f->input.dims[3] == N;
  const bool lines_are_channels = f->input.dims[3] == LINES;
  self.node.size_width = is_pointwise ? 1 : (uint32_t)length;
  self.node.group_input_channels = is_pointwise ? (uint32_t)length : 1;
  self.node.range = f->how == SOFTMAX || f->node.tag == XGR_TAG_BatchMatrixMultiply ? XGR_FULL_RANGE : range;
  self.wanted = doubles(&self, count);
  self.slack = doubles(&self, count);
  double* x = doubles(&self, count);
  double* weights = doubles(&self, count);
  for (int64_t line = 0; line < LINES; line++) {
    for (int64_t i = 0; i < length; i++) {
      x[lines_are_channels ? i * LINES + line : line * length + i] = number_at(type, line, i, length);
      weights[line * length + i] = 0.25;
    }
    fold_line(&self, f, line, length);
  }
  add_input(&self, with_length(f->input, length), x);
  if (f->weights.rank > 0) {
    add_input(&self, with_length(f->weights, length), weights);
    self.has_constant = !f->has_computed_weights;
  }
  return run(&self);
}

static void folds_keep_nan_and_neither_overflow_nor_stall(void** state) {
  (void)state;
  static const int64_t lengths[] = {2, 3, 7, 9, 25, 67, 4200};
  size_t mistakes = 0;
  for (const folder* f = folders; f < folders + XGR_COUNT_OF(folders); f++) {
    for (const float_type* type = types; type < types + XGR_COUNT_OF(types); type++) {
      for (size_t i = 0; i < XGR_COUNT_OF(lengths); i++) {
        mistakes += sweep_folder(f, type, lengths[i], XGR_FULL_RANGE);
      }
      mistakes += sweep_folder(f, type, 9, (xgr_range){0, INFINITY}) + sweep_folder(f, type, 9, (xgr_range){0, 6});
    }
  }
  assert_int_equal(mistakes, 0);
}

/* Two pixels become their mean. Infinities are left out: beside one, PyTorch's own result may be NaN. */
static void resizing_keeps_nan_and_does_not_overflow(void** state) {
  (void)state;
  size_t mistakes = 0;
  for (const float_type* type = types; type < types + XGR_COUNT_OF(types); type++) {
    trial self = {"resize",
                  {XGR_TAG_StaticResizeBilinear2D, .size_height = 1, .size_width = 1},
                  type,
                  .stays_legacy = true,
                  .rank = 4};
    const double large = type->dtype == XGR_FLOAT16 ? 0x1p15 : 0x1p100;
    self.wanted = (double[]){NAN, NAN, large, 0};
    self.slack = (double[]){0, 0, 0, 0};
    add_input(&self, (xgr_shape){4, {1, 1, 2, 4}}, (double[]){NAN, 1, large, large, 1, NAN, large, -large});
    mistakes += run(&self);
  }
  assert_int_equal(mistakes, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_are_right_for_all_exponents),
      cmocka_unit_test(folds_keep_nan_and_neither_overflow_nor_stall),
      cmocka_unit_test(resizing_keeps_nan_and_does_not_overflow),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
