/* The kernels of float32 convolutions: depthwise rows, Winograd's transforms, products over taps, pools and gathering.
 */
#include "kernels/conv/depthwise_f32.h"
#include "kernels/conv/gather_f32.h"
#include "kernels/conv/pool_f32.h"
#include "kernels/conv/taps_f32.h"
#include "kernels/conv/winograd_f32.h"
#include "support/floats.h"

static void check_depthwise_row(xgr_cpu_features cpu, size_t size, size_t stride, size_t dilation, size_t width) {
  const size_t channels = XGR_DEPTHWISE_LEAST_CHANNELS + width % 11;
  xgr_depthwise_line lines[2];
  const xgr_depthwise_row r = {.size = size,
                               .stride = stride,
                               .dilation = dilation,
                               .before = (int64_t)(width % (size / 2 + 3)) - 2,
                               .channels = channels,
                               .input_width = width * stride,
                               .output_width = width,
                               .line_count = 2,
                               .lines = lines,
                               .out = xgr_guarded_output(width, channels, (uint32_t)width | 4U)};
  for (size_t i = 0; i < 2; i++) {
    lines[i] = (xgr_depthwise_line){xgr_guarded_floats(r.input_width * channels), xgr_guarded_floats(size * channels)};
  }
  xgr_depthwise_f32_kernels_for(cpu)->convolve_row(&r);
  for (size_t i = 0; i < width * channels; i++) {
    double sum = 0;
    for (size_t tap = 0; tap < 2 * size; tap++) {
      const xgr_depthwise_line* line = &lines[tap / size];
      const size_t x = i / channels * stride + tap % size * dilation - (size_t)r.before;
      sum += x < r.input_width ? (double)line->pixels[x * channels + i % channels] *
                                     line->filter[tap % size * channels + i % channels]
                               : 0;
    }
    xgr_expect_output(&r.out, i / channels, i % channels, sum, 0x1p-21 * (double)size);
  }
  xgr_release_floats();
}

static void depthwise_rows_are_right_for_every_window_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t width = 1; width < 26; width++) {
#define CHECK(size, stride) check_depthwise_row(*cpu, size, stride, 1, width);
      XGR_EACH_DEPTHWISE_WINDOW(CHECK)
      check_depthwise_row(*cpu, 1 + width * 7 % 31, 1 + width % 3, 1 + width / 2 % 3, width);
    }
  }
}

enum { COLUMNS = XGR_GEMM_COLUMNS };

/* The square's sums for each position, by plain loops. */
static float* multiply_positions(size_t positions, size_t channels, const float* rows, const float* panels) {
  float* sums = xgr_guarded_floats(positions * COLUMNS);
  for (size_t i = 0; i < positions * COLUMNS; i++) {
    sums[i] = 0;
    for (size_t c = i / COLUMNS * channels; c < (i / COLUMNS + 1) * channels; c++) {
      sums[i] += rows[c] * panels[c * COLUMNS + i % COLUMNS];
    }
  }
  return sums;
}

static const float* panel_of_taps(const float* filter, size_t channels, size_t outputs) {
  float* taps = xgr_guarded_floats(channels * XGR_WINOGRAD_TAP_FLOATS);
  for (size_t i = 0; i < outputs * 9 * channels; i++) {
    taps[(i % channels * 9 + i / channels % 9) * COLUMNS + i / channels / 9] = filter[i];
  }
  return taps;
}

