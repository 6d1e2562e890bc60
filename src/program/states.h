/* An instance's state: the mutable buffers of all its methods, each held once. */
#ifndef XGR_PROGRAM_STATES_H
#define XGR_PROGRAM_STATES_H

#include "program/program.h"

typedef struct xgr_state_buffer {
  xgr_block block;
  xgr_bytes initial;
  const xgr_array* declared; /* By the first method that has it. */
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

/* Gives a range of the buffer these contents, or for NULL its initial ones. It writes only the pieces that differ, so
 * that the pages of a cache that were never used still cost no memory. */
void xgr_state_buffer_write(const xgr_state_buffer* buffer, size_t offset, const uint8_t* contents, size_t size);

#endif
