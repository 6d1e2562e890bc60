#include "operators/common/copy.h"

#include "core/loop.h"
#include "core/numbers.h"
#include "kernels/arrays/move.h"

enum { FROM, TO };

/* A tile of this many elements, and its image, stay in the first-level cache. */
enum { TILE_SIDE = 32, TILE_AREA = TILE_SIDE * TILE_SIDE };

typedef struct copy_job {
  xgr_loop loop;
  const char* from;
  char* to;
  int64_t element_size;
} copy_job;

static void copy_runs(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const copy_job* job = context;
  const int64_t size = job->element_size;
  for (xgr_cursor at = xgr_loop_start(&job->loop, begin, end); at.count > 0; xgr_loop_advance(&job->loop, &at)) {
    xgr_move_row((size_t)size, at.count, job->from + at.offsets[FROM] * size, xgr_loop_inner_stride(&job->loop, FROM),
                 job->to + at.offsets[TO] * size, xgr_loop_inner_stride(&job->loop, TO));
  }
}

/* The source is contiguous along the rows and the destination along the columns. The loop covers the other dims. */
typedef struct transpose_job {
  copy_job planes;
  size_t rows, columns;
  size_t tile_rows, tile_columns;
  int64_t from_stride, to_stride;
} transpose_job;

static void copy_tiles(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const transpose_job* job = context;
  const int64_t size = job->planes.element_size;
  const size_t across = xgr_divide_up(job->columns, job->tile_columns);
  const size_t per_plane = across * xgr_divide_up(job->rows, job->tile_rows);
  for (size_t tile = begin; tile < end; tile++) {
    const xgr_cursor plane = xgr_loop_start(&job->planes.loop, tile / per_plane, tile / per_plane + 1);
    const size_t row = tile % per_plane / across * job->tile_rows;
    const size_t column = tile % across * job->tile_columns;
    xgr_move_transposed(
        (size_t)size, xgr_min_size(job->tile_rows, job->rows - row),
        xgr_min_size(job->tile_columns, job->columns - column),
        job->planes.from + (plane.offsets[FROM] + (int64_t)column * job->from_stride + (int64_t)row) * size,
        job->from_stride, job->planes.to + (plane.offsets[TO] + (int64_t)row * job->to_stride + (int64_t)column) * size,
        job->to_stride);
  }
}

static void copy_transposed(pthreadpool_t pool, const copy_job* copy, uint32_t row_dim, uint32_t column_dim) {
  const xgr_loop* loop = &copy->loop;
  transpose_job job = {.planes = *copy,
                       .rows = (size_t)loop->dims[row_dim],
                       .columns = (size_t)loop->dims[column_dim],
                       .from_stride = loop->strides[FROM][column_dim],
                       .to_stride = loop->strides[TO][row_dim]};
  job.planes.loop.dims[row_dim] = job.planes.loop.dims[column_dim] = 1;
  job.tile_rows = TILE_AREA / xgr_min_size(job.columns, TILE_SIDE);
  job.tile_columns = TILE_AREA / xgr_min_size(job.rows, TILE_SIDE);
  const size_t planes = loop->count / job.rows / job.columns;
  const size_t tiles = planes * xgr_divide_up(job.rows, job.tile_rows) * xgr_divide_up(job.columns, job.tile_columns);
  xgr_parallel_for(pool, tiles, TILE_AREA, copy_tiles, &job);
}

/* The loop's rank if there is none. */
static uint32_t contiguous_dim(const xgr_loop* loop, uint32_t operand) {
  for (uint32_t d = loop->rank; d-- > 0;) {
    if (loop->strides[operand][d] == 1) {
      return d;
    }
  }
  return loop->rank;
}

/* Runs of a few bytes, such as a pixel shuffle moves, become elements. */
static void join_short_runs(copy_job* job) {
  xgr_loop* loop = &job->loop;
  const uint32_t last = loop->rank - 1;
  const int64_t run = loop->dims[last];
  const int64_t size = run * job->element_size;
  bool joins = loop->rank > 1 && loop->strides[FROM][last] == 1 && loop->strides[TO][last] == 1 &&
               (size == 8 || size == 12 || size == 16);
  for (uint32_t d = 0; joins && d < last; d++) {
    joins = loop->strides[FROM][d] % run == 0 && loop->strides[TO][d] % run == 0;
  }
  if (joins) {
    for (uint32_t d = 0; d < last; d++) {
      loop->strides[FROM][d] /= run;
      loop->strides[TO][d] /= run;
    }
    loop->rank--;
    loop->count /= (size_t)run;
    job->element_size = size;
  }
}

void xgr_copy(pthreadpool_t pool, const xgr_array* from, const xgr_array* to) {
  copy_job job = {.from = from->data, .to = to->data, .element_size = (int64_t)xgr_dtype_size(to->dtype)};
  xgr_loop_init(&job.loop, &to->shape, (const xgr_array*[]){from, to}, 2);
  join_short_runs(&job);
  const uint32_t row_dim = contiguous_dim(&job.loop, FROM);
  const uint32_t column_dim = contiguous_dim(&job.loop, TO);
  if (row_dim < job.loop.rank && column_dim < job.loop.rank && row_dim != column_dim &&
      job.loop.strides[FROM][column_dim] != 0) {
    copy_transposed(pool, &job, row_dim, column_dim);
  } else {
    xgr_parallel_for(pool, job.loop.count, 1, copy_runs, &job);
  }
}

xgr_array xgr_array_part(const xgr_array* array, uint32_t axis, int64_t start, int64_t length) {
  xgr_array part = *array;
  part.shape.dims[axis] = length;
  if (xgr_array_count(&part) > 0) {
    part.data = (char*)array->data + start * array->strides[axis] * (int64_t)xgr_dtype_size(array->dtype);
  }
  return part;
}

xgr_status xgr_keep_movable_type(const xgr_array* input, xgr_array* output, xgr_error* error) {
  if (input->dtype == XGR_UINT4 ||
      (input->quantization != NULL && input->quantization->kind != XGR_QUANTIZED_PER_TENSOR)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the elements of %s cannot be moved",
                    xgr_type_text(xgr_array_type(input)).text);
  }
  return xgr_require_type(output, xgr_array_type(input), error);
}
