/* An item of work is one span of one group's keys, for all the query rows of that group. The spans follow from the
 * count of keys alone, so the result is the same on any number of threads. */
#include "runners/tuned/attention/few_rows.h"

#include <math.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "kernels/attention/attention_rows.h"
#include "runners/tuned/attention/attention.h"

enum { MOST_GROUP_ROWS = 12, SHORTEST_SPAN = 16, MOST_GROUPS_AT_ONCE = 8 };

static size_t dim_of(const xgr_call* call, uint32_t input, uint32_t axis) {
  return (size_t)call->inputs[input]->shape.dims[axis];
}

static size_t group_rows(const xgr_call* call) {
  return dim_of(call, XGR_ATTENTION_QUERY, 1) / dim_of(call, XGR_ATTENTION_KEY, 1) *
         dim_of(call, XGR_ATTENTION_QUERY, 2);
}

bool xgr_attention_has_few_rows(const xgr_call* call) {
  return (dim_of(call, XGR_ATTENTION_QUERY, 2) == 1 || group_rows(call) <= MOST_GROUP_ROWS) &&
         dim_of(call, XGR_ATTENTION_KEY, 3) > 0 && call->inputs[XGR_ATTENTION_KEY]->strides[3] == 1 &&
         call->inputs[XGR_ATTENTION_VALUE]->strides[3] == 1;
}

/* It is even, so that an odd number of groups still balances on two threads. */
static size_t span_count(size_t key_count) {
  return key_count < (size_t)2 * SHORTEST_SPAN ? key_count > 0
                                               : 2 * xgr_divide_up(key_count, (size_t)2 * XGR_SPAN_KEYS);
}

/* The scratch holds each thread's scores and queries, and then each item's partial results. These count floats. */
static size_t floats_of_a_thread(const xgr_call* call) {
  return xgr_round_up(MOST_GROUPS_AT_ONCE * group_rows(call) * (XGR_SPAN_KEYS + dim_of(call, XGR_ATTENTION_KEY, 3)),
                      16);
}

static size_t floats_of_a_row(const xgr_call* call) {
  return XGR_PARTIAL_VALUES + dim_of(call, XGR_ATTENTION_VALUE, 3);
}

xgr_status xgr_reshape_few_rows(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const size_t rows = (size_t)xgr_shape_product(&call->outputs[0]->shape, 0, 3);
  size_t size = 0;
  if (!xgr_multiply_sizes(rows * floats_of_a_row(call) * sizeof(float), span_count(dim_of(call, XGR_ATTENTION_KEY, 2)),
                          &size) ||
      !xgr_add_sizes(size, xgr_pool_thread_count(step->context->pool) * floats_of_a_thread(call) * sizeof(float),
                     &step->scratch_size)) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the scratch for %zu rows is too large", rows);
  }
  return XGR_OK;
}

typedef struct job {
  const xgr_call* call;
  const xgr_attention_rows_kernels* kernels;
  xgr_attention attention;
  size_t key_count; /* Without the tail that the mask hides from every row. */
  size_t groups, spans, rows;
  size_t items_at_once; /* All the groups, unless that would leave threads idle. */
  float *of_threads, *partials;
} job;

/* The span's rows count through heads and then queries. A lone query's heads make one block. */
static void mask_scores(const job* j, int64_t batch, int64_t head, size_t first, const xgr_attention_span* span) {
  const xgr_attention* a = &j->attention;
  const size_t rows = a->rows == 1 ? span->rows : (size_t)a->rows;
  for (size_t r = 0; r < span->rows; r += rows, head++) {
    xgr_apply_score_function(j->call, &(xgr_score_block){{batch, head, 0, (int64_t)first},
                                                         a->rows == 1 ? XGR_HEAD_DIM : XGR_QUERY_DIM,
                                                         XGR_KEY_DIM,
                                                         rows,
                                                         span->key_count,
                                                         span->scores + r * XGR_SPAN_KEYS,
                                                         XGR_SPAN_KEYS});
  }
  for (size_t r = 0; r < span->rows; r++) {
    const size_t end =
        xgr_min_size((size_t)xgr_attention_keys_of_row(a, (int64_t)r % a->rows), first + span->key_count);
    for (size_t i = end > first ? end - first : 0; i < XGR_SPAN_KEYS; i++) {
      span->scores[r * XGR_SPAN_KEYS + i] = -INFINITY;
    }
  }
}

