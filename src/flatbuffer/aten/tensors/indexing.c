/* The operators that read or write a tensor at indices, or under a mask. */
#include "core/numbers.h"
#include "flatbuffer/aten/operands.h"

static xgr_value_id emit_take(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_value_id indices) {
  return xgr_emit(emitter, &xgr_op_take, &(xgr_axis_params){axis}, x, indices);
}

static xgr_value_id emit_wrapped(xgr_emitter* emitter, xgr_value_id indices, xgr_size dim) {
  return xgr_emit(emitter, &xgr_op_wrap_indices, NULL, indices, xgr_emit_size(emitter, dim));
}

static xgr_value_id emit_reshape_like(xgr_emitter* emitter, xgr_value_id x, xgr_value_id like) {
  const xgr_size_list shape = xgr_emit_dims(emitter, like);
  return xgr_emit_reshape(emitter, x, &shape);
}

static xgr_value_id emit_with_type_of(xgr_emitter* emitter, xgr_value_id value, xgr_value_id like) {
  return xgr_emit_cast(emitter, value, xgr_emitted_dtype(emitter, like));
}

static void translate_embedding(xgr_aten* call) {
  const xgr_value_id table = xgr_aten_tensor(call, 0);
  const xgr_value_id indices = xgr_aten_tensor(call, 1);
  xgr_aten_return(call, xgr_emitted(call->emitter, table).quantization != NULL
                            ? xgr_emit(call->emitter, &xgr_op_quantized_embedding, NULL, table, indices)
                            : emit_take(call->emitter, table, 0, indices));
}

static void translate_index_select(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id source = xgr_emit_with_a_dim(emitter, x);
  const xgr_value_id indices = xgr_emit_in_one_dim(emitter, xgr_aten_tensor(call, 2));
  const xgr_value_id taken = emit_take(emitter, source, xgr_aten_int(call, 1), indices);
  xgr_aten_return(call, source == x ? taken : xgr_emit_squeeze(emitter, taken, 0));
}

static void translate_gather(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_emit_with_a_dim(emitter, xgr_aten_tensor(call, 0));
  const xgr_axis_params params = {xgr_aten_int(call, 1)};
  const xgr_value_id given = xgr_aten_tensor(call, 2);
  const xgr_value_id indices = xgr_emit_with_a_dim(emitter, given);
  const xgr_value_id gathered = xgr_emit(emitter, &xgr_op_gather, &params, x, indices);
  xgr_aten_return(call, indices == given ? gathered : xgr_emit_squeeze(emitter, gathered, 0));
}

/* The source may be larger than the indices, or one number. */
static xgr_value_id scattered_values(xgr_aten* call, xgr_value_id indices) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id values = xgr_aten_operand(call, 3);
  const uint32_t rank = (uint32_t)xgr_min_size(xgr_emitted_rank(emitter, values), xgr_emitted_rank(emitter, indices));
  for (uint32_t axis = 0; axis < rank; axis++) {
    values = xgr_emit_narrow(emitter, values, axis, xgr_size_of(0), xgr_emit_dim(emitter, indices, axis));
  }
  return values;
}

/* A put or a scatter, as far as it is the same whatever is written. */
typedef struct writing {
  const xgr_op* op;
  uint32_t axis;
  xgr_value_id indices;
} writing;

static xgr_value_id emit_replaced(xgr_emitter* emitter, const writing* where, xgr_value_id x, xgr_value_id values) {
  return xgr_emit(emitter, where->op, &(xgr_put_params){.axis = where->axis}, x, where->indices, values);
}

static xgr_value_id emit_accumulated(xgr_emitter* emitter, const writing* where, int64_t reduction, xgr_value_id x,
                                     xgr_value_id values) {
  const xgr_put_params params = {where->axis, true, reduction};
  if (!xgr_emitted_is_complex(emitter, x) || reduction != XGR_PUT_SUM) {
    return xgr_emit(emitter, where->op, &params, x, where->indices, values);
  }
  xgr_value_id indices = where->indices;
  if (where->op == &xgr_op_scatter) {
    indices = xgr_emit_unsqueeze(emitter, indices, -1);
    indices = xgr_emit(emitter, &xgr_op_concat, &(xgr_axis_params){-1}, indices, indices);
  }
  return xgr_emit_from_pairs(emitter, xgr_emit(emitter, where->op, &params, xgr_emit_to_pairs(emitter, x), indices,
                                               xgr_emit_to_pairs(emitter, values)));
}

