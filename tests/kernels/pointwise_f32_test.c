#include "kernels/pointwise_f32.h"

#include <float.h>
#include <string.h>

#include "kernels/softmax_f32.h"
#include "support/floats.h"

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double silu(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x * erfc(-x / sqrt(2)) / 2; }
static double gelu_tanh(double x) { return x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2; }
static double hardsigmoid(double x) { return fmin(fmax(x + 3, 0), 6) / 6; }
static double hardswish(double x) { return x * hardsigmoid(x); }
static double rsqrt(double x) { return 1 / sqrt(x); }

/* The bounds are those of vector_math.h. */
static const struct {
  xgr_function_f32 function;
  double (*exact)(double);
  double of_result, of_argument;
} functions[] = {
    {XGR_FUNCTION_exp, exp, 3e-7, 0},
    {XGR_FUNCTION_erf, erf, 6e-7, 0},
    {XGR_FUNCTION_tanh, tanh, 6e-7, 0},
    {XGR_FUNCTION_sigmoid, sigmoid, 6e-7, 0},
    {XGR_FUNCTION_silu, silu, 0, 6e-7},
    {XGR_FUNCTION_gelu, gelu, 0, 6e-7},
    {XGR_FUNCTION_gelu_tanh, gelu_tanh, 0, 6e-7},
    {XGR_FUNCTION_hardswish, hardswish, 0, 6e-7},
    {XGR_FUNCTION_sqrt, sqrt, 0x1p-24, 0},
    {XGR_FUNCTION_rsqrt, rsqrt, 0x1p-23, 0},
};

/* Half are spread over all bit patterns, and half over where the functions bend. */
static float* arguments(size_t count) {
  float* x = xgr_guarded_floats(count);
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = (uint32_t)i * 2654435761U;
    memcpy(&x[i], &bits, sizeof bits);
    x[i] = i % 2 == 0 ? x[i] : (float)((bits * 0x1p-31 - 1) * (i % 4 == 1 ? 6 : 95));
  }
  return x;
}

static void functions_meet_their_bounds_over_the_whole_range(void** state) {
  (void)state;
  enum { COUNT = 20011 };
  const float* x = arguments(COUNT);
  float* y = xgr_guarded_floats(COUNT);
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t f = 0; f < XGR_COUNT_OF(functions); f++) {
      xgr_pointwise_f32_kernels_for(*cpu)->map[functions[f].function](COUNT, x, NULL, y);
      for (size_t i = 0; i < COUNT; i++) {
        const double exact = functions[f].exact(x[i]);
        xgr_expect_near(
            y[i], exact > FLT_MAX ? INFINITY : exact,
            functions[f].of_result * fabs(exact) +
                (functions[f].of_argument * fabsf(x[i]) + FLT_MIN * (1 + 100.0 * (functions[f].of_argument > 0))));
      }
    }
  }
  xgr_release_floats();
}

static void hardsigmoid_is_within_its_fixed_bound(void** state) {
  (void)state;
  float x[81];
  float y[XGR_COUNT_OF(x)];
  for (size_t i = 0; i < XGR_COUNT_OF(x); i++) {
    x[i] = (float)i / 10 - 4;
  }
  XGR_FOR_EACH_VARIANT(cpu) {
    xgr_pointwise_f32_kernels_for(*cpu)->map[XGR_FUNCTION_hardsigmoid](XGR_COUNT_OF(x), x, NULL, y);
    for (size_t i = 0; i < XGR_COUNT_OF(x); i++) {
      assert_true(fabs(y[i] - hardsigmoid(x[i])) <= 0x1p-23);
    }
  }
}

static void infinities_give_the_limits(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t f = 0; functions[f].of_argument == 0; f++) {
      float y[] = {INFINITY, -INFINITY, NAN};
      xgr_pointwise_f32_kernels_for(*cpu)->map[functions[f].function](3, y, NULL, y);
      assert_true(y[0] == functions[f].exact(INFINITY) && y[1] == functions[f].exact(-INFINITY) && isnan(y[2]));
    }
  }
}

static void check_rms_norm(const xgr_pointwise_f32_kernels* kernels, size_t count) {
  const float* x = xgr_guarded_floats(count);
  const float* weight = count % 3 != 0 ? xgr_guarded_floats(count) : NULL;
  float* y = xgr_guarded_floats(count);
  kernels->rms_norm(count, x, weight, 0.25F, y);
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    squares += (double)x[i] * x[i];
  }
  for (size_t i = 0; i < count; i++) {
    const double exact = x[i] / sqrt(squares / (double)count + 0.25) * (weight != NULL ? weight[i] : 1);
    xgr_expect_near(y[i], exact, 40 * 0x1p-24 * fabs(exact));
  }
}

static void check_rotations(const xgr_pointwise_f32_kernels* kernels, size_t half) {
  const float* x = xgr_guarded_floats(2 * half);
  const float* c = xgr_guarded_floats(2 * half);
  const float* s = xgr_guarded_floats(2 * half);
  float* y = xgr_guarded_floats(2 * half);
  kernels->rotate_halves(2 * half, x, c, s, y);
  for (size_t i = 0; i < 2 * half; i++) {
    xgr_expect_near(y[i], (double)x[i] * c[i] + (double)(i < half ? -x[i + half] : x[i - half]) * s[i], 0x1p-22);
  }
  kernels->rotate_pairs(half, x, c + half, s + half, y);
  for (size_t i = 0; i < 2 * half; i++) {
    xgr_expect_near(
        y[i], (double)x[i] * c[half + i / 2] + (double)(i % 2 == 0 ? -x[i + 1] : x[i - 1]) * s[half + i / 2], 0x1p-22);
  }
}

/* The one value is 1 for the first key and 0 for the rest, so the result is that key's share. */
static void check_softmax(const xgr_softmax_f32_kernels* kernels, size_t count) {
  enum { QUERIES = XGR_SOFTMAX_QUERIES };
  float* x = xgr_guarded_floats((1 + count) * QUERIES);
  xgr_running_softmax* running = (void*)xgr_guarded_floats((size_t)3 * QUERIES);
  double first[QUERIES];
  double totals[QUERIES] = {0};
  for (size_t i = 0; i < (1 + count) * QUERIES; i++) {
    x[i] = i % 7 == 1 || i % QUERIES == 3 ? -INFINITY : 1000 + rintf(256 * x[i]) / 16;
    totals[i % QUERIES] += exp(x[i] - 1000.0);
    if (i < QUERIES) {
      first[i] = totals[i];
    }
  }
  kernels->start(running, 1);
  kernels->weigh(running, 1, (xgr_per_query*)x, 1);
  memcpy(running->totals, x, sizeof *running->totals);
  kernels->weigh(running, 1, (xgr_per_query*)x + 1, count);
  kernels->finish(running, 1, NAN);
  for (size_t i = 0; i < QUERIES; i++) {
    xgr_expect_near(running->totals[0][i], first[i] / totals[i], 1e-6 * first[i] / totals[i]);
  }
}

static void rows_of_every_length_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t count = 1; count < 75; count++) {
      check_rms_norm(xgr_pointwise_f32_kernels_for(*cpu), count);
      check_rotations(xgr_pointwise_f32_kernels_for(*cpu), count);
      check_softmax(xgr_softmax_f32_kernels_for(*cpu), count);
      xgr_release_floats();
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_meet_their_bounds_over_the_whole_range),
      cmocka_unit_test(hardsigmoid_is_within_its_fixed_bound),
      cmocka_unit_test(infinities_give_the_limits),
      cmocka_unit_test(rows_of_every_length_are_right_and_stay_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
