/* Sweeps each vector function of the row program, in each variant, against the C library in double. */
#include <float.h>
#include <string.h>

#include "core/floats.h"
#include "kernels/attention/softmax_f32.h"
#include "kernels/rows/along.h"
#include "kernels/rows/maps.h"
#include "support/floats.h"

#define ALPHA 0.75

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double silu(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x * erfc(-x / sqrt(2)) / 2; }
static double gelu_tanh(double x) { return x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2; }
static double hardsigmoid(double x) { return isnan(x) ? x : fmin(fmax(x + 3, 0), 6) / 6; }
static double hardswish(double x) { return x * hardsigmoid(x); }
static double rsqrt(double x) { return 1 / sqrt(x); }
static double reciprocal(double x) { return 1 / x; }
static double square(double x) { return x * x; }
static double negate(double x) { return -x; }
static double elu(double x) { return x > 0 ? x : ALPHA * expm1(x); }
static double leaky_relu(double x) { return x > 0 ? x : ALPHA * x; }
static double clamp(double x) { return isnan(x) ? x : fmin(fmax(x, ALPHA), 2); }
static double logical_not(double x) { return x == 0; }

#define AT(name) offsetof(xgr_row_maps, floats.name)

static xgr_row_function* map_at(xgr_cpu_features cpu, size_t offset) {
  xgr_row_function* function = NULL;
  memcpy((void*)&function, (const char*)xgr_row_maps_for(cpu) + offset, sizeof function);
  return function;
}

/* The bounds are those of vector/math.h: shares of the result, of the argument, and of the smaller of that and 1. */
static const struct {
  size_t offset;
  double (*exact)(double);
  double of_result, of_argument, of_small_argument;
} functions[] = {
    {AT(abs), fabs, 0, 0, 0},
    {AT(negate), negate, 0, 0, 0},
    {AT(floor), floor, 0, 0, 0},
    {AT(ceil), ceil, 0, 0, 0},
    {AT(round), rint, 0, 0, 0},
    {AT(clamp), clamp, 0, 0, 0},
    {AT(logical_not), logical_not, 0, 0, 0},
    {AT(square), square, 0x1p-24, 0, 0},
    {AT(sqrt), sqrt, 0x1p-24, 0, 0},
    {AT(rsqrt), rsqrt, 0x1p-23, 0, 0},
    {AT(reciprocal), reciprocal, 0x1p-24, 0, 0},
    {AT(leaky_relu), leaky_relu, 0x1p-24, 0, 0},
    {AT(exp), exp, 3e-7, 0, 0},
    {AT(expm1), expm1, 1e-6, 0, 0},
    {AT(elu), elu, 1e-6, 0, 0},
    {AT(log), log, 3e-7, 0, 0},
    {AT(log1p), log1p, 4e-7, 0, 0},
    {AT(sin), sin, 0, 0, 3e-7},
    {AT(cos), cos, 3e-7, 0, 3e-7},
    {AT(erf), erf, 6e-7, 0, 0},
    {AT(tanh), tanh, 6e-7, 0, 0},
    {AT(sigmoid), sigmoid, 6e-7, 0, 0},
    {AT(hardsigmoid), hardsigmoid, 0x1p-23, 0, 0x1p-23},
    {AT(silu), silu, 0, 6e-7, 0},
    {AT(gelu), gelu, 0, 6e-7, 0},
    {AT(gelu_tanh), gelu_tanh, 0, 6e-7, 0},
    {AT(hardswish), hardswish, 0, 6e-7, 0},
    {AT(atan), atan, 4e-7, 0, 0},
};

static const float specials[] = {0,       -0.0F,        1,        -1,        0.5F, -2.5F, FLT_MAX, -FLT_MAX,
                                 FLT_MIN, FLT_TRUE_MIN, INFINITY, -INFINITY, NAN};

