#include "planning/rewrite/affine_weights.h"

#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "core/storage/affine.h"
#include "planning/rewrite/evaluate.h"
#include "planning/rewrite/match.h"

/* Smaller groups save little, and no tuned kernel takes them. */
enum { GROUP_UNIT = 16 };

typedef struct formula {
  size_t outputs, depth, group;
  bool input_major;
  xgr_shape shape; /* That of the arithmetic, to which the operands broadcast. */
  xgr_value_id levels, operands[XGR_TABLE_COUNT];
  bool is_inverse[XGR_TABLE_COUNT]; /* It is divided by, or has the other sign. */
} formula;

static bool is_exact_step(const xgr_rewriter* rewriter, const xgr_node* node) {
  if (node->op != &xgr_op_convert) {
    return xgr_keeps_element_order(node->op);
  }
  const xgr_array* from = xgr_rewriter_array(rewriter, node->inputs[0]);
  const xgr_dtype to = xgr_rewriter_array(rewriter, node->outputs[0])->dtype;
  const bool is_byte = from->dtype == XGR_INT8 || from->dtype == XGR_UINT8;
  return from->quantization == NULL &&
         (to == XGR_FLOAT32 ? is_byte || xgr_dtype_is_half(from->dtype) : is_byte && xgr_dtype_is_half(to));
}

xgr_value_id xgr_strip_exact_steps(const xgr_rewriter* rewriter, xgr_value_id value) {
  xgr_node node;
  while (xgr_made_by(rewriter, value, NULL, &node) && is_exact_step(rewriter, &node)) {
    value = node.inputs[0];
  }
  return value;
}

/* Takes one operation with a smaller operand off the levels, if there is one. */
static void take_operand(const xgr_rewriter* rewriter, formula* f, int table, const xgr_op* op, const xgr_op* inverse) {
  xgr_node node;
  const xgr_array* result = xgr_rewriter_array(rewriter, f->levels);
  if ((!xgr_match(rewriter, f->levels, op, &node) && !xgr_match(rewriter, f->levels, inverse, &node)) ||
      !xgr_dtype_is_float(result->dtype) || !xgr_shapes_equal(&result->shape, &f->shape)) {
    return;
  }
  const bool commutes = node.op == &xgr_op_add || node.op == &xgr_op_multiply;
  const int64_t count = xgr_shape_count(&f->shape);
  const uint32_t side = commutes && xgr_array_count(xgr_rewriter_array(rewriter, node.inputs[0])) < count;
  if (xgr_array_count(xgr_rewriter_array(rewriter, node.inputs[side])) == count) {
    f->levels = xgr_strip_exact_steps(rewriter, node.inputs[side]);
    f->operands[table] = node.inputs[1 - side];
    f->is_inverse[table] = node.op == inverse;
  }
}

/* How many weights along the depth share all their operands. */
static size_t find_group(const xgr_rewriter* rewriter, const formula* f) {
  size_t run = 1;
  for (uint32_t back = 1 + f->input_major; back <= f->shape.rank; back++) {
    for (int t = 0; t < XGR_TABLE_COUNT; t++) {
      if (f->operands[t] != XGR_NO_VALUE &&
          xgr_shape_back(&xgr_rewriter_array(rewriter, f->operands[t])->shape, back) > 1) {
        return xgr_common_divisor(run, f->depth);
      }
    }
    run *= (size_t)xgr_shape_back(&f->shape, back);
  }
  return f->depth;
}

static bool find_formula(const xgr_rewriter* rewriter, xgr_value_id weight, formula* f) {
  f->levels = xgr_strip_exact_steps(rewriter, weight);
  f->shape = xgr_rewriter_array(rewriter, f->levels)->shape;
  f->operands[XGR_SCALES] = f->operands[XGR_ZEROS] = f->operands[XGR_OFFSETS] = XGR_NO_VALUE;
  take_operand(rewriter, f, XGR_OFFSETS, &xgr_op_add, &xgr_op_subtract);
  take_operand(rewriter, f, XGR_SCALES, &xgr_op_multiply, &xgr_op_divide);
  take_operand(rewriter, f, XGR_ZEROS, &xgr_op_subtract, &xgr_op_add);
  f->group = find_group(rewriter, f);
  const xgr_array* levels = xgr_rewriter_array(rewriter, f->levels);
  return (levels->dtype == XGR_INT8 || levels->dtype == XGR_UINT8) && levels->quantization == NULL &&
         (!f->input_major || xgr_shape_back(&f->shape, 1) == (int64_t)f->outputs) &&
         (f->group == f->depth || f->group % GROUP_UNIT == 0);
}

