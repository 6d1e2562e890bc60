/* The state of MLX payloads in whole programs, on both paths. In a build without the bridge, both are the graph
 * runtime. */
#include <stdio.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "xgr/inspect.h"

static xgr_error error;

static xgr_program_options on_path(xgr_option* options, size_t count, bool use_graph_runtime) {
  options[0] = (xgr_option){.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = use_graph_runtime};
  return (xgr_program_options){.struct_size = sizeof(xgr_program_options), .options = options, .option_count = count};
}

/* `option` may be NULL. */
static xgr_loaded load(const char* fixture, bool use_graph_runtime, const xgr_option* option) {
  xgr_option options[2] = {[1] = option != NULL ? *option : (xgr_option){0}};
  const xgr_program_options all = on_path(options, 1 + (option != NULL), use_graph_runtime);
  const xgr_loaded model = xgr_load_fixture(fixture, &all, NULL);
  xgr_delegate_info info = {.struct_size = sizeof info};
  EXPECT_OK(xgr_method_delegate_info(model.method, 0, &info, &error));
  assert_int_equal(info.uses_graph_runtime, use_graph_runtime || !XGR_HAVE_MLX);
  return model;
}

static void run_calls(xgr_loaded* model, const char* fixture, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++) {
    const xgr_fixture_call call = xgr_fixture_read_call(fixture, i, &model->region);
    EXPECT_OK(xgr_fixture_run(model->program, model->instance, &call, &error));
  }
}

static void state_saved_on_either_path_is_restored_on_either_and_can_be_reset(void** state) {
  (void)state;
  static const char* const fixtures[] = {"mlx_cache", "mlx_off_graph_cache"};
  for (size_t i = 0; i < 8; i++) {
    const char* fixture = fixtures[i / 4];
    xgr_loaded first = load(fixture, i % 2 == 0, NULL);
    xgr_loaded second = load(fixture, i / 2 % 2 == 0, NULL);
    run_calls(&first, fixture, 0, 2);
    const xgr_bytes saved = xgr_saved_state(first.instance, &first.region);
    run_calls(&first, fixture, 2, 4);
    EXPECT_OK(xgr_instance_reset_state(first.instance, &error));
    run_calls(&first, fixture, 0, 4);
    run_calls(&second, fixture, 0, 4);
    EXPECT_OK(xgr_instance_reset_state(second.instance, &error));
    run_calls(&second, fixture, 0, 1);
    EXPECT_OK(xgr_instance_restore_state(second.instance, saved.data, saved.size, &error));
    run_calls(&second, fixture, 2, 4);
    xgr_unload(&first);
    xgr_unload(&second);
  }
}

static void measuring_trimming_and_other_instances_leave_the_state_alone(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    const xgr_option option = {.key = "clear_cache_interval", .type = XGR_OPTION_INT, .number = 2};
    xgr_loaded model = load("mlx_cache", on, &option);
    xgr_loaded other = model;
    other.region = (xgr_region){0};
    EXPECT_OK(xgr_instance_create(model.program, NULL, &other.instance, &error));
    const xgr_fixture_call last = xgr_fixture_read_call("mlx_cache", 3, &model.region);
    for (size_t i = 0; i < 4; i++) {
      xgr_memory_info memory = {.struct_size = sizeof memory};
      EXPECT_OK(xgr_instance_measure(model.instance, model.method, last.inputs, last.input_count, &memory, &error));
      EXPECT_OK(xgr_instance_trim(model.instance, &error));
      run_calls(&model, "mlx_cache", i, i + 1);
      EXPECT_OK(xgr_instance_reset_state(other.instance, &error));
      run_calls(&other, "mlx_cache", 0, 4 - i);
    }
    xgr_instance_destroy(other.instance);
    xgr_region_free(&other.region);
    xgr_unload(&model);
  }
}

static void tokens_past_the_cache_are_refused_and_change_nothing(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    const xgr_option option = {.key = "mlx_cache_length", .type = XGR_OPTION_INT, .number = 7};
    xgr_loaded model = load("mlx_off_graph_cache", on, &option);
    run_calls(&model, "mlx_off_graph_cache", 0, 3);
    const xgr_fixture_call late = xgr_fixture_read_call("mlx_off_graph_cache", 5, &model.region);
    EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &late, &error), XGR_INVALID_ARGUMENT, "7");
    assert_false(xgr_instance_state_is_partial(model.instance));
    run_calls(&model, "mlx_off_graph_cache", 3, 4);
    xgr_unload(&model);
  }
}

