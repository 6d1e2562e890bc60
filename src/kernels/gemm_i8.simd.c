#include "kernels/gemm_i8.h"

#include "kernels/vector_bytes.h"
#include "kernels/vector_output.h"
#include "kernels/vector_quads.h"

enum {
  ROWS = XGR_GEMM_I8_ROWS,
  COLUMNS = XGR_GEMM_I8_COLUMNS,
  QUAD = XGR_GEMM_I8_QUAD,
  VECTORS = COLUMNS / XGR_LANES,
  BLOCK_QUADS = 96, /* So many of a panel stay in the first-level cache, also when wide. */
  LINE = 64
};

typedef struct prepared_row {
  uint32_t term; /* Where quads are wide, the sum of a0 a1 + a2 a3. Elsewhere, the zero point. */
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
                                xgr_row_level* to) {
  (void)readable;
  memset(to + depth / QUAD * QUAD, 0, depth % QUAD != 0 ? QUAD : 0);
  memcpy(to, levels, depth);
  return (uint32_t)zero_point;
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

/* All the rows of one panel, over one block of the depth. */
typedef struct strip {
  const char* prepared;
  size_t row_size;
  const xgr_panel_i8* panel;
  size_t first_quad, quad_count;
  xgr_quads (*widened)[VECTORS];
  xgr_sums (*sums)[VECTORS];
} strip;

XGR_INLINE const prepared_row* row_of(const strip* s, size_t row) {
  return (const prepared_row*)(s->prepared + row * s->row_size);
}

XGR_INLINE xgr_quads load_weights(const strip* s, size_t quad, size_t vector) {
  return xgr_load_quads(s->panel->quads[s->first_quad + quad][vector * XGR_LANES]);
}

#define EACH_SUM(statement)                                          \
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {                   \
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { statement; } \
  }

XGR_INLINE void multiply_tile(size_t rows, size_t vectors, bool is_widened, const strip* s, size_t first_row) {
  const xgr_row_level* a[ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) { a[r] = row_of(s, first_row + r)->levels + s->first_quad * QUAD; }
  xgr_sums(*kept)[VECTORS] = s->sums + first_row;
  xgr_sums sums[ROWS][VECTORS];
  if (s->first_quad == 0) {
    EACH_SUM(sums[r][v] = first_sums(row_of(s, first_row + r), s->panel, v * XGR_LANES))
  } else {
    EACH_SUM(sums[r][v] = kept[r][v])
  }
  for (size_t quad = 0; quad < s->quad_count; quad++) {
    xgr_quads b[VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      b[v] = is_widened ? s->widened[quad][v] : load_weights(s, quad, v);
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

#define TILE_FUNCTION(name, rows, vectors, is_widened)                           \
  static __attribute__((noinline)) void name(const strip* s, size_t first_row) { \
    multiply_tile(rows, vectors, is_widened, s, first_row);                      \
  }
TILE_FUNCTION(multiply_1_row, 1, VECTORS, false)
TILE_FUNCTION(multiply_2_rows, 2, VECTORS, false)
TILE_FUNCTION(multiply_3_rows, 3, VECTORS, false)
TILE_FUNCTION(multiply_whole_tile, ROWS, VECTORS, XGR_QUADS_ARE_WIDE)
TILE_FUNCTION(multiply_half_tile, ROWS, (VECTORS + 1) / 2, XGR_QUADS_ARE_WIDE)

/* Meanwhile it fetches the weights that follow these. */
static void multiply_strip(const strip* s, size_t rows, size_t columns) {
  static tile_function* const last_tiles[ROWS] = {NULL, multiply_1_row, multiply_2_rows, multiply_3_rows};
  const size_t tiles = rows / ROWS;
  for (size_t quad = 0; XGR_QUADS_ARE_WIDE && tiles > 0 && quad < s->quad_count; quad++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { s->widened[quad][v] = load_weights(s, quad, v); }
  }
  const char* upcoming = (const char*)s->panel->quads[s->first_quad + s->quad_count];
  const size_t lines = xgr_divide_up(s->quad_count + sizeof *s->panel / LINE, xgr_max_size(tiles, 1));
  for (size_t tile = 0; tile < tiles; tile++) {
    for (size_t line = 0; line < lines; line++, upcoming += LINE) {
      __builtin_prefetch(upcoming, 0, 2);
    }
    if (columns > COLUMNS / 2) {
      multiply_whole_tile(s, tile * ROWS);
    } else {
      multiply_half_tile(s, tile * ROWS);
    }
  }
  if (rows % ROWS != 0) {
    last_tiles[rows % ROWS](s, tiles * ROWS);
  }
}

XGR_INLINE xgr_floats scaled(const strip* s, xgr_floats sums, size_t vector) {
  return xgr_fma(sums, xgr_load(s->panel->scales + vector * XGR_LANES),
                 xgr_load(s->panel->biases + vector * XGR_LANES));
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

XGR_INLINE void write_levels(const xgr_gemm_i8* p, const strip* s, size_t column, size_t columns) {
  const xgr_rounder rounder = xgr_rounder_for(p->levels.range);
  const size_t stride = p->levels.stride;
  const xgr_residual_i8 residual = p->levels.residual;
  int8_t* c = p->levels.data + column;
  for (size_t r = 0, rows = p->rows; r < rows; r++, c += stride) {
    xgr_floats values[VECTORS];
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      values[v] = scaled(s, xgr_to_floats((xgr_words)s->sums[r][v]), v);
    }
    if (residual.data != NULL) {
      add_residual(&residual, residual.data + r * stride + column, columns, values);
    }
    xgr_store_16_levels(c, columns, values, &rounder);
  }
}

XGR_INLINE void write_floats(const xgr_gemm_i8* p, const strip* s, size_t column, size_t columns) {
  const xgr_output_f32 out = xgr_output_from(&p->floats, 0, column);
  for (size_t r = 0, rows = p->rows; r < rows; r++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      if (v * XGR_LANES < columns) {
        xgr_store_sums(&out, r, v * XGR_LANES, columns - v * XGR_LANES,
                       scaled(s, xgr_to_floats((xgr_words)s->sums[r][v]) * row_of(s, r)->scale, v));
      }
    }
  }
  xgr_activate(out.activation, out.data, p->rows, out.stride, columns);
}

XGR_INLINE void write_strip(const xgr_gemm_i8* p, const strip* s, size_t column, size_t columns) {
  if (p->levels.data != NULL) {
    write_levels(p, s, column, columns);
  } else {
    write_floats(p, s, column, columns);
  }
}

static void multiply(const xgr_gemm_i8* product) {
  xgr_quads widened[XGR_QUADS_ARE_WIDE ? BLOCK_QUADS : 1][VECTORS];
  xgr_sums sums[XGR_GEMM_I8_MAX_ROWS][VECTORS];
  const size_t quads = xgr_divide_up(product->depth, QUAD);
  const size_t block = xgr_divide_up(quads, xgr_divide_up(quads, BLOCK_QUADS));
  strip s = {product->prepared, xgr_prepared_row_size(product->depth), product->panels, 0, 0, widened, sums};
  for (size_t column = 0; column < product->columns; column += COLUMNS) {
    const size_t columns = xgr_min_size(product->columns - column, COLUMNS);
    if (columns <= COLUMNS / 2) {
      memset(sums, 0, product->rows * sizeof *sums);
    }
    for (s.first_quad = 0; s.first_quad < quads; s.first_quad += block) {
      s.quad_count = xgr_min_size(block, quads - s.first_quad);
      multiply_strip(&s, product->rows, columns);
    }
    if (columns == COLUMNS) {
      write_strip(product, &s, column, COLUMNS);
    } else {
      write_strip(product, &s, column, columns);
    }
    s.panel = (const xgr_panel_i8*)s.panel->quads[quads];
  }
}

const xgr_gemm_i8_kernels XGR_VARIANT(xgr_gemm_i8_kernels) = {prepare, multiply};