/* The special numbers; and then half spread over all bit patterns, and half over where the functions bend. */
static float* arguments(size_t count) {
  static const double spreads[] = {1, 6, 110, 40000};
  float* x = xgr_guarded_floats(count);
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = (uint32_t)i * 2654435761U;
    x[i] = i % 2 == 0 ? xgr_float_from_bits(bits) : (float)((bits * 0x1p-31 - 1) * spreads[i / 2 % 4]);
  }
  memcpy(x, specials, sizeof specials);
  return x;
}

static void functions_meet_their_bounds_over_the_whole_range(void** state) {
  (void)state;
  enum { COUNT = 30011 };
  float* x = arguments(COUNT);
  float* y = xgr_guarded_floats(COUNT);
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t f = 0; f < XGR_COUNT_OF(functions); f++) {
      map_at(*cpu, functions[f].offset)(&(xgr_row_arguments){1, COUNT, {{x, 0, COUNT}}, {y, 0, COUNT}, ALPHA, 2});
      for (size_t i = 0; i < COUNT; i++) {
        const double exact = functions[f].exact(x[i]);
        const double bound = functions[f].of_result * fabs(exact) +
                             functions[f].of_argument * fminf(fabsf(x[i]), FLT_MAX) +
                             functions[f].of_small_argument * fminf(fabsf(x[i]), 1);
        const bool is_rounded = functions[f].of_result + functions[f].of_argument + functions[f].of_small_argument > 0;
        xgr_expect_near(y[i], fabs(exact) > FLT_MAX ? (float)exact : exact, bound + (is_rounded ? FLT_TRUE_MIN : 0));
      }
    }
  }
  xgr_release_floats();
}

static void angles_and_remainders_are_right_over_the_whole_range(void** state) {
  (void)state;
  enum { COUNT = 20011, SPECIALS = XGR_COUNT_OF(specials) };
  float* a = arguments(COUNT);
  float* b = xgr_guarded_floats(COUNT);
  float* y = xgr_guarded_floats(COUNT);
  for (size_t i = COUNT; i-- > 0;) {
    b[i] = i < (size_t)SPECIALS * SPECIALS ? specials[i / SPECIALS] : a[i * 6 % COUNT];
    a[i] = i < (size_t)SPECIALS * SPECIALS ? specials[i % SPECIALS] : a[i];
  }
  const xgr_row_arguments args = {1, COUNT, {{a, 0, COUNT}, {b, 0, COUNT}}, {y, 0, COUNT}, 0, 0};
  XGR_FOR_EACH_VARIANT(cpu) {
    map_at(*cpu, AT(atan2))(&args);
    for (size_t i = 0; i < COUNT; i++) {
      const double exact = atan2((double)a[i], (double)b[i]);
      xgr_expect_near(y[i], exact, 4e-7 * fabs(exact) + FLT_TRUE_MIN);
    }
    map_at(*cpu, AT(fmod))(&args);
    for (size_t i = 0; i < COUNT; i++) {
      xgr_expect_near(y[i], fmodf(a[i], b[i]), 0);
    }
    map_at(*cpu, AT(remainder))(&args);
    for (size_t i = 0; i < COUNT; i++) {
      const float rest = fmodf(a[i], b[i]);
      xgr_expect_near(y[i], rest != 0 && (rest < 0) != (b[i] < 0) ? rest + b[i] : rest, 0);
    }
  }
  xgr_release_floats();
}

static void powers_are_right_over_the_whole_range_and_exact_for_integers(void** state) {
  (void)state;
  enum { BASES = 2003, EXPONENTS = 101 };
  float* a = arguments(BASES);
  float* b = arguments(EXPONENTS);
  float* y = xgr_guarded_floats((size_t)BASES * EXPONENTS);
  for (size_t i = 0; i < 40; i++) {
    a[20 + i] = b[20 + i] = (float)i - 15;
  }
  XGR_FOR_EACH_VARIANT(cpu) {
    map_at(*cpu, AT(pow))(&(xgr_row_arguments){EXPONENTS, BASES, {{a, 0, BASES}, {b, 1, 1}}, {y, BASES, BASES}, 0, 0});
    for (size_t i = 0; i < (size_t)BASES * EXPONENTS; i++) {
      const double exact = pow((double)a[i % BASES], (double)b[i / BASES]);
      const bool is_float = exact == (float)exact || fabs(exact) > FLT_MAX;
      xgr_expect_near(y[i], is_float ? (float)exact : exact,
                      is_float ? 0 : (0x1p-24 + 1e-9) * fabs(exact) + FLT_TRUE_MIN);
    }
  }
  xgr_release_floats();
}

