/* The random operators of cases/distributions.py draw from the right distributions. */
#include <math.h>

#include "core/elements.h"
#include "support/fixture.h"

enum { COUNT = 300, RUNS = 100, TOTAL = COUNT * RUNS };

/* The first output of RUNS runs of a new instance. A method that has an input is given ones.
 * A negative seed leaves the option out. */
static void draw(const char* name, int64_t seed, double* out_samples) {
  const xgr_option option = {.key = "seed", .type = XGR_OPTION_INT, .number = seed};
  const xgr_program_options options = {.struct_size = sizeof options, .options = &option, .option_count = seed >= 0};
  float ones[COUNT];
  for (size_t i = 0; i < COUNT; i++) {
    ones[i] = 1;
  }
  const xgr_tensor input = {
      .dtype = XGR_FLOAT32, .rank = 1, .dims = (const int64_t[]){COUNT}, .data = ones, .size = sizeof ones};
  xgr_error error;
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  const xgr_method* method = NULL;
  xgr_expect_ok(xgr_program_load_file(XGR_FIXTURES_DIR "/aten/distributions.pte", &options, &program, &error), &error);
  xgr_expect_ok(xgr_program_find_method(program, name, &method, &error), &error);
  xgr_expect_ok(xgr_instance_create(program, NULL, &instance, &error), &error);
  for (size_t run = 0; run < RUNS; run++) {
    xgr_tensor output;
    xgr_expect_ok(xgr_instance_run(instance, method, &input, xgr_method_input_count(method), &error), &error);
    xgr_expect_ok(xgr_instance_output(instance, method, 0, &output, &error), &error);
    assert_int_equal(output.size, COUNT * xgr_dtype_size(output.dtype));
    xgr_load_doubles(&(xgr_array){.dtype = output.dtype, .data = (void*)output.data}, 0, 1, COUNT,
                     out_samples + run * COUNT);
  }
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
}

static double samples[TOTAL];

/* To within four standard deviations of a binomial count. */
static void expect_share_below(double limit, double share) {
  double count = 0;
  for (size_t i = 0; i < TOTAL; i++) {
    count += samples[i] < limit;
  }
  assert_true(fabs(count - share * TOTAL) <= 4 * sqrt(TOTAL * share * (1 - share)));
}

static void uniform_numbers_fill_the_unit_interval_and_never_reach_1(void** state) {
  (void)state;
  static const char* const names[] = {"0 aten::rand.out", "1 aten::rand.out"};
  for (size_t i = 0; i < 2; i++) {
    draw(names[i], 0, samples);
    for (int eighths = 0; eighths <= 8; eighths++) {
      expect_share_below(eighths / 8.0, eighths / 8.0);
    }
  }
}

static void normal_numbers_follow_the_bell_curve(void** state) {
  (void)state;
  draw("2 aten::randn.out", 0, samples);
  for (int halves = -6; halves <= 6; halves++) {
    expect_share_below(halves / 2.0, erfc(-halves / 2.0 / sqrt(2)) / 2);
  }
}

static void dropout_drops_its_share_and_scales_the_rest(void** state) {
  (void)state;
  draw("3 aten::native_dropout.out", 0, samples);
  expect_share_below(1, 0.25);
  for (size_t i = 0; i < TOTAL; i++) {
    assert_true(samples[i] == 0 || fabs(samples[i] - 1 / 0.75) < 1e-6);
  }
}

static void runs_differ_and_instances_repeat_only_under_one_seed(void** state) {
  (void)state;
  static double again[TOTAL];
  const int64_t seeds[][2] = {{0, 0}, {INT64_MAX, INT64_MAX}, {0, 1}, {-1, -1}};
  for (size_t i = 0; i < 4; i++) {
    draw("0 aten::rand.out", seeds[i][0], samples);
    draw("0 aten::rand.out", seeds[i][1], again);
    size_t equal = 0;
    for (size_t k = 0; k < TOTAL; k++) {
      equal += samples[k] == again[k];
    }
    assert_true(i < 2 ? equal == TOTAL : equal < 10);
    assert_memory_not_equal(samples, samples + COUNT, COUNT * sizeof *samples);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(uniform_numbers_fill_the_unit_interval_and_never_reach_1),
      cmocka_unit_test(normal_numbers_follow_the_bell_curve),
      cmocka_unit_test(dropout_drops_its_share_and_scales_the_rest),
      cmocka_unit_test(runs_differ_and_instances_repeat_only_under_one_seed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
