#include "kernels/gemm/gemm_narrow.h"

#include "kernels/gemm/vector_output.h"
#include "kernels/vector/halves.h"
#if XGR_SIMD_DOT
#include "kernels/gemm/neon_digits.h"
#elif XGR_SIMD_NEON
#include "kernels/vector/neon_tiles.h"
#endif

enum {
  COLUMNS = XGR_GEMM_COLUMNS,
  CHUNK = XGR_NARROW_CHUNK,
  PART = XGR_SMALLEST_NARROW_GROUP, /* Of a chunk: it has one scale. */
  LINE = XGR_NARROW_LINE,
  VECTORS = COLUMNS / XGR_LANES,
  SUMS = 4,
  FETCH_DISTANCE = 4096
};

/* An encoding is the bits of a level, or one of these. */
enum { FLOAT16 = 16, BFLOAT16 };
#define EACH_ENCODING(each) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(FLOAT16) each(BFLOAT16)

/* One stretch of a panel, in which weight = level * scale + offset. */
typedef struct stretch {
  const uint8_t* chunks;
  size_t chunk_count;
  unsigned group_shift; /* From the number of a part to that of its group. */
  float scales[XGR_STRETCH / PART * COLUMNS], offsets[XGR_STRETCH / PART * COLUMNS];
} stretch;

#define EACH_VECTOR XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++)

/* These two read one group's entries, from `index` on. */
XGR_INLINE void load_entries(xgr_dtype dtype, const uint8_t* table, size_t index, xgr_floats* entries) {
  if (dtype == XGR_FLOAT32) {
    EACH_VECTOR { entries[v] = xgr_load((const float*)table + index + v * XGR_LANES); }
  } else if (dtype == XGR_INT8) {
    EACH_VECTOR { entries[v] = xgr_load_signed_bytes(table + index + v * XGR_LANES); }
  } else if (dtype == XGR_FLOAT16) {
    EACH_VECTOR { entries[v] = xgr_widen_float16(xgr_load_halves(table + 2 * (index + v * XGR_LANES))); }
  } else {
    EACH_VECTOR { entries[v] = xgr_widen_bfloat16(xgr_load_halves(table + 2 * (index + v * XGR_LANES))); }
  }
}

XGR_INLINE void load_table(const xgr_stretch_form* form, int t, const uint8_t* table, size_t index, float absent,
                           xgr_floats* entries) {
  if (form->entries[t] == XGR_DTYPE_NONE) {
    EACH_VECTOR { entries[v] = xgr_splat(absent); }
  } else if (form->has_factor[t]) {
    load_entries(form->entries[t], table + COLUMNS * sizeof(float), index, entries);
    EACH_VECTOR { entries[v] *= xgr_load((const float*)table + v * XGR_LANES); }
  } else {
    load_entries(form->entries[t], table, index, entries);
  }
}

/* Reads the stretches of a layout, without working their offsets out again while they are whole. */
typedef struct reader {
  const xgr_narrow_layout* layout;
  size_t count;
  size_t offsets[XGR_TABLE_COUNT + 1];
  stretch current;
} reader;

static void read_stretch(reader* r, const uint8_t* panel, size_t k) {
  const xgr_stretch_form form = r->layout->form;
  const size_t count = xgr_min_size(r->layout->depth - k, XGR_STRETCH);
  const uint8_t* at = panel + k / XGR_STRETCH * r->layout->stretch_size;
  for (int t = 0; count != r->count && t <= XGR_TABLE_COUNT; t++) {
    r->offsets[t] = xgr_narrow_offset(&form, count, t);
  }
  r->count = count;
  stretch* s = &r->current;
  s->chunks = at + r->offsets[XGR_TABLE_COUNT];
  s->chunk_count = xgr_divide_up(count, CHUNK);
  s->group_shift = (unsigned)__builtin_ctz(form.group / PART);
  for (const uint8_t* line = at; line < s->chunks; line += LINE) {
    xgr_fetch((uintptr_t)line + FETCH_DISTANCE);
  }
  const size_t entries =
      r->layout->halves != XGR_DTYPE_NONE ? 0 : (((count - 1) / PART >> s->group_shift) + 1) * COLUMNS;
  for (size_t i = 0; i < entries; i += COLUMNS) {
    xgr_floats scales[VECTORS];
    xgr_floats zeros[VECTORS];
    xgr_floats offsets[VECTORS];
    load_table(&form, XGR_SCALES, at + r->offsets[XGR_SCALES], i, 1, scales);
    load_table(&form, XGR_ZEROS, at + r->offsets[XGR_ZEROS], i, 0, zeros);
    load_table(&form, XGR_OFFSETS, at + r->offsets[XGR_OFFSETS], i, 0, offsets);
    EACH_VECTOR {
      xgr_store(s->scales + i + v * XGR_LANES, scales[v]);
      xgr_store(s->offsets + i + v * XGR_LANES, xgr_fma(-(form.zero_point + zeros[v]), scales[v], offsets[v]));
    }
  }
  if (entries > 0 && entries < XGR_COUNT_OF(s->scales)) { /* For a last part that is only padding. */
    memset(s->scales + entries, 0, COLUMNS * sizeof(float));
    memset(s->offsets + entries, 0, COLUMNS * sizeof(float));
  }
}

