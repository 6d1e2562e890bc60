/* Operators that the caller registers. tests/fixtures/generate_for_users.py defines them in PyTorch. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "support/fixture.h"
#include "support/heap.h"
#include "xgr/inspect.h"

#define FIXTURE(name) "../operators/" name

static size_t count_of(const xgr_tensor* tensor) { return tensor->size / sizeof(float); }

/* Writes them too, unless `out` is NULL. */
static size_t count_numbers(const xgr_operator_argument* operands, size_t count, float* out) {
  size_t total = 0;
  for (const xgr_operator_argument* each = operands; each < operands + count; each++) {
    if (each->kind == XGR_ARGUMENT_LIST) {
      total += count_numbers(each->items, each->count, out != NULL ? out + total : NULL);
      continue;
    }
    const size_t length = each->kind == XGR_ARGUMENT_TENSOR   ? count_of(&each->tensor)
                          : each->kind == XGR_ARGUMENT_STRING ? each->count
                                                              : 1;
    for (size_t i = 0; out != NULL && i < length; i++) {
      out[total + i] = each->kind == XGR_ARGUMENT_TENSOR   ? ((const float*)each->tensor.data)[i]
                       : each->kind == XGR_ARGUMENT_STRING ? (float)each->text[i]
                       : each->kind == XGR_ARGUMENT_FLOAT  ? (float)each->real
                       : each->kind == XGR_ARGUMENT_NONE   ? -1
                                                           : (float)each->integer;
    }
    total += length;
  }
  return total;
}

static xgr_status flatten_shape(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  static const xgr_operator_argument_kind kinds[] = {XGR_ARGUMENT_LIST,   XGR_ARGUMENT_LIST,  XGR_ARGUMENT_NONE,
                                                     XGR_ARGUMENT_INT,    XGR_ARGUMENT_FLOAT, XGR_ARGUMENT_BOOL,
                                                     XGR_ARGUMENT_STRING, XGR_ARGUMENT_LIST,  XGR_ARGUMENT_LIST,
                                                     XGR_ARGUMENT_LIST,   XGR_ARGUMENT_INT};
  assert_int_equal(call->argument_count, XGR_COUNT_OF(kinds));
  for (size_t i = 0; i < XGR_COUNT_OF(kinds); i++) {
    assert_int_equal(call->arguments[i].kind, kinds[i]);
  }
  assert_null(call->arguments[0].items[0].tensor.data);
  call->outputs[0].dims[0] = (int64_t)count_numbers(call->arguments, call->argument_count, NULL);
  return XGR_OK;
}

static xgr_status flatten(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  (void)count_numbers(call->arguments, call->argument_count, call->outputs[0].data);
  return XGR_OK;
}

/* A context is a message, with which it fails after it has done its work. */
static xgr_status accumulate(const xgr_operator_call* call, xgr_error* error) {
  assert_int_equal(call->output_count, 3);
  const float* x = call->arguments[0].tensor.data;
  float* out = call->outputs[0].data;
  float* total = call->outputs[1].data;
  const float calls = ++*(float*)call->outputs[2].data;
  for (size_t i = 0; i < count_of(&call->arguments[0].tensor); i++) {
    total[i] += x[i];
    out[i] = total[i] / calls;
  }
  snprintf(error->message, sizeof error->message, "%s", call->context != NULL ? (const char*)call->context : "");
  return error->message[0] == '\0' ? XGR_OK : XGR_IO_ERROR;
}

static xgr_status positives(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  const float* x = call->arguments[0].tensor.data;
  float* out = call->outputs[0].data;
  int64_t found = 0;
  for (size_t i = 0; i < count_of(&call->arguments[0].tensor); i++) {
    if (x[i] > 0 && out != NULL) {
      out[found] = x[i];
    }
    found += x[i] > 0;
  }
  if (out == NULL) {
    call->outputs[0].dims[0] = found;
  }
  return XGR_OK;
}

static xgr_status powers_shape(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  assert_int_equal(call->output_count, call->arguments[1].integer);
  for (size_t k = 0; k < call->output_count; k++) {
    memcpy(call->outputs[k].dims, call->arguments[0].tensor.dims, call->outputs[k].rank * sizeof(int64_t));
  }
  return XGR_OK;
}

static xgr_status powers(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  const xgr_tensor* x = &call->arguments[0].tensor;
  for (size_t k = 0; k < call->output_count; k++) {
    for (size_t i = 0; i < count_of(x); i++) {
      ((float*)call->outputs[k].data)[i] = powf(((const float*)x->data)[i], (float)k + 2);
    }
  }
  return XGR_OK;
}

#define OPERATOR(name_, ...) \
  { .struct_size = sizeof(xgr_operator), .name = (name_), __VA_ARGS__ }

static const xgr_operator library[] = {
    OPERATOR("mylib::flatten.out", .shape = flatten_shape, .kernel = flatten),
    OPERATOR("mylib::accumulate.out", .kernel = accumulate, .changed_arguments = 1U << 1 | 1U << 2),
    OPERATOR("mylib::positives.out", .shape = positives, .kernel = positives, .sizing_arguments = 1U << 0),
    OPERATOR("mylib::powers.out", .shape = powers_shape, .kernel = powers),
};

