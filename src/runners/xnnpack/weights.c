#include "runners/xnnpack/weights.h"

#include "core/numbers.h"
#include "runners/xnnpack/heap.h"

xgr_status xgr_xnn_check(enum xnn_status status, const char* action, xgr_error* error) {
  static const char* const names[] = {
      [xnn_status_uninitialized] = "not initialised",
      [xnn_status_invalid_parameter] = "invalid parameter",
      [xnn_status_invalid_state] = "invalid state",
      [xnn_status_unsupported_parameter] = "unsupported parameter",
      [xnn_status_unsupported_hardware] = "unsupported hardware",
      [xnn_status_out_of_memory] = "out of memory",
  };
  if (status == xnn_status_success) {
    return XGR_OK;
  }
  return xgr_fail(error, status == xnn_status_out_of_memory ? XGR_OUT_OF_MEMORY : XGR_UNSUPPORTED,
                  "XNNPACK cannot %s: %s", action,
                  (size_t)status < XGR_COUNT_OF(names) ? names[status] : "unknown status");
}

xgr_status xgr_xnn_initialize(xgr_error* error) { return xgr_xnn_check(xgr_xnn_start(), "start", error); }

xgr_digest xgr_xnn_filter_key(const xgr_weight_store* store, const xgr_call* call) {
  xgr_digest key = {0};
  xgr_digest_add_string(&key, "xnnpack");
  xgr_call_describe(call, &key);
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (call->inputs[i] != NULL) {
      xgr_weight_store_describe(store, call->inputs[i], &key);
    }
  }
  xgr_weight_store_describe(store, call->outputs[0], &key);
  return key;
}

/* XNNPACK's "offsets" mean whatever `offset_to_addr` says. Ours are addresses. */
#define MISS SIZE_MAX

static xgr_xnn_filter* find_filter(const xgr_xnn_cache* cache, const struct xnn_weights_cache_look_up_key* key) {
  for (size_t i = 0; i < cache->filter_count; i++) {
    if (cache->filters[i].source == key->kernel) {
      return &cache->filters[i];
    }
  }
  return NULL;
}

static size_t offset_of(const void* packed) { return packed != NULL ? (uintptr_t)packed : MISS; }

static size_t look_up(void* context, const struct xnn_weights_cache_look_up_key* key) {
  xgr_xnn_cache* cache = context;
  xgr_xnn_filter* filter = find_filter(cache, key);
  if (filter != NULL && cache->load != NULL) {
    filter->is_never_reread = true;
    if (filter->packed == NULL && xgr_weight_store_find(cache->load->weights, filter->key, cache->load->region,
                                                        &filter->packed, NULL) != XGR_OK) {
      return MISS;
    }
  }
  return offset_of(filter != NULL ? filter->packed : NULL);
}

static void* reserve_space(void* context, size_t size) {
  xgr_xnn_cache* cache = context;
  xgr_block_free(cache->allocator, &cache->reserved);
  cache->failed = cache->failed || !xgr_block_reserve(cache->allocator, &cache->reserved, size);
  return cache->reserved.data;
}

static const void* keep_unlisted(xgr_xnn_cache* cache) {
  const xgr_block block = cache->reserved;
  if (!XGR_VECTOR_PUSH(cache->allocator, &cache->unlisted, block)) {
    return NULL;
  }
  cache->reserved = (xgr_block){0};
  return block.data;
}

static size_t look_up_or_insert(void* context, const struct xnn_weights_cache_look_up_key* key, void* data,
                                size_t size) {
  (void)data;
  (void)size;
  xgr_xnn_cache* cache = context;
  xgr_xnn_filter* filter = find_filter(cache, key);
  if (filter != NULL && filter->packed == NULL && cache->load != NULL) {
    (void)xgr_weight_store_insert(cache->load->weights, filter->key, &cache->reserved, cache->load->region,
                                  &filter->packed, NULL);
  }
  const void* packed = filter != NULL && filter->packed != NULL ? filter->packed : keep_unlisted(cache);
  xgr_block_free(cache->allocator, &cache->reserved);
  cache->failed = cache->failed || packed == NULL;
  return offset_of(packed);
}

static bool is_finalized(void* context) {
  (void)context;
  return true;
}

static void* offset_to_addr(void* context, size_t offset) {
  (void)context;
  return (void*)offset; /* NOLINT(performance-no-int-to-ptr) */
}

void xgr_xnn_cache_init_for_run(xgr_xnn_cache* cache, const xgr_xnn_filter* filters, size_t filter_count,
                                xgr_allocator allocator) {
  *cache = (xgr_xnn_cache){
      .provider = {.context = cache,
                   .look_up = look_up,
                   .reserve_space = reserve_space,
                   .look_up_or_insert = look_up_or_insert,
                   .is_finalized = is_finalized,
                   .offset_to_addr = offset_to_addr},
      .filters = (xgr_xnn_filter*)filters,
      .filter_count = filter_count,
      .allocator = allocator,
  };
}

void xgr_xnn_cache_init_for_load(xgr_xnn_cache* cache, xgr_xnn_filter* filters, size_t filter_count,
                                 const xgr_load_context* load) {
  xgr_xnn_cache_init_for_run(cache, filters, filter_count, xgr_weight_store_allocator(load->weights));
  cache->load = load;
}

void xgr_xnn_cache_free(xgr_xnn_cache* cache) {
  for (size_t i = 0; i < cache->unlisted.count; i++) {
    xgr_block_free(cache->allocator, &cache->unlisted.items[i]);
  }
  xgr_free(cache->allocator, cache->unlisted.items);
  xgr_block_free(cache->allocator, &cache->reserved);
  *cache = (xgr_xnn_cache){0};
}

xgr_status xgr_xnn_create_runtime(xnn_subgraph_t subgraph, xgr_xnn_cache* cache, const xgr_run_context* context,
                                  xnn_runtime_t* out_runtime, xgr_error* error) {
  /* XNNPACK frees a workspace of its own making with the wrong call, so it always gets one of ours. */
  xnn_workspace_t own = NULL;
  if (context == NULL) {
    XGR_TRY(xgr_xnn_check(xnn_create_workspace(&own), "create a workspace", error));
  }
  *out_runtime = NULL;
  cache->failed = false;
  (void)xgr_xnn_ran_out_of_memory();
  enum xnn_status status = xnn_create_runtime_v4(subgraph, &cache->provider,
                                                 context != NULL ? context->runner_states[XGR_RUNNER_XNNPACK] : own,
                                                 context != NULL ? context->pool : NULL, 0, out_runtime);
  if (own != NULL) {
    xnn_release_workspace(own);
  }
  if (cache->failed || xgr_xnn_ran_out_of_memory()) {
    xnn_delete_runtime(*out_runtime);
    *out_runtime = NULL;
    status = xnn_status_out_of_memory;
  }
  return xgr_xnn_check(status, "create the operator", error);
}
