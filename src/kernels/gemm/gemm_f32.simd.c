#include "kernels/gemm/gemm_f32.h"

#include "core/numbers.h"
#include "kernels/gemm/vector_output.h"
#include "kernels/rows/transfers.h"
#if XGR_SIMD_NEON
#include "kernels/gemm/neon_tile_f32.h"
#endif

enum { ROWS = XGR_GEMM_ROWS, COLUMNS = XGR_GEMM_COLUMNS, PANEL_VECTORS = COLUMNS / XGR_LANES, UNROLL = 4, LINE = 64 };

/* With 16 lanes a tile spans four panels, and its last vector may be masked. Otherwise it is a panel, or half of one.
 */
enum {
  IS_WIDE = XGR_LANES == COLUMNS,
  TILE_COLUMNS = IS_WIDE ? XGR_GEMM_WIDE_PANELS * COLUMNS : COLUMNS,
  VECTORS = TILE_COLUMNS / XGR_LANES
};

/* A strip's part of `b` stays in the first-level cache if the depth is small. Otherwise a tile's rows of `a` do. */
enum { STRIP_FLOATS = 4096, FEWEST_TILES = 2, LONE_ROW_TILES = 256, HALF_TILE_DEPTH = 224 };

enum { FUNCTION_FLOATS = 768 }; /* Fewer do not repay interpreting the function. */

/* All the rows of a few panels, of which the last may be a part, over one block of the depth. */
typedef struct strip {
  size_t rows, columns, depth; /* The last is of all the runs. */
  const xgr_gemm_run *runs, *runs_end;
  size_t run_depth;
  const float* a;
  size_t a_stride;
  const float* b;
  size_t panel_stride;
  xgr_output_f32 out;                 /* Its residual may be the sums of the blocks before. */
  size_t out_step;                    /* From one vector of a wide tile's output to the next. */
  uintptr_t upcoming;                 /* What is fetched while the first panel is read. */
  size_t upcoming_stride, fetch_step; /* In bytes: for each panel, and for each turn of the inner loop. */
} strip;

typedef xgr_floats tile[ROWS][VECTORS];

/* Adds to `vectors` sums of each row, from `first` on. */
XGR_INLINE void add_products(size_t rows, size_t first, size_t vectors, const float* const* a, size_t k, const float* b,
                             size_t vector_stride, tile sums) {
  xgr_floats weights[VECTORS];
  XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { weights[v] = xgr_load(b + v * vector_stride); }
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    const xgr_floats x = xgr_splat(a[r][k]);
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      sums[r][first + v] = xgr_add_product(sums[r][first + v], x, weights[v]);
    }
  }
}

#define EACH_SUM(statement)                                          \
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {                   \
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) { statement; } \
  }

#if XGR_SIMD_NEON

_Static_assert(sizeof(tile) == sizeof(xgr_neon_tile), "the two tiles are one");

XGR_INLINE void multiply_tile(size_t rows, size_t vectors, const strip* s, const float* const* a, const float* b,
                              size_t row, size_t column) {
  xgr_fetches fetches = {s->upcoming + column / COLUMNS * s->upcoming_stride, s->fetch_step};
  tile sums;
  xgr_start_neon_tile(rows, vectors, &s->out, column, sums);
  for (const xgr_gemm_run* run = s->runs; run < s->runs_end; run++) {
    xgr_add_to_neon_tile(rows, vectors, a, run->a, b + run->b * COLUMNS, s->run_depth, &fetches, sums);
  }
  xgr_finish_neon_tile(rows, vectors, &s->out, row, column, sums);
}

#else

/* Half a panel would wait on its own sums, so it keeps the odd steps of the depth in the other half of the tile. A
 * whole one never does, or its result would depend on how threads share the columns. */
