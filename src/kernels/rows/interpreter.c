/* Runs a row program over a tile. */
#include <string.h>

#include "kernels/arrays/move.h"
#include "kernels/rows/program.h"
#include "kernels/rows/registers.h"

typedef struct machine {
  const xgr_row_program* program;
  const xgr_row_tile* tile;
  size_t slot_size, spare_size;
  bool divided_by_zero;
  xgr_register registers[XGR_ROW_MOST_INSTRUCTIONS];
} machine;

static void* slot_of(const machine* m, const xgr_row_instruction* at) {
  return (char*)m->tile->room + at->slot * m->slot_size;
}

static void* spare_of(const machine* m, size_t index) {
  return (char*)m->tile->room + m->program->slot_count * m->slot_size + index * m->spare_size;
}

static bool fits_spare(const machine* m, size_t count, xgr_dtype type) {
  return count * xgr_register_size(type) <= m->spare_size;
}

static inline xgr_strided_rows target_rows(const xgr_row_tile* tile) {
  const xgr_row_target* target = &tile->target;
  const int64_t offset = target->offset + (int64_t)tile->row * target->stride + (int64_t)tile->column;
  return (xgr_strided_rows){target->array, offset, target->stride, 1, tile->rows, tile->columns};
}

/* The rows must have the register's type. */
static inline xgr_register in_place(const xgr_strided_rows* rows) {
  const xgr_dtype type = rows->array->dtype;
  char* data = (char*)rows->array->data + rows->offset * (int64_t)xgr_register_size(type);
  return (xgr_register){{data, rows->count > 1 ? rows->stride : 0, rows->width}, rows->count, type};
}

/* Where an instruction's result goes: in its slot, or straight into the target. */
static inline xgr_register result_of(const machine* m, const xgr_row_instruction* at, size_t count, size_t width) {
  const xgr_row_tile* tile = m->tile;
  if (at + 1 == m->program->instructions + m->program->count && at->type == tile->target.array->dtype &&
      count == tile->rows && width == tile->columns) {
    const xgr_strided_rows rows = target_rows(tile);
    return in_place(&rows);
  }
  return xgr_dense_register(at->type, slot_of(m, at), count, width);
}

static void read_run(const machine* m, const xgr_strided_rows* run, xgr_dtype type, void* to) {
  if (run->width > 0) {
    xgr_read_rows(m->program->transfers, run, type, to,
                  fits_spare(m, run->count * run->width, XGR_FLOAT32) ? spare_of(m, 0) : NULL);
  }
}

/* For rows that are not evenly spaced. `run` has all but the place and the count of each run. */
static xgr_register gather(const machine* m, const xgr_row_instruction* at, const xgr_loop* rows, xgr_cursor* cursor,
                           xgr_strided_rows run) {
  const int64_t start = run.offset;
  const size_t size = xgr_register_size(at->type);
  const bool is_dense =
      run.array->dtype == at->type && run.stride == (int64_t)run.width && (run.step == 1 || run.width == 1);
  char* to = slot_of(m, at);
  for (; cursor->count > 0; xgr_loop_advance(rows, cursor)) {
    run.offset = start + cursor->offsets[0];
    run.count = cursor->count;
    const size_t run_size = run.count * run.width * size;
    if (is_dense) {
      memcpy(to, (const char*)run.array->data + run.offset * (int64_t)size, run_size);
    } else {
      read_run(m, &run, at->type, to);
    }
    to += run_size;
  }
  return xgr_dense_register(at->type, slot_of(m, at), m->tile->rows, run.width);
}

static xgr_register load(const machine* m, const xgr_row_instruction* at) {
  const xgr_row_tile* tile = m->tile;
  const xgr_row_source* source = &tile->sources[at->index];
  const size_t width = m->program->needs_whole_rows ? source->width : source->step != 0 ? tile->columns : 1;
  xgr_strided_rows run = {source->array,  source->offset + (int64_t)tile->column * source->step,
                          source->stride, source->step,
                          tile->rows,     width};
  if (source->rows != NULL) {
    xgr_cursor cursor = xgr_loop_start(source->rows, tile->row, tile->row + tile->rows);
    run.stride = xgr_loop_inner_stride(source->rows, 0);
    if (cursor.count < tile->rows) {
      return gather(m, at, source->rows, &cursor, run);
    }
    run.offset += cursor.offsets[0];
  } else {
    run.offset += (int64_t)tile->row * source->stride;
  }
  run.count = run.stride != 0 ? run.count : 1;
  if (run.array->dtype == at->type && (run.step == 1 || width == 1)) {
    return in_place(&run);
  }
  const bool is_dense_there = tile->target.stride == (int64_t)tile->columns || tile->rows == 1;
  const xgr_register result = is_dense_there ? result_of(m, at, run.count, width)
                                             : xgr_dense_register(at->type, slot_of(m, at), run.count, width);
  read_run(m, &run, at->type, result.rows.data);
  return result;
}

