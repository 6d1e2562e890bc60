/* Each key and value is loaded and widened once for a tile of query rows. A block of them is taken for every group in
 * turn, as a cache may interleave the groups. */
#include "kernels/attention/attention_rows.h"

#include "core/numbers.h"
#include "kernels/vector/halves.h"
#include "kernels/vector/math.h"

/* A tile has ROWS by WIDE sums: of so many keys, or of so many vectors of a value. */
enum { LINE = 64, WIDE = 4, ROWS = XGR_LANES == 8 ? 3 : 4 };

/* A block is BLOCK neighbouring keys; or where those lie far enough apart, one key from each of STREAMS parts of the
 * span, as a core gets a third more from memory by reading in several places at once. */
enum { BLOCK = 16, STREAMS = 8, LEAST_STREAMED_STRIDE = 512 };

XGR_INLINE size_t size_of(xgr_dtype dtype) { return dtype == XGR_FLOAT32 ? 4 : dtype == XGR_INT8 ? 1 : 2; }

typedef struct row {
  const char* data;
  float zero, scale;
} row;

XGR_INLINE row row_at(xgr_dtype dtype, const xgr_cache_rows* rows, int64_t group, size_t number) {
  const int64_t index = (int64_t)number;
  row found = {(const char*)rows->data + (group * rows->group_stride + index * rows->stride) * (int64_t)size_of(dtype),
               0, 1};
  if (dtype == XGR_INT8) {
    found.zero = rows->zeros[group * rows->zero_group_stride + index * rows->zero_stride];
    found.scale = rows->scales[group * rows->scale_group_stride + index * rows->scale_stride];
  }
  return found;
}

/* Of the first `lanes` numbers from k on. The other lanes are finite. */
XGR_INLINE xgr_floats load_widened(xgr_dtype dtype, row r, size_t k, size_t lanes) {
  const void* from = r.data + k * size_of(dtype);
  float copy[XGR_LANES];
  if (lanes < XGR_LANES) {
    from = memcpy(memset(copy, 0, sizeof copy), from, lanes * size_of(dtype));
  }
  return dtype == XGR_FLOAT32   ? xgr_load(from)
         : dtype == XGR_INT8    ? (xgr_load_signed_bytes(from) - r.zero) * r.scale
         : dtype == XGR_FLOAT16 ? xgr_widen_float16(xgr_load_halves(from))
                                : xgr_widen_bfloat16(xgr_load_halves(from));
}

/* Writes the sum of the lanes of each of WIDE vectors. */
XGR_INLINE void store_sums(const xgr_floats* x, float scale, float* to) {
#if XGR_SIMD_AVX512
  const xgr_floats low = _mm512_unpacklo_ps(x[0], x[1]) + _mm512_unpackhi_ps(x[0], x[1]);
  const xgr_floats high = _mm512_unpacklo_ps(x[2], x[3]) + _mm512_unpackhi_ps(x[2], x[3]);
  const xgr_floats all = _mm512_shuffle_ps(low, high, 0x44) + _mm512_shuffle_ps(low, high, 0xEE);
  const __m256 half = _mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1);
  _mm_storeu_ps(to, (_mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1)) * scale);
#elif XGR_SIMD_AVX2
  const __m256 all = _mm256_hadd_ps(_mm256_hadd_ps(x[0], x[1]), _mm256_hadd_ps(x[2], x[3]));
  _mm_storeu_ps(to, (_mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1)) * scale);
#elif XGR_SIMD_NEON
  xgr_store(to, vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3])) * scale);
#else
  XGR_UNROLLED for (size_t i = 0; i < WIDE; i++) { to[i] = xgr_sum_lanes(x[i]) * scale; }
#endif
}

XGR_INLINE void store_scores(const xgr_floats* x, float scale, size_t step, float* to) {
  if (step == 1) {
    store_sums(x, scale, to);
    return;
  }
  float sums[WIDE];
  store_sums(x, scale, sums);
  XGR_UNROLLED for (size_t i = 0; i < WIDE; i++) { to[i * step] = sums[i]; }
}

/* Some query rows of one group, and every `step`th key from `key` up to `end`. */
typedef struct tile {
  const xgr_attention_span* span;
  int64_t group;
  size_t row, key, end, step;
  uintptr_t ahead; /* The bytes from a key or value to the one in its place in the next block. */
} tile;

XGR_INLINE void fetch_ahead(xgr_dtype dtype, const tile* t, row r, size_t k) {
  __builtin_prefetch(
      (const void*)((uintptr_t)r.data + t->ahead + k * size_of(dtype))); /* NOLINT(performance-no-int-to-ptr) */
}

