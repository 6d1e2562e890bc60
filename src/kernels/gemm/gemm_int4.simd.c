#include "kernels/gemm/gemm_int4.h"

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"
#include "kernels/vector/nibbles.h"

enum {
  ROWS = XGR_INT4_TILE_ROWS,
  COLUMNS = XGR_GEMM_COLUMNS,
  VECTORS = COLUMNS / XGR_LANES,
  CHUNK = XGR_INT4_CHUNK,
  WORDS = CHUNK / 8,  /* Of one column in one chunk. */
  LINE = 4 * COLUMNS, /* The bytes of one word from each column. */
  FETCH_DISTANCE = 2048
};

/* One row does so little with each weight that it waits for memory, of which a core gets a third more by reading in
 * several places at once. */
enum { STREAMS = 6, STREAM_FETCH_DISTANCE = 768 };

/* A tile of one vector's width would wait for its rows to load. */
enum {
  PANELS = VECTORS == 1 ? XGR_INT4_WIDE_PANELS : 1,
  TILE_VECTORS = PANELS * VECTORS,
  TILE_COLUMNS = PANELS * COLUMNS,
  HAS_ROOM_FOR_SUMS = VECTORS == 1
};

#define EACH_VECTOR_OF_TILE XGR_UNROLLED for (size_t v = 0; v < panels * VECTORS; v++)
#define EACH_VECTOR XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++)
#define EACH_ROW XGR_UNROLLED for (size_t r = 0; r < rows; r++)

/* Walks through a panel. */
typedef struct cursor {
  const uint8_t* next;
  size_t chunks_left; /* In the block. */
  xgr_floats scales[VECTORS];
} cursor;

XGR_INLINE void load_paired_scales(const uint8_t* from, xgr_floats* scales) {
#if XGR_SIMD_AVX512
  const __m512i pairs = _mm512_broadcast_i64x4(_mm256_loadu_si256((const void*)from));
  scales[0] = (xgr_floats)((xgr_unsigned_words)_mm512_mask_slli_epi32(pairs, 0xFF, pairs, 16) & 0xFFFF0000U);
#else
  XGR_UNROLLED for (size_t v = 0; v < VECTORS / 2; v++) {
    const xgr_unsigned_words pairs = (xgr_unsigned_words)xgr_load_lanes(from + v * sizeof(xgr_words));
    scales[v] = (xgr_floats)(pairs << 16);
    scales[v + VECTORS / 2] = (xgr_floats)(pairs & 0xFFFF0000U);
  }
#endif
}

/* Returns the words of the next chunk. */
XGR_INLINE const uint8_t* advance(const xgr_int4_format* format, cursor* at) {
  if (at->chunks_left == 0) {
    if (format->has_bfloat16_scales) {
      load_paired_scales(at->next, at->scales);
      at->next += LINE / 2;
    } else {
      EACH_VECTOR { at->scales[v] = (xgr_floats)xgr_load_lanes(at->next + v * sizeof(xgr_words)); }
      at->next += LINE;
    }
    at->chunks_left = format->block_chunks;
  }
  at->chunks_left--;
  at->next += (size_t)WORDS * LINE;
  return at->next - (size_t)WORDS * LINE;
}

XGR_INLINE void add_products(size_t rows, size_t panels, const xgr_int4_chunk* const* chunks, size_t quad,
                             const xgr_words* weights, xgr_words (*products)[TILE_VECTORS]) {
  EACH_ROW {
    const xgr_words bytes = xgr_repeat_four_bytes(chunks[r]->levels + 4 * quad);
    EACH_VECTOR_OF_TILE { products[r][v] = xgr_add_nibble_products(products[r][v], weights[v], bytes); }
  }
}

