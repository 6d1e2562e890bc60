#include "support/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "executor/executor.h"
#include "operators/operators.h"

enum { MOST_ATTRIBUTES = 10, NAME_SIZE = 24 };

/* Attributes. */

typedef struct attribute {
  char name[NAME_SIZE];
  bool is_real;
  size_t count;
  int64_t ints[XGR_MAX_RANK];
  double real;
} attribute;

/* Reads one, and returns the text after it. */
static const char* parse_attribute(const char* text, attribute* out) {
  const size_t length = strcspn(text, "=");
  *out = (attribute){.is_real = text[strcspn(text, ". ")] == '.'};
  assert_true(length < NAME_SIZE);
  memcpy(out->name, text, length);
  for (text += length; *text == '=' || *text == ','; text += 1 + strcspn(text + 1, ", ")) {
    out->real = strtod(text + 1, NULL);
    out->ints[out->count++] = text[1] == '?' ? XGR_FROM_INPUT : strtoll(text + 1, NULL, 10);
  }
  return text + strspn(text, " ");
}

static attribute find_attribute(const xgr_test_node* node, const char* name) {
  attribute found;
  for (const char* text = node->attributes; text != NULL && *text != '\0';) {
    text = parse_attribute(text, &found);
    if (strcmp(found.name, name) == 0) {
      return found;
    }
  }
  return (attribute){.count = 0};
}

size_t xgr_attribute_count(const xgr_reference_call* call, const char* name) {
  return find_attribute(call->node, name).count;
}

int64_t xgr_attribute_int(const xgr_reference_call* call, const char* name, size_t index, int64_t if_absent) {
  const attribute found = find_attribute(call->node, name);
  return index < found.count ? found.ints[index] : if_absent;
}

double xgr_attribute_real(const xgr_reference_call* call, const char* name, double if_absent) {
  const attribute found = find_attribute(call->node, name);
  return found.count > 0 ? found.real : if_absent;
}

void xgr_index_at(const xgr_shape* shape, int64_t position, int64_t* out_index) {
  for (uint32_t i = shape->rank; i-- > 0;) {
    out_index[i] = position % shape->dims[i];
    position /= shape->dims[i];
  }
}

int64_t xgr_position(const xgr_shape* shape, const int64_t* index, uint32_t rank) {
  int64_t position = 0;
  for (uint32_t i = 0; i < shape->rank; i++) {
    position = position * shape->dims[i] + (shape->dims[i] == 1 ? 0 : index[rank - shape->rank + i]);
  }
  return position;
}

/* Building. */

typedef struct setting {
  const char* name;
  size_t threads;
  bool hides_dims, prefers_in_tree, bars_xnnpack, is_literal;
} setting;

static const setting settings[] = {
    {"XNNPACK preferred", .threads = 1},
    {"dims unknown at load", .threads = 2, .hides_dims = true},
    {"in-tree preferred", .threads = 2, .prefers_in_tree = true},
    {"XNNPACK kept out", .threads = 2, .bars_xnnpack = true},
};

/* One node under one setting. */
typedef struct trial {
  const setting* setting;
  xgr_reference_call call;
  xgr_region region;
  xgr_operand inputs[XGR_TEST_OPERANDS];
  xgr_operand outputs[XGR_TEST_OPERANDS];
  xgr_type output_types[XGR_TEST_OPERANDS];
  size_t run_count;
  size_t run; /* Counts from 0. At `run_count` the first shapes come back. */
  uint32_t seed;
  size_t* mistakes; /* If it is not NULL, wrong numbers are only counted. */
  xgr_error error;
  xgr_graph* graph;
  xgr_weight_store* weights;
  xgr_plan* plan;
  xgr_executor_options options;
  xgr_executor* executor;
} trial;

static void start_trial(trial* self, const xgr_test_node* node, const setting* chosen) {
  *self = (trial){.setting = chosen, .call = {.node = node, .region = &self->region, .output_count = 1}, .seed = 7};
  for (size_t i = 0; i < XGR_TEST_OPERANDS; i++) {
    self->inputs[i] = xgr_operand_parse(node->inputs[i], &self->region);
    self->outputs[i] = xgr_operand_parse(node->outputs[i], &self->region);
    self->call.input_count = node->inputs[i] != NULL ? i + 1 : self->call.input_count;
    self->call.output_count = node->outputs[i] != NULL ? i + 1 : self->call.output_count;
    self->run_count =
        xgr_max_size(self->run_count, xgr_max_size(self->inputs[i].shape_count, self->inputs[i].list_count));
    if (self->inputs[i].is_bias) {
      xgr_operand_scale_bias(&self->inputs[i], &self->inputs[0], &self->inputs[1], &self->region);
    }
  }
}

