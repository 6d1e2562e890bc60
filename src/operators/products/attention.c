/* attention: softmax(scale * q k' + mask) v, one query row at a time. */
#include "operators/products/attention.h"

#include <inttypes.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/common/widen.h"

enum { RANK = 4 };

static bool operands_fit(const xgr_shape* q, const xgr_shape* k, const xgr_shape* v) {
  bool fit = q->rank == RANK && k->rank == RANK && v->rank == RANK && xgr_dims_may_match(q->dims[0], k->dims[0]) &&
             xgr_dims_may_match(q->dims[3], k->dims[3]) && xgr_heads_make_groups(q->dims[1], k->dims[1]);
  for (uint32_t i = 0; fit && i < 3; i++) {
    fit = xgr_dims_may_match(k->dims[i], v->dims[i]);
  }
  return fit;
}

static xgr_status check_mask(const xgr_shape* mask, const xgr_shape* scores, xgr_error* error) {
  bool fits = mask->rank <= RANK;
  for (uint32_t back = 1; fits && back <= mask->rank; back++) {
    const int64_t dim = xgr_shape_back(mask, back);
    fits = dim == 1 || xgr_dims_may_match(dim, xgr_shape_back(scores, back));
  }
  return fits ? XGR_OK
              : xgr_fail(error, XGR_INVALID_ARGUMENT, "the mask %s does not broadcast to the scores %s",
                         xgr_shape_text(mask).text, xgr_shape_text(scores).text);
}

static xgr_status check_scales(const xgr_call* call, uint32_t operand, xgr_error* error) {
  const xgr_array* scales = xgr_call_input(call, xgr_scales_input(operand));
  const xgr_array* zeros = xgr_call_input(call, xgr_scales_input(operand) + 1);
  xgr_shape rows = call->inputs[operand]->shape;
  rows.dims[3] = 1;
  const bool fit = scales != NULL && zeros != NULL
                       ? xgr_shapes_may_match(&scales->shape, &rows) && xgr_shapes_may_match(&zeros->shape, &rows)
                       : scales == zeros;
  return fit ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "the %s need both scales and zero points of shape %s, or neither",
                        operand == XGR_ATTENTION_KEY ? "keys" : "values", xgr_shape_text(&rows).text);
}

static xgr_status infer_attention(const xgr_call* call, xgr_error* error) {
  const xgr_shape* q = &call->inputs[XGR_ATTENTION_QUERY]->shape;
  const xgr_shape* k = &call->inputs[XGR_ATTENTION_KEY]->shape;
  const xgr_shape* v = &call->inputs[XGR_ATTENTION_VALUE]->shape;
  const xgr_array* mask = xgr_call_input(call, XGR_ATTENTION_MASK);
  const xgr_array* start = xgr_call_input(call, XGR_ATTENTION_START);
  if (!operands_fit(q, k, v)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "%s, %s and %s are not [B, H, S, D], [B, G, T, D] and [B, G, T, E], with H a multiple of G",
                    xgr_shape_text(q).text, xgr_shape_text(k).text, xgr_shape_text(v).text);
  }
  XGR_TRY(check_scales(call, XGR_ATTENTION_KEY, error));
  XGR_TRY(check_scales(call, XGR_ATTENTION_VALUE, error));
  if (mask != NULL) {
    XGR_TRY(check_mask(&mask->shape, &(xgr_shape){RANK, {q->dims[0], q->dims[1], q->dims[2], k->dims[2]}}, error));
  }
  if (start != NULL && (!xgr_dtype_is_integer(start->dtype) || !xgr_dims_may_match(xgr_array_count(start), 1))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the start must be one integer, not %s%s",
                    xgr_dtype_name(start->dtype), xgr_shape_text(&start->shape).text);
  }
  call->outputs[0]->shape = (xgr_shape){RANK, {q->dims[0], q->dims[2], q->dims[1], v->dims[3]}};
  return xgr_infer_real_result(call, error);
}

static xgr_array broadcast_mask(const xgr_array* mask) {
  xgr_array broadcast = *mask;
  for (uint32_t back = 1; back <= RANK; back++) {
    broadcast.strides[RANK - back] =
        xgr_shape_back(&mask->shape, back) == 1 ? 0 : mask->strides[mask->shape.rank - back];
  }
  return broadcast;
}

