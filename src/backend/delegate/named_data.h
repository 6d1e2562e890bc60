/* The named data that a delegate's init gets from its host, and which of it the host may free afterwards. */
#ifndef XGR_BACKEND_DELEGATE_NAMED_DATA_H
#define XGR_BACKEND_DELEGATE_NAMED_DATA_H

#include "flatbuffer/delegate_call.h"
#include "ir/kernel.h"
#include "xgr/backend.h"

/* Set `options`, and zero the rest. */
typedef struct xgr_host_data {
  const xgr_delegate_options* options;
  xgr_table index; /* By address. */
  XGR_VECTOR(struct xgr_host_blob) blobs;
} xgr_host_data;

xgr_named_data xgr_host_data_source(xgr_host_data* data);
xgr_constant_listener xgr_host_data_listener(xgr_host_data* data);

/* If the load has `succeeded`, tells the host of each blob that nothing has said it needs. Frees `data`. */
void xgr_host_data_finish(xgr_host_data* data, bool succeeded);

#endif
