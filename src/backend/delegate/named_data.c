#include "backend/delegate/named_data.h"

struct xgr_host_blob {
  const void* address;
  bool is_needed, is_released;
};

static bool remember(xgr_host_data* data, const void* address) {
  const xgr_digest key = xgr_digest_of_address(address);
  size_t unused = 0;
  data->index.allocator = data->options->allocator;
  return xgr_table_find(&data->index, key, &unused) ||
         (XGR_VECTOR_PUSH(data->options->allocator, &data->blobs, (struct xgr_host_blob){.address = address}) &&
          xgr_table_put(&data->index, key, data->blobs.count - 1));
}

static xgr_status find(void* context, xgr_fb_string key, xgr_bytes* out_bytes, xgr_error* error) {
  xgr_host_data* data = context;
  const xgr_delegate_options* options = data->options;
  const void* address = NULL;
  size_t size = 0;
  const xgr_status status = options->find_data != NULL
                                ? options->find_data(options->find_data_context, key.text, key.size, &address, &size)
                                : XGR_NOT_FOUND;
  if (status != XGR_OK) {
    return xgr_fail(error, status, "cannot get the named data '%.*s': %s", XGR_FB_TEXT(key), xgr_status_name(status));
  }
  *out_bytes = (xgr_bytes){address, address != NULL ? size : 0};
  return address == NULL || remember(data, address) ? XGR_OK : xgr_out_of_memory(error);
}

/* A payload uses each blob from its start. */
static void mark_needed(void* context, xgr_bytes bytes) {
  xgr_host_data* data = context;
  size_t index = 0;
  if (xgr_table_find(&data->index, xgr_digest_of_address(bytes.data), &index)) {
    data->blobs.items[index].is_needed = true;
  }
}

static void release(const xgr_host_data* data, struct xgr_host_blob* blob) {
  if (!blob->is_needed && !blob->is_released) {
    blob->is_released = true;
    data->options->release_data(data->options->find_data_context, blob->address);
  }
}

static void release_early(void* context, const void* address) {
  xgr_host_data* data = context;
  size_t index = 0;
  if (xgr_table_find(&data->index, xgr_digest_of_address(address), &index)) {
    release(data, &data->blobs.items[index]);
  }
}

xgr_named_data xgr_host_data_source(xgr_host_data* data) { return (xgr_named_data){data, find}; }

xgr_constant_listener xgr_host_data_listener(xgr_host_data* data) {
  const bool is_early = data->options->release_data != NULL && data->options->releases_data_early;
  return (xgr_constant_listener){
      .context = data, .is_needed = mark_needed, .is_unread = is_early ? release_early : NULL};
}

void xgr_host_data_finish(xgr_host_data* data, bool succeeded) {
  const xgr_delegate_options* options = data->options;
  for (size_t i = 0; succeeded && options->release_data != NULL && i < data->blobs.count; i++) {
    release(data, &data->blobs.items[i]);
  }
  xgr_free(options->allocator, data->blobs.items);
  xgr_table_free(&data->index);
}
