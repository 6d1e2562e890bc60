#include "kernels/arrays/lines_f32.h"

#include "support/floats.h"

static int64_t first_extreme(const float* x, size_t length, size_t stride, float sign) {
  size_t best = 0;
  for (size_t i = 1; i < length && !isnan(x[best * stride]); i++) {
    best = isnan(x[i * stride]) || sign * x[i * stride] > sign * x[best * stride] ? i : best;
  }
  return (int64_t)best;
}

static bool is_below(float a, float b) { return a < b || (isnan(b) && !isnan(a)); }

static void check_ranks(const xgr_lines_f32_kernels* kernels, const float* x, size_t length, bool descends) {
  const size_t wanted = 1 + length * 7 % 67 % xgr_min_size(length, XGR_MOST_RANKED);
  int64_t* indices = (int64_t*)xgr_guarded_floats(2 * wanted);
  kernels->rank(x, length, descends, wanted, indices);
  for (size_t i = 0; i < length; i++) {
    size_t ahead = 0;
    for (size_t j = 0; j < length; j++) {
      const bool ties = !is_below(x[i], x[j]) && !is_below(x[j], x[i]);
      ahead += ties ? j < i : is_below(x[i], x[j]) == descends;
    }
    assert_true(ahead >= wanted || indices[ahead] == (int64_t)i);
  }
}

static void check_softmax(const xgr_lines_f32_kernels* kernels, const float* x, size_t length, size_t count) {
  float* shares = xgr_guarded_floats(length * count);
  float* logarithms = xgr_guarded_floats(length * count);
  kernels->softmax(x, length, count, count, false, shares);
  kernels->softmax(x, length, count, count, true, logarithms);
  for (size_t c = 0; c < count; c++) {
    double total = 0;
    for (size_t i = c; i < length * count; i += count) {
      total += x[i] == INFINITY ? NAN : exp((double)x[i]);
    }
    for (size_t i = c; i < length * count; i += count) {
      const double share = exp((double)x[i]) / total;
      xgr_expect_near(shares[i], share, 1e-6 * share);
      xgr_expect_near(logarithms[i], log(share), 2e-6);
    }
  }
}

/* Few distinct numbers make ties. */
static void check_lines(const xgr_lines_f32_kernels* kernels, size_t length, size_t count, uint64_t seed) {
  static const float numbers[] = {-INFINITY, -0.0F, 0, 1, -2, INFINITY, NAN, -NAN};
  float* x = xgr_guarded_floats(length * count);
  float* sums = xgr_guarded_floats(length * count);
  int64_t* indices = (int64_t*)xgr_guarded_floats(2 * count);
  kernels->running_sums(x, length, count, count, sums);
  for (size_t c = 0; c < count; c++) {
    double total = 0;
    for (size_t i = 0; i < length; i++) {
      total += x[i * count + c];
      xgr_expect_near(sums[i * count + c], (float)total, 0);
    }
  }
  check_ranks(kernels, x + length * (count - 1), length, seed % 2 == 0);
  check_softmax(kernels, x, length, count);
  const uint32_t kinds = 1 + (uint32_t)(seed % XGR_COUNT_OF(numbers));
  for (size_t i = 0; i < length * count; i++) {
    x[i] = numbers[xgr_test_random(&seed, kinds)];
  }
  check_softmax(kernels, x, length, count);
  for (int sign = -1; sign <= 1; sign += 2) {
    check_ranks(kernels, x + length * (count - 1), length, sign > 0);
    kernels->choose(x, length, count, count, (float)sign, indices);
    for (size_t c = 0; c < count; c++) {
      assert_int_equal(indices[c], first_extreme(x + c, length, count, (float)sign));
    }
  }
  xgr_release_floats();
}

static void lines_of_odd_sizes_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const size_t counts[] = {1, 1, 2, 19, XGR_MOST_LINES};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 140; i++) {
      check_lines(xgr_lines_f32_kernels_for(*cpu), 1 + i * 3 % 71, counts[i % 5], i);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(lines_of_odd_sizes_are_right_and_stay_in_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
