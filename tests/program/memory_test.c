/* What a caller can do about memory: cap the arena, supply it, trim it, and count on it staying flat. */
#include <stdlib.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/heap.h"

static xgr_error error;

static xgr_test_heap* xnnpack;

static const xgr_option paths[] = {{.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 1},
                                   {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL, .number = 0},
                                   {.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = 0}};

static xgr_program_options counted(xgr_test_heap* heap, size_t path) {
  return (xgr_program_options){.struct_size = sizeof(xgr_program_options),
                               .allocator = xgr_test_allocator(heap),
                               .options = &paths[path],
                               .option_count = 1};
}

static xgr_status run(const xgr_loaded* model) {
  return xgr_fixture_run(model->program, model->instance, &model->call, &error);
}

static xgr_memory_info measure(const xgr_loaded* model) {
  xgr_memory_info memory = {.struct_size = sizeof memory};
  EXPECT_OK(xgr_instance_measure(model->instance, model->method, model->call.inputs, model->call.input_count, &memory,
                                 &error));
  return memory;
}

static xgr_status run_with(xgr_loaded* model, xgr_instance_options options) {
  options.struct_size = sizeof options;
  xgr_instance_destroy(model->instance);
  XGR_TRY(xgr_instance_create(model->program, &options, &model->instance, &error));
  return run(model);
}

static void a_run_over_the_limit_is_refused(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  const size_t needed = measure(&model).arena_size;
  EXPECT_REFUSAL(run_with(&model, (xgr_instance_options){.arena_limit = needed - 1}), XGR_LIMIT_EXCEEDED,
                 "arena_limit");
  EXPECT_OK(run_with(&model, (xgr_instance_options){.arena_limit = needed}));
  xgr_unload(&model);
}

static void the_caller_may_supply_the_arena_at_any_alignment(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("dynamic_batch", NULL, NULL);
  const size_t needed = measure(&model).arena_size + XGR_ARENA_SLACK;
  for (size_t offset = 0; offset < 64; offset += 7) {
    uint8_t* memory = calloc(offset + needed, 1);
    xgr_instance_options options = {.arena = memory + offset, .arena_capacity = needed - 1};
    EXPECT_REFUSAL(run_with(&model, options), XGR_LIMIT_EXCEEDED, "arena_capacity");
    options.arena_capacity = needed;
    EXPECT_OK(run_with(&model, options));
    EXPECT_OK(xgr_instance_trim(model.instance, &error));
    EXPECT_OK(run(&model));
    size_t written = 0;
    for (size_t i = 0; i < needed; i++) {
      written += memory[offset + i] != 0;
    }
    assert_true(written > 0);
    free(memory);
  }
  EXPECT_REFUSAL(run_with(&model, (xgr_instance_options){.arena_capacity = needed}), XGR_INVALID_ARGUMENT, "0 bytes");
  xgr_unload(&model);
}

static void trimming_frees_what_runs_took(void** state) {
  (void)state;
  for (size_t path = 0; path < XGR_COUNT_OF(paths); path++) {
    xgr_test_heap heap = {0};
    const xgr_program_options options = counted(&heap, path);
    xgr_loaded model = xgr_load_fixture("channels_last_image", &options, NULL);
    const size_t xnnpack_blocks = xnnpack->live_blocks;
    EXPECT_OK(run(&model));
    const xgr_memory_info memory = measure(&model);
    const size_t before = heap.live_size;
    EXPECT_OK(xgr_instance_trim(model.instance, &error));
    assert_true(before - heap.live_size >= memory.arena_size + memory.buffer_size);
    assert_int_equal(xnnpack->live_blocks, xnnpack_blocks);
    EXPECT_REFUSAL(xgr_instance_output(model.instance, model.method, 0, &(xgr_tensor){0}, &error), XGR_INVALID_ARGUMENT,
                   "no outputs");
    EXPECT_OK(run(&model));
    xgr_unload(&model);
  }
}

static void decode_steps_allocate_nothing(void** state) {
  (void)state;
  for (size_t path = 0; path < XGR_COUNT_OF(paths); path++) {
    xgr_test_heap heap = {0};
    const xgr_program_options options = counted(&heap, path);
    xgr_loaded model = xgr_load_fixture("language_model", &options, NULL);
    size_t steps = 0;
    int64_t last_count = 0;
    for (size_t i = 1; model.call.method != NULL;
         model.call = xgr_fixture_read_call("language_model", i++, &model.region)) {
      const size_t before = heap.allocations + xnnpack->allocations;
      const int64_t count = model.call.inputs[0].dims[1];
      EXPECT_OK(run(&model));
      if (count == 1 && last_count == 1) {
        assert_int_equal(heap.allocations + xnnpack->allocations, before);
        steps++;
      }
      last_count = count;
    }
    assert_true(steps > 0);
    xgr_unload(&model);
  }
}

static void memory_is_flat_over_many_loads_and_runs(void** state) {
  (void)state;
  const size_t xnnpack_size = xnnpack->live_size;
  const xgr_instance_options one_thread = {.struct_size = sizeof one_thread, .thread_count = 1};
  for (int load = 0; load < 1000; load++) {
    xgr_test_heap heap = {0};
    const xgr_program_options options = counted(&heap, (size_t)load % 2);
    xgr_loaded model = xgr_load_fixture("dynamic_batch", &options, &one_thread);
    EXPECT_OK(run(&model));
    const size_t allocations = heap.allocations + xnnpack->allocations;
    for (int i = 0; load < 2 && i < 100000; i++) {
      EXPECT_OK(run(&model));
    }
    assert_int_equal(heap.allocations + xnnpack->allocations, allocations);
    xgr_unload(&model);
    assert_true(heap.live_size == 0 && xnnpack->live_size == xnnpack_size);
  }
}

int main(void) {
  xnnpack = xgr_test_heap_of_xnnpack();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_run_over_the_limit_is_refused),
      cmocka_unit_test(the_caller_may_supply_the_arena_at_any_alignment),
      cmocka_unit_test(trimming_frees_what_runs_took),
      cmocka_unit_test(decode_steps_allocate_nothing),
      cmocka_unit_test(memory_is_flat_over_many_loads_and_runs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
