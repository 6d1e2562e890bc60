/* The promises of xgr/program.h and xgr/inspect.h. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/heap.h"
#include "xgr/graph.h"
#include "xgr/inspect.h"

static xgr_error error;

static void ports_give_types_bounds_and_layouts(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  xgr_port_info port = {.struct_size = sizeof port};
  EXPECT_OK(xgr_method_output_info(model.method, 0, &port, &error));
  assert_true(port.kind == XGR_PORT_TENSOR && port.dtype == XGR_FLOAT32 && port.rank == 2);
  assert_true(port.min_dims[0] == 0 && port.max_dims[0] == 8 && port.max_dims[1] == 3);
  EXPECT_REFUSAL(xgr_method_input_info(model.method, 1, &port, &error), XGR_INVALID_ARGUMENT, "no input 1; it has 1");
  xgr_unload(&model);

  model = xgr_load_fixture("channels_last_image", NULL, NULL);
  EXPECT_OK(xgr_method_input_info(model.method, 0, &port, &error));
  assert_memory_equal(port.min_dims, ((const int64_t[]){2, 3, 5, 7}), 4 * sizeof(int64_t));
  assert_memory_equal(port.dim_order, ((const uint8_t[]){0, 2, 3, 1}), 4);
  xgr_unload(&model);
}

static void what_is_missing_is_named(void** state) {
  (void)state;
  xgr_program* program = NULL;
  EXPECT_REFUSAL(xgr_fixture_load("missing_operators", NULL, &program, &error), XGR_UNSUPPORTED,
                 "lacks: aten::avg_pool2d_backward.grad_input, aten::_adaptive_avg_pool2d_backward.out");
  EXPECT_REFUSAL(xgr_fixture_load("absent", NULL, &program, &error), XGR_IO_ERROR, "absent/model.pte");
  EXPECT_REFUSAL(xgr_program_load_file(XGR_PROGRAMS_DIR "/external_weights/model.pte", NULL, &program, &error),
                 XGR_NOT_FOUND, "no .ptd file was supplied");
  assert_null(program);
  EXPECT_OK(xgr_fixture_load("several_methods", NULL, &program, &error));
  const xgr_method* method = NULL;
  EXPECT_REFUSAL(xgr_program_find_method(program, "forward", &method, &error), XGR_NOT_FOUND, "decode, encode");
  assert_null(xgr_program_method(program, xgr_program_method_count(program)));
  xgr_program_destroy(program);
}

static xgr_status load_with(const xgr_option* list, size_t count, xgr_program** out_program) {
  const xgr_program_options options = {.struct_size = sizeof options, .options = list, .option_count = count};
  return xgr_fixture_load("several_methods", &options, out_program, &error);
}

static bool uses_graph_runtime(const xgr_program* program, const char* name) {
  const xgr_method* method = NULL;
  xgr_delegate_info delegate = {.struct_size = sizeof delegate};
  xgr_step_info step = {.struct_size = sizeof step};
  EXPECT_OK(xgr_program_find_method(program, name, &method, &error));
  EXPECT_OK(xgr_method_delegate_info(method, 0, &delegate, &error));
  EXPECT_OK(xgr_method_step_info(method, 0, &step, &error));
  assert_string_equal(delegate.backend, "XnnpackBackend");
  assert_true(delegate.uses_graph_runtime == (step.runner != XGR_RUNNER_DELEGATE));
  return delegate.uses_graph_runtime;
}

static void a_delegate_that_lacks_an_output_is_refused(void** state) {
  (void)state;
  xgr_program* program = NULL;
  EXPECT_REFUSAL(xgr_fixture_load("lost_output", NULL, &program, &error), XGR_INVALID_MODEL,
                 "no node writes argument 1, which is an output. The exporter loses a pad");
}

static void an_option_for_one_method_wins(void** state) {
  (void)state;
  const xgr_option options[] = {{"use_graph_runtime", XGR_OPTION_BOOL, 1, NULL, "encode"},
                                {"use_graph_runtime", XGR_OPTION_BOOL, 0, NULL, NULL}};
  for (size_t count = 0; count <= XGR_COUNT_OF(options); count++) {
    xgr_program* program = NULL;
    EXPECT_OK(load_with(options, count, &program));
    assert_true(uses_graph_runtime(program, "encode"));
    assert_true(uses_graph_runtime(program, "decode") == (count < 2));
    xgr_program_destroy(program);
  }
}

static void a_bad_option_fails_the_load(void** state) {
  (void)state;
  xgr_program* program = NULL;
  EXPECT_REFUSAL(load_with(&(xgr_option){.key = "speed", .type = XGR_OPTION_BOOL}, 1, &program), XGR_NOT_FOUND,
                 "speed");
  EXPECT_REFUSAL(load_with(&(xgr_option){.key = "use_graph_runtime", .type = XGR_OPTION_INT}, 1, &program),
                 XGR_INVALID_ARGUMENT, "use_graph_runtime");
  EXPECT_REFUSAL(load_with(&(xgr_option){"use_graph_runtime", XGR_OPTION_BOOL, 0, NULL, "train"}, 1, &program),
                 XGR_NOT_FOUND, "'train'");
  EXPECT_REFUSAL(load_with(&(xgr_option){0}, 1, &program), XGR_INVALID_ARGUMENT, "NULL");
}

static void an_instance_keeps_its_program_alive(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  xgr_loaded model = xgr_load_fixture(
      "external_weights",
      &(xgr_program_options){.struct_size = sizeof(xgr_program_options), .allocator = xgr_test_allocator(&heap)}, NULL);
  xgr_program_destroy(model.program);
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
  model.program = NULL;
  xgr_unload(&model);
  assert_int_equal(heap.live_blocks, 0);
}

static void a_refused_call_leaves_the_instance_usable(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  xgr_loaded other = xgr_load_fixture("dynamic_batch", NULL, NULL);
  EXPECT_REFUSAL(xgr_instance_run(model.instance, other.method, model.call.inputs, 1, &error), XGR_INVALID_ARGUMENT,
                 "another program");
  xgr_tensor input = model.call.inputs[0];
  input.dims = (const int64_t[]){12, 2};
  EXPECT_REFUSAL(xgr_instance_run(model.instance, model.method, &input, 1, &error), XGR_INVALID_ARGUMENT, "[12,2]");
  EXPECT_REFUSAL(xgr_instance_output(model.instance, model.method, 0, &input, &error), XGR_INVALID_ARGUMENT, "run");
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
  xgr_unload(&other);
  xgr_unload(&model);
}

static void outputs_go_into_the_callers_buffers(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  float result[4 * 3];
  xgr_buffer buffer = {result, sizeof result - 1, NULL};
  assert_int_equal(xgr_instance_run_into(model.instance, model.method, model.call.inputs, 1, &buffer, 1, NULL),
                   XGR_INVALID_ARGUMENT);
  buffer.size++;
  EXPECT_OK(xgr_instance_run_into(model.instance, model.method, model.call.inputs, 1, &buffer, 1, &error));
  xgr_expect_tensor(&(xgr_tensor){XGR_FLOAT32, 2, (const int64_t[]){4, 3}, NULL, result, sizeof result},
                    &model.call.outputs[0]);
  xgr_unload(&model);
}

static void an_output_in_another_layout_may_be_the_next_input(void** state) {
  (void)state;
  xgr_region region = {0};
  const xgr_bytes identity = xgr_pte_from_json(
      "{execution_plan: [{name: \"forward\", inputs: [0], outputs: [0], values: [{val_type: Tensor,"
      " val: {scalar_type: FLOAT, sizes: [2, 3], dim_order: [0, 1]}}]}]}",
      &region);
  const xgr_tensor rows = {XGR_FLOAT32, 2, (int64_t[]){2, 3}, NULL, (float[]){1, 2, 3, 4, 5, 6}, 6 * sizeof(float)};
  float columns[6];
  const xgr_buffer buffer = {columns, sizeof columns, (uint8_t[]){1, 0}};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_tensor output;
  EXPECT_OK(xgr_program_load_memory(identity.data, identity.size, NULL, &program, &error));
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  const xgr_method* method = xgr_program_method(program, 0);
  EXPECT_OK(xgr_instance_run_into(instance, method, &rows, 1, &buffer, 1, &error));
  EXPECT_OK(xgr_instance_output(instance, method, 0, &output, &error));
  EXPECT_OK(xgr_instance_run(instance, method, &output, 1, &error));
  EXPECT_OK(xgr_instance_output(instance, method, 0, &output, &error));
  xgr_expect_tensor(&output, &rows);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
}

static void measuring_foretells_the_memory_of_a_run(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  xgr_tensor shape_only = model.call.inputs[0];
  shape_only.data = NULL;
  xgr_memory_info measured = {.struct_size = sizeof measured};
  xgr_memory_info used = {.struct_size = sizeof used};
  EXPECT_OK(xgr_instance_measure(model.instance, model.method, &shape_only, 1, &measured, &error));
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
  EXPECT_OK(xgr_instance_memory(model.instance, model.method, &used, &error));
  assert_int_equal(measured.arena_size, used.arena_size);
  assert_in_range(used.arena_lower_bound, sizeof(float[4][10]), used.arena_size);
  assert_true(used.packed_weights_size >= sizeof(float[6][10]) + sizeof(float[10][3]));
  xgr_unload(&model);
}

static void a_graph_is_taken_over_even_on_failure(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  const xgr_allocator allocator = xgr_test_allocator(&heap);
  xgr_graph* graph = NULL;
  EXPECT_OK(xgr_graph_create(&allocator, &graph, &error));
  EXPECT_REFUSAL(xgr_program_from_graph(graph, NULL, NULL, &error), XGR_INVALID_ARGUMENT, "NULL");
  assert_int_equal(heap.live_blocks, 0);
}

static void null_arguments_get_a_status(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  const xgr_method* method = NULL;
  xgr_tensor tensor;
  xgr_port_info port = {.struct_size = sizeof port};
  const xgr_status statuses[] = {
      xgr_program_load_file(NULL, NULL, &program, NULL),
      xgr_program_load_file("model.pte", NULL, NULL, NULL),
      xgr_program_load_memory(NULL, 8, NULL, &program, NULL),
      xgr_program_from_graph(NULL, NULL, &program, NULL),
      xgr_program_find_method(NULL, "forward", &method, NULL),
      xgr_program_find_method(model.program, NULL, &method, NULL),
      xgr_program_find_method(model.program, "forward", NULL, NULL),
      xgr_method_input_info(NULL, 0, &port, NULL),
      xgr_method_output_info(model.method, 0, NULL, NULL),
      xgr_method_step_info(model.method, 0, NULL, NULL),
      xgr_method_delegate_info(NULL, 0, NULL, NULL),
      xgr_instance_create(NULL, NULL, &instance, NULL),
      xgr_instance_create(model.program, NULL, NULL, NULL),
      xgr_instance_run(NULL, model.method, model.call.inputs, 1, NULL),
      xgr_instance_run(model.instance, NULL, model.call.inputs, 1, NULL),
      xgr_instance_run(model.instance, model.method, NULL, 1, NULL),
      xgr_instance_run_into(model.instance, model.method, model.call.inputs, 1, NULL, 1, NULL),
      xgr_instance_output(NULL, model.method, 0, &tensor, NULL),
      xgr_instance_output(model.instance, model.method, 0, NULL, NULL),
      xgr_instance_measure(model.instance, model.method, model.call.inputs, 1, NULL, NULL),
      xgr_instance_memory(model.instance, model.method, NULL, NULL),
  };
  for (size_t i = 0; i < XGR_COUNT_OF(statuses); i++) {
    assert_int_equal(statuses[i], XGR_INVALID_ARGUMENT);
  }
  assert_int_equal(xgr_program_method_count(NULL) + xgr_method_input_count(NULL) + xgr_method_step_count(NULL), 0);
  xgr_unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ports_give_types_bounds_and_layouts),
      cmocka_unit_test(what_is_missing_is_named),
      cmocka_unit_test(a_delegate_that_lacks_an_output_is_refused),
      cmocka_unit_test(an_option_for_one_method_wins),
      cmocka_unit_test(a_bad_option_fails_the_load),
      cmocka_unit_test(an_instance_keeps_its_program_alive),
      cmocka_unit_test(a_refused_call_leaves_the_instance_usable),
      cmocka_unit_test(outputs_go_into_the_callers_buffers),
      cmocka_unit_test(an_output_in_another_layout_may_be_the_next_input),
      cmocka_unit_test(measuring_foretells_the_memory_of_a_run),
      cmocka_unit_test(a_graph_is_taken_over_even_on_failure),
      cmocka_unit_test(null_arguments_get_a_status),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
