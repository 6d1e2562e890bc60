/* Attention in float32, whose scores are never whole. Its work is an `attention` whose masks, and whatever else comes
 * between its scores and their softmax, are one row program: the *score function*, in the call's `fusion`. */
#ifndef XGR_RUNNERS_TUNED_ATTENTION_ATTENTION_H
#define XGR_RUNNERS_TUNED_ATTENTION_ATTENTION_H

#include "ir/runner.h"
#include "kernels/attention/attention_rows.h"
#include "operators/common/row_loop.h"
#include "operators/products/attention.h"

/* The dims of the scores. */
enum { XGR_BATCH_DIM, XGR_HEAD_DIM, XGR_QUERY_DIM, XGR_KEY_DIM, XGR_SCORE_RANK };

/* The inputs after those of `attention`: a description of the function's result, and then its sources. */
enum { XGR_ATTENTION_RESULT = XGR_ATTENTION_INPUTS, XGR_ATTENTION_SOURCES };

typedef struct xgr_score_function {
  const xgr_row_formula* formula;
  uint32_t scores;      /* The source that they are. */
  uint32_t first_input; /* Of the call, that is a source. */
  bool only_masks;      /* Where it makes minus infinity of 0, it does of every number. */
  bool is_over_cache;   /* The keys are a state. */
} xgr_score_function;

/* Some scores in memory: `rows` along the dim `row_dim` and `columns` along `column_dim`, from the index `first`. */
typedef struct xgr_score_block {
  int64_t first[XGR_SCORE_RANK];
  uint32_t row_dim, column_dim;
  size_t rows, columns;
  float* scores;
  size_t stride;
} xgr_score_block;

/* Replaces them by their function, if the call has one. */
void xgr_apply_score_function(const xgr_call* call, const xgr_score_block* block);

/* How many keys are left without the end that minus infinity hides from every row. That is never read, whatever it
 * holds. */
size_t xgr_keys_in_use(const xgr_attention* attention);

/* The keys or the values of one batch, from the group and the row given. */
xgr_cache_rows xgr_cache_rows_of(const xgr_call* call, uint32_t operand, int64_t batch, int64_t group, int64_t row);

void xgr_claim_attention(xgr_survey* survey, const xgr_node* node, xgr_claim* claim);

extern const xgr_kernel xgr_attention_f32_kernel;

#endif
