/* What loads share across the process: arenas, thread pools and stores of packed weights. Each lives while a load holds
 * it. What is shared comes from the C library's allocator, and the rest from the load's. All of this is thread-safe. */
#ifndef XGR_BACKEND_DELEGATE_SHARED_H
#define XGR_BACKEND_DELEGATE_SHARED_H

#include "backend/settings.h"
#include "core/os/threads.h"
#include "executor/executor.h"
#include "xgr/backend.h"

typedef struct xgr_resource {
  xgr_workspace* workspace;
  xgr_mutex turn; /* Whoever uses the workspace holds this meanwhile. */
  pthreadpool_t pool;
  xgr_weight_store* weights;

  struct xgr_resource* next;
  xgr_allocator allocator;
  xgr_digest key; /* None: it is private. */
  size_t holder_count;
} xgr_resource;

/* Each of these gives a resource that has just the one thing. `model` stands for the model in sharing mode 1. */
xgr_status xgr_hold_workspace(const xgr_settings* settings, const void* model, xgr_allocator allocator,
                              xgr_resource** out_resource, xgr_error* error);
xgr_status xgr_hold_pool(const xgr_delegate_options* options, xgr_allocator allocator, xgr_resource** out_resource,
                         xgr_error* error);

/* Shared if the weight cache is on. Backed by the file `packed_cache_path`, unless that is empty. */
xgr_status xgr_hold_weights(const xgr_settings* settings, xgr_allocator allocator, xgr_resource** out_resource,
                            xgr_error* error);

/* Accepts NULL. */
void xgr_resource_release(xgr_resource* resource);

/* Writes the file of every shared store that has one. It tries them all, and reports the first failure. */
xgr_status xgr_save_shared_weights(xgr_error* error);

#endif
