/* The tuned float32 kernel of attention. It works on the transposes, so that a panel of queries lies side by side:
 * their softmax then needs no sums across lanes, and the scores come out of the first product as the second wants them
 * packed. A thread copies one head's keys and values, and takes them a span at a time, so all the scores that it ever
 * holds are one span's for one bundle, which is as many panels as a tile of the product spans. */
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "kernels/attention/softmax_f32.h"
#include "runners/tuned/attention/attention.h"
#include "runners/tuned/attention/few_rows.h"
#include "runners/tuned/gemm/product.h"

/* The scores stay in the first-level cache. The span's keys and values stay in the second for several panels. */
enum {
  QUERIES = XGR_SOFTMAX_QUERIES,
  SPAN = 256,
  WIDENED_VALUES = 32,
  MOST_PANELS = 8,
  SCORES = (SPAN + 1) * QUERIES /* Of a panel. */
};
_Static_assert((int)QUERIES == (int)XGR_GEMM_COLUMNS, "the queries fill one panel");

/* One thread's scratch, as counts of floats. Each panel has its queries, and then its running softmax. */
typedef struct scratch_layout {
  size_t keys, values, widened, panels, total; /* The scores come first. */
  size_t value_stride, panel_size;
} scratch_layout;

static scratch_layout lay_out(const xgr_call* call) {
  const int64_t* k = call->inputs[XGR_ATTENTION_KEY]->shape.dims;
  const size_t width = (size_t)call->outputs[0]->shape.dims[3];
  scratch_layout s = {.keys = (size_t)XGR_GEMM_WIDE_PANELS * SCORES,
                      .value_stride = (xgr_divide_up((size_t)k[2], 16) | 1) * 16, /* Odd lines spread over the sets. */
                      .panel_size = ((size_t)k[3] + width) * QUERIES + sizeof(xgr_running_softmax) / sizeof(float)};
  s.values = s.keys + xgr_round_up((size_t)(k[2] * k[3]), 16);
  s.widened = s.values + width * s.value_stride;
  s.panels = s.widened + width * WIDENED_VALUES;
  s.total = s.panels + MOST_PANELS * s.panel_size;
  return s;
}

static xgr_status check_function(const xgr_call* call, xgr_error* error) {
  const xgr_array* result = xgr_call_input(call, XGR_ATTENTION_RESULT);
  xgr_shape scores = call->inputs[XGR_ATTENTION_QUERY]->shape;
  scores.dims[XGR_KEY_DIM] = call->inputs[XGR_ATTENTION_KEY]->shape.dims[2];
  return result == NULL || xgr_shapes_equal(&result->shape, &scores)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "a mask would enlarge the scores from %s to %s",
                        xgr_shape_text(&scores).text, xgr_shape_text(&result->shape).text);
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  XGR_TRY(check_function(&step->call, error));
  if (xgr_attention_has_few_rows(&step->call)) {
    return xgr_reshape_few_rows(step, error);
  }
  step->scratch_size = lay_out(&step->call).total * sizeof(float) * xgr_pool_thread_count(step->context->pool);
  return XGR_OK;
}

typedef struct job {
  const xgr_call* call;
  xgr_attention attention;
  scratch_layout layout;
  float* scratch;
  const xgr_gemm_f32_kernels* gemm;
  const xgr_row_transfers* transfers;
  const xgr_attention_rows_kernels* rows;
  const xgr_softmax_f32_kernels* softmax;
  size_t panel_count; /* Of one head. */
  size_t bundle_size;
  size_t* copied_groups; /* For each thread, the one whose keys and values are in its scratch. */
} job;

typedef struct panel {
  int64_t batch, head, row;
  size_t rows, key_count;
  float* queries;
  xgr_running_softmax* running;
} panel;

/* `count` rows of an operand from `row` on, as the columns of a matrix. */
static xgr_matrix_f32 transposed(const xgr_array* array, int64_t batch, int64_t head, int64_t row, size_t count) {
  return (xgr_matrix_f32){xgr_floats_of(array) + xgr_attention_offset(array, batch, head, row),
                          (size_t)array->shape.dims[3], count, array->strides[3], array->strides[2]};
}

static void copy_keys(const job* j, int64_t batch, int64_t group, float* to) {
  const xgr_attention* a = &j->attention;
  if (a->key->dtype == XGR_FLOAT32) {
    const xgr_matrix_f32 keys = transposed(a->key, batch, group, 0, (size_t)a->key_count);
    j->transfers->copy(&(xgr_matrix_f32){keys.data, keys.columns, keys.depth, keys.column_stride, keys.depth_stride},
                       to, keys.depth);
    return;
  }
  const xgr_cache_rows rows = xgr_cache_rows_of(j->call, XGR_ATTENTION_KEY, batch, group, 0);
  j->rows->widen(&rows, 0, (size_t)a->key_count, (size_t)a->depth, to);
}

