/* The options that choose among kernels. */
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

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(use_winograd_chooses_between_the_two_convolutions),
                                     cmocka_unit_test(without_optimize_each_operator_is_a_step)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
