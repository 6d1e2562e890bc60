#include "kernels/gemm/gemm_i8.h"

#include "kernels/gemm/vector_output.h"
#include "kernels/vector/bytes.h"
#include "kernels/vector/quads.h"

/* A strip is as many panels as one tile spans. Its block of the depth stays in the first-level cache, with the sums of
 * a group of rows. */
#if XGR_SIMD_VNNI && XGR_SIMD_AVX512
enum { STRIP_PANELS = 4, BLOCK_QUADS = 64, GROUP_ROWS = 32 };
#else
enum { STRIP_PANELS = 1, BLOCK_QUADS = 96, GROUP_ROWS = XGR_GEMM_I8_MAX_ROWS };
#endif

enum {
  ROWS = 4,
  COLUMNS = XGR_GEMM_I8_COLUMNS,
  QUAD = XGR_GEMM_I8_QUAD,
  VECTORS = COLUMNS / XGR_LANES, /* Of one panel. */
  STRIP_VECTORS = STRIP_PANELS * VECTORS,
  STRIP_COLUMNS = STRIP_PANELS * COLUMNS,
  WIDTHS = STRIP_VECTORS < 4 ? STRIP_VECTORS : 4, /* A tile spans up to so many equal parts of a strip. */
  LINE = 64
};

typedef struct prepared_row {
  uint32_t term; /* Where quads are wide, the sum of a0 a1 + a2 a3. Elsewhere, the levels' zero point. */
  float scale;
  char unused[24];
  xgr_row_level levels[];
} prepared_row;

#if XGR_QUADS_ARE_WIDE

/* Writes 16 levels, and gives their terms in the even lanes. */
XGR_INLINE __m256i put_levels(__m256i centred, xgr_row_level* to) {
  const __m256i order =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(2, 3, 6, 7, 0, 1, 4, 5, 10, 11, 14, 15, 8, 9, 12, 13));
  const __m256i levels = _mm256_shuffle_epi8(centred, order);
  _mm256_storeu_si256((__m256i*)to, levels);
  return _mm256_madd_epi16(levels, _mm256_srli_epi64(levels, 32));
}

XGR_INLINE __m256i load_centred(const int8_t* from, int32_t zero_point) {
  return _mm256_sub_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i*)from)),
                          _mm256_set1_epi16((int16_t)zero_point));
}

/* `readable` bytes from `levels` on may be read. */
XGR_INLINE uint32_t prepare_row(const int8_t* levels, size_t depth, size_t readable, int32_t zero_point,
                                xgr_row_level* to) {
  __m256i terms = _mm256_setzero_si256();
  size_t k = 0;
  for (; k + 16 <= depth; k += 16) {
    terms = _mm256_add_epi32(terms, put_levels(load_centred(levels + k, zero_point), to + k));
  }
  if (k < depth) {
    int8_t copy[16] = {0};
    if (k + 16 > readable) {
      xgr_copy_few_bytes(copy, levels + k, depth - k);
    }
    const __m256i inside = _mm256_cmpgt_epi16(_mm256_set1_epi16((int16_t)(depth - k)),
                                              _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const __m256i last = load_centred(k + 16 > readable ? copy : levels + k, zero_point) & inside;
    terms = _mm256_add_epi32(terms, put_levels(last, to + k));
  }
  const __m128i half = _mm_add_epi32(_mm256_castsi256_si128(terms), _mm256_extracti128_si256(terms, 1));
  return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_unpackhi_epi64(half, half)));
}

XGR_INLINE xgr_sums first_sums(const prepared_row* row, const xgr_panel_i8* panel, size_t column) {
  return -xgr_load_sums(panel->crosses + column) - row->term;
}

#else

