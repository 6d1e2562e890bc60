#include "kernels/gemm/gemm_f32.h"

#include "support/floats.h"

static void check_product(xgr_cpu_features cpu, size_t rows, size_t depth, size_t columns, uint32_t features) {
  const xgr_gemm_f32_kernels* kernels = xgr_gemm_f32_kernels_for(cpu);
  const bool is_transposed = rows % 2 == 0;
  const xgr_matrix_f32 b = {xgr_guarded_floats(depth * columns), depth, columns, is_transposed ? 1 : (int64_t)columns,
                            is_transposed ? (int64_t)depth : 1};
  float* packed = xgr_guarded_floats(xgr_gemm_packed_count(depth, columns));
  kernels->pack(&b, 0.5F, packed);
  const xgr_gemm_f32 p = {.rows = rows,
                          .columns = columns,
                          .depth = depth,
                          .a = xgr_guarded_floats((rows - 1) * (depth + 3) + depth),
                          .a_stride = depth + 3,
                          .b = packed,
                          .panel_stride = depth * XGR_GEMM_COLUMNS,
                          .out = xgr_guarded_output(rows, columns, features)};
  kernels->multiply(&p);
  for (size_t i = 0; i < rows * columns; i++) {
    double sum = 0;
    double magnitude = 2;
    for (size_t k = 0; k < depth; k++) {
      const double term = 0.5 * p.a[i / columns * p.a_stride + k] *
                          b.data[k * (size_t)b.depth_stride + i % columns * (size_t)b.column_stride];
      sum += term;
      magnitude += fabs(term);
    }
    xgr_expect_output(&p.out, i / columns, i % columns, sum, sqrt((double)depth) * 0x1p-24 * magnitude);
  }
  xgr_release_floats();
}

static void odd_sizes_and_every_epilogue_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const size_t depths[] = {0, 1, 3, 4, 9, 33};
  static const size_t widths[] = {1, 7, 16, 24, 43, 57, 151};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 210; i++) {
      check_product(*cpu, 1 + i % 29, depths[i % 6], widths[i % 7], i / 2);
    }
  }
}

static void deep_products_apply_the_epilogue_once(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    check_product(*cpu, 3, 1001, 19, 7);
    check_product(*cpu, 13, 1001, 19, 15);
    check_product(*cpu, 55, 401, 99, 7);
    check_product(*cpu, 11, 1001, 147, 15);
  }
}

/* Small whole numbers make every sum exact. The gap between the output's panels must stay as it was. */
static void check_panels(xgr_cpu_features cpu, size_t rows, size_t depth, size_t panels) {
  enum { COLUMNS = XGR_GEMM_COLUMNS };
  const size_t stride = (rows + 1) * COLUMNS;
  const size_t counts[] = {rows * depth, panels * depth * COLUMNS, panels * stride - COLUMNS};
  float* arrays[3];
  for (size_t n = 0; n < 3; n++) {
    arrays[n] = xgr_guarded_floats(counts[n]);
    for (size_t i = 0; i < counts[n]; i++) {
      arrays[n][i] = (float)(i % 13);
    }
  }
  const xgr_output_f32 out = {.data = arrays[2], .stride = COLUMNS, .residual = arrays[2], .residual_stride = COLUMNS};
  xgr_gemm_f32_kernels_for(cpu)->multiply_into_panels(
      &(xgr_gemm_f32){rows, panels * COLUMNS, depth, arrays[0], depth, arrays[1], depth * COLUMNS, out}, stride);
  for (size_t i = 0; i < counts[2]; i++) {
    const size_t row = i % stride / COLUMNS;
    float sum = (float)(i % 13);
    for (size_t k = 0; row < rows && k < depth; k++) {
      sum += arrays[0][row * depth + k] * arrays[1][(i / stride * depth + k) * COLUMNS + i % COLUMNS];
    }
    assert_true(out.data[i] == sum);
  }
  xgr_release_floats();
}

static void an_output_can_be_panels(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 28; i++) {
      check_panels(*cpu, 1 + i % 7 * 2, i % 3 == 0 ? 801 : 1 + i, 1 + i % XGR_GEMM_WIDE_PANELS);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(odd_sizes_and_every_epilogue_are_right_and_stay_in_bounds),
      cmocka_unit_test(deep_products_apply_the_epilogue_once),
      cmocka_unit_test(an_output_can_be_panels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
