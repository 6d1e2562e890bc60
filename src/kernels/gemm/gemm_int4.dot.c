/* The 4-bit product with dotprod or i8mm. Each block's sums must be scaled, so a tile keeps floats in its registers,
 * for up to 16 rows of four columns, and the integers of only two rows at a time. Where a block has several chunks it
 * is the other way round: the integers stay in registers for the whole block, and the floats in memory.
 *
 * The prepared rows of a tile are [chunk][pair of rows][2] pairs. A row that is left over has plain chunks. A spread
 * panel is [four columns][chunk] of spread_chunk. */
#include "kernels/gemm/gemm_int4.h"
#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"
#include "kernels/vector/neon_dots.h"

enum {
  ROWS = 16,
  COLUMNS = XGR_GEMM_COLUMNS,
  VECTORS = COLUMNS / XGR_LANES,
  CHUNK = XGR_INT4_CHUNK,
  WORDS = CHUNK / 8,  /* Of one column in one chunk. */
  LINE = 4 * COLUMNS, /* The bytes of one word from each column. */
  PAIR_SIZE = 2 * sizeof(xgr_words)
};

typedef struct spread_chunk {
  xgr_words scales[2]; /* As a pair of sums has its columns. */
  xgr_words weights[2 * WORDS];
} spread_chunk;

static const float carriers[2 * XGR_LANES] = {XGR_CARRIER, XGR_CARRIER, XGR_CARRIER, XGR_CARRIER,
                                              XGR_CARRIER, XGR_CARRIER, XGR_CARRIER, XGR_CARRIER};

#define EACH(i, count) XGR_UNROLLED for (size_t i = 0; i < (count); i++)

/* The rows of the next tile, or 0 if those that are left go one by one. */
static size_t tile_rows(size_t rows, size_t done) {
  size_t taken = rows >= XGR_INT4_TILE_ROWS ? ROWS : 0;
  while (taken > rows - done) {
    taken /= 2;
  }
  return taken > 1 ? taken : 0;
}

/* One chunk of a row: of each eight levels, the even ones and then the odd ones. */
XGR_INLINE void load_chunk(const int8_t* from, size_t left, xgr_words* halves) {
  int8_t padded[CHUNK];
  if (left < CHUNK) {
    from = memcpy(memset(padded, 0, sizeof padded), from, left);
  }
  const uint8x16_t order = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  EACH(i, 2) { halves[i] = (xgr_words)vqtbl1q_s8(vld1q_s8(from + 16 * i), order); }
}

static void prepare_tile(size_t depth, size_t rows, const int8_t* levels, char* to) {
  for (size_t k = 0; k < depth; k += CHUNK) {
    for (size_t r = 0; r < rows; r += 2) {
      xgr_words first[2];
      xgr_words second[2];
      load_chunk(levels + r * depth + k, depth - k, first);
      load_chunk(levels + (r + 1) * depth + k, depth - k, second);
      EACH(i, 2) {
        xgr_swap_pair_form(&first[i], &second[i]);
        xgr_store_words(to, first[i]);
        xgr_store_words(to + sizeof first[i], second[i]);
        to += PAIR_SIZE;
      }
    }
  }
}

/* A chunk's offset includes those before it, as products with blocks of different sizes may share the rows. */
static void prepare_row(size_t depth, const int8_t* levels, xgr_int4_chunk* chunk) {
  int32_t sum = 0;
  for (size_t k = 0; k < depth; k += CHUNK, chunk++) {
    xgr_words halves[2];
    load_chunk(levels + k, depth - k, halves);
    memcpy(chunk->levels, halves, sizeof halves);
    sum += vaddlvq_s16(vpadalq_s8(vpaddlq_s8((int8x16_t)halves[0]), (int8x16_t)halves[1]));
    chunk->offset = -XGR_INT4_ZERO_POINT * sum;
  }
}