xgr_status xgr_attention_resolve(const xgr_call* call, xgr_attention* out_attention, xgr_error* error) {
  const xgr_attention_params* params = call->params;
  const int64_t* q = call->inputs[XGR_ATTENTION_QUERY]->shape.dims;
  const int64_t* v = call->inputs[XGR_ATTENTION_VALUE]->shape.dims;
  const xgr_array* mask = xgr_call_input(call, XGR_ATTENTION_MASK);
  const xgr_array* given_start = xgr_call_input(call, XGR_ATTENTION_START);
  const int64_t start = given_start != NULL && given_start->data != NULL ? xgr_load_int(given_start, 0) : 0;
  if (given_start != NULL && (start < 0 || start > v[2] - q[2])) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "%" PRId64 " rows from the start position %" PRId64 " do not fit in a cache of %" PRId64, q[2],
                    start, v[2]);
  }
  *out_attention = (xgr_attention){
      .call = call,
      .query = call->inputs[XGR_ATTENTION_QUERY],
      .key = call->inputs[XGR_ATTENTION_KEY],
      .value = call->inputs[XGR_ATTENTION_VALUE],
      .output = call->outputs[0],
      .mask = mask != NULL ? broadcast_mask(mask) : (xgr_array){.dtype = XGR_DTYPE_NONE},
      .batch = q[0],
      .heads = q[1],
      .rows = q[2],
      .depth = q[3],
      .width = v[3],
      .group_size = q[1] / xgr_max_int(v[1], 1),
      .start = start,
      .key_count = given_start != NULL ? start + q[2] : v[2],
      .scale = params->scale != 0 ? params->scale : 1 / sqrt((double)xgr_max_int(q[3], 1)),
      .causal = params->causal,
      .zero_masked_rows = params->zero_masked_rows || v[2] == 0, /* A sum of no values is zero. */
  };
  return XGR_OK;
}

static uint64_t attention_multiply_adds(const xgr_call* call) {
  xgr_attention attention = {0};
  (void)xgr_attention_resolve(call, &attention, NULL); /* A call that will be refused has no rows. */
  uint64_t pairs = 0;
  for (int64_t row = 0; row < attention.rows; row++) {
    pairs += (uint64_t)xgr_attention_keys_of_row(&attention, row);
  }
  return pairs * (uint64_t)(attention.batch * attention.heads) * (uint64_t)(attention.depth + attention.width);
}

/* The plain kernel. */

typedef struct plain_job {
  xgr_attention attention;
  xgr_wide wide;
} plain_job;

/* One row of the output in the making, with its thread's scratch. */
typedef struct attending_row {
  int64_t batch, head, row;
  size_t key_count;
  double *query, *key, *value, *totals, *scores;
} attending_row;

static xgr_widening plain_widening(const xgr_call* call) {
  const int64_t* k = call->inputs[XGR_ATTENTION_KEY]->shape.dims;
  return (xgr_widening){.row_length = (size_t)(2 * k[3] + 2 * call->outputs[0]->shape.dims[3] + k[2])};
}

static xgr_status reshape_plain(xgr_invocation* step, xgr_error* error) {
  return xgr_widen_reserve(step, plain_widening(&step->call), error);
}

static void load_row(const xgr_array* array, int64_t batch, int64_t head, int64_t row, size_t count, double* out) {
  if (count > 0) {
    xgr_load_doubles(array, xgr_attention_offset(array, batch, head, row), array->strides[3], count, out);
  }
}

static void load_cached(const xgr_attention* attention, uint32_t operand, const attending_row* at, size_t key,
                        double* out) {
  const xgr_call* call = attention->call;
  const int64_t group = at->head / attention->group_size;
  const size_t count = (size_t)call->inputs[operand]->shape.dims[3];
  load_row(call->inputs[operand], at->batch, group, (int64_t)key, count, out);
  if (xgr_call_input(call, xgr_scales_input(operand)) != NULL) {
    double scale = 1;
    double zero = 0;
    load_row(call->inputs[xgr_scales_input(operand)], at->batch, group, (int64_t)key, 1, &scale);
    load_row(call->inputs[xgr_scales_input(operand) + 1], at->batch, group, (int64_t)key, 1, &zero);
    for (size_t i = 0; i < count; i++) {
      out[i] = (out[i] - zero) * scale;
    }
  }
}

