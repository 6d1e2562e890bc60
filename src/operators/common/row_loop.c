#include "operators/common/row_loop.h"

#include <stdatomic.h>

#include "core/numbers.h"

xgr_axis_map xgr_broadcast_map(uint32_t space_rank, uint32_t rank) {
  xgr_axis_map map;
  for (uint32_t d = 0; d < XGR_MAX_RANK; d++) {
    map.axes[d] = (int8_t)(d < space_rank && d + rank >= space_rank ? (int)(d + rank - space_rank) : XGR_NO_AXIS);
  }
  return map;
}

/* An item of work is one row, or one chunk of a row that is longer than a tile. */
typedef struct job {
  const xgr_invocation* step;
  const xgr_row_formula* formula;
  size_t rows, columns, chunks; /* The last is for each row. */
  size_t widest, capacity, tile_rows;
  size_t scratch_size; /* Of a thread. 0: its stack has the room. */
  atomic_bool* divided_by_zero;
  xgr_row_source sources[XGR_ROW_MOST_SOURCES];
  xgr_loop loops[XGR_ROW_MOST_SOURCES];
} job;

static int64_t space_dim(const job* j, uint32_t dim) {
  const xgr_shape* shape = &j->step->call.outputs[0]->shape;
  return dim < shape->rank ? shape->dims[dim] : 1;
}

static int64_t stride_of(const job* j, uint32_t source, uint32_t dim) {
  return xgr_mapped_stride(j->step->call.inputs[source], &j->formula->maps[source], dim);
}

/* The first of the dims before `end` that a source steps through evenly, and that step. */
static uint32_t even_from(const job* j, uint32_t source, uint32_t end, int64_t* out_step) {
  *out_step = 0;
  for (int64_t count = 1; end > 0; count *= space_dim(j, --end)) {
    if (count == 1 && space_dim(j, end - 1) != 1) {
      *out_step = stride_of(j, source, end - 1);
    } else if (space_dim(j, end - 1) != 1 && stride_of(j, source, end - 1) != *out_step * count) {
      break;
    }
  }
  return end;
}

/* Sets the sources' steps, and returns how many dims make up the rows. Columns take in all the dims that they can. */
static uint32_t find_columns(job* j) {
  const xgr_row_formula* formula = j->formula;
  uint32_t row_rank = formula->program.needs_whole_rows ? formula->rank - 1 : 0;
  for (uint32_t k = 0; k < formula->source_count; k++) {
    xgr_row_source* source = &j->sources[k];
    *source = (xgr_row_source){.array = j->step->call.inputs[k]};
    if (formula->program.needs_whole_rows) {
      const int8_t axis = formula->maps[k].axes[row_rank];
      source->width = axis != XGR_NO_AXIS ? (size_t)source->array->shape.dims[axis] : 1;
      source->step = stride_of(j, k, row_rank);
    } else {
      row_rank = (uint32_t)xgr_max_size(row_rank, even_from(j, k, formula->rank, &source->step));
    }
  }
  return row_rank;
}

static void find_rows(job* j, uint32_t source, uint32_t row_rank) {
  if (even_from(j, source, row_rank, &j->sources[source].stride) == 0) {
    return;
  }
  xgr_array rows = {.shape.rank = row_rank};
  for (uint32_t d = 0; d < row_rank; d++) {
    rows.shape.dims[d] = space_dim(j, d);
    rows.strides[d] = stride_of(j, source, d);
  }
  xgr_loop_init(&j->loops[source], &rows.shape, (const xgr_array*[]){&rows}, 1);
  j->sources[source].rows = &j->loops[source];
}

static void size_tiles(job* j) {
  const xgr_row_program* program = &j->formula->program;
  j->capacity = xgr_row_cached_capacity(program);
  j->widest = program->needs_whole_rows ? xgr_row_program_width(program, j->sources) : j->columns;
  j->chunks = program->needs_whole_rows ? 1 : xgr_divide_up(j->columns, j->capacity);
  j->tile_rows = xgr_max_size(j->capacity / j->widest, 1);
  j->scratch_size = 0;
  if (program->needs_whole_rows && j->widest > j->capacity &&
      !xgr_row_program_is_direct(program, j->sources, j->step->call.outputs[0]->dtype)) {
    j->capacity = j->widest;
    j->scratch_size = xgr_row_room_size(program, j->capacity);
  }
}

/* Most of a job is loops that are seldom needed, so it is not zeroed. */
static void plan_job(const xgr_invocation* step, const xgr_row_formula* formula, job* j) {
  j->step = step;
  j->formula = formula;
  const uint32_t row_rank = find_columns(j);
  j->rows = j->columns = 1;
  for (uint32_t d = 0; d < formula->rank; d++) {
    *(d < row_rank ? &j->rows : &j->columns) *= (size_t)space_dim(j, d);
  }
  for (uint32_t k = 0; k < formula->source_count; k++) {
    find_rows(j, k, row_rank);
  }
  size_tiles(j);
}

size_t xgr_row_scratch_size(const xgr_invocation* step, const xgr_row_formula* formula) {
  job j;
  plan_job(step, formula, &j);
  return j.scratch_size * xgr_pool_thread_count(step->context->pool);
}

static void run_items(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  _Alignas(XGR_ALIGNMENT) char room[XGR_ROW_CACHED_ROOM];
  xgr_row_tile tile = {.sources = j->sources,
                       .target = {j->step->call.outputs[0], 0, (int64_t)j->columns},
                       .columns = j->columns,
                       .room = j->scratch_size > 0 ? (char*)j->step->scratch + thread * j->scratch_size : room,
                       .capacity = j->capacity};
  for (size_t item = begin; item < end; item += tile.rows) {
    tile.row = item;
    tile.rows = xgr_min_size(end - item, j->tile_rows);
    if (j->chunks > 1) {
      tile.row = item / j->chunks;
      tile.column = item % j->chunks * j->capacity;
      tile.columns = xgr_min_size(j->columns - tile.column, j->capacity);
    }
    if (!xgr_run_row_tile(&j->formula->program, &tile)) {
      atomic_store(j->divided_by_zero, true);
    }
  }
}

xgr_status xgr_run_row_formula(const xgr_invocation* step, const xgr_row_formula* formula, xgr_error* error) {
  atomic_bool divided_by_zero = false;
  job j;
  plan_job(step, formula, &j);
  j.divided_by_zero = &divided_by_zero;
  const size_t item_cost = xgr_divide_up(j.widest / j.chunks * formula->program.count, 3);
  xgr_parallel_for(step->context->pool, j.rows * j.chunks, item_cost, run_items, &j);
  return divided_by_zero ? xgr_fail(error, XGR_INVALID_ARGUMENT, "an integer is divided by zero") : XGR_OK;
}
