/* Defines our arrays as XNNPACK's values. */
#ifndef XGR_OPERATORS_XNN_VALUES_H
#define XGR_OPERATORS_XNN_VALUES_H

#include "operators/xnnpack.h"

/* xnn_datatype_invalid if XNNPACK has no such type. */
enum xnn_datatype xgr_xnn_datatype(const xgr_array* array);

/* A constant becomes a static value. Anything else is the external `external_id` with `flags`, or is internal if that
 * is XNN_INVALID_VALUE_ID. */
enum xnn_status xgr_xnn_define_value(xnn_subgraph_t subgraph, const xgr_array* array, uint32_t external_id,
                                     uint32_t flags, uint32_t* out_id);

#endif
