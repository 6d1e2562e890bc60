/* Mutable buffers. exported_test.c makes the calls of the state fixtures in order; these tests disturb that order. */
#include <string.h>

#include "core/numbers.h"
#include "kernels/arrays/checksum.h"
#include "support/fixture.h"

static xgr_error error;

typedef struct loaded {
  const char* fixture;
  xgr_region region;
  xgr_program* program;
  xgr_instance* instance;
} loaded;

/* `option` may be NULL. */
static loaded load(const char* fixture, const xgr_option* option) {
  loaded model = {.fixture = fixture};
  const xgr_program_options options = {
      .struct_size = sizeof options, .options = option, .option_count = option != NULL};
  EXPECT_OK(xgr_fixture_load(fixture, &options, &model.program, &error));
  EXPECT_OK(xgr_instance_create(model.program, NULL, &model.instance, &error));
  return model;
}

static void unload(loaded* model) {
  xgr_instance_destroy(model->instance);
  xgr_program_destroy(model->program);
  xgr_region_free(&model->region);
}

static xgr_fixture_call call_of(loaded* model, size_t index) {
  return xgr_fixture_read_call(model->fixture, index, &model->region);
}

/* Makes the calls from `begin` up to `end`, and checks their results. */
static void run_calls(loaded* model, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++) {
    const xgr_fixture_call call = call_of(model, i);
    EXPECT_OK(xgr_fixture_run(model->program, model->instance, &call, &error));
  }
}

static void expect_state(loaded* model, xgr_bytes expected) {
  const xgr_bytes got = xgr_saved_state(model->instance, &model->region);
  assert_int_equal(got.size, expected.size);
  assert_memory_equal(got.data, expected.data, got.size);
}

static xgr_memory_info memory_of(const loaded* model) {
  xgr_memory_info memory = {.struct_size = sizeof memory};
  EXPECT_OK(xgr_instance_memory(model->instance, xgr_program_method(model->program, 0), &memory, &error));
  return memory;
}

static void reset_gives_zeros_or_the_contents_in_the_file(void** state) {
  (void)state;
  static const char* const fixtures[] = {"state_carried", "state_initial", "state_unplanned", "state_shared",
                                         "state_cache"};
  for (size_t i = 0; i < XGR_COUNT_OF(fixtures); i++) {
    loaded model = load(fixtures[i], NULL);
    run_calls(&model, 0, 3);
    EXPECT_OK(xgr_instance_reset_state(model.instance, &error));
    run_calls(&model, 0, 3);
    unload(&model);
  }
}

static void instances_of_one_program_have_their_own_state(void** state) {
  (void)state;
  loaded model = load("state_initial", NULL);
  loaded second = {.fixture = model.fixture, .program = model.program};
  EXPECT_OK(xgr_instance_create(model.program, NULL, &second.instance, &error));
  for (size_t i = 0; i < 3; i++) {
    run_calls(&model, i, i + 1);
    run_calls(&second, i, i + 1);
  }
  second.program = NULL;
  unload(&second);
  unload(&model);
}

static void saved_state_goes_on_in_the_same_instance_or_another(void** state) {
  (void)state;
  loaded models[] = {load("state_separate", NULL), load("state_separate", NULL)};
  run_calls(&models[0], 0, 2);
  const xgr_bytes saved = xgr_saved_state(models[0].instance, &models[0].region);
  run_calls(&models[0], 2, 4);
  for (size_t i = XGR_COUNT_OF(models); i-- > 0;) {
    EXPECT_OK(xgr_instance_restore_state(models[i].instance, saved.data, saved.size, &error));
    run_calls(&models[i], 2, 4);
    unload(&models[i]);
  }
}

static void foreign_or_cut_state_is_refused_and_changes_nothing(void** state) {
  (void)state;
  loaded model = load("state_carried", NULL);
  loaded other = load("state_unplanned", NULL);
  const xgr_bytes initial = xgr_saved_state(model.instance, &model.region);
  const xgr_bytes foreign = xgr_saved_state(other.instance, &other.region);
  assert_int_equal(foreign.size, initial.size);
  run_calls(&model, 0, 1);
  EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, foreign.data, foreign.size, &error), XGR_INVALID_ARGUMENT,
                 "not this program's saved state");
  EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, NULL, initial.size, &error), XGR_INVALID_ARGUMENT, "state");
  for (size_t size = 0; size < initial.size; size++) {
    EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, initial.data, size, &error), XGR_INVALID_ARGUMENT,
                   "not this program's saved state");
    EXPECT_REFUSAL(xgr_instance_save_state(model.instance, (void*)foreign.data, size, &error), XGR_INVALID_ARGUMENT,
                   "the state needs");
  }
  run_calls(&model, 1, 3);
  unload(&other);
  unload(&model);
}

