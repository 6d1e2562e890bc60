#include "core/region.h"

#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"

enum { GRAIN = 16, SMALLEST_CHUNK = 1024, LARGEST_CHUNK = 64 * 1024 };

struct xgr_region_chunk {
  _Alignas(GRAIN) struct xgr_region_chunk* next;
};

struct xgr_region_cleanup {
  struct xgr_region_cleanup* next;
  void (*clean_up)(void*);
  void* object;
};

static uint8_t* add_chunk(xgr_region* region, size_t size) {
  struct xgr_region_chunk* chunk = xgr_allocate(region->allocator, sizeof *chunk + size, 1);
  if (chunk == NULL) {
    return NULL;
  }
  chunk->next = region->chunks;
  region->chunks = chunk;
  region->size += size;
  return (uint8_t*)(chunk + 1);
}

void* xgr_region_allocate(xgr_region* region, size_t count, size_t item_size) {
  size_t size = 0;
  if (!xgr_multiply_sizes(count, item_size, &size) || size > SIZE_MAX / 2) {
    return NULL;
  }
  size = xgr_round_up(xgr_max_size(size, 1), GRAIN);
  if (size > region->left) {
    /* Chunks grow with the region, so that hundreds of small graphs stay small. */
    const size_t chunk_size = xgr_min_size(xgr_max_size(region->used, SMALLEST_CHUNK), LARGEST_CHUNK);
    if (size > chunk_size / 2) {
      return add_chunk(region, size);
    }
    uint8_t* chunk = add_chunk(region, chunk_size);
    if (chunk == NULL) {
      return NULL;
    }
    region->next = chunk;
    region->left = chunk_size;
  }
  uint8_t* block = region->next;
  region->next += size;
  region->left -= size;
  region->used += size;
  return block;
}

void* xgr_region_copy(xgr_region* region, const void* data, size_t size) {
  void* copy = xgr_region_allocate(region, size, 1);
  return copy != NULL && size > 0 ? memcpy(copy, data, size) : copy;
}

char* xgr_region_copy_string(xgr_region* region, const char* text, size_t size) {
  char* copy = size < SIZE_MAX ? xgr_region_allocate(region, size + 1, 1) : NULL;
  return copy != NULL && size > 0 ? memcpy(copy, text, size) : copy;
}

void* xgr_region_allocate_tensor(xgr_region* region, size_t size) {
  size_t padded = 0;
  uint8_t* start =
      xgr_add_sizes(size, XGR_ALIGNMENT + XGR_OVERREAD, &padded) ? xgr_region_allocate(region, padded, 1) : NULL;
  return start != NULL ? start + (-(uintptr_t)start % XGR_ALIGNMENT) : NULL;
}

bool xgr_region_defer(xgr_region* region, void (*clean_up)(void*), void* object) {
  struct xgr_region_cleanup* cleanup = xgr_region_allocate(region, 1, sizeof *cleanup);
  if (cleanup == NULL) {
    clean_up(object);
    return false;
  }
  *cleanup = (struct xgr_region_cleanup){.next = region->cleanups, .clean_up = clean_up, .object = object};
  region->cleanups = cleanup;
  return true;
}

void xgr_region_free(xgr_region* region) {
  for (const struct xgr_region_cleanup* cleanup = region->cleanups; cleanup != NULL; cleanup = cleanup->next) {
    cleanup->clean_up(cleanup->object);
  }
  while (region->chunks != NULL) {
    struct xgr_region_chunk* chunk = region->chunks;
    region->chunks = chunk->next;
    xgr_free(region->allocator, chunk);
  }
  *region = (xgr_region){.allocator = region->allocator};
}
