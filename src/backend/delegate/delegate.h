/* A lone payload, loaded as a graph of its own. */
#ifndef XGR_BACKEND_DELEGATE_DELEGATE_H
#define XGR_BACKEND_DELEGATE_DELEGATE_H

#include <stdatomic.h>

#include "backend/delegate/shared.h"
#include "flatbuffer/delegate_call.h"
#include "xgr/backend.h"

/* Whether the payload has an argument's dims in the argument's dim order. */
typedef enum xgr_ordering { XGR_ORDERING_UNDECIDED, XGR_ORDERING_PERMUTED, XGR_ORDERING_UNPERMUTED } xgr_ordering;

/* Ties an input or output of the graph to an argument. */
typedef struct xgr_binding {
  xgr_delegate_port port;
  xgr_ordering ordering;
  xgr_shape shape; /* An input's, in memory order, during a call. */
} xgr_binding;

typedef XGR_VECTOR(xgr_binding) xgr_bindings;

struct xgr_delegate {
  xgr_allocator allocator;
  xgr_delegate_info info;
  xgr_bindings inputs;
  xgr_bindings outputs;
  xgr_tensor* tensors; /* One for each input. */
  xgr_buffer* buffers; /* One for each output. */
  xgr_resource* weights;
  xgr_resource* workspace;
  xgr_resource* threads;
  bool keeps_workers_spinning;
  xgr_plan* plan;
  xgr_block* state_blocks;
  const xgr_block** states; /* Points at each of those. */
  xgr_executor* executor;
  atomic_bool is_busy;
};

#endif
