#include "kernels/gemm_f32.h"

#include "core/numbers.h"
#include "kernels/move.h"
#include "kernels/vector_output.h"

enum { ROWS = XGR_GEMM_ROWS, COLUMNS = XGR_GEMM_COLUMNS, VECTORS = COLUMNS / XGR_LANES, UNROLL = 4, LINE = 64 };

/* All the rows of one panel, over one block of the depth. */
typedef struct strip {
  size_t rows, depth;
  const float* a;
  size_t a_stride;
  const float* b;
  float* c;
  size_t c_stride;
  const float* bias;   /* Never NULL. */
  const float* addend; /* The residual, the sums of the blocks before, or NULL. */
  size_t addend_stride;
  bool clamps;
  float min, max;
  xgr_activation activation;
  const char* upcoming; /* The next strip's part of `b`, which is fetched a little in each turn of the inner loop. */
  size_t upcoming_step;
} strip;

typedef xgr_floats tile[ROWS][VECTORS];

XGR_INLINE void add_products(size_t rows, const float* const* a, size_t k, const float* b, tile sums) {
  xgr_floats weights[VECTORS];
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { weights[v] = xgr_load(b + v * XGR_LANES); }
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    const xgr_floats x = xgr_splat(a[r][k]);
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { sums[r][v] = xgr_fma(x, weights[v], sums[r][v]); }
  }
}

#define EACH_SUM(statement)                                          \
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {                   \
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { statement; } \
  }

XGR_INLINE void multiply_tile(size_t rows, strip* s, size_t first_row) {
  const float* a[ROWS];
  float* c = s->c + first_row * s->c_stride;
  const float* addend = s->addend != NULL ? s->addend + first_row * s->addend_stride : NULL;
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    a[r] = s->a + (first_row + r) * s->a_stride;
    __builtin_prefetch(addend != NULL ? addend + r * s->addend_stride : c + r * s->c_stride);
  }
  tile sums;
  EACH_SUM(sums[r][v] = xgr_load(s->bias + v * XGR_LANES))
  const float* b = s->b;
  const char* upcoming = s->upcoming;
  const size_t step = s->upcoming_step;
  size_t k = 0;
  for (const size_t end = s->depth / UNROLL * UNROLL; k < end;
       k += UNROLL, b += (size_t)UNROLL * COLUMNS, upcoming += step) {
    __builtin_prefetch(upcoming, 0, 2);
    XGR_UNROLLED for (size_t u = 0; u < UNROLL; u++) { add_products(rows, a, k + u, b + u * COLUMNS, sums); }
  }
  for (; k < s->depth; k++, b += COLUMNS) {
    add_products(rows, a, k, b, sums);
  }
  s->upcoming = upcoming;
  if (addend != NULL) {
    EACH_SUM(sums[r][v] += xgr_load(addend + r * s->addend_stride + v * XGR_LANES))
  }
  if (s->clamps) {
    const xgr_floats min = xgr_splat(s->min);
    const xgr_floats max = xgr_splat(s->max);
    EACH_SUM(sums[r][v] = xgr_clamp(sums[r][v], min, max))
  }
  const size_t c_stride = s->c_stride;
  EACH_SUM(xgr_store(c + r * c_stride + v * XGR_LANES, sums[r][v]))
}

#define TILE_FUNCTION(rows)                                                                  \
  static __attribute__((noinline)) void multiply_##rows##_rows(strip* s, size_t first_row) { \
    multiply_tile(rows, s, first_row);                                                       \
  }
TILE_FUNCTION(1)
TILE_FUNCTION(2)
TILE_FUNCTION(3)
TILE_FUNCTION(4)
TILE_FUNCTION(5)
TILE_FUNCTION(6)

/* A tile of under four rows waits on its own sums, so the last two tiles share their rows evenly. */
static size_t next_tile_rows(size_t left) { return left <= ROWS ? left : left < ROWS + 4 ? (left + 1) / 2 : ROWS; }

static void multiply_strip(strip* s) {
  static void (*const tiles[])(strip*, size_t) = {
      NULL, multiply_1_rows, multiply_2_rows, multiply_3_rows, multiply_4_rows, multiply_5_rows, multiply_6_rows};
  for (size_t row = 0; row < s->rows;) {
    const size_t rows = next_tile_rows(s->rows - row);
    tiles[rows](s, row);
    if (s->activation != XGR_ACTIVATION_NONE) {
      xgr_activate(s->activation, s->c + row * s->c_stride, rows, s->c_stride, COLUMNS);
    }
    row += rows;
  }
}

XGR_INLINE void copy_columns(const float* from, size_t from_stride, float* to, size_t to_stride, size_t rows,
                             size_t columns) {
  for (size_t r = 0; r < rows; r++) {
    size_t i = 0;
    for (; i + XGR_LANES <= columns; i += XGR_LANES) {
      xgr_store(to + r * to_stride + i, xgr_load(from + r * from_stride + i));
    }
    if (i < columns) {
      xgr_store_first(to + r * to_stride + i, columns - i, xgr_load_first(from + r * from_stride + i, columns - i, 0));
    }
  }
}

