/* Decodes a kernel call whose operator the user has registered. */
#ifndef XGR_FLATBUFFER_METHOD_USER_CALL_H
#define XGR_FLATBUFFER_METHOD_USER_CALL_H

#include "flatbuffer/method/backends.h"
#include "flatbuffer/pte/slots.h"

/* NULL if none has that name. */
const xgr_operator* xgr_pte_find_user_operator(const xgr_pte_backends* backends, const char* name);

/* A failure names the operator. */
xgr_status xgr_pte_append_user_call(xgr_pte_slots* slots, const xgr_operator* registered, xgr_fb_vector arguments);

#endif
