/* An instance's state: the mutable buffers of all its methods, each held once. */
#ifndef XGR_PROGRAM_STATES_H
#define XGR_PROGRAM_STATES_H

#include "program/program.h"

typedef struct xgr_state_buffer {
  xgr_block block;
  xgr_bytes initial;
} xgr_state_buffer;

typedef struct xgr_states {
  xgr_region region;
  const xgr_program* program;
  xgr_digest* model; /* The program's digest, from when it is first needed. */
  xgr_state_buffer* buffers;
  size_t count;
  size_t size;
  xgr_digest layout;             /* Stands for the buffers' places and sizes. */
  const xgr_block*** of_methods; /* For each method, the block of each state of its graph. */
} xgr_states;

/* Free `states` even if this fails. */
xgr_status xgr_states_init(xgr_states* states, const xgr_program* program, xgr_error* error);
void xgr_states_free(xgr_states* states);
void xgr_states_reset(xgr_states* states);

size_t xgr_states_saved_size(const xgr_states* states);
xgr_status xgr_states_save(const xgr_states* states, void* buffer, size_t size, xgr_error* error);

/* A failure changes nothing. */
xgr_status xgr_states_restore(xgr_states* states, const void* saved, size_t size, xgr_error* error);

#endif