XGR_INLINE void add_scores(xgr_dtype dtype, size_t rows, const tile* t, const row* keys, size_t k, size_t lanes,
                           xgr_floats sums[][WIDE]) {
  const xgr_attention_span* s = t->span;
  xgr_floats queries[ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    queries[r] = xgr_load_part(s->queries + (t->row + r) * s->depth + k, lanes);
  }
  XGR_UNROLLED for (size_t i = 0; i < WIDE; i++) {
    if (k * size_of(dtype) % LINE == 0) {
      fetch_ahead(dtype, t, keys[i], k);
    }
    const xgr_floats key = load_widened(dtype, keys[i], k, lanes);
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) { sums[r][i] = xgr_fma(queries[r], key, sums[r][i]); }
  }
}

XGR_INLINE void score_tile(xgr_dtype dtype, size_t rows, const tile* t) {
  const xgr_attention_span* s = t->span;
  const size_t depth = s->depth;
  for (size_t first = t->key; first < t->end; first += WIDE * t->step) {
    row keys[WIDE];
    XGR_UNROLLED for (size_t i = 0; i < WIDE; i++) {
      keys[i] = row_at(dtype, &s->keys, t->group, xgr_min_size(first + i * t->step, t->end - 1));
    }
    xgr_floats sums[ROWS][WIDE] = {0};
    size_t k = 0;
    for (; k + XGR_LANES <= depth; k += XGR_LANES) {
      add_scores(dtype, rows, t, keys, k, XGR_LANES, sums);
    }
    if (k < depth) {
      add_scores(dtype, rows, t, keys, k, depth % XGR_LANES, sums);
    }
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
      store_scores(sums[r], s->scale, t->step, s->scores + (t->row + r) * XGR_SPAN_KEYS + first);
    }
  }
}

XGR_INLINE void add_values(xgr_dtype dtype, size_t rows, size_t vectors, size_t lanes, const tile* t, size_t k) {
  const xgr_attention_span* s = t->span;
  const size_t stride = XGR_PARTIAL_VALUES + s->width;
  float* totals = s->partials + t->row * stride + XGR_PARTIAL_VALUES + k;
  const float* weights = s->scores + t->row * XGR_SPAN_KEYS;
  xgr_floats sums[ROWS][WIDE];
  XGR_UNROLLED for (size_t i = 0; i < rows * vectors; i++) {
    sums[i / vectors][i % vectors] = xgr_load_part(totals + i / vectors * stride + i % vectors * XGR_LANES, lanes);
  }
  for (size_t key = t->key; key < t->end; key += t->step) {
    const row value = row_at(dtype, &s->values, t->group, key);
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      if (v * XGR_LANES * size_of(dtype) % LINE == 0) {
        fetch_ahead(dtype, t, value, k + v * XGR_LANES);
      }
      const xgr_floats x = load_widened(dtype, value, k + v * XGR_LANES, lanes);
      XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
        sums[r][v] = xgr_fma(xgr_splat(weights[r * XGR_SPAN_KEYS + key]), x, sums[r][v]);
      }
    }
  }
  XGR_UNROLLED for (size_t i = 0; i < rows * vectors; i++) {
    xgr_store_part(totals + i / vectors * stride + i % vectors * XGR_LANES, lanes, sums[i / vectors][i % vectors]);
  }
}

XGR_INLINE void weigh_tile(xgr_dtype dtype, size_t rows, const tile* t) {
  const size_t width = t->span->width;
  size_t k = 0;
  for (; k + (size_t)WIDE * XGR_LANES <= width; k += (size_t)WIDE * XGR_LANES) {
    add_values(dtype, rows, WIDE, XGR_LANES, t, k);
  }
  for (; k < width; k += XGR_LANES) {
    add_values(dtype, rows, 1, width - k, t, k);
  }
}

XGR_INLINE void widen_rows(xgr_dtype dtype, const xgr_cache_rows* rows, size_t first, size_t count, size_t length,
                           float* to) {
  for (size_t i = 0; i < count; i++, to += length) {
    row from = row_at(dtype, rows, 0, first + i);
    for (size_t k = 0; rows->step == 1 && k < length; k += XGR_LANES) {
      xgr_store_part(to + k, length - k, load_widened(dtype, from, k, length - k));
    }
    for (int64_t k = 0; rows->step != 1 && k < (int64_t)length; k++) {
      to[k] = load_widened(dtype, (row){from.data + k * rows->step * (int64_t)size_of(dtype), from.zero, from.scale}, 0,
                           1)[0];
    }
  }
}

