/* Programs from ExecuTorch's exporter against PyTorch's results; also when memory runs out, or the file is damaged. */
#define _POSIX_C_SOURCE 200809L

#include <dirent.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/guard.h"
#include "support/heap.h"
#include "xgr/inspect.h"

static const xgr_option settings[] = {
    {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 1},
    {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 0},
    {.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = 0},
};

/* Emulation is too slow to fail every allocation, and the code that handles a failure is the same on each CPU. */
enum { MOST_CALLS = 16, FAILURE_STRIDE = XGR_IS_EMULATED ? 29 : 1 };

static xgr_test_heap* xnnpack;

typedef struct fixture {
  const char* name;
  xgr_region region;
  xgr_fixture_call calls[MOST_CALLS];
  size_t call_count;
} fixture;

static fixture read_fixture(const char* name) {
  fixture found = {.name = name};
  while ((found.calls[found.call_count] = xgr_fixture_read_call(name, found.call_count, &found.region)).method) {
    assert_true(++found.call_count < MOST_CALLS);
  }
  return found;
}

/* Each fixture that has calls, under each of the settings. */
static void for_each_fixture(void (*check)(const fixture*, const xgr_option*)) {
  DIR* folder = opendir(XGR_PROGRAMS_DIR);
  size_t checked = 0;
  for (const struct dirent* entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
    fixture found = read_fixture(entry->d_name);
    if (found.call_count > 0) {
      print_message("%s\n", found.name);
    }
    for (size_t i = 0; found.call_count > 0 && i < XGR_COUNT_OF(settings); i++, checked++) {
      check(&found, &settings[i]);
    }
    xgr_region_free(&found.region);
  }
  assert_true(folder != NULL && closedir(folder) == 0 && checked > 0);
}

static xgr_status start(const fixture* found, const xgr_option* setting, xgr_test_heap* heap, size_t thread_count,
                        xgr_program** out_program, xgr_instance** out_instance, xgr_error* error) {
  const xgr_program_options options = {
      .struct_size = sizeof options, .allocator = xgr_test_allocator(heap), .options = setting, .option_count = 1};
  XGR_TRY(xgr_fixture_load(found->name, &options, out_program, error));
  return xgr_instance_create(
      *out_program, &(xgr_instance_options){.struct_size = sizeof(xgr_instance_options), .thread_count = thread_count},
      out_instance, error);
}

typedef void call_check(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                        const xgr_test_heap* heap);

/* Gives `check` each of the fixture's calls, in order, on one instance. */
static void check_calls(const fixture* found, const xgr_option* setting, size_t thread_count, call_check* check) {
  xgr_test_heap heap = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_error error;
  xgr_expect_ok(start(found, setting, &heap, thread_count, &program, &instance, &error), &error);
  for (size_t i = 0; i < found->call_count; i++) {
    check(program, instance, &found->calls[i], &heap);
  }
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  assert_int_equal(heap.live_blocks, 0);
}

static void run_twice(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                      const xgr_test_heap* heap) {
  xgr_error error;
  xgr_region region = {0};
  const xgr_bytes before = xgr_saved_state(instance, &region);
  xgr_expect_ok(xgr_fixture_run(program, instance, call, &error), &error);
  const size_t allocations = heap->allocations + xnnpack->allocations;
  xgr_expect_ok(xgr_instance_restore_state(instance, before.data, before.size, &error), &error);
  xgr_region_free(&region);
  xgr_expect_ok(xgr_fixture_run(program, instance, call, &error), &error);
  assert_int_equal(heap->allocations + xnnpack->allocations, allocations);
}

static void check_results(const fixture* found, const xgr_option* setting) {
  check_calls(found, setting, 2, run_twice);
}

static void results_match_pytorch_and_repeats_allocate_nothing(void** state) {
  (void)state;
  for_each_fixture(check_results);
}

static void run_and_trim(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                         const xgr_test_heap* heap) {
  (void)heap;
  xgr_error error;
  xgr_expect_ok(xgr_fixture_run(program, instance, call, &error), &error);
  xgr_expect_ok(xgr_instance_trim(instance, &error), &error);
}

static void check_trimming(const fixture* found, const xgr_option* setting) {
  check_calls(found, setting, 1, run_and_trim);
}

static void trimming_between_calls_changes_no_result(void** state) {
  (void)state;
  for_each_fixture(check_trimming);
}

