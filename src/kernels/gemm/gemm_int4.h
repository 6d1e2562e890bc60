/* The product of rows of int8, each with its own scale and zero point, and 4-bit weights that have a scale for each
 * block of each column. The depth is cut into chunks of 32. The products of a chunk, or on Arm of a block, are summed
 * exactly, as integers; those sums are scaled and added as floats, in order, so a result does not depend on the rows or
 * columns beside it.
 *
 * The weights are packed into panels of XGR_GEMM_COLUMNS columns, the same for every instruction set:
 *
 *   for each block    the columns' scales: floats, or words that hold the bfloat16 of columns c and c + 8
 *     for each chunk  [4][XGR_GEMM_COLUMNS] words, each of eight levels as they were given
 *   the sum of each column's weights, as floats */
#ifndef XGR_KERNELS_GEMM_GEMM_INT4_H
#define XGR_KERNELS_GEMM_GEMM_INT4_H

#include "core/array.h"
#include "kernels/gemm/gemm_f32.h"

enum { XGR_INT4_CHUNK = 32, XGR_INT4_TILE_ROWS = 4, XGR_INT4_WIDE_PANELS = 3, XGR_INT4_ZERO_POINT = 8 };
enum { XGR_INT4_MOST_DEPTH = 1 << 20 }; /* An exact sum has 32 bits. */

typedef struct xgr_int4_format {
  size_t depth;        /* Even, not 0, and at most XGR_INT4_MOST_DEPTH. */
  size_t block_chunks; /* It divides the count of chunks. */
  bool has_bfloat16_scales;
} xgr_int4_format;

static inline size_t xgr_int4_chunk_count(const xgr_int4_format* format) {
  return (format->depth + XGR_INT4_CHUNK - 1) / XGR_INT4_CHUNK;
}
static inline size_t xgr_int4_scale_size(const xgr_int4_format* format) { return format->has_bfloat16_scales ? 2 : 4; }

static inline size_t xgr_int4_panel_size(const xgr_int4_format* format) {
  const size_t chunks = xgr_int4_chunk_count(format);
  return XGR_GEMM_COLUMNS *
         (chunks * XGR_INT4_CHUNK / 2 + chunks / format->block_chunks * xgr_int4_scale_size(format) + sizeof(float));
}

/* A product of XGR_INT4_TILE_ROWS rows or more spreads the levels of a tile's panels into this many bytes first. */
static inline size_t xgr_int4_scratch_size(const xgr_int4_format* format) {
  return xgr_int4_chunk_count(format) * XGR_INT4_CHUNK * XGR_GEMM_COLUMNS * XGR_INT4_WIDE_PANELS;
}

/* One chunk of a row, made ready. */
typedef struct xgr_int4_chunk {
  int8_t levels[XGR_INT4_CHUNK]; /* Of each eight, the even ones and then the odd ones. Zeros past the depth. */
  int32_t offset;                /* What its sums start from, in a form of the variant's own. */
} xgr_int4_chunk;

typedef struct xgr_gemm_int4 {
  xgr_int4_format format;
  const xgr_int4_chunk* chunks;              /* Row after row. */
  const xgr_row_quantization* quantizations; /* One for each row. */
  const uint8_t* panels;
  void* scratch;
  size_t rows, columns;
  xgr_output_f32 out;
} xgr_gemm_int4;

typedef struct xgr_gemm_int4_kernels {
  /* `levels` is [columns][depth], with the first of two in a byte's low half. `scales` is [columns][blocks]. */
  void (*pack)(const xgr_int4_format* format, size_t columns, const uint8_t* levels, const void* scales,
               uint8_t* panels);
  /* From all the dense rows of one product. A variant may use the room of their chunks in a way of its own. */
  void (*prepare)(const xgr_int4_format* format, size_t rows, const int8_t* levels, xgr_int4_chunk* chunks);
  void (*multiply)(const xgr_gemm_int4* product);
} xgr_gemm_int4_kernels;

XGR_DOT_VARIANTS(xgr_gemm_int4_kernels)

#endif
