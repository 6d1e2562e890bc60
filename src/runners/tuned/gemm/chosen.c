/* A table of floats or halves is read where it lies, so a matrix that is never chosen costs no memory. One of levels is
 * packed at load. A run sorts its rows by the matrix that they have chosen, so that each is read once for all of them.
 */
#include "runners/tuned/gemm/chosen.h"

#include <assert.h>
#include <string.h>

#include "kernels/gemm/gemm_narrow.h"
#include "kernels/gemm/gemm_unpacked.h"
#include "operators/common/indices.h"
#include "runners/tuned/gemm/product.h"

enum { BLOCK_ROWS = 16 * XGR_GEMM_ROWS };

/* The columns of one item of work. Those of an input-major table are a piece of each of its rows, and so are more. */
enum { STRIP = XGR_WIDENED_COLUMNS, INPUT_MAJOR_STRIP = 8 * STRIP };

typedef struct table {
  const xgr_array* array;
  bool input_major, is_packed;
  size_t matrices, columns, depth, strip;
  xgr_narrow_layout layout; /* These two if it is packed. */
  size_t matrix_size;
} table;

static table table_of(const xgr_call* call) {
  const xgr_array* array = call->inputs[XGR_WEIGHT];
  table t = {.array = array,
             .input_major = ((const xgr_chosen_params*)call->params)->input_major,
             .is_packed = xgr_array_storage(array) != NULL,
             .matrices = (size_t)array->shape.dims[0]};
  t.columns = (size_t)array->shape.dims[1 + t.input_major];
  t.depth = (size_t)array->shape.dims[2 - t.input_major];
  t.strip = t.input_major ? INPUT_MAJOR_STRIP : STRIP;
  if (t.is_packed) {
    t.layout = xgr_narrow_layout_of(array, t.depth);
    t.matrix_size = xgr_gemm_panel_count(t.columns) * t.layout.panel_size;
  }
  return t;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  const xgr_array* array = call->inputs[XGR_WEIGHT];
  if (call->inputs[0]->dtype != XGR_FLOAT32 || call->outputs[0]->dtype != XGR_FLOAT32) {
    return "the input or the output is not float32";
  }
  const bool input_major = ((const xgr_chosen_params*)call->params)->input_major;
  return array->is_constant && xgr_array_count(array) > 0 &&
                 (array->dtype == XGR_FLOAT32 || xgr_can_pack_narrow(array, input_major))
             ? NULL
             : "the table is not a constant of floats, or of levels in groups of 16";
}

static void pack(const xgr_call* call, const xgr_load_context* context, void* packed) {
  const table t = table_of(call);
  xgr_array matrix = *t.array;
  xgr_storage storage = *xgr_array_storage(t.array);
  matrix.quantization = &storage.quantization;
  matrix.shape.dims[0] = 1;
  for (size_t m = 0; m < t.matrices; m++) {
    uint8_t* panels = (uint8_t*)packed + m * t.matrix_size;
    matrix.data = (uint8_t*)t.array->data + m * xgr_array_size(&matrix);
    for (size_t column = 0; column < t.columns; column += XGR_GEMM_COLUMNS) {
      xgr_pack_narrow_panel(&t.layout, &matrix, false, column,
                            panels + column / XGR_GEMM_COLUMNS * t.layout.panel_size);
    }
    for (xgr_outer_table* outer = storage.outer; outer < storage.outer + XGR_TABLE_COUNT; outer++) {
      outer->bytes.data = outer->bytes.data != NULL ? outer->bytes.data + outer->bytes.size / t.matrices : NULL;
    }
    xgr_note_packed_rows(call, context, 1);
  }
}

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  const table t = table_of(call);
  if (!t.is_packed) {
    return XGR_OK;
  }
  result->packed_inputs = 1U << XGR_WEIGHT;
  return xgr_pack_weights(call, context, xgr_layout_name("matrices of panels of 16", 0), result->packed_inputs,
                          t.matrices * t.matrix_size, pack, &result->shared, error);
}

/* Sorted rows that have chosen one matrix. */
typedef struct block {
  size_t matrix, first, rows;
} block;

typedef struct job {
  const xgr_invocation* step;
  table table;
  size_t choice_count, rows_of_a_choice, row_count, strips;
  size_t thread_floats; /* A block's sums, and then widened weights. */
  float *threads, *rows;
  int64_t* choices;
  size_t* ends;    /* For each matrix: where its sorted rows end. */
  size_t* targets; /* For each sorted row: where its results start in the output. */
  block* blocks;
  size_t scratch_size;
} job;

static void* take_scratch(job* j, size_t count, size_t size) {
  void* room = j->step->scratch != NULL ? (char*)j->step->scratch + j->scratch_size : NULL;
  j->scratch_size += xgr_round_up(count * size, XGR_ALIGNMENT);
  return room;
}

