/* The one buffer in which a memory plan's offsets count. It holds nothing from one run to the next. */
#ifndef XGR_MEMORY_ARENA_H
#define XGR_MEMORY_ARENA_H

#include "core/allocator.h"

/* Set `allocator`, perhaps `limit`, and zero the rest. */
typedef struct xgr_arena {
  xgr_allocator allocator;
  size_t limit; /* 0: none. */
  bool is_borrowed;
  xgr_block block;
} xgr_arena;

/* Makes an empty arena use this memory, which may have any alignment, and never any other. */
xgr_status xgr_arena_borrow(xgr_arena* arena, void* data, size_t capacity, xgr_error* error);

/* Makes it at least `size` bytes. It never shrinks; growing moves it, and frees the old memory first. */
xgr_status xgr_arena_reserve(xgr_arena* arena, size_t size, xgr_error* error);

static inline void* xgr_arena_at(const xgr_arena* arena, size_t offset) { return arena->block.data + offset; }

/* Frees what it has allocated, and leaves it usable. */
void xgr_arena_free(xgr_arena* arena);

#endif
