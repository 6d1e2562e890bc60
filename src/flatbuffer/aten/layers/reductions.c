/* Reductions, scans, orderings, and the other operators that work along dims. PyTorch lets a tensor of rank 0 stand for
 * one with a single dim of 1 in all of them. */
#include "flatbuffer/aten/operands.h"

/* Folds. */

/* How an overload gives its dims: not at all, or from argument 1 as one dim, as a list in which none means all, or as a
 * list in which only None does. */
enum { EVERY_DIM, ONE_DIM, LISTED_DIMS, EXACT_DIMS };

static xgr_ints reduced_axes(xgr_aten* call, int form, uint32_t rank) {
  xgr_ints axes = form == EVERY_DIM ? (xgr_ints){0}
                  : form == ONE_DIM ? (xgr_ints){1, {xgr_aten_int(call, 1)}}
                                    : xgr_aten_ints(call, 1);
  for (uint32_t i = 0; i < axes.count; i++) {
    axes.values[i] = xgr_aten_wrap_axis(call, axes.values[i], rank);
  }
  if (rank == 0 || (axes.count == 0 && (form != EXACT_DIMS || xgr_aten_is_none(call, 1)))) {
    for (axes.count = 0; axes.count < rank; axes.count++) {
      axes.values[axes.count] = axes.count;
    }
  }
  return axes;
}

static xgr_value_id emit_reduction(xgr_aten* call, const void* params, xgr_value_id x) {
  return xgr_emitted_is_complex(call->emitter, x) ? xgr_emit_complex_reduction(call->emitter, call->row->op, params, x)
                                                  : xgr_emit(call->emitter, call->row->op, params, x);
}

static xgr_value_id emit_fold(xgr_aten* call, xgr_value_id x) {
  const int form = call->row->variant;
  xgr_reduce_params params = {.axes = reduced_axes(call, form, xgr_emitted_rank(call->emitter, x))};
  params.keep_dims = form != EVERY_DIM && xgr_aten_bool(call, 2);
  return emit_reduction(call, &params, x);
}

/* PyTorch converts to the result's type first. */
static xgr_value_id converted_input(xgr_aten* call) {
  return xgr_aten_operand_as(call, 0, xgr_aten_result_dtype(call));
}

static void translate_fold(xgr_aten* call) { xgr_aten_return(call, emit_fold(call, converted_input(call))); }

static void translate_test(xgr_aten* call) { xgr_aten_return(call, emit_fold(call, xgr_aten_truths(call, 0))); }

/* Variances. */

/* `unbiased`, as a number, is the correction. */
static xgr_value_id emit_degrees_of_freedom(xgr_aten* call, xgr_value_id x, const xgr_ints* axes) {
  xgr_emitter* emitter = call->emitter;
  xgr_size count = xgr_size_of(1);
  for (uint32_t i = 0; i < axes->count; i++) {
    count = xgr_size_apply(emitter, &xgr_op_multiply, count, xgr_emit_dim(emitter, x, axes->values[i]));
  }
  const xgr_value_id correction =
      xgr_aten_is_none(call, 2) ? xgr_emit_int(emitter, XGR_INT64, 1) : xgr_aten_scalar(call, 2);
  const xgr_dtype dtype = xgr_emitted_dtype(emitter, x);
  const xgr_value_id left =
      xgr_emit_as(emitter, dtype, &xgr_op_subtract, NULL, xgr_emit_size(emitter, count), correction);
  return xgr_emit(emitter, &xgr_op_maximum, NULL, left, xgr_emit_real(emitter, dtype, 0));
}

static xgr_value_id emit_centred(xgr_emitter* emitter, xgr_value_id x, const xgr_ints* axes) {
  const xgr_value_id mean = xgr_emit(emitter, &xgr_op_mean, (&(xgr_reduce_params){*axes, true}), x);
  return xgr_emit(emitter, &xgr_op_subtract, NULL, x, mean);
}

