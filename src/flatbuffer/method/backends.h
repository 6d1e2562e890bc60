/* The backends that a program's delegates may name, and the operators that the user has registered. They live above
 * this layer, so the decoder is handed them. */
#ifndef XGR_FLATBUFFER_METHOD_BACKENDS_H
#define XGR_FLATBUFFER_METHOD_BACKENDS_H

#include "flatbuffer/delegate_call.h"
#include "xgr/operator.h"

typedef struct xgr_pte_backend {
  const char* id;
  xgr_status (*append)(void* context, const xgr_delegate_call* call, xgr_error* error);
} xgr_pte_backend;

typedef struct xgr_pte_backends {
  const xgr_pte_backend* items;
  size_t count;
  void* context;
  const xgr_operator* operators; /* They outlive the graph. */
  size_t operator_count;
} xgr_pte_backends;

#endif