static void check_step_names(const xgr_method* method) {
  for (size_t i = 0; i < xgr_method_step_count(method); i++) {
    xgr_error error;
    xgr_step_info step = {.struct_size = sizeof step};
    xgr_expect_ok(xgr_method_step_info(method, i, &step, &error), &error);
    assert_true(step.op && step.exported && step.kernel && step.reason && step.limit);
  }
}

static void measure_and_run(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                            const xgr_test_heap* heap) {
  (void)heap;
  xgr_error error;
  xgr_fixture_call shapes = *call;
  for (size_t k = 0; k < shapes.input_count; k++) {
    shapes.inputs[k].data = NULL;
  }
  const xgr_method* method = NULL;
  xgr_memory_info memory = {.struct_size = sizeof memory};
  xgr_expect_ok(xgr_program_find_method(program, shapes.method, &method, &error), &error);
  check_step_names(method);
  const xgr_status status = xgr_instance_measure(instance, method, shapes.inputs, shapes.input_count, &memory, &error);
  if (status != XGR_OK) {
    xgr_expect_refusal(status, &error, XGR_INVALID_ARGUMENT, "the data of an input, which is not given");
  }
  xgr_expect_ok(xgr_instance_measure(instance, method, call->inputs, call->input_count, &memory, &error), &error);
  xgr_expect_ok(xgr_fixture_run(program, instance, call, &error), &error);
}

static void check_measurement(const fixture* found, const xgr_option* setting) {
  check_calls(found, setting, 1, measure_and_run);
}

static void measuring_asks_for_the_data_it_needs_and_disturbs_no_run(void** state) {
  (void)state;
  for_each_fixture(check_measurement);
}

/* A call that runs out of memory is made again once there is some, and must then be right. The state is put back only
 * if the instance asks for that. Returns the first status. */
static xgr_status run_until_right(const xgr_program* program, xgr_instance* instance, const xgr_fixture_call* call,
                                  xgr_test_heap* failing, xgr_error* error) {
  xgr_region region = {0};
  const xgr_bytes before = xgr_saved_state(instance, &region);
  const xgr_status status = xgr_fixture_run(program, instance, call, error);
  xgr_error second;
  if (xgr_instance_state_is_partial(instance)) {
    xgr_expect_ok(xgr_instance_restore_state(instance, before.data, before.size, &second), &second);
  }
  if (status != XGR_OK) {
    failing->keeps_failing = false;
    xgr_expect_ok(xgr_fixture_run(program, instance, call, &second), &second);
  }
  xgr_region_free(&region);
  return status;
}

/* Fails allocation `n` of ours, or of XNNPACK's. Returns whether there were that many. */
static bool fail_allocation(const fixture* found, const xgr_option* setting, bool of_xnnpack, size_t n,
                            bool keeps_failing) {
  xgr_test_heap heap = {0};
  xgr_test_heap* failing = of_xnnpack ? xnnpack : &heap;
  failing->fail_at = failing->allocations + n;
  failing->keeps_failing = keeps_failing;
  const size_t xnnpack_blocks = xnnpack->live_blocks;
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  xgr_error error;
  xgr_status failure = start(found, setting, &heap, 1, &program, &instance, &error);
  for (size_t i = 0; instance != NULL && i < found->call_count; i++) {
    const xgr_status status = run_until_right(program, instance, &found->calls[i], failing, &error);
    failure = status != XGR_OK ? status : failure;
  }
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  assert_int_equal(heap.live_blocks, 0);
  assert_int_equal(xnnpack->live_blocks, xnnpack_blocks);
  const bool did_fail = failing->did_fail;
  failing->fail_at = 0;
  failing->did_fail = false;
  if (did_fail) {
    xgr_expect_refusal(failure, &error, XGR_OUT_OF_MEMORY, "memory");
  } else {
    xgr_expect_ok(failure, &error);
  }
  return did_fail;
}

static void check_failing_allocations(const fixture* found, const xgr_option* setting) {
  for (size_t n = 1; fail_allocation(found, setting, false, n, false); n += FAILURE_STRIDE) {
    assert_true(fail_allocation(found, setting, false, n, true));
  }
}

static void check_failing_xnnpack(const fixture* found, const xgr_option* setting) {
  for (size_t n = 1; fail_allocation(found, setting, true, n, false); n += FAILURE_STRIDE) {
    assert_true(fail_allocation(found, setting, true, n, true));
  }
}