static void end_trial(trial* self) {
  xgr_executor_destroy(self->executor);
  xgr_workspace_destroy(self->options.workspace);
  xgr_pool_destroy(self->options.pool);
  xgr_plan_destroy(self->plan);
  xgr_weight_store_release(self->weights);
  xgr_graph_destroy(self->graph);
  xgr_region_free(&self->region);
}

XGR_PRINTF(2) static void fail_trial(const trial* self, const char* format, ...) {
  const xgr_test_node* node = self->call.node;
  print_error("%s(", node->op);
  for (size_t i = 0; i < self->call.input_count; i++) {
    print_error("%s; ", node->inputs[i]);
  }
  print_error("%s), %s: ", node->attributes != NULL ? node->attributes : "", self->setting->name);
  va_list arguments;
  va_start(arguments, format);
  vprint_error(format, arguments);
  va_end(arguments);
  print_error("\n");
  fail();
}

static xgr_type type_of(const xgr_operand* operand) {
  return (xgr_type){operand->dtype, operand->quantization.kind != 0 ? &operand->quantization : NULL};
}

static xgr_status add_operand(trial* self, size_t index, xgr_value_id* out_value) {
  const xgr_operand* operand = &self->inputs[index];
  const xgr_type type = type_of(operand);
  if (operand->is_constant) {
    const xgr_tensor tensor = xgr_operand_fill(operand, 0, &self->seed, &self->region, &self->call.inputs[index]);
    return xgr_graph_add_constant(self->graph, &tensor, type.quantization, false, out_value, &self->error);
  }
  xgr_dim dims[XGR_MAX_RANK];
  const size_t rank = operand->shapes[0].rank;
  for (size_t i = 0; i < rank; i++) {
    dims[i] = (xgr_dim){.min = INT64_MAX};
    for (size_t run = 0; run < operand->shape_count; run++) {
      dims[i].min = self->setting->hides_dims ? 0 : xgr_min_int(dims[i].min, operand->shapes[run].dims[i]);
      dims[i].max = self->setting->hides_dims ? -1 : xgr_max_int(dims[i].max, operand->shapes[run].dims[i]);
    }
  }
  if (operand->quantization.kind != XGR_QUANTIZED_PER_ROW) {
    return xgr_graph_add_input(self->graph, type, dims, rank, out_value, &self->error);
  }
  xgr_value_id floats = 0;
  const xgr_node_options options = {.struct_size = sizeof options, .output_type = {XGR_INT8, type.quantization}};
  XGR_TRY(xgr_graph_add_input(self->graph, (xgr_type){operand->dtype, NULL}, dims, rank, &floats, &self->error));
  return xgr_graph_add_node(self->graph, "convert", &floats, 1, &options, out_value, 1, &self->error);
}

static xgr_status build(trial* self) {
  const xgr_test_node* node = self->call.node;
  XGR_TRY(xgr_graph_create(NULL, &self->graph, &self->error));
  xgr_value_id inputs[XGR_TEST_OPERANDS];
  for (size_t i = 0; i < self->call.input_count; i++) {
    inputs[i] = XGR_NO_VALUE;
    XGR_TRY(self->inputs[i].is_given ? add_operand(self, i, &inputs[i]) : XGR_OK);
  }
  attribute parsed[MOST_ATTRIBUTES];
  xgr_attribute attributes[MOST_ATTRIBUTES];
  xgr_node_options options = {
      .struct_size = sizeof options, .attributes = attributes, .output_type = type_of(&self->outputs[0])};
  for (const char* text = node->attributes; text != NULL && *text != '\0'; options.attribute_count++) {
    attribute* next = &parsed[options.attribute_count];
    text = parse_attribute(text, next);
    attributes[options.attribute_count] =
        (xgr_attribute){next->name, next->is_real ? NULL : next->ints, next->is_real ? &next->real : NULL, next->count};
  }
  xgr_value_id outputs[XGR_TEST_OPERANDS];
  XGR_TRY(xgr_graph_add_node(self->graph, node->op, inputs, self->call.input_count, &options, outputs,
                             self->call.output_count, &self->error));
  for (size_t i = 0; i < self->call.output_count; i++) {
    XGR_TRY(xgr_graph_add_output(self->graph, outputs[i], &self->error));
    const xgr_array* array = xgr_graph_array(self->graph, outputs[i]);
    self->output_types[i].dtype = array->dtype;
    if (array->quantization != NULL) {
      self->output_types[i].quantization =
          xgr_region_copy(&self->region, array->quantization, sizeof(xgr_quantization));
    }
  }
  return XGR_OK;
}

static bool every_node(void* context, size_t node) {
  (void)context;
  (void)node;
  return true;
}