static xgr_program_options with(const xgr_operator* operators, size_t count) {
  return (xgr_program_options){
      .struct_size = sizeof(xgr_program_options), .operators = operators, .operator_count = count};
}

/* Makes all the fixture's calls, and checks their results. */
static xgr_status exercise(const char* fixture, const xgr_program_options* options, xgr_error* error) {
  xgr_loaded model = {0};
  xgr_status status = xgr_fixture_load(fixture, options, &model.program, error);
  if (status == XGR_OK) {
    const xgr_instance_options alone = {.struct_size = sizeof alone, .thread_count = 1};
    status = xgr_instance_create(model.program, &alone, &model.instance, error);
  }
  for (size_t i = 0; status == XGR_OK && (model.call = xgr_fixture_read_call(fixture, i, &model.region)).method; i++) {
    status = xgr_fixture_run(model.program, model.instance, &model.call, error);
  }
  xgr_unload(&model);
  return status;
}

static void results_match_pytorch_and_every_allocation_may_fail(void** state) {
  (void)state;
  static const char* const fixtures[] = {FIXTURE("every_argument"),  FIXTURE("changed_state"),
                                         FIXTURE("changed_input"),   FIXTURE("sized_by_data"),
                                         FIXTURE("list_of_results"), FIXTURE("in_control_flow")};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    for (xgr_test_heap heap = {.did_fail = true}; heap.did_fail;) {
      heap = (xgr_test_heap){.fail_at = heap.fail_at + 1};
      xgr_program_options options = with(library, XGR_COUNT_OF(library));
      options.allocator = xgr_test_allocator(&heap);
      xgr_error error;
      const xgr_status status = exercise(fixtures[i], &options, &error);
      xgr_expect_ok(heap.did_fail && status == XGR_OUT_OF_MEMORY ? XGR_OK : status, &error);
      assert_int_equal(heap.live_blocks, 0);
    }
  }
}

static void a_failure_has_the_users_status_and_words_and_changes_no_state(void** state) {
  (void)state;
  char message[32] = "the disk\nis gone";
  xgr_operator failing = library[1];
  failing.context = message;
  const xgr_program_options options = with(&failing, 1);
  xgr_loaded model = xgr_load_fixture(FIXTURE("changed_state"), &options, NULL);
  xgr_error error;
  EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &model.call, &error), XGR_IO_ERROR,
                 "mylib::accumulate.out: the disk?is gone");
  assert_false(xgr_instance_state_is_partial(model.instance));
  message[0] = '\0';
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));

  xgr_step_info step = {.struct_size = sizeof step};
  EXPECT_OK(xgr_method_step_info(model.method, 0, &step, &error));
  assert_int_equal(step.runner, XGR_RUNNER_USER);
  assert_string_equal(step.op, "mylib::accumulate.out");
  xgr_unload(&model);
}

/* The context is the size that it gives the first dim. */
static xgr_status set_first_dim(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  call->outputs[0].dims[0] = *(const int64_t*)call->context;
  return XGR_OK;
}

static xgr_status fail_silently(const xgr_operator_call* call, xgr_error* error) {
  (void)call;
  (void)error;
  return XGR_UNSUPPORTED;
}

static void expect_refused(const char* fixture, xgr_operator registered, xgr_status status, const char* message) {
  const xgr_program_options options = with(&registered, 1);
  xgr_error error;
  EXPECT_REFUSAL(exercise(fixture, &options, &error), status, message);
}

static void wrong_shape_functions_are_refused(void** state) {
  (void)state;
  int64_t size = -1;
  xgr_operator wrong = OPERATOR("mylib::positives.out", .context = &size, .kernel = positives);
  expect_refused(FIXTURE("sized_by_data"), wrong, XGR_UNSUPPORTED, "it needs a shape function");
  wrong.shape = fail_silently;
  expect_refused(FIXTURE("sized_by_data"), wrong, XGR_UNSUPPORTED, "its shape function failed");
  wrong.shape = set_first_dim;
  wrong.sizing_arguments = 1;
  expect_refused(FIXTURE("sized_by_data"), wrong, XGR_INVALID_ARGUMENT, "gives dim 0 of output 0 no size");
  size = INT64_MAX;
  expect_refused(FIXTURE("sized_by_data"), wrong, XGR_LIMIT_EXCEEDED, "mylib::positives.out");
  size = 5;
  wrong.name = "mylib::powers.out";
  expect_refused(FIXTURE("list_of_results"), wrong, XGR_INVALID_ARGUMENT, "makes output 0 [5,3], but it must be [2,3]");
}

