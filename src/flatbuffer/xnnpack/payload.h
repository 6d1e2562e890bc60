/* Reads the payload of an XnnpackBackend call. */
#ifndef XGR_FLATBUFFER_XNNPACK_PAYLOAD_H
#define XGR_FLATBUFFER_XNNPACK_PAYLOAD_H

#include "flatbuffer/xnnpack/program.h"

/* Reads the payload and the named data of `call`. The result lives in `region`, and points into both. */
xgr_status xgr_payload_parse(const xgr_delegate_call* call, xgr_region* region, xgr_payload* out_payload,
                             xgr_error* error);

#endif
