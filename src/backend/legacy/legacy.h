/* The legacy compiler: runs a whole payload as one XNNPACK subgraph, defined straight from its nodes.
 *
 * XNNPACK checks few shapes, so a guard does: the payload as a graph with unknown input dims, which is never run. It
 * also holds the constants, aligned and padded. XNNPACK keeps stale tables and overlays when it reshapes a runtime, so
 * each set of shapes gets a runtime of its own, defined with the guard's exact dims over weights that are packed once.
 */
#ifndef XGR_BACKEND_LEGACY_LEGACY_H
#define XGR_BACKEND_LEGACY_LEGACY_H

#include "flatbuffer/xnnpack/translate.h"
#include "runners/xnnpack/weights.h"

/* Immutable. The bytes that `payload` points to may be gone: read constants from the guard. */
typedef struct xgr_legacy {
  xgr_region region;
  xgr_payload payload;
  xgr_graph* guard;
  xgr_translation in_guard;
} xgr_legacy;

/* Takes over `region`, in which the payload lives, even on failure. The result lives in it too. */
xgr_status xgr_legacy_create(const xgr_payload* payload, xgr_region* region, xgr_legacy** out_legacy, xgr_error* error);

/* Accepts NULL. */
void xgr_legacy_destroy(xgr_legacy* legacy);

/* One of the payload's values, which must be used, as the guard sees it. */
static inline const xgr_array* xgr_legacy_array(const xgr_legacy* legacy, uint32_t value) {
  return xgr_graph_array(legacy->guard, legacy->in_guard.values[value]);
}

/* Gives the shape of each of the payload's values, and after those the shape of each output as the host sees it. */
xgr_status xgr_legacy_infer(const xgr_legacy* legacy, const xgr_array* const* inputs, xgr_region* region,
                            xgr_shape** out_shapes, xgr_error* error);

/* Replaces the unknown dims of the values with plausible ones, for a runtime that is made but never run. */
void xgr_legacy_guess_dims(const xgr_legacy* legacy, xgr_shape* shapes);

typedef struct xgr_legacy_target {
  const xgr_shape* shapes;    /* Of each value, all known. */
  const void* const* filters; /* NULL, or for each node NULL or the bytes that stand in for its filter's. */
  xgr_region* region;         /* This and the cache must outlive the runtime. */
  xgr_xnn_cache* cache;
  const xgr_run_context* context; /* NULL for a runtime that is never run. */
} xgr_legacy_target;

/* The externals are the inputs and then the outputs, numbered from 0; an empty one is left out.
 * Fails with XGR_UNSUPPORTED if XNNPACK refuses. */
xgr_status xgr_legacy_compile(const xgr_legacy* legacy, const xgr_legacy_target* target, xnn_runtime_t* out_runtime,
                              xgr_error* error);

/* Whether XNNPACK packs the node's input 1, and its bias with it. */
bool xgr_legacy_packs_filter(const xgr_legacy* legacy, const xgr_payload_node* node);

/* Makes a runtime and drops it, packing as little as it can. Fails with XGR_UNSUPPORTED if XNNPACK refuses. */
xgr_status xgr_legacy_try(const xgr_legacy* legacy, const xgr_shape* shapes, xgr_error* error);

/* Adds the opaque node that runs it. The graph takes `legacy` over, even on failure. */
xgr_status xgr_legacy_append(xgr_legacy* legacy, xgr_graph* graph, const xgr_value_id* inputs,
                             xgr_value_id* out_outputs, xgr_error* error);

#endif