/* Starts each score at what the mask adds to it. */
static void load_mask(const xgr_attention* attention, const attending_row* at) {
  const xgr_array* mask = &attention->mask;
  if (mask->dtype == XGR_DTYPE_NONE) {
    xgr_wide_fill(at->scores, 0, at->key_count);
    return;
  }
  load_row(mask, at->batch, at->head, at->row, at->key_count, at->scores);
  for (size_t j = 0; !xgr_dtype_is_float(mask->dtype) && j < at->key_count; j++) {
    at->scores[j] = at->scores[j] != 0 ? 0 : -INFINITY;
  }
}

/* Returns the highest score, or NaN if any is. Scores are rounded as PyTorch's are, so that a mask of -1e9 swallows
 * them. */
static double add_products(const xgr_attention* attention, const attending_row* at) {
  const size_t depth = (size_t)attention->depth;
  const bool is_wide = attention->query->dtype == XGR_FLOAT64;
  double highest = -INFINITY;
  load_row(attention->query, at->batch, at->head, at->row, depth, at->query);
  for (size_t j = 0; j < at->key_count; j++) {
    if (at->scores[j] != -INFINITY) {
      load_cached(attention, XGR_ATTENTION_KEY, at, j, at->key);
      at->scores[j] += attention->scale * xgr_wide_dot(at->query, at->key, depth);
      at->scores[j] = is_wide ? at->scores[j] : (float)at->scores[j];
      highest = at->scores[j] > highest || isnan(at->scores[j]) ? at->scores[j] : highest;
    }
  }
  return highest;
}

/* As in PyTorch, a value whose weight is 0 still counts: if it is not finite, the result is NaN. */
static void attend(const xgr_attention* attention, const attending_row* at) {
  const size_t width = (size_t)attention->width;
  load_mask(attention, at);
  const double highest = add_products(attention, at);
  double sum = highest == -INFINITY && attention->zero_masked_rows ? 1 : 0;
  xgr_wide_fill(at->totals, 0, width);
  for (size_t j = 0; j < at->key_count; j++) {
    const double weight = at->scores[j] != -INFINITY ? exp(at->scores[j] - highest) : 0;
    load_cached(attention, XGR_ATTENTION_VALUE, at, j, at->value);
    xgr_wide_add_scaled(at->totals, at->value, weight, width);
    sum += weight;
  }
  xgr_wide_divide(at->totals, sum, width);
}

static void compute_plain_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const plain_job* job = context;
  const xgr_attention* attention = &job->attention;
  attending_row at = {.query = xgr_wide_row(&job->wide, thread)};
  at.key = at.query + attention->depth;
  at.value = at.key + attention->depth;
  at.totals = at.value + attention->width;
  at.scores = at.totals + attention->width;
  for (int64_t number = (int64_t)begin; number < (int64_t)end; number++) {
    at.head = number % attention->heads;
    at.row = number / attention->heads % attention->rows;
    at.batch = number / attention->heads / attention->rows;
    at.key_count = (size_t)xgr_attention_keys_of_row(attention, at.row);
    attend(attention, &at);
    xgr_store_doubles(attention->output, number * attention->width, 1, (size_t)attention->width, at.totals);
  }
}

static xgr_status execute_plain(xgr_invocation* step, xgr_error* error) {
  plain_job job = {.wide = xgr_widen(step, plain_widening(&step->call))};
  const xgr_attention* attention = &job.attention;
  XGR_TRY(xgr_attention_resolve(&step->call, &job.attention, error));
  xgr_parallel_for(step->context->pool, (size_t)(attention->batch * attention->rows * attention->heads),
                   (size_t)attention->key_count * (size_t)(attention->depth + attention->width), compute_plain_rows,
                   &job);
  return XGR_OK;
}

static const xgr_field attention_fields[] = {
    XGR_FIELD(xgr_attention_params, scale, REAL),
    XGR_FIELD(xgr_attention_params, causal, BOOL),
    XGR_FIELD(xgr_attention_params, zero_masked_rows, BOOL),
};

static const xgr_kernel plain_attention = {
    .name = "attention", .strided_inputs = XGR_ALL_INPUTS, .reshape = reshape_plain, .execute = execute_plain};

const xgr_op xgr_op_attention = {
    .name = "attention",
    .min_inputs = 3,
    .max_inputs = XGR_ATTENTION_INPUTS,
    .output_count = 1,
    XGR_PARAMS(xgr_attention_params, attention_fields),
    .infer = infer_attention,
    .multiply_adds = attention_multiply_adds,
    .plain = &plain_attention,
};
