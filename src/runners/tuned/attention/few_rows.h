/* The part of the float32 attention kernel that serves a decoder's steps, where packing the keys would not pay. */
#ifndef XGR_RUNNERS_TUNED_ATTENTION_FEW_ROWS_H
#define XGR_RUNNERS_TUNED_ATTENTION_FEW_ROWS_H

#include "ir/kernel.h"

/* Whether the next two take the call. It depends on shapes and strides alone. */
bool xgr_attention_has_few_rows(const xgr_call* call);

xgr_status xgr_reshape_few_rows(xgr_invocation* step, xgr_error* error);
xgr_status xgr_attend_few_rows(xgr_invocation* step, xgr_error* error);

#endif