/* `levels` are a panel's words for one row, and the spread levels for several. `at` has a cursor for each panel. */
XGR_INLINE void add_chunk(size_t rows, size_t panels, const xgr_int4_chunk* const* chunks, const uint8_t* levels,
                          const cursor* at, float* sums) {
  xgr_words products[ROWS][TILE_VECTORS];
  EACH_ROW {
    EACH_VECTOR_OF_TILE { products[r][v] = xgr_repeat_four_bytes(&chunks[r]->offset); }
  }
#if XGR_LANES > 1
  XGR_UNROLLED
#endif
  for (size_t quad = 0; quad < CHUNK / 4; quad++) {
    xgr_words weights[TILE_VECTORS];
    EACH_VECTOR_OF_TILE {
      const xgr_words given = xgr_load_lanes(levels + (rows > 1 ? quad * PANELS : quad / 2) * LINE + v * sizeof given);
      weights[v] = rows > 1 ? given : quad % 2 == 0 ? xgr_low_nibbles(given) : xgr_high_nibbles(given);
    }
    add_products(rows, panels, chunks, quad, weights, products);
  }
  EACH_ROW {
    EACH_VECTOR_OF_TILE {
      float* sum = sums + r * TILE_COLUMNS + v * XGR_LANES;
      const xgr_floats exact = xgr_to_floats(xgr_nibble_totals(products[r][v]));
      xgr_store(sum, xgr_fma(exact, at[v / VECTORS].scales[v % VECTORS], xgr_load(sum)));
    }
  }
}

XGR_INLINE void fetch(const uint8_t* from, size_t distance, size_t lines) {
  XGR_UNROLLED for (size_t i = 0; i < lines; i++) {
    __builtin_prefetch((const void*)((uintptr_t)from + distance + i * LINE)); /* NOLINT(performance-no-int-to-ptr) */
  }
}

/* These two sum the rows' levels times the weights. This one takes `count` panels, `stride` bytes apart, in turns. */
static void sum_row(const xgr_int4_format* given, const xgr_int4_chunk* chunk, const uint8_t* panel, size_t stride,
                    size_t count, float (*sums)[COLUMNS]) {
  const xgr_int4_format format = *given;
  cursor at[STREAMS];
  for (size_t s = 0; s < count; s++) {
    at[s] = (cursor){.next = panel + s * stride};
    EACH_VECTOR { xgr_store(sums[s] + v * XGR_LANES, xgr_splat(0)); }
  }
  for (size_t left = xgr_int4_chunk_count(&format); left > 0; left--, chunk++) {
    for (size_t s = 0; s < count; s++) {
      const uint8_t* words = advance(&format, &at[s]);
      fetch(words, STREAM_FETCH_DISTANCE, WORDS + 1);
      add_chunk(1, 1, &chunk, words, &at[s], sums[s]);
    }
  }
}

static __attribute__((noinline)) void sum_tile(const xgr_int4_format* given, const xgr_int4_chunk* chunk,
                                               const uint8_t* const* panels, const uint8_t* spread, float* out_sums) {
  const xgr_int4_format format = *given;
  const size_t count = xgr_int4_chunk_count(&format);
  cursor at[PANELS];
  const xgr_int4_chunk* chunks[ROWS];
  float in_registers[ROWS * TILE_COLUMNS];
  float* sums = HAS_ROOM_FOR_SUMS ? in_registers : out_sums;
  XGR_UNROLLED for (size_t p = 0; p < PANELS; p++) { at[p] = (cursor){.next = panels[p]}; }
  XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) { chunks[r] = chunk + r * count; }
  XGR_UNROLLED for (size_t i = 0; i < (size_t)ROWS * TILE_VECTORS; i++) {
    xgr_store(sums + i * XGR_LANES, xgr_splat(0));
  }
  for (size_t left = count; left > 0; left--, spread += (size_t)CHUNK * TILE_COLUMNS) {
    XGR_UNROLLED for (size_t p = 0; p < PANELS; p++) { (void)advance(&format, &at[p]); }
    add_chunk(ROWS, PANELS, chunks, spread, at, sums);
    XGR_UNROLLED for (size_t r = 0; r < ROWS; r++) {
      chunks[r]++;
      __asm__("" : "+r"(chunks[r])); /* Or the compiler shares one pointer, and indexed loads are slower. */
    }
    if (!HAS_ROOM_FOR_SUMS) {
      __asm__("" ::: "memory"); /* Or the compiler keeps a second copy of the sums on the stack. */
    }
  }
  XGR_UNROLLED for (size_t i = 0; HAS_ROOM_FOR_SUMS && i < (size_t)ROWS * TILE_VECTORS; i++) {
    xgr_store(out_sums + i * XGR_LANES, xgr_load(sums + i * XGR_LANES));
  }
}

