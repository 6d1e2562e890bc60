/* A program's side of a delegate call: hands the backend its payload, and adapts tensors to and from its ports. */
#ifndef XGR_FLATBUFFER_METHOD_DELEGATE_H
#define XGR_FLATBUFFER_METHOD_DELEGATE_H

#include "flatbuffer/method/backends.h"
#include "flatbuffer/pte/slots.h"

/* `delegate` is a BackendDelegate, and `arguments` are the value indices of the DelegateCall. */
xgr_status xgr_pte_append_delegate_call(xgr_pte_slots* slots, const xgr_pte_backends* backends, xgr_fb_table delegate,
                                        xgr_fb_vector arguments);

#endif
