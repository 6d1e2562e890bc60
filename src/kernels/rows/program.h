/* The row program: a short list of typed instructions that is interpreted over a tile of rows at a time, so that all
 * that lies between its sources and its result stays in the first-level cache. It is the kernel of every elementwise
 * operator, of any run of them and of reductions along rows, the epilogue of a product, and the function of
 * attention's scores.
 *
 * Each instruction makes one register: rows of float32, float64 or int64. A register that is the same in every row has
 * only one, and one that is the same along each row has a width of 1, so what is broadcast is computed once. A load of
 * contiguous rows of the right type copies nothing, and the last instruction writes where the result goes. */
#ifndef XGR_KERNELS_ROWS_PROGRAM_H
#define XGR_KERNELS_ROWS_PROGRAM_H

#include "core/loop.h"
#include "core/numbers.h"
#include "kernels/arrays/quantize_rows.h"
#include "kernels/rows/transfers.h"

enum { XGR_ROW_MOST_INSTRUCTIONS = 250, XGR_ROW_MOST_SOURCES = 12, XGR_ROW_ABSENT = UINT8_MAX };

typedef enum xgr_row_opcode {
  XGR_ROW_LOAD,     /* Source `index`. */
  XGR_ROW_NUMBER,   /* `number`. */
  XGR_ROW_CHANNELS, /* The floats of `number`, one for each column. */
  XGR_ROW_CONVERT,  /* The operand, rounded to the type `through`. */
  XGR_ROW_MAP,      /* `function` of each number of the operands, which broadcast. */
  /* The rest need whole rows. */
  XGR_ROW_ALONG,  /* `function` of each row. An operand after the first may be XGR_ROW_ABSENT. */
  XGR_ROW_REDUCE, /* The same, with a result of width 1. */
  XGR_ROW_SLICE,  /* `width` columns from column `index`, `step` apart. */
  XGR_ROW_CONCAT  /* The operands side by side. */
} xgr_row_opcode;

typedef struct xgr_row_instruction {
  xgr_row_opcode opcode;
  xgr_dtype type; /* Of the register that it makes. */
  xgr_dtype through;
  uint8_t operand_count;
  uint8_t operands[XGR_ROW_ARITY]; /* Earlier instructions. */
  uint8_t slot;                    /* Set by xgr_row_program_make. */
  uint32_t index, width, step;
  xgr_row_function* function;
  double alpha, beta;
  union {
    float as_float;
    double as_double;
    int64_t as_int;
    const float* as_channels;
  } number;
} xgr_row_instruction;

static inline xgr_row_instruction xgr_row_clamp(xgr_row_function* clamp, xgr_dtype type, uint8_t operand, double min,
                                                double max) {
  return (xgr_row_instruction){.opcode = XGR_ROW_MAP,
                               .type = type,
                               .operand_count = 1,
                               .operands = {operand},
                               .function = clamp,
                               .alpha = min,
                               .beta = max};
}

/* The result is the last instruction's. */
typedef struct xgr_row_program {
  const xgr_row_instruction* instructions;
  size_t count;
  size_t slot_count;   /* Of registers that take room at once. */
  size_t element_size; /* Of the widest type. */
  bool needs_whole_rows;
  bool reads_channels;
  bool moves_columns; /* Then the result cannot go on top of a source. */
  const xgr_row_transfers* transfers;
  const xgr_quantize_rows_kernels* quantizer;
} xgr_row_program;

/* Shares out the slots. The program borrows the instructions. */
xgr_row_program xgr_row_program_make(xgr_row_instruction* instructions, size_t count, xgr_cpu_features cpu);

/* Column c of row r is element offset + r * stride + c * step of an array of any real type. */
typedef struct xgr_row_source {
  const xgr_array* array;
  int64_t offset, stride, step;
  size_t width;         /* Only for a program that needs whole rows. */
  const xgr_loop* rows; /* If the rows are not evenly spaced, this has their offsets in place of `stride`. */
} xgr_row_source;

/* The widest register of a program that needs whole rows. */
size_t xgr_row_program_width(const xgr_row_program* program, const xgr_row_source* sources);

/* Row r of the result starts at element offset + r * stride of `array`. That has a type that can be written, or else is
 * quantised per row, and then the program must have whole rows of float32. */
typedef struct xgr_row_target {
  const xgr_array* array;
  int64_t offset, stride;
} xgr_row_target;

typedef struct xgr_row_tile {
  const xgr_row_source* sources;
  xgr_row_target target;
  size_t row, rows, column, columns;
  void* room;      /* Aligned, of xgr_row_room_size. */
  size_t capacity; /* At least the rows times the widest register. */
} xgr_row_tile;

/* Room that suits a stack. The part of it that a program touches suits the first-level cache. */
enum { XGR_ROW_CACHED_ROOM = 56 * 1024 };

/* Narrower rows leave most of a vector idle, so they are made dense, and then taken as one long row. */
enum { XGR_NARROWEST_ROW = 8 };

static inline bool xgr_slice_is_copied(const xgr_row_instruction* slice) {
  return slice->step != 1 || slice->width < XGR_NARROWEST_ROW;
}

/* The room has the slots, and then a spare block for each operand. Slots are an odd number of lines apart, so that a
 * store to one is not taken for a store to another. */
enum {
  XGR_CACHE_LINE = 64,
  XGR_LARGEST_SPARE = 8 * 1024,
  XGR_CACHED_SLOTS = XGR_ROW_CACHED_ROOM - XGR_ROW_ARITY * XGR_LARGEST_SPARE
};

static inline size_t xgr_slot_size(const xgr_row_program* program, size_t capacity) {
  return (xgr_divide_up(capacity * program->element_size, XGR_CACHE_LINE) | 1U) * XGR_CACHE_LINE;
}

static inline size_t xgr_spare_size(const xgr_row_program* program, size_t capacity) {
  return xgr_min_size(xgr_slot_size(program, capacity), XGR_LARGEST_SPARE);
}

size_t xgr_row_room_size(const xgr_row_program* program, size_t capacity);

/* The largest capacity whose room is at most XGR_ROW_CACHED_ROOM. */
size_t xgr_row_cached_capacity(const xgr_row_program* program);

/* Whether a tile of one row needs no room at all, with a target of that type. */
bool xgr_row_program_is_direct(const xgr_row_program* program, const xgr_row_source* sources, xgr_dtype target);

/* False: an integer was divided by zero. */
bool xgr_run_row_tile(const xgr_row_program* program, const xgr_row_tile* tile);

/* Runs a program that needs no whole rows over any number of them, with room of its own. */
bool xgr_run_row_block(const xgr_row_program* program, const xgr_row_source* sources, xgr_row_target target,
                       size_t rows, size_t columns);

/* Replaces floats by what a program with that one source makes of them. NULL leaves them. `values` are those of
 * `first_column` on. */
void xgr_apply_row_program(const xgr_row_program* program, float* values, size_t rows, size_t stride,
                           size_t first_column, size_t columns);

#endif