static size_t index_of(const formula* f, size_t output, size_t k) {
  return f->input_major ? k * f->outputs + output : output * f->depth + k;
}

static float operand_at(const formula* f, const xgr_array* operand, size_t index) {
  int64_t offset = 0;
  for (uint32_t back = 1; back <= operand->shape.rank; back++) {
    const size_t dim = (size_t)xgr_shape_back(&f->shape, back);
    offset += xgr_shape_back(&operand->shape, back) > 1
                  ? (int64_t)(index % dim) * operand->strides[operand->shape.rank - back]
                  : 0;
    index /= dim;
  }
  float value = 0;
  xgr_load_floats(operand, offset, 1, 1, &value);
  return value;
}

/* What is to be stored. A table is [outputs][groups], or NULL. */
typedef struct contents {
  xgr_temporary levels;
  float* tables[XGR_TABLE_COUNT];
} contents;

/* The kernels multiply the zero by the scale, which is the same only while all is finite. */
static bool compute_table(xgr_rewriter* rewriter, const formula* f, int table, float** out_entries) {
  const xgr_allocator allocator = xgr_graph_allocator(rewriter->emitter.graph);
  const size_t groups = f->depth / f->group;
  float* entries = *out_entries = xgr_allocate(allocator, f->outputs * groups, sizeof *entries);
  if (entries == NULL) {
    rewriter->emitter.status = xgr_out_of_memory(rewriter->emitter.error);
    return false;
  }
  xgr_temporary operand;
  bool is_sound = xgr_evaluate_expression(rewriter, f->operands[table], &operand);
  const bool is_uniform = xgr_array_count(&operand.array) == 1;
  for (size_t i = 0; is_sound && i < f->outputs * groups; i++) {
    if (is_uniform && i > 0) {
      entries[i] = entries[0];
      continue;
    }
    const float x = operand_at(f, &operand.array, index_of(f, i / groups, i % groups * f->group));
    entries[i] = !f->is_inverse[table] ? x : table == XGR_SCALES ? 1 / x : -x;
    is_sound = fabsf(entries[i]) < 0x1p60F;
  }
  xgr_block_discard(allocator, &operand.block);
  return is_sound;
}

static bool compute_contents(xgr_rewriter* rewriter, const formula* f, contents* c) {
  bool is_done = xgr_evaluate_expression(rewriter, f->levels, &c->levels);
  for (int t = 0; is_done && t < XGR_TABLE_COUNT; t++) {
    is_done = f->operands[t] == XGR_NO_VALUE || compute_table(rewriter, f, t, &c->tables[t]);
  }
  return is_done;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* With zeros past the last. */
static uint64_t eight_levels(const uint8_t* levels, size_t left) {
  uint64_t eight = 0;
  if (left >= sizeof eight) {
    memcpy(&eight, levels, sizeof eight);
  } else {
    memcpy(&eight, levels, left);
  }
  return eight;
}

static uint8_t any_of_bytes(uint64_t eight) {
  eight |= eight >> 32;
  eight |= eight >> 16;
  return (uint8_t)(eight | eight >> 8);
}

/* The fewest bits that hold the levels once `*out_shift` is added to them. */
static uint32_t count_bits(const xgr_array* levels, uint8_t* out_shift) {
  const size_t count = (size_t)xgr_array_count(levels);
  uint64_t lanes = 0;
  uint64_t changes = 0; /* Where a bit differs from the one below it: the highest is that of the sign. */
  for (size_t i = 0; i < count; i += sizeof lanes) {
    const uint64_t eight = eight_levels((const uint8_t*)levels->data + i, count - i);
    lanes |= eight;
    changes |= (eight ^ eight << 1) & ~EACH_BYTE;
  }
  const uint8_t any = any_of_bytes(lanes);
  const bool has_negatives = levels->dtype == XGR_INT8 && any > INT8_MAX;
  const uint32_t bits = 32 - (uint32_t)__builtin_clz((has_negatives ? any_of_bytes(changes) : any) | 2U);
  *out_shift = has_negatives ? (uint8_t)(1U << (bits - 1)) : 0;
  return bits;
}

static xgr_storage choose_storage(const formula* f, const contents* c, uint8_t* out_shift) {
  const size_t count = f->outputs * (f->depth / f->group);
  const uint32_t bits = count_bits(&c->levels.array, out_shift);
  const float* zeros = c->tables[XGR_ZEROS];
  bool has_one_zero = zeros != NULL;
  for (size_t i = 1; has_one_zero && i < count; i++) {
    has_one_zero = zeros[i] == zeros[0];
  }
  xgr_dtype entries[XGR_TABLE_COUNT];
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    const bool is_needed = c->tables[t] != NULL && !(t == XGR_ZEROS && has_one_zero);
    entries[t] = is_needed ? xgr_smallest_entry_type(c->tables[t], count) : XGR_DTYPE_NONE;
  }
  return xgr_affine_storage(f->depth, f->group, bits, (float)*out_shift + (has_one_zero ? zeros[0] : 0), entries);
}