enum { MEAN = XGR_PUT_MIN + 1 };

static int64_t named_reduction(xgr_aten* call, uint32_t argument) {
  static const struct {
    const char* name;
    int64_t reduction;
  } names[] = {{"sum", XGR_PUT_SUM},          {"add", XGR_PUT_SUM},  {"prod", XGR_PUT_PRODUCT},
               {"multiply", XGR_PUT_PRODUCT}, {"amax", XGR_PUT_MAX}, {"max", XGR_PUT_MAX},
               {"amin", XGR_PUT_MIN},         {"min", XGR_PUT_MIN},  {"mean", MEAN}};
  for (size_t i = 0; i < XGR_COUNT_OF(names); i++) {
    if (xgr_aten_string_is(call, argument, names[i].name)) {
      return names[i].reduction;
    }
  }
  (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin'");
  return XGR_PUT_SUM;
}

/* A mean of integers is rounded down. */
static xgr_value_id emit_mean(xgr_emitter* emitter, const writing* where, xgr_value_id totals, bool includes_self) {
  const xgr_value_id own = xgr_emit_expand_like(emitter, xgr_emit_int(emitter, XGR_INT64, includes_self), totals);
  const xgr_value_id counts = emit_accumulated(emitter, where, XGR_PUT_SUM, own, xgr_emit_int(emitter, XGR_INT64, 1));
  const bool is_float = xgr_dtype_is_float(xgr_emitted_dtype(emitter, totals));
  return xgr_emit(emitter, is_float ? &xgr_op_divide : &xgr_op_floor_divide, NULL, totals,
                  xgr_emit_clamp(emitter, counts, (xgr_range){1, INFINITY}));
}

/* What x has at a place that is written is left out by starting from 0 or 1, or from one of the values themselves. */
static xgr_value_id emit_reduced(xgr_emitter* emitter, const writing* where, int64_t reduction, bool includes_self,
                                 xgr_value_id x, xgr_value_id values) {
  x = xgr_emit_convert(emitter, x, xgr_aten_working_dtype(xgr_emitted_dtype(emitter, x)));
  values = emit_with_type_of(emitter, values, x);
  if (!includes_self) {
    const xgr_value_id neutral =
        emit_with_type_of(emitter, xgr_emit_int(emitter, XGR_INT64, reduction == XGR_PUT_PRODUCT), x);
    x = emit_replaced(emitter, where, x, reduction == XGR_PUT_MAX || reduction == XGR_PUT_MIN ? values : neutral);
  }
  x = emit_accumulated(emitter, where, reduction == MEAN ? XGR_PUT_SUM : reduction, x, values);
  return reduction == MEAN ? emit_mean(emitter, where, x, includes_self) : x;
}

/* What follows the values among the arguments: nothing, or a reduction by name, and perhaps include_self. */
enum { REPLACES, ADDS, REDUCES, MAY_LEAVE_OUT_SELF };

/* The row's operator is scatter, or for index_reduce, put. */
static void translate_scatter(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const int form = call->row->variant;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id target = xgr_emit_with_a_dim(emitter, x);
  const uint32_t axis = xgr_emit_axis(emitter, xgr_aten_int(call, 1), xgr_emitted_rank(emitter, target));
  const writing where = {call->row->op, axis, xgr_emit_with_a_dim(emitter, xgr_aten_tensor(call, 2))};
  const xgr_value_id values = emit_with_type_of(
      emitter, where.op == &xgr_op_put ? xgr_aten_tensor(call, 3) : scattered_values(call, where.indices), x);
  const int64_t reduction = form >= REDUCES ? named_reduction(call, 4) : XGR_PUT_SUM;
  const xgr_value_id result = form == REPLACES ? emit_replaced(emitter, &where, target, values)
                              : form == MAY_LEAVE_OUT_SELF
                                  ? emit_reduced(emitter, &where, reduction, xgr_aten_bool(call, 5), target, values)
                                  : emit_accumulated(emitter, &where, reduction, target, values);
  xgr_aten_return(call, target == x ? result : xgr_emit_squeeze(emitter, result, 0));
}

/* Advanced indexing. The indexed dims are brought together and merged, so that one tensor of indices serves. */

typedef struct selection {
  uint32_t indexed; /* Bit i: dim i has indices. */
  xgr_value_id indices;
  uint32_t axis;        /* Where the merged dim is. */
  xgr_axes_params back; /* Undoes the transposition, if there was one. */
  xgr_value_id grouped; /* The tensor with the indexed dims side by side. */
  xgr_value_id merged;
} selection;

static bool is_mask(const xgr_emitter* emitter, xgr_value_id value) {
  return value != XGR_NO_VALUE &&
         (xgr_emitted_dtype(emitter, value) == XGR_BOOL || xgr_emitted_dtype(emitter, value) == XGR_UINT8);
}

/* Fails, at load or in a run, unless the mask has the dims of x from `axis` on. */
static xgr_value_id emit_checked_mask(xgr_emitter* emitter, xgr_value_id mask, xgr_value_id x, uint32_t axis) {
  const xgr_shape given = xgr_emitted(emitter, mask).shape;
  const xgr_shape whole = xgr_emitted(emitter, x).shape;
  xgr_size_list wanted = {0};
  for (uint32_t d = 0; d < given.rank; d++) {
    if (!xgr_dims_may_match(given.dims[d], whole.dims[axis + d])) {
      return xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "a mask of shape %s does not match %s from dim %u on",
                              xgr_shape_text(&given).text, xgr_shape_text(&whole).text, axis);
    }
    xgr_size_list_add(emitter, &wanted, xgr_emit_dim(emitter, x, axis + d));
  }
  /* The expansion refuses every wrong dim but 1, and the way back refuses that. */
  return emit_reshape_like(emitter, xgr_emit_expand(emitter, mask, &wanted), mask);
}

