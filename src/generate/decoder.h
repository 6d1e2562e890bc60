/* A language model on an instance, with the tokens of its conversation and what its cache holds of them. */
#ifndef XGR_GENERATE_DECODER_H
#define XGR_GENERATE_DECODER_H

#include <stdatomic.h>

#include "core/region.h"
#include "generate/convention.h"

typedef struct xgr_decoder {
  xgr_instance* instance;
  xgr_convention convention;
  int64_t* tokens; /* Has room for the context and one more, which is never fed. */
  size_t token_count;
  size_t fed_count;      /* The first tokens, which the cache holds. */
  size_t written_count;  /* The positions of the cache that have been written. SIZE_MAX: it holds anything. */
  int64_t* positions;    /* Of one chunk. */
  xgr_tensor states;     /* The encoder's. It has no type until that has run. */
  void* restored_states; /* Their dims and data, if they come from a saved conversation. */
  bool is_planned_for_a_token;
  xgr_allocator allocator;
  atomic_bool is_cancelled;
  bool (*cancel_condition)(void* context);
  void* cancel_context;
} xgr_decoder;

/* `decoder` starts as zeros, and must not move. Free it even if this fails. */
xgr_status xgr_decoder_init(xgr_decoder* decoder, const xgr_program* program, const xgr_generator_options* options,
                            xgr_region* region, xgr_error* error);

void xgr_decoder_free(xgr_decoder* decoder);

xgr_status xgr_decoder_check_cancel(xgr_decoder* decoder, xgr_error* error);

xgr_status xgr_decoder_encode(xgr_decoder* decoder, const xgr_tensor* inputs, size_t input_count, xgr_error* error);

/* Has the instance hold these as the encoder's states, or none if they have no type. */
xgr_status xgr_decoder_hold(xgr_decoder* decoder, const xgr_tensor* states, xgr_error* error);

/* Refuses tokens that are outside the vocabulary. They need not be aligned. */
xgr_status xgr_decoder_check_tokens(const xgr_decoder* decoder, const void* tokens, size_t count, xgr_error* error);

/* Replaces the conversation by from 1 to the context's length of tokens, which may be its own. */
void xgr_decoder_set_tokens(xgr_decoder* decoder, const int64_t* tokens, size_t count);

/* Feeds the tokens that the cache lacks, and gives the logits of the next. */
xgr_status xgr_decoder_predict(xgr_decoder* decoder, xgr_progress progress, float* out_logits, xgr_error* error);

/* Does now whatever the run of one more token would allocate for. */
xgr_status xgr_decoder_prepare_for_a_token(xgr_decoder* decoder, xgr_error* error);

/* Leaves nothing in the cache but the tokens that have been fed. */
xgr_status xgr_decoder_purge(xgr_decoder* decoder, xgr_error* error);

#endif
