/* Float32 attention for a few query rows that share their keys and values, which are read where they lie. The keys are
 * taken in spans. Each span leaves a partial result for each row, and those are then merged. */
#ifndef XGR_KERNELS_ATTENTION_ATTENTION_ROWS_H
#define XGR_KERNELS_ATTENTION_ATTENTION_ROWS_H

#include "kernels/vector/variants.h"
#include "xgr/types.h"

enum { XGR_SPAN_KEYS = 128 };

/* A partial result is the highest score, the sum of e^(score - highest), and `width` values weighted by those. */
enum { XGR_PARTIAL_HIGHEST, XGR_PARTIAL_SUM, XGR_PARTIAL_VALUES };

/* Keys or values: float32, float16, bfloat16, or int8 that stands for
 * (level - zero) * scale, with one of each for a row. Strides count elements. */
typedef struct xgr_cache_rows {
  xgr_dtype dtype;
  const void* data;
  int64_t stride, group_stride;
  int64_t step; /* Along a row. Only `widen` takes one that is not 1. */
  const float* scales;
  int64_t scale_stride, scale_group_stride;
  const int8_t* zeros;
  int64_t zero_stride, zero_group_stride;
} xgr_cache_rows;

typedef struct xgr_attention_span {
  size_t groups, rows; /* The rows are those of all the groups, one group after another. */
  size_t depth, width;
  size_t key_count;     /* From 1 to XGR_SPAN_KEYS. */
  const float* queries; /* [rows][depth] */
  xgr_cache_rows keys, values;
  float scale;
  float* scores;   /* [rows][XGR_SPAN_KEYS]. */
  float* partials; /* [rows][XGR_PARTIAL_VALUES + width] */
} xgr_attention_span;

typedef struct xgr_attention_rows_kernels {
  /* Writes `count` dense rows of group 0. */
  void (*widen)(const xgr_cache_rows* rows, size_t first, size_t count, size_t length, float* to);

  /* Writes the scores, and perhaps a few more after each row's. */
  void (*score)(const xgr_attention_span* span);

  /* Makes the partial results from the scores, which it spoils. They must be -infinity past `key_count`. */
  void (*weigh)(const xgr_attention_span* span);

  /* Writes one row from `count` partial results, `stride` floats apart. A row that sees no key is multiplied by
   * `if_masked`. */
  void (*merge)(const float* partials, size_t count, size_t stride, size_t width, float if_masked, float* output);
} xgr_attention_rows_kernels;

XGR_WIDE_VARIANTS(xgr_attention_rows_kernels)

#endif
