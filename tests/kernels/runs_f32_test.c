/* The float32 products whose depth lies in runs, and the loops over rows that lie anywhere. */
#include "kernels/conv/channels_f32.h"
#include "kernels/gemm/dots_f32.h"
#include "support/floats.h"

enum { MOST_RUNS = 9 };

/* The runs overlap in `a`, and take every other part of `b`, backwards. */
static void check_runs(xgr_cpu_features cpu, size_t rows, size_t depth, size_t count, size_t columns,
                       uint32_t features) {
  const bool is_few = columns <= XGR_DOTS_MOST_COLUMNS && features % 3 != 0;
  const size_t whole = depth * 2 * MOST_RUNS;
  const xgr_matrix_f32 b = {xgr_guarded_floats(whole * columns), whole, columns, 1, (int64_t)whole};
  float* packed = xgr_guarded_floats(xgr_gemm_packed_count(whole, columns));
  xgr_gemm_f32_kernels_for(cpu)->pack(&b, 1, packed);
  xgr_gemm_run runs[MOST_RUNS];
  for (size_t i = 0; i < count; i++) {
    runs[i] = (xgr_gemm_run){3 * (count - 1 - i), whole - (2 * i + 1) * depth};
  }
  const xgr_gemm_f32 p = {.rows = rows,
                          .columns = columns,
                          .depth = depth,
                          .a = xgr_guarded_floats((rows - 1) * 5 + (count > 0 ? runs[0].a + depth : 0)),
                          .a_stride = 5,
                          .b = is_few ? b.data : packed,
                          .panel_stride = whole * (is_few ? 1 : XGR_GEMM_COLUMNS),
                          .out = xgr_guarded_output(rows, columns, features)};
  (is_few ? xgr_dots_f32_kernels_for(cpu)->multiply_runs : xgr_gemm_f32_kernels_for(cpu)->multiply_runs)(&p, runs,
                                                                                                         count);
  for (size_t i = 0; i < rows * columns; i++) {
    double sum = 0;
    double magnitude = 2;
    for (size_t k = 0; k < count * depth; k++) {
      const xgr_gemm_run run = runs[k / depth];
      const double term =
          (double)p.a[i / columns * 5 + run.a + k % depth] * b.data[i % columns * whole + run.b + k % depth];
      sum += term;
      magnitude += fabs(term);
    }
    xgr_expect_output(&p.out, i / columns, i % columns, sum, sqrt((double)(count * depth)) * 0x1p-24 * magnitude);
  }
  xgr_release_floats();
}

static void products_over_runs_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const size_t depths[] = {1, 7, 16, 37, 300};
  static const size_t widths[] = {1, 2, 3, 4, 19, 70, 4};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 140; i++) {
      check_runs(*cpu, 1 + i % 13, depths[i % 5], i % MOST_RUNS, widths[i % 7], i / 2);
    }
  }
}

static void bags_are_summed_in_bounds(void** state) {
  (void)state;
  enum { TABLE_ROWS = 5, BAGS = 3, ROWS = 300 };
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t count = 1; count < 150; count += 11) {
      const float* x = xgr_guarded_floats(TABLE_ROWS * count);
      float* out = xgr_guarded_floats(BAGS * count);
      int64_t* indices = (int64_t*)xgr_guarded_floats((size_t)2 * BAGS * ROWS);
      for (int64_t i = 0; i < (int64_t)BAGS * ROWS; i++) {
        indices[i] = i * i % TABLE_ROWS;
      }
      xgr_channels_f32_kernels_for(*cpu)->sum_bags(BAGS, ROWS, count, x, indices, 0.5F, out);
      for (size_t i = 0; i < BAGS * count; i++) {
        double sum = 0;
        for (size_t row = 0; row < ROWS; row++) {
          sum += x[(size_t)indices[i / count * ROWS + row] * count + i % count];
        }
        xgr_expect_near(out[i], sum / 2, ROWS * ROWS * 0x1p-25);
      }
      xgr_release_floats();
    }
  }
}

static void rows_are_blended_in_bounds(void** state) {
  (void)state;
  static const xgr_row_pair pairs[] = {{0, 1, 0.25F}, {2, 2, 0}, {2, 0, 0.875F}};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t count = 1; count < 40; count += 3) {
      const float* x = xgr_guarded_floats(3 * count);
      float* out = xgr_guarded_floats(3 * count);
      xgr_channels_f32_kernels_for(*cpu)->blend_rows(3, count, x, pairs, out);
      for (size_t i = 0; i < 3 * count; i++) {
        const xgr_row_pair pair = pairs[i / count];
        const double first = x[pair.first * count + i % count];
        xgr_expect_near(out[i], first + pair.share * (x[pair.second * count + i % count] - first), 0x1p-23);
      }
      xgr_release_floats();
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(products_over_runs_are_right_and_stay_in_bounds),
      cmocka_unit_test(bags_are_summed_in_bounds),
      cmocka_unit_test(rows_are_blended_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
