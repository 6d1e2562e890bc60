/* The operators that join tensors, cut them into pieces, or put their pieces in another order. */
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"

enum { CAT, STACK };

/* torch.cat passes over tensors of shape [0], whatever the rank of the others. */
static bool is_passed_over(const xgr_shape* shape, uint32_t result_rank) {
  return shape->rank == 1 && result_rank != 1 && xgr_dims_may_match(shape->dims[0], 0);
}

static void translate_join(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_pte_tensor result = xgr_aten_declared(call, xgr_aten_last(call));
  const xgr_axis_params params = {xgr_aten_int(call, 1)};
  const uint32_t length = xgr_aten_length(call, 0);
  xgr_value_id* inputs = xgr_region_allocate(&call->scratch, (size_t)length + 1, sizeof *inputs);
  if (inputs == NULL) {
    (void)xgr_emit_failure(emitter, XGR_OUT_OF_MEMORY, "out of memory");
    return;
  }
  size_t count = 0;
  for (uint32_t i = 0; i < length && xgr_aten_is_ok(call); i++) {
    const xgr_value_id x = xgr_emit_cast(emitter, xgr_aten_tensor_at(call, 0, i), result.dtype);
    const xgr_shape shape = xgr_emitted(emitter, x).shape;
    if (call->row->variant == STACK) {
      inputs[count++] = xgr_emit_unsqueeze(emitter, x, params.axis);
    } else if (!is_passed_over(&shape, result.sizes.rank)) {
      inputs[count++] = x;
    }
  }
  const xgr_node_spec spec = {.op = &xgr_op_concat, .params = &params, .inputs = inputs, .input_count = count};
  xgr_aten_return(call, xgr_emit_node(emitter, &spec));
}

enum { EVENLY, BY_SIZES, SINGLY };

static xgr_size length_of_piece(xgr_aten* call, uint32_t index) {
  return call->row->variant == SINGLY     ? xgr_size_of(1)
         : call->row->variant == BY_SIZES ? xgr_aten_size_at(call, 1, index)
                                          : xgr_aten_size(call, 1);
}

/* All that is left from `start`. The reshape changes nothing, but refuses a run in which that is not `length` long. */
static xgr_value_id last_piece(xgr_aten* call, xgr_value_id x, uint32_t axis, xgr_size start, xgr_size length) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id rest = xgr_emit_tail(emitter, x, axis, start);
  xgr_size_list shape = xgr_emit_dims(emitter, x);
  shape.items[axis] = call->row->variant == EVENLY
                          ? xgr_size_apply(emitter, &xgr_op_minimum, length, xgr_emit_dim(emitter, rest, axis))
                          : length;
  return xgr_emit_reshape(emitter, rest, &shape);
}

static void translate_split(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const bool unbinds = call->row->variant == SINGLY;
  const uint32_t outs = unbinds ? 2 : 3;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const uint32_t axis = xgr_emit_axis(emitter, xgr_aten_int(call, outs - 1), xgr_emitted_rank(emitter, x));
  const uint32_t count = xgr_aten_length(call, outs);
  xgr_size start = xgr_size_of(0);
  for (uint32_t i = 0; i < count && xgr_aten_is_ok(call); i++) {
    const xgr_size length = length_of_piece(call, i);
    const xgr_value_id piece =
        i + 1 < count ? xgr_emit_narrow(emitter, x, axis, start, length) : last_piece(call, x, axis, start, length);
    xgr_aten_set_at(call, outs, i, unbinds ? xgr_emit_squeeze(emitter, piece, axis) : piece);
    start = xgr_size_apply(emitter, &xgr_op_add, start, length);
  }
}

static xgr_value_id roll_along(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size shift) {
  const xgr_size dim = xgr_emit_dim(emitter, x, axis);
  const xgr_size period = xgr_size_apply(emitter, &xgr_op_maximum, dim, xgr_size_of(1));
  const xgr_size cut =
      xgr_size_apply(emitter, &xgr_op_subtract, period, xgr_size_apply(emitter, &xgr_op_remainder, shift, period));
  const xgr_value_id head = xgr_emit_slice(emitter, x, axis, xgr_size_of(0), cut, 1);
  return xgr_emit(emitter, &xgr_op_concat, &(xgr_axis_params){axis}, xgr_emit_tail(emitter, x, axis, cut), head);
}