static void a_token_past_a_cache_of_the_models_own_is_refused(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    xgr_loaded model = load("mlx_cache", on, NULL);
    xgr_fixture_call late = xgr_fixture_read_call("mlx_cache", 1, &model.region);
    late.inputs[1].data = &(int64_t){12};
    EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &late, &error), XGR_INVALID_ARGUMENT,
                   "the cache is full: the call needs position 12");
    run_calls(&model, "mlx_cache", 0, 4);
    xgr_unload(&model);
  }
}

static void methods_that_share_a_cache_must_agree_on_its_length(void** state) {
  (void)state;
  xgr_option list[2] = {[1] = {.key = "mlx_cache_length", .type = XGR_OPTION_INT, .number = 16, .method = "step"}};
  const xgr_program_options options = on_path(list, 2, true);
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  EXPECT_OK(xgr_fixture_load("mlx_off_graph_cache", &options, &program, &error));
  EXPECT_REFUSAL(xgr_instance_create(program, NULL, &instance, &error), XGR_UNSUPPORTED, "one cache_key");
  xgr_program_destroy(program);
}

static void methods_with_other_cache_keys_have_caches_of_their_own(void** state) {
  (void)state;
  size_t sizes[2];
  for (size_t has_key = 0; has_key < 2; has_key++) {
    const xgr_option option = {.key = "cache_key", .type = XGR_OPTION_STRING, .string = "apart", .method = "step"};
    xgr_loaded model = load("mlx_off_graph_cache", true, has_key ? &option : NULL);
    xgr_memory_info memory = {.struct_size = sizeof memory};
    EXPECT_OK(xgr_instance_memory(model.instance, model.method, &memory, &error));
    sizes[has_key] = memory.state_size;
    xgr_unload(&model);
  }
  assert_int_equal(sizes[0], sizeof(float[2][2][12][4]));
  assert_int_equal(sizes[1], 2 * sizes[0]);
}

static void an_output_may_be_the_next_input(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    xgr_loaded model = load("mlx_experts", on, NULL);
    xgr_tensor outputs[2];
    for (size_t copies = 0; copies < 2; copies++) {
      xgr_tensor* output = &outputs[copies];
      EXPECT_OK(xgr_instance_run(model.instance, model.method, model.call.inputs, 1, &error));
      EXPECT_OK(xgr_instance_output(model.instance, model.method, 0, output, &error));
      output->data = copies ? xgr_region_copy(&model.region, output->data, output->size) : output->data;
      EXPECT_OK(xgr_instance_run(model.instance, model.method, output, 1, &error));
      EXPECT_OK(xgr_instance_output(model.instance, model.method, 0, output, &error));
      output->data = xgr_region_copy(&model.region, output->data, output->size);
    }
    xgr_expect_tensor(&outputs[0], &outputs[1]);
    xgr_unload(&model);
  }
}

#define JUMP(condition, target)                                                                                       \
  "{instr_args_type: JumpFalseCall, instr_args: {cond_value_index: " #condition ", destination_instruction: " #target \
  "}},"
#define MOVE(from, to) "{instr_args_type: MoveCall, instr_args: {move_from: " #from ", move_to: " #to "}},"
#define CALL(op, ...) "{instr_args_type: KernelCall, instr_args: {op_index: " #op ", args: [" #__VA_ARGS__ "]}},"
#define COUNT(result) "{instr_args_type: DelegateCall, instr_args: {args: [0, " #result "]}},"
#define INT(number) "{val_type: Int, val: {int_val: " #number "}},"
#define BOOL "{val_type: Bool, val: {}},"

/* The delegate adds its input to a buffer, and gives the sum as an int.
 * Values: 0 the input, 1 false, 2 a bool, 3 the input as an int, 4 one, 5 the output, 6 and 7 ints, and 8 a bool.
 * Operators: 0 item, 1 add, 2 equal. */