/* Groups are innermost, and go `count` at once, as a cache of [B, T, G, D] interleaves them. */
static void attend_span(const job* j, size_t item, size_t count, float* scratch) {
  const xgr_attention* a = &j->attention;
  const int64_t group = (int64_t)(item % j->groups);
  const int64_t batch = (int64_t)(item / j->groups / j->spans);
  const size_t index = item / j->groups % j->spans;
  const size_t first = j->key_count * index / j->spans;
  float* queries = scratch + count * j->rows * XGR_SPAN_KEYS;
  const xgr_attention_span span = {
      .groups = count,
      .rows = count * j->rows,
      .depth = (size_t)a->depth,
      .width = (size_t)a->width,
      .key_count = j->key_count * (index + 1) / j->spans - first,
      .queries = queries,
      .keys = xgr_cache_rows_of(j->call, XGR_ATTENTION_KEY, batch, group, (int64_t)first),
      .values = xgr_cache_rows_of(j->call, XGR_ATTENTION_VALUE, batch, group, (int64_t)first),
      .scale = (float)a->scale,
      .scores = scratch,
      .partials = j->partials + item * j->rows * floats_of_a_row(j->call)};
  for (size_t r = 0; r < span.rows; r++) {
    const int64_t head = group * a->group_size + (int64_t)r / a->rows;
    const int64_t row = (int64_t)r % a->rows;
    xgr_load_floats(a->query, xgr_attention_offset(a->query, batch, head, row), a->query->strides[3], span.depth,
                    queries + r * span.depth);
  }
  j->kernels->score(&span);
  mask_scores(j, batch, group * a->group_size, first, &span);
  j->kernels->weigh(&span);
}

static void attend_spans(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  for (size_t item = begin * j->items_at_once, count = 0; item < end * j->items_at_once; item += count) {
    count = xgr_min_size(j->items_at_once - item % j->items_at_once, MOST_GROUPS_AT_ONCE);
    attend_span(j, item, count, j->of_threads + thread * floats_of_a_thread(j->call));
  }
}

/* The rows count through [B, H, S], and the output is [B, S, H, E]. */
static void merge_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  const xgr_attention* a = &j->attention;
  const size_t batch_rows = j->groups * j->rows;
  const size_t floats = floats_of_a_row(j->call);
  for (size_t number = begin; number < end; number++) {
    const size_t batch = number / batch_rows;
    const size_t r = number % batch_rows;
    const size_t position = batch * batch_rows + r % (size_t)a->rows * (size_t)a->heads + r / (size_t)a->rows;
    j->kernels->merge(j->partials + (batch * j->spans * batch_rows + r) * floats, j->spans, batch_rows * floats,
                      (size_t)a->width, a->zero_masked_rows ? 0 : NAN,
                      (float*)a->output->data + position * (size_t)a->width);
  }
}

xgr_status xgr_attend_few_rows(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  pthreadpool_t pool = step->context->pool;
  job j = {.call = call,
           .kernels = xgr_attention_rows_kernels_for(step->context->cpu),
           .groups = dim_of(call, XGR_ATTENTION_KEY, 1),
           .rows = group_rows(call),
           .of_threads = step->scratch,
           .partials = (float*)step->scratch + xgr_pool_thread_count(pool) * floats_of_a_thread(call)};
  const xgr_attention* a = &j.attention;
  XGR_TRY(xgr_attention_resolve(call, &j.attention, error));
  j.key_count = xgr_keys_in_use(a);
  j.spans = span_count(j.key_count);
  j.items_at_once = (size_t)a->batch * j.spans >= xgr_pool_thread_count(pool) ? j.groups : 1;
  xgr_parallel_for(pool, (size_t)a->batch * j.spans * j.groups / j.items_at_once,
                   j.items_at_once * j.key_count / xgr_max_size(j.spans, 1) * (size_t)(a->depth + a->width),
                   attend_spans, &j);
  xgr_parallel_for(pool, (size_t)a->batch * j.groups * j.rows, j.spans * (size_t)a->width / 4, merge_rows, &j);
  return XGR_OK;
}