/* Takes a few rows, or a part of one, through the narrow type and into the result. */
static void convert_part(const machine* m, const xgr_register* from, xgr_array* narrow, const xgr_register* to) {
  const xgr_strided_rows rows = {narrow, 0, (int64_t)from->rows.width, 1, from->count, from->rows.width};
  narrow->data = narrow->dtype == to->type ? to->rows.data : spare_of(m, 0);
  xgr_write_rows(m->program->transfers, from, &rows);
  if (narrow->dtype != to->type) {
    xgr_read_rows(m->program->transfers, &rows, to->type, to->rows.data, NULL);
  }
}

static xgr_register part_of(xgr_register whole, size_t row, size_t count, size_t column, size_t width) {
  whole.rows.data = (char*)whole.rows.data +
                    ((int64_t)row * whole.rows.stride + (int64_t)column) * (int64_t)xgr_register_size(whole.type);
  whole.rows.width = width;
  whole.count = count;
  return whole;
}

static xgr_register convert(const machine* m, const xgr_row_instruction* at) {
  const xgr_register from = m->registers[at->operands[0]];
  const size_t width = from.rows.width;
  const xgr_register to = xgr_dense_register(at->type, slot_of(m, at), from.count, width);
  const size_t most = m->spare_size / xgr_dtype_size(at->through);
  const size_t rows_at_once = xgr_max_size(most / xgr_max_size(width, 1), 1);
  xgr_array narrow = {.dtype = at->through};
  for (size_t row = 0; row < from.count; row += rows_at_once) {
    for (size_t column = 0; column < width; column += most) {
      const size_t count = xgr_min_size(from.count - row, rows_at_once);
      const xgr_register source = part_of(from, row, count, column, xgr_min_size(width - column, most));
      const xgr_register target = part_of(to, row, count, column, source.rows.width);
      convert_part(m, &source, &narrow, &target);
    }
  }
  return to;
}

static bool is_flat(const xgr_rows* rows, size_t width) {
  return rows->stride == 0 ? rows->width == 1 : rows->stride == (int64_t)width && rows->width == width;
}

/* Makes the rows of a call one long row, if they are dense, or if it pays to make them so. */
static void flatten(const machine* m, const xgr_row_instruction* at, xgr_row_arguments* args) {
  const size_t count = args->rows * args->columns;
  bool are_flat = true;
  for (size_t k = 0; k < at->operand_count; k++) {
    are_flat &= is_flat(&args->in[k], args->columns);
  }
  const xgr_dtype type = m->registers[at->operands[0]].type;
  if (!is_flat(&args->out, args->columns) ||
      !(are_flat || (args->columns < XGR_NARROWEST_ROW && fits_spare(m, count, type)))) {
    return;
  }
  for (size_t k = 0; k < at->operand_count; k++) {
    if (!is_flat(&args->in[k], args->columns)) {
      const xgr_register dense = xgr_dense_register(type, spare_of(m, k), args->rows, args->columns);
      xgr_copy_register(m->program->transfers, &m->registers[at->operands[k]], 1, &dense);
      args->in[k] = dense.rows;
    }
    args->in[k].width = args->in[k].stride != 0 ? count : 1;
  }
  args->rows = 1;
  args->columns = count;
}

/* The fields were written one by one a moment ago, and a wider load of them would have to wait for the stores. */
static inline void set_rows(volatile xgr_rows* rows, void* data, int64_t stride, size_t width) {
  rows->data = data;
  rows->stride = stride;
  rows->width = width;
}

