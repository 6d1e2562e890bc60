#include "memory/weight_store.h"

#include <string.h>

#include "core/numbers.h"
#include "core/os/system.h"
#include "core/os/threads.h"
#include "memory/packed_file.h"
#include "memory/slabs.h"

enum { SAMPLE_SIZE = 64 };

typedef struct entry {
  xgr_weight_store* store;
  xgr_packed_entry packed; /* Its bytes are in the block, or in the mapping. */
  xgr_block block;         /* Goes, with the bytes, once no region holds it. The entry stays, for its key's next use. */
  const xgr_stored_weights* stored; /* NULL unless the file lists it, and has not been found wrong. */
  size_t holder_count;
  bool was_held;
} entry;

struct xgr_weight_store {
  xgr_mutex mutex;
  xgr_region region; /* The entries. */
  xgr_slabs slabs;   /* The weights, unless the caller has an allocator. */
  xgr_table index;
  XGR_VECTOR(entry*) entries;
  size_t reference_count; /* The creator's, and one for each hold on an entry. */
  size_t size;
  bool shared;

  const char* path; /* NULL: it has no file. */
  xgr_digest build;
  xgr_packed_file file;
  xgr_bytes mapping; /* Of a file that is trusted. */
  bool file_is_behind;
};

xgr_status xgr_weight_store_create(xgr_allocator allocator, bool shared, xgr_weight_store** out_store,
                                   xgr_error* error) {
  xgr_weight_store* store = xgr_allocate(allocator, 1, sizeof *store);
  *out_store = store;
  if (store == NULL) {
    return xgr_out_of_memory(error);
  }
  xgr_mutex_init(&store->mutex);
  xgr_slabs_init(&store->slabs);
  store->region.allocator = store->index.allocator = allocator;
  store->reference_count = 1;
  store->shared = shared;
  return XGR_OK;
}

xgr_allocator xgr_weight_store_allocator(xgr_weight_store* store) {
  return store->region.allocator.reallocate != NULL ? store->region.allocator : xgr_slabs_allocator(&store->slabs);
}

void xgr_weight_store_release(xgr_weight_store* store) {
  if (store == NULL) {
    return;
  }
  xgr_mutex_lock(&store->mutex);
  const bool is_last = --store->reference_count == 0;
  xgr_mutex_unlock(&store->mutex);
  if (is_last) {
    const xgr_allocator allocator = store->region.allocator;
    xgr_free(allocator, store->entries.items);
    xgr_file_unmap(store->mapping);
    xgr_packed_file_close(&store->file, allocator);
    xgr_table_free(&store->index);
    xgr_region_free(&store->region);
    xgr_slabs_destroy(&store->slabs);
    xgr_mutex_destroy(&store->mutex);
    xgr_free(allocator, store);
  }
}

void xgr_weight_store_describe(const xgr_weight_store* store, const xgr_array* array, xgr_digest* key) {
  xgr_type_describe(xgr_array_type(array), key);
  if (!array->is_constant) {
    return;
  }
  xgr_digest_add(key, array->shape.dims, array->shape.rank * sizeof array->shape.dims[0]);
  if (!xgr_digest_is_none(array->identity)) {
    /* A name is the exporter's hash of the bytes. Their two ends catch a file that was edited under the same names. */
    const size_t size = xgr_array_size(array);
    const size_t sample = xgr_min_size(size, SAMPLE_SIZE);
    xgr_digest_add(key, &array->identity, sizeof array->identity);
    xgr_digest_add(key, array->data, sample);
    xgr_digest_add(key, (const uint8_t*)array->data + size - sample, sample);
  } else if (store->shared || !array->is_borrowed) {
    /* The address of a constant that a graph owns is given out again once that constant has been packed. */
    xgr_digest_add(key, array->data, xgr_array_size(array));
  } else {
    xgr_digest_add(key, &array->data, sizeof array->data);
  }
}

static void free_block(entry* each) {
  each->packed.bytes = each->block.data != NULL ? (xgr_bytes){0} : each->packed.bytes;
  xgr_block_free(xgr_weight_store_allocator(each->store), &each->block);
}

/* Gives an entry its bytes if the file still has them. False when memory runs out. */
static bool read_stored(entry* each) {
  xgr_weight_store* store = each->store;
  const xgr_stored_weights* stored = each->stored;
  if (stored == NULL || each->packed.bytes.data != NULL) {
    return true;
  }
  const size_t size = (size_t)stored->size;
  const bool is_mapped = store->mapping.data != NULL;
  if (!is_mapped && !xgr_block_reserve(xgr_weight_store_allocator(store), &each->block, size)) {
    return false;
  }
  const uint8_t* data = is_mapped ? store->mapping.data + stored->offset : each->block.data;
  if ((is_mapped || xgr_file_read(&store->file.file, (size_t)stored->offset, size, each->block.data)) &&
      xgr_stored_weights_match(stored, data)) {
    each->packed.bytes = (xgr_bytes){data, size};
  } else {
    each->stored = NULL;
    free_block(each);
  }
  return true;
}