static void write_row(const formula* f, const contents* c, const xgr_storage* storage, uint8_t shift, size_t output,
                      uint8_t* row) {
  const size_t groups = f->depth / f->group;
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    const xgr_dtype dtype = storage->form.entries[t];
    if (dtype != XGR_DTYPE_NONE) {
      xgr_write_entries(dtype, c->tables[t] + output * groups, groups, row + xgr_affine_offset(storage, f->depth, t),
                        xgr_dtype_size(dtype));
    }
  }
  uint8_t* stream = row + xgr_affine_offset(storage, f->depth, XGR_TABLE_COUNT);
  const size_t stride = index_of(f, 0, 1);
  uint8_t shifted[XGR_STRETCH] = {0};
  for (size_t k = 0; k < f->depth; k += XGR_STRETCH) {
    const uint8_t* levels = (const uint8_t*)c->levels.array.data + index_of(f, output, k);
    const size_t count = xgr_min_size(f->depth - k, XGR_STRETCH);
    if (stride == 1) {
      memcpy(shifted, levels, count);
    }
    for (size_t i = 0; stride > 1 && i < count; i++) {
      shifted[i] = levels[i * stride];
    }
    for (size_t i = 0; i < XGR_STRETCH; i++) {
      shifted[i] = (uint8_t)(shifted[i] + shift);
    }
    xgr_pack_levels(shifted, count, storage->form.bits, stream + k / 8 * storage->form.bits);
  }
}

static xgr_value_id emit_contents(xgr_emitter* emitter, const formula* f, const contents* c) {
  uint8_t shift = 0;
  const xgr_storage storage = choose_storage(f, c, &shift);
  xgr_array like = xgr_array_make(XGR_UINT8, &(xgr_shape){2, {(int64_t)f->outputs, (int64_t)f->depth}}, NULL);
  like.quantization = xgr_region_copy(&emitter->graph->region, &storage, sizeof storage);
  if (like.quantization == NULL) {
    return xgr_emit_failure(emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
  xgr_value_id stored = XGR_NO_VALUE;
  uint8_t* rows = xgr_emit_blank(emitter, &like, &stored);
  for (size_t output = 0; rows != NULL && output < f->outputs; output++) {
    write_row(f, c, &storage, shift, output, rows + output * xgr_stored_row_size(&like));
  }
  return stored;
}

xgr_value_id xgr_emit_affine_weight(xgr_rewriter* rewriter, xgr_value_id weight, size_t outputs, size_t depth,
                                    bool input_major) {
  formula f = {.outputs = outputs, .depth = depth, .input_major = input_major};
  if (!find_formula(rewriter, weight, &f)) {
    return XGR_NO_VALUE;
  }
  contents c = {0};
  const xgr_value_id stored =
      compute_contents(rewriter, &f, &c) ? emit_contents(&rewriter->emitter, &f, &c) : XGR_NO_VALUE;
  xgr_graph* graph = rewriter->emitter.graph;
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  /* Computed levels stood beside the operands of their last step. */
  graph->passing_size =
      xgr_max_size(graph->passing_size, c.levels.block.size > 0 ? 2 * c.levels.block.size : outputs * depth);
  xgr_block_discard(allocator, &c.levels.block);
  for (int t = 0; t < XGR_TABLE_COUNT; t++) {
    xgr_free(allocator, c.tables[t]);
  }
  xgr_report_expression(rewriter, weight);
  return stored;
}
