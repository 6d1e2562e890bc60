/* A chain of float32 elementwise operators that runs as one step, a chunk at a time, so that its intermediate values
 * stay in the first-level cache. */
#ifndef XGR_OPERATORS_CHAIN_H
#define XGR_OPERATORS_CHAIN_H

#include "core/loop.h"
#include "ir/kernel.h"

enum { XGR_CHAIN_INPUTS = XGR_LOOP_OPERANDS - 1, XGR_CHAIN_LINKS = 12 };

/* One operator of the chain. An operand is an input, XGR_CHAIN_INPUTS + an earlier link, or XGR_CHAIN_NUMBER. */
enum { XGR_CHAIN_NUMBER = 255 };
typedef struct xgr_link {
  const xgr_op* op;
  uint8_t operands[2];
  float number;
  xgr_range range;
} xgr_link;

/* chain(inputs...): they broadcast, and the result is the last link's. */
typedef struct xgr_chain_params {
  int64_t link_count;
  xgr_link links[XGR_CHAIN_LINKS];
} xgr_chain_params;

extern const xgr_op xgr_op_chain;

/* Whether `op` can be a link. */
bool xgr_chain_takes(const xgr_op* op);

/* Also takes a lone elementwise node whose operator can be a link, if XNNPACK's kernel for it is slower or wrong. */
extern const xgr_kernel xgr_chain_kernel;

#endif
