/* The products that only some Arm CPUs choose: KleidiAI's, and that of float16. Elsewhere the same graphs check others.
 */
#include "core/floats.h"
#include "planning/rewrite/match.h"
#include "support/floats.h"

enum { MOST_ROWS = 70, MOST_DEPTH = 1100, MOST_COLUMNS = 101 };

static float x[MOST_ROWS * MOST_DEPTH], weights[MOST_COLUMNS * MOST_DEPTH], bias[MOST_COLUMNS],
    residual[MOST_ROWS * MOST_COLUMNS];

typedef struct trial {
  int64_t rows, depth, columns;
  bool input_major, is_conv, has_epilogue;
  size_t threads;
} trial;

static trial trial_at(uint32_t i) {
  static const int64_t depths[] = {64, 67, 130, MOST_DEPTH};
  xgr_test_fill(x, XGR_COUNT_OF(x), 1);
  xgr_test_fill(weights, XGR_COUNT_OF(weights), 2);
  xgr_test_fill(bias, XGR_COUNT_OF(bias), 3);
  xgr_test_fill(residual, XGR_COUNT_OF(residual), 4);
  return (trial){9 + i * 17 % 62, depths[i % 4], 64 + i * 5 % 38, i % 3 == 1, i % 3 == 2, i / 4 % 2 == 1, 1 + i % 5};
}

static bool has(xgr_cpu_features features) { return xgr_cpu_has(xgr_cpu_detect(), features); }

static xgr_value_id emit_constant(xgr_emitter* e, xgr_dtype dtype, const xgr_shape* shape, const float* values) {
  const xgr_array like = xgr_array_make(dtype, shape, NULL);
  xgr_value_id id = XGR_NO_VALUE;
  void* data = xgr_emit_blank(e, &like, &id);
  for (int64_t i = 0; i < xgr_array_count(&like); i++) {
    if (dtype == XGR_FLOAT32) {
      ((float*)data)[i] = values[i];
    } else {
      ((uint16_t*)data)[i] = xgr_to_float16(values[i]);
    }
  }
  return id;
}

/* The inputs and the result are float32, and the model between them is of `dtype`. */
static void run(xgr_rig* rig, trial t, xgr_dtype dtype, xgr_target target) {
  xgr_emitter* e = xgr_rig_start(rig);
  const xgr_shape* shapes[] = {SHAPE(1, 1, t.rows, t.depth), SHAPE(1, 1, t.rows, t.columns)};
  const xgr_value_id input = xgr_emit_convert(e, xgr_rig_input(rig, XGR_FLOAT32, shapes[0]), dtype);
  const xgr_value_id added = xgr_rig_input(rig, XGR_FLOAT32, shapes[1]);
  const xgr_value_id biases = emit_constant(e, dtype, SHAPE(t.columns), bias);
  const xgr_value_id weight = emit_constant(e, dtype,
                                            t.is_conv       ? SHAPE(t.columns, 1, 1, t.depth)
                                            : t.input_major ? SHAPE(t.depth, t.columns)
                                                            : SHAPE(t.columns, t.depth),
                                            weights);
  xgr_value_id y = t.is_conv ? xgr_emit(e, &xgr_op_conv, &(xgr_conv_params){.groups = 1}, input, weight, biases)
                             : xgr_emit(e, &xgr_op_linear, &(xgr_linear_params){.input_major = t.input_major}, input,
                                        weight, biases);
  y = xgr_emit_convert(e, y, XGR_FLOAT32);
  xgr_rig_output(rig, t.has_epilogue ? xgr_emit(e, &xgr_op_abs, NULL, xgr_emit(e, &xgr_op_add, NULL, y, added)) : y);
  target.prefers_in_tree = target.forces_products = true;
  xgr_rig_plan(rig, (xgr_plan_options){.target = target}, t.threads);
  xgr_rig_run(
      rig,
      (xgr_tensor[]){xgr_test_tensor(XGR_FLOAT32, shapes[0], x), xgr_test_tensor(XGR_FLOAT32, shapes[1], residual)}, 2);
}

static bool uses(const xgr_rig* rig, const char* kernel) {
  bool is_found = false;
  for (size_t i = 0; i < rig->plan->step_count; i++) {
    is_found |= rig->plan->steps[i].kernel != NULL && strcmp(rig->plan->steps[i].kernel->name, kernel) == 0;
  }
  return is_found;
}

static double kept(float value) { return value; }
static double as_float16(float value) { return xgr_from_float16(xgr_to_float16(value)); }
static double as_bfloat16(float value) { return xgr_from_bfloat16(xgr_to_bfloat16(value)); }