static xgr_status load(trial* self) {
  const xgr_allocator allocator = {0};
  XGR_TRY(xgr_weight_store_create(allocator, false, &self->weights, &self->error));
  const xgr_plan_options options = {.weights = self->weights,
                                    .target.cpu = self->setting->bars_xnnpack ? 0 : xgr_cpu_detect(),
                                    .target.forces_products = !self->setting->bars_xnnpack,
                                    .target.prefers_in_tree = self->setting->prefers_in_tree,
                                    .target.is_literal = self->setting->is_literal,
                                    .keeps_in_tree = self->setting->bars_xnnpack ? every_node : NULL};
  xgr_graph* graph = self->graph;
  self->graph = NULL;
  XGR_TRY(xgr_plan_create(graph, &options, &self->plan, &self->error));
  XGR_TRY(xgr_workspace_create(allocator, &self->options.workspace, &self->error));
  XGR_TRY(xgr_pool_create(self->setting->threads, &self->options.pool, &self->error));
  return xgr_executor_create(self->plan, &self->options, &self->executor, &self->error);
}

static xgr_status execute(trial* self, size_t run) {
  xgr_tensor tensors[XGR_TEST_OPERANDS];
  size_t count = 0;
  for (size_t i = 0; i < self->call.input_count; i++) {
    if (self->inputs[i].is_given && !self->inputs[i].is_constant) {
      tensors[count++] = xgr_operand_fill(&self->inputs[i], run, &self->seed, &self->region, &self->call.inputs[i]);
    }
  }
  const xgr_status status = xgr_executor_run(self->executor, tensors, count, NULL, 0, &self->error);
  xgr_pool_rest(self->options.pool);
  return status;
}

/* Checking. */

/* NULL if a rewrite has removed the node. */
static const xgr_step* step_of_node(const trial* self) {
  for (uint32_t i = self->plan->step_count; i-- > 0;) {
    if (strcmp(self->plan->steps[i].node->op->name, self->call.node->op) == 0) {
      return &self->plan->steps[i];
    }
  }
  return NULL;
}

static bool runs_in_xnnpack(const trial* self) {
  const xgr_step* step = step_of_node(self);
  return step != NULL && xgr_step_runner(step) == XGR_RUNNER_XNNPACK;
}

static void check_runner(const trial* self) {
  const xgr_test_runner expected = self->setting->bars_xnnpack ? IN_TREE : self->call.node->runner;
  const bool needs_dims = expected == XNNPACK_IF_DIMS_KNOWN || expected == IN_TREE_IF_DIMS_KNOWN;
  const xgr_step* step = step_of_node(self);
  const char* kernel = self->setting->prefers_in_tree ? self->call.node->kernel : NULL;
  if (kernel != NULL && (step == NULL || strcmp(step->kernel->name, kernel) != 0)) {
    fail_trial(self, "%s does not run it", kernel);
  }
  const bool has_faster_kernel =
      step != NULL && self->setting->prefers_in_tree && step->kernel != step->node->op->plain;
  const bool only_moves = step != NULL && (step->node->op->view != NULL || step->node->op == &xgr_op_concat);
  const bool is_widened = xgr_dtype_is_half(self->inputs[0].dtype);
  if (expected == EITHER || is_widened || (needs_dims && self->setting->hides_dims) ||
      ((has_faster_kernel || (only_moves && self->setting->prefers_in_tree)) && expected != IN_TREE)) {
    return;
  }
  if (runs_in_xnnpack(self) != (expected == XNNPACK || expected == XNNPACK_IF_DIMS_KNOWN)) {
    fail_trial(self, "it went to the wrong runner, because: %s", step != NULL ? step->reason : "it was removed");
  }
}

/* In-tree kernels round about once. XNNPACK also rounds its partial sums, and its multipliers. */
static xgr_real tolerance(xgr_type type, bool in_xnnpack, xgr_real expected) {
  const xgr_real magnitude = 1 + fabsl(expected);
  if (type.quantization != NULL) {
    return type.quantization->scale * (in_xnnpack ? 1 : 0.501);
  }
  switch (type.dtype) {
    case XGR_FLOAT64:
      return 1e-13 * magnitude;
    case XGR_FLOAT32:
      return (in_xnnpack ? 1e-5 : 2e-6) * magnitude;
    case XGR_FLOAT16:
      return (in_xnnpack ? 0x1p-6 : 0x1p-11) * magnitude;
    case XGR_BFLOAT16:
      return 0x1p-7 * magnitude;
    default:
      return 0;
  }
}

static xgr_real clamp(xgr_real value, xgr_real min, xgr_real max) {
  return value < min ? min : value > max ? max : value;
}