static void copy_values(const job* j, int64_t batch, int64_t group, float* widened, float* to) {
  const xgr_attention* a = &j->attention;
  if (a->value->dtype == XGR_FLOAT32) {
    const xgr_matrix_f32 values = transposed(a->value, batch, group, 0, (size_t)a->key_count);
    j->transfers->copy(&values, to, j->layout.value_stride);
    return;
  }
  const xgr_cache_rows rows = xgr_cache_rows_of(j->call, XGR_ATTENTION_VALUE, batch, group, 0);
  for (size_t first = 0; first < (size_t)a->key_count; first += WIDENED_VALUES) {
    const size_t count = xgr_min_size((size_t)a->key_count - first, WIDENED_VALUES);
    j->rows->widen(&rows, first, count, (size_t)a->width, widened);
    j->transfers->copy(&(xgr_matrix_f32){widened, (size_t)a->width, count, 1, a->width}, to + first,
                       j->layout.value_stride);
  }
}

static void copy_group(const job* j, int64_t batch, int64_t group, float* scratch) {
  copy_keys(j, batch, group, scratch + j->layout.keys);
  copy_values(j, batch, group, scratch + j->layout.widened, scratch + j->layout.values);
}

static panel start_panel(const job* j, size_t item, float* room) {
  const xgr_attention* a = &j->attention;
  panel p = {.batch = (int64_t)(item / j->panel_count) / a->heads,
             .head = (int64_t)(item / j->panel_count) % a->heads,
             .row = (int64_t)(item % j->panel_count * QUERIES),
             .queries = room,
             .running = (xgr_running_softmax*)(room + a->depth * QUERIES)};
  p.rows = xgr_min_size((size_t)(a->rows - p.row), QUERIES);
  p.key_count = (size_t)xgr_attention_keys_of_row(a, p.row + (int64_t)p.rows - 1);
  const xgr_matrix_f32 queries = transposed(a->query, p.batch, p.head, p.row, p.rows);
  j->gemm->pack(&queries, (float)a->scale, room);
  j->softmax->start(p.running, (size_t)a->width);
  return p;
}

static void hide_later_keys(const xgr_attention* a, const panel* p, size_t first, size_t count, xgr_per_query* scores) {
  for (size_t r = 0; r < p->rows; r++) {
    const size_t visible = (size_t)xgr_attention_keys_of_row(a, p->row + (int64_t)r);
    for (size_t key = xgr_max_size(visible, first); key < first + count; key++) {
      scores[key - first][r] = -INFINITY;
    }
  }
}

/* Another panel of the bundle may see more of the `count` keys than this one. */
static void weigh_scores(const job* j, const panel* p, size_t first, size_t count, xgr_per_query* scores) {
  const size_t seen = first < p->key_count ? xgr_min_size(p->key_count - first, count) : 0;
  xgr_apply_score_function(
      j->call,
      &(xgr_score_block){
          {p->batch, p->head, p->row, (int64_t)first}, XGR_KEY_DIM, XGR_QUERY_DIM, seen, p->rows, *scores, QUERIES});
  if (j->attention.causal) {
    hide_later_keys(&j->attention, p, first, seen, scores);
  }
  j->softmax->weigh(p->running, (size_t)j->attention.width, scores, seen);
  memset(scores + seen, 0, (count - seen) * sizeof *scores);
}

/* Takes `count` keys from `first` on, for the `size` panels from `p` on. */
static void attend_span(const job* j, const panel* p, size_t size, size_t first, size_t count, float* scratch) {
  const xgr_attention* a = &j->attention;
  const size_t depth = (size_t)a->depth;
  const xgr_output_f32 scores = {.data = scratch, .stride = QUERIES};
  const float* keys = scratch + j->layout.keys + first * depth;
  j->gemm->multiply_into_panels(
      &(xgr_gemm_f32){count, size * QUERIES, depth, keys, depth, p->queries, j->layout.panel_size, scores}, SCORES);
  for (size_t i = 0; i < size; i++) {
    weigh_scores(j, &p[i], first, count, (xgr_per_query*)(scratch + i * SCORES));
  }
  float* so_far = (float*)p->running->totals;
  const xgr_output_f32 totals = {.data = so_far, .stride = QUERIES, .residual = so_far, .residual_stride = QUERIES};
  const float* values = scratch + j->layout.values + first;
  j->gemm->multiply_into_panels(
      &(xgr_gemm_f32){(size_t)a->width, size * QUERIES, count, values, j->layout.value_stride, scratch, SCORES, totals},
      j->layout.panel_size);
}

static size_t most_keys(const panel* panels, size_t count) {
  size_t most = 0;
  for (size_t i = 0; i < count; i++) {
    most = xgr_max_size(most, panels[i].key_count);
  }
  return most;
}