/* The row's operator, if it has one, is applied to the variance. The variant says whether the mean is a result too. */
static void translate_variance(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id given = xgr_aten_tensor(call, 0);
  const bool is_complex = xgr_emitted_is_complex(emitter, given);
  const xgr_value_id reals = is_complex ? xgr_emit_to_pairs(emitter, given) : given;
  const xgr_value_id x = xgr_emit_convert(emitter, reals, xgr_aten_working_dtype(xgr_emitted_dtype(emitter, reals)));
  xgr_reduce_params params = {.axes = reduced_axes(call, LISTED_DIMS, xgr_emitted_rank(emitter, given))};
  params.keep_dims = xgr_aten_bool(call, 3);
  /* The second centring removes the rounding error of the first mean, which matters when that is far from 0. */
  const xgr_value_id centred = emit_centred(emitter, emit_centred(emitter, x, &params.axes), &params.axes);
  xgr_value_id total = xgr_emit(emitter, &xgr_op_sum, &params, xgr_emit(emitter, &xgr_op_square, NULL, centred));
  total = is_complex ? xgr_emit(emitter, &xgr_op_sum, (&(xgr_reduce_params){{1, {-1}}, false}), total) : total;
  const xgr_value_id variance =
      xgr_emit(emitter, &xgr_op_divide, NULL, total, emit_degrees_of_freedom(call, x, &params.axes));
  xgr_aten_set(call, 4, call->row->op != NULL ? xgr_emit(emitter, call->row->op, NULL, variance) : variance);
  if (call->row->variant != 0) {
    const xgr_value_id mean = xgr_emit(emitter, &xgr_op_mean, &params, x);
    xgr_aten_set(call, 5, is_complex ? xgr_emit_from_pairs(emitter, mean) : mean);
  }
}

/* Work along one dim. */

typedef struct lines {
  xgr_value_id x;
  xgr_axis_params along;
  bool drops_dim; /* From the results. */
} lines;

static lines lines_along(xgr_aten* call, xgr_value_id x, uint32_t dim_argument) {
  lines result = {.x = xgr_emit_with_a_dim(call->emitter, x), .drops_dim = xgr_emitted_rank(call->emitter, x) == 0};
  const int64_t dim = xgr_aten_int(call, dim_argument);
  result.along.axis = xgr_emit_axis(call->emitter, dim, xgr_emitted_rank(call->emitter, result.x));
  return result;
}

/* Of argument 0. `keepdim` follows the dim. */
static lines lines_to_reduce(xgr_aten* call, uint32_t dim_argument) {
  lines result = lines_along(call, xgr_aten_tensor(call, 0), dim_argument);
  result.drops_dim |= !xgr_aten_bool(call, dim_argument + 1);
  return result;
}

static void set_result(xgr_aten* call, uint32_t argument, const lines* over, xgr_value_id result) {
  xgr_aten_set(call, argument, over->drops_dim ? xgr_emit_squeeze(call->emitter, result, over->along.axis) : result);
}

/* The two outs come just before the list that is returned. */
static void set_values_and_indices(xgr_aten* call, const lines* over, xgr_value_id indices) {
  set_result(call, xgr_aten_last(call) - 2, over,
             xgr_emit(call->emitter, &xgr_op_gather, &over->along, over->x, indices));
  set_result(call, xgr_aten_last(call) - 1, over, indices);
}

static xgr_value_id emit_along(xgr_aten* call, const lines* over) {
  return emit_reduction(call, &over->along, over->x);
}

static void translate_scan(xgr_aten* call) {
  const lines over = lines_along(call, converted_input(call), 1);
  set_result(call, xgr_aten_last(call), &over, emit_along(call, &over));
}

static void translate_running_extreme(xgr_aten* call) {
  const lines over = lines_along(call, xgr_aten_tensor(call, 0), 1);
  set_values_and_indices(call, &over, emit_along(call, &over));
}

static void translate_extreme(xgr_aten* call) {
  const lines over = lines_to_reduce(call, 1);
  set_values_and_indices(call, &over, emit_along(call, &over));
}

static void translate_place_of_extreme(xgr_aten* call) {
  if (!xgr_aten_is_none(call, 1)) {
    const lines over = lines_to_reduce(call, 1);
    set_result(call, xgr_aten_last(call), &over, emit_along(call, &over));
    return;
  }
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  xgr_size_list ones = {.count = xgr_aten_bool(call, 2) ? xgr_emitted_rank(call->emitter, x) : 0};
  for (uint32_t i = 0; i < ones.count; i++) {
    ones.items[i] = xgr_size_of(1);
  }
  const lines over = {.x = xgr_emit_in_one_dim(call->emitter, x)};
  xgr_aten_return(call, xgr_emit_reshape(call->emitter, emit_along(call, &over), &ones));
}

static xgr_value_id emit_order(xgr_emitter* emitter, const lines* over, bool descending, xgr_size count) {
  return xgr_emit(emitter, descending ? &xgr_op_argsort_descending : &xgr_op_argsort, &over->along, over->x,
                  xgr_emit_size(emitter, count));
}

static void translate_topk(xgr_aten* call) {
  const lines over = lines_along(call, xgr_aten_tensor(call, 0), 2);
  const bool largest = xgr_aten_bool(call, 3);
  set_values_and_indices(call, &over, emit_order(call->emitter, &over, largest, xgr_aten_size(call, 1)));
}