XGR_INLINE size_t chunk_size(size_t encoding) { return (encoding < FLOAT16 ? encoding : 16) * LINE; }

XGR_INLINE xgr_unsigned_words word_at(const uint8_t* chunk, size_t word, size_t lane) {
  xgr_unsigned_words words;
  memcpy(&words, chunk + word * LINE + lane * sizeof(uint32_t), sizeof words);
  return words;
}

XGR_INLINE xgr_floats level_at(size_t bits, const uint8_t* chunk, size_t k, size_t lane) {
  const size_t word = k * bits / 32;
  const size_t shift = k * bits % 32;
  xgr_unsigned_words level = word_at(chunk, word, lane) >> shift;
  if (shift + bits > 32) {
    level |= word_at(chunk, word + 1, lane) << (32 - shift);
  }
#if XGR_SIMD_AVX512
  /* A permutation reads only the low bits of its indices, so one instruction both masks and converts. */
  const xgr_words lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  if (bits <= 4) {
    return _mm512_permutexvar_ps((__m512i)level, xgr_to_floats(lanes & ((1 << bits) - 1)));
  }
#endif
  return xgr_to_floats((xgr_words)(level & ((1U << bits) - 1)));
}

typedef struct line_of_levels {
  xgr_floats scale, offset;
} line_of_levels;

XGR_INLINE line_of_levels line_of(size_t encoding, const stretch* s, size_t k, size_t lane) {
  const size_t at = (k / PART >> s->group_shift) * COLUMNS + lane;
  return encoding < FLOAT16 ? (line_of_levels){xgr_load(s->scales + at), xgr_load(s->offsets + at)}
                            : (line_of_levels){xgr_splat(1), xgr_splat(0)};
}

XGR_INLINE xgr_floats weight_at(size_t encoding, const uint8_t* chunk, size_t k, size_t lane, line_of_levels line) {
  if (encoding == FLOAT16) {
    return xgr_widen_float16(xgr_load_halves(chunk + 2 * (k * COLUMNS + lane)));
  }
  if (encoding == BFLOAT16) {
    const xgr_unsigned_words pair = word_at(chunk, k / 2, lane);
    return (xgr_floats)(k % 2 == 0 ? pair << 16 : pair & 0xFFFF0000U);
  }
  return xgr_fma(level_at(encoding, chunk, k, lane), line.scale, line.offset);
}

#if XGR_SIMD_NEON
/* A whole row of the panel takes each float of `x` by lane. */
XGR_INLINE void add_products_of_halves(size_t encoding, const stretch* s, const float* x, float* totals) {
  xgr_floats sums[2][VECTORS];
  XGR_UNROLLED for (size_t i = 0; i < (size_t)2 * VECTORS; i++) {
    sums[i / VECTORS][i % VECTORS] = xgr_load(totals + i * XGR_LANES);
  }
  const uint8_t* from = s->chunks;
  for (const float* end = x + s->chunk_count * CHUNK; x < end; x += XGR_LANES, from += (size_t)2 * LINE) {
    const xgr_floats lanes = xgr_load(x);
    XGR_UNROLLED for (size_t i = 0; i < (size_t)XGR_LANES * VECTORS; i++) {
      const size_t k = i / VECTORS;
      const float16x8_t halves = (float16x8_t)word_at(from, 0, i / 2 * XGR_LANES);
      const xgr_floats widened = i % 2 == 0 ? vcvt_f32_f16(vget_low_f16(halves)) : vcvt_high_f32_f16(halves);
      const xgr_floats weights =
          encoding == FLOAT16 ? widened : weight_at(encoding, from, k, i % VECTORS * XGR_LANES, (line_of_levels){0});
      sums[k % 2][i % VECTORS] = xgr_add_lane_product(sums[k % 2][i % VECTORS], weights, lanes, k);
    }
  }
  XGR_UNROLLED for (size_t i = 0; i < (size_t)2 * VECTORS; i++) {
    xgr_store(totals + i * XGR_LANES, sums[i / VECTORS][i % VECTORS]);
  }
}
#endif

