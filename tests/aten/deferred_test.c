/* Calls whose numbers change from run to run: those of cases/deferred.py. */
#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/heap.h"

enum { LENGTH = 12 };

static const char CONVOLUTION[] = "0 aten::convolution.out:dynamic";
static const char EXPONENTIAL[] = "1 aten::exponential.out:dynamic";
static const float RAMP[2 * LENGTH] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}; /* The second channel is zeros. */

typedef struct subject {
  xgr_program* program;
  xgr_instance* instance;
  xgr_error error;
  xgr_tensor output;
  xgr_test_heap* heap;
  size_t cancel_at; /* The count of allocations from which each one cancels the run. 0: none does. */
} subject;

static void* reallocate(void* context, void* block, size_t size) {
  const subject* self = context;
  if (self->cancel_at > 0 && self->heap->allocations >= self->cancel_at) {
    xgr_instance_cancel(self->instance);
  }
  const xgr_allocator counted = xgr_test_allocator(self->heap);
  return counted.reallocate(counted.context, block, size);
}

static xgr_status open_subject(subject* self, xgr_test_heap* heap) {
  const xgr_option seed = {"seed", XGR_OPTION_INT, 7, NULL, NULL};
  const xgr_program_options options = {.struct_size = sizeof options,
                                       .allocator = {.reallocate = reallocate, .context = self},
                                       .options = &seed,
                                       .option_count = 1};
  self->heap = heap;
  XGR_TRY(xgr_program_load_file(XGR_FIXTURES_DIR "/aten/deferred.pte", &options, &self->program, &self->error));
  return xgr_instance_create(self->program, NULL, &self->instance, &self->error);
}

static void close_subject(subject* self, const xgr_test_heap* heap) {
  xgr_instance_destroy(self->instance);
  xgr_program_destroy(self->program);
  assert_int_equal(heap->live_blocks, 0);
}

static xgr_status run(subject* self, const char* name, int64_t number) {
  const xgr_tensor inputs[] = {
      {.dtype = XGR_FLOAT32, .rank = 3, .dims = (const int64_t[]){1, 2, LENGTH}, .data = RAMP, .size = sizeof RAMP},
      {.dtype = XGR_INT64, .data = &number, .size = sizeof number}};
  const xgr_method* method = NULL;
  XGR_TRY(xgr_program_find_method(self->program, name, &method, &self->error));
  XGR_TRY(xgr_instance_run(self->instance, method, inputs, XGR_COUNT_OF(inputs), &self->error));
  return xgr_instance_output(self->instance, method, 0, &self->output, &self->error);
}

static xgr_status convolve(subject* self, int64_t dilation) {
  XGR_TRY(run(self, CONVOLUTION, dilation));
  assert_int_equal(self->output.dims[2], LENGTH - dilation);
  for (int64_t i = 0; i < LENGTH - dilation; i++) {
    assert_true(((const float*)self->output.data)[i] == RAMP[i] + 10 * RAMP[i + dilation]);
  }
  return XGR_OK;
}

static void each_run_obeys_its_own_number_and_a_bad_one_does_no_harm(void** state) {
  (void)state;
  static const int64_t dilations[] = {1, 2, 1, 3, 4, 5, 6, 2, 2, 11, 1, 6};
  xgr_test_heap heap = {0};
  subject self = {0};
  xgr_expect_ok(open_subject(&self, &heap), &self.error);
  for (size_t i = 0; i < XGR_COUNT_OF(dilations); i++) {
    xgr_expect_ok(convolve(&self, dilations[i]), &self.error);
    assert_int_equal(run(&self, CONVOLUTION, -(int64_t)i), XGR_INVALID_ARGUMENT);
    assert_non_null(strstr(self.error.message, "dilation"));
  }
  close_subject(&self, &heap);
}

static void recent_numbers_allocate_nothing(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  subject self = {0};
  xgr_expect_ok(open_subject(&self, &heap), &self.error);
  size_t before = 0;
  for (int64_t i = 0; i < 12; i++) {
    before = i <= 4 ? heap.allocations : before;
    xgr_expect_ok(convolve(&self, 1 + i % 4), &self.error);
  }
  assert_int_equal(heap.allocations, before);
  close_subject(&self, &heap);
}

static void every_failure_to_allocate_is_reported_and_leaks_nothing(void** state) {
  (void)state;
  for (size_t n = 1;; n++) {
    xgr_test_heap heap = {.fail_at = n};
    subject self = {0};
    xgr_status status = open_subject(&self, &heap);
    status = status == XGR_OK ? convolve(&self, 2) : status;
    close_subject(&self, &heap);
    assert_int_equal(status, heap.did_fail ? XGR_OUT_OF_MEMORY : XGR_OK);
    if (!heap.did_fail) {
      break;
    }
  }
}

static void a_cancel_while_a_step_is_planned_spoils_no_later_run(void** state) {
  (void)state;
  xgr_status status = XGR_CANCELLED;
  for (size_t n = 0; status != XGR_OK; n++) {
    xgr_test_heap heap = {0};
    subject self = {0};
    xgr_expect_ok(open_subject(&self, &heap), &self.error);
    self.cancel_at = heap.allocations + n;
    status = convolve(&self, 2);
    assert_true(status == XGR_CANCELLED || (status == XGR_OK && n > 0));
    self.cancel_at = 0;
    xgr_expect_ok(convolve(&self, 2), &self.error);
    close_subject(&self, &heap);
  }
}

static void draws_follow_the_seed_and_a_new_number_does_not_repeat_them(void** state) {
  (void)state;
  xgr_test_heap heap = {0};
  subject self = {0};
  float first[LENGTH];
  xgr_expect_ok(open_subject(&self, &heap), &self.error);
  xgr_expect_ok(run(&self, EXPONENTIAL, 1), &self.error);
  memcpy(first, self.output.data, sizeof first);
  xgr_expect_ok(run(&self, EXPONENTIAL, 2), &self.error);
  size_t repeats = 0;
  for (size_t i = 0; i < LENGTH; i++) {
    repeats += fabsf(2 * ((const float*)self.output.data)[i] - first[i]) < 1e-6F;
  }
  assert_true(repeats < LENGTH / 2);
  close_subject(&self, &heap);
  xgr_expect_ok(open_subject(&self, &heap), &self.error);
  xgr_expect_ok(run(&self, EXPONENTIAL, 1), &self.error);
  assert_memory_equal(first, self.output.data, sizeof first);
  close_subject(&self, &heap);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_run_obeys_its_own_number_and_a_bad_one_does_no_harm),
      cmocka_unit_test(recent_numbers_allocate_nothing),
      cmocka_unit_test(every_failure_to_allocate_is_reported_and_leaks_nothing),
      cmocka_unit_test(a_cancel_while_a_step_is_planned_spoils_no_later_run),
      cmocka_unit_test(draws_follow_the_seed_and_a_new_number_does_not_repeat_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