static void finish_panel(const job* j, const panel* p) {
  const xgr_attention* a = &j->attention;
  j->softmax->finish(p->running, (size_t)a->width, a->zero_masked_rows ? 0 : NAN);
  j->transfers->copy(&(xgr_matrix_f32){(const float*)p->running->totals, p->rows, (size_t)a->width, 1, QUERIES},
                     (float*)a->output->data + ((p->batch * a->rows + p->row) * a->heads + p->head) * a->width,
                     (size_t)(a->heads * a->width));
}

/* The panels have the same keys. */
static void attend_together(const job* j, size_t item, size_t count, float* scratch) {
  panel panels[MOST_PANELS];
  for (size_t i = 0; i < count; i++) {
    panels[i] = start_panel(j, item + i, scratch + j->layout.panels + i * j->layout.panel_size);
  }
  for (size_t first = 0; first < most_keys(panels, count); first += SPAN) {
    for (size_t i = 0; i < count; i += j->bundle_size) {
      const size_t size = xgr_min_size(count - i, j->bundle_size);
      const size_t key_count = most_keys(panels + i, size);
      if (first < key_count) {
        attend_span(j, panels + i, size, first, xgr_min_size(key_count - first, SPAN), scratch);
      }
    }
  }
  for (size_t i = 0; i < count; i++) {
    finish_panel(j, &panels[i]);
  }
}

/* An item of work is one panel of one head. */
static void attend_panels(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const int64_t groups = j->attention.heads / j->attention.group_size;
  const size_t group_items = (size_t)j->attention.group_size * j->panel_count;
  float* scratch = j->scratch + thread * j->layout.total;
  for (size_t item = begin; item < end && !xgr_is_cancelled();) {
    const size_t count = xgr_min_size(xgr_min_size(end - item, group_items - item % group_items), MOST_PANELS);
    if (j->copied_groups[thread] != item / group_items) {
      j->copied_groups[thread] = item / group_items;
      copy_group(j, (int64_t)(item / group_items) / groups, (int64_t)(item / group_items) % groups, scratch);
    }
    attend_together(j, item, count, scratch);
    item += count;
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  if (xgr_attention_has_few_rows(&step->call)) {
    return xgr_attend_few_rows(step, error);
  }
  const xgr_cpu_features cpu = step->context->cpu;
  size_t copied_groups[XGR_MAX_THREADS];
  memset(copied_groups, 0xFF, xgr_pool_thread_count(step->context->pool) * sizeof *copied_groups);
  job j = {.call = &step->call,
           .copied_groups = copied_groups,
           .layout = lay_out(&step->call),
           .scratch = step->scratch,
           .gemm = xgr_gemm_f32_kernels_for(cpu),
           .transfers = xgr_row_transfers_for(cpu),
           .rows = xgr_attention_rows_kernels_for(cpu),
           .softmax = xgr_softmax_f32_kernels_for(cpu),
           .bundle_size = xgr_gemm_tile_panels(cpu)};
  const xgr_attention* a = &j.attention;
  XGR_TRY(xgr_attention_resolve(&step->call, &j.attention, error));
  const xgr_score_function* function = step->call.fusion;
  if (function != NULL && function->is_over_cache) {
    j.attention.key_count = (int64_t)xgr_keys_in_use(a);
  }
  j.panel_count = xgr_divide_up((size_t)a->rows, QUERIES);
  const size_t count = (size_t)(a->batch * a->heads) * j.panel_count;
  xgr_parallel_for(step->context->pool, count,
                   xgr_cost_for_long_ranges(count, (size_t)(a->key_count * (a->depth + a->width))), attend_panels, &j);
  return XGR_OK;
}

static bool can_be_read(const xgr_call* call, uint32_t operand) {
  const xgr_array* array = call->inputs[operand];
  const xgr_array* scales = xgr_call_input(call, xgr_scales_input(operand));
  if (scales == NULL) {
    return array->dtype == XGR_FLOAT32 || xgr_dtype_is_half(array->dtype);
  }
  const xgr_array* zeros = call->inputs[xgr_scales_input(operand) + 1];
  return array->dtype == XGR_INT8 && array->quantization == NULL && scales->dtype == XGR_FLOAT32 &&
         zeros->dtype == XGR_INT8 && zeros->quantization == NULL;
}

static const char* declines(const xgr_call* call, const xgr_target* target) {
  (void)target;
  if (call->inputs[XGR_ATTENTION_QUERY]->dtype != XGR_FLOAT32 || call->outputs[0]->dtype != XGR_FLOAT32) {
    return "the queries or the result are not float32";
  }
  return can_be_read(call, XGR_ATTENTION_KEY) && can_be_read(call, XGR_ATTENTION_VALUE)
             ? NULL
             : "the keys or the values are of another type";
}

const xgr_kernel xgr_attention_f32_kernel = {
    .name = "attention_f32",
    .strided_inputs = XGR_ALL_INPUTS,
    .flushes = true, /* Its weights are often subnormal, and products of those are slow. */
    .declines = declines,
    .reshape = reshape,
    .execute = execute};
