/* Translates a parsed XNNPACK payload into nodes of a graph. Dims come from inference, never from the bounds. */
#ifndef XGR_FLATBUFFER_XNNPACK_TRANSLATE_H
#define XGR_FLATBUFFER_XNNPACK_TRANSLATE_H

#include "flatbuffer/xnnpack/payload.h"

/* What became of the payload in the graph. */
typedef struct xgr_translation {
  xgr_value_id* values;  /* For each of its values; XGR_NO_VALUE for one that is not used. */
  uint32_t* nodes;       /* For each of its nodes, the index of the one that does the work. */
  xgr_value_id* outputs; /* For each of its outputs: plain, and of the declared rank. */
} xgr_translation;

/* `inputs` has a plain value of the declared dtype and rank for each of the payload's inputs. The result lives in
 * `region`. The graph points only at those of the payload's bytes that outlive it. */
xgr_status xgr_payload_translate(const xgr_payload* payload, xgr_graph* graph, const xgr_value_id* inputs,
                                 xgr_region* region, xgr_translation* out_translation, xgr_error* error);

#endif
