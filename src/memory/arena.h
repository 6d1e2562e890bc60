/* The one buffer in which a memory plan's offsets count. It holds nothing from one run to the next. */
#ifndef XGR_MEMORY_ARENA_H
#define XGR_MEMORY_ARENA_H

#include "core/allocator.h"

/* Set `allocator` and zero the rest. */
typedef struct xgr_arena {
  xgr_allocator allocator;
  xgr_block block;
} xgr_arena;

/* Makes it at least `size` bytes. It never shrinks; growing moves it, and frees the old memory first. */
xgr_status xgr_arena_reserve(xgr_arena* arena, size_t size, xgr_error* error);

static inline void* xgr_arena_at(const xgr_arena* arena, size_t offset) { return arena->block.data + offset; }

/* Leaves it empty and usable. */
void xgr_arena_free(xgr_arena* arena);

#endif
