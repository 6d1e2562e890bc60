/* The pool's choice of width, on a simulated clock. */
#include "core/parallel/backoff.h"

#include "core/numbers.h"
#include "support/fixture.h"

typedef struct machine {
  xgr_backoff backoff;
  xgr_nanoseconds now;
} machine;

/* Works for some milliseconds. Each thread beyond `free_cores` loses 3 ms out of every `period`. Returns how many of
 * the milliseconds had such a thread. */
static int work(machine* self, int milliseconds, size_t free_cores, int period) {
  int crowded = 0;
  for (int i = 1; i <= milliseconds; i++) {
    const size_t width = self->backoff.width;
    const xgr_nanoseconds extra = width > free_cores ? (xgr_nanoseconds)(width - free_cores) : 0;
    self->now += XGR_MILLISECOND;
    crowded += extra > 0;
    assert_in_range(xgr_backoff_update(&self->backoff, self->now, width > 1 ? XGR_MILLISECOND : 0,
                                       i % period == 0 ? extra * 3 * XGR_MILLISECOND : 0),
                    1, self->backoff.full_width);
  }
  return crowded;
}

static void it_keeps_to_the_free_cores_and_takes_the_rest_back(void** state) {
  (void)state;
  static const size_t cases[][2] = {{2, 1}, {4, 1}, {8, 5}, {64, 1}, {64, 40}};
  for (size_t i = 0; i < XGR_COUNT_OF(cases); i++) {
    machine self = {xgr_backoff_make(cases[i][0]), 0};
    assert_in_range(work(&self, 20000, cases[i][1], 6), 1, 1000);
    assert_true(2 * self.backoff.width > cases[i][1]);
    (void)work(&self, 1500, cases[i][0], 6);
    assert_int_equal(self.backoff.width, cases[i][0]);
  }
}

static void a_time_slice_lost_now_and_then_changes_nothing(void** state) {
  (void)state;
  machine self = {xgr_backoff_make(2), 0};
  assert_int_equal(work(&self, 5000, 1, 50), 5000);
}

static void a_short_burst_of_other_work_is_soon_forgotten(void** state) {
  (void)state;
  machine self = {xgr_backoff_make(2), 0};
  (void)work(&self, 5000, 1, 6);
  (void)work(&self, 1000, 2, 6);
  (void)work(&self, 12, 1, 6);
  assert_int_equal(self.backoff.width, 1);
  (void)work(&self, 30, 2, 6);
  assert_int_equal(self.backoff.width, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_keeps_to_the_free_cores_and_takes_the_rest_back),
      cmocka_unit_test(a_time_slice_lost_now_and_then_changes_nothing),
      cmocka_unit_test(a_short_burst_of_other_work_is_soon_forgotten),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
