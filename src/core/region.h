/* Memory for things that die together. Nothing in a region moves, or is freed before the region. */
#ifndef XGR_CORE_REGION_H
#define XGR_CORE_REGION_H

#include "core/allocator.h"

/* Set `allocator` and zero the rest. */
typedef struct xgr_region {
  xgr_allocator allocator;
  struct xgr_region_chunk* chunks;
  struct xgr_region_cleanup* cleanups;
  uint8_t* next;
  size_t left;
  size_t used; /* Of the chunks that blocks share. */
  size_t size; /* Of all chunks. */
} xgr_region;

/* These return NULL when memory runs out. */
void* xgr_region_allocate(xgr_region* region, size_t count, size_t item_size); /* Zeroed. */
void* xgr_region_copy(xgr_region* region, const void* data, size_t size);
char* xgr_region_copy_string(xgr_region* region, const char* text, size_t size); /* Adds the NUL. */
void* xgr_region_allocate_tensor(xgr_region* region, size_t size); /* Zeroed; aligned and padded as an xgr_block. */

/* Has `clean_up(object)` called when the region is freed, latest first. On failure, calls it at once. */
bool xgr_region_defer(xgr_region* region, void (*clean_up)(void*), void* object);

/* Leaves the region empty and usable. */
void xgr_region_free(xgr_region* region);

#endif
