/* One node, translated by its row of the ATen table. It is first written down as a .pte would have the call: the
 * arguments, the outs, and then what is returned. */
#ifndef XGR_FLATBUFFER_NATIVE_CALL_H
#define XGR_FLATBUFFER_NATIVE_CALL_H

#include "flatbuffer/native/scope.h"
#include "flatbuffer/native/targets.h"

/* Set the first members, and zero the rest. */
typedef struct xgr_native_call {
  xgr_native_scope* scope;
  xgr_fb_table node;
  xgr_dtype result_dtype; /* In place of the declared one, unless it is XGR_DTYPE_NONE. */

  xgr_native_target target;
  XGR_VECTOR(xgr_native_value*) results; /* Those of a list one by one. Nothing has been assigned to them. */
  XGR_VECTOR(xgr_aten_record) records;   /* The arguments come first. */
  XGR_VECTOR(xgr_value_id) values;       /* Of each record, after the call. */
  XGR_VECTOR(uint8_t) bytes;
  size_t first_result; /* Among the records. */
  int64_t first_index;
} xgr_native_call;

/* Free the call even if this fails. */
xgr_status xgr_native_call_translate(xgr_native_call* call);
void xgr_native_call_free(xgr_native_call* call);

#endif