static void check_output(const trial* self, size_t index, const xgr_reals* expected) {
  const size_t run = self->run;
  xgr_tensor output;
  xgr_shape shape;
  xgr_error error;
  assert_int_equal(xgr_executor_output(self->executor, index, &output, &error), XGR_OK);
  assert_int_equal(xgr_shape_from_dims(output.dims, output.rank, &shape, &error), XGR_OK);
  if (!xgr_shapes_equal(&shape, &expected->shape)) {
    fail_trial(self, "run %zu gave the shape %s, not %s", run, xgr_shape_text(&shape).text,
               xgr_shape_text(&expected->shape).text);
  }
  const xgr_type type = self->output_types[index];
  const xgr_real scale = type.quantization != NULL ? type.quantization->scale : 1;
  const xgr_real zero = type.quantization != NULL ? type.quantization->zero_point : 0;
  const double min = xgr_attribute_real(&self->call, "min", -INFINITY);
  const double max = xgr_attribute_real(&self->call, "max", INFINITY);
  const bool in_xnnpack = runs_in_xnnpack(self);
  for (size_t i = 0; i < (size_t)xgr_shape_count(&shape); i++) {
    const xgr_real actual = (xgr_test_element(&output, i) - zero) * scale;
    xgr_real wanted = clamp(expected->values[i], min, max);
    if (type.quantization != NULL) {
      wanted =
          clamp(wanted, (xgr_traits(type.dtype)->min - zero) * scale, (xgr_traits(type.dtype)->max - zero) * scale);
    }
    const bool is_close = isfinite(wanted) && fabsl(actual - wanted) <= tolerance(type, in_xnnpack, wanted);
    const bool is_wrong = !is_close && actual != wanted && !(isnan(actual) && isnan(wanted));
    if (self->mistakes != NULL) {
      *self->mistakes += is_wrong;
    } else if (is_wrong) {
      fail_trial(self, "in run %zu element %zu of output %zu is %.19Lg, not %.19Lg", run, i, index, actual, wanted);
    }
  }
}

static void check_outputs(trial* self, size_t run, xgr_reference* reference) {
  if (reference != NULL) {
    reference(&self->call);
  }
  for (size_t i = 0; i < self->call.output_count; i++) {
    const bool is_listed = self->outputs[i].list_count > 0;
    const xgr_reals expected =
        is_listed ? xgr_operand_listed(&self->outputs[i], run, &self->region) : self->call.outputs[i];
    assert_non_null(expected.values);
    check_output(self, i, &expected);
  }
}

static void check_run(trial* self, xgr_reference* reference) {
  const size_t run = self->run < self->run_count ? self->run : 0;
  if (execute(self, run) != XGR_OK) {
    fail_trial(self, "run %zu: %s", self->run, self->error.message);
  }
  check_outputs(self, run, reference);
}

xgr_test_outcome xgr_try_node(const xgr_test_node* node, xgr_reference* reference) {
  static const setting as_written = {"as written", .threads = 1, .is_literal = true};
  trial self;
  start_trial(&self, node, &as_written);
  xgr_test_outcome outcome = {.has_run =
                                  build(&self) == XGR_OK && load(&self) == XGR_OK && execute(&self, 0) == XGR_OK};
  if (outcome.has_run) {
    outcome.is_in_xnnpack = runs_in_xnnpack(&self);
    self.mistakes = &outcome.mistakes;
    check_outputs(&self, 0, reference);
  }
  end_trial(&self);
  return outcome;
}

void xgr_check_nodes(const xgr_test_node* nodes, size_t count, xgr_reference* reference) {
  for (size_t i = 0; i < count * XGR_COUNT_OF(settings); i++) {
    trial self;
    start_trial(&self, &nodes[i / XGR_COUNT_OF(settings)], &settings[i % XGR_COUNT_OF(settings)]);
    if (build(&self) != XGR_OK || load(&self) != XGR_OK) {
      fail_trial(&self, "%s", self.error.message);
    }
    check_runner(&self);
    for (; self.run <= self.run_count; self.run++) {
      check_run(&self, reference);
    }
    end_trial(&self);
  }
}

static void check_refusal(const xgr_bad_node* bad, const setting* chosen) {
  xgr_test_node node = {.op = bad->op, .attributes = bad->attributes};
  memcpy(node.inputs, bad->inputs, sizeof node.inputs);
  memcpy(node.outputs, bad->outputs, sizeof node.outputs);
  trial self;
  start_trial(&self, &node, chosen);
  xgr_status status = build(&self);
  if (status == XGR_OK && chosen->hides_dims) {
    status = load(&self);
    status = status != XGR_OK ? status : execute(&self, 0);
  }
  if (status == XGR_OK) {
    fail_trial(&self, "it was accepted");
  }
  if (strstr(self.error.message, bad->message) == NULL) {
    fail_trial(&self, "\"%s\" does not say \"%s\"", self.error.message, bad->message);
  }
  end_trial(&self);
}

void xgr_check_refusals(const xgr_bad_node* nodes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    check_refusal(&nodes[i], &settings[0]);
    check_refusal(&nodes[i], &settings[1]);
  }
}
