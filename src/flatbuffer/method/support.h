/* Whether xgr has everything that a program calls. Asked before any method is decoded, so that one message can say all
 * that is missing. */
#ifndef XGR_FLATBUFFER_METHOD_SUPPORT_H
#define XGR_FLATBUFFER_METHOD_SUPPORT_H

#include "flatbuffer/method/backends.h"
#include "flatbuffer/pte/file.h"

/* Fails with XGR_UNSUPPORTED, naming a missing backend, or else the missing operators of all methods. */
xgr_status xgr_pte_check_support(const xgr_pte_file* file, const xgr_pte_backends* backends, xgr_allocator allocator,
                                 xgr_error* error);

/* `delegate` is a BackendDelegate. Fails with XGR_UNSUPPORTED, and advice. */
xgr_status xgr_pte_find_backend(const xgr_pte_backends* backends, xgr_fb_table delegate,
                                const xgr_pte_backend** out_backend, xgr_error* error);

/* An Operator as "aten::add.out". */
typedef struct xgr_pte_operator_name {
  char text[128];
} xgr_pte_operator_name;
xgr_pte_operator_name xgr_pte_operator_text(xgr_fb_table table);

#endif
