/* One delegate call, as its host presents it to the backend that turns it into nodes. The host is a program's decoder,
 * or the backend itself when ExecuTorch hands it a lone payload. */
#ifndef XGR_FLATBUFFER_DELEGATE_CALL_H
#define XGR_FLATBUFFER_DELEGATE_CALL_H

#include "flatbuffer/reader/reader.h"
#include "ir/graph.h"

/* Blobs by key. `find` fails with XGR_NOT_FOUND, naming the key. The bytes stay valid while the graph lives. */
typedef struct xgr_named_data {
  void* context;
  xgr_status (*find)(void* context, xgr_fb_string key, xgr_bytes* out_bytes, xgr_error* error);
} xgr_named_data;

/* What a payload declares for one of its arguments. */
typedef struct xgr_delegate_port {
  uint32_t argument; /* Its index among the call's arguments. */
  xgr_dtype dtype;   /* Plain: the backend adds and removes quantisation. */
  xgr_shape bounds;  /* In memory order. A tensor of rank 0 is [1]. */
  /* As MLX and NPTG have it instead: `bounds` is the shape in PyTorch's order, with XGR_UNKNOWN for a dynamic dim. An
   * int is an int64 of rank 0, and an output takes the type of its argument. */
  bool is_logical;
} xgr_delegate_port;

/* Only the payload knows which arguments are inputs, so the backend asks: first `read` once for each input that it
 * uses, then `write` once for each output. The values have the port's dtype, rank and memory order; the host adapts
 * them to its own tensors. */
typedef struct xgr_delegate_call {
  xgr_graph* graph;
  xgr_bytes payload;
  bool payload_outlives_graph; /* False: whatever is kept from it must be copied. */
  xgr_graph* root;             /* The method's, which has the states. Not `graph` within a cond, a map or a scan. */
  xgr_named_data named_data;
  void* host;
  xgr_status (*read)(void* host, const xgr_delegate_port* port, xgr_value_id* out_value, xgr_error* error);
  xgr_status (*write)(void* host, const xgr_delegate_port* port, xgr_value_id value, xgr_error* error);

  /* Within those only: the contents of a state that the call has added to the root, and then its new contents. */
  xgr_status (*read_state)(void* host, uint32_t state, xgr_value_id* out_value);
  xgr_status (*write_state)(void* host, uint32_t state, xgr_value_id value);
} xgr_delegate_call;

#endif