static void wrong_registrations_are_refused(void** state) {
  (void)state;
  const char* fixture = FIXTURE("list_of_results");
  expect_refused(fixture, library[0], XGR_UNSUPPORTED, "lacks: mylib::powers.out. Register a kernel");
  expect_refused(fixture, (xgr_operator)OPERATOR(NULL, .kernel = powers), XGR_INVALID_ARGUMENT, "it has no name");
  expect_refused(fixture, (xgr_operator)OPERATOR("a::b", .shape = powers), XGR_INVALID_ARGUMENT, "it has no kernel");
  expect_refused(fixture, (xgr_operator){.name = "a::b", .kernel = powers}, XGR_INVALID_ARGUMENT, "struct_size");
  const xgr_operator twice[] = {library[3], library[3]};
  xgr_program_options options = with(twice, 2);
  xgr_error error;
  EXPECT_REFUSAL(exercise(fixture, &options, &error), XGR_INVALID_ARGUMENT, "mylib::powers.out is registered twice");
  options.operators = NULL;
  EXPECT_REFUSAL(exercise(fixture, &options, &error), XGR_INVALID_ARGUMENT, "operators is NULL");
}

/* The method passes its one tensor to aten::relu.out with a list of bools, and gets it back. */
static xgr_bytes call_in_place(size_t list_length, xgr_region* region) {
  char items[2 * XGR_MAX_USER_OPERANDS + 1] = "";
  for (size_t i = 0; i < list_length; i++) {
    memcpy(items + 2 * i, "1,", 3);
  }
  char json[1200];
  snprintf(json, sizeof json,
           "{execution_plan: [{name: \"forward\", inputs: [0], outputs: [0], values: ["
           "{val_type: Tensor, val: {scalar_type: FLOAT, sizes: [1], dim_order: [0]}},"
           "{val_type: BoolList, val: {items: [%s]}}], operators: [{name: \"aten::relu\", overload: \"out\"}],"
           "chains: [{instructions: [{instr_args_type: KernelCall, instr_args: {args: [1, 0, 0]}}]}]}]}",
           items);
  return xgr_pte_from_json(json, region);
}

static xgr_status subtract_length(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  assert_int_equal(call->argument_count, 2);
  assert_int_equal(call->output_count, 1);
  *(float*)call->outputs[0].data -= (float)call->arguments[0].count;
  return XGR_OK;
}

static void it_may_work_in_place_and_replace_one_of_ours_up_to_the_limit(void** state) {
  (void)state;
  enum { LONGEST = XGR_MAX_USER_OPERANDS - 3 };
  const xgr_operator ours = OPERATOR("aten::relu.out", .kernel = subtract_length, .changed_arguments = 1U << 1);
  const xgr_program_options options = with(&ours, 1);
  xgr_loaded model = {0};
  xgr_error error;
  xgr_bytes file = call_in_place(LONGEST + 1, &model.region);
  EXPECT_REFUSAL(xgr_program_load_memory(file.data, file.size, &options, &model.program, &error), XGR_LIMIT_EXCEEDED,
                 "the limit of 256");
  file = call_in_place(LONGEST, &model.region);
  EXPECT_OK(xgr_program_load_memory(file.data, file.size, &options, &model.program, &error));
  EXPECT_OK(xgr_instance_create(model.program, NULL, &model.instance, &error));
  const xgr_fixture_call call = {
      "forward",
      1,
      {{XGR_FLOAT32, 1, (const int64_t[]){1}, NULL, &(const float){2}, sizeof(float)}},
      {{XGR_FLOAT32, 1, (const int64_t[]){1}, NULL, &(const float){2 - LONGEST}, sizeof(float)}}};
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &call, &error));
  xgr_unload(&model);
}

static xgr_status read_arguments(const xgr_operator_call* call, xgr_error* error) {
  (void)error;
  *(size_t*)call->context += count_numbers(call->arguments, call->argument_count, NULL);
  return XGR_OK;
}

static void a_file_with_any_byte_changed_loads_or_is_refused(void** state) {
  (void)state;
  xgr_region region = {0};
  size_t seen = 0;
  const xgr_operator any = OPERATOR("mylib::flatten.out", .context = &seen, .shape = read_arguments,
                                    .kernel = read_arguments, .changed_arguments = 1U << 1);
  const xgr_program_options options = with(&any, 1);
  const xgr_bytes file = xgr_fixture_file(FIXTURE("every_argument"), "model.pte", &region);
  size_t loaded = 0;
  for (size_t i = 0; i < 2 * file.size; i++) {
    const uint8_t flipped = i < file.size ? 0x01 : 0xFF;
    ((uint8_t*)file.data)[i % file.size] ^= flipped;
    xgr_program* program = NULL;
    const xgr_status status = xgr_program_load_memory(file.data, file.size, &options, &program, NULL);
    assert_int_not_equal(status, XGR_INTERNAL);
    loaded += status == XGR_OK;
    xgr_program_destroy(program);
    ((uint8_t*)file.data)[i % file.size] ^= flipped;
  }
  assert_in_range(loaded, 1, 2 * file.size - 1);
  xgr_region_free(&region);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(results_match_pytorch_and_every_allocation_may_fail),
      cmocka_unit_test(a_failure_has_the_users_status_and_words_and_changes_no_state),
      cmocka_unit_test(wrong_shape_functions_are_refused),
      cmocka_unit_test(wrong_registrations_are_refused),
      cmocka_unit_test(it_may_work_in_place_and_replace_one_of_ours_up_to_the_limit),
      cmocka_unit_test(a_file_with_any_byte_changed_loads_or_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
