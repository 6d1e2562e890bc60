/* The int8 product with dotprod or i8mm. A tile is six rows of one panel, over the whole depth.
 *
 * The prepared rows of a tile are its quantisations and then, for each 16 steps of the depth, its pairs. With i8mm each
 * two quads of a panel are arranged as [vector][2]. */
#include "kernels/gemm/gemm_i8.h"
#include "kernels/gemm/vector_output.h"
#include "kernels/vector/neon_dots.h"

enum { ROWS = 6, COLUMNS = XGR_GEMM_I8_COLUMNS, VECTORS = COLUMNS / XGR_LANES, QUAD = XGR_GEMM_I8_QUAD, STEP = 16 };
enum { PAIR_SIZE = 2 * sizeof(xgr_words), HEADER_ROW_SIZE = 32 };

typedef struct tile_header {
  bool is_uniform; /* All rows of the product have one quantisation. */
  xgr_row_quantization quantizations[];
} tile_header;

typedef xgr_words tile[ROWS][VECTORS];
typedef xgr_floats float_tile[ROWS][VECTORS];

#define EACH_VECTOR XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++)
#define EACH_ROW XGR_UNROLLED for (size_t r = 0; r < rows; r++)
#define EACH_PAIR XGR_UNROLLED for (size_t r = 0; r < rows; r += 2)

#if XGR_SIMD_I8MM
static void arrange(xgr_panel_i8* panel, size_t depth) {
  for (size_t quad = 0; quad * QUAD < depth; quad += 2) {
    xgr_words weights[VECTORS][2];
    EACH_VECTOR {
      weights[v][0] = xgr_load_words(panel->quads[quad][v * XGR_LANES]);
      weights[v][1] = xgr_load_words(panel->quads[quad + 1][v * XGR_LANES]);
      xgr_arrange_weights(&weights[v][0], &weights[v][1]);
    }
    memcpy(panel->quads + quad, weights, sizeof weights);
  }
}
#define ARRANGE arrange
#else
#define ARRANGE NULL
#endif

XGR_INLINE void put_pair(xgr_words first, xgr_words second, char* to) {
  xgr_swap_pair_form(&first, &second);
  xgr_store_words(to, first);
  xgr_store_words(to + sizeof first, second);
}

/* The last bytes of a row. What follows them meets weights of zero. */
XGR_INLINE xgr_words load_rest(const int8_t* from, size_t count, const int8_t* end) {
  return end - from >= STEP ? xgr_load_words(from) : (xgr_words)xgr_load_few_bytes(from, count);
}

/* A pair that lacks its second row repeats the first. */
XGR_INLINE void prepare_tile(size_t rows, const xgr_rows_i8* a, size_t first, tile_header* header) {
  header->is_uniform = a->quantization_step == 0;
  const int8_t* levels[ROWS + 1];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    header->quantizations[r] = a->quantizations[(first + r) * a->quantization_step];
    levels[r] = levels[r + 1] = a->levels + (first + r) * a->depth;
  }
  char* to = (char*)header + rows * HEADER_ROW_SIZE;
  size_t k = 0;
  for (; k + STEP <= a->depth; k += STEP) {
    XGR_UNROLLED for (size_t r = 0; r < rows; r += 2, to += PAIR_SIZE) {
      put_pair(xgr_load_words(levels[r] + k), xgr_load_words(levels[r + 1] + k), to);
    }
  }
  const int8_t* end = a->levels + a->count * a->depth;
  if (k == a->depth) {
    return;
  }
  XGR_UNROLLED for (size_t r = 0; r < rows; r += 2, to += PAIR_SIZE) {
    put_pair(load_rest(levels[r] + k, a->depth - k, end), load_rest(levels[r + 1] + k, a->depth - k, end), to);
  }
}