static void saved_state_holds_only_the_rows_that_were_written(void** state) {
  (void)state;
  loaded model = load("state_cache", NULL);
  run_calls(&model, 0, 1);
  const xgr_bytes saved = xgr_saved_state(model.instance, &model.region);
  assert_true(saved.size < memory_of(&model).state_size / 100);
  run_calls(&model, 1, 3);
  assert_true(xgr_instance_saved_state_size(model.instance) > saved.size);
  EXPECT_OK(xgr_instance_restore_state(model.instance, saved.data, saved.size, &error));
  expect_state(&model, saved);
  run_calls(&model, 1, 3);
  unload(&model);
}

static void spans_that_miss_their_buffers_are_refused_despite_a_right_checksum(void** state) {
  (void)state;
  enum { FIRST_SPAN = 56 };
  loaded model = load("state_cache", NULL);
  run_calls(&model, 0, 1);
  const xgr_bytes saved = xgr_saved_state(model.instance, &model.region);
  for (size_t byte = FIRST_SPAN; byte < FIRST_SPAN + 16; byte++) {
    uint8_t* damaged = xgr_region_copy(&model.region, saved.data, saved.size);
    damaged[byte] ^= 0x80;
    const uint64_t checksum = xgr_checksum(damaged, saved.size - sizeof checksum);
    memcpy(damaged + saved.size - sizeof checksum, &checksum, sizeof checksum);
    EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, damaged, saved.size, &error), XGR_INVALID_ARGUMENT,
                   "is damaged");
  }
  expect_state(&model, saved);
  unload(&model);
}

static void any_flipped_bit_is_refused(void** state) {
  (void)state;
  loaded model = load("state_carried", NULL);
  run_calls(&model, 0, 1);
  const xgr_bytes saved = xgr_saved_state(model.instance, &model.region);
  for (size_t bit = 0; bit < 8 * saved.size; bit++) {
    uint8_t* damaged = xgr_region_copy(&model.region, saved.data, saved.size);
    damaged[bit / 8] ^= 1U << bit % 8;
    EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, damaged, saved.size, &error), XGR_INVALID_ARGUMENT,
                   bit / 8 < 32 ? "saved state" : "is damaged");
  }
  run_calls(&model, 1, 3);
  unload(&model);
}

static void state_belongs_to_the_bytes_of_its_model_however_they_are_loaded(void** state) {
  (void)state;
  loaded model = load("state_initial", NULL);
  const xgr_bytes saved = xgr_saved_state(model.instance, &model.region);
  const xgr_bytes file = xgr_fixture_file(model.fixture, "model.pte", &model.region);
  for (int is_other = 0; is_other < 2; is_other++) {
    loaded second = {0};
    ((uint8_t*)file.data)[file.size - 1] ^= is_other; /* In its last constant. */
    EXPECT_OK(xgr_program_load_memory(file.data, file.size, NULL, &second.program, &error));
    EXPECT_OK(xgr_instance_create(second.program, NULL, &second.instance, &error));
    const xgr_status status = xgr_instance_restore_state(second.instance, saved.data, saved.size, &error);
    if (is_other) {
      EXPECT_REFUSAL(status, XGR_INVALID_ARGUMENT, "saved from another model");
    } else {
      EXPECT_OK(status);
    }
    unload(&second);
  }
  unload(&model);
}

/* Each was saved after two calls of state_shared, whose program is kept beside them as it was then. */
static void state_of_every_version_is_restored(void** state) {
  (void)state;
  static const char* const names[] = {"state_1.bin", "state_2.bin"};
  for (size_t i = 0; i < XGR_COUNT_OF(names); i++) {
    loaded model = load("../formats", NULL);
    const xgr_bytes saved = xgr_fixture_file(model.fixture, names[i], &model.region);
    EXPECT_REFUSAL(xgr_instance_restore_state(model.instance, saved.data, saved.size - 1, &error), XGR_INVALID_ARGUMENT,
                   "not this program's saved state");
    EXPECT_OK(xgr_instance_restore_state(model.instance, saved.data, saved.size, &error));
    expect_state(&model, xgr_fixture_file(model.fixture, "state_2.bin", &model.region));
    model.fixture = "state_shared";
    run_calls(&model, 2, 4);
    unload(&model);
  }
}

static void without_share_state_each_method_has_its_own_buffer(void** state) {
  (void)state;
  loaded shared = load("state_shared", NULL);
  loaded apart = load("state_shared", &(xgr_option){.key = "share_state", .type = XGR_OPTION_BOOL, .number = 0});
  apart.fixture = "state_separate";
  run_calls(&apart, 0, 4);
  assert_int_equal(memory_of(&shared).state_size, 4 * sizeof(float));
  assert_int_equal(memory_of(&apart).state_size, 8 * sizeof(float));
  unload(&apart);
  unload(&shared);
}