XGR_INLINE void sum_tile(size_t rows, size_t vectors, const strip* s, const float* const* a, const float* panel,
                         size_t column, tile sums) {
  const size_t spare = 2 * vectors <= PANEL_VECTORS && !XGR_IS_WASM ? vectors : 0;
  const size_t vector_stride = IS_WIDE ? s->panel_stride : XGR_LANES;
  const size_t step = s->fetch_step;
  const size_t upcoming_stride = s->upcoming_stride;
  uintptr_t upcoming = s->upcoming + column / COLUMNS * upcoming_stride;
  if (spare > 0) {
    EACH_SUM(sums[r][spare + v] = xgr_splat(0))
  }
  for (const xgr_gemm_run* run = s->runs; run < s->runs_end; run++) {
    const float* b = panel + run->b * COLUMNS;
    const size_t end = run->a + s->run_depth;
    size_t k = run->a;
    for (const size_t stop = end - s->run_depth % UNROLL; k != stop;
         k += UNROLL, b += (size_t)UNROLL * COLUMNS, upcoming += step) {
      XGR_UNROLLED for (size_t v = 0; v < vectors; v += PANEL_VECTORS) {
        xgr_fetch(upcoming + v / PANEL_VECTORS * upcoming_stride);
      }
      XGR_UNROLLED for (size_t u = 0; u < UNROLL; u++) {
        add_products(rows, u % 2 * spare, vectors, a, k + u, b + u * COLUMNS, vector_stride, sums);
      }
    }
    for (; k < end; k++, b += COLUMNS) {
      add_products(rows, 0, vectors, a, k, b, vector_stride, sums);
    }
  }
  if (spare > 0) {
    EACH_SUM(sums[r][v] += sums[r][spare + v])
  }
}

XGR_INLINE void multiply_tile(size_t rows, size_t vectors, const strip* s, const float* const* a, const float* b,
                              size_t row, size_t column) {
  const size_t last_lanes = IS_WIDE ? s->columns - column - (vectors - 1) * XGR_LANES : XGR_LANES;
#define LANES_OF(v) ((v) == vectors - 1 ? last_lanes : XGR_LANES)
  tile sums;
  if (s->out.bias != NULL) {
    EACH_SUM(sums[r][v] = xgr_load_part(s->out.bias + column + v * XGR_LANES, LANES_OF(v)))
  } else {
    EACH_SUM(sums[r][v] = xgr_splat(0))
  }
  sum_tile(rows, vectors, s, a, b, column, sums);
  const size_t step = IS_WIDE ? s->out_step : XGR_LANES;
  if (s->out.residual != NULL) {
    const float* residual = s->out.residual + row * s->out.residual_stride + column;
    EACH_SUM(sums[r][v] += xgr_load_part(residual + r * s->out.residual_stride + v * step, LANES_OF(v)))
  }
  if (s->out.clamps) {
    const xgr_floats min = xgr_splat(s->out.min);
    const xgr_floats max = xgr_splat(s->out.max);
    EACH_SUM(sums[r][v] = xgr_clamp(sums[r][v], min, max))
  }
  const size_t stride = s->out.stride;
  float* c = s->out.data + row * stride + column;
  EACH_SUM(xgr_store_part(c + r * stride + v * step, LANES_OF(v), sums[r][v]))
#undef LANES_OF
}

#endif

/* A short loop is over too soon to wait for the lines, and its rows are then long enough for the CPU to fetch. */
XGR_INLINE void fetch_outputs(size_t rows, const strip* s, size_t row, size_t column) {
  for (size_t r = row; s->depth >= 128 && r < row + rows; r++) {
    XGR_UNROLLED for (size_t c = 0; c < TILE_COLUMNS; c += COLUMNS) {
      __builtin_prefetch(s->out.data + r * s->out.stride + column + c);
      if (s->out.residual != NULL) {
        __builtin_prefetch(s->out.residual + r * s->out.residual_stride + column + c);
      }
    }
  }
}

/* One row uses each weight once, so it is bound by reading them. Several streams are read faster than one, and fetching
 * would only compete with them. Returns how many columns it has made. */
