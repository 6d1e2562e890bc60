/* The tuned float32 kernel of attention. A thread packs one head's keys and values, and then takes its queries a few
 * rows at a time through both products and the softmax, so those rows' scores are all that it ever holds. */
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "kernels/softmax_f32.h"
#include "operators/attention.h"
#include "operators/tuned.h"

/* Enough rows to repay reading the keys, while their scores stay in the second-level cache. */
enum { MOST_ROWS = 8 * XGR_GEMM_ROWS, SCORE_FLOATS = 40 * 1024 };

/* One thread's scratch, as counts of floats. */
typedef struct scratch_layout {
  size_t block_rows, score_stride;
  size_t keys, values, scores, queries, total;
} scratch_layout;

static scratch_layout lay_out(const xgr_call* call) {
  const int64_t* k = call->inputs[XGR_ATTENTION_KEY]->shape.dims;
  const size_t key_count = (size_t)k[2];
  scratch_layout s = {.score_stride = (xgr_gemm_panel_count(key_count) | 1) *
                                      XGR_GEMM_COLUMNS}; /* Odd, to spread rows over the cache's sets. */
  s.block_rows =
      xgr_min_size(xgr_max_size(SCORE_FLOATS / s.score_stride / XGR_GEMM_ROWS, 2) * XGR_GEMM_ROWS, MOST_ROWS);
  s.values = xgr_gemm_packed_count((size_t)k[3], key_count);
  s.scores = s.values + xgr_gemm_packed_count(key_count, (size_t)call->outputs[0]->shape.dims[3]);
  s.queries = s.scores + s.block_rows * s.score_stride;
  s.total = xgr_round_up(s.queries + s.block_rows * (size_t)k[3], XGR_GEMM_COLUMNS);
  return s;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = lay_out(&step->call).total * sizeof(float) * xgr_pool_thread_count(step->context->pool);
  return XGR_OK;
}

typedef struct job {
  xgr_attention attention;
  scratch_layout layout;
  float* scratch;
  const xgr_gemm_f32_kernels* gemm;
  const xgr_softmax_f32_kernels* softmax;
  size_t blocks; /* Of rows, in one head. */
} job;

typedef struct block {
  int64_t batch, head, row;
  size_t rows, key_count;
  float* scratch;
} block;

static const float* row_of(const xgr_array* array, int64_t batch, int64_t head, int64_t row) {
  return xgr_floats_of(array) + xgr_attention_offset(array, batch, head, row);
}

static void pack_head(const job* j, int64_t batch, int64_t group, float* scratch) {
  const xgr_attention* a = &j->attention;
  const xgr_matrix_f32 keys = {row_of(a->key, batch, group, 0), (size_t)a->depth, (size_t)a->key_count,
                               a->key->strides[3], a->key->strides[2]};
  const xgr_matrix_f32 values = {row_of(a->value, batch, group, 0), (size_t)a->key_count, (size_t)a->width,
                                 a->value->strides[2], a->value->strides[3]};
  j->gemm->pack(&keys, (float)a->scale, scratch + j->layout.keys);
  j->gemm->pack(&values, 1, scratch + j->layout.values);
}

/* The mask becomes the residual of the first product: where it lies if it can, and else as floats in the scores. */
static void add_mask(const job* j, const block* at, xgr_gemm_f32* product) {
  const xgr_array* mask = &j->attention.mask;
  if (mask->dtype == XGR_FLOAT32 && mask->strides[3] == 1 && mask->strides[2] >= 0) {
    product->columns = at->key_count;
    product->out.residual = row_of(mask, at->batch, at->head, at->row);
    product->out.residual_stride = (size_t)mask->strides[2];
    return;
  }
  const bool is_additive = xgr_dtype_is_float(mask->dtype);
  for (size_t r = 0; r < at->rows; r++) {
    float* scores = product->out.data + r * product->out.stride;
    xgr_load_floats(mask, xgr_attention_offset(mask, at->batch, at->head, at->row + (int64_t)r), mask->strides[3],
                    at->key_count, scores);
    for (size_t i = 0; !is_additive && i < at->key_count; i++) {
      scores[i] = scores[i] != 0 ? 0 : -INFINITY;
    }
  }
  product->out.residual = product->out.data;
  product->out.residual_stride = product->out.stride;
}

