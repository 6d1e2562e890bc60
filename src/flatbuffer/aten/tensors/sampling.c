/* Random distributions. Each is a formula of uniform or normal numbers, worked out in float64. A generator is None. */
#include <float.h>
#include <inttypes.h>

#include "flatbuffer/aten/operands.h"
#include "operators/control/require.h"

#define PI 3.14159265358979323846

/* `shape` may be NULL, for that of argument 0. */
static xgr_value_id draw(xgr_aten* call, const xgr_size_list* shape, bool is_normal) {
  const xgr_size_list dims = shape != NULL ? *shape : xgr_aten_dims_of(call, 0);
  return xgr_aten_draw(call, &dims, XGR_FLOAT64, is_normal);
}

static void require(xgr_aten* call, bool holds, const char* name, double number) {
  if (!holds) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_ARGUMENT, "%s cannot be %g", name, number);
  }
}

static double positive_real(xgr_aten* call, uint32_t argument, const char* name) {
  const double number = xgr_aten_real(call, argument);
  require(call, number > 0, name, number);
  return number;
}

/* A tensor or a number, as float64. A run fails with the message unless all of it is from 0 to `most`. */
static xgr_value_id parameter(xgr_aten* call, uint32_t argument, double most, const char* message) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_operand_as(call, argument, XGR_FLOAT64);
  const xgr_value_id is_high_enough = xgr_emit_with_number(emitter, &xgr_op_greater_equal, x, 0);
  const xgr_value_id fits = xgr_emit(emitter, &xgr_op_logical_and, NULL, is_high_enough,
                                     xgr_emit_with_number(emitter, &xgr_op_less_equal, x, most));
  return xgr_emit_required(emitter, x, fits, message);
}

static xgr_value_id emit_affine(xgr_emitter* emitter, xgr_value_id x, double scale, double shift) {
  return xgr_emit_with_number(emitter, &xgr_op_add, xgr_emit_with_number(emitter, &xgr_op_multiply, x, scale), shift);
}

/* Continuous distributions. */

static xgr_value_id draw_exponential(xgr_aten* call, const xgr_size_list* shape, double rate) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id negated = xgr_emit(emitter, &xgr_op_negate, NULL, draw(call, shape, false));
  return xgr_emit_with_number(emitter, &xgr_op_divide, xgr_emit(emitter, &xgr_op_log1p, NULL, negated), -rate);
}

static void translate_exponential(xgr_aten* call) {
  xgr_aten_return(call, draw_exponential(call, NULL, positive_real(call, 1, "lambd")));
}

/* What rounds up to the end of the range goes to its start. */
static void translate_uniform(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const double from = xgr_aten_real(call, 1);
  const double to = xgr_aten_real(call, 2);
  require(call, to >= from && isfinite(to - from), "to - from", to - from);
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  const xgr_value_id x =
      xgr_emit_convert(emitter, emit_affine(emitter, draw(call, NULL, false), to - from, from), dtype);
  const xgr_value_id is_inside = xgr_emit_with_number(emitter, &xgr_op_less, x, to);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_where, NULL, is_inside, x, xgr_emit_real(emitter, dtype, from)));
}

/* What gives a normal distribution its shape. */
enum { OPERANDS, FIRST_ARGUMENT, LAST_LIST };

static void translate_normal(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const int form = call->row->variant;
  const xgr_value_id mean = xgr_aten_operand_as(call, form == FIRST_ARGUMENT ? 1 : 0, XGR_FLOAT64);
  const xgr_value_id spread =
      parameter(call, form == FIRST_ARGUMENT ? 2 : 1, INFINITY, "a standard deviation is negative or NaN");
  const xgr_size_list shape = form == OPERANDS ? xgr_emit_dims(emitter, xgr_emit_broadcast(emitter, mean, spread))
                              : form == FIRST_ARGUMENT ? xgr_aten_dims_of(call, 0)
                                                       : xgr_aten_sizes(call, 2);
  const xgr_value_id noise = xgr_emit(emitter, &xgr_op_multiply, NULL, draw(call, &shape, true), spread);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_add, NULL, noise, mean));
}

static void translate_log_normal(xgr_aten* call) {
  const double mean = xgr_aten_real(call, 1);
  const double spread = positive_real(call, 2, "std");
  const xgr_value_id normal = emit_affine(call->emitter, draw(call, NULL, true), spread, mean);
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_exp, NULL, normal));
}

static void translate_cauchy(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const double median = xgr_aten_real(call, 1);
  const double spread = positive_real(call, 2, "sigma");
  const xgr_value_id angle = emit_affine(emitter, draw(call, NULL, false), PI, -PI / 2);
  xgr_aten_return(call, emit_affine(emitter, xgr_emit(emitter, &xgr_op_tan, NULL, angle), spread, median));
}

static xgr_value_id draw_variates(xgr_aten* call, int64_t distribution, xgr_value_id first, xgr_value_id second) {
  const xgr_size_list shape = xgr_emit_dims(call->emitter, first);
  return xgr_emit(call->emitter, &xgr_op_variates, &(xgr_variate_params){distribution}, draw(call, &shape, false),
                  first, second);
}