/* The row-major places of the elements that are set. */
static xgr_value_id emit_places_of_mask(xgr_emitter* emitter, xgr_value_id mask) {
  return xgr_emit_squeeze(emitter, xgr_emit(emitter, &xgr_op_nonzero, NULL, xgr_emit_in_one_dim(emitter, mask)), 1);
}

/* Takes in the indices for `span` dims from `axis` on. If `user_wraps`, they are left as they are. */
static void add_indices(xgr_emitter* emitter, xgr_value_id x, xgr_value_id given, uint32_t axis, uint32_t span,
                        bool user_wraps, selection* chosen) {
  const xgr_size size = xgr_emit_dim_product(emitter, x, axis, axis + span);
  xgr_value_id indices = given;
  if (is_mask(emitter, given)) {
    indices = emit_places_of_mask(emitter, emit_checked_mask(emitter, given, x, axis));
  } else if (!user_wraps) {
    indices = emit_wrapped(emitter, given, size);
  }
  if (chosen->indices != XGR_NO_VALUE) {
    const xgr_value_id outer = xgr_emit(emitter, &xgr_op_multiply, NULL, chosen->indices, xgr_emit_size(emitter, size));
    indices = xgr_emit(emitter, &xgr_op_add, NULL, outer, indices);
  }
  chosen->indices = indices;
  for (uint32_t d = axis; d < axis + span && d < XGR_MAX_RANK; d++) {
    chosen->indexed |= 1U << d;
  }
}

static uint32_t count_indices(xgr_aten* call) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < xgr_aten_length(call, 1); i++) {
    count += xgr_aten_tensor_at(call, 1, i) != XGR_NO_VALUE;
  }
  return count;
}

static selection read_indices(xgr_aten* call, xgr_value_id x, bool user_wraps) {
  xgr_emitter* emitter = call->emitter;
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  const bool is_left_to_user = user_wraps && count_indices(call) == 1;
  selection chosen = {.indices = XGR_NO_VALUE};
  for (uint32_t i = 0, axis = 0; i < xgr_aten_length(call, 1); i++) {
    const xgr_value_id given = xgr_aten_tensor_at(call, 1, i);
    const uint32_t span = is_mask(emitter, given) ? xgr_emitted_rank(emitter, given) : 1;
    if (axis + span > rank) {
      (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "it has too many indices for a tensor of rank %u", rank);
    } else if (given != XGR_NO_VALUE) {
      chosen.axis = chosen.indices == XGR_NO_VALUE ? axis : chosen.axis;
      add_indices(emitter, x, given, axis, span, is_left_to_user, &chosen);
    }
    axis += span;
  }
  if (chosen.indices == XGR_NO_VALUE) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "it has no indices");
  }
  return chosen;
}

