/* What is worked out of a row program before it runs: its slots, and the room that they take. */
#include "kernels/rows/program.h"

#include <assert.h>
#include <string.h>

#include "core/numbers.h"
#include "kernels/rows/registers.h"

/* A slice is its operand's memory, which therefore lives as long as the slice. */
static void find_last_readers(const xgr_row_instruction* instructions, size_t count, uint8_t* out_last) {
  memset(out_last, 0, count);
  for (size_t i = count; i-- > 0;) {
    const xgr_row_instruction* at = &instructions[i];
    out_last[i] = (uint8_t)xgr_max_size(out_last[i], i);
    for (size_t k = 0; k < at->operand_count; k++) {
      if (at->operands[k] != XGR_ROW_ABSENT) {
        assert(at->operands[k] < i);
        uint8_t* last = &out_last[at->operands[k]];
        *last = (uint8_t)xgr_max_size(*last, at->opcode == XGR_ROW_SLICE ? out_last[i] : i);
      }
    }
  }
}

xgr_row_program xgr_row_program_make(xgr_row_instruction* instructions, size_t count, xgr_cpu_features cpu) {
  assert(count > 0 && count <= XGR_ROW_MOST_INSTRUCTIONS);
  xgr_row_program program = {.instructions = instructions,
                             .count = count,
                             .transfers = xgr_row_transfers_for(cpu),
                             .quantizer = xgr_quantize_rows_kernels_for(cpu)};
  uint8_t last_readers[XGR_ROW_MOST_INSTRUCTIONS];
  uint8_t busy_until[XGR_ROW_MOST_INSTRUCTIONS];
  find_last_readers(instructions, count, last_readers);
  for (size_t i = 0; i < count; i++) {
    xgr_row_instruction* at = &instructions[i];
    program.element_size = xgr_max_size(program.element_size, xgr_register_size(at->type));
    program.needs_whole_rows |= at->opcode >= XGR_ROW_ALONG;
    program.moves_columns |= at->opcode >= XGR_ROW_SLICE;
    program.reads_channels |= at->opcode == XGR_ROW_CHANNELS;
    if (at->opcode != XGR_ROW_NUMBER && at->opcode != XGR_ROW_CHANNELS &&
        (at->opcode != XGR_ROW_SLICE || xgr_slice_is_copied(at))) {
      for (at->slot = 0; at->slot < program.slot_count && busy_until[at->slot] >= i;) {
        at->slot++;
      }
      program.slot_count += at->slot == program.slot_count;
      busy_until[at->slot] = last_readers[i];
    }
  }
  return program;
}

size_t xgr_row_program_width(const xgr_row_program* program, const xgr_row_source* sources) {
  size_t widths[XGR_ROW_MOST_INSTRUCTIONS];
  size_t widest = 1;
  for (size_t i = 0; i < program->count; i++) {
    const xgr_row_instruction* at = &program->instructions[i];
    widths[i] = at->opcode == XGR_ROW_LOAD ? sources[at->index].width : at->opcode == XGR_ROW_SLICE ? at->width : 0;
    for (size_t k = 0; k < at->operand_count && at->opcode != XGR_ROW_REDUCE && at->opcode != XGR_ROW_SLICE; k++) {
      const size_t width = at->operands[k] != XGR_ROW_ABSENT ? widths[at->operands[k]] : 0;
      widths[i] = at->opcode == XGR_ROW_CONCAT ? widths[i] + width : xgr_max_size(widths[i], width);
    }
    widths[i] = xgr_max_size(widths[i], 1);
    widest = xgr_max_size(widest, widths[i]);
  }
  return widest;
}

size_t xgr_row_room_size(const xgr_row_program* program, size_t capacity) {
  return program->slot_count * xgr_slot_size(program, capacity) + XGR_ROW_ARITY * xgr_spare_size(program, capacity);
}

size_t xgr_row_cached_capacity(const xgr_row_program* program) {
  const size_t lines =
      xgr_min_size(XGR_CACHED_SLOTS / xgr_max_size(program->slot_count, 1), XGR_LARGEST_SPARE) / XGR_CACHE_LINE;
  return ((lines - 1) | 1U) * XGR_CACHE_LINE / program->element_size;
}

bool xgr_row_program_is_direct(const xgr_row_program* program, const xgr_row_source* sources, xgr_dtype target) {
  const xgr_row_instruction* last = &program->instructions[program->count - 1];
  bool is_direct = last->type == target && (last->opcode == XGR_ROW_ALONG || last->opcode == XGR_ROW_REDUCE);
  for (const xgr_row_instruction* at = program->instructions; is_direct && at < last; at++) {
    is_direct = at->opcode == XGR_ROW_LOAD && sources[at->index].array->dtype == at->type &&
                (sources[at->index].step == 1 || sources[at->index].width == 1);
  }
  return is_direct;
}