/* This is most of what is interpreted, so it neither zeroes nor copies a struct. */
static void call(machine* m, const xgr_row_instruction* at, xgr_register* out) {
  xgr_row_arguments args;
  size_t rows = 1;
  size_t columns = 1;
  for (size_t k = 0; k < XGR_ROW_ARITY; k++) {
    args.in[k].data = NULL;
    if (k < at->operand_count && at->operands[k] != XGR_ROW_ABSENT) {
      const xgr_register* operand = &m->registers[at->operands[k]];
      set_rows(&args.in[k], operand->rows.data, operand->rows.stride, operand->rows.width);
      rows = xgr_max_size(rows, operand->count);
      columns = columns != 1 ? columns : operand->rows.width;
    }
  }
  *out = result_of(m, at, rows, at->opcode == XGR_ROW_REDUCE ? 1 : columns);
  set_rows(&args.out, out->rows.data, out->rows.stride, out->rows.width);
  args.rows = rows;
  args.columns = columns;
  args.alpha = at->alpha;
  args.beta = at->beta;
  if (at->opcode == XGR_ROW_MAP && rows > 1 && columns > 0) {
    flatten(m, at, &args);
  }
  m->divided_by_zero |= !at->function(&args);
}

static xgr_register slice(const machine* m, const xgr_row_instruction* at) {
  const xgr_register* whole = &m->registers[at->operands[0]];
  const xgr_register part = part_of(*whole, 0, whole->count, at->index, at->width);
  if (!xgr_slice_is_copied(at)) {
    return part;
  }
  const xgr_register result = result_of(m, at, part.count, at->width);
  xgr_copy_register(m->program->transfers, &part, at->step, &result);
  return result;
}

static bool is_column(const xgr_rows* rows) { return rows->width == 1 && rows->stride == 1; }

static xgr_register concat(const machine* m, const xgr_row_instruction* at) {
  size_t count = 1;
  size_t width = 0;
  for (size_t k = 0; k < at->operand_count; k++) {
    count = xgr_max_size(count, m->registers[at->operands[k]].count);
    width += m->registers[at->operands[k]].rows.width;
  }
  const xgr_register result = result_of(m, at, count, width);
  const xgr_rows* even = &m->registers[at->operands[0]].rows;
  const xgr_rows* odd = &m->registers[at->operands[at->operand_count - 1]].rows;
  if (at->type == XGR_FLOAT32 && at->operand_count == 2 && result.rows.stride == 2 && width == 2 && is_column(even) &&
      is_column(odd)) {
    m->program->transfers->interleave(count, even->data, odd->data, result.rows.data);
    return result;
  }
  for (size_t k = 0, column = 0; k < at->operand_count; k++) {
    const xgr_register* operand = &m->registers[at->operands[k]];
    const xgr_register part = part_of(result, 0, count, column, operand->rows.width);
    xgr_copy_register(m->program->transfers, operand, 1, &part);
    column += operand->rows.width;
  }
  return result;
}

static void execute(machine* m, const xgr_row_instruction* at, xgr_register* out) {
  switch (at->opcode) {
    case XGR_ROW_LOAD:
      *out = load(m, at);
      break;
    case XGR_ROW_NUMBER:
      *out = xgr_dense_register(at->type, (void*)&at->number, 1, 1);
      break;
    case XGR_ROW_CHANNELS:
      *out = xgr_dense_register(XGR_FLOAT32, (void*)(at->number.as_channels + m->tile->column), 1, m->tile->columns);
      break;
    case XGR_ROW_CONVERT:
      *out = convert(m, at);
      break;
    case XGR_ROW_SLICE:
      *out = slice(m, at);
      break;
    case XGR_ROW_CONCAT:
      *out = concat(m, at);
      break;
    default:
      call(m, at, out);
      break;
  }
}

static void quantize_rows(const machine* m, const xgr_register* result, const xgr_strided_rows* to) {
  xgr_row_quantization* chosen = xgr_array_row_quantizations(to->array) + m->tile->row;
  for (size_t row = 0; row < to->count; row++) {
    chosen[row] =
        m->program->quantizer->quantize_row(XGR_ROW_OF(float, result->rows, row), to->width,
                                            (int8_t*)to->array->data + to->offset + (int64_t)row * to->stride);
  }
}