/* As in NumPy, indexed dims that are not neighbours go to the front. */
static void group_indexed_dims(xgr_emitter* emitter, xgr_value_id x, selection* chosen) {
  const uint32_t run = chosen->indexed >> chosen->axis;
  chosen->grouped = x;
  if ((run & (run + 1)) == 0) {
    return;
  }
  const uint32_t rank = xgr_emitted_rank(emitter, x);
  xgr_axes_params order = {{0}};
  for (uint32_t wanted = 2; wanted-- > 0;) {
    for (uint32_t d = 0; d < rank; d++) {
      if ((chosen->indexed >> d & 1U) == wanted) {
        chosen->back.axes.values[d] = order.axes.count;
        order.axes.values[order.axes.count++] = d;
      }
    }
  }
  chosen->back.axes.count = rank;
  chosen->axis = 0;
  chosen->grouped = xgr_emit(emitter, &xgr_op_transpose, &order, x);
}

static selection select_from(xgr_aten* call, xgr_value_id x, bool user_wraps) {
  xgr_emitter* emitter = call->emitter;
  selection chosen = read_indices(call, x, user_wraps);
  group_indexed_dims(emitter, x, &chosen);
  const uint32_t end = chosen.axis + (uint32_t)__builtin_popcount(chosen.indexed);
  chosen.merged = chosen.grouped;
  if (end != chosen.axis + 1) {
    xgr_size_list shape = {0};
    for (uint32_t d = 0; d < chosen.axis; d++) {
      xgr_size_list_add(emitter, &shape, xgr_emit_dim(emitter, chosen.grouped, d));
    }
    xgr_size_list_add(emitter, &shape, xgr_emit_dim_product(emitter, chosen.grouped, chosen.axis, end));
    for (uint32_t d = end; d < xgr_emitted_rank(emitter, x); d++) {
      xgr_size_list_add(emitter, &shape, xgr_emit_dim(emitter, chosen.grouped, d));
    }
    chosen.merged = xgr_emit_reshape(emitter, chosen.grouped, &shape);
  }
  return chosen;
}

static void translate_index(xgr_aten* call) {
  const selection chosen = select_from(call, xgr_aten_tensor(call, 0), false);
  xgr_aten_return(call, emit_take(call->emitter, chosen.merged, chosen.axis, chosen.indices));
}

/* x[mask] = number, with no size that depends on the mask's contents. */
static xgr_value_id emit_masked_fill(xgr_emitter* emitter, xgr_value_id x, xgr_value_id mask, xgr_value_id number) {
  mask = emit_checked_mask(emitter, mask, x, 0);
  for (uint32_t d = xgr_emitted_rank(emitter, mask); d < xgr_emitted_rank(emitter, x); d++) {
    mask = xgr_emit_unsqueeze(emitter, mask, -1);
  }
  return xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit_convert(emitter, mask, XGR_BOOL), number, x);
}

static xgr_value_id emit_index_put(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id values = emit_with_type_of(emitter, xgr_aten_tensor(call, 2), x);
  const bool accumulate = xgr_aten_bool(call, 3);
  const xgr_value_id only = xgr_aten_length(call, 1) == 1 ? xgr_aten_tensor_at(call, 1, 0) : XGR_NO_VALUE;
  if (is_mask(emitter, only) && xgr_emitted_rank(emitter, only) <= xgr_emitted_rank(emitter, x) && !accumulate &&
      xgr_emitted_rank(emitter, values) == 0 && xgr_dtype_is_real(xgr_emitted_dtype(emitter, x))) {
    return emit_masked_fill(emitter, x, only, values);
  }
  const selection chosen = select_from(call, x, true);
  const writing where = {&xgr_op_put, chosen.axis, chosen.indices};
  xgr_value_id result = accumulate ? emit_accumulated(emitter, &where, XGR_PUT_SUM, chosen.merged, values)
                                   : emit_replaced(emitter, &where, chosen.merged, values);
  if (chosen.merged != chosen.grouped) {
    result = emit_reshape_like(emitter, result, chosen.grouped);
  }
  return chosen.grouped == x ? result : xgr_emit(emitter, &xgr_op_transpose, &chosen.back, result);
}

/* The variant says whether it works in place. */
static void translate_index_put(xgr_aten* call) {
  const xgr_value_id result = emit_index_put(call);
  if (call->row->variant != 0) {
    xgr_aten_set(call, 0, result);
  }
  xgr_aten_return(call, result);
}

