#include "backend/delegate/shared.h"

static xgr_mutex list_mutex = XGR_MUTEX_INITIALIZER;
static xgr_resource* shared_list;

typedef xgr_status filler(xgr_resource* resource, const void* argument, xgr_error* error);

static void destroy(xgr_resource* resource) {
  xgr_workspace_destroy(resource->workspace);
  xgr_pool_destroy(resource->pool);
  xgr_weight_store_release(resource->weights);
  xgr_mutex_destroy(&resource->turn);
  xgr_free(resource->allocator, resource);
}

static xgr_status create(xgr_digest key, xgr_allocator allocator, filler* fill, const void* argument,
                         xgr_resource** out_resource, xgr_error* error) {
  xgr_resource* resource = xgr_allocate(allocator, 1, sizeof *resource);
  if (resource == NULL) {
    return xgr_out_of_memory(error);
  }
  *resource = (xgr_resource){.allocator = allocator, .key = key, .holder_count = 1};
  xgr_mutex_init(&resource->turn);
  const xgr_status status = fill(resource, argument, error);
  if (status != XGR_OK) {
    destroy(resource);
    return status;
  }
  *out_resource = resource;
  return XGR_OK;
}

/* The link that points at the resource with this key, or the one at the end of the list. */
static xgr_resource** link_to(xgr_digest key) {
  xgr_resource** link = &shared_list;
  while (*link != NULL && !xgr_digests_equal((*link)->key, key)) {
    link = &(*link)->next;
  }
  return link;
}

static xgr_status hold(xgr_digest key, xgr_allocator allocator, filler* fill, const void* argument,
                       xgr_resource** out_resource, xgr_error* error) {
  if (xgr_digest_is_none(key)) {
    return create(key, allocator, fill, argument, out_resource, error);
  }
  xgr_mutex_lock(&list_mutex);
  xgr_resource** link = link_to(key);
  xgr_status status = XGR_OK;
  if (*link != NULL) {
    (*link)->holder_count++;
  } else {
    status = create(key, (xgr_allocator){0}, fill, argument, link, error);
  }
  *out_resource = *link;
  xgr_mutex_unlock(&list_mutex);
  return status;
}

void xgr_resource_release(xgr_resource* resource) {
  bool is_last = resource != NULL;
  if (resource != NULL && !xgr_digest_is_none(resource->key)) {
    xgr_mutex_lock(&list_mutex);
    is_last = --resource->holder_count == 0;
    if (is_last) {
      *link_to(resource->key) = resource->next;
    }
    xgr_mutex_unlock(&list_mutex);
  }
  if (is_last) {
    destroy(resource);
  }
}

static xgr_digest key_if(bool is_shared, const char* kind, int64_t number, const char* text) {
  xgr_digest key = {0};
  if (is_shared) {
    xgr_digest_add_string(&key, kind);
    xgr_digest_add_int(&key, number);
    xgr_digest_add_string(&key, text);
  }
  return key;
}

static xgr_status fill_workspace(xgr_resource* resource, const void* argument, xgr_error* error) {
  (void)argument;
  return xgr_workspace_create(resource->allocator, &resource->workspace, error);
}

xgr_status xgr_hold_workspace(const xgr_settings* settings, const void* model, xgr_allocator allocator,
                              xgr_resource** out_resource, xgr_error* error) {
  const bool is_per_model = settings->workspace_sharing_mode == XGR_SHARE_PER_MODEL;
  const bool is_shared = is_per_model ? model != NULL : settings->workspace_sharing_mode == XGR_SHARE_PER_PROCESS;
  return hold(key_if(is_shared, "workspace", is_per_model ? (intptr_t)model : 0, ""), allocator, fill_workspace, NULL,
              out_resource, error);
}

static xgr_status fill_pool(xgr_resource* resource, const void* argument, xgr_error* error) {
  const xgr_delegate_options* options = argument;
  return xgr_pool_create_on(options->host_threads, options->thread_count, &resource->pool, error);
}

xgr_status xgr_hold_pool(const xgr_delegate_options* options, xgr_allocator allocator, xgr_resource** out_resource,
                         xgr_error* error) {
  xgr_digest key = key_if(options->shares_threads, "pool", (int64_t)options->thread_count, "");
  if (options->shares_threads) {
    xgr_digest_add(&key, &options->host_threads, sizeof options->host_threads);
  }
  return hold(key, allocator, fill_pool, options, out_resource, error);
}

/* All that decides how weights are packed, apart from what is in their keys. */
static xgr_digest build_and_cpu(void) {
  xgr_digest digest = {0};
  xgr_digest_add_string(&digest, xgr_version());
  xgr_digest_add_string(&digest, XGR_BUILD_ID);
  xgr_cpu_describe(&digest);
  return digest;
}

static xgr_status fill_weights(xgr_resource* resource, const void* argument, xgr_error* error) {
  const xgr_settings* settings = argument;
  const bool has_file = settings->packed_cache_path[0] != 0;
  XGR_TRY(xgr_weight_store_create(resource->allocator, settings->weight_cache_enabled || has_file, &resource->weights,
                                  error));
  return has_file ? xgr_weight_store_attach(resource->weights, settings->packed_cache_path, build_and_cpu(),
                                            settings->trust_files, error)
                  : XGR_OK;
}

xgr_status xgr_hold_weights(const xgr_settings* settings, xgr_allocator allocator, xgr_resource** out_resource,
                            xgr_error* error) {
  return hold(key_if(settings->weight_cache_enabled, "weights",
                     settings->trust_files && settings->packed_cache_path[0] != 0, settings->packed_cache_path),
              allocator, fill_weights, settings, out_resource, error);
}

xgr_status xgr_save_shared_weights(xgr_error* error) {
  xgr_status first_failure = XGR_OK;
  xgr_mutex_lock(&list_mutex);
  for (const xgr_resource* resource = shared_list; resource != NULL; resource = resource->next) {
    const xgr_status status = resource->weights != NULL
                                  ? xgr_weight_store_save(resource->weights, first_failure == XGR_OK ? error : NULL)
                                  : XGR_OK;
    first_failure = first_failure == XGR_OK ? status : first_failure;
  }
  xgr_mutex_unlock(&list_mutex);
  return first_failure;
}
