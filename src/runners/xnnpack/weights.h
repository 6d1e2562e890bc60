/* What every user of XNNPACK needs: starting it, its statuses, and a weights cache on top of our store. */
#ifndef XGR_RUNNERS_XNNPACK_WEIGHTS_H
#define XGR_RUNNERS_XNNPACK_WEIGHTS_H

#include <xnnpack.h>

#include "ir/kernel.h"

/* May be called any number of times, from any thread. */
xgr_status xgr_xnn_initialize(xgr_error* error);

/* Passes success on. Running out of memory stays that; every other failure becomes XGR_UNSUPPORTED, with the message
 * "XNNPACK cannot <action>: <its status>". */
xgr_status xgr_xnn_check(enum xnn_status status, const char* action, xgr_error* error);

/* One filter that XNNPACK packs. XNNPACK asks for it by address, so no two in one runtime may share one. */
typedef struct xgr_xnn_filter {
  const void* source;
  xgr_digest key;       /* Covers all that is baked into the packed bytes: see xgr_xnn_filter_key. */
  const void* packed;   /* Filled in at load. */
  bool is_never_reread; /* Filled in at load: false if XNNPACK packs it again for every runtime. */
} xgr_xnn_filter;

/* The key of a node whose input 1 XNNPACK packs: its operator, parameters, constants, and the types around it. */
xgr_digest xgr_xnn_filter_key(const xgr_weight_store* store, const xgr_call* call);

/* The cache of one XNNPACK runtime, which it must outlive without moving. */
typedef struct xgr_xnn_cache {
  struct xnn_weights_cache_provider provider;
  xgr_xnn_filter* filters;
  size_t filter_count;
  const xgr_load_context* load;
  xgr_allocator allocator;
  xgr_block reserved;
  bool failed; /* XNNPACK does not look at what an insertion returns. */
  XGR_VECTOR(xgr_block) unlisted;
} xgr_xnn_cache;

/* For a runtime made at load: finds each filter in the store or packs it there, and fills in `filters`. */
void xgr_xnn_cache_init_for_load(xgr_xnn_cache* cache, xgr_xnn_filter* filters, size_t filter_count,
                                 const xgr_load_context* load);

/* For an instance's runtime: only reads `filters`, so any number of threads may share them. */
void xgr_xnn_cache_init_for_run(xgr_xnn_cache* cache, const xgr_xnn_filter* filters, size_t filter_count,
                                xgr_allocator allocator);

/* Accepts all zeros. */
void xgr_xnn_cache_free(xgr_xnn_cache* cache);

/* `context` is NULL for the runtime that is made at load only to pack the weights. */
xgr_status xgr_xnn_create_runtime(xnn_subgraph_t subgraph, xgr_xnn_cache* cache, const xgr_run_context* context,
                                  xnn_runtime_t* out_runtime, xgr_error* error);

#endif