static void prepare(const xgr_int4_format* format, size_t rows, const int8_t* levels, xgr_int4_chunk* chunks) {
  const size_t count = xgr_int4_chunk_count(format);
  size_t row = 0;
  for (size_t taken = 0; (taken = tile_rows(rows, row)) > 0; row += taken) {
    prepare_tile(format->depth, taken, levels + row * format->depth, (char*)(chunks + row * count));
  }
  for (; row < rows; row++) {
    prepare_row(format->depth, levels + row * format->depth, chunks + row * count);
  }
}

/* Reads a block's scales, and returns its first chunk. */
XGR_INLINE const uint8_t* load_scales(bool are_bfloat16, const uint8_t* from, xgr_floats* scales) {
  if (!are_bfloat16) {
    EACH(v, VECTORS) { scales[v] = (xgr_floats)xgr_load_words(from + v * sizeof *scales); }
    return from + LINE;
  }
  EACH(v, VECTORS / 2) {
    const xgr_unsigned_words pairs = (xgr_unsigned_words)xgr_load_words(from + v * sizeof *scales);
    scales[v] = (xgr_floats)(pairs << 16);
    scales[v + VECTORS / 2] = (xgr_floats)(pairs & 0xFFFF0000U);
  }
  return from + LINE / 2;
}

XGR_INLINE xgr_words low_nibbles(xgr_words x) { return x & 0x0F0F0F0F; }
XGR_INLINE xgr_words high_nibbles(xgr_words x) { return (xgr_words)vshrq_n_u8((uint8x16_t)x, 4); }
XGR_INLINE xgr_words centred(xgr_words x) { return (xgr_words)((int8x16_t)x - XGR_INT4_ZERO_POINT); }

static void spread_panel(xgr_int4_format format, const uint8_t* from, spread_chunk* restrict spread) {
  const size_t count = xgr_int4_chunk_count(&format);
  for (size_t done = 0; done < count; done += format.block_chunks) {
    xgr_floats scales[VECTORS];
    from = load_scales(format.has_bfloat16_scales, from, scales);
    for (size_t left = format.block_chunks; left > 0; left--, from += (size_t)WORDS * LINE, spread++) {
      EACH(v, VECTORS) {
        spread_chunk made;
        made.scales[0] = made.scales[1] = (xgr_words)scales[v];
        xgr_swap_pair_form(&made.scales[0], &made.scales[1]);
        EACH(j, WORDS) {
          const xgr_words given = xgr_load_words(from + j * LINE + v * sizeof given);
          made.weights[2 * j] = centred(low_nibbles(given));
          made.weights[2 * j + 1] = centred(high_nibbles(given));
          xgr_arrange_weights(&made.weights[2 * j], &made.weights[2 * j + 1]);
        }
        EACH(i, 2) { xgr_store_words(&spread[v * count].scales[i], made.scales[i]); }
        EACH(i, 2 * WORDS) { xgr_store_words(&spread[v * count].weights[i], made.weights[i]); }
      }
    }
  }
}

/* These two add a chunk of two rows, and return the next two. */
XGR_INLINE const char* add_exact_pair(const char* pairs, const xgr_words* weights, xgr_words* exact) {
  EACH(half, 2) {
    xgr_words a[2];
    XGR_LOAD_TWO_AND_STEP(a[0], a[1], pairs, PAIR_SIZE);
    EACH(i, 4) {
      const xgr_words b = weights[4 * half + i];
      if (XGR_HAS_I8MM) {
        exact[i % 2] = xgr_add_matrix_product(exact[i % 2], a[i / 2], b);
      } else {
        EACH(r, 2) { exact[r] = xgr_add_lane_dots(exact[r], b, a[r], i); }
      }
    }
  }
  return pairs;
}

XGR_INLINE const char* add_pair(const char* pairs, const xgr_words* weights, const xgr_floats* scales,
                                xgr_floats carrier, xgr_floats* sums) {
  xgr_words exact[2];
  XGR_LOAD_TWO_AT(exact[0], exact[1], &carriers[0], 0);
  pairs = add_exact_pair(pairs, weights, exact);
  EACH(r, 2) {
    __asm__ volatile("fsub %0.4s, %0.4s, %1.4s" : "+w"(exact[r]) : "w"(carrier));
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums[r]) : "w"(exact[r]), "w"(scales[r]));
  }
  return pairs;
}