static size_t multiply_lone_row(const strip* s) {
  enum { SUMS = 8, WIDTH = SUMS * XGR_LANES };
  xgr_output_f32 out = s->out;
  out.bias = NULL;
  size_t column = 0;
  for (; s->out_step == XGR_LANES && column + WIDTH <= s->columns; column += WIDTH) {
    xgr_floats sums[SUMS];
    XGR_UNROLLED for (size_t v = 0; v < SUMS; v++) {
      sums[v] = s->out.bias != NULL ? xgr_load(s->out.bias + column + v * XGR_LANES) : xgr_splat(0);
    }
    for (const xgr_gemm_run* run = s->runs; run < s->runs_end; run++) {
      const float* b = s->b + column / COLUMNS * s->panel_stride + run->b * COLUMNS;
      for (size_t k = run->a; k < run->a + s->run_depth; k++, b += COLUMNS) {
        XGR_UNROLLED for (size_t v = 0; v < SUMS; v++) {
          sums[v] = xgr_fma(xgr_splat(s->a[k]),
                            xgr_load(b + v / PANEL_VECTORS * s->panel_stride + v % PANEL_VECTORS * XGR_LANES), sums[v]);
        }
      }
    }
    XGR_UNROLLED for (size_t v = 0; v < SUMS; v++) {
      xgr_store_sums(&out, 0, column + v * XGR_LANES, XGR_LANES, sums[v]);
    }
  }
  return column;
}

XGR_INLINE void multiply_tiles(size_t rows, const strip* s, size_t row) {
  const float* a[ROWS];
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) { a[r] = s->a + (row + r) * s->a_stride; }
  size_t column = rows == 1 && s->rows == 1 && XGR_LANES >= 8 ? multiply_lone_row(s) : 0;
  const float* b = s->b + column / COLUMNS * s->panel_stride;
  for (; column + TILE_COLUMNS - XGR_LANES < s->columns; column += TILE_COLUMNS) {
    fetch_outputs(rows, s, row, column);
    if (XGR_IS_WASM && rows > 2) { /* Its hosts may have only 16 registers of four lanes. */
      multiply_tile(rows, VECTORS / 2, s, a, b, row, column);
      multiply_tile(rows, VECTORS / 2, s, a, b + COLUMNS / 2, row, column + COLUMNS / 2);
    } else {
      multiply_tile(rows, VECTORS, s, a, b, row, column);
    }
    b += TILE_COLUMNS / COLUMNS * s->panel_stride;
  }
  const size_t left = column < s->columns ? xgr_divide_up(s->columns - column, XGR_LANES) : 0;
  if (IS_WIDE && left == 1) {
    multiply_tile(rows, 1, s, a, b, row, column);
  } else if (IS_WIDE && left == VECTORS - 1) {
    multiply_tile(rows, VECTORS - 1, s, a, b, row, column);
  } else if (left > 0) {
    multiply_tile(rows, VECTORS / 2, s, a, b, row, column);
  }
}

#define TILE_FUNCTION(rows)                                                                  \
  static __attribute__((noinline)) void multiply_##rows##_rows(const strip* s, size_t row) { \
    multiply_tiles(rows, s, row);                                                            \
  }
TILE_FUNCTION(1)
TILE_FUNCTION(2)
TILE_FUNCTION(3)
TILE_FUNCTION(4)
TILE_FUNCTION(5)
TILE_FUNCTION(6)

/* A tile of under four rows waits on its own sums, so the last two tiles share their rows evenly. */
static size_t next_tile_rows(size_t left) { return left <= ROWS ? left : left < ROWS + 4 ? (left + 1) / 2 : ROWS; }

static void multiply_rows(size_t rows, const strip* s, size_t row) {
  switch (rows) {
    case 1:
      multiply_1_rows(s, row);
      break;
    case 2:
      multiply_2_rows(s, row);
      break;
    case 3:
      multiply_3_rows(s, row);
      break;
    case 4:
      multiply_4_rows(s, row);
      break;
    case 5:
      multiply_5_rows(s, row);
      break;
    default:
      multiply_6_rows(s, row);
      break;
  }
}

