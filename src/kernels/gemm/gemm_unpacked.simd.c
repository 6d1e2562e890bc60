#include "kernels/gemm/gemm_unpacked.h"

#include "core/numbers.h"
#include "kernels/vector/halves.h"

/* A tile has VECTORS sums for each of its rows. */
enum { ROWS = 4, VECTORS = XGR_LANES == 8 ? 2 : 4 };

/* The rows of an input-major `b` that are read side by side. */
enum { BAND = 16 };

enum { COLUMNS = XGR_GEMM_COLUMNS, BLOCK_COLUMNS = XGR_GEMM_WIDE_PANELS * COLUMNS };

typedef xgr_floats tile[ROWS][VECTORS];

XGR_INLINE size_t size_of(xgr_dtype dtype) { return dtype == XGR_FLOAT32 ? sizeof(float) : sizeof(uint16_t); }

XGR_INLINE const uint8_t* weight_at(xgr_dtype dtype, const xgr_gemm_unpacked* p, size_t row, size_t column) {
  return (const uint8_t*)p->b + (row * p->b_stride + column) * size_of(dtype);
}

XGR_INLINE xgr_floats load_weights(xgr_dtype dtype, const uint8_t* from, size_t lanes) {
  if (dtype == XGR_FLOAT32) {
    return xgr_load_part((const float*)from, lanes);
  }
  xgr_halves halves = {0};
  memcpy(&halves, from, lanes * sizeof(uint16_t));
  return dtype == XGR_FLOAT16 ? xgr_widen_float16(halves) : xgr_widen_bfloat16(halves);
}

/* Output-major: the lanes go along the depth, and each sum is one column's. */

XGR_INLINE void add_dots(xgr_dtype dtype, size_t rows, size_t lanes, const xgr_gemm_unpacked* p, const float* a,
                         const uint8_t* const* b, size_t k, tile sums) {
  xgr_floats weights[VECTORS];
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    xgr_fetch((uintptr_t)b[v] + (VECTORS * p->b_stride + k) * size_of(dtype));
    weights[v] = load_weights(dtype, b[v] + k * size_of(dtype), lanes);
  }
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    const xgr_floats x = xgr_load_part(a + r * p->depth + k, lanes);
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) { sums[r][v] = xgr_fma(x, weights[v], sums[r][v]); }
  }
}

/* A tile that reaches past the last column repeats that one. */
XGR_INLINE void multiply_dots(xgr_dtype dtype, size_t rows, const xgr_gemm_unpacked* p, size_t row, size_t column) {
  const float* a = p->a + row * p->depth;
  const uint8_t* b[VECTORS];
  XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
    b[v] = weight_at(dtype, p, xgr_min_size(column + v, p->columns - 1), 0);
  }
  tile sums = {0};
  size_t k = 0;
  for (; k + XGR_LANES <= p->depth; k += XGR_LANES) {
    add_dots(dtype, rows, XGR_LANES, p, a, b, k, sums);
  }
  if (k < p->depth) {
    add_dots(dtype, rows, p->depth % XGR_LANES, p, a, b, k, sums);
  }
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    XGR_UNROLLED for (size_t v = 0; v < VECTORS; v++) {
      p->out[(row + r) * p->out_stride + xgr_min_size(column + v, p->columns - 1)] = xgr_sum_lanes(sums[r][v]);
    }
  }
}

XGR_INLINE void multiply_output_major(xgr_dtype dtype, const xgr_gemm_unpacked* p) {
  for (size_t column = 0; column < p->columns; column += VECTORS) {
    size_t row = 0;
    for (; row + ROWS <= p->rows; row += ROWS) {
      multiply_dots(dtype, ROWS, p, row, column);
    }
    for (; row < p->rows; row++) {
      multiply_dots(dtype, 1, p, row, column);
    }
  }
}

/* Input-major: the lanes go along the columns, and each band of the depth is added to the output. */

