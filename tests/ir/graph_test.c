#include <math.h>

#include "ir/shapes.h"
#include "support/graphs.h"

static const xgr_type float32 = {XGR_FLOAT32, NULL};

/* transpose(clamp(x + y)), where x is [n,4] and y is [n,1]. */
static xgr_graph* build(void) {
  xgr_graph* graph = NULL;
  xgr_error error;
  xgr_value_id ids[4];
  xgr_expect_ok(xgr_graph_create(NULL, &graph, &error), &error);
  xgr_expect_ok(xgr_graph_add_input(graph, float32, (xgr_dim[]){{1, 8, "n"}, {4, 4, NULL}}, 2, &ids[0], &error),
                &error);
  xgr_expect_ok(xgr_graph_add_input(graph, float32, (xgr_dim[]){{1, -1, "n"}, {1, 1, NULL}}, 2, &ids[1], &error),
                &error);
  const xgr_node_options clamped = {.struct_size = sizeof clamped,
                                    .attributes = &(xgr_attribute){"max", NULL, (double[]){1.5}, 1},
                                    .attribute_count = 1};
  xgr_expect_ok(xgr_graph_add_node(graph, "add", ids, 2, &clamped, &ids[2], 1, &error), &error);
  const xgr_node_options swapped = {.struct_size = sizeof swapped,
                                    .attributes = &(xgr_attribute){"axes", (int64_t[]){1, 0}, NULL, 2},
                                    .attribute_count = 1};
  xgr_expect_ok(xgr_graph_add_node(graph, "transpose", &ids[2], 1, &swapped, &ids[3], 1, &error), &error);
  xgr_expect_ok(xgr_graph_add_output(graph, ids[3], &error), &error);
  return graph;
}

static void expect_built_text(const xgr_graph* graph) {
  xgr_test_text text;
  xgr_graph_print(graph, xgr_test_writer(&text));
  assert_string_equal(text.text,
                      "%0: float32[?,4] = input 0 [1..8,4] dim0=n\n"
                      "%1: float32[?,1] = input 1 [1..,1] dim0=n\n"
                      "%2: float32[?,4] = add(%0, %1) max=1.5\n"
                      "%3: float32[4,?] = transpose(%2) axes=[1,0]\n"
                      "return %3\n");
}

static void a_graph_prints_its_types_bounds_and_attributes(void** state) {
  (void)state;
  xgr_graph* graph = build();
  expect_built_text(graph);
  xgr_graph_destroy(graph);
}

static void a_refused_node_is_named_and_leaves_the_graph_as_it_was(void** state) {
  (void)state;
  xgr_graph* graph = build();
  xgr_error error;
  xgr_value_id out = 0;
  const xgr_node_options misspelt = {.struct_size = sizeof misspelt,
                                     .attributes = &(xgr_attribute){"axis", (int64_t[]){1}, NULL, 1},
                                     .attribute_count = 1};
  xgr_expect_refusal(xgr_graph_add_node(graph, "addd", NULL, 0, NULL, &out, 1, &error), &error, XGR_NOT_FOUND,
                     "\"addd\"");
  xgr_expect_refusal(xgr_graph_add_node(graph, "add", (xgr_value_id[]){0}, 1, NULL, &out, 1, &error), &error,
                     XGR_INVALID_ARGUMENT, "not 1");
  xgr_expect_refusal(xgr_graph_add_node(graph, "add", (xgr_value_id[]){0, 4}, 2, NULL, &out, 1, &error), &error,
                     XGR_INVALID_ARGUMENT, "value 4");
  xgr_expect_refusal(xgr_graph_add_node(graph, "concat", (xgr_value_id[]){0, 1}, 2, NULL, &out, 1, &error), &error,
                     XGR_INVALID_ARGUMENT, "[?,1]");
  xgr_expect_refusal(xgr_graph_add_node(graph, "transpose", (xgr_value_id[]){0}, 1, &misspelt, &out, 1, &error), &error,
                     XGR_INVALID_ARGUMENT, "\"axis\"");
  xgr_expect_refusal(xgr_graph_add_output(graph, 4, &error), &error, XGR_INVALID_ARGUMENT, "value 4");
  expect_built_text(graph);
  xgr_graph_destroy(graph);
}

#define REFUSES(call, message) xgr_expect_refusal(call, &error, XGR_INVALID_ARGUMENT, message)

