/* Defines our arrays as XNNPACK's values. */
#ifndef XGR_RUNNERS_XNNPACK_VALUES_H
#define XGR_RUNNERS_XNNPACK_VALUES_H

#include <xnnpack.h>

#include "core/array.h"

/* A shape of XNNPACK's rank or less, as it is defined there: rank 0 is [1], and an unknown dim is 1. Gives the rank. */
size_t xgr_xnn_dims(const xgr_shape* shape, size_t out_dims[XNN_MAX_TENSOR_DIMS]);

/* xnn_datatype_invalid if XNNPACK has no such type. */
enum xnn_datatype xgr_xnn_datatype(const xgr_array* array);

/* A constant becomes a static value. Anything else is the external `external_id` with `flags`, or is internal if that
 * is XNN_INVALID_VALUE_ID. */
enum xnn_status xgr_xnn_define_value(xnn_subgraph_t subgraph, const xgr_array* array, uint32_t external_id,
                                     uint32_t flags, uint32_t* out_id);

#endif
