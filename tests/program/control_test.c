/* Control flow that no exporter writes: stray jumps, and the limits. exported_test.c runs cond, map and scan. */
#include <stdio.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "support/fixture.h"
#include "xgr/inspect.h"

static xgr_error error;

#define JUMP_TEXT(condition, target)                                                                                \
  "{instr_args_type: JumpFalseCall, instr_args: {cond_value_index: " condition ", destination_instruction: " target \
  "}},"
#define MOVE_TEXT(from, to) "{instr_args_type: MoveCall, instr_args: {move_from: " from ", move_to: " to "}},"
#define JUMP(condition, target) JUMP_TEXT(#condition, #target)
#define MOVE(from, to) MOVE_TEXT(#from, #to)
#define CALL(op, ...) "{instr_args_type: KernelCall, instr_args: {op_index: " #op ", args: [" #__VA_ARGS__ "]}},"
#define INT(number) "{val_type: Int, val: {int_val: " #number "}},"
#define BOOL "{val_type: Bool, val: {}},"

/* Values: 0 the input, 1 false, 2 a bool, 3 an int, 4 one, 5 the output, and then `more_values`.
 * Operators: 0 item, 1 add, 2 equal. */
static xgr_status load(const char* more_values, const char* instructions, xgr_region* region,
                       xgr_program** out_program) {
  char json[16384];
  snprintf(
      json, sizeof json,
      "{execution_plan: [{name: \"forward\", inputs: [0], outputs: [5], chains: [{instructions: [%s]}],"
      "operators: [{name: \"aten::_local_scalar_dense\", overload: \"\"},"
      "{name: \"executorch_prim::add\", overload: \"Scalar\"}, {name: \"executorch_prim::eq\", overload: \"Scalar\"}],"
      "values: [{val_type: Tensor, val: {scalar_type: LONG, sizes: [], dim_order: []}}, %s%s]}]}",
      instructions, BOOL BOOL INT(0) INT(1) INT(0), more_values);
  const xgr_bytes file = xgr_pte_from_json(json, region);
  return xgr_program_load_memory(file.data, file.size, NULL, out_program, &error);
}

#define TEST_INPUT_IS_ONE CALL(0, 0, 3) CALL(2, 3, 4, 2)

static xgr_status run(const xgr_program* program, xgr_instance* instance, int64_t input, int64_t expected) {
  const xgr_fixture_call call = {.method = "forward",
                                 .input_count = 1,
                                 .inputs = {{.dtype = XGR_INT64, .data = &input, .size = sizeof input}},
                                 .outputs = {{.dtype = XGR_INT64, .data = &expected, .size = sizeof expected}}};
  return xgr_fixture_run(program, instance, &call, &error);
}

static void jumps_that_form_no_cond_or_loop_are_refused(void** state) {
  (void)state;
  static const struct {
    const char* instructions;
    xgr_status status;
    const char* message;
  } cases[] = {
      {JUMP(2, 4) MOVE(4, 5), XGR_UNSUPPORTED, "instruction 2: it is a jump that is no part"},
      {JUMP(2, 3) MOVE(4, 5), XGR_UNSUPPORTED, "no part"},
      {JUMP(2, 99) MOVE(4, 5), XGR_UNSUPPORTED, "no part"},
      {JUMP(2, -1) MOVE(4, 5), XGR_UNSUPPORTED, "no part"},
      {JUMP(2, 5) MOVE(4, 5) JUMP(2, 6) MOVE(3, 5), XGR_UNSUPPORTED, "no part"},
      {JUMP(2, 5) MOVE(4, 5) JUMP(1, 7) MOVE(3, 5), XGR_UNSUPPORTED, "no part"},
      {JUMP(2, 5) MOVE(4, 5) JUMP(1, 6) MOVE(4, 3), XGR_INVALID_MODEL, "set different values"},
      {JUMP(2, 5) MOVE(4, 5) JUMP(1, 6) MOVE(3, 5) JUMP(2, 3), XGR_UNSUPPORTED, "leads back to it from outside"},
      {MOVE(4, 5) MOVE(3, 5) JUMP(2, 2) JUMP(2, 3), XGR_UNSUPPORTED, "leads back to it from outside"},
  };
  for (size_t i = 0; i < XGR_COUNT_OF(cases); i++) {
    xgr_region region = {0};
    xgr_program* program = NULL;
    char instructions[1024];
    snprintf(instructions, sizeof instructions, TEST_INPUT_IS_ONE "%s", cases[i].instructions);
    EXPECT_REFUSAL(load("", instructions, &region, &program), cases[i].status, cases[i].message);
    xgr_region_free(&region);
  }
}