static void multiply_strip(strip s) {
  for (size_t row = 0, finished = 0; row < s.rows;) {
    const size_t rows = next_tile_rows(s.rows - row);
    multiply_rows(rows, &s, row);
    s.upcoming += s.depth / UNROLL * s.fetch_step;
    row += rows;
    if (row == s.rows || (row - finished) * s.columns >= FUNCTION_FLOATS) {
      xgr_apply_function(&s.out, finished, row - finished, s.columns);
      finished = row;
    }
  }
}

/* The last panel's columns go through a buffer of the full width. */
static void multiply_narrow_strip(const strip* whole) {
  enum { BUFFERED_ROWS = 4 * ROWS };
  float buffer[BUFFERED_ROWS * COLUMNS];
  strip s = *whole;
  s.columns = xgr_round_up(whole->columns, COLUMNS / 2);
  s.out = (xgr_output_f32){.data = buffer, .stride = COLUMNS};
  for (size_t row = 0; row < whole->rows; row += BUFFERED_ROWS) {
    const xgr_output_f32 out = xgr_output_from(&whole->out, row, 0);
    s.rows = xgr_min_size(whole->rows - row, BUFFERED_ROWS);
    s.a = whole->a + row * whole->a_stride;
    multiply_strip(s);
    for (size_t i = 0; i < whole->columns; i += XGR_LANES) {
      for (size_t r = 0; r < s.rows; r++) {
        xgr_store_sums(&out, r, i, whole->columns - i, xgr_load(buffer + r * COLUMNS + i));
      }
    }
    xgr_apply_function(&out, 0, s.rows, whole->columns);
  }
}

/* Some runs of the depth. */
typedef struct block {
  const xgr_gemm_run* runs;
  size_t run_count, run_depth;
  bool is_first, is_last;
  size_t out_step;
  const xgr_upcoming_panels* told; /* Or NULL. */
} block;

/* What follows a strip is the next one of its block, or else the first of the next block. */
static uintptr_t upcoming_of(const xgr_gemm_f32* p, const block* part, const strip* s, size_t column) {
  if (part->told != NULL) {
    return part->told->address + column / COLUMNS * s->upcoming_stride;
  }
  const size_t k = part->run_count > 0 ? part->runs->b : 0;
  return column + s->columns == p->columns && !part->is_last
             ? (uintptr_t)p->b + (k + s->depth) * COLUMNS * sizeof(float)
             : (uintptr_t)(s->b + k * COLUMNS) + xgr_gemm_panel_count(s->columns) * s->upcoming_stride;
}

static void multiply_block(const xgr_gemm_f32* p, const block* part) {
  const size_t depth = part->run_count * part->run_depth;
  const xgr_output_f32 out = xgr_output_of_block(&p->out, part->is_first, part->is_last);
  const size_t whole_columns = IS_WIDE || p->columns % (COLUMNS / 2) == 0 ? p->columns : p->columns / COLUMNS * COLUMNS;
  const size_t width =
      xgr_max_size(STRIP_FLOATS / TILE_COLUMNS / xgr_max_size(depth, 1), p->rows > 1 ? FEWEST_TILES : LONE_ROW_TILES) *
      TILE_COLUMNS;
  const size_t turn_size = UNROLL * (part->told != NULL ? part->told->row_size : COLUMNS * sizeof(float));
  strip s = {.rows = p->rows,
             .depth = depth,
             .runs = part->runs,
             .runs_end = part->runs + part->run_count,
             .run_depth = part->run_depth,
             .a = p->a,
             .a_stride = p->a_stride,
             .panel_stride = p->panel_stride,
             .out_step = part->out_step,
             .upcoming_stride = part->told != NULL ? part->told->byte_stride : p->panel_stride * sizeof(float),
             .fetch_step = xgr_min_size(xgr_divide_up(turn_size, xgr_divide_up(p->rows, ROWS)), LINE)};
  for (size_t column = 0; column < p->columns; column += s.columns) {
    s.columns = column < whole_columns ? xgr_min_size(whole_columns - column, width) : p->columns - column;
    s.b = p->b + column / COLUMNS * p->panel_stride;
    s.out = xgr_output_from(&out, 0, column);
    s.upcoming = upcoming_of(p, part, &s, column);
    if (column < whole_columns) {
      multiply_strip(s);
    } else {
      multiply_narrow_strip(&s);
    }
  }
}