/* It holds Winograd's error to the figure that the header gives for random data. */
static void check_square(const xgr_winograd_f32_kernels* kernels, size_t side, size_t channels, size_t outputs,
                         bool is_direct) {
  const size_t positions = xgr_winograd_positions(side);
  const float* image = xgr_guarded_floats(positions * channels);
  const float* filter = xgr_guarded_floats(outputs * 9 * channels);
  float* panels = xgr_guarded_floats(positions * channels * COLUMNS);
  float* rows = xgr_guarded_floats(positions * channels);
  const size_t height = side - outputs % 2;
  const size_t width = side - outputs / 2 % 2;
  xgr_winograd_patch patch = {.channels = channels, .height = height, .width = width};
  const float** pixels = patch.pixels;
  for (size_t i = 0; i < positions; i++) {
    pixels[i] = image + i * channels;
  }
  const float* taps = side == 4 && channels % 3 == 0 ? panel_of_taps(filter, channels, outputs) : NULL;
  for (size_t y = 0; taps != NULL && y < side + 2; y++) {
    kernels->transform_taps(y, taps, channels, panels + y * (side + 2) * channels * COLUMNS, channels * COLUMNS);
  }
  if (taps == NULL) {
    kernels->transform_filter(side, filter, outputs, 9 * channels, channels, panels, channels * COLUMNS);
  }
  assert_true(kernels->transform_input(side, &patch, rows, channels));
  const xgr_winograd_square square = {multiply_positions(positions, channels, rows, panels),
                                      COLUMNS,
                                      height,
                                      width,
                                      outputs,
                                      xgr_guarded_output(height * width, outputs, (uint32_t)channels % 8),
                                      width};
  if (is_direct) {
    kernels->convolve_directly(side, &patch, 1, taps != NULL ? taps : panels, taps != NULL ? 0 : channels * COLUMNS,
                               &square);
  } else {
    kernels->transform_output(side, &square);
  }
  for (size_t i = 0; i < height * width * outputs; i++) {
    const size_t pixel = i / outputs;
    double sum = 0;
    double magnitude = 0;
    for (size_t k = 0; k < 9 * channels; k++) {
      const double weight = filter[i % outputs * 9 * channels + k];
      sum += weight *
             pixels[(pixel / width + k / channels / 3) * (side + 2) + pixel % width + k / channels % 3][k % channels];
      magnitude += fabs(weight);
    }
    xgr_expect_output(&square.out, pixel, i % outputs, sum, 0x1p-24 * magnitude * (side == 2 ? 2 : 8));
  }
  xgr_release_floats();
}

static void winograd_squares_meet_their_bound_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 128; i++) {
      check_square(xgr_winograd_f32_kernels_for(*cpu), 2 + i % 2 * 2, XGR_WINOGRAD_LEAST_CHANNELS + i * 5 % 37,
                   1 + i / 2 % COLUMNS, i >= 64);
    }
  }
}

static void check_taps(xgr_cpu_features cpu, size_t rows, size_t columns, size_t channels, uint32_t features) {
  enum { TAPS = 3, MOST_ROWS = 19, PIXELS = 7, OFFSET = 2 };
  const size_t depth = TAPS * channels;
  const float* image = xgr_guarded_floats(PIXELS * channels + OFFSET);
  const float* pixels[MOST_ROWS * TAPS];
  for (size_t i = 0; i < rows * TAPS; i++) {
    pixels[i] = image + i * 3 % PIXELS * channels;
  }
  const float* b = xgr_guarded_floats(xgr_gemm_packed_count(depth, columns));
  const xgr_taps_f32 p = {rows,   columns, TAPS, channels,
                          pixels, OFFSET,  b,    xgr_guarded_output(rows, columns, features)};
  xgr_taps_f32_kernels_for(cpu)->multiply(&p);
  for (size_t i = 0; i < rows * columns; i++) {
    const size_t n = i % columns;
    double sum = 0;
    for (size_t k = 0; k < depth; k++) {
      sum += (double)pixels[i / columns * TAPS + k / channels][OFFSET + k % channels] *
             b[(n / COLUMNS * depth + k) * COLUMNS + n % COLUMNS];
    }
    xgr_expect_output(&p.out, i / columns, n, sum, 0x1p-22 * (double)depth);
  }
  xgr_release_floats();
}

