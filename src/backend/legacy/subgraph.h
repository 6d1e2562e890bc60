/* The XNNPACK subgraph of a payload, while the legacy compiler defines it. */
#ifndef XGR_BACKEND_LEGACY_SUBGRAPH_H
#define XGR_BACKEND_LEGACY_SUBGRAPH_H

#include "backend/legacy/legacy.h"

/* One node, with its tensors defined. An input that is empty or not given is XNN_INVALID_VALUE_ID. */
typedef struct xgr_legacy_node {
  xnn_subgraph_t subgraph;
  const xgr_payload* payload;
  const xgr_legacy_target* target;
  const xgr_payload_node* node;
  uint32_t inputs[XGR_PAYLOAD_MAX_INPUTS];
  uint32_t outputs[XGR_PAYLOAD_MAX_OUTPUTS];
  bool may_merge_clamps;
  int variant; /* Set by xgr_legacy_define_node: XNNPACK's unary or binary operator. */
} xgr_legacy_node;

/* An internal tensor; a constant if it has `data`. */
enum xnn_status xgr_legacy_define_tensor(xnn_subgraph_t subgraph, xgr_type type, const xgr_shape* shape,
                                         const void* data, uint32_t* out_id);

enum xnn_status xgr_legacy_define_node(xgr_legacy_node* node);

#endif