static void multiply_blocks(const xgr_gemm_f32* product, size_t out_step, const xgr_upcoming_panels* told) {
  /* One tile reads each panel once, and is better served by reading it whole. */
  const size_t most = product->rows <= ROWS ? product->depth : xgr_gemm_block_depth(product->depth);
  for (size_t k = 0; product->rows > 0 && (k < product->depth || k == 0); k += xgr_max_size(most, 1)) {
    const size_t depth = xgr_min_size(most, product->depth - k);
    multiply_block(product,
                   &(block){&(xgr_gemm_run){k, k}, 1, depth, k == 0, k + depth == product->depth, out_step, told});
  }
}

static void multiply_runs(const xgr_gemm_f32* product, const xgr_gemm_run* runs, size_t count) {
  /* Half a tile reads its weights too fast for the second-level cache. */
  const size_t deepest = IS_WIDE && product->columns <= TILE_COLUMNS / 2 ? HALF_TILE_DEPTH : XGR_GEMM_BLOCK_DEPTH;
  const size_t blocks = xgr_max_size(xgr_divide_up(count * product->depth, deepest), 1);
  const size_t most = xgr_max_size(xgr_divide_up(count, blocks), 1);
  for (size_t done = 0; product->rows > 0 && (done < count || done == 0); done += most) {
    const size_t taken = xgr_min_size(most, count - done);
    multiply_block(product,
                   &(block){runs + done, taken, product->depth, done == 0, done + taken == count, XGR_LANES, NULL});
  }
}

static void multiply(const xgr_gemm_f32* product) { multiply_blocks(product, XGR_LANES, NULL); }

static void multiply_before(const xgr_gemm_f32* product, const xgr_upcoming_panels* upcoming) {
  multiply_blocks(product, XGR_LANES, upcoming);
}

static void multiply_into_panels(const xgr_gemm_f32* product, size_t stride) {
  xgr_gemm_f32 part = *product;
  part.columns = xgr_min_size(product->columns, TILE_COLUMNS);
  for (size_t panel = 0; panel * COLUMNS < product->columns; panel += TILE_COLUMNS / COLUMNS) {
    part.b = product->b + panel * product->panel_stride;
    part.out = xgr_output_from(&product->out, 0, panel * stride);
    multiply_blocks(&part, stride, NULL);
  }
}

static void pack(const xgr_matrix_f32* matrix, float scale, float* packed) {
  const size_t panel_count = matrix->depth * COLUMNS;
  for (size_t column = 0; matrix->depth > 0 && column < matrix->columns; column += COLUMNS, packed += panel_count) {
    xgr_matrix_f32 panel = *matrix;
    panel.data += (int64_t)column * matrix->column_stride;
    panel.columns = xgr_min_size(matrix->columns - column, COLUMNS);
    if (panel.columns < COLUMNS) {
      memset(packed, 0, panel_count * sizeof *packed);
    }
    XGR_VARIANT(xgr_row_transfers).copy(&panel, packed, COLUMNS);
    for (size_t i = 0; scale != 1 && i < panel_count; i += XGR_LANES) {
      xgr_store(packed + i, xgr_load(packed + i) * scale);
    }
  }
}

const xgr_gemm_f32_kernels XGR_VARIANT(xgr_gemm_f32_kernels) = {multiply, multiply_before, multiply_runs,
                                                                multiply_into_panels, pack};
