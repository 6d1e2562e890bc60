#include "kernels/attention/attention_rows.h"

#include "core/floats.h"
#include "support/floats.h"

enum { MOST_ROWS = 6 };

/* Gives guarded rows of that type, and leaves in `exact` the numbers that they stand for. */
static xgr_cache_rows make_rows(xgr_dtype dtype, size_t count, size_t length, float* exact) {
  const size_t size = count * length * xgr_dtype_size(dtype);
  char* data = (char*)xgr_guarded_floats(xgr_divide_up(size, 4)) + xgr_round_up(size, 4) - size;
  const float* scales = xgr_guarded_floats(count);
  const int8_t* zeros = (const int8_t*)xgr_guarded_floats(count);
  for (size_t i = 0; i < count * length; i++) {
    if (dtype == XGR_FLOAT32) {
      ((float*)data)[i] = exact[i];
    } else if (dtype == XGR_INT8) {
      ((int8_t*)data)[i] = (int8_t)(exact[i] * 127);
      const size_t row = i / length;
      exact[i] = (float)(((int8_t*)data)[i] - zeros[row * 4]) * scales[row];
    } else {
      const uint16_t half = ((uint16_t*)data)[i] =
          dtype == XGR_FLOAT16 ? xgr_to_float16(exact[i]) : xgr_to_bfloat16(exact[i]);
      exact[i] = dtype == XGR_FLOAT16 ? xgr_from_float16(half) : xgr_from_bfloat16(half);
    }
  }
  return (xgr_cache_rows){
      dtype,           data, .stride = (int64_t)length, .step = 1, .scales = scales, .scale_stride = 1, .zeros = zeros,
      .zero_stride = 4};
}

static double exact_result(const xgr_attention_span* s, const float* keys, const float* values, size_t row,
                           size_t column) {
  double total = 0;
  double weighted = 0;
  for (size_t key = 0; key < s->key_count; key++) {
    double score = 0;
    for (size_t d = 0; d < s->depth; d++) {
      score += (double)s->queries[row * s->depth + d] * keys[key * s->depth + d];
    }
    total += exp(score * s->scale);
    weighted += exp(score * s->scale) * values[key * s->width + column];
  }
  return weighted / total;
}

static void check_span(const xgr_attention_rows_kernels* kernels, xgr_dtype dtype, size_t keys, size_t depth,
                       size_t width) {
  const size_t rows = 1 + keys / 2 % MOST_ROWS;
  const float magnitude = dtype == XGR_INT8 ? 256 : 1;
  float* exact_keys = xgr_guarded_floats(keys * depth);
  float* exact_values = xgr_guarded_floats(keys * width);
  const size_t stride = XGR_PARTIAL_VALUES + width;
  const xgr_attention_span s = {.groups = 1,
                                .rows = rows,
                                .depth = depth,
                                .width = width,
                                .key_count = keys,
                                .queries = xgr_guarded_floats(rows * depth),
                                .keys = make_rows(dtype, keys, depth, exact_keys),
                                .values = make_rows(dtype, keys, width, exact_values),
                                .scale = 0.25F / magnitude,
                                .scores = xgr_guarded_floats(rows * XGR_SPAN_KEYS),
                                .partials = xgr_guarded_floats(rows * stride)};
  float* output = xgr_guarded_floats(width);
  kernels->score(&s);
  for (size_t i = 0; i < rows * XGR_SPAN_KEYS; i++) {
    s.scores[i] = i % XGR_SPAN_KEYS < keys ? s.scores[i] : -INFINITY;
  }
  kernels->weigh(&s);
  for (size_t row = 0; row < rows; row++) {
    kernels->merge(s.partials + row * stride, 1, 0, width, NAN, output);
    for (size_t column = 0; column < width; column++) {
      xgr_expect_near(output[column], exact_result(&s, exact_keys, exact_values, row, column), 1e-6 * magnitude);
    }
  }
  xgr_release_floats();
}

static void spans_of_odd_sizes_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  static const xgr_dtype types[] = {XGR_FLOAT32, XGR_FLOAT16, XGR_BFLOAT16, XGR_INT8};
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 40; i++) {
      check_span(xgr_attention_rows_kernels_for(*cpu), types[i % 4], i < 36 ? 1 + 3 * i : XGR_SPAN_KEYS, 1 + i * 7 % 23,
                 1 + i * 11 % 71);
    }
    for (size_t i = 0; i < 12; i++) { /* Rows so long that they are read in streams. */
      check_span(xgr_attention_rows_kernels_for(*cpu), types[i % 2], XGR_SPAN_KEYS - i * i, 257, 259);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spans_of_odd_sizes_are_right_and_stay_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