/* A tile's panels take turns, a line each. */
static void spread_levels(const xgr_int4_format* format, const uint8_t* panel, uint8_t* spread) {
  cursor at = {.next = panel};
  for (size_t left = xgr_int4_chunk_count(format); left > 0; left--) {
    const uint8_t* words = advance(format, &at);
    fetch(words, FETCH_DISTANCE, WORDS + 1);
    for (size_t j = 0; j < WORDS; j++, words += LINE, spread += (size_t)2 * PANELS * LINE) {
      EACH_VECTOR {
        const xgr_words given = xgr_load_lanes(words + v * sizeof given);
        const xgr_words halves[] = {xgr_low_nibbles(given), xgr_high_nibbles(given)};
        memcpy(spread + v * sizeof given, &halves[0], sizeof given);
        memcpy(spread + (size_t)PANELS * LINE + v * sizeof given, &halves[1], sizeof given);
      }
    }
  }
}

/* Takes one row of a panel from its sums to the output, but for its function. */
XGR_INLINE void finish_row(const xgr_output_f32* out, size_t row, size_t column, size_t columns,
                           xgr_row_quantization quantization, const uint8_t* totals, const float* sums) {
  XGR_UNROLLED for (size_t i = 0; i < COLUMNS; i += XGR_LANES) {
    const xgr_floats total = (xgr_floats)xgr_load_lanes(totals + i * sizeof(float));
    if (column + i < columns) {
      xgr_store_sums(
          out, row, column + i, columns - column - i,
          xgr_fma(total, xgr_splat((float)-quantization.zero_point), xgr_load(sums + i)) * quantization.scale);
    }
  }
}

/* Columns from `column` on, of which the first panel is `first`. A tile that is short of panels repeats that one. */
static void multiply_tiles(const xgr_gemm_int4* product, const uint8_t* first, size_t size, size_t column) {
  const xgr_int4_format* format = &product->format;
  const xgr_output_f32 out = xgr_output_from(&product->out, 0, column);
  const size_t count = xgr_min_size(product->columns - column, TILE_COLUMNS);
  const uint8_t* panels[PANELS];
  for (size_t p = 0; p < PANELS; p++) {
    panels[p] = p * COLUMNS < count ? first + p * size : first;
    spread_levels(format, panels[p], (uint8_t*)product->scratch + p * LINE);
  }
  for (size_t row = 0; row + ROWS <= product->rows; row += ROWS) {
    _Alignas(LINE) float sums[ROWS * TILE_COLUMNS];
    sum_tile(format, product->chunks + row * xgr_int4_chunk_count(format), panels, product->scratch, sums);
    for (size_t r = 0; r < ROWS; r++) {
      XGR_UNROLLED for (size_t p = 0; p < PANELS; p++) {
        finish_row(&out, row + r, p * COLUMNS, count, product->quantizations[row + r], panels[p] + size - LINE,
                   sums + r * TILE_COLUMNS + p * COLUMNS);
      }
    }
  }
}

/* The rows that make no whole tile, by `count` panels from `first` on, which are `step` panels apart. */
static void multiply_last_rows(const xgr_gemm_int4* product, size_t size, size_t first, size_t step, size_t count) {
  for (size_t row = product->rows / ROWS * ROWS; row < product->rows; row++) {
    _Alignas(LINE) float sums[STREAMS][COLUMNS];
    sum_row(&product->format, product->chunks + row * xgr_int4_chunk_count(&product->format),
            product->panels + first * size, step * size, count, sums);
    for (size_t s = 0, panel = first; s < count; s++, panel += step) {
      finish_row(&product->out, row, panel * COLUMNS, product->columns, product->quantizations[row],
                 product->panels + (panel + 1) * size - LINE, sums[s]);
    }
  }
}

static void multiply(const xgr_gemm_int4* product) {
  const size_t size = xgr_int4_panel_size(&product->format);
  const size_t count = xgr_divide_up(product->columns, COLUMNS);
  if (product->rows < ROWS) {
    const size_t step = xgr_divide_up(count, STREAMS);
    for (size_t first = 0; first < step; first++) {
      multiply_last_rows(product, size, first, step, xgr_divide_up(count - first, step));
    }
  } else {
    for (size_t first = 0; first < count; first += PANELS) {
      multiply_tiles(product, product->panels + first * size, size, first * COLUMNS);
      multiply_last_rows(product, size, first, 1, xgr_min_size(count - first, PANELS));
    }
  }
  xgr_apply_function(&product->out, 0, product->rows, product->columns);
}

