#include "kernels/arrays/order.h"

#include <stdlib.h>

#include "support/graphs.h"

/* The reference counts, for each key, those that come before it. */
static void check_order(size_t count, size_t wanted, uint32_t spread, uint64_t step, uint64_t* seed) {
  int64_t* given = malloc((2 * count + xgr_order_room(count, wanted)) * sizeof *given);
  int64_t* keys = given + count;
  for (size_t i = 0; i < count; i++) {
    keys[i] = given[i] = (int64_t)(((uint64_t)xgr_test_random(seed, spread) - spread / 2) * step);
  }
  xgr_order_largest(keys, count, wanted, keys + count);
  for (size_t i = 0; i < count; i++) {
    size_t place = 0;
    for (size_t j = 0; j < count; j++) {
      place += given[j] > given[i] || (given[j] == given[i] && j < i);
    }
    assert_true(place >= wanted || keys[place] == (int64_t)i);
  }
  free(given);
}

static void the_order_is_stable_by_every_method(void** state) {
  (void)state;
  static const size_t counts[] = {1, 2, 8, 9, 37, 127, 128, 700};
  static const uint64_t steps[] = {1, 1U << 29, 0x9E3779B97F4A7C15, (uint64_t)1 << 63};
  uint64_t seed = 1;
  for (size_t i = 0; i < XGR_COUNT_OF(counts); i++) {
    for (size_t k = 0; k < XGR_COUNT_OF(steps); k++) {
      check_order(counts[i], counts[i], 1, steps[k], &seed);
      check_order(counts[i], counts[i], 1000000, steps[k], &seed);
      check_order(counts[i], 1 + counts[i] / 2, 9, steps[k], &seed);
      check_order(counts[i], 1 + counts[i] / 40, 50, steps[k], &seed);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_order_is_stable_by_every_method)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