static void bad_arguments_of_the_builder_are_refused(void** state) {
  (void)state;
  xgr_graph* graph = build();
  xgr_error error;
  xgr_value_id out = 0;
  REFUSES(xgr_graph_create(NULL, NULL, &error), "out_graph");
  REFUSES(xgr_graph_add_input(graph, float32, NULL, 1, &out, &error), "NULL");
  REFUSES(xgr_graph_add_input(graph, (xgr_type){(xgr_dtype)99, NULL}, NULL, 0, &out, &error), "99");
  REFUSES(xgr_graph_add_input(graph, float32, &(xgr_dim){5, 2, NULL}, 1, &out, &error), "from 5 to 2");
  REFUSES(xgr_graph_add_constant(graph, NULL, NULL, false, &out, &error), "NULL");
  REFUSES(xgr_graph_add_node(graph, "add", NULL, 2, NULL, &out, 1, &error), "NULL");
  REFUSES(xgr_graph_add_output(NULL, 0, &error), "NULL");
  xgr_tensor transposed = xgr_test_tensor(XGR_FLOAT32, SHAPE(2, 3), (float[6]){0});
  transposed.dim_order = (const uint8_t[]){1, 0};
  REFUSES(xgr_graph_add_constant(graph, &transposed, NULL, false, &out, &error), "contiguous");
  xgr_attribute attribute = {"axes", NULL, NULL, 2};
  const xgr_node_options options = {.struct_size = sizeof options, .attributes = &attribute, .attribute_count = 1};
  REFUSES(xgr_graph_add_node(graph, "transpose", (xgr_value_id[]){0}, 1, &options, &out, 1, &error), "\"axes\" takes");
  attribute = (xgr_attribute){"max", NULL, (double[]){NAN, 2}, 2};
  REFUSES(xgr_graph_add_node(graph, "add", (xgr_value_id[]){0, 1}, 2, &options, &out, 1, &error), "one number");
  attribute.count = 1;
  REFUSES(xgr_graph_add_node(graph, "add", (xgr_value_id[]){0, 1}, 2, &options, &out, 1, &error), "NaN");
  expect_built_text(graph);
  xgr_graph_destroy(graph);
}

static void a_constant_must_have_its_bytes_and_is_copied_unless_borrowed(void** state) {
  (void)state;
  xgr_graph* graph = build();
  xgr_error error;
  static _Alignas(64) float data[8];
  xgr_tensor tensor = xgr_test_tensor(XGR_FLOAT32, SHAPE(2, 3), data);
  xgr_value_id copied = 0;
  xgr_value_id borrowed = 0;
  xgr_expect_ok(xgr_graph_add_constant(graph, &tensor, NULL, false, &copied, &error), &error);
  xgr_expect_ok(xgr_graph_add_constant(graph, &tensor, NULL, true, &borrowed, &error), &error);
  assert_ptr_not_equal(xgr_graph_array(graph, copied)->data, data);
  assert_ptr_equal(xgr_graph_array(graph, borrowed)->data, data);
  tensor.size--;
  xgr_expect_refusal(xgr_graph_add_constant(graph, &tensor, NULL, true, &copied, &error), &error, XGR_INVALID_ARGUMENT,
                     "needs 24 bytes, but has 23");
  xgr_graph_destroy(graph);
}

static void input_dims_are_held_to_their_bounds_and_their_names(void** state) {
  (void)state;
  xgr_graph* graph = build();
  xgr_error error;
  int64_t symbols[1];
  xgr_expect_refusal(xgr_bind_input_shape(graph, 0, SHAPE(9, 4), symbols, &error), &error, XGR_INVALID_ARGUMENT,
                     "[1..8,4]");
  xgr_expect_refusal(xgr_bind_input_shape(graph, 0, SHAPE(0, 4), symbols, &error), &error, XGR_INVALID_ARGUMENT,
                     "dim 0");
  xgr_expect_refusal(xgr_bind_input_shape(graph, 0, SHAPE(4), symbols, &error), &error, XGR_INVALID_ARGUMENT, "rank 2");
  xgr_expect_ok(xgr_bind_input_shape(graph, 0, SHAPE(8, 4), symbols, &error), &error);
  xgr_expect_refusal(xgr_bind_input_shape(graph, 1, SHAPE(1, 1), symbols, &error), &error, XGR_INVALID_ARGUMENT,
                     "\"n\", which is already 8");
  xgr_expect_ok(xgr_bind_input_shape(graph, 0, SHAPE(1, 4), symbols, &error), &error);
  xgr_expect_ok(xgr_bind_input_shape(graph, 1, SHAPE(1, 1), symbols, &error), &error);
  xgr_shape output;
  xgr_expect_ok(xgr_graph_infer_shapes(graph, (xgr_shape[]){*SHAPE(7, 4), *SHAPE(7, 1)}, &output, &error), &error);
  assert_string_equal(xgr_shape_text(&output).text, "[4,7]");
  xgr_graph_destroy(graph);
}

static void the_verifier_finds_wrong_order_types_and_shapes(void** state) {
  (void)state;
  xgr_graph* graph = build();
  xgr_error error;
  xgr_expect_ok(xgr_graph_verify(graph, &error), &error);
  graph->nodes.items[0].inputs[1] = 3;
  xgr_expect_refusal(xgr_graph_verify(graph, &error), &error, XGR_INVALID_MODEL, "value 3 before it is defined");
  graph->nodes.items[0].inputs[1] = 1;
  graph->values.items[3].array.dtype = XGR_INT8;
  xgr_expect_refusal(xgr_graph_verify(graph, &error), &error, XGR_INVALID_ARGUMENT, "is int8, but must be float32");
  graph->values.items[3].array.dtype = XGR_FLOAT32;
  graph->values.items[3].array.shape.dims[0] = 5;
  xgr_expect_refusal(xgr_graph_verify(graph, &error), &error, XGR_INVALID_ARGUMENT, "[5,?]");
  xgr_graph_destroy(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_graph_prints_its_types_bounds_and_attributes),
      cmocka_unit_test(a_refused_node_is_named_and_leaves_the_graph_as_it_was),
      cmocka_unit_test(bad_arguments_of_the_builder_are_refused),
      cmocka_unit_test(a_constant_must_have_its_bytes_and_is_copied_unless_borrowed),
      cmocka_unit_test(input_dims_are_held_to_their_bounds_and_their_names),
      cmocka_unit_test(the_verifier_finds_wrong_order_types_and_shapes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