static void prepare_row(const xgr_int4_format* format, const int8_t* levels, xgr_int4_chunk* chunks) {
  size_t left = format->depth;
  for (; left >= CHUNK; left -= CHUNK, levels += CHUNK, chunks++) {
    chunks->offset = xgr_split_32_bytes(levels, chunks->levels);
  }
  if (left > 0) {
    int8_t padded[CHUNK] = {0};
    memcpy(padded, levels, left);
    chunks->offset = xgr_split_32_bytes(padded, chunks->levels);
  }
}

static void prepare(const xgr_int4_format* format, size_t rows, const int8_t* levels, xgr_int4_chunk* chunks) {
  for (size_t r = 0; r < rows; r++) {
    prepare_row(format, levels + r * format->depth, chunks + r * xgr_int4_chunk_count(format));
  }
}

/* `from` has the first column's scale for the block, and the next column's is `stride` bytes on. */
static uint8_t* pack_scales(const xgr_int4_format* format, size_t columns, const uint8_t* from, size_t stride,
                            uint8_t* to) {
  if (columns < COLUMNS) {
    memset(to, 0, COLUMNS * xgr_int4_scale_size(format));
  }
  if (format->has_bfloat16_scales) {
    for (size_t c = 0; c < columns; c++) {
      memcpy(to + c % (COLUMNS / 2) * 4 + c / (COLUMNS / 2) * 2, from + c * stride, 2);
    }
  } else {
    for (size_t c = 0; c < columns; c++) {
      memcpy(to + c * 4, from + c * stride, 4);
    }
  }
  return to + COLUMNS * xgr_int4_scale_size(format);
}

/* `size` is the bytes that each column has left. What is missing becomes the zero point. */
static void pack_chunk(const xgr_int4_format* format, size_t columns, const uint8_t* from, size_t size, uint8_t* to) {
  uint8_t padded[COLUMNS][CHUNK / 2];
  size_t stride = format->depth / 2;
  if (columns < COLUMNS || size < sizeof padded[0]) {
    memset(padded, XGR_INT4_ZERO_POINT * 0x11, sizeof padded);
    for (size_t c = 0; c < columns; c++) {
      memcpy(padded[c], from + c * stride, xgr_min_size(size, sizeof padded[0]));
    }
    from = (const uint8_t*)padded;
    stride = sizeof padded[0];
  }
  EACH_VECTOR {
    xgr_words words[WORDS];
    xgr_gather_four_words(from + v * XGR_LANES * stride, stride, words);
    XGR_UNROLLED for (size_t j = 0; j < WORDS; j++) {
      memcpy(to + j * LINE + v * sizeof words[j], &words[j], sizeof words[j]);
    }
  }
}

/* The columns' totals are their product with a row of ones. */
static void pack_totals(const xgr_int4_format* format, const uint8_t* panel, uint8_t* to) {
  int8_t levels[CHUNK];
  xgr_int4_chunk ones;
  ones.offset = xgr_split_32_bytes(memset(levels, 1, sizeof levels), ones.levels);
  float totals[COLUMNS] = {0};
  cursor at = {.next = panel};
  for (size_t left = xgr_int4_chunk_count(format); left > 0; left--) {
    const uint8_t* words = advance(format, &at);
    add_chunk(1, 1, (const xgr_int4_chunk*[]){&ones}, words, &at, totals);
  }
  memcpy(to, totals, sizeof totals);
}

static void pack(const xgr_int4_format* format, size_t columns, const uint8_t* levels, const void* scales,
                 uint8_t* panels) {
  const size_t blocks = xgr_int4_chunk_count(format) / format->block_chunks;
  const size_t scale_size = xgr_int4_scale_size(format);
  const size_t row_size = format->depth / 2;
  for (size_t column = 0; column < columns; column += COLUMNS) {
    const size_t count = xgr_min_size(columns - column, COLUMNS);
    uint8_t* to = panels;
    for (size_t block = 0, done = 0; block < blocks; block++) {
      to = pack_scales(format, count, (const uint8_t*)scales + (column * blocks + block) * scale_size,
                       blocks * scale_size, to);
      for (size_t i = 0; i < format->block_chunks; i++, done += CHUNK / 2, to += (size_t)WORDS * LINE) {
        fetch(levels, (column + COLUMNS) * row_size + done * COLUMNS, WORDS);
        pack_chunk(format, count, levels + column * row_size + done, row_size - done, to);
      }
    }
    pack_totals(format, panels, to);
    panels = to + LINE;
  }
}

const xgr_gemm_int4_kernels XGR_VARIANT(xgr_gemm_int4_kernels) = {pack, prepare, multiply};
