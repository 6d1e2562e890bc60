#include "memory/arena.h"

#include "core/limits.h"
#include "xgr/program.h"

_Static_assert(XGR_ARENA_SLACK >= XGR_ALIGNMENT + XGR_OVERREAD, "the slack covers aligning and over-reads");

xgr_status xgr_arena_borrow(xgr_arena* arena, void* data, size_t capacity, xgr_error* error) {
  if (data == NULL || capacity < XGR_ARENA_SLACK) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the caller's arena has %zu bytes, and needs at least %d",
                    data != NULL ? capacity : 0, XGR_ARENA_SLACK);
  }
  arena->is_borrowed = true;
  arena->block =
      (xgr_block){.data = (uint8_t*)data + (-(uintptr_t)data % XGR_ALIGNMENT), .size = capacity - XGR_ARENA_SLACK};
  return XGR_OK;
}

xgr_status xgr_arena_reserve(xgr_arena* arena, size_t size, xgr_error* error) {
  if (arena->limit != 0 && size > arena->limit) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED,
                    "these shapes need an arena of %zu bytes, which is over the arena_limit of %zu", size,
                    arena->limit);
  }
  if (arena->is_borrowed && size > arena->block.size) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "these shapes need an arena_capacity of %zu bytes, but it is %zu",
                    size + XGR_ARENA_SLACK, arena->block.size + XGR_ARENA_SLACK);
  }
  return xgr_block_reserve(arena->allocator, &arena->block, size)
             ? XGR_OK
             : xgr_fail(error, XGR_OUT_OF_MEMORY, "out of memory for an arena of %zu bytes", size);
}

void xgr_arena_free(xgr_arena* arena) {
  if (!arena->is_borrowed) {
    xgr_block_discard(arena->allocator, &arena->block);
  }
}
