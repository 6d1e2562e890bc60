/* Defines each kind of a payload's nodes in XNNPACK. */
#ifndef XGR_BACKEND_LEGACY_NODES_H
#define XGR_BACKEND_LEGACY_NODES_H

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
  bool has_bounded_input; /* Input 0 is known to be at least -1, or NaN. */
  uint32_t faults;
  int variant; /* XNNPACK's unary or binary operator. */
} xgr_legacy_node;

enum xnn_status xgr_legacy_define_node(const xgr_legacy_node* node);

/* The set of faults that it goes round, for a node that is this call in the guard. */
uint32_t xgr_legacy_detours(const xgr_call* twin);

#endif
