#include "kernels/arrays/quantize_rows.h"

#include "support/guard.h"
#include "support/node.h"
#include "support/variants.h"

static void check_row(const xgr_quantize_rows_kernels* kernels, const float* values, size_t count, int8_t* levels) {
  float low = 0;
  float high = 0;
  for (size_t i = 0; i < count; i++) {
    low = fminf(low, values[i]);
    high = fmaxf(high, values[i]);
  }
  const xgr_row_quantization expected = xgr_choose_row_quantization(low, high);
  const xgr_row_quantization chosen = kernels->quantize_row(values, count, levels);
  assert_true(chosen.scale == expected.scale);
  assert_int_equal(chosen.zero_point, expected.zero_point);
  for (size_t i = 0; i < count; i++) {
    const float level = rintf(values[i] * (1 / chosen.scale)) + (float)chosen.zero_point;
    assert_int_equal(levels[i], (int)fminf(fmaxf(level, INT8_MIN), INT8_MAX));
  }
}

static void check_variant(const xgr_quantize_rows_kernels* kernels) {
  static const float oddities[] = {0, 1e6F, -1e6F, NAN, INFINITY, -INFINITY};
  uint32_t seed = 1;
  for (size_t count = 1; count < 70; count++) {
    const xgr_guard_side side = count % 3 == 0 ? XGR_GUARD_START : XGR_GUARD_END;
    const xgr_guarded input = xgr_guarded_create(count * sizeof(float), side);
    const xgr_guarded output = xgr_guarded_create(count, side);
    float* values = input.data;
    check_row(kernels, values, count, output.data);
    for (size_t turn = 0; turn < XGR_COUNT_OF(oddities); turn++) {
      for (size_t i = 0; i < count; i++) {
        values[i] = (float)xgr_test_below(&seed, 1000) / 100 - (float)(count % 4 * 4);
      }
      values[xgr_test_below(&seed, (uint32_t)count)] = oddities[turn];
      check_row(kernels, values, count, output.data);
    }
    xgr_guarded_destroy(input);
    xgr_guarded_destroy(output);
  }
}

static void every_variant_gives_the_levels_of_the_definition(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) { check_variant(xgr_quantize_rows_kernels_for(*cpu)); }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_gives_the_levels_of_the_definition)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