static void prepare(const xgr_rows_i8* rows, void* prepared) {
  const xgr_rows_i8 a = *rows;
  const size_t size = xgr_prepared_row_size(a.depth);
  size_t row = 0;
  for (; row + ROWS <= a.count; row += ROWS) {
    prepare_tile(ROWS, &a, row, (tile_header*)((char*)prepared + row * size));
  }
  XGR_UNROLLED for (size_t left = 1; left < ROWS; left++) {
    if (row + left == a.count) {
      prepare_tile(left, &a, row, (tile_header*)((char*)prepared + row * size));
    }
  }
}

/* The rows of one panel. */
typedef struct strip {
  xgr_words starts[2][VECTORS]; /* Of the sums, as pairs. They take off a zero point that all rows have. */
  const xgr_gemm_i8* product;
  const xgr_panel_i8* panel;
  size_t column, columns;
  bool is_carried; /* The starts include XGR_CARRIER_BITS. */
  bool is_plain;   /* It makes a whole panel of levels, with no residual. */
} strip;

XGR_INLINE xgr_words less_zero_point(xgr_words sums, const xgr_panel_i8* panel, size_t vector, int32_t zero_point) {
  const xgr_unsigned_words of_weights = (xgr_unsigned_words)xgr_load_words(panel->sums + vector * XGR_LANES);
  return (xgr_words)((xgr_unsigned_words)sums - of_weights * (uint32_t)zero_point);
}

static void set_starts(strip* s, int32_t zero_point) {
  EACH_VECTOR {
    s->starts[0][v] = s->starts[1][v] =
        less_zero_point(vdupq_n_s32(s->is_carried ? XGR_CARRIER_BITS : 0), s->panel, v, zero_point);
    xgr_swap_pair_form(&s->starts[0][v], &s->starts[1][v]);
  }
}

/* Adds eight steps of the depth, which are that half of `a`. */
XGR_INLINE const char* add_half(size_t rows, const xgr_words* a, size_t half, const char* b, tile sums) {
  XGR_UNROLLED for (size_t i = 0; i < VECTORS; i++) {
    xgr_words weights[2];
    XGR_LOAD_TWO_AND_STEP(weights[0], weights[1], b, PAIR_SIZE);
    XGR_UNROLLED for (size_t w = 0; w < 2; w++) {
      if (XGR_HAS_I8MM) {
        EACH_PAIR { sums[r + w][i] = xgr_add_matrix_product(sums[r + w][i], a[r + half], weights[w]); }
      } else {
        const size_t v = i % 2 * 2 + w;
        EACH_ROW { sums[r][v] = xgr_add_lane_dots(sums[r][v], weights[w], a[r], 2 * half + i / 2); }
      }
    }
  }
  return b;
}

XGR_INLINE void sum_tile(size_t rows, const strip* s, const char* pairs, size_t depth, tile sums) {
  const char* b = (const char*)s->panel->quads;
  xgr_words a[ROWS];
  xgr_order_memory();
  EACH_ROW {
    XGR_LOAD_TWO_AT(sums[r][0], sums[r][1], s->starts[r % 2], 0);
    XGR_LOAD_TWO_AT(sums[r][2], sums[r][3], s->starts[r % 2], PAIR_SIZE);
  }
  const size_t halves = xgr_divide_up(depth, STEP / 2);
  for (size_t left = halves / 2; left > 0; left--) {
    EACH_PAIR { XGR_LOAD_TWO_AND_STEP(a[r], a[r + 1], pairs, PAIR_SIZE); }
    b = add_half(rows, a, 1, add_half(rows, a, 0, b, sums), sums);
  }
  if (halves % 2 != 0) {
    EACH_PAIR { XGR_LOAD_TWO_AND_STEP(a[r], a[r + 1], pairs, PAIR_SIZE); }
    add_half(rows, a, 0, b, sums);
  }
}