XGR_INLINE void add_band(xgr_dtype dtype, size_t rows, size_t vectors, size_t lanes, const xgr_gemm_unpacked* p,
                         size_t row, size_t column, size_t first) {
  float* out = p->out + row * p->out_stride + column;
  tile sums = {0};
  for (size_t k = first, end = xgr_min_size(first + BAND, p->depth); k < end; k++) {
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      const uint8_t* b = weight_at(dtype, p, k, column + v * XGR_LANES);
      xgr_fetch((uintptr_t)b + BAND * p->b_stride * size_of(dtype));
      const xgr_floats weights = load_weights(dtype, b, lanes);
      XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
        sums[r][v] = xgr_fma(xgr_splat(p->a[(row + r) * p->depth + k]), weights, sums[r][v]);
      }
    }
  }
  XGR_UNROLLED for (size_t r = 0; r < rows; r++) {
    XGR_UNROLLED for (size_t v = 0; v < vectors; v++) {
      float* to = out + r * p->out_stride + v * XGR_LANES;
      xgr_store_part(to, lanes, first > 0 ? sums[r][v] + xgr_load_part(to, lanes) : sums[r][v]);
    }
  }
}

XGR_INLINE void add_band_to_rows(xgr_dtype dtype, size_t vectors, size_t lanes, const xgr_gemm_unpacked* p,
                                 size_t column, size_t first) {
  size_t row = 0;
  for (; row + ROWS <= p->rows; row += ROWS) {
    add_band(dtype, ROWS, vectors, lanes, p, row, column, first);
  }
  for (; row < p->rows; row++) {
    add_band(dtype, 1, vectors, lanes, p, row, column, first);
  }
}

XGR_INLINE void multiply_input_major(xgr_dtype dtype, const xgr_gemm_unpacked* p) {
  enum { WIDTH = VECTORS * XGR_LANES };
  for (size_t first = 0; first < p->depth; first += BAND) {
    size_t column = 0;
    for (; column + WIDTH <= p->columns; column += WIDTH) {
      add_band_to_rows(dtype, VECTORS, XGR_LANES, p, column, first);
    }
    for (; column < p->columns; column += XGR_LANES) {
      add_band_to_rows(dtype, 1, xgr_min_size(p->columns - column, XGR_LANES), p, column, first);
    }
  }
}

XGR_INLINE void multiply_as(xgr_dtype dtype, const xgr_gemm_unpacked* p) {
  if (p->input_major) {
    multiply_input_major(dtype, p);
  } else {
    multiply_output_major(dtype, p);
  }
}

static void multiply_few(const xgr_gemm_unpacked* product) {
  const xgr_gemm_unpacked p = *product; /* No store can then change it. */
  if (p.dtype == XGR_FLOAT32) {
    multiply_as(XGR_FLOAT32, &p);
  } else if (p.dtype == XGR_FLOAT16) {
    multiply_as(XGR_FLOAT16, &p);
  } else {
    multiply_as(XGR_BFLOAT16, &p);
  }
}

/* Many rows: a block of `b`, from `first` along the depth and from `column` on, is packed into panels. */

XGR_INLINE void pack_rows(xgr_dtype dtype, const xgr_gemm_unpacked* p, size_t first, size_t column,
                          const xgr_gemm_f32* block, float* panels) {
  for (size_t k = 0; k < block->depth; k++) {
    for (size_t c = 0; c < xgr_round_up(block->columns, COLUMNS); c += XGR_LANES) {
      float* to = panels + c / COLUMNS * block->panel_stride + k * COLUMNS + c % COLUMNS;
      if (c + XGR_LANES <= block->columns) {
        const uint8_t* from = weight_at(dtype, p, first + k, column + c);
        xgr_fetch((uintptr_t)from + BAND * p->b_stride * size_of(dtype));
        xgr_store(to, load_weights(dtype, from, XGR_LANES));
      } else {
        xgr_store(to, c < block->columns
                          ? load_weights(dtype, weight_at(dtype, p, first + k, column + c), block->columns - c)
                          : xgr_splat(0));
      }
    }
  }
}