/* The variant says whether each row is divided by its sum, which is Dirichlet's distribution. As in PyTorch, no result
 * is 0, and none of those is 1. */
static void translate_gamma(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const bool is_double = xgr_aten_result_dtype(call) == XGR_FLOAT64;
  const xgr_value_id concentration = parameter(call, 0, INFINITY, "a concentration is negative or NaN");
  xgr_value_id x = draw_variates(call, XGR_VARIATE_GAMMA, concentration, XGR_NO_VALUE);
  xgr_range range = {is_double ? DBL_MIN : FLT_MIN, INFINITY};
  if (call->row->variant != 0) {
    x = xgr_emit_clamp(emitter, x, (xgr_range){DBL_MIN, INFINITY});
    x = xgr_emit(emitter, &xgr_op_divide, NULL, x,
                 xgr_emit(emitter, &xgr_op_sum, (&(xgr_reduce_params){{1, {-1}}, true}), x));
    range.max = 1 - (is_double ? DBL_EPSILON : FLT_EPSILON) / 2;
  }
  xgr_aten_return(call, xgr_emit_clamp(emitter, x, range));
}

/* Discrete distributions. */

static const char BAD_PROBABILITY[] = "a probability is outside 0 to 1";

/* The variant is the argument that has the probabilities. */
static void translate_bernoulli(xgr_aten* call) {
  const xgr_value_id chance = parameter(call, (uint32_t)call->row->variant, 1, BAD_PROBABILITY);
  xgr_aten_return(call, xgr_emit(call->emitter, &xgr_op_less, NULL, draw(call, NULL, false), chance));
}

static void translate_geometric(xgr_aten* call) {
  const double chance = xgr_aten_real(call, 1);
  require(call, chance > 0 && chance < 1, "p", chance);
  const xgr_value_id failures =
      xgr_emit(call->emitter, &xgr_op_floor, NULL, draw_exponential(call, NULL, -log1p(-chance)));
  xgr_aten_return(call, xgr_emit_with_number(call->emitter, &xgr_op_add, failures, 1));
}

static void translate_poisson(xgr_aten* call) {
  const xgr_value_id rate = parameter(call, 0, INFINITY, "a rate is negative or NaN");
  xgr_aten_return(call, draw_variates(call, XGR_VARIATE_POISSON, rate, XGR_NO_VALUE));
}

static void translate_binomial(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id count = parameter(call, 0, INFINITY, "a count is negative or NaN");
  const xgr_value_id chance = parameter(call, 1, 1, BAD_PROBABILITY);
  const xgr_value_id counts = xgr_emit_broadcast(emitter, count, chance);
  xgr_aten_return(call,
                  draw_variates(call, XGR_VARIATE_BINOMIAL, counts, xgr_emit_expand_like(emitter, chance, counts)));
}

static xgr_value_id with_int(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x, int64_t number) {
  return xgr_emit(emitter, op, NULL, x, xgr_emit_int(emitter, XGR_INT64, number));
}

static xgr_value_id draw_32_bits(xgr_aten* call, const xgr_size_list* shape) {
  const xgr_value_id scaled = xgr_emit_with_number(call->emitter, &xgr_op_multiply, draw(call, shape, false), 0x1p32);
  return xgr_emit_convert(call->emitter, scaled, XGR_INT64);
}

/* From `low` to `last`. A range of over half of int64 is reached from outside it by flipping the top bit. */
static void return_integers(xgr_aten* call, const xgr_size_list* shape, int64_t low, int64_t last) {
  xgr_emitter* emitter = call->emitter;
  if (last < low) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "there is no integer from %" PRId64 " to %" PRId64, low,
                           last);
  }
  const xgr_value_id top = with_int(emitter, &xgr_op_shift_left, draw_32_bits(call, shape), 32);
  const xgr_value_id bits = xgr_emit(emitter, &xgr_op_bitwise_or, NULL, top, draw_32_bits(call, shape));
  const uint64_t span = (uint64_t)last - (uint64_t)low;
  if (span < INT64_MAX) {
    xgr_aten_return(call,
                    with_int(emitter, &xgr_op_add, with_int(emitter, &xgr_op_remainder, bits, (int64_t)span + 1), low));
    return;
  }
  const xgr_value_id is_low = with_int(emitter, &xgr_op_less, bits, low);
  const xgr_value_id is_outside =
      xgr_emit(emitter, &xgr_op_logical_or, NULL, is_low, with_int(emitter, &xgr_op_greater, bits, last));
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_where, NULL, is_outside,
                                 with_int(emitter, &xgr_op_bitwise_xor, bits, INT64_MIN), bits));
}

/* The integer before an argument, which ends a range. None takes all that the type holds without a gap. */
static int64_t last_before(xgr_aten* call, uint32_t argument) {
  const xgr_dtype dtype = xgr_aten_result_dtype(call);
  if (!xgr_aten_is_none(call, argument)) {
    const int64_t end = xgr_aten_int(call, argument);
    require(call, end != INT64_MIN, "the end of the range", (double)end);
    return end - (end != INT64_MIN);
  }
  const int digits = dtype == XGR_FLOAT64   ? DBL_MANT_DIG
                     : dtype == XGR_FLOAT32 ? FLT_MANT_DIG
                     : dtype == XGR_FLOAT16 ? 11
                                            : 8;
  return xgr_dtype_is_float(dtype) ? INT64_C(1) << digits : xgr_traits(dtype)->max;
}

