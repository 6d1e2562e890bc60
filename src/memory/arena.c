#include "memory/arena.h"

xgr_status xgr_arena_reserve(xgr_arena* arena, size_t size, xgr_error* error) {
  return xgr_block_reserve(arena->allocator, &arena->block, size)
             ? XGR_OK
             : xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for an arena of %zu bytes", size);
}

void xgr_arena_free(xgr_arena* arena) { xgr_block_free(arena->allocator, &arena->block); }