/* Slices. */

/* Where a slice starts or stops, by Python's rules. */
static xgr_size emit_slice_bound(xgr_emitter* emitter, xgr_size start, xgr_size dim) {
  const xgr_size is_negative = xgr_size_apply(emitter, &xgr_op_less, start, xgr_size_of(0));
  const xgr_size shift =
      xgr_size_is(is_negative, 0) ? is_negative : xgr_size_apply(emitter, &xgr_op_multiply, is_negative, dim);
  const xgr_size wrapped = xgr_size_apply(emitter, &xgr_op_add, start, shift);
  return xgr_size_apply(emitter, &xgr_op_minimum, xgr_size_apply(emitter, &xgr_op_maximum, wrapped, xgr_size_of(0)),
                        dim);
}

static void translate_slice_scatter(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id values = emit_with_type_of(emitter, xgr_aten_tensor(call, 1), x);
  const int64_t axis = xgr_aten_int(call, 2);
  const xgr_size start = xgr_aten_is_none(call, 3) ? xgr_size_of(0) : xgr_aten_size(call, 3);
  const xgr_size stop = xgr_aten_is_none(call, 4) ? xgr_size_of(INT64_MAX) : xgr_aten_size(call, 4);
  const int64_t step = xgr_aten_int(call, 5);
  if (step != 1) {
    const xgr_value_id places = xgr_emit_slice(emitter, xgr_emit_places(emitter, x, axis), 0, start, stop, step);
    xgr_aten_return(call, xgr_emit(emitter, &xgr_op_put, &(xgr_put_params){.axis = axis}, x, places, values));
    return;
  }
  xgr_size_list shape = xgr_emit_dims(emitter, x);
  xgr_size* length = &shape.items[xgr_emit_axis(emitter, axis, shape.count)];
  const xgr_size first = emit_slice_bound(emitter, start, *length);
  const xgr_size end = emit_slice_bound(emitter, stop, *length);
  *length =
      xgr_size_apply(emitter, &xgr_op_maximum, xgr_size_apply(emitter, &xgr_op_subtract, end, first), xgr_size_of(0));
  const xgr_value_id update = xgr_emit_expand(emitter, values, &shape);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_update_slice, &(xgr_axis_params){axis}, x, update,
                                 xgr_emit_size(emitter, first)));
}

static void translate_select_scatter(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id values = emit_with_type_of(emitter, xgr_aten_tensor(call, 1), x);
  const xgr_put_params params = {.axis = xgr_aten_int(call, 2)};
  xgr_aten_return(call,
                  xgr_emit(emitter, &xgr_op_put, &params, x, xgr_emit_size(emitter, xgr_aten_size(call, 3)), values));
}

/* Masks. */

/* Makes the first two arguments one shape. */
static void broadcast_with_mask(xgr_aten* call, xgr_value_id* out_x, xgr_value_id* out_mask) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_value_id everywhere = xgr_emit_expand_like(emitter, xgr_emit_int(emitter, XGR_BOOL, 1), x);
  *out_mask = xgr_emit(emitter, &xgr_op_logical_and, NULL, xgr_aten_tensor(call, 1), everywhere);
  *out_x = xgr_emit_expand_like(emitter, x, *out_mask);
}

static void translate_masked_select(xgr_aten* call) {
  xgr_value_id x = XGR_NO_VALUE;
  xgr_value_id mask = XGR_NO_VALUE;
  broadcast_with_mask(call, &x, &mask);
  const xgr_value_id places = emit_places_of_mask(call->emitter, mask);
  xgr_aten_return(call, emit_take(call->emitter, xgr_emit_in_one_dim(call->emitter, x), 0, places));
}

static void translate_masked_scatter(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id x = XGR_NO_VALUE;
  xgr_value_id mask = XGR_NO_VALUE;
  broadcast_with_mask(call, &x, &mask);
  const xgr_value_id places = emit_places_of_mask(emitter, mask);
  const xgr_value_id source = xgr_emit_in_one_dim(emitter, xgr_aten_tensor(call, 2));
  const xgr_value_id values = xgr_emit_narrow(emitter, source, 0, xgr_size_of(0), xgr_emit_dim(emitter, places, 0));
  const xgr_value_id result =
      xgr_emit(emitter, &xgr_op_put, &(xgr_put_params){0}, xgr_emit_in_one_dim(emitter, x), places, values);
  xgr_aten_return(call, emit_reshape_like(emitter, result, x));
}

