#include "kernels/attention/attention_rows.h"

#include "core/numbers.h"
#include "kernels/vector/halves.h"
#include "kernels/vector/math.h"

/* A block of rows comes from memory once, and then serves every query from the first-level cache. */
enum { BLOCK = XGR_WIDENED_KEYS, FETCH_DISTANCE = 2 * BLOCK, LINE = 64, WIDE = XGR_LANES == 16 ? 4 : 8 };

/* Writes the sum of the lanes of each of the block's vectors. */
XGR_INLINE void store_sums(const xgr_floats* x, float scale, float* to) {
#if XGR_SIMD_AVX512
  xgr_floats pairs[BLOCK / 2];
  XGR_UNROLLED for (size_t i = 0; i < BLOCK / 2; i++) {
    pairs[i] = _mm512_unpacklo_ps(x[2 * i], x[2 * i + 1]) + _mm512_unpackhi_ps(x[2 * i], x[2 * i + 1]);
  }
  const xgr_floats low = _mm512_shuffle_ps(pairs[0], pairs[1], 0x44) + _mm512_shuffle_ps(pairs[0], pairs[1], 0xEE);
  const xgr_floats high = _mm512_shuffle_ps(pairs[2], pairs[3], 0x44) + _mm512_shuffle_ps(pairs[2], pairs[3], 0xEE);
  const xgr_floats both = _mm512_shuffle_f32x4(low, high, 0x44) + _mm512_shuffle_f32x4(low, high, 0xEE);
  const xgr_floats sums = _mm512_shuffle_f32x4(both, both, 0x88) + _mm512_shuffle_f32x4(both, both, 0xDD);
  _mm256_storeu_ps(to, _mm512_castps512_ps256(sums * scale));
#elif XGR_SIMD_AVX2
  const __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(x[0], x[1]), _mm256_hadd_ps(x[2], x[3]));
  const __m256 high = _mm256_hadd_ps(_mm256_hadd_ps(x[4], x[5]), _mm256_hadd_ps(x[6], x[7]));
  xgr_store(to, (_mm256_blend_ps(low, high, 0xF0) + _mm256_permute2f128_ps(low, high, 0x21)) * scale);
#elif XGR_SIMD_NEON
  XGR_UNROLLED for (size_t i = 0; i < BLOCK; i += XGR_LANES) {
    xgr_store(to + i, vpaddq_f32(vpaddq_f32(x[i], x[i + 1]), vpaddq_f32(x[i + 2], x[i + 3])) * scale);
  }
#else
  XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) { xgr_store(to + i, x[i] * scale); }
#endif
}

XGR_INLINE size_t size_of(xgr_dtype dtype) { return dtype == XGR_FLOAT32 ? 4 : dtype == XGR_INT8 ? 1 : 2; }

XGR_INLINE const char* row_at(const xgr_cache_rows* rows, int64_t group, size_t index) {
  return (const char*)rows->data +
         (group * rows->group_stride + (int64_t)index * rows->stride) * (int64_t)size_of(rows->dtype);
}

XGR_INLINE xgr_floats load_widened(xgr_dtype dtype, const void* from, float zero, float scale) {
  return dtype == XGR_FLOAT32   ? xgr_load(from)
         : dtype == XGR_INT8    ? (xgr_load_signed_bytes(from) - zero) * scale
         : dtype == XGR_FLOAT16 ? xgr_widen_float16(xgr_load_halves(from))
                                : xgr_widen_bfloat16(xgr_load_halves(from));
}