static void compute_scores(const job* j, const block* at) {
  const xgr_attention* a = &j->attention;
  const size_t depth = (size_t)a->depth;
  float* queries = at->scratch + j->layout.queries;
  for (size_t r = 0; r < at->rows; r++) {
    xgr_load_floats(a->query, xgr_attention_offset(a->query, at->batch, at->head, at->row + (int64_t)r),
                    a->query->strides[3], depth, queries + r * depth);
  }
  xgr_gemm_f32 product = {.rows = at->rows,
                          .columns = xgr_round_up(at->key_count, XGR_GEMM_COLUMNS),
                          .depth = depth,
                          .a = queries,
                          .a_stride = depth,
                          .b = at->scratch + j->layout.keys,
                          .panel_stride = depth * XGR_GEMM_COLUMNS,
                          .out.data = at->scratch + j->layout.scores,
                          .out.stride = j->layout.score_stride};
  if (a->mask.dtype != XGR_DTYPE_NONE) {
    add_mask(j, at, &product);
  }
  j->gemm->multiply(&product);
}

/* The rows are normalised after the second product, where they are shorter. */
static void attend(const job* j, const block* at) {
  const xgr_attention* a = &j->attention;
  const size_t width = (size_t)a->width;
  float* scores = at->scratch + j->layout.scores;
  float sums[MOST_ROWS];
  compute_scores(j, at);
  for (size_t r = 0; r < at->rows; r++) {
    float* row = scores + r * j->layout.score_stride;
    const size_t visible = (size_t)xgr_attention_keys_of_row(a, at->row + (int64_t)r);
    sums[r] = j->softmax->exponentiate(visible, row, row);
    memset(row + visible, 0, (at->key_count - visible) * sizeof *row);
  }
  const xgr_gemm_f32 product = {
      .rows = at->rows,
      .columns = width,
      .depth = at->key_count,
      .a = scores,
      .a_stride = j->layout.score_stride,
      .b = at->scratch + j->layout.values,
      .panel_stride = (size_t)a->key_count * XGR_GEMM_COLUMNS,
      .out.data = (float*)a->output->data + ((at->batch * a->rows + at->row) * a->heads + at->head) * a->width,
      .out.stride = (size_t)a->heads * width};
  j->gemm->multiply(&product);
  for (size_t r = 0; r < at->rows; r++) {
    float* row = product.out.data + r * product.out.stride;
    j->softmax->scale(width, row, sums[r] != 0 ? 1 / sums[r] : a->zero_masked_rows ? 0 : NAN, row);
  }
}

static void attend_blocks(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const xgr_attention* a = &j->attention;
  const size_t tiles = xgr_divide_up((size_t)a->rows, XGR_GEMM_ROWS);
  block at = {.scratch = j->scratch + thread * j->layout.total};
  for (size_t item = begin; item < end; item++) {
    const size_t index = item % j->blocks;
    at.batch = (int64_t)(item / j->blocks) / a->heads;
    at.head = (int64_t)(item / j->blocks) % a->heads;
    at.row = (int64_t)(tiles * index / j->blocks * XGR_GEMM_ROWS);
    at.rows = xgr_min_size(tiles * (index + 1) / j->blocks * XGR_GEMM_ROWS, (size_t)a->rows) - (size_t)at.row;
    at.key_count = (size_t)xgr_attention_keys_of_row(a, at.row + (int64_t)at.rows - 1);
    if (item == begin || (index == 0 && at.head % a->group_size == 0)) {
      pack_head(j, at.batch, at.head / a->group_size, at.scratch);
    }
    attend(j, &at);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_cpu_features cpu = step->context->cpu;
  job j = {.layout = lay_out(&step->call),
           .scratch = step->scratch,
           .gemm = xgr_gemm_f32_kernels_for(cpu),
           .softmax = xgr_softmax_f32_kernels_for(cpu)};
  const xgr_attention* a = &j.attention;
  XGR_TRY(xgr_attention_resolve(&step->call, &j.attention, error));
  j.blocks = xgr_divide_up((size_t)a->rows, j.layout.block_rows);
  xgr_parallel_for_flushed(step->context->pool, (size_t)(a->batch * a->heads) * j.blocks,
                           (size_t)(a->key_count * (a->depth + a->width)), attend_blocks, &j);
  return XGR_OK;
}

static const char* declines(const xgr_call* call, xgr_cpu_features cpu) {
  (void)cpu;
  xgr_call products = *call;
  products.input_count = XGR_ATTENTION_MASK;
  return xgr_declines_unless_float32(&products);
}

const xgr_kernel xgr_attention_f32_kernel = {.name = "attention_f32",
                                             .strided_inputs = XGR_ALL_INPUTS,
                                             .declines = declines,
                                             .reshape = reshape,
                                             .execute = execute};