/* The variant is the argument that holds the dim. */
static void translate_sort(xgr_aten* call) {
  const uint32_t dim_argument = (uint32_t)call->row->variant;
  const lines over = lines_along(call, xgr_aten_tensor(call, 0), dim_argument);
  const bool descending = xgr_aten_bool(call, dim_argument + 1);
  const xgr_size count = xgr_emit_dim(call->emitter, over.x, over.along.axis);
  set_values_and_indices(call, &over, emit_order(call->emitter, &over, descending, count));
}

/* The place of the k-th smallest, counted from 1. */
static xgr_value_id emit_place_by_rank(xgr_emitter* emitter, const lines* over, xgr_size k) {
  return xgr_emit_narrow(emitter, emit_order(emitter, over, false, k), over->along.axis, xgr_size_of(-1),
                         xgr_size_of(1));
}

static void translate_kth_value(xgr_aten* call) {
  const lines over = lines_to_reduce(call, 2);
  set_values_and_indices(call, &over, emit_place_by_rank(call->emitter, &over, xgr_aten_size(call, 1)));
}

static xgr_value_id emit_whole_order(xgr_emitter* emitter, const lines* over) {
  return emit_order(emitter, over, false, xgr_emit_dim(emitter, over->x, over->along.axis));
}

/* The last of the smallest of the commonest values. Once sorted, that is the first to be farthest from its like. */
static void translate_mode(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const lines over = lines_to_reduce(call, 1);
  const lines rows = {.x = xgr_emit_move_axis(emitter, over.x, over.along.axis, -1), .along = {-1}};
  const xgr_value_id order = emit_whole_order(emitter, &rows);
  const xgr_value_id sorted = xgr_emit(emitter, &xgr_op_gather, &rows.along, rows.x, order);
  const xgr_value_id firsts = xgr_emit(emitter, &xgr_op_bucketize, NULL, sorted, sorted);
  const xgr_value_id repeats = xgr_emit(emitter, &xgr_op_subtract, NULL, xgr_emit_places(emitter, sorted, -1), firsts);
  const xgr_value_id places =
      xgr_emit(emitter, &xgr_op_gather, &rows.along, order, xgr_emit(emitter, &xgr_op_argmax, &rows.along, repeats));
  set_values_and_indices(call, &over, xgr_emit_move_axis(emitter, places, -1, over.along.axis));
}

enum { KEEPS_NAN, SKIPS_NAN };

/* NaN sorts last, so the middle of the numbers is found by counting them. */
static xgr_value_id emit_place_of_median_of_numbers(xgr_emitter* emitter, const lines* over) {
  const xgr_value_id is_number = xgr_emit(emitter, &xgr_op_equal, NULL, over->x, over->x);
  const xgr_reduce_params line = {{1, {over->along.axis}}, true};
  const xgr_value_id count = xgr_emit(emitter, &xgr_op_sum, &line, xgr_emit_convert(emitter, is_number, XGR_INT64));
  const xgr_value_id middle =
      xgr_emit_with_number(emitter, &xgr_op_trunc_divide, xgr_emit_with_number(emitter, &xgr_op_subtract, count, 1), 2);
  return xgr_emit(emitter, &xgr_op_gather, &over->along, emit_whole_order(emitter, over), middle);
}

/* The lower of two middles, or the first NaN, which is what argmax finds if there is one. */
static xgr_value_id emit_place_of_median(xgr_aten* call, const lines* over) {
  xgr_emitter* emitter = call->emitter;
  if (call->row->variant == SKIPS_NAN) {
    return emit_place_of_median_of_numbers(emitter, over);
  }
  const xgr_size length = xgr_emit_dim(emitter, over->x, over->along.axis);
  const xgr_size rounded = xgr_size_apply(emitter, &xgr_op_add, length, xgr_size_of(1));
  const xgr_value_id middle =
      emit_place_by_rank(emitter, over, xgr_size_apply(emitter, &xgr_op_floor_divide, rounded, xgr_size_of(2)));
  const xgr_value_id top = xgr_emit(emitter, &xgr_op_argmax, &over->along, over->x);
  const xgr_value_id largest = xgr_emit(emitter, &xgr_op_gather, &over->along, over->x, top);
  return xgr_emit(emitter, &xgr_op_where, NULL, xgr_emit(emitter, &xgr_op_is_nan, NULL, largest), top, middle);
}

static void translate_median_along(xgr_aten* call) {
  const lines over = lines_to_reduce(call, 1);
  set_values_and_indices(call, &over, emit_place_of_median(call, &over));
}

