#include "kernels/conv/depthwise_i8.h"

#include <string.h>

#include "support/guard.h"
#include "support/node.h"
#include "support/variants.h"

enum { MOST_ROWS = 3, ZERO_POINT = 101 };

static int32_t random_level(uint32_t* seed) { return (int32_t)xgr_test_below(seed, 256) + INT8_MIN; }

/* Some pixels at each end of the window's span are padding. */
typedef struct image {
  const int8_t* levels;
  size_t left, width;
  const xgr_slab_filter* filter;
} image;

static void check_results(const xgr_depthwise_i8_row* row, const image* input) {
  for (size_t i = 0; i < row->count; i++) {
    for (size_t c = 0; c < row->channels; c++) {
      int32_t sum = 0;
      for (size_t tap = 0; tap < row->height * row->width; tap++) {
        const size_t x = i * row->stride + tap % row->width * row->dilation;
        if (x >= input->left && x < input->left + input->width) {
          const size_t pixel = tap / row->width * input->width + x - input->left;
          sum += (input->levels[pixel * row->pixel_stride + c] - ZERO_POINT) * (int32_t)input->filter->taps[tap][c];
        }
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
  const size_t span = (row.count - 1) * row.stride + (row.width - 1) * row.dilation + 1;
  const size_t left = seed % 5 % span;
  const size_t width = span - left - seed % 7 / 2 % (span - left);
  const size_t input_size = (row.height * width - 1) * row.pixel_stride + row.channels;
  const xgr_guarded input = xgr_guarded_create(input_size, XGR_GUARD_END);
  const xgr_guarded centred = xgr_guarded_create(row.height * span * sizeof(xgr_slab_pixel), XGR_GUARD_END);
  const size_t filter_size = sizeof(xgr_slab_filter) + taps * sizeof(xgr_slab_pixel);
  const xgr_guarded packed = xgr_guarded_create(filter_size, XGR_GUARD_END);
  const xgr_guarded arranged = xgr_guarded_create(filter_size, XGR_GUARD_END);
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
  row.filter = memcpy(arranged.data, filter, filter_size);
  if (kernels->arrange != NULL) {
    kernels->arrange(arranged.data, row.height, row.width, ZERO_POINT);
  }
  memset(centred.data, xgr_blank_byte(kernels, ZERO_POINT), row.height * span * sizeof(xgr_slab_pixel));
  xgr_slab_pixel* rows[MOST_ROWS];
  for (size_t y = 0; y < row.height; y++) {
    rows[y] = (xgr_slab_pixel*)centred.data + y * span;
    const xgr_slab_line line = {(int8_t*)input.data + y * width * row.pixel_stride, left, width, ZERO_POINT};
    kernels->centre(&row, &line, rows[y]);
  }
  row.rows = rows;
  row.output = output.data;
  kernels->convolve(&row);
  check_results(&row, &(image){input.data, left, width, filter});
  const xgr_guarded all[] = {input, centred, packed, arranged, output};
  for (size_t i = 0; i < XGR_COUNT_OF(all); i++) {
    xgr_guarded_destroy(all[i]);
  }
}

static void every_variant_is_exact_on_any_window(void** state) {
  (void)state;
  uint32_t seed = 3;
  for (uint32_t i = 0; i < 300; i++) {
    xgr_depthwise_i8_row row = {.height = 1 + i % MOST_ROWS, .count = 1 + i % 11, .levels = {5, -120, 99}};
    row.width = i % 2 == 0 ? 3 : 1 + xgr_test_below(&seed, 9);
    row.levels = i % 4 < 2 ? row.levels : (xgr_levels){-7, INT8_MIN, INT8_MAX};
    row.width += i % 50 == 2 || i % 50 == 5 ? 40 : 0;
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