/* if (x == 1) { if (x == 1) { ... 7 ... } else x } else x. The cond at level k gives value 5 + k. */
static xgr_status load_nested(unsigned depth, xgr_region* region, xgr_program** out_program) {
  char values[1024] = "";
  char instructions[8192] = TEST_INPUT_IS_ONE;
  size_t values_size = 0;
  size_t size = sizeof TEST_INPUT_IS_ONE - 1;
  const unsigned end = 2 + 4 * depth;
  for (unsigned k = 0; k < depth; k++) {
    values_size += (size_t)snprintf(values + values_size, sizeof values - values_size, INT(7));
    size += (size_t)snprintf(instructions + size, sizeof instructions - size, JUMP_TEXT("2", "%u"), end - 3 * k - 1);
  }
  for (unsigned k = depth; k-- > 0;) {
    size += (size_t)snprintf(instructions + size, sizeof instructions - size,
                             MOVE_TEXT("%u", "%u") JUMP_TEXT("1", "%u") MOVE_TEXT("3", "%u"), 6 + k, 5 + k, end - 3 * k,
                             5 + k);
  }
  return load(values, instructions, region, out_program);
}

static void conds_nest_as_deep_as_the_limit_and_no_deeper(void** state) {
  (void)state;
  xgr_region region = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  EXPECT_REFUSAL(load_nested(XGR_MAX_NESTING + 1, &region, &program), XGR_LIMIT_EXCEEDED, "the limit of 16");
  EXPECT_OK(load_nested(XGR_MAX_NESTING, &region, &program));
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  EXPECT_OK(run(program, instance, 1, 7));
  EXPECT_OK(run(program, instance, 40, 40));
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
}

static void a_run_takes_as_many_turns_as_the_limit_and_no_more(void** state) {
  (void)state;
  xgr_region region = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  const char* count_up_to_input = CALL(0, 0, 3) CALL(1, 5, 4, 5) CALL(2, 5, 3, 2) JUMP(2, 1);
  EXPECT_OK(load("", count_up_to_input, &region, &program));
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  EXPECT_REFUSAL(run(program, instance, XGR_MAX_LOOP_TURNS + 1, 0), XGR_LIMIT_EXCEEDED, "the limit of 1048576");
  EXPECT_OK(run(program, instance, XGR_MAX_LOOP_TURNS, XGR_MAX_LOOP_TURNS));
  EXPECT_OK(run(program, instance, 3, 3));
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
}

static void the_memory_of_bodies_is_counted(void** state) {
  (void)state;
  xgr_region region = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_memory_info memory = {.struct_size = sizeof memory};
  const xgr_fixture_call call = xgr_fixture_read_call("cond_delegated", 0, &region);
  EXPECT_OK(xgr_fixture_load("cond_delegated", NULL, &program, &error));
  assert_int_equal(xgr_method_delegate_count(xgr_program_method(program, 0)), 2);
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  EXPECT_OK(xgr_fixture_run(program, instance, &call, &error));
  EXPECT_OK(xgr_instance_memory(instance, xgr_program_method(program, 0), &memory, &error));
  /* The output of the branch that was taken, the cond's, and the method's. */
  assert_int_equal(memory.buffer_size, 3 * call.outputs[0].size);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jumps_that_form_no_cond_or_loop_are_refused),
      cmocka_unit_test(conds_nest_as_deep_as_the_limit_and_no_deeper),
      cmocka_unit_test(a_run_takes_as_many_turns_as_the_limit_and_no_more),
      cmocka_unit_test(the_memory_of_bodies_is_counted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
