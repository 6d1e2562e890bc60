/* One past each limit on a graph is refused, and a small graph cannot make loading take much memory. */
#include <stdio.h>
#include <stdlib.h>

#include "support/graphs.h"
#include "support/heap.h"

static xgr_error error;

static xgr_graph* start(xgr_test_heap* heap, xgr_value_id* out_input) {
  const xgr_allocator allocator = xgr_test_allocator(heap);
  xgr_graph* graph = NULL;
  EXPECT_OK(xgr_graph_create(&allocator, &graph, &error));
  EXPECT_OK(xgr_graph_add_input(graph, (xgr_type){XGR_FLOAT32, NULL}, &(xgr_dim){1, 1, NULL}, 1, out_input, &error));
  return graph;
}

static void nodes_are_counted(void** state) {
  (void)state;
  xgr_test_heap heap = {.limit = (size_t)3 << 30};
  xgr_value_id value = 0;
  xgr_graph* graph = start(&heap, &value);
  for (size_t i = 0; i < XGR_MAX_NODES; i++) {
    EXPECT_OK(xgr_graph_add_node(graph, "abs", &(xgr_value_id){value}, 1, NULL, &value, 1, &error));
  }
  EXPECT_REFUSAL(xgr_graph_add_node(graph, "abs", &(xgr_value_id){value}, 1, NULL, &value, 1, &error),
                 XGR_LIMIT_EXCEEDED, "more nodes than the limit");
  xgr_graph_destroy(graph);
}

static void values_are_counted(void** state) {
  (void)state;
  xgr_test_heap heap = {.limit = 8 << 20};
  xgr_value_id value = 0;
  xgr_graph* graph = start(&heap, &value);
  graph->values.count = XGR_MAX_VALUES; /* That many real ones would take gigabytes. */
  EXPECT_REFUSAL(xgr_graph_add_input(graph, (xgr_type){XGR_FLOAT32, NULL}, NULL, 0, &value, &error), XGR_LIMIT_EXCEEDED,
                 "more values than the limit");
  graph->values.count = 1;
  xgr_graph_destroy(graph);
}

static void ranks_sizes_operands_and_names_are_counted(void** state) {
  (void)state;
  xgr_test_heap heap = {.limit = 8 << 20};
  xgr_value_id value = 0;
  xgr_graph* graph = start(&heap, &value);
  const xgr_type bytes = {XGR_UINT8, NULL};
  xgr_dim dims[XGR_MAX_RANK + 1] = {{1 << 18, 1 << 18, NULL}, {1 << 18, 1 << 18, NULL}};
  EXPECT_OK(xgr_graph_add_input(graph, bytes, dims, 2, &value, &error));
  dims[1].min = dims[1].max = (1 << 18) + 1;
  EXPECT_REFUSAL(xgr_graph_add_input(graph, bytes, dims, 2, &value, &error), XGR_LIMIT_EXCEEDED, "limit");
  EXPECT_REFUSAL(xgr_graph_add_input(graph, bytes, dims, XGR_MAX_RANK + 1, &value, &error), XGR_LIMIT_EXCEEDED,
                 "rank 17");

  static const xgr_value_id operands[XGR_MAX_NODE_ARITY + 1];
  EXPECT_OK(xgr_graph_add_node(graph, "concat", operands, XGR_MAX_NODE_ARITY, NULL, &value, 1, &error));
  EXPECT_REFUSAL(xgr_graph_add_node(graph, "concat", operands, XGR_MAX_NODE_ARITY + 1, NULL, &value, 1, &error),
                 XGR_LIMIT_EXCEEDED, "65535");

  for (unsigned i = 0; i <= XGR_MAX_DIM_NAMES; i++) {
    char name[16];
    snprintf(name, sizeof name, "%u", i);
    assert_int_equal(xgr_graph_add_input(graph, bytes, &(xgr_dim){0, 1, name}, 1, &value, &error),
                     i < XGR_MAX_DIM_NAMES ? XGR_OK : XGR_LIMIT_EXCEEDED);
  }
  xgr_graph_destroy(graph);
}

/* Each concat is only twice its input, and the last has 16 GiB. */
static void constants_that_keep_doubling_are_left_to_the_run(void** state) {
  (void)state;
  xgr_test_heap heap = {.limit = 256 << 20};
  xgr_value_id value = 0;
  xgr_graph* graph = start(&heap, &value);
  const float ones[4] = {1, 1, 1, 1};
  const xgr_tensor row = xgr_test_tensor(XGR_FLOAT32, SHAPE(1, 4), ones);
  EXPECT_OK(xgr_graph_add_constant(graph, &row, NULL, false, &value, &error));
  for (int i = 0; i < 30; i++) {
    EXPECT_OK(xgr_graph_add_node(graph, "concat", (xgr_value_id[]){value, value}, 2, NULL, &value, 1, &error));
  }
  EXPECT_OK(xgr_graph_add_output(graph, value, &error));
  const xgr_program_options options = {.struct_size = sizeof options, .allocator = xgr_test_allocator(&heap)};
  xgr_program* program = NULL;
  EXPECT_OK(xgr_program_from_graph(graph, &options, &program, &error));
  xgr_program_destroy(program);
  assert_false(heap.did_fail);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(nodes_are_counted),
      cmocka_unit_test(values_are_counted),
      cmocka_unit_test(ranks_sizes_operands_and_names_are_counted),
      cmocka_unit_test(constants_that_keep_doubling_are_left_to_the_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
