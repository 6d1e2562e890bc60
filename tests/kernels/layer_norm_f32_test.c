#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "core/numbers.h"
#include "kernels/rows/along.h"
#include "support/guard.h"
#include "support/operand.h"
#include "support/variants.h"

static const size_t lengths[] = {1, 2, 7, 8, 9, 31, 32, 33, 63, 100, 511, 512, 513, 769, 4099};

enum { INPUT, WEIGHT, BIAS, OUTPUT, SCALAR_OUTPUT, BUFFER_COUNT };

typedef struct row_case {
  size_t length;
  double centre, spread, first_offset;
  bool lacks_weight, lacks_bias, is_in_place;
  xgr_guard_side side;
} row_case;

typedef struct norm_row {
  size_t length;
  float *weight, *bias;
  double epsilon;
} norm_row;

static void normalize(const xgr_row_reductions* kernels, const norm_row* row, float* input, float* output) {
  const size_t n = row->length;
  kernels->layer_norm(&(xgr_row_arguments){
      1, n, {{input, 0, n}, {row->weight, 0, n}, {row->bias, 0, n}}, {output, 0, n}, row->epsilon, 0});
}

static void fill(float* values, size_t count, double centre, double spread, uint32_t* seed) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (float)(centre + spread * (xgr_test_below(seed, 1U << 24) * 0x1p-23 - 1));
  }
}

static void assert_within_bound(const norm_row* row, const float* input, const float* output,
                                const float* scalar_output) {
  long double total = 0;
  long double squares = 0;
  for (size_t i = 0; i < row->length; i++) {
    total += input[i];
  }
  const long double mean = total / row->length;
  for (size_t i = 0; i < row->length; i++) {
    squares += (input[i] - mean) * (input[i] - mean);
  }
  for (size_t i = 0; i < row->length; i++) {
    const double z = (double)((input[i] - mean) / sqrtl(squares / row->length + row->epsilon));
    const double weight = row->weight != NULL ? row->weight[i] : 1;
    const double bias = row->bias != NULL ? row->bias[i] : 0;
    const double bound = 0x1p-20 * ((fabs(z) + 1) * fabs(weight) + fabs(bias));
    if (!(fabs(output[i] - (z * weight + bias)) <= bound && fabsf(output[i] - scalar_output[i]) <= bound)) {
      fail_msg("element %zu of %zu is %.9g, not %.9g; the scalar variant gives %.9g", i, row->length, output[i],
               z * weight + bias, scalar_output[i]);
    }
  }
}

static void check_variant(const xgr_row_reductions* kernels, row_case test) {
  xgr_guarded buffers[BUFFER_COUNT];
  for (size_t i = 0; i < BUFFER_COUNT; i++) {
    buffers[i] = xgr_guarded_create(test.length * sizeof(float), test.side);
  }
  uint32_t seed = (uint32_t)test.length;
  float* input = buffers[INPUT].data;
  float* output = buffers[OUTPUT].data;
  fill(input, test.length, test.centre, test.spread, &seed);
  fill(buffers[WEIGHT].data, test.length, 0.5, 2, &seed);
  fill(buffers[BIAS].data, test.length, 0, 1, &seed);
  input[0] += (float)test.first_offset;
  const norm_row row = {.length = test.length,
                        .weight = test.lacks_weight ? NULL : buffers[WEIGHT].data,
                        .bias = test.lacks_bias ? NULL : buffers[BIAS].data,
                        .epsilon = 1e-5};
  if (test.is_in_place) {
    memcpy(output, input, test.length * sizeof(float));
  }
  normalize(kernels, &row, test.is_in_place ? output : input, output);
  normalize(&xgr_row_reductions_scalar, &row, input, buffers[SCALAR_OUTPUT].data);
  assert_within_bound(&row, input, output, buffers[SCALAR_OUTPUT].data);
  for (size_t i = 0; i < BUFFER_COUNT; i++) {
    xgr_guarded_destroy(buffers[i]);
  }
}

static void check_variants(row_case test) {
  XGR_FOR_EACH_VARIANT(cpu) { check_variant(xgr_row_reductions_for(*cpu), test); }
}

static void check_every_length(row_case test) {
  for (size_t i = 0; i < XGR_COUNT_OF(lengths); i++) {
    test.length = lengths[i];
    check_variants(test);
  }
}

static void variants_meet_the_bound_and_stay_within_their_buffers(void** state) {
  (void)state;
  check_every_length((row_case){.spread = 3, .side = XGR_GUARD_END});
  check_every_length((row_case){.spread = 3, .side = XGR_GUARD_START});
}

static void weight_and_bias_are_optional(void** state) {
  (void)state;
  check_every_length((row_case){.spread = 3, .lacks_weight = true});
  check_every_length((row_case){.spread = 3, .lacks_bias = true});
  check_every_length((row_case){.spread = 3, .lacks_weight = true, .lacks_bias = true});
}

static void the_output_may_be_the_input(void** state) {
  (void)state;
  check_every_length((row_case){.spread = 3, .is_in_place = true});
}

static void a_large_mean_cancels_nothing(void** state) {
  (void)state;
  check_every_length((row_case){.centre = 1e6, .spread = 1});
  check_every_length((row_case){.centre = -3e4, .spread = 0.01});
  check_every_length((row_case){.centre = 1234567.8e9});
}

static void outliers_and_long_rows_meet_the_bound(void** state) {
  (void)state;
  check_every_length((row_case){.spread = 1, .first_offset = 1e4});
  check_variants((row_case){.length = 300007, .centre = 5, .spread = 1});
}

static void a_row_that_is_not_finite_becomes_nan(void** state) {
  (void)state;
  enum { LENGTH = 11 };
  const float poisons[] = {NAN, INFINITY, -INFINITY};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t place = 0; place < LENGTH; place++) {
      float values[LENGTH] = {1, 2, 3};
      values[place] = poisons[place % XGR_COUNT_OF(poisons)];
      normalize(xgr_row_reductions_for(*cpu), &(norm_row){.length = LENGTH, .epsilon = 1e-5}, values, values);
      for (size_t j = 0; j < LENGTH; j++) {
        assert_true(isnan(values[j]));
      }
    }
  }
}

static void each_variant_is_chosen_by_its_features(void** state) {
  (void)state;
#define CHECK(name, set, features) assert_ptr_equal(name##_for(features), &name##_##set);
  XGR_EACH_WIDE_VARIANT(CHECK, xgr_row_reductions)
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(variants_meet_the_bound_and_stay_within_their_buffers),
      cmocka_unit_test(weight_and_bias_are_optional),
      cmocka_unit_test(the_output_may_be_the_input),
      cmocka_unit_test(a_large_mean_cancels_nothing),
      cmocka_unit_test(outliers_and_long_rows_meet_the_bound),
      cmocka_unit_test(a_row_that_is_not_finite_becomes_nan),
      cmocka_unit_test(each_variant_is_chosen_by_its_features),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