/* The last panel's columns go through a buffer of the full width. */
static void multiply_narrow_strip(const strip* whole, size_t columns) {
  enum { BUFFERED_ROWS = 4 * ROWS };
  float buffer[BUFFERED_ROWS * COLUMNS] = {0};
  float bias[COLUMNS] = {0};
  copy_columns(whole->bias, 0, bias, 0, 1, columns);
  strip s = *whole;
  s.bias = bias;
  s.c = buffer;
  s.addend = whole->addend != NULL ? buffer : NULL;
  s.c_stride = s.addend_stride = COLUMNS;
  for (size_t row = 0; row < whole->rows; row += BUFFERED_ROWS) {
    s.rows = xgr_min_size(whole->rows - row, BUFFERED_ROWS);
    s.a = whole->a + row * whole->a_stride;
    if (whole->addend != NULL) {
      copy_columns(whole->addend + row * whole->addend_stride, whole->addend_stride, buffer, COLUMNS, s.rows, columns);
    }
    multiply_strip(&s);
    copy_columns(buffer, COLUMNS, whole->c + row * whole->c_stride, whole->c_stride, s.rows, columns);
  }
}

static void multiply_block(const xgr_gemm_f32* p, size_t k, size_t depth) {
  static const float no_bias[COLUMNS];
  const bool is_last = k + depth == p->depth;
  const float* addend = k > 0 ? p->out.data : p->out.residual;
  strip s = {.rows = p->rows,
             .depth = depth,
             .a = p->a + k,
             .a_stride = p->a_stride,
             .c_stride = p->out.stride,
             .addend_stride = k > 0 ? p->out.stride : p->out.residual_stride,
             .clamps = is_last && p->out.clamps,
             .min = p->out.min,
             .max = p->out.max,
             .activation = is_last ? p->out.activation : XGR_ACTIVATION_NONE,
             .upcoming_step = xgr_min_size(xgr_divide_up((size_t)UNROLL * LINE, xgr_divide_up(p->rows, ROWS)), LINE)};
  if (p->room != NULL && p->rows * depth <= xgr_gemm_room_count(p->rows, p->depth, p->columns)) {
    copy_columns(s.a, s.a_stride, p->room, depth, s.rows, depth);
    s.a = p->room;
    s.a_stride = depth;
  }
  const float* b = p->b + k * COLUMNS;
  for (size_t column = 0; column < p->columns; column += COLUMNS, b += p->panel_stride) {
    s.b = b;
    s.c = p->out.data + column;
    s.bias = k == 0 && p->out.bias != NULL ? p->out.bias + column : no_bias;
    s.addend = addend != NULL ? addend + column : NULL;
    s.upcoming =
        (const char*)(column + COLUMNS < p->columns || is_last ? b + p->panel_stride : p->b + (k + depth) * COLUMNS);
    if (column + COLUMNS <= p->columns) {
      multiply_strip(&s);
    } else {
      multiply_narrow_strip(&s, p->columns - column);
    }
  }
}

static void multiply(const xgr_gemm_f32* product) {
  /* One tile reads each panel once, and is better served by reading it whole. */
  const size_t block = product->rows <= ROWS ? product->depth : xgr_gemm_block_depth(product->depth);
  for (size_t k = 0; product->rows > 0 && (k < product->depth || k == 0); k += xgr_max_size(block, 1)) {
    multiply_block(product, k, xgr_min_size(block, product->depth - k));
  }
}

static void pack_panel(const xgr_matrix_f32* m, const float* from, size_t columns, float* panel) {
  if (columns < COLUMNS) {
    memset(panel, 0, m->depth * COLUMNS * sizeof *panel);
  }
  if (m->column_stride == 1 && m->depth_stride >= 0) {
    copy_columns(from, (size_t)m->depth_stride, panel, COLUMNS, m->depth, columns);
  } else if (m->depth_stride == 1) {
    xgr_move_transposed(sizeof *panel, m->depth, columns, from, m->column_stride, panel, COLUMNS);
  } else {
    for (size_t k = 0; k < m->depth; k++) {
      xgr_move_row(sizeof *panel, columns, from + (int64_t)k * m->depth_stride, m->column_stride, panel + k * COLUMNS,
                   1);
    }
  }
}

static void pack(const xgr_matrix_f32* matrix, float scale, float* packed) {
  const size_t panel_count = matrix->depth * COLUMNS;
  for (size_t column = 0; matrix->depth > 0 && column < matrix->columns; column += COLUMNS, packed += panel_count) {
    pack_panel(matrix, matrix->data + (int64_t)column * matrix->column_stride,
               xgr_min_size(matrix->columns - column, COLUMNS), packed);
    for (size_t i = 0; scale != 1 && i < panel_count; i += XGR_LANES) {
      xgr_store(packed + i, xgr_load(packed + i) * scale);
    }
  }
}

const xgr_gemm_f32_kernels XGR_VARIANT(xgr_gemm_f32_kernels) = {multiply, pack};
