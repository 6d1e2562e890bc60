#include "kernels/attention/attention_rows.h"

#include "core/numbers.h"
#include "kernels/vector/math.h"

/* A block of rows comes from memory once, and then serves every query from the first-level cache. */
enum { BLOCK = 8, FETCH_DISTANCE = BLOCK, LINE_FLOATS = 16, WIDE = 8 };

/* Lane i is the sum of the lanes of x[i]. */
XGR_INLINE xgr_floats sum_each(const xgr_floats* x) {
#if XGR_SIMD_AVX2
  const __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(x[0], x[1]), _mm256_hadd_ps(x[2], x[3]));
  const __m256 high = _mm256_hadd_ps(_mm256_hadd_ps(x[4], x[5]), _mm256_hadd_ps(x[6], x[7]));
  return _mm256_blend_ps(low, high, 0xF0) + _mm256_permute2f128_ps(low, high, 0x21);
#elif XGR_SIMD_NEON
  return vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3]));
#else
  return x[0];
#endif
}

/* Asks for a block of one group's rows before they are needed. They count through the keys, and then the values. */
XGR_INLINE void fetch_block(const xgr_attention_span* s, int64_t group, size_t first) {
  for (size_t i = first; i < xgr_min_size(first + BLOCK, 2 * s->key_count); i++) {
    const bool is_key = i < s->key_count;
    const float* row = is_key
                           ? s->keys + group * s->key_group_stride + (int64_t)i * s->key_stride
                           : s->values + group * s->value_group_stride + (int64_t)(i - s->key_count) * s->value_stride;
    for (size_t k = 0; k < (is_key ? s->depth : s->width); k += LINE_FLOATS) {
      __builtin_prefetch(row + k);
    }
  }
}

static void score_block(const xgr_attention_span* s, int64_t group, size_t first_row, size_t rows, size_t first) {
  const float* keys[BLOCK];
  XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) {
    keys[i] =
        s->keys + group * s->key_group_stride + (int64_t)xgr_min_size(first + i, s->key_count - 1) * s->key_stride;
  }
  const size_t depth = s->depth;
  for (size_t r = first_row; r < first_row + rows; r++) {
    const float* query = s->queries + r * depth;
    xgr_floats sums[BLOCK];
    XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) { sums[i] = xgr_splat(0); }
    size_t k = 0;
    for (; k + XGR_LANES <= depth; k += XGR_LANES) {
      const xgr_floats q = xgr_load(query + k);
      XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) { sums[i] = xgr_fma(q, xgr_load(keys[i] + k), sums[i]); }
    }
    if (k < depth) {
      const xgr_floats q = xgr_load_first(query + k, depth - k, 0);
      XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) {
        sums[i] = xgr_fma(q, xgr_load_first(keys[i] + k, depth - k, 0), sums[i]);
      }
    }
    XGR_UNROLLED for (size_t i = 0; i < BLOCK; i += XGR_LANES) {
      xgr_store(s->scores + r * XGR_SPAN_KEYS + first + i, sum_each(sums + i) * s->scale);
    }
  }
}

/* What to take from the scores before they are exponentiated. */
static float shift_for(float highest) { return highest == -INFINITY ? 0 : highest; }

static void exponentiate(float* scores, size_t count, float* partial) {
  xgr_floats highest = xgr_splat(-INFINITY);
  for (size_t i = 0; i < count; i += XGR_LANES) {
    const xgr_floats x = xgr_load(scores + i);
    highest = xgr_select(x > highest, x, highest);
  }
  partial[XGR_PARTIAL_HIGHEST] = xgr_largest_lane(highest);
  const float shift = shift_for(partial[XGR_PARTIAL_HIGHEST]);
  xgr_floats sum = xgr_splat(0);
  for (size_t i = 0; i < count; i += XGR_LANES) {
    const xgr_floats weights = xgr_exp_to_normal(xgr_load(scores + i) - shift);
    xgr_store(scores + i, weights);
    sum += weights;
  }
  partial[XGR_PARTIAL_SUM] = xgr_sum_lanes(sum);
}