XGR_INLINE uint32_t prepare_row(const int8_t* levels, size_t depth, size_t readable, int32_t zero_point,
                                xgr_row_level* restrict to) {
  (void)readable;
#if XGR_SIMD_VNNI && XGR_SIMD_AVX512
  const __m512i sign = _mm512_set1_epi8(INT8_MIN);
  for (; depth > LINE; depth -= LINE, levels += LINE, to += LINE) {
    _mm512_storeu_si512(to, _mm512_loadu_si512(levels) ^ sign);
  }
  _mm512_mask_storeu_epi8(to, UINT64_MAX >> (LINE - xgr_round_up(depth, QUAD)),
                          _mm512_maskz_loadu_epi8(UINT64_MAX >> (LINE - depth), levels) ^ sign);
#else
  memset(to + depth / QUAD * QUAD, 0, depth % QUAD != 0 ? QUAD : 0);
  for (size_t k = 0; k < depth; k++) {
    to[k] = (xgr_row_level)(levels[k] + XGR_ROW_LEVEL_OFFSET);
  }
#endif
  return (uint32_t)(zero_point + XGR_ROW_LEVEL_OFFSET);
}

XGR_INLINE xgr_sums first_sums(const prepared_row* row, const xgr_panel_i8* panel, size_t column) {
  return -xgr_load_sums(panel->sums + column) * row->term;
}

#endif

static void prepare(const xgr_rows_i8* rows, void* prepared) {
  const xgr_rows_i8 a = *rows;
  for (size_t r = 0; r < a.count; r++) {
    prepared_row* row = (prepared_row*)((char*)prepared + r * xgr_prepared_row_size(a.depth));
    const xgr_row_quantization quantization = a.quantizations[r * a.quantization_step];
    row->scale = quantization.scale;
    row->term =
        prepare_row(a.levels + r * a.depth, a.depth, (a.count - r) * a.depth, quantization.zero_point, row->levels);
  }
}

/* A group of rows of one strip, over one block of the depth. */
typedef struct strip {
  const char* prepared;
  size_t row_size, first_row, rows;
  const char* panels;
  size_t panel_size, first_column, columns;
  size_t first_quad, quad_count;
  uintptr_t upcoming; /* Each whole tile fetches so many lines of the next strip. */
  size_t fetched_lines;
  xgr_quads (*widened)[STRIP_VECTORS];
  xgr_sums (*sums)[STRIP_VECTORS];
} strip;

XGR_INLINE const prepared_row* row_of(const strip* s, size_t row) {
  return (const prepared_row*)(s->prepared + (s->first_row + row) * s->row_size);
}

XGR_INLINE const xgr_panel_i8* panel_of(const strip* s, size_t vector) {
  return (const xgr_panel_i8*)(s->panels + vector / VECTORS * s->panel_size);
}

XGR_INLINE xgr_quads load_weights(const strip* s, size_t quad, size_t vector) {
  return xgr_load_quads(panel_of(s, vector)->quads[s->first_quad + quad][vector % VECTORS * XGR_LANES]);
}

#define EACH_SUM(statement)                                          \
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {                   \
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { statement; } \
  }

XGR_INLINE void multiply_tile(size_t rows, size_t vectors, const strip* s, size_t first_row) {
  const xgr_row_level* a[ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) { a[r] = row_of(s, first_row + r)->levels + s->first_quad * QUAD; }
  xgr_sums(*kept)[STRIP_VECTORS] = s->sums + first_row;
  xgr_sums sums[ROWS][STRIP_VECTORS];
  if (s->first_quad == 0) {
    EACH_SUM(sums[r][v] = first_sums(row_of(s, first_row + r), panel_of(s, v), v % VECTORS * XGR_LANES))
  } else {
    EACH_SUM(sums[r][v] = kept[r][v])
  }
  for (size_t quad = 0; quad < s->quad_count; quad++) {
    xgr_quads b[STRIP_VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      b[v] = XGR_QUADS_ARE_WIDE && rows == ROWS ? s->widened[quad][v] : load_weights(s, quad, v);
    }
    XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
      const xgr_quads levels = xgr_splat_quad(a[r] + quad * QUAD);
      XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
        sums[r][v] = xgr_add_quad_products(sums[r][v], levels, b[v]);
      }
    }
  }
  EACH_SUM(kept[r][v] = sums[r][v])
}

typedef void tile_function(const strip* s, size_t first_row);

/* A width past WIDTHS is never called, and compiles to nothing. */
#define TILE_FUNCTION(rows, width)                                                                       \
  static __attribute__((noinline)) void multiply_##rows##_by_##width(const strip* s, size_t first_row) { \
    multiply_tile(rows, (width) <= WIDTHS ? (width)*STRIP_VECTORS / WIDTHS : 0, s, first_row);           \
  }