static job plan_job(const xgr_invocation* step) {
  job j = {.step = step,
           .table = table_of(&step->call),
           .choice_count = (size_t)xgr_array_count(step->call.inputs[XGR_CHOICES]),
           .rows_of_a_choice = (size_t)xgr_shape_back(&step->call.inputs[0]->shape, 2)};
  j.row_count = j.choice_count * j.rows_of_a_choice;
  j.strips = xgr_divide_up(j.table.columns, j.table.strip);
  const bool has_few = j.row_count <= (j.table.is_packed ? (size_t)XGR_NARROW_FEW_ROWS : XGR_UNPACKED_FEW_ROWS);
  const size_t widened = j.table.is_packed ? (size_t)XGR_WIDENED_COLUMNS * XGR_WIDENED_DEPTH : XGR_UNPACKED_SCRATCH;
  j.thread_floats = j.table.strip * BLOCK_ROWS + (has_few ? 0 : widened);
  j.threads = take_scratch(&j, xgr_pool_thread_count(step->context->pool) * j.thread_floats, sizeof(float));
  j.rows = take_scratch(&j, j.row_count * j.table.depth, sizeof(float));
  j.choices = take_scratch(&j, j.choice_count, sizeof *j.choices);
  j.ends = take_scratch(&j, j.table.matrices, sizeof *j.ends);
  j.targets = take_scratch(&j, j.row_count, sizeof *j.targets);
  j.blocks = take_scratch(&j, j.table.matrices + j.row_count / BLOCK_ROWS, sizeof *j.blocks);
  return j;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_invocation unplaced = *step;
  unplaced.scratch = NULL;
  step->scratch_size = plan_job(&unplaced).scratch_size;
  return XGR_OK;
}

/* Leaves in `ends` where each matrix's rows start, and returns the count of blocks. */
static size_t list_blocks(const job* j) {
  memset(j->ends, 0, j->table.matrices * sizeof *j->ends);
  for (size_t c = 0; c < j->choice_count; c++) {
    j->ends[j->choices[c]] += j->rows_of_a_choice;
  }
  size_t count = 0;
  for (size_t matrix = 0, first = 0; matrix < j->table.matrices; matrix++) {
    const size_t end = first + j->ends[matrix];
    j->ends[matrix] = first;
    for (; first < end; first += j->blocks[count++].rows) {
      j->blocks[count] = (block){matrix, first, xgr_min_size(end - first, BLOCK_ROWS)};
    }
  }
  return count;
}

static void sort_rows(const job* j) {
  const size_t count = (size_t)((const xgr_chosen_params*)j->step->call.params)->count;
  for (size_t c = 0; c < j->choice_count; c++) {
    for (size_t row = c / count * j->rows_of_a_choice; row < (c / count + 1) * j->rows_of_a_choice; row++) {
      const size_t place = j->ends[j->choices[c]]++;
      j->targets[place] = (row * count + c % count) * j->table.columns;
      memcpy(j->rows + place * j->table.depth, xgr_floats_of(j->step->call.inputs[0]) + row * j->table.depth,
             j->table.depth * sizeof(float));
    }
  }
}

static void multiply_packed(const job* j, const block* b, size_t column, size_t columns, float* sums) {
  const table* t = &j->table;
  const uint8_t* matrix = (const uint8_t*)j->step->shared + b->matrix * t->matrix_size;
  const xgr_gemm_narrow product = {.layout = &t->layout,
                                   .rows = b->rows,
                                   .columns = columns,
                                   .a = j->rows + b->first * t->depth,
                                   .panels = matrix + column / XGR_GEMM_COLUMNS * t->layout.panel_size,
                                   .out = {.data = sums, .stride = t->strip}};
  xgr_multiply_narrow(j->step->context->cpu, &product,
                      b->rows > XGR_NARROW_FEW_ROWS ? sums + t->strip * BLOCK_ROWS : NULL);
}

static void multiply_in_place(const job* j, const block* b, size_t column, size_t columns, float* sums) {
  const table* t = &j->table;
  const size_t first = b->matrix * t->columns * t->depth + column * (t->input_major ? 1 : t->depth);
  const xgr_gemm_unpacked product = {.rows = b->rows,
                                     .columns = columns,
                                     .depth = t->depth,
                                     .a = j->rows + b->first * t->depth,
                                     .b = (const uint8_t*)t->array->data + first * xgr_dtype_size(t->array->dtype),
                                     .dtype = t->array->dtype,
                                     .input_major = t->input_major,
                                     .b_stride = t->input_major ? t->columns : t->depth,
                                     .out = sums,
                                     .out_stride = t->strip};
  const xgr_cpu_features cpu = j->step->context->cpu;
  if (b->rows > XGR_UNPACKED_FEW_ROWS) {
    xgr_gemm_unpacked_kernels_for(cpu)->multiply_many(&product, sums + t->strip * BLOCK_ROWS,
                                                      xgr_gemm_f32_kernels_for(cpu));
  } else {
    xgr_gemm_unpacked_kernels_for(cpu)->multiply_few(&product);
  }
}

static void multiply_strips(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  float* sums = j->threads + thread * j->thread_floats;
  for (size_t item = begin; item < end; item++) {
    const block* b = &j->blocks[item / j->strips];
    const size_t column = item % j->strips * j->table.strip;
    const size_t columns = xgr_min_size(j->table.columns - column, j->table.strip);
    (j->table.is_packed ? multiply_packed : multiply_in_place)(j, b, column, columns, sums);
    for (size_t row = 0; row < b->rows; row++) {
      memcpy((float*)j->step->call.outputs[0]->data + j->targets[b->first + row] + column, sums + row * j->table.strip,
             columns * sizeof *sums);
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  assert(step->scratch != NULL);
  const job j = plan_job(step);
  XGR_TRY(xgr_load_indices(step->call.inputs[XGR_CHOICES], (int64_t)j.table.matrices, false, j.choices, error));
  const size_t blocks = list_blocks(&j);
  sort_rows(&j);
  const size_t cost =
      (j.row_count / xgr_max_size(blocks, 1) + XGR_GEMM_ROWS) * j.table.depth * j.table.strip / XGR_GEMM_COLUMNS;
  xgr_parallel_for(step->context->pool, blocks * j.strips, cost, multiply_strips, &j);
  return XGR_OK;
}

const xgr_kernel xgr_chosen_f32_kernel = {
    .name = "chosen_f32", .declines = declines, .set_up = set_up, .reshape = reshape, .execute = execute};
