#include "kernels/conv/depthwise_i8.h"

#include "support/guard.h"
#include "support/node.h"
#include "support/variants.h"

enum { MOST_ROWS = 3, ZERO_POINT = 101 };

static int32_t random_level(uint32_t* seed) { return (int32_t)xgr_test_below(seed, 256) + INT8_MIN; }

static void check_results(const xgr_depthwise_i8_row* row, const int8_t* input, size_t input_width) {
  for (size_t i = 0; i < row->count; i++) {
    for (size_t c = 0; c < row->channels; c++) {
      int32_t sum = 0;
      for (size_t tap = 0; tap < row->height * row->width; tap++) {
        const size_t pixel = tap / row->width * input_width + i * row->stride + tap % row->width * row->dilation;
        sum += (input[pixel * row->pixel_stride + c] - ZERO_POINT) * (int32_t)row->filter->taps[tap][c];
      }
      const float level =
          rintf((float)sum * row->filter->scales[c] + row->filter->biases[c]) + (float)row->levels.zero_point;
      assert_int_equal(row->output[i * row->pixel_stride + c],
                       (int)fminf(fmaxf(level, (float)row->levels.min), (float)row->levels.max));
    }
  }
}

static void check_row(const xgr_depthwise_i8_kernels* kernels, xgr_depthwise_i8_row row, uint32_t seed) {
  const size_t taps = row.height * row.width;
  const size_t width = (row.count - 1) * row.stride + (row.width - 1) * row.dilation + 1;
  const size_t input_size = (row.height * width - 1) * row.pixel_stride + row.channels;
  const xgr_guarded input = xgr_guarded_create(input_size, XGR_GUARD_END);
  const xgr_guarded centred = xgr_guarded_create(row.height * width * sizeof(xgr_slab_pixel), XGR_GUARD_END);
  const xgr_guarded packed = xgr_guarded_create(sizeof(xgr_slab_filter) + taps * sizeof(xgr_slab_pixel), XGR_GUARD_END);
  const xgr_guarded output = xgr_guarded_create((row.count - 1) * row.pixel_stride + row.channels, XGR_GUARD_END);
  for (size_t i = 0; i < input_size; i++) {
    ((int8_t*)input.data)[i] = (int8_t)random_level(&seed);
  }
  xgr_slab_filter* filter = packed.data;
  for (size_t c = 0; c < row.channels; c++) {
    filter->scales[c] = ldexpf(0x1p-9F, (int)(c % 3));
    filter->biases[c] = (float)c - 4.5F;
    for (size_t tap = 0; tap < taps; tap++) {
      filter->taps[tap][c] = (float)random_level(&seed);
    }
  }
  xgr_slab_pixel* rows[MOST_ROWS];
  for (size_t y = 0; y < row.height; y++) {
    rows[y] = (xgr_slab_pixel*)centred.data + y * width;
    kernels->centre((int8_t*)input.data + y * width * row.pixel_stride, width, row.channels, row.pixel_stride,
                    ZERO_POINT, rows[y]);
  }
  row.rows = rows;
  row.filter = filter;
  row.output = output.data;
  kernels->convolve(&row);
  check_results(&row, input.data, width);
  const xgr_guarded all[] = {input, centred, packed, output};
  for (size_t i = 0; i < XGR_COUNT_OF(all); i++) {
    xgr_guarded_destroy(all[i]);
  }
}

static void every_variant_is_exact_on_any_window(void** state) {
  (void)state;
  uint32_t seed = 3;
  for (uint32_t i = 0; i < 300; i++) {
    xgr_depthwise_i8_row row = {.height = 1 + i % MOST_ROWS, .count = 1 + i % 11, .levels = {5, -120, 99}};
    row.width = i % 2 == 0 ? 3 : 1 + xgr_test_below(&seed, 5);
    row.stride = 1 + xgr_test_below(&seed, 3);
    row.dilation = 1 + xgr_test_below(&seed, 4) / 3;
    row.channels = xgr_min_size(1 + xgr_test_below(&seed, 2 * XGR_SLAB), XGR_SLAB);
    row.pixel_stride = row.channels + xgr_test_below(&seed, 3);
    XGR_FOR_EACH_VARIANT(cpu) { check_row(xgr_depthwise_i8_kernels_for(*cpu), row, i); }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_is_exact_on_any_window)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
