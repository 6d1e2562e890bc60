/* Shares matrix products among threads. The rows are cut into blocks that suit the caches, and a piece is some columns
 * of one block. Several products may have the same rows. */
#ifndef XGR_RUNNERS_TUNED_GEMM_PIECES_H
#define XGR_RUNNERS_TUNED_GEMM_PIECES_H

#include "core/parallel/parallel.h"

enum { XGR_MOST_PRODUCTS = 3 };

typedef struct xgr_split {
  size_t rows, row_unit;                          /* Blocks are whole units, unless that would make them uneven. */
  size_t columns[XGR_MOST_PRODUCTS], column_unit; /* A product that is not there has no columns. */
  size_t tile_units; /* If over 1, so many units of columns run faster together, and are not parted without need. */
  size_t depth;
  size_t cost;                    /* Of one row of one unit of columns, as for xgr_parallel_for. */
  size_t block_count, block_rows; /* The rows of the largest. */
} xgr_split;

/* Sets the blocks, and may widen the unit of columns. A block has at most `most_rows` rows rounded up to the unit.
 * There must be rows. */
void xgr_split_rows(xgr_split* split, size_t most_rows, pthreadpool_t pool);

typedef struct xgr_piece {
  size_t product, row, rows, column, columns;
  size_t thread;
  bool has_new_rows; /* False if the thread's last piece had the same, so that what it made of them can serve again. */
} xgr_piece;

typedef void xgr_piece_task(const void* context, const xgr_piece* piece);

void xgr_run_pieces(pthreadpool_t pool, const xgr_split* split, xgr_piece_task* task, const void* context);

#endif
