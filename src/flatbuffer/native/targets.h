/* From the operator that a node names to the row of the ATen table that translates it. The table has the forms with
 * outs, which a .pte calls. The functional, in-place and aliasing forms take the same arguments before those. */
#ifndef XGR_FLATBUFFER_NATIVE_TARGETS_H
#define XGR_FLATBUFFER_NATIVE_TARGETS_H

#include "flatbuffer/aten/aten.h"

#define XGR_NATIVE_COND "torch.ops.higher_order.cond"

typedef struct xgr_native_target {
  const xgr_aten_operator* row; /* NULL if xgr lacks it. */
  bool is_in_place;             /* Its result replaces its first argument. */
} xgr_native_target;

/* `name` is such as "torch.ops.aten.add.Tensor" or "_operator.mul". */
xgr_native_target xgr_native_find_target(xgr_fb_string name);

#endif
