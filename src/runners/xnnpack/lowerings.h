/* Which operators XNNPACK has. */
#ifndef XGR_RUNNERS_XNNPACK_LOWERINGS_H
#define XGR_RUNNERS_XNNPACK_LOWERINGS_H

#include "runners/xnnpack/lowering.h"

typedef struct xgr_xnn_operator {
  const xgr_op* op;
  const xgr_xnn_lowering* lowering;
  int variant; /* As in xgr_xnn_node. */
} xgr_xnn_operator;

/* NULL if it has none. */
const xgr_xnn_operator* xgr_xnn_operator_of(const xgr_op* op);

/* NULL, or what XNNPACK lacks for this node, in words that live forever. It leaves out some of what XNNPACK refuses
 * with a status. */
const char* xgr_xnn_lacks(const xgr_call* call);

#endif