static void translate_nonzero(xgr_aten* call) {
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_nonzero, NULL, xgr_aten_truths(call, 0)));
}

static void translate_repeat_interleave(xgr_aten* call) {
  xgr_value_id indices = xgr_emit(call->emitter, &xgr_op_repeat_indices, NULL, xgr_aten_tensor(call, 0));
  if (!xgr_aten_is_none(call, 1)) {
    indices = xgr_emit_reshape(call->emitter, indices, &(xgr_size_list){1, {xgr_aten_size(call, 1)}});
  }
  xgr_aten_return(call, indices);
}

static void translate_bucketize(xgr_aten* call) {
  const xgr_dtype dtype = xgr_aten_common_dtype(call, 0, 1);
  const xgr_value_id x = xgr_aten_operand_as(call, 0, dtype);
  const xgr_value_id boundaries = xgr_aten_operand_as(call, 1, dtype);
  const xgr_bucketize_params params = {xgr_aten_bool(call, 3)};
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_bucketize, &params, x, boundaries));
}

static void translate_search(xgr_aten* call) {
  enum { SEQUENCE, VALUES, RIGHT = 3, SIDE, SORTER };
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_aten_common_dtype(call, SEQUENCE, VALUES);
  const xgr_value_id sorter = xgr_aten_optional_tensor(call, SORTER);
  xgr_value_id sequence = xgr_aten_operand_as(call, SEQUENCE, dtype);
  if (sorter != XGR_NO_VALUE) {
    sequence = xgr_emit(emitter, &xgr_op_gather, &(xgr_axis_params){-1}, sequence, sorter);
  }
  const bool has_side = !xgr_aten_is_none(call, SIDE);
  const xgr_bucketize_params params = {xgr_aten_bool(call, RIGHT) ||
                                       (has_side && xgr_aten_string_is(call, SIDE, "right"))};
  if (has_side && !xgr_aten_string_is(call, SIDE, params.right ? "right" : "left")) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "side must be 'right', or unless right is set, 'left'");
  }
  xgr_aten_return(call,
                  xgr_emit(emitter, &xgr_op_bucketize, &params, xgr_aten_operand_as(call, VALUES, dtype), sequence));
}

const xgr_aten_operator xgr_aten_indexing_operators[] = {
    {"aten::bucketize.Scalar_out", translate_bucketize, NULL, 0},
    {"aten::bucketize.Tensor_out", translate_bucketize, NULL, 0},
    {"aten::embedding.out", translate_embedding, NULL, 0},
    {"aten::gather.out", translate_gather, NULL, 0},
    {"aten::index.Tensor_out", translate_index, NULL, 0},
    {"aten::index_put.out", translate_index_put, NULL, false},
    {"aten::index_put_", translate_index_put, NULL, true},
    {"aten::index_reduce.out", translate_scatter, &xgr_op_put, MAY_LEAVE_OUT_SELF},
    {"aten::index_select.out", translate_index_select, NULL, 0},
    {"aten::masked_scatter.out", translate_masked_scatter, NULL, 0},
    {"aten::masked_select.out", translate_masked_select, NULL, 0},
    {"aten::nonzero.out", translate_nonzero, NULL, 0},
    {"aten::repeat_interleave.Tensor_out", translate_repeat_interleave, NULL, 0},
    {"aten::scatter.reduce_out", translate_scatter, &xgr_op_scatter, REDUCES},
    {"aten::scatter.src_out", translate_scatter, &xgr_op_scatter, REPLACES},
    {"aten::scatter.value_out", translate_scatter, &xgr_op_scatter, REPLACES},
    {"aten::scatter.value_reduce_out", translate_scatter, &xgr_op_scatter, REDUCES},
    {"aten::scatter_add.out", translate_scatter, &xgr_op_scatter, ADDS},
    {"aten::scatter_reduce.two_out", translate_scatter, &xgr_op_scatter, MAY_LEAVE_OUT_SELF},
    {"aten::searchsorted.Scalar_out", translate_search, NULL, 0},
    {"aten::searchsorted.Tensor_out", translate_search, NULL, 0},
    {"aten::select_scatter.out", translate_select_scatter, NULL, 0},
    {"aten::slice_scatter.out", translate_slice_scatter, NULL, 0},
    {0},
};