/* sums + weights x[k]. With NEON a register for each float of a chunk would be too many. */
XGR_INLINE xgr_floats add_term(xgr_floats sums, xgr_floats weights, const float* x, size_t k) {
#if XGR_SIMD_NEON
  return xgr_add_lane_product(sums, weights, xgr_load(x + k / XGR_LANES * XGR_LANES), k % XGR_LANES);
#else
  return xgr_fma(xgr_splat(x[k]), weights, sums);
#endif
}

/* `x` has whole chunks. `totals` is [SUMS][COLUMNS]. */
XGR_INLINE void add_products(size_t encoding, const stretch* s, const float* x, float* totals) {
#if XGR_SIMD_NEON
  if (encoding >= FLOAT16) {
    add_products_of_halves(encoding, s, x, totals);
    return;
  }
#endif
  const uint8_t* chunk = s->chunks;
  for (size_t c = 0; c < s->chunk_count; c++, chunk += chunk_size(encoding), x += CHUNK) {
    XGR_UNROLLED for (size_t i = 0; i < chunk_size(encoding); i += LINE) {
      xgr_fetch((uintptr_t)chunk + FETCH_DISTANCE + i);
    }
    for (size_t lane = 0; lane < COLUMNS; lane += XGR_LANES) {
      xgr_floats sums[SUMS];
      XGR_UNROLLED for (size_t i = 0; i < SUMS; i++) { sums[i] = xgr_load(totals + i * COLUMNS + lane); }
      XGR_UNROLLED for (size_t part = 0; part < CHUNK; part += PART) {
        const line_of_levels line = line_of(encoding, s, c * CHUNK + part, lane);
        XGR_UNROLLED for (size_t k = part; k < part + PART; k++) {
          sums[k % SUMS] = add_term(sums[k % SUMS], weight_at(encoding, chunk, k, lane, line), x, k);
        }
      }
      XGR_UNROLLED for (size_t i = 0; i < SUMS; i++) { xgr_store(totals + i * COLUMNS + lane, sums[i]); }
    }
  }
}

XGR_INLINE void widen(size_t encoding, const stretch* s, float* restrict to) {
  const uint8_t* chunk = s->chunks;
  for (size_t c = 0; c < s->chunk_count; c++, chunk += chunk_size(encoding), to += (size_t)CHUNK * COLUMNS) {
    for (size_t lane = 0; lane < COLUMNS; lane += XGR_LANES) {
      XGR_UNROLLED for (size_t part = 0; part < CHUNK; part += PART) {
        const line_of_levels line = line_of(encoding, s, c * CHUNK + part, lane);
        XGR_UNROLLED for (size_t k = part; k < part + PART; k++) {
          xgr_store(to + k * COLUMNS + lane, weight_at(encoding, chunk, k, lane, line));
        }
      }
    }
  }
}

typedef struct loops {
  void (*add_products)(const stretch* s, const float* x, float* totals);
  void (*widen)(const stretch* s, float* to);
} loops;

#define DEFINE_LOOPS(encoding)                                                                    \
  static void add_products_##encoding(const stretch* s, const float* x, float* restrict totals) { \
    add_products(encoding, s, x, totals);                                                         \
  }                                                                                               \
  static void widen_##encoding(const stretch* s, float* to) { widen(encoding, s, to); }
EACH_ENCODING(DEFINE_LOOPS)

static loops loops_for(const xgr_narrow_layout* layout) {
#define LIST_LOOPS(encoding) chosen == (encoding) ? (loops){add_products_##encoding, widen_##encoding}:
  const size_t chosen = layout->halves == XGR_BFLOAT16 ? BFLOAT16 : layout->form.bits;
  return EACH_ENCODING(LIST_LOOPS)(loops){add_products_FLOAT16, widen_FLOAT16};
}