#define TILE_FUNCTIONS(width) \
  TILE_FUNCTION(1, width) TILE_FUNCTION(2, width) TILE_FUNCTION(3, width) TILE_FUNCTION(4, width)
#define TILES_OF(width) \
  { multiply_1_by_##width, multiply_2_by_##width, multiply_3_by_##width, multiply_4_by_##width }
TILE_FUNCTIONS(1)
TILE_FUNCTIONS(2)
TILE_FUNCTIONS(3)
TILE_FUNCTIONS(4)
static tile_function* const tiles_by_width[][ROWS] = {TILES_OF(1), TILES_OF(2), TILES_OF(3), TILES_OF(4)};

static void multiply_block(strip* s) {
  tile_function* const* tiles = tiles_by_width[(s->columns - 1) * WIDTHS / STRIP_COLUMNS];
  for (size_t quad = 0; XGR_QUADS_ARE_WIDE && s->rows >= ROWS && quad < s->quad_count; quad++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { s->widened[quad][v] = load_weights(s, quad, v); }
  }
  size_t row = 0;
  for (; row + ROWS <= s->rows; row += ROWS) {
    for (size_t line = 0; line < s->fetched_lines; line++) {
      xgr_fetch(s->upcoming + line * LINE);
    }
    s->upcoming += s->fetched_lines * LINE;
    tiles[ROWS - 1](s, row);
  }
  if (row < s->rows) {
    tiles[s->rows - row - 1](s, row);
  }
}

XGR_INLINE xgr_floats scaled(const xgr_panel_i8* panel, xgr_floats sums, size_t vector) {
  return xgr_fma(sums, xgr_load(panel->scales + vector * XGR_LANES), xgr_load(panel->biases + vector * XGR_LANES));
}

XGR_INLINE void add_residual(const xgr_residual_i8* residual, const int8_t* levels, size_t count, xgr_floats* values) {
  int8_t copy[COLUMNS] = {0};
  if (count < COLUMNS) {
    xgr_copy_few_bytes(copy, levels, count);
    levels = copy;
  }
  const xgr_floats low = xgr_splat((float)(residual->own_range.min - residual->own_range.zero_point));
  const xgr_floats high = xgr_splat((float)(residual->own_range.max - residual->own_range.zero_point));
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    const xgr_floats own = xgr_to_floats(xgr_round_to_words(xgr_clamp(values[v], low, high)));
    const xgr_floats other = xgr_to_floats(xgr_load_bytes(levels + v * XGR_LANES) - residual->zero_point);
    values[v] = xgr_fma(own, xgr_splat(residual->own_factor), other * residual->factor);
  }
}

/* These write the panel that starts at the strip's vector `first`. */
XGR_INLINE void write_levels(const xgr_gemm_i8* p, const strip* s, size_t first, size_t columns) {
  const xgr_rounder rounder = xgr_rounder_for(p->levels.range);
  const xgr_residual_i8 residual = p->levels.residual;
  const xgr_panel_i8* panel = panel_of(s, first);
  xgr_sums(*sums)[STRIP_VECTORS] = s->sums;
  int8_t* c = p->levels.data;
  const size_t stride = p->levels.stride;
  for (size_t r = 0, rows = s->rows, at = s->first_row * stride + s->first_column + first * XGR_LANES; r < rows;
       r++, at += stride) {
    xgr_floats values[VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      values[v] = scaled(panel, xgr_to_floats((xgr_words)sums[r][first + v]), v);
    }
    if (residual.data != NULL) {
      add_residual(&residual, residual.data + at, columns, values);
    }
    xgr_store_16_levels(c + at, columns, values, &rounder);
  }
}