static void products_over_taps_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (uint32_t i = 0; i < 100; i++) {
      check_taps(*cpu, 1 + i % 19, 1 + i * 5 % 37, 1 + i % 11, i);
    }
  }
}

static void gathering_moves_each_float_to_its_place(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t count = 1; count < 70; count++) {
      const size_t few = 1 + count % 11;
      const float* from = xgr_guarded_floats(few * count);
      float* rows = xgr_guarded_floats(few * (count + 1) - 1);
      float* pixels = xgr_guarded_floats(few * count);
      const float* lines[11];
      for (size_t j = 0; j < few; j++) {
        lines[j] = from + j * count;
      }
      xgr_gather_f32_kernels_for(*cpu)->copy_rows(few, count, from, (int64_t)count, rows, count + 1);
      xgr_gather_f32_kernels_for(*cpu)->interleave(lines, few, count, 1, pixels);
      for (size_t i = 0; i < few * count; i++) {
        assert_true(rows[i + i / count] == from[i] && pixels[i % count * few + i / count] == from[i]);
      }
      const size_t times = 1 + count * 5 % 13;
      float* repeated = xgr_guarded_floats(count * times);
      xgr_gather_f32_kernels_for(*cpu)->repeat(from + few - 1, count, few, times, repeated);
      for (size_t i = 0; i < count * times; i++) {
        assert_true(repeated[i] == from[i / times * few + few - 1]);
      }
      xgr_release_floats();
    }
  }
}

/* The image is [planes][rows][count + columns - 1][channels]. */
static void check_pools(const xgr_pool_f32_kernels* kernels, size_t channels) {
  xgr_pool_windows w = {.count = 3,
                        .planes = 1 + channels % 2,
                        .rows = 1 + channels % 3,
                        .columns = 1 + channels % 5,
                        .channels = channels,
                        .window_step = channels,
                        .divisor = 3,
                        .min = -0.9F,
                        .max = INFINITY};
  const size_t line = (w.count + w.columns - 1) * channels;
  const size_t taps = w.planes * w.rows * w.columns;
  w.steps = (xgr_tap_steps){w.rows * line, line, channels};
  w.weight_steps = (xgr_tap_steps){w.rows * w.columns * channels, w.columns * channels, channels};
  w.first = xgr_guarded_floats(w.planes * w.steps.z);
  w.weights = xgr_guarded_floats(taps * channels);
  w.bias = xgr_guarded_floats(channels);
  void (*const pools[])(const xgr_pool_windows*) = {kernels->maxima, kernels->averages, kernels->weighted_sums};
  for (size_t kind = 0; kind < XGR_COUNT_OF(pools); kind++) {
    w.out = xgr_guarded_floats(w.count * channels);
    pools[kind](&w);
    for (size_t i = 0; i < w.count * channels; i++) {
      double exact[] = {-INFINITY, 0, w.bias[i % channels]};
      for (size_t tap = 0; tap < taps; tap++) {
        const double x = w.first[tap / w.columns * line + tap % w.columns * channels + i];
        exact[0] = fmax(exact[0], x);
        exact[1] += x / w.divisor;
        exact[2] += x * w.weights[tap * channels + i % channels];
      }
      xgr_expect_near(w.out[i], fmax(exact[kind], w.min), kind > 0 ? 0x1p-22 * (double)(taps + 1) : 0);
    }
  }
  xgr_release_floats();
}

static void pools_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t channels = 1; channels < 130; channels++) {
      check_pools(xgr_pool_f32_kernels_for(*cpu), channels);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(depthwise_rows_are_right_for_every_window_and_stay_in_bounds),
      cmocka_unit_test(winograd_squares_meet_their_bound_and_stay_in_bounds),
      cmocka_unit_test(products_over_taps_are_right_and_stay_in_bounds),
      cmocka_unit_test(pools_are_right_and_stay_in_bounds),
      cmocka_unit_test(gathering_moves_each_float_to_its_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
