/* What an instance tells its observer. */
#include <stdio.h>
#include <string.h>

#include "support/fixture.h"
#include "xgr/inspect.h"

static xgr_error error;

#define EXPECT_OK(call) xgr_expect_ok((call), &error)

enum { MOST_STEPS = 256 };

typedef struct tally {
  size_t open_count; /* Of the steps that have begun and not ended. */
  struct seen {
    xgr_step_info info;
    char operands[256];
    size_t count;
  } steps[MOST_STEPS]; /* By id. */
} tally;

static void before_step(void* context, const xgr_step_info* step) {
  assert_int_equal(step->depth, ((tally*)context)->open_count++);
}

static void after_step(void* context, const xgr_step_info* step) {
  tally* self = context;
  assert_int_equal(step->depth, --self->open_count);
  assert_true(step->id < MOST_STEPS);
  struct seen* seen = &self->steps[step->id];
  assert_true(seen->count++ == 0 || (seen->info.op == step->op && seen->info.depth == step->depth));
  seen->info = *step;
  snprintf(seen->operands, sizeof seen->operands, "%s", step->operands);
}

/* Makes the fixture's first call twice, and ends the observation in between. */
static void observe_first_call(const char* fixture, bool describes_work, tally* out) {
  xgr_region region = {0};
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  const xgr_fixture_call call = xgr_fixture_read_call(fixture, 0, &region);
  const xgr_observation observation = {sizeof observation, {out, before_step, after_step}, describes_work};
  memset(out, 0, sizeof *out);
  const xgr_option unfused = {.key = "prefer_in_tree_kernel", .type = XGR_OPTION_BOOL};
  const xgr_program_options options = {.struct_size = sizeof options, .options = &unfused, .option_count = 1};
  EXPECT_OK(xgr_fixture_load(fixture, &options, &program, &error));
  EXPECT_OK(xgr_instance_create(program, NULL, &instance, &error));
  EXPECT_OK(xgr_instance_observe(instance, &observation, &error));
  EXPECT_OK(xgr_fixture_run(program, instance, &call, &error));
  EXPECT_OK(xgr_instance_observe(instance, NULL, &error));
  EXPECT_OK(xgr_fixture_run(program, instance, &call, &error));
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
  xgr_region_free(&region);
}

static const struct seen* first_of(const tally* found, const char* op) {
  size_t id = 0;
  while (found->steps[id].count == 0 || strcmp(found->steps[id].info.op, op) != 0) {
    assert_true(++id < MOST_STEPS);
  }
  return &found->steps[id];
}

static tally found;

static void work_is_described_only_on_request(void** state) {
  (void)state;
  observe_first_call("dynamic_batch", true, &found);
  const struct seen* linear = first_of(&found, "linear");
  assert_int_equal(linear->count, 1);
  assert_string_equal(linear->operands, "float32[4,6] [10,6] [10] -> [4,10]");
  assert_int_equal(linear->info.multiply_adds, 4 * 6 * 10);
  assert_int_equal(linear->info.bytes_touched, (4 * 6 + 10 * 6 + 10 + 4 * 10) * sizeof(float));

  observe_first_call("dynamic_batch", false, &found);
  assert_string_equal(linear->operands, "");
  assert_true(linear->count == 1 && linear->info.multiply_adds == 0);
}

static void a_convolution_counts_its_filter_for_each_pixel(void** state) {
  (void)state;
  observe_first_call("channels_last_image", true, &found);
  assert_int_equal(first_of(&found, "conv")->info.multiply_adds, (2 * 3 * 6) * (4 * 3 * 2 * 3));
}

static void the_steps_of_bodies_come_within_their_loop(void** state) {
  (void)state;
  observe_first_call("map_nested", true, &found);
  const struct seen* innermost = first_of(&found, "multiply");
  assert_int_equal(first_of(&found, "loop")->count, 1);
  assert_int_equal(innermost->info.depth, 2);
  assert_int_equal(innermost->count, 2 * 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(work_is_described_only_on_request),
      cmocka_unit_test(a_convolution_counts_its_filter_for_each_pixel),
      cmocka_unit_test(the_steps_of_bodies_come_within_their_loop),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
