#include "runners/tuned/gemm/pieces.h"

#include "core/limits.h"
#include "core/numbers.h"

enum { UNITS_OF_AN_EVEN_BLOCK = 8, ITEMS_OF_AN_EVEN_SHARE = 8 };
enum { WANTED_ITEMS_OF_MANY = 6, FEWEST_ITEMS_OF_MANY = 3 }; /* For each of more than XGR_FEW_THREADS. */
enum { SHORT_BLOCK_ROWS = 32 };
enum { LARGEST_PIECE_COST = 1 << 23 }; /* Some milliseconds, which a cancel must wait for. */

/* Threads that share by rows each read all the weights. By columns, they read and write rows that were last in
 * another's cache, which costs about twice as much. */
static bool shares_by_rows(const xgr_split* split, size_t thread_count) {
  double columns = 0;
  for (size_t i = 0; i < XGR_MOST_PRODUCTS; i++) {
    columns += (double)split->columns[i];
  }
  return split->rows >= 2 * split->row_unit * thread_count &&
         2 * (double)split->rows * ((double)split->depth + columns) > (double)split->depth * columns;
}

static size_t count_column_units(const xgr_split* split, size_t unit) {
  size_t count = 0;
  for (size_t i = 0; i < XGR_MOST_PRODUCTS; i++) {
    count += xgr_divide_up(split->columns[i], unit);
  }
  return count;
}

/* Whole tiles become the unit where the threads can still get even shares. */
static void widen_column_unit(xgr_split* split, size_t threads) {
  const size_t factor = xgr_max_size(split->tile_units, 1);
  const size_t items = split->block_count * count_column_units(split, factor * split->column_unit);
  if (items % threads == 0 ||
      items >= (threads > XGR_FEW_THREADS ? FEWEST_ITEMS_OF_MANY : ITEMS_OF_AN_EVEN_SHARE) * threads) {
    split->column_unit *= factor;
    split->cost *= factor;
  }
}

/* Many threads need more items than a narrow product has tiles of columns, so its rows are cut further. Each block
 * reads the weights again, so blocks get short only where threads would otherwise have nothing. */
static size_t blocks_to_feed(const xgr_split* split, size_t threads) {
  const size_t tiles =
      xgr_max_size(count_column_units(split, xgr_max_size(split->tile_units, 1) * split->column_unit), 1);
  const size_t most = split->rows / (2 * split->row_unit);
  const size_t wanted =
      xgr_min_size(xgr_divide_up(WANTED_ITEMS_OF_MANY * threads, tiles), split->rows / SHORT_BLOCK_ROWS);
  return xgr_min_size(xgr_max_size(wanted, xgr_divide_up(threads, tiles)), most);
}

void xgr_split_rows(xgr_split* split, size_t most_rows, pthreadpool_t pool) {
  const size_t threads = xgr_pool_thread_count(pool);
  const size_t count =
      xgr_divide_up(xgr_divide_up(split->rows, split->row_unit), xgr_divide_up(most_rows, split->row_unit));
  split->block_count = shares_by_rows(split, threads)
                           ? xgr_min_size(xgr_round_up(count, threads), xgr_divide_up(split->rows, split->row_unit))
                           : count;
  if (threads > XGR_FEW_THREADS) {
    split->block_count = xgr_max_size(split->block_count, blocks_to_feed(split, threads));
  }
  if (split->rows < split->block_count * split->row_unit * UNITS_OF_AN_EVEN_BLOCK && threads > 1 &&
      split->block_count == threads) {
    split->row_unit = 1;
  }
  split->block_rows = xgr_min_size(
      xgr_divide_up(xgr_divide_up(split->rows, split->row_unit), split->block_count) * split->row_unit, split->rows);
  widen_column_unit(split, threads);
}

/* An item of work is one unit of columns of one block. */
typedef struct piece_job {
  const xgr_split* split;
  size_t units;      /* Of columns, in all the products. */
  size_t most_units; /* Of one piece. */
  size_t* last_blocks;
  xgr_piece_task* task;
  const void* context;
} piece_job;

static size_t block_start(const xgr_split* split, size_t block) {
  const size_t units = xgr_divide_up(split->rows, split->row_unit);
  const size_t count = split->block_count;
  return xgr_min_size((units / count * block + xgr_min_size(units % count, block)) * split->row_unit, split->rows);
}

static void run_items(const void* context, size_t thread, size_t begin, size_t end) {
  const piece_job* job = context;
  const xgr_split* split = job->split;
  while (begin < end && !xgr_is_cancelled()) {
    const size_t block = begin / job->units;
    xgr_piece piece = {.row = block_start(split, block),
                       .column = begin % job->units * split->column_unit,
                       .thread = thread,
                       .has_new_rows = job->last_blocks[thread] != block};
    while (piece.column >= split->columns[piece.product]) {
      piece.column -= xgr_round_up(split->columns[piece.product++], split->column_unit);
    }
    piece.rows = block_start(split, block + 1) - piece.row;
    piece.columns = xgr_min_size(xgr_min_size(end - begin, job->most_units) * split->column_unit,
                                 split->columns[piece.product] - piece.column);
    job->last_blocks[thread] = block;
    job->task(job->context, &piece);
    begin += xgr_divide_up(piece.columns, split->column_unit);
  }
}

void xgr_run_pieces(pthreadpool_t pool, const xgr_split* split, xgr_piece_task* task, const void* context) {
  size_t last_blocks[XGR_MAX_THREADS];
  const size_t cost = xgr_max_size(xgr_max_size(split->block_rows, split->row_unit) * split->cost, 1);
  piece_job job = {
      split,  count_column_units(split, split->column_unit), xgr_divide_up(LARGEST_PIECE_COST, cost), last_blocks, task,
      context};
  for (size_t thread = xgr_pool_thread_count(pool); thread-- > 0;) {
    last_blocks[thread] = SIZE_MAX;
  }
  const size_t count = split->block_count * job.units;
  xgr_parallel_for(pool, count, xgr_cost_for_long_ranges(count, cost), run_items, &job);
}