static float of_two(size_t offset, float a, float b) {
#define CASE(name, result) offset == AT(name) ? (float)(result):
  return CASE(add, a + b) CASE(subtract, a - b) CASE(multiply, a * b) CASE(divide, a / b) CASE(prelu, a > 0 ? a : a * b)
                     CASE(minimum, isunordered(a, b) ? NAN : fminf(a, b))
                         CASE(maximum, isunordered(a, b) ? NAN : fmaxf(a, b)) CASE(logical_and, a != 0 && b != 0)
                             CASE(logical_or, a != 0 || b != 0) CASE(logical_xor, (a != 0) != (b != 0))
                                 CASE(equal, a == b) CASE(not_equal, a != b) CASE(less, a < b) CASE(less_equal, a <= b)
                                     CASE(greater, a > b) CASE(greater_equal, a >= b) a != 0
             ? b
             : a;
}

/* One operand is a column and the other a row, so every pair of special numbers meets. `where` gets a, b and a. */
static void functions_of_several_are_exact_and_broadcast(void** state) {
  (void)state;
  enum { COUNT = XGR_COUNT_OF(specials) };
  float* x = memcpy(xgr_guarded_floats(COUNT), specials, sizeof specials);
  float* y = xgr_guarded_floats((size_t)COUNT * COUNT);
  const xgr_rows column = {x, 1, 1};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t at = AT(add); at < offsetof(xgr_row_maps, ints); at += sizeof(xgr_row_function*)) {
      map_at(*cpu, at)(&(xgr_row_arguments){COUNT, COUNT, {column, {x, 0, COUNT}, column}, {y, COUNT, COUNT}, 0, 0});
      for (size_t i = 0; i < (size_t)COUNT * COUNT; i++) {
        xgr_expect_near(y[i], of_two(at, x[i / COUNT], x[i % COUNT]), 0);
      }
    }
  }
  xgr_release_floats();
}

static void positions_are_added_and_compared_exactly(void** state) {
  (void)state;
  int64_t x[] = {0, 1, -1, 7, INT64_MAX, INT64_MIN, INT64_MAX - 1, 1LL << 32, -(1LL << 32), 1, 3};
  enum { COUNT = XGR_COUNT_OF(x), ALL = COUNT * COUNT };
  int64_t sums[ALL];
  float truths[ALL];
  XGR_FOR_EACH_VARIANT(cpu) {
#define CHECK(name, results, expected)                                                                \
  xgr_row_maps_for(*cpu)->ints.name(                                                                  \
      &(xgr_row_arguments){COUNT, COUNT, {{x, 1, 1}, {x, 0, COUNT}}, {results, COUNT, COUNT}, 0, 0}); \
  for (size_t i = 0; i < ALL; i++) {                                                                  \
    const int64_t a = x[i / COUNT];                                                                   \
    const int64_t b = x[i % COUNT];                                                                   \
    assert_true((results)[i] == (expected));                                                          \
  }
    CHECK(add, sums, (int64_t)((uint64_t)a + (uint64_t)b))
    CHECK(subtract, sums, (int64_t)((uint64_t)a - (uint64_t)b))
    CHECK(equal, truths, a == b)
    CHECK(not_equal, truths, a != b)
    CHECK(less, truths, a < b)
    CHECK(less_equal, truths, a <= b)
    CHECK(greater, truths, a > b)
    CHECK(greater_equal, truths, a >= b)
  }
}