XGR_INLINE void widen_as(xgr_dtype dtype, const xgr_cache_rows* rows, int64_t group, size_t first, size_t count,
                         size_t length, float* to) {
  const char* row = row_at(rows, group, first);
  const int64_t step = rows->stride * (int64_t)size_of(dtype);
  for (size_t i = 0; i < count; i++, to += length) {
    const int64_t index = (int64_t)(first + i);
    const float zero =
        dtype == XGR_INT8 ? (float)rows->zeros[group * rows->zero_group_stride + index * rows->zero_stride] : 0;
    const float scale =
        dtype == XGR_INT8 ? rows->scales[group * rows->scale_group_stride + index * rows->scale_stride] : 1;
    size_t k = 0;
    for (; rows->step == 1 && k + XGR_LANES <= length; k += XGR_LANES) {
      xgr_store(to + k, load_widened(dtype, row + (int64_t)i * step + k * size_of(dtype), zero, scale));
    }
    for (; k < length; k++) {
      float one[XGR_LANES] = {0};
      memcpy(one, row + (int64_t)i * step + (int64_t)(k * size_of(dtype)) * rows->step, size_of(dtype));
      to[k] = load_widened(dtype, one, zero, scale)[0];
    }
  }
}

static void widen(const xgr_cache_rows* rows, int64_t group, size_t first, size_t count, size_t length, float* to) {
  if (rows->dtype == XGR_FLOAT16) {
    widen_as(XGR_FLOAT16, rows, group, first, count, length, to);
  } else if (rows->dtype == XGR_BFLOAT16) {
    widen_as(XGR_BFLOAT16, rows, group, first, count, length, to);
  } else if (rows->dtype == XGR_INT8) {
    widen_as(XGR_INT8, rows, group, first, count, length, to);
  } else {
    widen_as(XGR_FLOAT32, rows, group, first, count, length, to);
  }
}

typedef struct block {
  const float* data;
  int64_t stride;
  size_t count;
} block;

XGR_INLINE block block_at(const xgr_attention_span* s, const xgr_cache_rows* rows, int64_t group, size_t first,
                          size_t length) {
  const size_t count = xgr_min_size(s->key_count - first, BLOCK);
  if (rows->dtype == XGR_FLOAT32) {
    return (block){(const float*)row_at(rows, group, first), rows->stride, count};
  }
  widen(rows, group, first, count, length, s->widened);
  return (block){s->widened, (int64_t)length, count};
}

/* Asks for a block of one group's rows before they are needed. They count through the span's keys, its values, and then
 * the keys that follow it. */
XGR_INLINE void fetch_block(const xgr_attention_span* s, int64_t group, size_t first) {
  const bool is_key = first < s->key_count || first >= 2 * s->key_count;
  const xgr_cache_rows* rows = is_key ? &s->keys : &s->values;
  const size_t size = size_of(rows->dtype);
  const int64_t index = (int64_t)(first < s->key_count ? first : first - s->key_count);
  uintptr_t row = (uintptr_t)rows->data + (uintptr_t)(group * rows->group_stride + index * rows->stride) * size;
  for (size_t i = 0; i < BLOCK; i++, row += (uintptr_t)rows->stride * size) {
    for (size_t k = 0; k < (is_key ? s->depth : s->width) * size; k += LINE) {
      xgr_fetch(row + k);
    }
  }
}

static void score_block(const xgr_attention_span* s, block b, size_t first_row, size_t rows, size_t first) {
  const float* keys[BLOCK];
  XGR_UNROLLED for (size_t i = 0; i < BLOCK; i++) {
    keys[i] = b.data + (int64_t)xgr_min_size(i, b.count - 1) * b.stride;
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
    store_sums(sums, s->scale, s->scores + r * XGR_SPAN_KEYS + first);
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
      score_block(s, block_at(s, &s->keys, (int64_t)group, first, s->depth), group * rows, rows, first);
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
      fetch_block(s, (int64_t)group, s->key_count + first + FETCH_DISTANCE);
      const block values = block_at(s, &s->values, (int64_t)group, first, s->width);
      for (size_t r = group * rows; r < (group + 1) * rows; r++) {
        add_weighted(s->scores + r * XGR_SPAN_KEYS + first, values.count, values.data, values.stride, s->width,
                     s->partials + r * partial_count + XGR_PARTIAL_VALUES);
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

const xgr_attention_rows_kernels XGR_VARIANT(xgr_attention_rows_kernels) = {widen, score, weigh, merge};