/* The median of nothing is NaN, so an empty tensor is given one. */
static void translate_median(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  lines over = {.x = xgr_emit_in_one_dim(emitter, xgr_aten_tensor(call, 0)), .drops_dim = true};
  const xgr_size missing = xgr_size_apply(emitter, &xgr_op_equal, xgr_emit_dim(emitter, over.x, 0), xgr_size_of(0));
  if (!xgr_size_is(missing, 0)) {
    const xgr_value_id nan = xgr_emit_real(emitter, xgr_emitted_dtype(emitter, over.x), NAN);
    over.x = xgr_emit(emitter, &xgr_op_concat, &over.along, over.x,
                      xgr_emit_expand(emitter, nan, &(xgr_size_list){1, {missing}}));
  }
  set_result(call, xgr_aten_last(call), &over,
             xgr_emit(emitter, &xgr_op_gather, &over.along, over.x, emit_place_of_median(call, &over)));
}

static void translate_softmax(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const lines over = lines_along(call, converted_input(call), 1);
  const xgr_value_id rows =
      xgr_emit(emitter, call->row->op, NULL, xgr_emit_move_axis(emitter, over.x, over.along.axis, -1));
  set_result(call, xgr_aten_last(call), &over, xgr_emit_move_axis(emitter, rows, -1, over.along.axis));
}

const xgr_aten_operator xgr_aten_reductions_operators[] = {
    {"aten::_log_softmax.out", translate_softmax, &xgr_op_log_softmax, 0},
    {"aten::_softmax.out", translate_softmax, &xgr_op_softmax, 0},
    {"aten::all.all_out", translate_test, &xgr_op_all, EVERY_DIM},
    {"aten::all.dims_out", translate_test, &xgr_op_all, EXACT_DIMS},
    {"aten::all.out", translate_test, &xgr_op_all, ONE_DIM},
    {"aten::amax.out", translate_fold, &xgr_op_max, LISTED_DIMS},
    {"aten::amin.out", translate_fold, &xgr_op_min, LISTED_DIMS},
    {"aten::any.all_out", translate_test, &xgr_op_any, EVERY_DIM},
    {"aten::any.dims_out", translate_test, &xgr_op_any, EXACT_DIMS},
    {"aten::any.out", translate_test, &xgr_op_any, ONE_DIM},
    {"aten::argmax.out", translate_place_of_extreme, &xgr_op_argmax, 0},
    {"aten::argmin.out", translate_place_of_extreme, &xgr_op_argmin, 0},
    {"aten::cummax.out", translate_running_extreme, &xgr_op_running_argmax, 0},
    {"aten::cummin.out", translate_running_extreme, &xgr_op_running_argmin, 0},
    {"aten::cumprod.out", translate_scan, &xgr_op_running_product, 0},
    {"aten::cumsum.out", translate_scan, &xgr_op_running_sum, 0},
    {"aten::kthvalue.values", translate_kth_value, NULL, 0},
    {"aten::logcumsumexp.out", translate_scan, &xgr_op_running_log_sum_exp, 0},
    {"aten::max.dim_max", translate_extreme, &xgr_op_argmax, 0},
    {"aten::max.unary_out", translate_fold, &xgr_op_max, EVERY_DIM},
    {"aten::mean.dtype_out", translate_fold, &xgr_op_mean, EVERY_DIM},
    {"aten::mean.out", translate_fold, &xgr_op_mean, LISTED_DIMS},
    {"aten::median.dim_values", translate_median_along, NULL, KEEPS_NAN},
    {"aten::median.out", translate_median, NULL, KEEPS_NAN},
    {"aten::min.dim_min", translate_extreme, &xgr_op_argmin, 0},
    {"aten::min.unary_out", translate_fold, &xgr_op_min, EVERY_DIM},
    {"aten::mode.values", translate_mode, NULL, 0},
    {"aten::nanmedian.dim_values", translate_median_along, NULL, SKIPS_NAN},
    {"aten::nanmedian.out", translate_median, NULL, SKIPS_NAN},
    {"aten::prod.int_out", translate_fold, &xgr_op_product, ONE_DIM},
    {"aten::prod.out", translate_fold, &xgr_op_product, EVERY_DIM},
    {"aten::sort.values", translate_sort, NULL, 1},
    {"aten::sort.values_stable", translate_sort, NULL, 2},
    {"aten::std.correction_out", translate_variance, &xgr_op_sqrt, false},
    {"aten::std.out", translate_variance, &xgr_op_sqrt, false},
    {"aten::sum.IntList_out", translate_fold, &xgr_op_sum, LISTED_DIMS},
    {"aten::sum.out", translate_fold, &xgr_op_sum, EVERY_DIM},
    {"aten::topk.values", translate_topk, NULL, 0},
    {"aten::var.correction_out", translate_variance, NULL, false},
    {"aten::var.out", translate_variance, NULL, false},
    {"aten::var_mean.correction_out", translate_variance, NULL, true},
    {0},
};