static void narrow_floats_convert_as_the_scalar_code_does(void** state) {
  (void)state;
  enum { COUNT = 65535 };
  static uint16_t halves[COUNT];
  float* wide = arguments(COUNT);
  float* back = xgr_guarded_floats(COUNT);
  const xgr_row_arguments narrowing = {1, COUNT, {{wide, 0, COUNT}}, {halves, 0, COUNT}, 0, 0};
  const xgr_row_arguments widening = {1, COUNT, {{halves, 0, COUNT}}, {back, 0, COUNT}, 0, 0};
  XGR_FOR_EACH_VARIANT(cpu) {
    const xgr_row_transfers* transfers = xgr_row_transfers_for(*cpu);
#define CHECK_ROUND_TRIP(type, expected)   \
  transfers->to_##type(&narrowing);        \
  transfers->from_##type(&widening);       \
  for (size_t i = 0; i < COUNT; i++) {     \
    xgr_expect_near(back[i], expected, 0); \
  }
    CHECK_ROUND_TRIP(float16, xgr_from_float16(xgr_to_float16(wide[i])))
    CHECK_ROUND_TRIP(bfloat16, xgr_from_bfloat16(xgr_to_bfloat16(wide[i])))
    CHECK_ROUND_TRIP(bool, wide[i] != 0)
  }
  xgr_release_floats();
}

static float* along(xgr_row_function* function, float* x, size_t count, size_t results) {
  float* y = xgr_guarded_floats(results);
  function(&(xgr_row_arguments){1, count, {{x, 0, count}}, {y, 0, results}, 0, 0});
  return y;
}

static void check_reductions(const xgr_row_reductions* kernels, size_t count, float first) {
  float* x = xgr_guarded_floats(count);
  x[count / 3] = first;
  double sum = 0;
  double exponentials = 0;
  double least = INFINITY;
  double most = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    sum += x[i];
    exponentials += exp((double)x[i]);
    least = isnan(first) ? NAN : fmin(least, x[i]);
    most = isnan(first) ? NAN : fmax(most, x[i]);
  }
  xgr_expect_near(*along(kernels->sum, x, count, 1), sum, 0x1p-19 * (double)count);
  xgr_expect_near(*along(kernels->mean, x, count, 1), sum / (double)count, 0x1p-19);
  xgr_expect_near(*along(kernels->min, x, count, 1), least, 0);
  xgr_expect_near(*along(kernels->max, x, count, 1), most, 0);
  const float* shares = along(kernels->softmax, x, count, count);
  const float* logarithms = along(kernels->log_softmax, x, count, count);
  for (size_t i = 0; i < count; i++) {
    const double share = first == INFINITY ? NAN : exp((double)x[i]) / exponentials;
    xgr_expect_near(shares[i], share, 1e-6 * share);
    xgr_expect_near(logarithms[i], log(share), 2e-6);
  }
  xgr_release_floats();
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
  static const float firsts[] = {0.5F, NAN, INFINITY, -INFINITY};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t count = 1; count < 75; count++) {
      for (size_t i = 0; i < XGR_COUNT_OF(firsts); i++) {
        check_reductions(xgr_row_reductions_for(*cpu), count, firsts[i]);
      }
      check_softmax(xgr_softmax_f32_kernels_for(*cpu), count);
      xgr_release_floats();
    }
    check_reductions(xgr_row_reductions_for(*cpu), 100003, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_meet_their_bounds_over_the_whole_range),
      cmocka_unit_test(angles_and_remainders_are_right_over_the_whole_range),
      cmocka_unit_test(powers_are_right_over_the_whole_range_and_exact_for_integers),
      cmocka_unit_test(functions_of_several_are_exact_and_broadcast),
      cmocka_unit_test(positions_are_added_and_compared_exactly),
      cmocka_unit_test(narrow_floats_convert_as_the_scalar_code_does),
      cmocka_unit_test(rows_of_every_length_are_right_and_stay_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
