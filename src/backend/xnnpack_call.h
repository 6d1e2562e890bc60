/* Puts one call of XnnpackBackend into a graph. */
#ifndef XGR_BACKEND_XNNPACK_CALL_H
#define XGR_BACKEND_XNNPACK_CALL_H

#include "backend/settings.h"
#include "flatbuffer/delegate_call.h"
#include "xgr/inspect.h"

#define XGR_XNNPACK_BACKEND_ID "XnnpackBackend"

/* With `use_graph_runtime`, or for a payload that XNNPACK cannot run correctly, it adds the payload's own nodes.
 * Otherwise it adds one opaque node that the legacy compiler runs. The strings in `out_info` live forever. */
xgr_status xgr_xnnpack_call_append(const xgr_delegate_call* call, const xgr_settings* settings,
                                   xgr_delegate_info* out_info, xgr_error* error);

#endif
