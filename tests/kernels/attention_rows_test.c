#include "kernels/attention/attention_rows.h"

#include "support/floats.h"

enum { ROWS = 3 };

static double exact_result(const xgr_attention_span* s, size_t row, size_t column) {
  double total = 0;
  double weighted = 0;
  for (size_t key = 0; key < s->key_count; key++) {
    double score = 0;
    for (size_t d = 0; d < s->depth; d++) {
      score += (double)s->queries[row * s->depth + d] * s->keys[key * s->depth + d];
    }
    total += exp(score * s->scale);
    weighted += exp(score * s->scale) * s->values[key * s->width + column];
  }
  return weighted / total;
}

static void check_span(const xgr_attention_rows_kernels* kernels, size_t keys, size_t depth, size_t width) {
  const size_t stride = XGR_PARTIAL_VALUES + width;
  const xgr_attention_span s = {.groups = 1,
                                .rows = ROWS,
                                .depth = depth,
                                .width = width,
                                .key_count = keys,
                                .queries = xgr_guarded_floats(ROWS * depth),
                                .keys = xgr_guarded_floats(keys * depth),
                                .values = xgr_guarded_floats(keys * width),
                                .key_stride = (int64_t)depth,
                                .value_stride = (int64_t)width,
                                .scale = 0.25F,
                                .scores = xgr_guarded_floats((size_t)ROWS * XGR_SPAN_KEYS),
                                .partials = xgr_guarded_floats(ROWS * stride)};
  float* output = xgr_guarded_floats(width);
  kernels->score(&s);
  for (size_t i = 0; i < (size_t)ROWS * XGR_SPAN_KEYS; i++) {
    s.scores[i] = i % XGR_SPAN_KEYS < keys ? s.scores[i] : -INFINITY;
  }
  kernels->weigh(&s);
  for (size_t row = 0; row < ROWS; row++) {
    kernels->merge(s.partials + row * stride, 1, 0, width, NAN, output);
    for (size_t column = 0; column < width; column++) {
      xgr_expect_near(output[column], exact_result(&s, row, column), 1e-6);
    }
  }
  xgr_release_floats();
}

static void spans_of_odd_sizes_are_right_and_stay_in_bounds(void** state) {
  (void)state;
  XGR_FOR_EACH_VARIANT(cpu) {
    for (size_t i = 0; i < 20; i++) {
      check_span(xgr_attention_rows_kernels_for(*cpu), i < 19 ? 1 + 3 * i : XGR_SPAN_KEYS, 1 + i * 7 % 23,
                 1 + i * 11 % 71);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spans_of_odd_sizes_are_right_and_stay_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
