#include "kernels/gemm/gemm_narrow.h"

#include "core/elements.h"
#include "core/floats.h"
#include "core/storage/affine.h"
#include "support/floats.h"

/* A matrix [columns, depth], and the numbers that it stands for. */
typedef struct weights {
  xgr_array array;
  xgr_storage storage;
  bool input_major;
  float* exact;
} weights;

static void* guarded_bytes(size_t size) {
  return (uint8_t*)xgr_guarded_floats(xgr_divide_up(size, 4)) + xgr_round_up(size, 4) - size;
}

static void make_halves(weights* w, xgr_dtype dtype, size_t columns, size_t depth, bool input_major) {
  uint16_t* halves = guarded_bytes(2 * columns * depth);
  const int64_t dims[] = {(int64_t)columns, (int64_t)depth};
  *w = (weights){.array = xgr_array_make(dtype, SHAPE(dims[input_major], dims[!input_major]), halves),
                 .input_major = input_major,
                 .exact = xgr_guarded_floats(columns * depth)};
  for (size_t i = 0; i < columns * depth; i++) {
    const uint16_t half = dtype == XGR_FLOAT16 ? xgr_to_float16(w->exact[i]) : xgr_to_bfloat16(w->exact[i]);
    w->exact[i] = dtype == XGR_FLOAT16 ? xgr_from_float16(half) : xgr_from_bfloat16(half);
    halves[input_major ? i % depth * columns + i / depth : i] = half;
  }
}

/* Entries are small whole numbers, which every type holds. The stream is written here bit by bit. */
static void fill_row(weights* w, size_t depth, uint8_t* row, float* exact, uint64_t* seed) {
  const xgr_stretch_form* form = &w->storage.form;
  uint8_t* stream = row + xgr_affine_offset(&w->storage, depth, XGR_TABLE_COUNT);
  float entries[] = {[XGR_SCALES] = 1, [XGR_ZEROS] = 0, [XGR_OFFSETS] = 0};
  for (size_t k = 0; k < depth; k++) {
    for (int t = 0; t < XGR_TABLE_COUNT && k % w->storage.group == 0; t++) {
      if (form->entries[t] != XGR_DTYPE_NONE) {
        entries[t] = (float)xgr_test_random(seed, 7) - 3;
        uint8_t* table = row + xgr_affine_offset(&w->storage, depth, t);
        xgr_write_entries(form->entries[t], &entries[t], 1,
                          table + k / w->storage.group * xgr_dtype_size(form->entries[t]), 0);
      }
    }
    const uint32_t level = xgr_test_random(seed, 1U << form->bits);
    for (size_t bit = 0, at = k * form->bits; bit < form->bits; bit++, at++) {
      stream[at / 8] = (uint8_t)((stream[at / 8] & ~(1U << at % 8)) | (level >> bit & 1U) << at % 8);
    }
    exact[k] = ((float)level - form->zero_point - entries[XGR_ZEROS]) * entries[XGR_SCALES] + entries[XGR_OFFSETS];
  }
}

static void make_levels(weights* w, size_t columns, size_t depth, size_t group, uint32_t bits, uint64_t seed) {
  static const xgr_dtype types[] = {XGR_DTYPE_NONE, XGR_INT8, XGR_FLOAT16, XGR_BFLOAT16, XGR_FLOAT32};
  const xgr_dtype entries[] = {types[seed % 5], types[seed / 2 % 5], types[seed / 3 % 5]};
  *w = (weights){.array = xgr_array_make(XGR_UINT8, SHAPE((int64_t)columns, (int64_t)depth), NULL),
                 .storage = xgr_affine_storage(depth, group, bits, (float)(seed % 3), entries),
                 .exact = xgr_guarded_floats(columns * depth)};
  w->array.quantization = &w->storage.quantization;
  w->array.data = guarded_bytes(xgr_array_size(&w->array));
  for (size_t n = 0; n < columns; n++) {
    fill_row(w, depth, (uint8_t*)w->array.data + n * xgr_stored_row_size(&w->array), w->exact + n * depth, &seed);
  }
}

static void check_product(xgr_cpu_features cpu, const weights* w, size_t rows, size_t columns, size_t depth,
                          uint32_t features) {
  const xgr_narrow_layout layout = xgr_narrow_layout_of(&w->array, depth);
  uint8_t* panels = guarded_bytes(xgr_gemm_panel_count(columns) * layout.panel_size);
  for (size_t n = 0; n < columns; n += XGR_GEMM_COLUMNS) {
    xgr_pack_narrow_panel(&layout, &w->array, w->input_major, n, panels + n / XGR_GEMM_COLUMNS * layout.panel_size);
  }
  const xgr_gemm_narrow p = {
      &layout, rows, columns, xgr_guarded_floats(rows * depth), panels, xgr_guarded_output(rows, columns, features)};
  if (rows <= 2) {
    xgr_gemm_narrow_kernels_for(cpu)->multiply_few(&p);
  } else {
    xgr_gemm_narrow_kernels_for(cpu)->multiply_many(
        &p, xgr_guarded_floats((size_t)XGR_WIDENED_COLUMNS * XGR_WIDENED_DEPTH), xgr_gemm_f32_kernels_for(cpu));
  }
  for (size_t i = 0; i < rows * columns; i++) {
    double sum = 0;
    double magnitude = 2;
    for (size_t k = 0; k < depth; k++) {
      const double term = (double)p.a[i / columns * depth + k] * w->exact[i % columns * depth + k];
      sum += term;
      magnitude += fabs(term);
    }
    /* Digits have a bound of their own. The floats are within 1, and fill_row's weights within 3 (2^bits + 5). */
    const bool has_digits = xgr_cpu_has(cpu, XGR_CPU_NEON_DOT) && rows <= 2 && layout.halves == XGR_DTYPE_NONE;
    const double of_a_term = has_digits ? 0x1p-21 * 3 * ((1 << layout.form.bits) + 5) : 0;
    xgr_expect_output(&p.out, i / columns, i % columns, sum, sqrt((double)depth) * (0x1p-24 * magnitude + of_a_term));
  }
  xgr_release_floats();
}