XGR_INLINE void add_residual(const xgr_residual_i8* residual, const int8_t* levels, size_t count, xgr_floats* values) {
  const int8x16_t bytes = (int8x16_t)load_rest(levels, count, levels + count);
  const int8x16_t zero_point = vdupq_n_s8((int8_t)residual->zero_point);
  const int16x8_t centred[] = {vsubl_s8(vget_low_s8(bytes), vget_low_s8(zero_point)), vsubl_high_s8(bytes, zero_point)};
  const xgr_floats low = xgr_splat((float)(residual->own_range.min - residual->own_range.zero_point));
  const xgr_floats high = xgr_splat((float)(residual->own_range.max - residual->own_range.zero_point));
  EACH_VECTOR {
    const xgr_words other = v % 2 == 0 ? vmovl_s16(vget_low_s16(centred[v / 2])) : vmovl_high_s16(centred[v / 2]);
    values[v] = xgr_fma(vrndnq_f32(xgr_clamp(values[v], low, high)), xgr_splat(residual->own_factor),
                        xgr_to_floats(other) * residual->factor);
  }
}

XGR_INLINE xgr_floats scaled(const xgr_panel_i8* panel, xgr_floats sums, size_t vector) {
  return xgr_fma(sums, xgr_load(panel->scales + vector * XGR_LANES), xgr_load(panel->biases + vector * XGR_LANES));
}

static __attribute__((noinline)) void write_levels(const strip* s, size_t row, size_t rows, float_tile sums) {
  const xgr_output_i8 out = s->product->levels;
  const xgr_panel_i8 panel = *s->panel;
  const size_t columns = s->columns;
  const int16x8_t zero_point = vdupq_n_s16((int16_t)out.range.zero_point);
  for (size_t r = 0, at = row * out.stride + s->column; r < rows; r++, at += out.stride) {
    xgr_floats values[VECTORS];
    EACH_VECTOR { values[v] = scaled(&panel, sums[r][v], v); }
    if (out.residual.data != NULL) {
      add_residual(&out.residual, out.residual.data + at, columns, values);
    }
    const int8x16_t bytes = xgr_clamp_bytes(xgr_narrow_shorts(xgr_round_to_shorts(values[0], values[1], zero_point),
                                                              xgr_round_to_shorts(values[2], values[3], zero_point)),
                                            out.range);
    xgr_store_some_bytes(out.data + at, columns, bytes);
  }
}

static __attribute__((noinline)) void write_floats(const strip* s, const tile_header* header, size_t row, size_t rows,
                                                   float_tile sums) {
  const xgr_output_f32 out = xgr_output_from(&s->product->floats, row, s->column);
  const xgr_panel_i8* panel = s->panel;
  const size_t columns = s->columns;
  for (size_t r = 0; r < rows; r++) {
    xgr_floats values[VECTORS];
    EACH_VECTOR { values[v] = scaled(panel, sums[r][v] * header->quantizations[r].scale, v); }
    xgr_store_16_sums(&out, r, 0, columns, values);
  }
}

/* The sums stay in their registers, and shrink to half as many before the other scales are loaded. */
XGR_INLINE void write_plain_levels(size_t rows, const strip* s, size_t row, float_tile sums) {
  const xgr_output_i8* out = &s->product->levels;
  const int16x8_t zero_point = vdupq_n_s16((int16_t)out->range.zero_point);
  const float* scales = s->panel->scales;
  const float* biases = s->panel->biases;
  int16x8_t shorts[ROWS][2];
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v += 2) {
    xgr_floats factors[2];
    XGR_LOAD_TWO_AND_STEP(factors[0], factors[1], scales, PAIR_SIZE);
    EACH_ROW {
      xgr_floats values[2];
      XGR_LOAD_TWO_AT(values[0], values[1], biases + v * XGR_LANES, 0);
      shorts[r][v / 2] = xgr_round_to_shorts(xgr_fma(sums[r][v], factors[0], values[0]),
                                             xgr_fma(sums[r][v + 1], factors[1], values[1]), zero_point);
      __asm__ volatile("" : "+w"(shorts[r][v / 2]));
    }
  }
  const xgr_levels range = out->range;
  const size_t stride = out->stride;
  uintptr_t to = (uintptr_t)(out->data + row * stride + s->column);
  EACH_ROW {
    xgr_store_and_step(&to, stride, (xgr_floats)xgr_clamp_bytes(xgr_narrow_shorts(shorts[r][0], shorts[r][1]), range));
  }
  xgr_order_memory();
}