/* Past the last column it repeats that one, whose results are not stored. */
XGR_INLINE void pack_square(xgr_dtype dtype, size_t lanes, const xgr_gemm_unpacked* p, size_t k, size_t column,
                            float* to) {
  xgr_floats square[XGR_LANES];
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) {
    square[i] = load_weights(dtype, weight_at(dtype, p, xgr_min_size(column + i, p->columns - 1), k), lanes);
  }
  xgr_transpose(square);
  XGR_UNROLLED for (size_t i = 0; i < XGR_LANES; i++) { xgr_store(to + i * COLUMNS, square[i]); }
}

XGR_INLINE void pack_columns(xgr_dtype dtype, const xgr_gemm_unpacked* p, size_t first, size_t column,
                             const xgr_gemm_f32* block, float* panels) {
  for (size_t c = 0; c < xgr_round_up(block->columns, COLUMNS); c += XGR_LANES) {
    float* to = panels + c / COLUMNS * block->panel_stride + c % COLUMNS;
    size_t k = 0;
    for (; k + XGR_LANES <= block->depth; k += XGR_LANES) {
      pack_square(dtype, XGR_LANES, p, first + k, column + c, to + k * COLUMNS);
    }
    if (k < block->depth) {
      pack_square(dtype, block->depth % XGR_LANES, p, first + k, column + c, to + k * COLUMNS);
    }
  }
}

XGR_INLINE void pack_as(xgr_dtype dtype, xgr_gemm_unpacked p, size_t first, size_t column, xgr_gemm_f32 block,
                        float* panels) {
  if (p.input_major) {
    pack_rows(dtype, &p, first, column, &block, panels);
  } else {
    pack_columns(dtype, &p, first, column, &block, panels);
  }
}

static void pack(const xgr_gemm_unpacked* p, size_t first, size_t column, const xgr_gemm_f32* block, float* panels) {
  if (p->dtype == XGR_FLOAT32) {
    pack_as(XGR_FLOAT32, *p, first, column, *block, panels);
  } else if (p->dtype == XGR_FLOAT16) {
    pack_as(XGR_FLOAT16, *p, first, column, *block, panels);
  } else {
    pack_as(XGR_BFLOAT16, *p, first, column, *block, panels);
  }
}

/* The next columns of an output-major `b` lie in one piece, and each block of the depth fetches its share. */
static xgr_upcoming_panels upcoming_after(const xgr_gemm_unpacked* p, size_t first, size_t column) {
  const size_t size = size_of(p->dtype);
  const size_t start = (column + BLOCK_COLUMNS) * p->b_stride + first * COLUMNS;
  return p->input_major
             ? (xgr_upcoming_panels){(uintptr_t)p->a, 0, 0}
             : (xgr_upcoming_panels){(uintptr_t)p->b + start * size, COLUMNS * p->b_stride * size, COLUMNS * size};
}

static void multiply_many(const xgr_gemm_unpacked* p, float* scratch, const xgr_gemm_f32_kernels* packed) {
  const size_t step = xgr_gemm_block_depth(p->depth);
  xgr_gemm_f32 block = {
      .rows = p->rows, .a_stride = p->depth, .b = scratch, .panel_stride = xgr_round_up(step, COLUMNS) * COLUMNS};
  for (size_t k = 0; k < p->depth; k += step) {
    block.a = p->a + k;
    block.depth = xgr_min_size(p->depth - k, step);
    for (size_t column = 0; column < p->columns; column += BLOCK_COLUMNS) {
      const xgr_output_f32 out = {.data = p->out + column, .stride = p->out_stride};
      const xgr_upcoming_panels upcoming = upcoming_after(p, k, column);
      block.columns = xgr_min_size(p->columns - column, BLOCK_COLUMNS);
      block.out = xgr_output_of_block(&out, k == 0, k + block.depth == p->depth);
      pack(p, k, column, &block, scratch);
      packed->multiply_before(&block, &upcoming);
    }
  }
}

const xgr_gemm_unpacked_kernels XGR_VARIANT(xgr_gemm_unpacked_kernels) = {multiply_few, multiply_many};
