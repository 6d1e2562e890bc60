#include "kernels/gemm/gemm_i8.h"

#include <string.h>

#include "support/guard.h"
#include "support/node.h"
#include "support/variants.h"

typedef struct trial {
  size_t rows, columns, depth;
  bool is_extreme; /* Only the levels at the ends of the range, where a product of bytes would saturate. */
  bool makes_levels;
} trial;

static int8_t random_level(const trial* t, uint32_t* seed) {
  const int32_t level = (int32_t)xgr_test_below(seed, 256) + INT8_MIN;
  return (int8_t)(!t->is_extreme ? level : level < 100 ? INT8_MIN : INT8_MAX);
}

static xgr_guarded random_levels(const trial* t, size_t count, uint32_t* seed) {
  const xgr_guarded levels = xgr_guarded_create(count, t->depth % 5 == 0 ? XGR_GUARD_START : XGR_GUARD_END);
  for (size_t i = 0; i < count; i++) {
    ((int8_t*)levels.data)[i] = random_level(t, seed);
  }
  return levels;
}

/* Scales are powers of two, so that a product rounds the same whether or not it is fused with the sum. */
static float column_scale(const trial* t, size_t column) {
  return ldexpf(t->makes_levels ? 0x1p-11F : 1, (int)(column % 3));
}
static float column_bias(size_t column) { return (float)column - 7.5F; }

static xgr_guarded pack(const xgr_gemm_i8_kernels* kernels, const trial* t, const int8_t* weights) {
  const size_t size = xgr_panel_i8_size(t->depth);
  const xgr_guarded panels = xgr_guarded_create(xgr_divide_up(t->columns, XGR_GEMM_I8_COLUMNS) * size, XGR_GUARD_END);
  for (size_t n = 0; n < t->columns; n++) {
    xgr_panel_i8* panel = (xgr_panel_i8*)((char*)panels.data + n / XGR_GEMM_I8_COLUMNS * size);
    xgr_panel_i8_set_column(panel, n % XGR_GEMM_I8_COLUMNS, weights + n * t->depth, 1, t->depth);
    panel->scales[n % XGR_GEMM_I8_COLUMNS] = column_scale(t, n);
    panel->biases[n % XGR_GEMM_I8_COLUMNS] = column_bias(n);
  }
  for (size_t n = 0; kernels->arrange != NULL && n < t->columns; n += XGR_GEMM_I8_COLUMNS) {
    kernels->arrange((xgr_panel_i8*)((char*)panels.data + n / XGR_GEMM_I8_COLUMNS * size), t->depth);
  }
  return panels;
}

static void check_results(const trial* t, const xgr_rows_i8* a, const int8_t* weights, const xgr_gemm_i8* product) {
  for (size_t i = 0; i < t->rows * t->columns; i++) {
    const size_t r = i / t->columns;
    const size_t n = i % t->columns;
    const xgr_row_quantization quantization = a->quantizations[r * a->quantization_step];
    int64_t sum = 0;
    for (size_t k = 0; k < t->depth; k++) {
      sum += (int64_t)(a->levels[r * t->depth + k] - quantization.zero_point) * weights[n * t->depth + k];
    }
    if (t->makes_levels) {
      const float level =
          rintf((float)sum * column_scale(t, n) + column_bias(n)) + (float)product->levels.range.zero_point;
      assert_int_equal(product->levels.data[i],
                       (int)fminf(fmaxf(level, (float)product->levels.range.min), (float)product->levels.range.max));
    } else {
      const float value = (float)sum * quantization.scale * column_scale(t, n) + column_bias(n) + (float)i;
      assert_true(product->floats.data[i] == fmaxf(value, product->floats.min));
    }
  }
}

static void check_trial(const xgr_gemm_i8_kernels* kernels, const trial* t) {
  uint32_t seed = (uint32_t)(t->rows + t->depth);
  const xgr_guarded levels = random_levels(t, t->rows * t->depth, &seed);
  const xgr_guarded weights = random_levels(t, t->columns * t->depth, &seed);
  const xgr_guarded panels = pack(kernels, t, weights.data);
  const xgr_guarded prepared = xgr_guarded_create(t->rows * xgr_prepared_row_size(t->depth), XGR_GUARD_END);
  const xgr_guarded c = xgr_guarded_create(t->rows * t->columns * (t->makes_levels ? 1 : sizeof(float)), XGR_GUARD_END);
  xgr_row_quantization quantizations[XGR_GEMM_I8_MAX_ROWS];
  for (size_t r = 0; r < t->rows; r++) {
    quantizations[r] = (xgr_row_quantization){r == 0 ? INT8_MAX : random_level(t, &seed), ldexpf(1, (int)(r % 4))};
  }
  for (size_t i = 0; !t->makes_levels && i < t->rows * t->columns; i++) {
    ((float*)c.data)[i] = (float)i;
  }
  const xgr_rows_i8 a = {t->rows, t->depth, levels.data, quantizations, t->rows % 3 != 1};
  xgr_gemm_i8 product = {t->rows, t->columns, t->depth, prepared.data, panels.data};
  if (t->makes_levels) {
    product.levels = (xgr_output_i8){.data = c.data, .stride = t->columns, .range = {-9, -100, 120}};
    product.levels.range = t->rows % 2 == 0 ? product.levels.range : (xgr_levels){127, INT8_MIN, INT8_MAX};
  } else {
    product.floats = (xgr_output_f32){c.data, t->columns, NULL, c.data, t->columns, true, -1e5F, INFINITY};
  }
  memset(prepared.data, 0x55, t->rows * xgr_prepared_row_size(t->depth));
  kernels->prepare(&a, prepared.data);
  kernels->multiply(&product);
  check_results(t, &a, weights.data, &product);
  const xgr_guarded all[] = {levels, weights, panels, prepared, c};
  for (size_t i = 0; i < XGR_COUNT_OF(all); i++) {
    xgr_guarded_destroy(all[i]);
  }
}

static void check_variants(trial t) {
  XGR_FOR_EACH_VARIANT(cpu) { check_trial(xgr_gemm_i8_kernels_for(*cpu), &t); }
}

static void sums_are_exact_at_odd_sizes(void** state) {
  (void)state;
  static const size_t depths[] = {1, 2, 3, 4, 15, 16, 17, 27, 35, 64, 65, 128, 129, 385, 790};
  static const size_t columns[] = {1, 8, 9, 16, 23, 47, 64, 83};
  for (size_t i = 0; i < 4 * XGR_COUNT_OF(depths) * XGR_COUNT_OF(columns); i++) {
    const size_t shape = i / 4;
    check_variants((trial){1 + i % 13, columns[shape % XGR_COUNT_OF(columns)], depths[shape / XGR_COUNT_OF(columns)],
                           i % 2 == 1, i % 4 >= 2});
  }
}

static void sums_are_exact_at_the_limits(void** state) {
  (void)state;
  check_variants((trial){5, 3, XGR_GEMM_I8_MAX_DEPTH, true, false});
  check_variants((trial){XGR_GEMM_I8_MAX_ROWS, 17, 9, true, false});
  check_variants((trial){XGR_GEMM_I8_MAX_ROWS - 1, 115, 400, false, true});
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sums_are_exact_at_odd_sizes),
                                     cmocka_unit_test(sums_are_exact_at_the_limits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
