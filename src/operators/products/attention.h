/* What the operators and the kernels of attention share. */
#ifndef XGR_OPERATORS_PRODUCTS_ATTENTION_H
#define XGR_OPERATORS_PRODUCTS_ATTENTION_H

#include "ir/kernel.h"
#include "operators/operators.h"

enum {
  XGR_ATTENTION_QUERY,
  XGR_ATTENTION_KEY,
  XGR_ATTENTION_VALUE,
  XGR_ATTENTION_MASK,
  XGR_ATTENTION_START,
  XGR_ATTENTION_KEY_SCALES,
  XGR_ATTENTION_KEY_ZEROS,
  XGR_ATTENTION_VALUE_SCALES,
  XGR_ATTENTION_VALUE_ZEROS,
  XGR_ATTENTION_INPUTS
};

/* The input with the scales of the keys or of the values. The zeros are the next input. */
static inline uint32_t xgr_scales_input(uint32_t operand) {
  return operand == XGR_ATTENTION_KEY ? XGR_ATTENTION_KEY_SCALES : XGR_ATTENTION_VALUE_SCALES;
}

static inline bool xgr_heads_make_groups(int64_t heads, int64_t groups) {
  return heads == XGR_UNKNOWN || groups == XGR_UNKNOWN || (groups > 0 ? heads % groups == 0 : heads == 0);
}

/* One run of a node, with its defaults filled in. */
typedef struct xgr_attention {
  const xgr_call* call;
  const xgr_array *query, *key, *value, *output;
  xgr_array mask; /* Its strides are those of [B, H, S, T]. Its dtype is XGR_DTYPE_NONE if there is none. */
  int64_t batch, heads, rows, depth, width; /* B, H, S, D and E. */
  int64_t group_size;                       /* Query heads for each head of keys. */
  int64_t start;
  int64_t key_count; /* No key from here on is read. */
  double scale;
  bool causal, zero_masked_rows;
} xgr_attention;

/* For `execute`: fails if `start` is out of range. */
xgr_status xgr_attention_resolve(const xgr_call* call, xgr_attention* out_attention, xgr_error* error);

/* How many keys, from the first, a row may see before the mask has its say. */
static inline int64_t xgr_attention_keys_of_row(const xgr_attention* attention, int64_t row) {
  const int64_t through_row = attention->start + row + 1;
  return attention->causal && through_row < attention->key_count ? through_row : attention->key_count;
}

/* Where a row of the query, the keys, the values or the mask starts, in elements. */
static inline int64_t xgr_attention_offset(const xgr_array* array, int64_t batch, int64_t head, int64_t row) {
  return batch * array->strides[0] + head * array->strides[1] + row * array->strides[2];
}

/* The two halves of attention, between which any function of the scores may come. Only rewrites make them. Both have
 * xgr_attention_params, of which the first takes the scale and the second `zero_masked_rows`.
 *
 * score_keys(q [B, H, S, D], k [B, G, T, D]) gives [B, H, S, T].
 * weigh_values(scores, v [B, G, T, E]) gives [B, S, H, E], by the softmax of the scores. */
extern const xgr_op xgr_op_score_keys, xgr_op_weigh_values;

#endif