/* `share` is the largest error, as a share of the root of the sum of the terms' squares. A typical one is a tenth. */
static void expect_product(xgr_rig* rig, trial t, double (*rounded)(float), double (*rounded_bias)(float),
                           double share) {
  const float* result = xgr_rig_result(rig, 0).data;
  double errors = 0;
  for (int64_t i = 0; i < t.rows * t.columns; i++) {
    const int64_t column = i % t.columns;
    double sum = rounded_bias(bias[column]);
    double squares = 1;
    for (int64_t k = 0; k < t.depth; k++) {
      const double term = rounded(x[i / t.columns * t.depth + k]) *
                          rounded(weights[t.input_major ? k * t.columns + column : column * t.depth + k]);
      sum += term;
      squares += isfinite(term) ? term * term : 0;
    }
    sum = t.has_epilogue ? fabs(sum + residual[i]) : sum;
    xgr_expect_near(result[i], sum, share * sqrt(squares));
    errors += isfinite(sum) ? pow(result[i] - sum, 2) / squares : 0;
  }
  xgr_expect_near(sqrt(errors / (double)(t.rows * t.columns)), 0, share / 10);
  xgr_rig_finish(rig);
}

static void float32_goes_to_sme2_and_keeps_nan_and_infinity(void** state) {
  (void)state;
  for (uint32_t i = 0; i < 12; i++) {
    const trial t = trial_at(i);
    x[3] = NAN;
    x[t.depth + 5] = INFINITY;
    xgr_rig rig = {0};
    run(&rig, t, XGR_FLOAT32, (xgr_target){0});
    assert_int_equal(uses(&rig, "kleidiai_f32"), has(XGR_CPU_SME2));
    expect_product(&rig, t, kept, kept, 0x1p-16);
  }
}

static void bfloat16_goes_to_kleidiai_and_keeps_nan(void** state) {
  (void)state;
  for (uint32_t i = 0; i < 12; i++) {
    trial t = trial_at(i);
    t.is_conv = false;
    x[3] = NAN;
    xgr_rig rig = {0};
    run(&rig, t, XGR_FLOAT32, (xgr_target){.lowers_precision = true, .multiplies_bfloat16 = true});
    assert_int_equal(uses(&rig, "kleidiai_bf16"), has(XGR_CPU_NEON | XGR_CPU_FAST_BF16));
    const bool is_rounded = uses(&rig, "kleidiai_bf16") || uses(&rig, "gemm_bf16");
    expect_product(&rig, t, as_bfloat16, kept, is_rounded ? 0x1p-15 : 0x1p-6);
  }
}

static void the_error_of_float16_does_not_grow_with_the_depth(void** state) {
  (void)state;
  for (uint32_t i = 0; i < 24; i++) {
    trial t = trial_at(i);
    t.is_conv = false;
    t.has_epilogue = true;
    t.rows = 1 + i;
    t.columns = 1 + i * 13 % MOST_COLUMNS;
    xgr_rig rig = {0};
    run(&rig, t, XGR_FLOAT16, (xgr_target){0});
    assert_int_equal(uses(&rig, "gemm_f16"), has(XGR_CPU_NEON_FP16));
    expect_product(&rig, t, as_float16, as_float16, 0x1p-6);
  }
}

static void a_linear_that_gives_an_output_is_summed_in_float32(void** state) {
  (void)state;
  const trial t = trial_at(3);
  xgr_rig rig = {0};
  run(&rig, t, XGR_FLOAT16, (xgr_target){0});
  assert_true(uses(&rig, "gemm_narrow"));
  expect_product(&rig, t, as_float16, as_float16, 0x1p-9);
}

static void a_sum_that_passes_the_range_of_float16_on_its_way_is_right(void** state) {
  (void)state;
  trial t = trial_at(0);
  for (int64_t k = 0; k < t.depth; k++) {
    x[t.depth + k] = k < t.depth / 2 ? 30000 : -30000;
    weights[17 * t.depth + k] = 1;
  }
  x[3] = NAN;
  t.has_epilogue = true;
  t.columns = 18;
  memset(weights, 0, (size_t)(17 * t.depth) * sizeof *weights);
  xgr_rig rig = {0};
  run(&rig, t, XGR_FLOAT16, (xgr_target){0});
  expect_product(&rig, t, as_float16, as_float16, 0x1p-7);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(float32_goes_to_sme2_and_keeps_nan_and_infinity),
                                     cmocka_unit_test(bfloat16_goes_to_kleidiai_and_keeps_nan),
                                     cmocka_unit_test(the_error_of_float16_does_not_grow_with_the_depth),
                                     cmocka_unit_test(a_linear_that_gives_an_output_is_summed_in_float32),
                                     cmocka_unit_test(a_sum_that_passes_the_range_of_float16_on_its_way_is_right)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
