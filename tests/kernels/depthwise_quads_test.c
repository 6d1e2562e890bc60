#include "kernels/conv/depthwise_quads.h"

#include "support/floats.h"

static int8_t* guarded_levels(size_t count, uint64_t* seed) {
  int8_t* levels = (int8_t*)xgr_guarded_floats(xgr_divide_up(count, 4)) + xgr_round_up(count, 4) - count;
  for (size_t i = 0; i < count; i++) {
    levels[i] = (int8_t)((int)xgr_test_random(seed, 256) + INT8_MIN);
  }
  return levels;
}

/* Every product with these is exact in float32. */
static float scale_of(size_t channel) { return ldexpf(0x1p-9F, (int)(channel % 3)); }
static float bias_of(size_t channel) { return (float)(channel % 23) - 4.5F; }

static const void* pack_slabs(const xgr_depthwise_quads_kernels* kernels, const xgr_depthwise_quads_row* row,
                              const int8_t* weights) {
  const size_t size = xgr_packed_quads_size(kernels->slab, row->height, row->width);
  char* slabs = (char*)xgr_guarded_floats(xgr_divide_up(row->channels, kernels->slab) * size / sizeof(float));
  float scales[XGR_QUADS_MOST_SLAB];
  float biases[XGR_QUADS_MOST_SLAB];
  for (size_t first = 0; first < row->channels; first += kernels->slab) {
    for (size_t c = 0; c < kernels->slab; c++) {
      scales[c] = scale_of(first + c);
      biases[c] = bias_of(first + c);
    }
    kernels->pack(&(xgr_quads_filter){row->height, row->width, xgr_min_size(row->channels - first, kernels->slab),
                                      row->channels, weights + first, scales, biases, row->zero_point},
                  slabs + first / kernels->slab * size);
  }
  return slabs;
}

static void check_row(const xgr_depthwise_quads_kernels* kernels, xgr_depthwise_quads_row row, uint64_t seed) {
  const int8_t* weights = guarded_levels(row.height * row.width * row.channels, &seed);
  for (size_t y = 0; y < row.height; y++) {
    row.lines[y] = xgr_test_random(&seed, 5) > 0 ? guarded_levels(row.input_width * row.channels, &seed) : NULL;
  }
  row.slabs = pack_slabs(kernels, &row, weights);
  row.output = guarded_levels(row.count * row.channels, &seed);
  kernels->convolve(&row);
  for (size_t i = 0; i < row.count * row.channels; i++) {
    const size_t c = i % row.channels;
    int32_t sum = 0;
    for (size_t tap = 0; tap < row.height * row.width; tap++) {
      const int8_t* line = row.lines[tap / row.width];
      const size_t x = i / row.channels * row.stride + tap % row.width - (size_t)row.before;
      sum += line != NULL && x < row.input_width
                 ? (line[x * row.channels + c] - row.zero_point) * weights[tap * row.channels + c]
                 : 0;
    }
    const float level = rintf((float)sum * scale_of(c) + bias_of(c)) + (float)row.levels.zero_point;
    assert_int_equal(row.output[i], (int)fminf(fmaxf(level, (float)row.levels.min), (float)row.levels.max));
  }
  xgr_release_floats();
}

static void every_variant_that_has_it_is_exact_and_stays_in_bounds(void** state) {
  (void)state;
  for (size_t i = 0; i < 240; i++) {
    const xgr_depthwise_quads_row row = {.height = i % 2 == 0 ? 3 : 1 + i / 2 % XGR_QUADS_MOST_HEIGHT,
                                         .width = i % 2 == 0 ? 3 : 1 + i / 6 % XGR_QUADS_MOST_WIDTH,
                                         .stride = 1 + i / 4 % XGR_QUADS_MOST_STRIDE,
                                         .channels = 1 + i * 7 % 137,
                                         .input_width = 1 + i % 53,
                                         .count = 1 + i % 37,
                                         .before = (int64_t)(i % 5),
                                         .zero_point = (int32_t)(i * 17 % 256) + INT8_MIN,
                                         .levels = {5, -120, 99}};
    XGR_FOR_EACH_VARIANT(cpu) {
      if (xgr_depthwise_quads_kernels_for(*cpu)->slab > 0) {
        check_row(xgr_depthwise_quads_kernels_for(*cpu), row, i);
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_that_has_it_is_exact_and_stays_in_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