static void a_cache_is_updated_in_place(void** state) {
  (void)state;
  loaded model = load("state_cache", NULL);
  run_calls(&model, 0, 3);
  const xgr_memory_info memory = memory_of(&model);
  assert_int_equal(memory.state_size, sizeof(float[2][4096][8]));
  assert_true(memory.arena_size + memory.buffer_size < memory.state_size / 64);
  unload(&model);
}

/* The inputs of state_cache are the positions to write, the rows, and the positions to read. */
static const int64_t second_is_outside[] = {3, 4096, 0};

static void a_refused_call_changes_no_state(void** state) {
  (void)state;
  loaded model = load("state_cache", NULL);
  const xgr_method* method = xgr_program_method(model.program, 0);
  run_calls(&model, 0, 1);
  const xgr_bytes before = xgr_saved_state(model.instance, &model.region);

  xgr_fixture_call call = call_of(&model, 1);
  xgr_memory_info memory = {.struct_size = sizeof memory};
  EXPECT_OK(xgr_instance_measure(model.instance, method, call.inputs, 3, &memory, &error));
  const xgr_buffer too_small = {.data = &(float){0}, .size = sizeof(float)};
  EXPECT_REFUSAL(xgr_instance_run_into(model.instance, method, call.inputs, 3, &too_small, 1, &error),
                 XGR_INVALID_ARGUMENT, "its buffer has 4");
  call.inputs[0].data = second_is_outside;
  EXPECT_REFUSAL(xgr_instance_run(model.instance, method, call.inputs, 3, &error), XGR_INVALID_ARGUMENT, "4096");
  assert_null(strstr(error.message, "partly updated"));
  assert_false(xgr_instance_state_is_partial(model.instance));
  call.inputs[2].dtype = XGR_INT32;
  EXPECT_REFUSAL(xgr_instance_run(model.instance, method, call.inputs, 3, &error), XGR_INVALID_ARGUMENT, "input 2");

  expect_state(&model, before);
  run_calls(&model, 1, 3);
  unload(&model);
}

static void a_failure_after_an_update_in_place_says_so(void** state) {
  (void)state;
  loaded model = load("state_cache", NULL);
  xgr_fixture_call call = call_of(&model, 1);
  call.inputs[2].data = second_is_outside;
  EXPECT_REFUSAL(xgr_fixture_run(model.program, model.instance, &call, &error), XGR_INVALID_ARGUMENT,
                 "the state is partly updated, and must be reset or restored");
  assert_non_null(strstr(error.message, "4096"));
  assert_true(xgr_instance_state_is_partial(model.instance));
  EXPECT_OK(xgr_instance_reset_state(model.instance, &error));
  assert_false(xgr_instance_state_is_partial(model.instance));
  run_calls(&model, 0, 3);
  unload(&model);
}

static void a_mutated_input_is_written_only_if_it_is_also_the_buffer(void** state) {
  (void)state;
  loaded model = load("mutated_input", NULL);
  const xgr_fixture_call call = call_of(&model, 0);
  const xgr_fixture_call untouched = call_of(&model, 0);
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &call, &error));
  xgr_expect_tensor(&call.inputs[1], &untouched.inputs[1]);

  const xgr_method* method = xgr_program_method(model.program, 0);
  const xgr_buffer buffers[2] = {{.data = (void*)call.inputs[1].data, .size = call.inputs[1].size}};
  xgr_tensor result;
  EXPECT_OK(xgr_instance_run_into(model.instance, method, call.inputs, 2, buffers, 2, &error));
  EXPECT_OK(xgr_instance_output(model.instance, method, 1, &result, &error));
  xgr_expect_tensor(&call.inputs[1], &call.outputs[0]);
  xgr_expect_tensor(&result, &call.outputs[1]);
  unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reset_gives_zeros_or_the_contents_in_the_file),
      cmocka_unit_test(instances_of_one_program_have_their_own_state),
      cmocka_unit_test(saved_state_goes_on_in_the_same_instance_or_another),
      cmocka_unit_test(foreign_or_cut_state_is_refused_and_changes_nothing),
      cmocka_unit_test(saved_state_holds_only_the_rows_that_were_written),
      cmocka_unit_test(spans_that_miss_their_buffers_are_refused_despite_a_right_checksum),
      cmocka_unit_test(any_flipped_bit_is_refused),
      cmocka_unit_test(state_belongs_to_the_bytes_of_its_model_however_they_are_loaded),
      cmocka_unit_test(state_of_every_version_is_restored),
      cmocka_unit_test(without_share_state_each_method_has_its_own_buffer),
      cmocka_unit_test(a_cache_is_updated_in_place),
      cmocka_unit_test(a_refused_call_changes_no_state),
      cmocka_unit_test(a_failure_after_an_update_in_place_says_so),
      cmocka_unit_test(a_mutated_input_is_written_only_if_it_is_also_the_buffer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