/* In these two, the variant says whether the range has a start. */

static void translate_randint(xgr_aten* call) {
  const uint32_t end = (uint32_t)call->row->variant;
  const xgr_size_list shape = xgr_aten_sizes(call, end + 1);
  const int64_t low = end > 0 ? xgr_aten_int(call, 0) : 0;
  return_integers(call, &shape, low, last_before(call, end));
}

static void translate_randint_like(xgr_aten* call) {
  const int64_t low = call->row->variant != 0 ? xgr_aten_int(call, 1) : 0;
  return_integers(call, NULL, low, last_before(call, 1 + (uint32_t)call->row->variant));
}

static void translate_permutation(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_size count = xgr_aten_size(call, 0);
  const xgr_value_id keys = draw(call, &(xgr_size_list){1, {count}}, false);
  xgr_aten_return(call, xgr_emit(emitter, &xgr_op_argsort, &(xgr_axis_params){0}, keys, xgr_emit_size(emitter, count)));
}

/* With replacement, each sample is a search among the running totals. Without, the classes race: each arrives after an
 * exponential time with its weight as the rate, and the first ones win. */
static void translate_multinomial(xgr_aten* call) {
  static const xgr_axis_params along = {-1};
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id given = parameter(call, 0, DBL_MAX, "a probability is negative, infinite or NaN");
  const xgr_value_id is_possible = xgr_emit(emitter, &xgr_op_any, (&(xgr_reduce_params){{1, {-1}}, true}), given);
  const xgr_value_id weights = xgr_emit_required(emitter, given, is_possible, "a row of probabilities is all zeros");
  const xgr_size count = xgr_aten_size(call, 1);
  xgr_size_list shape = xgr_emit_dims(emitter, weights);
  if (!xgr_aten_bool(call, 2)) {
    const xgr_value_id speeds = xgr_emit(emitter, &xgr_op_divide, NULL, weights, draw_exponential(call, &shape, 1));
    xgr_aten_return(call, xgr_emit(emitter, &xgr_op_argsort_descending, &along, speeds, xgr_emit_size(emitter, count)));
    return;
  }
  shape.items[xgr_emit_axis(emitter, -1, shape.count)] = count;
  const xgr_value_id totals = xgr_emit(emitter, &xgr_op_running_sum, &along, weights);
  const xgr_value_id shares = xgr_emit(emitter, &xgr_op_divide, NULL, totals,
                                       xgr_emit_narrow(emitter, totals, -1, xgr_size_of(-1), xgr_size_of(1)));
  xgr_aten_return(
      call, xgr_emit(emitter, &xgr_op_bucketize, &(xgr_bucketize_params){true}, draw(call, &shape, false), shares));
}

const xgr_aten_operator xgr_aten_sampling_operators[] = {
    {"aten::_sample_dirichlet.out", translate_gamma, NULL, true},
    {"aten::_standard_gamma.out", translate_gamma, NULL, false},
    {"aten::bernoulli.Tensor_out", translate_bernoulli, NULL, 1},
    {"aten::bernoulli.float_out", translate_bernoulli, NULL, 1},
    {"aten::bernoulli.out", translate_bernoulli, NULL, 0},
    {"aten::binomial.out", translate_binomial, NULL, 0},
    {"aten::cauchy.out", translate_cauchy, NULL, 0},
    {"aten::exponential.out", translate_exponential, NULL, 0},
    {"aten::geometric.out", translate_geometric, NULL, 0},
    {"aten::log_normal.out", translate_log_normal, NULL, 0},
    {"aten::multinomial.out", translate_multinomial, NULL, 0},
    {"aten::normal.Tensor_Tensor_out", translate_normal, NULL, OPERANDS},
    {"aten::normal.Tensor_float_out", translate_normal, NULL, OPERANDS},
    {"aten::normal.float_Tensor_out", translate_normal, NULL, OPERANDS},
    {"aten::normal.float_float_out", translate_normal, NULL, LAST_LIST},
    {"aten::normal.out", translate_normal, NULL, FIRST_ARGUMENT},
    {"aten::poisson.out", translate_poisson, NULL, 0},
    {"aten::randint.low_out", translate_randint, NULL, true},
    {"aten::randint.out", translate_randint, NULL, false},
    {"aten::randint_like.low_dtype_out", translate_randint_like, NULL, true},
    {"aten::randint_like.out", translate_randint_like, NULL, false},
    {"aten::random.from_out", translate_randint_like, NULL, true},
    {"aten::random.out", translate_randint_like, NULL, false}, /* Its generator stands for an end of None. */
    {"aten::random.to_out", translate_randint_like, NULL, false},
    {"aten::randperm.out", translate_permutation, NULL, 0},
    {"aten::uniform.out", translate_uniform, NULL, 0},
    {0},
};
