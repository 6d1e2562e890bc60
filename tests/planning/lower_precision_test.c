/* Linears of float32 that the target lets round to bfloat16. */
#include "core/floats.h"
#include "kernels/gemm/gemm_pairs.h"
#include "planning/rewrite/match.h"
#include "support/floats.h"

static double rounded(float x) { return xgr_from_bfloat16(xgr_to_bfloat16(x)); }

static void check_linear(xgr_target target, int64_t rows, bool input_major, const char* kernel) {
  enum { DEPTH = 301, COLUMNS = 83, MOST_ROWS = 70 };
  static float x[MOST_ROWS * DEPTH];
  static float weights[DEPTH * COLUMNS];
  xgr_test_fill(x, XGR_COUNT_OF(x), 1);
  xgr_test_fill(weights, XGR_COUNT_OF(weights), 2);
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  const xgr_array matrix =
      xgr_array_make(XGR_FLOAT32, input_major ? SHAPE(DEPTH, COLUMNS) : SHAPE(COLUMNS, DEPTH), NULL);
  xgr_value_id weight = XGR_NO_VALUE;
  memcpy(xgr_emit_blank(e, &matrix, &weight), weights, sizeof weights);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_linear, &(xgr_linear_params){.input_major = input_major},
                                xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(rows, DEPTH)), weight));
  target.prefers_in_tree = target.forces_products = true;
  xgr_rig_plan(&rig, (xgr_plan_options){.target = target}, 2);
  assert_string_equal(rig.plan->steps[0].kernel->name, kernel);
  xgr_rig_run(&rig, (xgr_tensor[]){xgr_test_tensor(XGR_FLOAT32, SHAPE(rows, DEPTH), x)}, 1);
  const float* result = xgr_rig_result(&rig, 0).data;
  const bool rounds_weights = strstr(kernel, "_f32") == NULL;
  const bool rounds_input = target.multiplies_bfloat16 && rows > 2;
  for (size_t i = 0; i < (size_t)rows * COLUMNS; i++) {
    double sum = 0;
    double magnitude = 0;
    for (size_t k = 0; k < DEPTH; k++) {
      const float a = x[i / COLUMNS * DEPTH + k];
      const float b = weights[input_major ? k * COLUMNS + i % COLUMNS : i % COLUMNS * DEPTH + k];
      sum += (rounds_input ? rounded(a) : a) * (rounds_weights ? rounded(b) : b);
      magnitude += fabsf(a * b);
    }
    xgr_expect_near(result[i], sum, 0x1p-20 * magnitude);
  }
  xgr_rig_finish(&rig);
}

static void weights_are_rounded_only_where_that_is_faster(void** state) {
  (void)state;
  check_linear((xgr_target){0}, 1, false, "gemm_f32");
  check_linear((xgr_target){.lowers_precision = true}, 1, false, "gemm_narrow");
  check_linear((xgr_target){.lowers_precision = true}, 7, true, "gemm_narrow");
  check_linear((xgr_target){.lowers_precision = true}, 70, false,
               xgr_cpu_has(xgr_cpu_detect(), XGR_CPU_SME2) ? "kleidiai_f32" : "gemm_f32");
}

static void a_cpu_that_multiplies_bfloat16_rounds_the_input_too(void** state) {
  (void)state;
  if (xgr_cpu_has(xgr_cpu_detect(), XGR_CPU_NEON)) {
    skip(); /* tests/runners/arm_products_test.c has Arm's. */
  }
  for (int64_t rows = 1; rows <= 70; rows += 23) {
    check_linear((xgr_target){.lowers_precision = true, .multiplies_bfloat16 = true}, rows, rows % 2 == 0, "gemm_bf16");
  }
}

static double half_of(const uint32_t* pair, size_t half) { return xgr_from_bfloat16((uint16_t)(*pair >> 16 * half)); }

static uint32_t* guarded_pairs(size_t count) {
  float* floats = xgr_guarded_floats(count);
  for (size_t i = 0; i < count; i++) {
    const uint32_t pair = xgr_to_bfloat16(floats[i]) | (uint32_t)xgr_to_bfloat16(cosf(9 * floats[i])) << 16;
    memcpy(floats + i, &pair, sizeof pair);
  }
  return (uint32_t*)floats;
}

static void check_pairs(const xgr_gemm_pairs_kernels* kernels) {
  enum { PANEL = XGR_GEMM_COLUMNS };
  for (uint32_t i = 0; i < 150; i++) {
    xgr_gemm_pairs p = {.rows = 1 + i % 14, .columns = 1 + i * 7 % 139, .pairs = 1 + i % 23};
    p.a = guarded_pairs(p.rows * p.pairs);
    p.panel_stride = p.pairs * PANEL;
    p.panels = guarded_pairs(xgr_gemm_packed_count(p.pairs, p.columns));
    p.out = xgr_guarded_output(p.rows, p.columns, i);
    kernels->multiply(&p);
    for (size_t at = 0; at < p.rows * p.columns; at++) {
      const size_t column = at % p.columns;
      double sum = 0;
      for (size_t k = 0; k < 2 * p.pairs; k++) {
        sum += half_of(p.a + at / p.columns * p.pairs + k / 2, k % 2) *
               half_of(p.panels + column / PANEL * p.panel_stride + k / 2 * PANEL + column % PANEL, k % 2);
      }
      xgr_expect_output(&p.out, at / p.columns, column, sum, 0x1p-21 * (double)p.pairs);
    }
    xgr_release_floats();
  }
}

static void every_variant_of_the_product_is_right_and_stays_in_bounds(void** state) {
  (void)state;
  static const xgr_cpu_features variants[] = {XGR_EACH_PAIR_VARIANT(XGR_LIST_FEATURES, )};
  for (size_t i = 0; i < XGR_COUNT_OF(variants); i++) {
    if (xgr_cpu_has(xgr_cpu_detect(), variants[i])) {
      check_pairs(xgr_gemm_pairs_kernels_for(variants[i]));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(weights_are_rounded_only_where_that_is_faster),
                                     cmocka_unit_test(a_cpu_that_multiplies_bfloat16_rounds_the_input_too),
                                     cmocka_unit_test(every_variant_of_the_product_is_right_and_stays_in_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
