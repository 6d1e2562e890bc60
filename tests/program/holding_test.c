/* Held inputs, and the work that a decoder's step leaves out. */
#include <string.h>

#include "support/fixture.h"
#include "support/heap.h"
#include "xgr/inspect.h"

static xgr_error error;

typedef struct decoder {
  xgr_test_heap heap;
  xgr_region region;
  xgr_program* program;
  xgr_instance* instance;
  const xgr_method* method;
  xgr_fixture_call calls[6];
  size_t products;
} decoder;

static void count_products(void* context, const xgr_step_info* step) {
  ((decoder*)context)->products += strcmp(step->op, "linear") == 0;
}

static void open_decoder(decoder* d, const char* fixture) {
  const xgr_program_options options = {.struct_size = sizeof options, .allocator = xgr_test_allocator(&d->heap)};
  const xgr_observation observation = {.struct_size = sizeof observation, .observer = {d, count_products, NULL}};
  EXPECT_OK(xgr_fixture_load(fixture, &options, &d->program, &error));
  EXPECT_OK(xgr_instance_create(d->program, NULL, &d->instance, &error));
  EXPECT_OK(xgr_instance_observe(d->instance, &observation, &error));
  d->method = xgr_program_method(d->program, 0);
  for (size_t i = 0; i < sizeof d->calls / sizeof d->calls[0]; i++) {
    d->calls[i] = xgr_fixture_read_call(fixture, i, &d->region);
  }
}

/* Its first two calls have the same second input. */
static void open_and_hold(decoder* d) {
  open_decoder(d, "held_encoding");
  d->calls[1].inputs[1] = d->calls[0].inputs[1];
  EXPECT_OK(xgr_instance_hold_input(d->instance, d->method, 1, &d->calls[0].inputs[1], &error));
}

static void close_decoder(decoder* d) {
  xgr_instance_destroy(d->instance);
  xgr_program_destroy(d->program);
  xgr_region_free(&d->region);
  assert_int_equal(d->heap.live_blocks, 0);
}

static xgr_status call(decoder* d, size_t index) {
  return xgr_fixture_run(d->program, d->instance, &d->calls[index], &error);
}

static void what_depends_on_a_held_input_runs_once(void** state) {
  (void)state;
  decoder d = {0};
  open_and_hold(&d);
  EXPECT_OK(call(&d, 0));
  const size_t allocations = d.heap.allocations;
  EXPECT_OK(call(&d, 1));
  assert_true(d.products == 1 && d.heap.allocations == allocations);
  EXPECT_OK(xgr_instance_release_input(d.instance, d.method, 1, &error));
  EXPECT_OK(call(&d, 1));
  EXPECT_OK(call(&d, 2));
  assert_int_equal(d.products, 3);
  close_decoder(&d);
}

static void holding_again_takes_new_contents_at_the_same_address(void** state) {
  (void)state;
  decoder d = {0};
  open_and_hold(&d);
  EXPECT_OK(call(&d, 0));
  const xgr_tensor* held = &d.calls[0].inputs[1];
  memcpy((void*)held->data, d.calls[2].inputs[1].data, held->size);
  d.calls[2].inputs[1] = *held;
  EXPECT_OK(xgr_instance_hold_input(d.instance, d.method, 1, held, &error));
  EXPECT_OK(call(&d, 2));
  close_decoder(&d);
}

static void state_that_was_reset_is_written_again(void** state) {
  (void)state;
  decoder d = {0};
  open_and_hold(&d);
  EXPECT_OK(call(&d, 0));
  const xgr_bytes written = xgr_saved_state(d.instance, &d.region);
  EXPECT_OK(xgr_instance_reset_state(d.instance, &error));
  EXPECT_OK(call(&d, 1));
  assert_memory_equal(xgr_saved_state(d.instance, &d.region).data, written.data, written.size);
  close_decoder(&d);
}

static void mistakes_are_refused_and_change_nothing(void** state) {
  (void)state;
  decoder d = {0};
  open_and_hold(&d);
  xgr_expect_refusal(call(&d, 2), &error, XGR_INVALID_ARGUMENT, "input 1 is held");
  xgr_expect_refusal(xgr_instance_release_input(d.instance, d.method, 2, &error), &error, XGR_INVALID_ARGUMENT,
                     "no input 2");
  xgr_expect_refusal(xgr_instance_hold_input(d.instance, d.method, 1, &(xgr_tensor){.dtype = XGR_INT8}, &error), &error,
                     XGR_INVALID_ARGUMENT, "must be float32");
  EXPECT_OK(xgr_instance_release_input(d.instance, d.method, 0, &error));
  EXPECT_OK(call(&d, 0));
  close_decoder(&d);
}

static void a_step_at_a_new_position_allocates_nothing(void** state) {
  (void)state;
  decoder d = {0};
  open_decoder(&d, "language_model");
  EXPECT_OK(call(&d, 0));
  EXPECT_OK(call(&d, 1));
  const size_t allocations = d.heap.allocations;
  for (size_t i = 2; i < 6; i++) {
    EXPECT_OK(call(&d, i));
  }
  assert_int_equal(d.heap.allocations, allocations);
  close_decoder(&d);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_depends_on_a_held_input_runs_once),
      cmocka_unit_test(holding_again_takes_new_contents_at_the_same_address),
      cmocka_unit_test(state_that_was_reset_is_written_again),
      cmocka_unit_test(mistakes_are_refused_and_change_nothing),
      cmocka_unit_test(a_step_at_a_new_position_allocates_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