/* It computes `rows` rows, and writes `count`. */
XGR_INLINE void multiply_tile(size_t rows, strip* s, const tile_header* header, size_t row, size_t count) {
  tile sums;
  sum_tile(rows, s, (const char*)header + count * HEADER_ROW_SIZE, s->product->depth, sums);
  EACH_PAIR {
    EACH_VECTOR { xgr_swap_pair_form(&sums[r][v], &sums[r + 1][v]); }
  }
  if (!header->is_uniform) {
    EACH_ROW {
      const int32_t zero_point = header->quantizations[r < count ? r : 0].zero_point;
      EACH_VECTOR { sums[r][v] = less_zero_point(sums[r][v], s->panel, v, zero_point); }
    }
  }
  float_tile floats;
  if (s->is_carried) {
    EACH_ROW {
      EACH_VECTOR { floats[r][v] = (xgr_floats)sums[r][v] - XGR_CARRIER; }
    }
  } else {
    EACH_ROW {
      EACH_VECTOR { floats[r][v] = xgr_to_floats(sums[r][v]); }
    }
  }
  if (rows == ROWS && count == ROWS && s->is_plain) {
    write_plain_levels(rows, s, row, floats);
    return;
  }
  float_tile kept;
  EACH_ROW {
    EACH_VECTOR { kept[r][v] = floats[r][v]; }
  }
  if (s->product->levels.data != NULL) {
    write_levels(s, row, count, kept);
  } else {
    write_floats(s, header, row, count, kept);
  }
}

static __attribute__((noinline)) void multiply_last_tile(strip* s, const tile_header* header, size_t row,
                                                         size_t count) {
  if (count > 4) {
    multiply_tile(ROWS, s, header, row, ROWS - 1);
  } else if (count > 2) {
    multiply_tile(4, s, header, row, count);
  } else if (count == 2 || XGR_HAS_I8MM) {
    multiply_tile(2, s, header, row, count);
  } else {
    multiply_tile(1, s, header, row, 1);
  }
}

static __attribute__((noinline)) void multiply_strip(strip* s) {
  const size_t tile_size = ROWS * xgr_prepared_row_size(s->product->depth);
  const size_t rows = s->product->rows;
  const char* prepared = s->product->prepared;
  size_t row = 0;
  for (; row + ROWS <= rows; row += ROWS, prepared += tile_size) {
    multiply_tile(ROWS, s, (const tile_header*)prepared, row, ROWS);
  }
  if (row < rows) {
    multiply_last_tile(s, (const tile_header*)prepared, row, rows - row);
  }
}

static void multiply(const xgr_gemm_i8* product) {
  const tile_header* first = product->prepared;
  strip s;
  s.product = product;
  s.is_carried = product->depth <= XGR_MOST_CARRIED_PRODUCTS;
  for (s.column = 0; s.column < product->columns; s.column += COLUMNS) {
    s.panel = (const void*)((const char*)product->panels + s.column / COLUMNS * xgr_panel_i8_size(product->depth));
    s.columns = xgr_min_size(product->columns - s.column, COLUMNS);
    s.is_plain = product->levels.data != NULL && product->levels.residual.data == NULL && s.columns == COLUMNS;
    set_starts(&s, first->is_uniform ? first->quantizations->zero_point : 0);
    multiply_strip(&s);
  }
  xgr_apply_function(&product->floats, 0, product->rows, product->columns);
}

const xgr_gemm_i8_kernels XGR_VARIANT(xgr_gemm_i8_kernels) = {prepare, multiply, ROWS, ARRANGE};
