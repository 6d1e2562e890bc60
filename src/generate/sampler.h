/* Picks a token from logits. */
#ifndef XGR_GENERATE_SAMPLER_H
#define XGR_GENERATE_SAMPLER_H

#include "xgr/generate.h"

typedef struct xgr_candidate {
  float weight;
  uint32_t token;
} xgr_candidate;

xgr_status xgr_check_sampling(const xgr_generation* generation, xgr_error* error);

/* Changes the logits. `scratch` has room for each token of the vocabulary. The random number depends only on the seed
 * and the count of tokens so far. */
xgr_status xgr_sample(const xgr_generation* generation, const xgr_choice* choice, xgr_candidate* scratch,
                      int64_t* out_token, xgr_error* error);

#endif
