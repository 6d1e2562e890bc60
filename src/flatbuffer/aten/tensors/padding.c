/* The operators that put a border around a tensor. A negative amount crops, after any border is added. */
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"

enum { CONSTANT, REFLECTION, REPLICATION };
enum { BEFORE, AFTER, SIDES };

typedef struct padding {
  xgr_size amounts[XGR_MAX_RANK][SIDES];
  xgr_value_id value; /* Of a constant border. */
} padding;

/* The list has a pair for each dim, from the last one back. */
static padding read_padding(xgr_aten* call, uint32_t rank) {
  const uint32_t length = xgr_aten_length(call, 1);
  if (length % SIDES != 0 || length / SIDES > rank) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "%" PRIu32 " amounts cannot pad %" PRIu32 " dims", length,
                           rank);
  }
  padding pad = {.value = call->row->variant == CONSTANT ? xgr_aten_operand_as(call, 2, xgr_aten_result_dtype(call))
                                                         : XGR_NO_VALUE};
  for (uint32_t i = 0; i < rank * SIDES; i++) {
    pad.amounts[rank - 1 - i / SIDES][i % SIDES] = i < length ? xgr_aten_size_at(call, 1, i) : xgr_size_of(0);
  }
  return pad;
}

static xgr_size added(xgr_emitter* emitter, xgr_size amount) {
  return xgr_size_apply(emitter, &xgr_op_maximum, amount, xgr_size_of(0));
}

static xgr_value_id border(xgr_aten* call, xgr_value_id x, const padding* pad, uint32_t axis, int side) {
  xgr_emitter* emitter = call->emitter;
  const xgr_size width = added(emitter, pad->amounts[axis][side]);
  if (call->row->variant == REFLECTION) {
    const xgr_size start =
        side == BEFORE ? xgr_size_of(1) : xgr_size_apply(emitter, &xgr_op_subtract, xgr_size_of(-1), width);
    return xgr_emit_reversed(emitter, xgr_emit_narrow(emitter, x, axis, start, width), axis);
  }
  xgr_size_list shape = xgr_emit_dims(emitter, x);
  shape.items[axis] = width;
  const xgr_value_id source =
      call->row->variant == CONSTANT
          ? pad->value
          : xgr_emit_narrow(emitter, x, axis, xgr_size_of(side == BEFORE ? 0 : -1), xgr_size_of(1));
  return xgr_emit_expand(emitter, source, &shape);
}

static bool may_add(xgr_size amount) { return !xgr_size_is_literal(amount) || amount.number > 0; }

static xgr_value_id join_borders(xgr_aten* call, xgr_value_id x, const padding* pad, uint32_t axis) {
  xgr_value_id inputs[1 + SIDES];
  size_t count = 0;
  if (may_add(pad->amounts[axis][BEFORE])) {
    inputs[count++] = border(call, x, pad, axis, BEFORE);
  }
  inputs[count++] = x;
  if (may_add(pad->amounts[axis][AFTER])) {
    inputs[count++] = border(call, x, pad, axis, AFTER);
  }
  const xgr_node_spec spec = {
      .op = &xgr_op_concat, .params = &(xgr_axis_params){axis}, .inputs = inputs, .input_count = count};
  return count == 1 ? x : xgr_emit_node(call->emitter, &spec);
}

static xgr_value_id crop(xgr_emitter* emitter, xgr_value_id x, uint32_t axis, const xgr_size* amounts) {
  const xgr_size zero = xgr_size_of(0);
  const xgr_size before = xgr_size_apply(emitter, &xgr_op_minimum, amounts[BEFORE], zero);
  const xgr_size after = xgr_size_apply(emitter, &xgr_op_minimum, amounts[AFTER], zero);
  if (xgr_size_is(before, 0) && xgr_size_is(after, 0)) {
    return x;
  }
  const xgr_size length = xgr_size_apply(emitter, &xgr_op_add, xgr_emit_dim(emitter, x, axis),
                                         xgr_size_apply(emitter, &xgr_op_add, before, after));
  return xgr_emit_narrow(emitter, x, axis, xgr_size_apply(emitter, &xgr_op_subtract, zero, before), length);
}

/* Whether one pad node can add all the borders. It takes one pass, and can be folded into a convolution. */
static bool fits_one_node(xgr_aten* call, const padding* pad, uint32_t rank, xgr_pad_params* out_params) {
  *out_params = (xgr_pad_params){.before.count = rank, .after.count = rank};
  bool adds = false;
  for (uint32_t i = 0; i < rank; i++) {
    const xgr_size* amounts = pad->amounts[i];
    if (!xgr_size_is_literal(amounts[BEFORE]) || !xgr_size_is_literal(amounts[AFTER])) {
      return false;
    }
    out_params->before.values[i] = added(call->emitter, amounts[BEFORE]).number;
    out_params->after.values[i] = added(call->emitter, amounts[AFTER]).number;
    adds = adds || may_add(amounts[BEFORE]) || may_add(amounts[AFTER]);
  }
  return adds && xgr_aten_exact_literal(call, pad->value, &out_params->value);
}

static void translate_pad(xgr_aten* call) {
  xgr_value_id x = xgr_aten_tensor(call, 0);
  const uint32_t rank = xgr_emitted_rank(call->emitter, x);
  const padding pad = read_padding(call, rank);
  xgr_pad_params params;
  const bool is_one_node = fits_one_node(call, &pad, rank, &params);
  x = is_one_node ? xgr_emit(call->emitter, &xgr_op_pad, &params, x) : x;
  for (uint32_t axis = rank; axis-- > 0;) {
    x = crop(call->emitter, is_one_node ? x : join_borders(call, x, &pad, axis), axis, pad.amounts[axis]);
  }
  xgr_aten_return(call, x);
}

const xgr_aten_operator xgr_aten_padding_operators[] = {
    {"aten::constant_pad_nd.out", translate_pad, NULL, CONSTANT},
    {"aten::reflection_pad1d.out", translate_pad, NULL, REFLECTION},
    {"aten::reflection_pad2d.out", translate_pad, NULL, REFLECTION},
    {"aten::reflection_pad3d.out", translate_pad, NULL, REFLECTION},
    {"aten::replication_pad1d.out", translate_pad, NULL, REPLICATION},
    {"aten::replication_pad2d.out", translate_pad, NULL, REPLICATION},
    {"aten::replication_pad3d.out", translate_pad, NULL, REPLICATION},
    {0},
};