#if XGR_SIMD_VNNI && XGR_SIMD_AVX512
/* Four vectors narrow to one in fewer steps than each would take alone. */
static void write_whole_strip_of_levels(const xgr_output_i8* output, const strip* whole) {
  const xgr_output_i8 out = *output;
  const strip s = *whole;
  for (size_t r = 0, at = s.first_row * out.stride + s.first_column; r < s.rows; r++, at += out.stride) {
    xgr_floats values[STRIP_VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < STRIP_VECTORS; v++) {
      values[v] = scaled(panel_of(&s, v), xgr_to_floats((xgr_words)s.sums[r][v]), 0);
      if (out.residual.data != NULL) {
        add_residual(&out.residual, out.residual.data + at + v * COLUMNS, COLUMNS, values + v);
      }
    }
    xgr_store_64_levels(out.data + at, values, out.range);
  }
}
#endif

XGR_INLINE void write_floats(const xgr_gemm_i8* p, const strip* s, size_t first, size_t columns) {
  const xgr_output_f32 out = xgr_output_from(&p->floats, s->first_row, s->first_column + first * XGR_LANES);
  const xgr_panel_i8* panel = panel_of(s, first);
  for (size_t r = 0, rows = s->rows; r < rows; r++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      if (v * XGR_LANES < columns) {
        xgr_store_sums(&out, r, v * XGR_LANES, columns - v * XGR_LANES,
                       scaled(panel, xgr_to_floats((xgr_words)s->sums[r][first + v]) * row_of(s, r)->scale, v));
      }
    }
  }
  xgr_apply_function(&out, 0, s->rows, columns);
}

XGR_INLINE void write_panel(const xgr_gemm_i8* p, const strip* s, size_t first, size_t columns) {
  if (p->levels.data != NULL) {
    write_levels(p, s, first, columns);
  } else {
    write_floats(p, s, first, columns);
  }
}

static void multiply_group(const xgr_gemm_i8* product, strip* s, size_t quads, size_t block) {
  if (VECTORS > 1 && s->columns < COLUMNS) { /* A narrow tile leaves vectors that the writing reads. */
    memset(s->sums, 0, s->rows * sizeof *s->sums);
  }
  for (s->first_quad = 0; s->first_quad < quads; s->first_quad += block) {
    s->quad_count = xgr_min_size(block, quads - s->first_quad);
    multiply_block(s);
  }
#if XGR_SIMD_VNNI && XGR_SIMD_AVX512
  if (product->levels.data != NULL && s->columns == STRIP_COLUMNS) {
    write_whole_strip_of_levels(&product->levels, s);
    return;
  }
#endif
  for (size_t column = 0; column < s->columns; column += COLUMNS) {
    if (column + COLUMNS <= s->columns) {
      write_panel(product, s, column / XGR_LANES, COLUMNS);
    } else {
      write_panel(product, s, column / XGR_LANES, s->columns - column);
    }
  }
}

static void multiply(const xgr_gemm_i8* product) {
  xgr_quads widened[XGR_QUADS_ARE_WIDE ? BLOCK_QUADS : 1][STRIP_VECTORS];
  xgr_sums sums[GROUP_ROWS][STRIP_VECTORS];
  const size_t quads = xgr_divide_up(product->depth, QUAD);
  const size_t blocks = xgr_divide_up(quads, BLOCK_QUADS);
  strip s = {.prepared = product->prepared,
             .row_size = xgr_prepared_row_size(product->depth),
             .panel_size = xgr_panel_i8_size(product->depth),
             .widened = widened,
             .sums = sums};
  s.fetched_lines = xgr_divide_up(STRIP_PANELS * s.panel_size / LINE, blocks * xgr_max_size(product->rows / ROWS, 1));
  for (; s.first_column < product->columns; s.first_column += STRIP_COLUMNS) {
    s.panels = (const char*)product->panels + s.first_column / COLUMNS * s.panel_size;
    s.upcoming = (uintptr_t)s.panels + STRIP_PANELS * s.panel_size;
    s.columns = xgr_min_size(product->columns - s.first_column, STRIP_COLUMNS);
    for (s.first_row = 0; s.first_row < product->rows; s.first_row += GROUP_ROWS) {
      s.rows = xgr_min_size(product->rows - s.first_row, GROUP_ROWS);
      multiply_group(product, &s, quads, xgr_divide_up(quads, blocks));
    }
  }
}

const xgr_gemm_i8_kernels XGR_VARIANT(xgr_gemm_i8_kernels) = {prepare, multiply, ROWS, NULL};
