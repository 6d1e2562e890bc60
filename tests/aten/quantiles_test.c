/* The random operators of cases/quantiles.py have the distributions that PyTorch's have. */
#include <math.h>
#include <string.h>

#include "core/elements.h"
#include "support/fixture.h"

enum { COUNT = 60, RUNS = 500, TOTAL = COUNT * RUNS, MOST_TENSORS = 4 };

/* By Dvoretzky, Kiefer and Wolfowitz, the right distribution is this far off less than once in 10^9 tries. */
static const double MOST_ERROR = 0.025;

static void read_output(xgr_instance* instance, const xgr_method* method, size_t index, double* out_numbers) {
  xgr_error error;
  xgr_tensor output;
  xgr_expect_ok(xgr_instance_output(instance, method, index, &output, &error), &error);
  assert_int_equal(output.size, COUNT * xgr_dtype_size(output.dtype));
  xgr_load_doubles(&(xgr_array){.dtype = output.dtype, .data = (void*)output.data}, 0, 1, COUNT, out_numbers);
}

static void draw(xgr_instance* instance, const xgr_method* method, const xgr_method* data, double* out_samples) {
  xgr_error error;
  xgr_tensor inputs[MOST_TENSORS];
  const size_t input_count = xgr_method_input_count(method);
  for (size_t i = 0; i < input_count; i++) {
    xgr_expect_ok(xgr_instance_output(instance, data, i, &inputs[i], &error), &error);
  }
  for (size_t run = 0; run < RUNS; run++) {
    xgr_expect_ok(xgr_instance_run(instance, method, inputs, input_count, &error), &error);
    read_output(instance, method, 0, out_samples + run * COUNT);
  }
}

static void check_method(xgr_instance* instance, const xgr_method* method, const xgr_method* data) {
  static double samples[TOTAL];
  double quantiles[COUNT];
  xgr_error error;
  xgr_expect_ok(xgr_instance_run(instance, data, NULL, 0, &error), &error);
  read_output(instance, data, xgr_method_input_count(method), quantiles);
  draw(instance, method, data, samples);
  assert_memory_not_equal(samples, samples + COUNT, COUNT * sizeof *samples);
  for (size_t q = 0; q < COUNT; q++) {
    const double share = ((double)q + 0.5) / COUNT;
    double below = 0;
    double not_above = 0;
    for (size_t i = 0; i < TOTAL; i++) {
      below += samples[i] < quantiles[q];
      not_above += samples[i] <= quantiles[q];
    }
    if (below / TOTAL > share + MOST_ERROR || not_above / TOTAL < share - MOST_ERROR) {
      fail_msg("%s: %g is at %g to %g, not %g", xgr_method_name(method), quantiles[q], below / TOTAL, not_above / TOTAL,
               share);
    }
  }
}

static void draws_have_pytorchs_quantiles(void** state) {
  (void)state;
  xgr_error error;
  xgr_program* program = NULL;
  xgr_instance* instance = NULL;
  const xgr_program_options seeded = {
      .struct_size = sizeof seeded, .options = &(xgr_option){.key = "seed", .type = XGR_OPTION_INT}, .option_count = 1};
  xgr_expect_ok(xgr_program_load_file(XGR_FIXTURES_DIR "/aten/quantiles.pte", &seeded, &program, &error), &error);
  xgr_expect_ok(xgr_instance_create(program, NULL, &instance, &error), &error);
  const xgr_method* data = NULL;
  for (size_t i = xgr_program_method_count(program); i-- > 0;) {
    const xgr_method* method = xgr_program_method(program, i);
    if (strstr(xgr_method_name(method), ":data") != NULL) {
      data = method;
    } else {
      check_method(instance, method, data);
    }
  }
  assert_non_null(data);
  xgr_instance_destroy(instance);
  xgr_program_destroy(program);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(draws_have_pytorchs_quantiles)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