static void translate_roll(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size_list shifts = xgr_aten_sizes(call, 1);
  const xgr_ints axes = xgr_aten_ints(call, 2);
  if (shifts.count != (axes.count > 0 ? axes.count : 1)) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "it has %" PRIu32 " shifts for %" PRIu32 " dims", shifts.count,
                           axes.count);
    return;
  }
  if (axes.count == 0) {
    const xgr_size_list shape = xgr_emit_dims(emitter, x);
    x = xgr_emit_reshape(emitter, roll_along(emitter, xgr_emit_in_one_dim(emitter, x), 0, shifts.items[0]), &shape);
  }
  for (uint32_t i = 0; i < axes.count; i++) {
    x = roll_along(emitter, x, axes.values[i], shifts.items[i]);
  }
  xgr_aten_return(call, x);
}

/* Puts a dim before each that is repeated, expands those, and merges the pairs: at most one copy. */
static void translate_repeat(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size_list repeats = xgr_aten_sizes(call, 1);
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  if (repeats.count < rank) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "it has %" PRIu32 " repeats for %" PRIu32 " dims", repeats.count,
                           rank);
  }
  xgr_size_list spaced = {0};
  xgr_size_list expanded = {0};
  xgr_size_list merged = {.count = repeats.count};
  for (uint32_t i = 0; i < repeats.count; i++) {
    const xgr_size dim =
        repeats.count - i > rank ? xgr_size_of(1) : xgr_emit_dim(emitter, x, (int64_t)i - repeats.count);
    merged.items[i] = xgr_size_apply(emitter, &xgr_op_multiply, repeats.items[i], dim);
    const bool needs_pair = !xgr_size_is(repeats.items[i], 1) && !xgr_size_is(dim, 1);
    if (needs_pair) {
      xgr_size_list_add(emitter, &spaced, xgr_size_of(1));
      xgr_size_list_add(emitter, &expanded, repeats.items[i]);
    }
    xgr_size_list_add(emitter, &spaced, dim);
    xgr_size_list_add(emitter, &expanded, needs_pair ? dim : merged.items[i]);
  }
  const xgr_value_id tiles = xgr_emit_expand(emitter, xgr_emit_reshape(emitter, x, &spaced), &expanded);
  xgr_aten_return(call, xgr_emit_reshape(emitter, tiles, &merged));
}

enum { SHUFFLE, UNSHUFFLE };

/* Between [..., C, r, r, H, W] and [..., C, H, r, W, r]. */
static void translate_pixel_shuffle(xgr_aten* call) {
  enum { SPLIT_DIMS = 5 };
  static const uint8_t orders[][SPLIT_DIMS] = {[SHUFFLE] = {0, 3, 1, 4, 2}, [UNSHUFFLE] = {0, 2, 4, 1, 3}};
  xgr_emitter* emitter = call->emitter;
  const bool shuffles = call->row->variant == SHUFFLE;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size factor = xgr_size_of(xgr_aten_positive(call, 1, "factor"));
  const uint32_t first = xgr_emit_axis(emitter, -3, xgr_emitted_rank(emitter, x));
  const xgr_size_list given = xgr_emit_dims(emitter, x);
  if (!xgr_aten_is_ok(call)) {
    return;
  }
  xgr_size_list result = given;
  for (uint32_t i = 0; i < 3; i++) {
    result.items[first + i] =
        xgr_size_apply(emitter, (i == 0) == shuffles ? &xgr_op_floor_divide : &xgr_op_multiply, given.items[first + i],
                       i == 0 ? xgr_size_of(factor.number * factor.number) : factor);
  }
  const xgr_size* from = given.items + first;
  const xgr_size* to = result.items + first;
  const xgr_size parts[][SPLIT_DIMS] = {
      [SHUFFLE] = {to[0], factor, factor, from[1], from[2]}, [UNSHUFFLE] = {from[0], to[1], factor, to[2], factor}};
  xgr_size_list split = given;
  split.count = first;
  for (uint32_t i = 0; i < SPLIT_DIMS; i++) {
    xgr_size_list_add(emitter, &split, parts[call->row->variant][i]);
  }
  xgr_axes_params order = {{.count = split.count}};
  for (uint32_t i = 0; i < split.count; i++) {
    order.axes.values[i] = i < first ? i : first + orders[call->row->variant][i - first];
  }
  const xgr_value_id moved = xgr_emit(emitter, &xgr_op_transpose, &order, xgr_emit_reshape(emitter, x, &split));
  xgr_aten_return(call, xgr_emit_reshape(emitter, moved, &result));
}