/* These three write four columns of [rows][COLUMNS]. */
XGR_INLINE void store_tile(size_t rows, const xgr_floats* sums, float* out_sums) {
  EACH(p, rows / 2) {
    xgr_words pair[] = {(xgr_words)sums[2 * p], (xgr_words)sums[2 * p + 1]};
    xgr_swap_pair_form(&pair[0], &pair[1]);
    EACH(r, 2) { xgr_store_words(out_sums + (2 * p + r) * COLUMNS, pair[r]); }
  }
}

XGR_INLINE void sum_chunks(size_t rows, size_t count, size_t block_chunks, const char* pairs, const void* spread,
                           float* out_sums) {
  (void)block_chunks;
  xgr_floats sums[ROWS];
  EACH(r, rows) { sums[r] = xgr_splat(0); }
  xgr_floats carrier = xgr_load(carriers);
  __asm__ volatile("" : "+w"(carrier) : : "memory");
  for (; count > 0; count--) {
    xgr_floats scales[2];
    xgr_words weights[2 * WORDS];
    XGR_LOAD_TWO_AND_STEP(scales[0], scales[1], spread, PAIR_SIZE);
    EACH(j, WORDS) { XGR_LOAD_TWO_AND_STEP(weights[2 * j], weights[2 * j + 1], spread, PAIR_SIZE); }
    EACH(p, rows / 2) { pairs = add_pair(pairs, weights, scales, carrier, sums + 2 * p); }
  }
  store_tile(rows, sums, out_sums);
}

XGR_INLINE void sum_blocks(size_t rows, size_t count, size_t block_chunks, const char* pairs,
                           const spread_chunk* spread, float* out_sums) {
  xgr_floats sums[ROWS];
  EACH(r, rows) { sums[r] = xgr_splat(0); }
  __asm__ volatile("" : : "r"(sums) : "memory");
  for (const spread_chunk* end = spread + count; spread < end;) {
    xgr_words exact[ROWS] = {0};
    for (const spread_chunk* block_end = spread + block_chunks; spread < block_end; spread++) {
      xgr_words weights[2 * WORDS];
      EACH(i, 2 * WORDS) { weights[i] = xgr_load_words(&spread->weights[i]); }
      EACH(p, rows / 2) { pairs = add_exact_pair(pairs, weights, exact + 2 * p); }
    }
    EACH(r, rows) {
      sums[r] = xgr_fma(xgr_to_floats(exact[r]), (xgr_floats)xgr_load_words(&spread[-1].scales[r % 2]), sums[r]);
    }
    xgr_order_memory();
  }
  store_tile(rows, sums, out_sums);
}

/* Each kind has a function of its own, or GCC would copy registers in the inner loop. */
#define DEFINE_TILES(name, sum_tile)                                                                            \
  static __attribute__((noinline)) void name(size_t rows, size_t count, size_t block_chunks, const char* pairs, \
                                             const spread_chunk* spread, float* sums) {                         \
    for (size_t column = 0; column < COLUMNS; column += XGR_LANES, spread += count) {                           \
      if (rows == ROWS) {                                                                                       \
        sum_tile(ROWS, count, block_chunks, pairs, spread, sums + column);                                      \
      } else if (rows == ROWS / 2) {                                                                            \
        sum_tile(ROWS / 2, count, block_chunks, pairs, spread, sums + column);                                  \
      } else if (rows == ROWS / 4) {                                                                            \
        sum_tile(ROWS / 4, count, block_chunks, pairs, spread, sums + column);                                  \
      } else {                                                                                                  \
        sum_tile(2, count, block_chunks, pairs, spread, sums + column);                                         \
      }                                                                                                         \
    }                                                                                                           \
  }
DEFINE_TILES(sum_tiles_by_chunks, sum_chunks)
DEFINE_TILES(sum_tiles_by_blocks, sum_blocks)

