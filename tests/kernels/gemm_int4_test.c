#include "kernels/gemm/gemm_int4.h"

#include <string.h>

#include "support/floats.h"

typedef struct trial {
  size_t rows, columns;
  xgr_int4_format format;
  bool is_extreme; /* Only the levels at the ends of the ranges. */
  uint32_t features;
} trial;

static void* random_bytes(size_t count, uint8_t mask, uint8_t extreme, uint64_t* seed) {
  uint8_t* bytes = (uint8_t*)xgr_guarded_floats(count) + 3 * count;
  for (size_t i = 0; i < count; i++) {
    bytes[i] = (uint8_t)((xgr_test_random(seed, 256) & mask) | extreme);
  }
  return bytes;
}

static float scale_at(size_t index) { return (float)(1 + index % 5) / 4096; }

static const void* make_scales(const xgr_int4_format* format, size_t count) {
  const size_t size = xgr_int4_scale_size(format);
  char* scales = (char*)xgr_guarded_floats(count) + (sizeof(float) - size) * count;
  for (size_t i = 0; i < count; i++) {
    memcpy(scales + i * size, (const char*)&(float){scale_at(i)} + sizeof(float) - size, size);
  }
  return scales;
}

static void check_trial(const xgr_gemm_int4_kernels* kernels, trial t) {
  uint64_t seed = t.rows + t.columns;
  const size_t depth = t.format.depth;
  const size_t chunks = xgr_int4_chunk_count(&t.format);
  const size_t blocks = chunks / t.format.block_chunks;
  const int8_t* x = random_bytes(t.rows * depth, t.is_extreme ? 0 : 0xFF, t.is_extreme ? 0x80 : 0, &seed);
  const uint8_t* w =
      random_bytes(t.columns * depth / 2, t.is_extreme ? 0 : 0xFF, t.is_extreme && t.rows % 2 == 0 ? 0xFF : 0, &seed);
  uint8_t* panels = (uint8_t*)xgr_guarded_floats(xgr_gemm_panel_count(t.columns) * xgr_int4_panel_size(&t.format) / 4);
  xgr_int4_chunk* ready = (xgr_int4_chunk*)xgr_guarded_floats(t.rows * chunks * sizeof *ready / 4);
  xgr_row_quantization rows[64];
  kernels->pack(&t.format, t.columns, w, make_scales(&t.format, t.columns * blocks), panels);
  for (size_t r = 0; r < t.rows; r++) {
    rows[r] = (xgr_row_quantization){(int32_t)(r * 23 % 256) - 128, 1.0F / (float)(r + 1)};
  }
  kernels->prepare(&t.format, t.rows, x, ready);
  const xgr_gemm_int4 p = {t.format,
                           ready,
                           rows,
                           panels,
                           xgr_guarded_floats(xgr_int4_scratch_size(&t.format) / 4),
                           t.rows,
                           t.columns,
                           xgr_guarded_output(t.rows, t.columns, t.features)};
  kernels->multiply(&p);
  for (size_t i = 0; i < t.rows * t.columns; i++) {
    const size_t r = i / t.columns;
    const size_t n = i % t.columns;
    double sum = 0;
    for (size_t k = 0; k < depth; k++) {
      const int weight = (w[(n * depth + k) / 2] >> k % 2 * 4 & 15) - XGR_INT4_ZERO_POINT;
      sum += (double)(x[r * depth + k] - rows[r].zero_point) * weight *
             scale_at(n * blocks + k / XGR_INT4_CHUNK / t.format.block_chunks);
    }
    xgr_expect_output(&p.out, r, n, sum * rows[r].scale, 0); /* With these scales the sums are exact. */
  }
  xgr_release_floats();
}

static void every_format_is_exact_at_odd_sizes_and_extreme_levels(void** state) {
  (void)state;
  static const xgr_int4_format formats[] = {{2, 1, false},  {30, 1, false}, {78, 3, false}, {32, 1, true},
                                            {160, 1, true}, {192, 2, true}, {192, 3, false}};
  static const size_t widths[] = {1, 9, 16, 35};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 154; i++) {
      check_trial(xgr_gemm_int4_kernels_for(*cpu),
                  (trial){1 + i % 11, widths[i % 4], formats[i % 7], i % 3 == 0, i / 4});
    }
    for (uint32_t i = 0; i < 28; i++) {
      check_trial(xgr_gemm_int4_kernels_for(*cpu), (trial){14 + i, widths[i % 4], formats[i % 7], i % 3 == 0, i});
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_format_is_exact_at_odd_sizes_and_extreme_levels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
