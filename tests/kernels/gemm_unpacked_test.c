#include "kernels/gemm/gemm_unpacked.h"

#include "core/floats.h"
#include "core/numbers.h"
#include "support/floats.h"

/* Rounds `exact` to the type, and gives those numbers in that type, ending at a guard page. */
static const void* stored_as(xgr_dtype dtype, float* exact, size_t count) {
  if (dtype == XGR_FLOAT32) {
    return exact;
  }
  uint16_t* halves = (uint16_t*)xgr_guarded_floats(xgr_divide_up(count, 2)) + count % 2;
  for (size_t i = 0; i < count; i++) {
    halves[i] = dtype == XGR_FLOAT16 ? xgr_to_float16(exact[i]) : xgr_to_bfloat16(exact[i]);
    exact[i] = dtype == XGR_FLOAT16 ? xgr_from_float16(halves[i]) : xgr_from_bfloat16(halves[i]);
  }
  return halves;
}

static void check_product(xgr_cpu_features cpu, xgr_gemm_unpacked p, size_t gap) {
  const size_t length = p.input_major ? p.columns : p.depth;
  p.b_stride = length + gap;
  p.out_stride = p.columns + gap;
  const size_t count = (p.input_major ? p.depth : p.columns) * p.b_stride - gap;
  float* exact = xgr_guarded_floats(count);
  p.b = stored_as(p.dtype, exact, count);
  p.a = xgr_guarded_floats(p.rows * p.depth);
  p.out = xgr_guarded_floats(p.rows * p.out_stride - gap);
  const float after_first_row = p.rows > 1 ? p.out[p.columns] : 0;
  if (p.rows > XGR_UNPACKED_FEW_ROWS) {
    xgr_gemm_unpacked_kernels_for(cpu)->multiply_many(&p, xgr_guarded_floats(XGR_UNPACKED_SCRATCH),
                                                      xgr_gemm_f32_kernels_for(cpu));
  } else {
    xgr_gemm_unpacked_kernels_for(cpu)->multiply_few(&p);
  }
  assert_true(p.rows == 1 || gap == 0 || p.out[p.columns] == after_first_row);
  for (size_t i = 0; i < p.rows * p.columns; i++) {
    const size_t row = i / p.columns;
    const size_t column = i % p.columns;
    double sum = 0;
    double magnitude = 0;
    for (size_t k = 0; k < p.depth; k++) {
      const double term =
          (double)p.a[row * p.depth + k] * exact[p.input_major ? k * p.b_stride + column : column * p.b_stride + k];
      sum += term;
      magnitude += fabs(term);
    }
    assert_true(fabs(p.out[row * p.out_stride + column] - sum) <= (double)p.depth * 0x1p-24 * magnitude);
  }
  xgr_release_floats();
}

static void odd_sizes_of_each_type_and_order_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const xgr_dtype dtypes[] = {XGR_FLOAT32, XGR_FLOAT16, XGR_BFLOAT16};
  static const size_t heights[] = {1, 3, 6, 9, 13};
  static const size_t widths[] = {1, 3, 4, 17, 64, 81, 135};
  static const size_t depths[] = {1, 2, 7, 15, 16, 17, 32, 33, 100, 768, 801};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 330; i++) {
      const xgr_gemm_unpacked p = {.rows = heights[i % 5],
                                   .columns = widths[i % 7],
                                   .depth = depths[i % 11],
                                   .dtype = dtypes[i % 3],
                                   .input_major = i % 2 != 0};
      check_product(*cpu, p, i / 6 % 2 * 3);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(odd_sizes_of_each_type_and_order_are_right_and_stay_in_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