static void check_counts(const char* instructions, const int64_t (*calls)[2], size_t count) {
  xgr_region region = {0};
  const xgr_bytes payload = xgr_mlx_payload_from_json(
      "{num_input_tensors: 1, num_mutable_buffer_tensors: 1, num_values: 1, input_map: [{}], output_map: [{slot_type: "
      "1}],"
      " tensor_meta: [{scalar_type: 4, shape: []}, {scalar_type: 4, shape: []}], instruction_chains: [{instructions: ["
      "{op_type: AddNode, op: {a: {idx: 0}, b: {idx: 1}, out: {idx: 1}}},"
      "{op_type: ItemIntNode, op: {x: {idx: 1}, out: {idx: 0}}}]}]}",
      &region);
  char json[8192] = "{backend_delegate_data: [{data: [";
  for (size_t i = 0; i < payload.size; i++) {
    snprintf(json + strlen(json), sizeof json - strlen(json), "%u,", payload.data[i]);
  }
  snprintf(
      json + strlen(json), sizeof json - strlen(json),
      "]}], execution_plan: [{name: \"forward\", inputs: [0], outputs: [5], chains: [{instructions: [%s%s]}],"
      " delegates: [{id: \"MLXBackend\", processed: {}}], operators: [{name: \"aten::_local_scalar_dense\", overload: "
      "\"\"},"
      " {name: \"executorch_prim::add\", overload: \"Scalar\"}, {name: \"executorch_prim::eq\", overload: \"Scalar\"}],"
      " values: [{val_type: Tensor, val: {scalar_type: LONG, sizes: [], dim_order: []}}, %s]}]}",
      CALL(0, 0, 3) CALL(2, 3, 4, 2), instructions, BOOL BOOL INT(0) INT(1) INT(0) INT(0) INT(0) BOOL);
  const xgr_bytes file = xgr_pte_from_json(json, &region);
  for (int on = 0; on < 2; on++) {
    xgr_option option;
    const xgr_program_options options = on_path(&option, 1, on);
    xgr_program* program = NULL;
    xgr_instance* instance = NULL;
    EXPECT_OK(xgr_program_load_memory(file.data, file.size, &options, &program, &error));
    EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
    for (size_t i = 0; i < 2 * count; i++) {
      const xgr_fixture_call call = {
          .method = "forward",
          .input_count = 1,
          .inputs = {{.dtype = XGR_INT64, .data = &calls[i % count][0], .size = sizeof(int64_t)}},
          .outputs = {{.dtype = XGR_INT64, .data = &calls[i % count][1], .size = sizeof(int64_t)}}};
      EXPECT_OK(i == count ? xgr_instance_reset_state(instance, &error) : XGR_OK);
      xgr_memory_info memory = {.struct_size = sizeof memory};
      EXPECT_OK(xgr_instance_measure(instance, xgr_program_method(program, 0), call.inputs, 1, &memory, &error));
      EXPECT_OK(xgr_fixture_run(program, instance, &call, &error));
    }
    xgr_instance_destroy(instance);
    xgr_program_destroy(program);
  }
  xgr_region_free(&region);
}

/* x == 1 ? count(x) : another count(x). */
static void a_buffer_within_a_cond_changes_only_when_its_branch_runs(void** state) {
  (void)state;
  static const int64_t calls[][2] = {{1, 1}, {5, 5}, {1, 2}, {1, 3}, {4, 9}};
  check_counts(JUMP(2, 6) COUNT(6) MOVE(6, 5) JUMP(1, 8) COUNT(7) MOVE(7, 5), calls, XGR_COUNT_OF(calls));
}

/* count(x) == 1 ? 1 : x. */
static void a_delegates_result_may_choose_a_branch(void** state) {
  (void)state;
  static const int64_t calls[][2] = {{3, 3}, {-2, 1}, {4, 4}};
  check_counts(COUNT(6) CALL(2, 6, 4, 8) JUMP(8, 7) MOVE(4, 5) JUMP(1, 8) MOVE(3, 5), calls, XGR_COUNT_OF(calls));
}

/* x == 1 ? x : the sum of x turns of count(x). */
static void a_buffer_within_a_loop_within_a_cond_is_carried_through_both(void** state) {
  (void)state;
  static const int64_t calls[][2] = {{3, 3 + 6 + 9}, {1, 1}, {2, 11 + 13}};
  check_counts(JUMP(2, 5) MOVE(3, 5) JUMP(1, 11) COUNT(5) CALL(1, 5, 6, 6) CALL(1, 7, 4, 7) CALL(2, 7, 3, 8) JUMP(8, 5)
                   MOVE(6, 5),
               calls, XGR_COUNT_OF(calls));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(state_saved_on_either_path_is_restored_on_either_and_can_be_reset),
      cmocka_unit_test(measuring_trimming_and_other_instances_leave_the_state_alone),
      cmocka_unit_test(tokens_past_the_cache_are_refused_and_change_nothing),
      cmocka_unit_test(methods_with_other_cache_keys_have_caches_of_their_own),
      cmocka_unit_test(a_token_past_a_cache_of_the_models_own_is_refused),
      cmocka_unit_test(methods_that_share_a_cache_must_agree_on_its_length),
      cmocka_unit_test(a_delegates_result_may_choose_a_branch),
      cmocka_unit_test(an_output_may_be_the_next_input),
      cmocka_unit_test(a_buffer_within_a_cond_changes_only_when_its_branch_runs),
      cmocka_unit_test(a_buffer_within_a_loop_within_a_cond_is_carried_through_both)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