_Static_assert(STREAMS % WIDE == 0 && XGR_SPAN_KEYS % STREAMS == 0, "the scores of a whole block fit in their row");

typedef void tile_function(const tile* t);

typedef struct loops {
  tile_function *score[4], *weigh[4]; /* By the rows of the tile, less one. */
  void (*widen)(const xgr_cache_rows* rows, size_t first, size_t count, size_t length, float* to);
} loops;

#define TILE_FUNCTIONS(dtype, rows)                                                                           \
  static void score_##dtype##_##rows(const tile* t) { score_tile(XGR_##dtype, xgr_min_size(rows, ROWS), t); } \
  static void weigh_##dtype##_##rows(const tile* t) { weigh_tile(XGR_##dtype, xgr_min_size(rows, ROWS), t); }

#define LOOPS(dtype)                                                                                                \
  TILE_FUNCTIONS(dtype, 1)                                                                                          \
  TILE_FUNCTIONS(dtype, 2)                                                                                          \
  TILE_FUNCTIONS(dtype, 3)                                                                                          \
  TILE_FUNCTIONS(dtype, 4)                                                                                          \
  static void widen_##dtype(const xgr_cache_rows* rows, size_t first, size_t count, size_t length, float* to) {     \
    widen_rows(XGR_##dtype, rows, first, count, length, to);                                                        \
  }                                                                                                                 \
  static const loops loops_##dtype = {{score_##dtype##_1, score_##dtype##_2, score_##dtype##_3, score_##dtype##_4}, \
                                      {weigh_##dtype##_1, weigh_##dtype##_2, weigh_##dtype##_3, weigh_##dtype##_4}, \
                                      widen_##dtype};
LOOPS(FLOAT32)
LOOPS(FLOAT16)
LOOPS(BFLOAT16)
LOOPS(INT8)

static const loops* loops_for(const xgr_cache_rows* rows) {
  return rows->dtype == XGR_FLOAT32   ? &loops_FLOAT32
         : rows->dtype == XGR_FLOAT16 ? &loops_FLOAT16
         : rows->dtype == XGR_INT8    ? &loops_INT8
                                      : &loops_BFLOAT16;
}

static void widen(const xgr_cache_rows* rows, size_t first, size_t count, size_t length, float* to) {
  loops_for(rows)->widen(rows, first, count, length, to);
}

static void visit_tiles(const xgr_attention_span* s, const xgr_cache_rows* cache, tile_function* const* functions) {
  const size_t rows = s->rows / s->groups;
  const int64_t stride = cache->stride * (int64_t)size_of(cache->dtype);
  const bool streams = stride >= LEAST_STREAMED_STRIDE;
  const size_t advance = streams ? 1 : BLOCK;
  tile t = {
      .span = s, .step = streams ? xgr_divide_up(s->key_count, STREAMS) : 1, .ahead = (uintptr_t)stride * advance};
  for (; t.key < (streams ? t.step : s->key_count); t.key += advance) {
    t.end = streams ? s->key_count : xgr_min_size(t.key + BLOCK, s->key_count);
    for (t.group = 0, t.row = 0; t.row < s->rows; t.group++) {
      for (const size_t end = t.row + rows; t.row < end; t.row += xgr_min_size(end - t.row, ROWS)) {
        functions[xgr_min_size(end - t.row, ROWS) - 1](&t);
      }
    }
  }
}

static void score(const xgr_attention_span* s) { visit_tiles(s, &s->keys, loops_for(&s->keys)->score); }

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

static void weigh(const xgr_attention_span* s) {
  const size_t partial_count = XGR_PARTIAL_VALUES + s->width;
  memset(s->partials, 0, s->rows * partial_count * sizeof(float));
  for (size_t r = 0; r < s->rows; r++) {
    exponentiate(s->scores + r * XGR_SPAN_KEYS, s->key_count, s->partials + r * partial_count);
  }
  visit_tiles(s, &s->values, loops_for(&s->values)->weigh);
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
    for (size_t k = 0; k < width; k += XGR_LANES) {
      const xgr_floats values = xgr_load_part(partial + XGR_PARTIAL_VALUES + k, width - k);
      xgr_store_part(output + k, width - k, xgr_fma(values, xgr_splat(weight), xgr_load_part(output + k, width - k)));
    }
  }
  for (size_t k = 0; k < width; k += XGR_LANES) {
    xgr_store_part(output + k, width - k, xgr_load_part(output + k, width - k) * (sum != 0 ? 1 / sum : if_masked));
  }
}

const xgr_attention_rows_kernels XGR_VARIANT(xgr_attention_rows_kernels) = {widen, score, weigh, merge};