/* totals += weights[i] * (row i of values), for each i below `count`. */
XGR_INLINE void add_weighted(const float* weights, size_t count, const float* values, int64_t stride, size_t width,
                             float* totals) {
  size_t k = 0;
  for (; k + (size_t)WIDE * XGR_LANES <= width; k += (size_t)WIDE * XGR_LANES) {
    xgr_floats sums[WIDE];
    XGR_UNROLLED for (size_t v = 0; v < WIDE; v++) { sums[v] = xgr_load(totals + k + v * XGR_LANES); }
    for (size_t i = 0; i < count; i++) {
      const float* row = values + (int64_t)i * stride + k;
      const xgr_floats weight = xgr_splat(weights[i]);
      XGR_UNROLLED for (size_t v = 0; v < WIDE; v++) {
        sums[v] = xgr_fma(weight, xgr_load(row + v * XGR_LANES), sums[v]);
      }
    }
    XGR_UNROLLED for (size_t v = 0; v < WIDE; v++) { xgr_store(totals + k + v * XGR_LANES, sums[v]); }
  }
  for (; k < width; k += XGR_LANES) {
    xgr_floats sum = xgr_load_part(totals + k, width - k);
    for (size_t i = 0; i < count; i++) {
      sum = xgr_fma(xgr_splat(weights[i]), xgr_load_part(values + (int64_t)i * stride + k, width - k), sum);
    }
    xgr_store_part(totals + k, width - k, sum);
  }
}

static void score(const xgr_attention_span* s) {
  const size_t rows = s->rows / s->groups;
  for (size_t first = 0; first < s->key_count; first += BLOCK) {
    for (size_t group = 0; group < s->groups; group++) {
      fetch_block(s, (int64_t)group, first + FETCH_DISTANCE);
      score_block(s, (int64_t)group, group * rows, rows, first);
    }
  }
}

static void weigh(const xgr_attention_span* s) {
  const size_t partial_count = XGR_PARTIAL_VALUES + s->width;
  const size_t rows = s->rows / s->groups;
  memset(s->partials, 0, s->rows * partial_count * sizeof(float));
  for (size_t r = 0; r < s->rows; r++) {
    exponentiate(s->scores + r * XGR_SPAN_KEYS, s->key_count, s->partials + r * partial_count);
  }
  for (size_t first = 0; first < s->key_count; first += BLOCK) {
    for (size_t group = 0; group < s->groups; group++) {
      const float* values = s->values + (int64_t)group * s->value_group_stride + (int64_t)first * s->value_stride;
      fetch_block(s, (int64_t)group, s->key_count + first + FETCH_DISTANCE);
      for (size_t r = group * rows; r < (group + 1) * rows; r++) {
        add_weighted(s->scores + r * XGR_SPAN_KEYS + first, xgr_min_size(s->key_count - first, BLOCK), values,
                     s->value_stride, s->width, s->partials + r * partial_count + XGR_PARTIAL_VALUES);
      }
    }
  }
}

static void merge(const float* partials, size_t count, size_t stride, size_t width, float if_masked, float* output) {
  float highest = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    const float candidate = partials[i * stride + XGR_PARTIAL_HIGHEST];
    highest = candidate > highest ? candidate : highest;
  }
  float sum = 0;
  memset(output, 0, width * sizeof *output);
  for (size_t i = 0; i < count; i++) {
    const float* partial = partials + i * stride;
    const float weight = xgr_exp_to_normal(xgr_splat(partial[XGR_PARTIAL_HIGHEST] - shift_for(highest)))[0];
    sum += weight * partial[XGR_PARTIAL_SUM];
    add_weighted(&weight, 1, partial + XGR_PARTIAL_VALUES, 0, width, output);
  }
  for (size_t k = 0; k < width; k += XGR_LANES) {
    xgr_store_part(output + k, width - k,
                   sum != 0 ? xgr_load_part(output + k, width - k) * (1 / sum) : xgr_splat(if_masked));
  }
}

const xgr_attention_rows_kernels XGR_VARIANT(xgr_attention_rows_kernels) = {score, weigh, merge};