static void multiply_row(reader* r, const uint8_t* panel, const float* x, const xgr_output_f32* out, size_t columns) {
  const loops chosen = loops_for(r->layout);
  float totals[SUMS * COLUMNS] = {0};
  float padded[XGR_STRETCH];
  for (size_t k = 0; k < r->layout->depth; k += XGR_STRETCH) {
    read_stretch(r, panel, k);
    if (r->count % CHUNK != 0) {
      memset(padded, 0, sizeof padded);
      memcpy(padded, x + k, r->count * sizeof *x);
    }
    chosen.add_products(&r->current, r->count % CHUNK != 0 ? padded : x + k, totals);
  }
  for (size_t lane = 0; lane < columns; lane += XGR_LANES) {
    xgr_floats sum = xgr_splat(0);
    XGR_UNROLLED for (size_t i = 0; i < SUMS; i++) { sum += xgr_load(totals + i * COLUMNS + lane); }
    xgr_store_sums(out, 0, lane, columns - lane, sum);
  }
}

#if XGR_SIMD_DOT

enum { DIGIT_DEPTH = 16 * XGR_STRETCH };

XGR_INLINE void add_digit_products(size_t bits, const stretch* s, const xgr_digit_chunk* digits, xgr_floats* totals) {
  xgr_floats sums[VECTORS];
  EACH_VECTOR { sums[v] = totals[v]; }
  const uint8_t* chunk = s->chunks;
#define ADD_PARTS(first, end)                                                                                         \
  EACH_VECTOR {                                                                                                       \
    const line_of_levels line = line_of(bits, s, c * CHUNK + (size_t)(first)*PART, v * XGR_LANES);                    \
    sums[v] = xgr_add_digit_products(bits, first, end, chunk + v * sizeof *sums, digits + c, line.scale, line.offset, \
                                     sums[v]);                                                                        \
  }
  for (size_t c = 0; s->group_shift > 0 && c < s->chunk_count; c++, chunk += chunk_size(bits)) {
    ADD_PARTS(0, 2)
  }
  for (size_t c = 0; s->group_shift == 0 && c < s->chunk_count; c++, chunk += chunk_size(bits)) {
    ADD_PARTS(0, 1)
    ADD_PARTS(1, 2)
  }
#undef ADD_PARTS
  EACH_VECTOR { totals[v] = sums[v]; }
}

static __attribute__((noinline)) void add_stretch_of_digits(size_t given_bits, const stretch* s,
                                                            const xgr_digit_chunk* digits, xgr_floats* totals) {
  XGR_UNROLLED for (size_t bits = 2; bits <= 8; bits++) {
    if (bits == given_bits) {
      add_digit_products(bits, s, digits, totals);
    }
  }
}

static bool make_digits(size_t bits, const float* x, size_t count, xgr_digit_chunk* digits) {
  const uint8x16_t order = xgr_digit_order(bits);
  bool fits = true;
  for (size_t k = 0; fits && k < count; k += CHUNK) {
    float padded[CHUNK];
    const float* from =
        count - k >= CHUNK ? x + k : memcpy(memset(padded, 0, sizeof padded), x + k, (count - k) * sizeof *x);
    fits = xgr_make_digits(from, order, digits + k / CHUNK);
  }
  return fits;
}

/* Does all but the function. False, with nothing written, for a row that digits cannot hold. */
static bool multiply_row_of_digits(reader* r, const xgr_gemm_narrow* p, size_t row) {
  const xgr_narrow_layout* layout = p->layout;
  const float* x = p->a + row * layout->depth;
  xgr_digit_chunk digits[DIGIT_DEPTH / CHUNK];
  for (size_t first = (layout->depth - 1) / DIGIT_DEPTH * DIGIT_DEPTH + DIGIT_DEPTH; first > 0;) {
    first -= DIGIT_DEPTH;
    if (!make_digits(layout->form.bits, x + first, xgr_min_size(layout->depth - first, DIGIT_DEPTH), digits)) {
      return false;
    }
  }
  for (size_t first = 0; first < layout->depth; first += DIGIT_DEPTH) {
    const size_t count = xgr_min_size(layout->depth - first, DIGIT_DEPTH);
    const xgr_output_f32 out = xgr_output_of_block(&p->out, first == 0, first + count == layout->depth);
    if (first > 0) { /* The check above went backwards, and so left the first block's. */
      (void)make_digits(layout->form.bits, x + first, count, digits);
    }
    for (size_t column = 0; column < p->columns; column += COLUMNS) {
      xgr_floats totals[VECTORS] = {0};
      for (size_t k = 0; k < count; k += XGR_STRETCH) {
        read_stretch(r, p->panels + column / COLUMNS * layout->panel_size, first + k);
        add_stretch_of_digits(layout->form.bits, &r->current, digits + k / CHUNK, totals);
      }
      xgr_store_16_sums(&out, row, column, p->columns - column, totals);
    }
  }
  return true;
}

