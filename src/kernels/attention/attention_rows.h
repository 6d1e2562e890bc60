/* Float32 attention for a few query rows that share their keys and values, which are read where they lie. The keys are
 * taken in spans. Each span leaves a partial result for each row, and those are then merged. */
#ifndef XGR_KERNELS_ATTENTION_ATTENTION_ROWS_H
#define XGR_KERNELS_ATTENTION_ATTENTION_ROWS_H

#include "kernels/vector/variants.h"

enum { XGR_SPAN_KEYS = 128 };

/* A partial result is the highest score, the sum of e^(score - highest), and `width` values weighted by those. */
enum { XGR_PARTIAL_HIGHEST, XGR_PARTIAL_SUM, XGR_PARTIAL_VALUES };

typedef struct xgr_attention_span {
  size_t groups, rows; /* The rows are those of all the groups, one group after another. */
  size_t depth, width;
  size_t key_count;     /* From 1 to XGR_SPAN_KEYS. */
  const float* queries; /* [rows][depth] */
  const float *keys, *values;
  int64_t key_stride, value_stride; /* Floats from one row to the next. */
  int64_t key_group_stride, value_group_stride;
  float scale;
  float* scores;   /* [rows][XGR_SPAN_KEYS]. */
  float* partials; /* [rows][XGR_PARTIAL_VALUES + width] */
} xgr_attention_span;

typedef struct xgr_attention_rows_kernels {
  /* Writes the scores, and perhaps a few more after each row's. */
  void (*score)(const xgr_attention_span* span);

  /* Makes the partial results from the scores, which it spoils. They must be -infinity past `key_count`. */
  void (*weigh)(const xgr_attention_span* span);

  /* Writes one row from `count` partial results, `stride` floats apart. A row that sees no key is all `if_masked`. */
  void (*merge)(const float* partials, size_t count, size_t stride, size_t width, float if_masked, float* output);
} xgr_attention_rows_kernels;

XGR_VARIANTS(xgr_attention_rows_kernels)

#endif
