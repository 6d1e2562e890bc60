/* An instance's state as bytes. */
#ifndef XGR_PROGRAM_SAVED_STATE_H
#define XGR_PROGRAM_SAVED_STATE_H

#include "program/states.h"

/* Reads all of the state. */
size_t xgr_states_saved_size(const xgr_states* states);

/* Whatever the state holds. */
size_t xgr_states_most_saved_size(const xgr_states* states);

xgr_status xgr_states_save(const xgr_states* states, void* buffer, size_t size, xgr_error* error);

/* A failure changes nothing. */
xgr_status xgr_states_restore(xgr_states* states, const void* saved, size_t size, xgr_error* error);

#endif
