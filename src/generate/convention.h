/* How a language model is called, from its ports and its metadata. */
#ifndef XGR_GENERATE_CONVENTION_H
#define XGR_GENERATE_CONVENTION_H

#include "xgr/generate.h"

enum { XGR_MOST_END_TOKENS = 256, XGR_ENCODER_STATES_INPUT = 1 };

typedef enum xgr_positions {
  XGR_POSITIONS_NONE,
  XGR_POSITIONS_FIRST, /* export_llm. */
  XGR_POSITIONS_EACH   /* optimum-executorch, and the native exporter. */
} xgr_positions;

typedef struct xgr_end_tokens {
  int64_t items[XGR_MOST_END_TOKENS];
  size_t count;
} xgr_end_tokens;

/* The decoder takes tokens [1,S], then the encoder's states if there is an encoder, and then any positions.
 * The last row of its first output is the next token's logits. */
typedef struct xgr_convention {
  const xgr_method* decoder;
  const xgr_method* encoder;
  xgr_positions positions;
  bool has_cache;  /* If not, each run takes the whole conversation. */
  bool can_rewind; /* A run may start at an earlier position, as nothing that is before it has been overwritten. */
  size_t context_length;
  size_t chunk_length;
  size_t vocabulary_size;
  int64_t start_token; /* -1: none. */
  xgr_end_tokens end_tokens;
} xgr_convention;

xgr_status xgr_convention_find(const xgr_program* program, xgr_instance* instance, const xgr_generator_options* options,
                               xgr_convention* out_convention, xgr_error* error);

#endif