static void xnnpacks_allocations_may_fail(void** state) {
  (void)state;
  for_each_fixture(check_failing_xnnpack);
}

static void every_allocation_may_fail_once_or_lastingly(void** state) {
  (void)state;
  for_each_fixture(check_failing_allocations);
}

/* A copy that ends at an inaccessible page. */
static xgr_guarded guarded_copy(xgr_bytes bytes, size_t size) {
  const xgr_guarded copy = xgr_guarded_create(size, XGR_GUARD_END);
  memcpy(copy.data, bytes.data, size);
  return copy;
}

static xgr_status load_and_destroy(xgr_bytes model, xgr_bytes weights, xgr_error* error) {
  xgr_test_heap heap = {0};
  const xgr_program_options options = {.struct_size = sizeof options,
                                       .allocator = xgr_test_allocator(&heap),
                                       .data = &(xgr_data_source){NULL, weights.data, weights.size},
                                       .data_count = weights.data != NULL};
  xgr_program* program = NULL;
  const xgr_status status = xgr_program_load_memory(model.data, model.size, &options, &program, error);
  assert_true((status == XGR_OK) == (program != NULL));
  xgr_program_destroy(program);
  assert_int_equal(heap.live_blocks, 0);
  return status;
}

/* `damage` is given each position of the fixture's .pte, and then of its .ptd. */
static void damage_files(const char* name, void (*damage)(xgr_bytes files[2], size_t which, size_t position)) {
  xgr_region region = {0};
  const xgr_bytes originals[] = {xgr_fixture_file(name, "model.pte", &region),
                                 xgr_fixture_file(name, "weights.ptd", &region)};
  xgr_error error;
  xgr_expect_ok(load_and_destroy(originals[0], originals[1], &error), &error);
  for (size_t which = 0; which < XGR_COUNT_OF(originals); which++) {
    for (size_t position = 0; position < originals[which].size; position++) {
      damage((xgr_bytes[]){originals[0], originals[1]}, which, position);
    }
  }
  xgr_region_free(&region);
}

static void cut(xgr_bytes files[2], size_t which, size_t size) {
  const xgr_guarded copy = guarded_copy(files[which], size);
  files[which] = (xgr_bytes){copy.data, size};
  xgr_error error;
  xgr_expect_refusal(load_and_destroy(files[0], files[1], &error), &error, XGR_INVALID_MODEL,
                     size == 0 ? "empty" : "cut short");
  xgr_guarded_destroy(copy);
}

static void a_file_cut_anywhere_is_called_cut_short(void** state) {
  (void)state;
  damage_files("external_weights", cut);
  damage_files("several_methods", cut);
}

static void flip(xgr_bytes files[2], size_t which, size_t position) {
  const xgr_guarded copy = guarded_copy(files[which], files[which].size);
  files[which].data = copy.data;
  uint8_t* byte = (uint8_t*)copy.data + position;
  for (int round = 0; round < 2; round++) {
    *byte ^= round == 0 ? 0x01 : 0xFE;
    xgr_error error = {""};
    const xgr_status status = load_and_destroy(files[0], files[1], &error);
    if (status == XGR_INTERNAL || (status != XGR_OK && error.message[0] == '\0')) {
      fail_msg("byte %zu of file %zu: %s: %s", position, which, xgr_status_name(status), error.message);
    }
  }
  xgr_guarded_destroy(copy);
}

static void a_file_with_any_byte_changed_loads_or_is_refused(void** state) {
  (void)state;
  damage_files("external_weights", flip);
  damage_files("mixed_outputs", flip);
  damage_files("channels_last_image", flip);
  damage_files("cond_with_state", flip);
  damage_files("scan_dynamic", flip);
}

int main(void) {
  xnnpack = xgr_test_heap_of_xnnpack();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(results_match_pytorch_and_repeats_allocate_nothing),
      cmocka_unit_test(trimming_between_calls_changes_no_result),
      cmocka_unit_test(measuring_asks_for_the_data_it_needs_and_disturbs_no_run),
      cmocka_unit_test(every_allocation_may_fail_once_or_lastingly),
      cmocka_unit_test(xnnpacks_allocations_may_fail),
      cmocka_unit_test(a_file_cut_anywhere_is_called_cut_short),
      cmocka_unit_test(a_file_with_any_byte_changed_loads_or_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