static __attribute__((noinline)) void sum_row(xgr_int4_format format, const xgr_int4_chunk* chunk, const uint8_t* from,
                                              float* out_sums) {
  xgr_floats sums[VECTORS] = {0};
  int32_t offset_so_far = 0;
  for (const xgr_int4_chunk* end = chunk + xgr_int4_chunk_count(&format); chunk < end;) {
    xgr_floats scales[VECTORS];
    from = load_scales(format.has_bfloat16_scales, from, scales);
    xgr_words exact[VECTORS];
    const xgr_int4_chunk* block_end = chunk + format.block_chunks;
    EACH(v, VECTORS) { exact[v] = vdupq_n_s32(block_end[-1].offset - offset_so_far); }
    offset_so_far = block_end[-1].offset;
    do {
      const xgr_words a[] = {xgr_load_words(chunk->levels), xgr_load_words(chunk->levels + 16)};
      EACH(j, WORDS) {
        xgr_words given[VECTORS];
        XGR_LOAD_TWO_AND_STEP(given[0], given[1], from, PAIR_SIZE);
        XGR_LOAD_TWO_AND_STEP(given[2], given[3], from, PAIR_SIZE);
        EACH(v, VECTORS) { exact[v] = xgr_add_lane_dots(exact[v], low_nibbles(given[v]), a[j / 2], j % 2 * 2); }
        EACH(v, VECTORS) { exact[v] = xgr_add_lane_dots(exact[v], high_nibbles(given[v]), a[j / 2], j % 2 * 2 + 1); }
      }
    } while (++chunk < block_end);
    EACH(v, VECTORS) { sums[v] = xgr_fma(xgr_to_floats(exact[v]), scales[v], sums[v]); }
  }
  EACH(v, VECTORS) { xgr_store(out_sums + v * XGR_LANES, sums[v]); }
}

/* Takes rows of a panel from their sums to the output, but for its function. */
static void finish_rows(const xgr_gemm_int4* product, size_t row, size_t rows, size_t column, const uint8_t* totals,
                        const float* sums) {
  const xgr_output_f32 out = xgr_output_from(&product->out, row, column);
  const size_t columns = product->columns - column;
  for (size_t r = 0; r < rows; r++, sums += COLUMNS) {
    const xgr_row_quantization quantization = product->quantizations[row + r];
    xgr_floats values[VECTORS];
    EACH(v, VECTORS) {
      const xgr_floats total = (xgr_floats)xgr_load_words(totals + v * sizeof total);
      values[v] = xgr_fma(total, xgr_splat((float)-quantization.zero_point), xgr_load(sums + v * XGR_LANES)) *
                  quantization.scale;
    }
    xgr_store_16_sums(&out, r, 0, columns, values);
  }
}

static void multiply(const xgr_gemm_int4* product) {
  const size_t size = xgr_int4_panel_size(&product->format);
  const size_t count = xgr_int4_chunk_count(&product->format);
  const uint8_t* panel = product->panels;
  for (size_t column = 0; column < product->columns; column += COLUMNS, panel += size) {
    if (product->rows >= XGR_INT4_TILE_ROWS) {
      spread_panel(product->format, panel, product->scratch);
    }
    for (size_t row = 0, taken = 0; row < product->rows; row += xgr_max_size(taken, 1)) {
      float sums[ROWS * COLUMNS];
      taken = tile_rows(product->rows, row);
      if (taken > 0) {
        (product->format.block_chunks == 1 ? sum_tiles_by_chunks : sum_tiles_by_blocks)(
            taken, count, product->format.block_chunks, (const char*)(product->chunks + row * count), product->scratch,
            sums);
      } else {
        sum_row(product->format, product->chunks + row * count, panel, sums);
      }
      finish_rows(product, row, xgr_max_size(taken, 1), column, panel + size - LINE, sums);
    }
  }
  xgr_apply_function(&product->out, 0, product->rows, product->columns);
}

static void pack(const xgr_int4_format* format, size_t columns, const uint8_t* levels, const void* scales,
                 uint8_t* panels) {
  xgr_gemm_int4_kernels_neon.pack(format, columns, levels, scales, panels);
}

const xgr_gemm_int4_kernels XGR_VARIANT(xgr_gemm_int4_kernels) = {pack, prepare, multiply};
