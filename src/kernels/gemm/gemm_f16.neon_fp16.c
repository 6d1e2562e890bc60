#include "kernels/gemm/gemm_f16.h"

#include "kernels/gemm/vector_output.h"
#include "kernels/vector/neon_tiles.h"

/* Six rows of two panels take 24 registers, and their floats stay in memory. */
enum {
  ROWS = XGR_GEMM_ROWS,
  COLUMNS = XGR_GEMM_COLUMNS,
  PANELS = XGR_F16_TILE_PANELS,
  HALVES = XGR_F16_DEPTH_UNIT,
  PANEL_VECTORS = COLUMNS / XGR_LANES
};

typedef xgr_floats tile[ROWS][PANELS][PANEL_VECTORS];
typedef float16x8_t half_tile[ROWS][PANELS][2];

#define EACH(i, count) XGR_UNROLLED for (size_t i = 0; i < (count); i++)

/* The lane of a half must be in one of the first 16 registers. */
XGR_INLINE float16x8_t add_lane_product(float16x8_t sums, float16x8_t vector, float16x8_t lanes, size_t lane) {
#define LANE(n)                                                                                 \
  case n:                                                                                       \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #n "]" : "+w"(sums) : "w"(vector), "x"(lanes)); \
    break
  switch (lane) {
    LANE(0);
    LANE(1);
    LANE(2);
    LANE(3);
    LANE(4);
    LANE(5);
    LANE(6);
    LANE(7);
  }
#undef LANE
  return sums;
}

/* Adds one unit of the depth, and steps past it. */
XGR_INLINE void add_unit(size_t rows, const uint16_t** a, const uint8_t** b, half_tile sums) {
  float16x8_t x[ROWS];
  EACH(r, rows) { __asm__ volatile("ldr %q0, [%1], 16" : "=x"(x[r]), "+r"(a[r])); }
  EACH(k, HALVES) {
    EACH(p, PANELS) {
      float16x8_t weights[2];
      XGR_LOAD_TWO_AND_STEP(weights[0], weights[1], b[p], sizeof weights);
      EACH(i, 2 * rows) {
        sums[i % rows][p][i / rows] = add_lane_product(sums[i % rows][p][i / rows], weights[i / rows], x[i % rows], k);
      }
    }
  }
}

XGR_INLINE void add_to_totals(float16x8_t sums, xgr_floats* totals) {
  xgr_floats low;
  xgr_floats high;
  xgr_floats widened;
  __asm__ volatile(
      "ldp %q0, %q1, [%4]\n fcvtl %2.4s, %3.4h\n fcvtl2 %3.4s, %3.8h\n"
      "fadd %0.4s, %0.4s, %2.4s\n fadd %1.4s, %1.4s, %3.4s\n stp %q0, %q1, [%4]"
      : "=&w"(low), "=&w"(high), "=&w"(widened), "+w"(sums)
      : "r"(totals));
}

XGR_INLINE void sum_tile(size_t rows, size_t units, const uint16_t* first_row, const uint8_t* const* panels,
                         tile totals) {
  const uint16_t* a[ROWS];
  const uint8_t* b[PANELS] = {panels[0], panels[1]};
  EACH(r, rows) { a[r] = first_row + r * units * HALVES; }
  memset(totals, 0, rows * sizeof *totals);
  xgr_order_memory();
  while (units > 0) {
    half_tile sums;
    EACH(i, rows * PANELS * 2) { __asm__ volatile("movi %0.2d, 0" : "=w"(sums[i / 4][i / 2 % 2][i % 2])); }
    size_t left = xgr_min_size(units, XGR_F16_RUN / HALVES);
    units -= left;
    do {
      add_unit(rows, a, b, sums);
    } while (--left > 0);
    xgr_floats* to = totals[0][0];
    EACH(i, rows * PANELS * 2) {
      add_to_totals(sums[i / 4][i / 2 % 2][i % 2], to);
      to += 2;
      __asm__ volatile("" : "+r"(to));
    }
  }
  xgr_order_memory();
}

/* Returns how many of the rows it has summed. */
static __attribute__((noinline)) size_t sum_next_tile(size_t rows, size_t units, const uint16_t* a,
                                                      const uint8_t* const* panels, tile totals) {
#define IF_AT_LEAST(count)                     \
  if (rows >= (count)) {                       \
    sum_tile(count, units, a, panels, totals); \
    return count;                              \
  }
  IF_AT_LEAST(ROWS)
  IF_AT_LEAST(4)
  IF_AT_LEAST(2)
#undef IF_AT_LEAST
  sum_tile(1, units, a, panels, totals);
  return 1;
}

static void redo_in_float32(const xgr_gemm_narrow* whole, size_t row, size_t column) {
  xgr_gemm_narrow part = {.layout = whole->layout,
                          .rows = 1,
                          .columns = xgr_min_size(whole->columns - column, COLUMNS),
                          .a = whole->a + row * whole->layout->depth,
                          .panels = whole->panels + column / COLUMNS * whole->layout->panel_size,
                          .out = xgr_output_from(&whole->out, row, column)};
  part.out.function = NULL;
  xgr_multiply_narrow(XGR_CPU_NEON, &part, NULL);
}

static void finish_tile(const xgr_gemm_narrow* p, size_t row, size_t rows, size_t first_column, tile totals) {
  const xgr_output_f32 out = p->out;
  for (size_t r = 0; r < rows; r++) {
    for (size_t i = 0, column = first_column; i < PANELS && column < p->columns; i++, column += COLUMNS) {
      xgr_floats sums[PANEL_VECTORS];
      EACH(v, PANEL_VECTORS) { sums[v] = totals[r][i][v]; }
      if (isfinite(vaddvq_f32(sums[0] + sums[1] + (sums[2] + sums[3])))) {
        xgr_store_16_sums(&out, row + r, column, p->columns - column, sums);
      } else {
        redo_in_float32(p, row + r, column);
      }
    }
  }
}

/* A tile that reaches past the last panel repeats that one. */
void xgr_multiply_f16(const xgr_gemm_narrow* product, const uint16_t* rounded) {
  const size_t units = xgr_divide_up(product->layout->depth, HALVES);
  const size_t panel_size = product->layout->panel_size;
  for (size_t column = 0; column < product->columns; column += (size_t)PANELS * COLUMNS) {
    const uint8_t* first = product->panels + column / COLUMNS * panel_size;
    const uint8_t* panels[PANELS] = {first, column + COLUMNS < product->columns ? first + panel_size : first};
    for (size_t row = 0, rows = 0; row < product->rows; row += rows) {
      tile totals;
      rows = sum_next_tile(product->rows - row, units, rounded + row * units * HALVES, panels, totals);
      finish_tile(product, row, rows, column, totals);
    }
  }
  xgr_apply_function(&product->out, 0, product->rows, product->columns);
}
