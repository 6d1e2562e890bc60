/* The options that choose among kernels. */
#include <math.h>
#include <string.h>

#include "support/graphs.h"
#include "xgr/graph.h"
#include "xgr/inspect.h"

static xgr_error error;

enum { SIDE = 26, CHANNELS = 64 };

/* A 3x3 convolution that is large enough for Winograd's method. */
static xgr_graph* convolution(void) {
  static const float weights[CHANNELS * 3 * 3 * CHANNELS];
  const xgr_dim dims[] = {{1, 1, NULL}, {SIDE, SIDE, NULL}, {SIDE, SIDE, NULL}, {CHANNELS, CHANNELS, NULL}};
  const xgr_tensor filter = xgr_test_tensor(XGR_FLOAT32, SHAPE(CHANNELS, 3, 3, CHANNELS), weights);
  xgr_graph* graph = NULL;
  xgr_value_id values[3];
  EXPECT_OK(xgr_graph_create(NULL, &graph, &error));
  EXPECT_OK(xgr_graph_add_input(graph, (xgr_type){XGR_FLOAT32, NULL}, dims, 4, &values[0], &error));
  EXPECT_OK(xgr_graph_add_constant(graph, &filter, NULL, true, &values[1], &error));
  EXPECT_OK(xgr_graph_add_node(graph, "conv", values, 2, NULL, &values[2], 1, &error));
  EXPECT_OK(xgr_graph_add_output(graph, values[2], &error));
  return graph;
}

static void expect_kernel(bool use_winograd, const char* kernel) {
  const xgr_option list[] = {{.key = "force_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 1},
                             {.key = "use_winograd", .type = XGR_OPTION_BOOL, .number = use_winograd}};
  const xgr_program_options options = {.struct_size = sizeof options, .options = list, .option_count = 2};
  xgr_program* program = NULL;
  xgr_step_info step = {.struct_size = sizeof step};
  EXPECT_OK(xgr_program_from_graph(convolution(), &options, &program, &error));
  EXPECT_OK(xgr_method_step_info(xgr_program_method(program, 0), 0, &step, &error));
  assert_string_equal(step.kernel, kernel);
  xgr_program_destroy(program);
}

static void use_winograd_chooses_between_the_two_convolutions(void** state) {
  (void)state;
  expect_kernel(true, "winograd_f32");
  expect_kernel(false, "direct_f32");
}

/* A copy, which a rewrite drops, and two functions, which fuse. */
static size_t step_count(const char* optimize) {
  static const char* const ops[] = {"copy", "exp", "sqrt"};
  xgr_graph* graph = NULL;
  xgr_value_id values[4];
  EXPECT_OK(xgr_graph_create(NULL, &graph, &error));
  EXPECT_OK(xgr_graph_add_input(graph, (xgr_type){XGR_FLOAT32, NULL}, &(xgr_dim){8, 8, NULL}, 1, values, &error));
  for (size_t i = 0; i < XGR_COUNT_OF(ops); i++) {
    EXPECT_OK(xgr_graph_add_node(graph, ops[i], &values[i], 1, NULL, &values[i + 1], 1, &error));
  }
  EXPECT_OK(xgr_graph_add_output(graph, values[3], &error));
  xgr_option option;
  EXPECT_OK(xgr_option_parse("optimize", optimize, &option, &error));
  const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = 1};
  xgr_program* program = NULL;
  EXPECT_OK(xgr_program_from_graph(graph, &options, &program, &error));
  const size_t count = xgr_method_step_count(xgr_program_method(program, 0));
  xgr_program_destroy(program);
  return count;
}

static void without_optimize_each_operator_is_a_step(void** state) {
  (void)state;
  assert_int_equal(step_count("true"), 1);
  assert_int_equal(step_count("false"), 3);
}

static size_t count_steps_of(const xgr_method* method, const char* kernel) {
  size_t count = 0;
  for (size_t i = 0; i < xgr_method_step_count(method); i++) {
    xgr_step_info step = {.struct_size = sizeof step};
    EXPECT_OK(xgr_method_step_info(method, i, &step, &error));
    count += strcmp(step.kernel, kernel) == 0;
  }
  return count;
}

/* The fixture has a layer of 4 bits, and one of 8. PyTorch's answer is that of floats, of about unit size. */
static void quantize_inputs_multiplies_four_bit_weights_by_bytes(void** state) {
  (void)state;
  for (int is_on = 0; is_on < 2; is_on++) {
    const xgr_option list[] = {{.key = "force_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 1},
                               {.key = "quantize_inputs", .type = XGR_OPTION_BOOL, .number = is_on}};
    const xgr_program_options options = {.struct_size = sizeof options, .options = list, .option_count = 2};
    xgr_loaded model = xgr_load_fixture("mlx_quantized", &options, NULL);
    assert_int_equal(count_steps_of(model.method, "gemm_int4"), is_on);
    xgr_tensor got;
    EXPECT_OK(xgr_instance_run(model.instance, model.method, model.call.inputs, model.call.input_count, &error));
    EXPECT_OK(xgr_instance_output(model.instance, model.method, 0, &got, &error));
    assert_int_equal(got.size, model.call.outputs[0].size);
    for (size_t i = 0; i < got.size / sizeof(float); i++) {
      const float difference = ((const float*)got.data)[i] - ((const float*)model.call.outputs[0].data)[i];
      assert_true(fabsf(difference) < (is_on ? 1.0F / 128 : 1e-5F));
    }
    xgr_unload(&model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(use_winograd_chooses_between_the_two_convolutions),
                                     cmocka_unit_test(without_optimize_each_operator_is_a_step),
                                     cmocka_unit_test(quantize_inputs_multiplies_four_bit_weights_by_bytes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
