#include "ir/target.h"

#include "support/node.h"

static void products_are_ours_only_on_the_arm_cores_that_they_suit(void** state) {
  (void)state;
  static const struct {
    xgr_cpu_features cpu;
    bool floats, integers;
  } cores[] = {{0, false, false},
               {XGR_CPU_NEON, true, false},
               {XGR_CPU_NEON | XGR_CPU_NEON_DOT, true, true},
               {XGR_CPU_NEON | XGR_CPU_IN_ORDER, false, false},
               {XGR_CPU_NEON | XGR_CPU_NEON_DOT | XGR_CPU_NEON_I8MM | XGR_CPU_IN_ORDER, false, false}};
  for (size_t i = 0; i < sizeof cores / sizeof *cores; i++) {
    xgr_target target = {.cpu = cores[i].cpu};
    assert_int_equal(xgr_target_takes_our_float_products(&target), cores[i].floats);
    assert_int_equal(xgr_target_takes_our_integer_products(&target), cores[i].integers);
    target.forces_products = true;
    assert_true(xgr_target_takes_our_float_products(&target) && xgr_target_takes_our_integer_products(&target));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(products_are_ours_only_on_the_arm_cores_that_they_suit)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