/* The rows go one after another, so each reads the weights anew. */
static void multiply_levels_by_digits(reader* r, const xgr_gemm_narrow* p) {
  for (size_t row = 0; row < p->rows; row++) {
    const bool is_done = multiply_row_of_digits(r, p, row);
    for (size_t column = 0; !is_done && column < p->columns; column += COLUMNS) {
      const xgr_output_f32 out = xgr_output_from(&p->out, row, column);
      multiply_row(r, p->panels + column / COLUMNS * p->layout->panel_size, p->a + row * p->layout->depth, &out,
                   xgr_min_size(p->columns - column, COLUMNS));
    }
  }
  xgr_apply_function(&p->out, 0, p->rows, p->columns);
}

#endif

static void multiply_few(const xgr_gemm_narrow* p) {
  reader r;
  r.layout = p->layout;
  r.count = 0;
#if XGR_SIMD_DOT
  if (p->layout->halves == XGR_DTYPE_NONE) {
    multiply_levels_by_digits(&r, p);
    return;
  }
#endif
  for (size_t column = 0; column < p->columns; column += COLUMNS) {
    for (size_t row = 0; row < p->rows; row++) {
      const xgr_output_f32 out = xgr_output_from(&p->out, row, column);
      multiply_row(&r, p->panels + column / COLUMNS * p->layout->panel_size, p->a + row * p->layout->depth, &out,
                   xgr_min_size(p->columns - column, COLUMNS));
    }
  }
  xgr_apply_function(&p->out, 0, p->rows, p->columns);
}

static void widen_block(reader* r, const uint8_t* panels, size_t k, const xgr_gemm_f32* block, float* to) {
  const loops chosen = loops_for(r->layout);
  for (size_t panel = 0; panel * COLUMNS < block->columns; panel++) {
    for (size_t done = 0; done < block->depth; done += XGR_STRETCH) {
      read_stretch(r, panels + panel * r->layout->panel_size, k + done);
      chosen.widen(&r->current, to + panel * block->panel_stride + done * COLUMNS);
    }
  }
}

static void multiply_many(const xgr_gemm_narrow* p, float* scratch, const xgr_gemm_f32_kernels* wide) {
  const xgr_narrow_layout* layout = p->layout;
  const size_t step =
      xgr_round_up(xgr_divide_up(layout->depth, xgr_divide_up(layout->depth, XGR_WIDENED_DEPTH)), XGR_STRETCH);
  reader r;
  r.layout = layout;
  r.count = 0;
  xgr_gemm_f32 block = {.rows = p->rows, .a_stride = layout->depth, .b = scratch, .panel_stride = step * COLUMNS};
  xgr_upcoming_panels upcoming = {0, layout->panel_size, xgr_divide_up(layout->stretch_size, XGR_STRETCH)};
  for (size_t k = 0; k < layout->depth; k += step) {
    block.a = p->a + k;
    block.depth = xgr_min_size(layout->depth - k, step);
    const xgr_output_f32 out = xgr_output_of_block(&p->out, k == 0, k + block.depth == layout->depth);
    for (size_t column = 0; column < p->columns; column += XGR_WIDENED_COLUMNS) {
      const size_t next = column + XGR_WIDENED_COLUMNS < p->columns ? column + XGR_WIDENED_COLUMNS : 0;
      block.columns = xgr_min_size(p->columns - column, XGR_WIDENED_COLUMNS);
      block.out = xgr_output_from(&out, 0, column);
      upcoming.address = (uintptr_t)p->panels + next / COLUMNS * layout->panel_size +
                         (next > 0 ? k : k + step) / XGR_STRETCH * layout->stretch_size;
      widen_block(&r, p->panels + column / COLUMNS * layout->panel_size, k, &block, scratch);
      wide->multiply_before(&block, &upcoming);
    }
  }
}

const xgr_gemm_narrow_kernels XGR_VARIANT(xgr_gemm_narrow_kernels) = {multiply_few, multiply_many};