static const size_t widths[] = {1, 7, 16, 43, 81};
static const size_t heights[] = {1, 2, 3, 7};

static void halves_of_odd_sizes_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const size_t depths[] = {1, 3, 31, 32, 100, 257, 801};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 56; i++) {
      weights w;
      make_halves(&w, i < 28 ? XGR_FLOAT16 : XGR_BFLOAT16, widths[i % 5], depths[i % 7], i % 3 == 0);
      check_product(*cpu, &w, heights[i % 4], widths[i % 5], depths[i % 7], i);
    }
  }
}

static const struct {
  size_t depth, group;
} groupings[] = {{5, 5}, {16, 16}, {48, 16}, {96, 48}, {301, 301}, {576, 32}, {576, 192}, {1024, 512}, {896, 128}};

static void levels_of_every_width_and_table_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 126; i++) {
      weights w;
      make_levels(&w, widths[i % 5], groupings[i % 9].depth, groupings[i % 9].group, 2 + i % 7, i + i / 5);
      check_product(*cpu, &w, heights[i % 4], widths[i % 5], groupings[i % 9].depth, i);
    }
  }
}

static void a_few_deep_rows_are_right(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 8; i++) {
      weights w;
      make_levels(&w, 19, 4128 + i / 4 * 4096, 32, 4 + i % 2, i + 3);
      check_product(*cpu, &w, 1 + i % 2, 19, 4128 + i / 4 * 4096, 5 * i);
    }
  }
}

/* One float is far from the others in each way. Its weights are all 3, and those of the others 1. */
static void one_row_takes_floats_of_any_size(void** state) {
  (void)state;
  enum { DEPTH = 4160, FAR = 4100 };
  static const float far[][2] = {{INFINITY, 1}, {NAN, 1}, {-0x1p120F, 1}, {0x1p-120F, 0}, {0x1.fffffep0F, 0}, {0, 0}};
  const xgr_storage storage = xgr_affine_storage(DEPTH, DEPTH, 4, 0, (xgr_dtype[XGR_TABLE_COUNT]){0});
  xgr_array array = xgr_array_make(XGR_UINT8, SHAPE(1, DEPTH), NULL);
  array.quantization = &storage.quantization;
  array.data = memset(guarded_bytes(xgr_array_size(&array)), 0x11, xgr_array_size(&array));
  ((uint8_t*)array.data)[xgr_affine_offset(&storage, DEPTH, XGR_TABLE_COUNT) + FAR / 2] = 0x13;
  const xgr_narrow_layout layout = xgr_narrow_layout_of(&array, DEPTH);
  uint8_t* panel = guarded_bytes(layout.panel_size);
  xgr_pack_narrow_panel(&layout, &array, false, 0, panel);
  float* x = xgr_guarded_floats(DEPTH);
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < XGR_COUNT_OF(far); i++) {
      for (size_t k = 0; k < DEPTH; k++) {
        x[k] = far[i][k != FAR];
      }
      float sum = 0;
      const xgr_gemm_narrow p = {&layout, 1, 1, x, panel, {.data = &sum, .stride = 1, .residual = &sum}};
      xgr_gemm_narrow_kernels_for(*cpu)->multiply_few(&p);
      const float expected = 3 * far[i][0] + (DEPTH - 1) * far[i][1];
      assert_true(isnan(expected) ? isnan(sum) : sum == expected || fabsf(sum / expected - 1) <= 0x1p-21F);
    }
  }
  xgr_release_floats();
}

static void plain_kernels_read_the_same_numbers(void** state) {
  (void)state;
  for (uint32_t i = 0; i < 63; i++) {
    weights w;
    const size_t depth = groupings[i % 9].depth;
    make_levels(&w, 3, depth, i % 2 == 0 ? groupings[i % 9].group : 1, 2 + i % 7, i);
    float* read = xgr_guarded_floats(3 * depth);
    xgr_load_floats(&w.array, 2, 1, 3 * depth - 2, read + 2);
    xgr_load_floats(&w.array, 1, -1, 2, read);
    assert_true(read[0] == w.exact[1] && read[1] == w.exact[0]);
    for (size_t k = 2; k < 3 * depth; k++) {
      assert_true(read[k] == w.exact[k]);
    }
    xgr_release_floats();
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(halves_of_odd_sizes_are_right_and_stay_in_bounds),
      cmocka_unit_test(levels_of_every_width_and_table_are_right_and_stay_in_bounds),
      cmocka_unit_test(a_few_deep_rows_are_right),
      cmocka_unit_test(one_row_takes_floats_of_any_size),
      cmocka_unit_test(plain_kernels_read_the_same_numbers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