/* From [C, H, W] to [tiles, C, size, size]. The first reshape refuses an image that is not whole tiles. */
static void translate_tile_crop(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size size = xgr_size_of(xgr_aten_positive(call, 1, "tile_size"));
  const xgr_size channels = xgr_emit_dim(emitter, x, 0);
  const xgr_size rows = xgr_size_apply(emitter, &xgr_op_floor_divide, xgr_emit_dim(emitter, x, 1), size);
  const xgr_size columns = xgr_size_apply(emitter, &xgr_op_floor_divide, xgr_emit_dim(emitter, x, 2), size);
  const xgr_value_id split = xgr_emit_reshape(emitter, x, &(xgr_size_list){5, {channels, rows, size, columns, size}});
  const xgr_value_id tiles = xgr_emit(emitter, &xgr_op_transpose, (&(xgr_axes_params){{5, {1, 3, 0, 2, 4}}}), split);
  const xgr_size count = xgr_size_apply(emitter, &xgr_op_multiply, rows, columns);
  xgr_aten_return(call, xgr_emit_reshape(emitter, tiles, &(xgr_size_list){4, {count, channels, size, size}}));
}

/* Keeps the elements where the row's operator holds between column and row + diagonal. */
static void translate_triangle(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_size diagonal = xgr_size_apply(emitter, &xgr_op_minimum, xgr_aten_size(call, 1), xgr_size_of(XGR_MAX_DIM));
  const xgr_value_id rows = xgr_emit_unsqueeze(emitter, xgr_emit_places(emitter, x, -2), 1);
  const xgr_value_id edge = xgr_emit(emitter, &xgr_op_add, NULL, rows, xgr_emit_size(emitter, diagonal));
  const xgr_value_id is_kept = xgr_emit(emitter, call->row->op, NULL, xgr_emit_places(emitter, x, -1), edge);
  const xgr_value_id zero = xgr_emit_cast(emitter, xgr_emit_int(emitter, XGR_INT64, 0), xgr_emitted_dtype(emitter, x));
  xgr_aten_return(call, xgr_emit_choice(emitter, is_kept, x, zero));
}

const xgr_aten_operator xgr_aten_pieces_operators[] = {
    {"aten::cat.out", translate_join, NULL, CAT},
    {"aten::stack.out", translate_join, NULL, STACK},
    {"aten::split_copy.Tensor_out", translate_split, NULL, EVENLY},
    {"aten::split_with_sizes_copy.out", translate_split, NULL, BY_SIZES},
    {"aten::unbind_copy.int_out", translate_split, NULL, SINGLY},
    {"aten::roll.out", translate_roll, NULL, 0},
    {"aten::repeat.out", translate_repeat, NULL, 0},
    {"aten::pixel_shuffle.out", translate_pixel_shuffle, NULL, SHUFFLE},
    {"aten::pixel_unshuffle.out", translate_pixel_shuffle, NULL, UNSHUFFLE},
    {"aten::tril.out", translate_triangle, &xgr_op_less_equal, 0},
    {"aten::triu.out", translate_triangle, &xgr_op_greater_equal, 0},
    {"preprocess::tile_crop.out", translate_tile_crop, NULL, 0},
    {0},
};
