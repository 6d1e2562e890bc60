#include "core/allocator.h"

#include <stdlib.h>
#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/os/system.h"

enum { LARGEST_STRUCT = 4096 };

static void* reallocate(xgr_allocator allocator, void* block, size_t size) {
  return allocator.reallocate != NULL ? allocator.reallocate(allocator.context, block, size) : realloc(block, size);
}

void* xgr_allocate(xgr_allocator allocator, size_t count, size_t item_size) {
  size_t size = 0;
  if (!xgr_multiply_sizes(count, item_size, &size)) {
    return NULL;
  }
  size = xgr_max_size(size, 1);
  if (allocator.reallocate == NULL) {
    return calloc(size, 1); /* Leaves fresh pages untouched, so they cost nothing until they are written. */
  }
  void* block = reallocate(allocator, NULL, size);
  return block != NULL ? memset(block, 0, size) : NULL;
}

void xgr_free(xgr_allocator allocator, void* block) {
  if (allocator.reallocate == NULL) {
    free(block);
  } else if (block != NULL) {
    allocator.reallocate(allocator.context, block, 0);
  }
}

bool xgr_reserve(xgr_allocator allocator, void* items, size_t* capacity, size_t count, size_t item_size) {
  if (count <= *capacity) {
    return true;
  }
  const size_t wanted = xgr_max_size(count, xgr_max_size(2 * *capacity, 4));
  size_t size = 0;
  void* block = NULL;
  memcpy(&block, items, sizeof block);
  block = xgr_multiply_sizes(wanted, item_size, &size) ? reallocate(allocator, block, size) : NULL;
  if (block == NULL) {
    return false;
  }
  memcpy(items, &block, sizeof block);
  *capacity = wanted;
  return true;
}

static bool allocate_block(xgr_allocator allocator, xgr_block* block, size_t size, bool is_zeroed) {
  size_t padded = 0;
  if (!xgr_add_sizes(size, XGR_ALIGNMENT + XGR_OVERREAD, &padded)) {
    return false;
  }
  uint8_t* start = is_zeroed ? xgr_allocate(allocator, padded, 1) : reallocate(allocator, NULL, padded);
  if (start == NULL) {
    return false;
  }
  *block = (xgr_block){.allocation = start, .data = start + (-(uintptr_t)start % XGR_ALIGNMENT), .size = size};
  if (allocator.reallocate == NULL && is_zeroed) {
    xgr_system_drop_zeros((xgr_bytes){start, padded}); /* calloc writes to the memory that it uses again. */
  } else if (allocator.reallocate == NULL) {
    xgr_system_prefer_huge_pages(start, padded);
  }
  return true;
}

bool xgr_block_reserve(xgr_allocator allocator, xgr_block* block, size_t size) {
  if (block->data != NULL && size <= block->size) {
    return true;
  }
  xgr_block_free(allocator, block);
  return allocate_block(allocator, block, size, false);
}

bool xgr_block_allocate_zeroed(xgr_allocator allocator, xgr_block* block, size_t size) {
  return allocate_block(allocator, block, size, true);
}

void xgr_block_free(xgr_allocator allocator, xgr_block* block) {
  xgr_free(allocator, block->allocation);
  *block = (xgr_block){0};
}

void xgr_block_discard(xgr_allocator allocator, xgr_block* block) {
  if (allocator.reallocate == NULL && block->data != NULL) {
    xgr_system_drop_pages((xgr_bytes){block->data, block->size});
  }
  xgr_block_free(allocator, block);
}

static xgr_status struct_size_of(const void* theirs, const char* name, size_t* out_size, xgr_error* error) {
  memcpy(out_size, theirs, sizeof *out_size);
  if (*out_size < sizeof(size_t) || *out_size > LARGEST_STRUCT) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s has a struct_size of %zu; set it to sizeof(%s)", name, *out_size,
                    name);
  }
  return XGR_OK;
}

xgr_status xgr_read_sized(const void* theirs, void* ours, size_t our_size, const char* name, xgr_error* error) {
  memset(ours, 0, our_size);
  size_t size = 0;
  if (theirs != NULL) {
    XGR_TRY(struct_size_of(theirs, name, &size, error));
    memcpy(ours, theirs, xgr_min_size(size, our_size));
  }
  for (size_t i = our_size; i < size; i++) {
    if (((const uint8_t*)theirs)[i] != 0) {
      return xgr_fail(error, XGR_UNSUPPORTED, "%s sets a field that xgr %s does not have", name, xgr_version());
    }
  }
  memcpy(ours, &our_size, sizeof our_size);
  return XGR_OK;
}

xgr_status xgr_write_sized(void* theirs, const void* ours, size_t our_size, const char* name, xgr_error* error) {
  if (theirs == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the %s to fill is NULL", name);
  }
  size_t size = 0;
  XGR_TRY(struct_size_of(theirs, name, &size, error));
  memset(theirs, 0, size);
  memcpy(theirs, ours, xgr_min_size(size, our_size));
  memcpy(theirs, &size, sizeof size);
  return XGR_OK;
}