/* A result that is the same along its rows is converted once, and then repeated as it is stored. */
static void repeat_first_column(const xgr_strided_rows* rows) {
  const size_t size = xgr_dtype_size(rows->array->dtype);
  for (size_t row = 0; row < rows->count; row++) {
    char* first = (char*)rows->array->data + (rows->offset + (int64_t)row * rows->stride) * (int64_t)size;
    xgr_move_row(size, rows->width - 1, first, 0, first + size, 1);
  }
}

static void store(const machine* m, const xgr_register* result) {
  const xgr_strided_rows rows = target_rows(m->tile);
  if (rows.array->dtype == result->type) {
    const xgr_register target = in_place(&rows);
    if (target.rows.data != result->rows.data) {
      xgr_copy_register(m->program->transfers, result, 1, &target);
    }
  } else if (xgr_array_is_quantized(rows.array, XGR_QUANTIZED_PER_ROW)) {
    quantize_rows(m, result, &rows);
  } else {
    xgr_strided_rows computed = rows;
    computed.width = result->rows.width;
    xgr_write_rows(m->program->transfers, result, &computed);
    if (computed.width < rows.width) {
      repeat_first_column(&rows);
    }
  }
}

bool xgr_run_row_tile(const xgr_row_program* program, const xgr_row_tile* tile) {
  machine m; /* Zeroing the registers would cost more than a small tile does. */
  m.program = program;
  m.tile = tile;
  m.slot_size = xgr_slot_size(program, tile->capacity);
  m.spare_size = xgr_spare_size(program, tile->capacity);
  m.divided_by_zero = false;
  for (size_t i = 0; i < program->count; i++) {
    execute(&m, &program->instructions[i], &m.registers[i]);
  }
  store(&m, &m.registers[program->count - 1]);
  return !m.divided_by_zero;
}

static bool run_columns(const xgr_row_program* program, const xgr_row_source* sources, xgr_row_target target,
                        size_t rows, size_t first, size_t columns) {
  _Alignas(XGR_CACHE_LINE) char room[XGR_ROW_CACHED_ROOM];
  xgr_row_tile tile = {
      .sources = sources, .target = target, .room = room, .capacity = xgr_row_cached_capacity(program)};
  const size_t most_rows = rows * columns <= tile.capacity ? rows : xgr_max_size(tile.capacity / columns, 1);
  bool is_right = true;
  for (; tile.row < rows; tile.row += tile.rows) {
    tile.rows = xgr_min_size(rows - tile.row, most_rows);
    for (tile.column = first; tile.column < first + columns; tile.column += tile.columns) {
      tile.columns = xgr_min_size(first + columns - tile.column, tile.capacity);
      is_right &= xgr_run_row_tile(program, &tile);
    }
  }
  return is_right;
}

bool xgr_run_row_block(const xgr_row_program* program, const xgr_row_source* sources, xgr_row_target target,
                       size_t rows, size_t columns) {
  return run_columns(program, sources, target, rows, 0, columns);
}

void xgr_apply_row_program(const xgr_row_program* program, float* values, size_t rows, size_t stride,
                           size_t first_column, size_t columns) {
  if (program == NULL) {
    return;
  }
  const xgr_row_instruction* code = program->instructions;
  const xgr_row_instruction* last = &code[program->count - 1];
  const xgr_rows all = {values, (int64_t)stride, columns};
  if (program->count == 2 && last->opcode == XGR_ROW_MAP && last->operand_count == 1) {
    last->function(&(xgr_row_arguments){rows, columns, {all}, all, last->alpha, last->beta});
  } else if (program->count == 3 && last->operand_count == 2 && code[1].opcode == XGR_ROW_CHANNELS) {
    const xgr_rows channels = {(void*)(code[1].number.as_channels + first_column), 0, columns};
    last->function(&(xgr_row_arguments){rows, columns, {all, channels}, all, last->alpha, last->beta});
  } else {
    const xgr_array array = {.dtype = XGR_FLOAT32, .data = values};
    const int64_t origin = -(int64_t)first_column;
    (void)run_columns(program, &(xgr_row_source){.array = &array, .offset = origin, .stride = all.stride, .step = 1},
                      (xgr_row_target){&array, origin, all.stride}, rows, first_column, columns);
  }
}