static void let_go(void* object) {
  entry* held = object;
  xgr_weight_store* store = held->store;
  xgr_mutex_lock(&store->mutex);
  if (--held->holder_count == 0) {
    store->size -= held->packed.bytes.size;
    free_block(held);
  }
  xgr_mutex_unlock(&store->mutex);
  xgr_weight_store_release(store);
}

static entry* find_entry(const xgr_weight_store* store, xgr_digest key) {
  size_t index = 0;
  return xgr_table_find(&store->index, key, &index) ? store->entries.items[index] : NULL;
}

static entry* add_entry(xgr_weight_store* store, xgr_digest key) {
  entry* added = xgr_region_allocate(&store->region, 1, sizeof *added);
  if (added == NULL || !XGR_VECTOR_PUSH(store->region.allocator, &store->entries, added) ||
      !xgr_table_put(&store->index, key, store->entries.count - 1)) {
    return NULL;
  }
  *added = (entry){.store = store, .packed.key = key};
  return added;
}

/* Takes the mutex locked, and unlocks it. */
static xgr_status hold(xgr_weight_store* store, entry* found, xgr_region* holder, const void** out_data,
                       xgr_error* error) {
  const void* data = found != NULL ? found->packed.bytes.data : NULL;
  if (data != NULL) {
    store->size += found->holder_count++ == 0 ? found->packed.bytes.size : 0;
    found->was_held = true;
    store->reference_count++;
  }
  xgr_mutex_unlock(&store->mutex);
  *out_data = NULL;
  if (data != NULL && !xgr_region_defer(holder, let_go, found)) {
    return xgr_out_of_memory(error);
  }
  *out_data = data;
  return XGR_OK;
}

xgr_status xgr_weight_store_find(xgr_weight_store* store, xgr_digest key, xgr_region* holder, const void** out_data,
                                 xgr_error* error) {
  xgr_mutex_lock(&store->mutex);
  entry* found = find_entry(store, key);
  const bool had_memory = found == NULL || read_stored(found);
  XGR_TRY(hold(store, found, holder, out_data, error));
  return had_memory ? XGR_OK : xgr_out_of_memory(error);
}

xgr_status xgr_weight_store_insert(xgr_weight_store* store, xgr_digest key, xgr_block* block, xgr_region* holder,
                                   const void** out_data, xgr_error* error) {
  xgr_mutex_lock(&store->mutex);
  entry* found = find_entry(store, key);
  found = found != NULL ? found : add_entry(store, key);
  if (found != NULL && found->packed.bytes.data == NULL) {
    found->block = *block;
    found->packed.bytes = (xgr_bytes){block->data, block->size};
    store->file_is_behind = store->path != NULL;
    *block = (xgr_block){0};
  }
  xgr_block_free(xgr_weight_store_allocator(store), block);
  XGR_TRY(hold(store, found, holder, out_data, error));
  return found != NULL ? XGR_OK : xgr_out_of_memory(error);
}

void xgr_weight_store_trim(xgr_weight_store* store) {
  if (store != NULL) {
    xgr_slabs_trim(&store->slabs);
  }
}

size_t xgr_weight_store_size(xgr_weight_store* store) {
  xgr_mutex_lock(&store->mutex);
  const size_t size = store->size;
  xgr_mutex_unlock(&store->mutex);
  return size;
}

xgr_status xgr_weight_store_attach(xgr_weight_store* store, const char* path, xgr_digest build, bool trusts_file,
                                   xgr_error* error) {
  store->path = xgr_region_copy_string(&store->region, path, strlen(path));
  store->build = build;
  XGR_TRY(xgr_packed_file_open(path, build, store->region.allocator, &store->file, error));
  if (trusts_file) {
    (void)xgr_file_map_open(&store->file.file, &store->mapping); /* Failing that, it is read. */
  }
  for (size_t i = 0; i < store->file.count; i++) {
    entry* added = add_entry(store, store->file.entries[i].key);
    if (added == NULL) {
      return xgr_out_of_memory(error);
    }
    added->stored = &store->file.entries[i];
  }
  return store->path != NULL ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status write_file(xgr_weight_store* store, xgr_error* error) {
  const xgr_allocator allocator = store->region.allocator;
  xgr_packed_entry* wanted = xgr_allocate(allocator, store->entries.count, sizeof *wanted);
  if (wanted == NULL) {
    return xgr_out_of_memory(error);
  }
  size_t count = 0;
  for (size_t i = 0; i < store->entries.count; i++) {
    entry* each = store->entries.items[i];
    if (each->was_held && read_stored(each) && each->packed.bytes.data != NULL) {
      wanted[count++] = each->packed;
    }
  }
  const xgr_status status = xgr_packed_file_write(store->path, store->build, wanted, count, allocator, error);
  for (size_t i = 0; i < store->entries.count; i++) {
    if (store->entries.items[i]->holder_count == 0) {
      free_block(store->entries.items[i]);
    }
  }
  xgr_free(allocator, wanted);
  store->file_is_behind = status != XGR_OK;
  return status;
}

xgr_status xgr_weight_store_save(xgr_weight_store* store, xgr_error* error) {
  xgr_mutex_lock(&store->mutex);
  const xgr_status status = store->file_is_behind ? write_file(store, error) : XGR_OK;
  xgr_mutex_unlock(&store->mutex);
  return status;
}
