/* Views and writes in place, as data flow. A write goes down to the tensor that owns the storage, and every view of
 * that is then made anew. What nothing reads afterwards is dead code. */
#ifndef XGR_FLATBUFFER_NATIVE_ALIASES_H
#define XGR_FLATBUFFER_NATIVE_ALIASES_H

#include "flatbuffer/native/scope.h"

/* `view` is the one result of `node`. This does nothing unless it shares the storage of the first argument. */
xgr_status xgr_native_note_view(xgr_native_scope* scope, xgr_fb_table node, xgr_native_value* view);

/* Gives a tensor new contents, which every alias of it then shows. */
xgr_status xgr_native_write(xgr_native_scope* scope, xgr_native_value* tensor, xgr_value_id contents);

#endif
