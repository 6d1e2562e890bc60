/* What an instance tells an observer of its runs, and a visitor of its plan. */
#include <stdio.h>
#include <string.h>

#include "support/fixture.h"
#include "xgr/inspect.h"

static xgr_error error;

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
  const xgr_observation observation = {sizeof observation, describes_work, {out, before_step, after_step}};
  memset(out, 0, sizeof *out);
  const xgr_option unfused = {.key = "optimize", .type = XGR_OPTION_BOOL};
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

typedef struct visit {
  size_t step_count, source_count, slot_count, arena_end;
  uint64_t multiply_adds;
  xgr_arena_slot slots[MOST_STEPS];
} visit;

static void visit_step(void* context, const xgr_step_info* step) {
  visit* self = context;
  assert_int_equal(step->index, self->step_count++);
  self->multiply_adds += step->multiply_adds;
}

static void visit_source(void* context, size_t step) {
  visit* self = context;
  assert_true(step + 1 < self->step_count);
  self->source_count++;
}

static void visit_slot(void* context, const xgr_arena_slot* slot) {
  visit* self = context;
  for (const xgr_arena_slot* other = self->slots; other < self->slots + self->slot_count; other++) {
    const bool is_live_together = other->first_step <= slot->last_step && slot->first_step <= other->last_step;
    assert_false(is_live_together && other->offset < slot->offset + slot->size &&
                 slot->offset < other->offset + other->size);
  }
  assert_true(slot->last_step < self->step_count && (!slot->is_scratch || slot->first_step == slot->last_step));
  self->slots[self->slot_count++] = *slot;
  self->arena_end = slot->offset + slot->size > self->arena_end ? slot->offset + slot->size : self->arena_end;
}

static visit visit_plan(const xgr_loaded* model) {
  visit seen = {0};
  const xgr_plan_visitor visitor = {sizeof visitor, &seen, visit_step, visit_source, visit_slot};
  EXPECT_OK(xgr_instance_visit_plan(model->instance, model->method, &visitor, &error));
  assert_int_equal(seen.step_count, xgr_method_step_count(model->method));
  assert_true(seen.source_count > 0);
  return seen;
}

static void a_visitor_sees_work_and_slots_only_while_shapes_are_known(void** state) {
  (void)state;
  xgr_loaded model = xgr_load_fixture("language_model", NULL, NULL);
  visit seen = visit_plan(&model);
  assert_true(seen.multiply_adds == 0 && seen.slot_count == 0);

  xgr_memory_info memory = {.struct_size = sizeof memory};
  EXPECT_OK(
      xgr_instance_measure(model.instance, model.method, model.call.inputs, model.call.input_count, &memory, &error));
  seen = visit_plan(&model);
  assert_true(seen.multiply_adds > 0);
  assert_in_range(memory.arena_size, seen.arena_end, seen.arena_end + XGR_ARENA_SLACK);

  EXPECT_OK(xgr_instance_trim(model.instance, &error));
  seen = visit_plan(&model);
  assert_true(seen.multiply_adds == 0 && seen.slot_count == 0);
  EXPECT_OK(xgr_instance_visit_plan(model.instance, model.method,
                                    &(xgr_plan_visitor){.struct_size = sizeof(xgr_plan_visitor)}, &error));
  xgr_unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(work_is_described_only_on_request),
      cmocka_unit_test(a_convolution_counts_its_filter_for_each_pixel),
      cmocka_unit_test(the_steps_of_bodies_come_within_their_loop),
      cmocka_unit_test(a_visitor_sees_work_and_slots_only_while_shapes_are_known),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
