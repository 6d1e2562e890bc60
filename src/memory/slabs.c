#include "memory/slabs.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

/* A huge page is taken whole, so a small model's blocks each get a slab of their own size. */
enum { SLAB_SIZE = 32 << 20, SMALL_MODEL = 4 << 20 };

typedef struct xgr_slab {
  size_t size, used, block_count;
} slab;

/* It comes before each block. */
typedef struct header {
  _Alignas(max_align_t) slab* owner;
  size_t size; /* With the header. */
} header;

void xgr_slabs_init(xgr_slabs* slabs) {
  *slabs = (xgr_slabs){.current = NULL};
  xgr_mutex_init(&slabs->mutex);
}

void xgr_slabs_destroy(xgr_slabs* slabs) { xgr_mutex_destroy(&slabs->mutex); }

static void trim(const slab* open) {
  if (open != NULL) {
    xgr_system_drop_rest_of_huge_page((xgr_bytes){(const uint8_t*)open + open->used, open->size - open->used});
  }
}

void xgr_slabs_trim(xgr_slabs* slabs) {
  xgr_mutex_lock(&slabs->mutex);
  trim(slabs->current);
  xgr_mutex_unlock(&slabs->mutex);
}

static slab* slab_with_room(xgr_slabs* slabs, size_t size) {
  if (slabs->current != NULL && slabs->current->size - slabs->current->used >= size) {
    return slabs->current;
  }
  const size_t lead = xgr_round_up(sizeof(slab), sizeof(header));
  const bool is_shared = slabs->live_size + size > SMALL_MODEL && size <= SLAB_SIZE / 2;
  const size_t whole = is_shared ? SLAB_SIZE : lead + size;
  slab* made = malloc(whole);
  if (made != NULL) {
    xgr_system_prefer_huge_pages(made, whole);
    *made = (slab){whole, lead, 0};
  }
  if (made != NULL && is_shared) {
    trim(slabs->current);
    slabs->current = made;
  }
  return made;
}

static header* take(xgr_slabs* slabs, size_t wanted) {
  const size_t size = xgr_round_up(wanted, sizeof(header)) + sizeof(header);
  slab* owner = wanted < SIZE_MAX / 2 ? slab_with_room(slabs, size) : NULL;
  if (owner == NULL) {
    return NULL;
  }
  header* taken = (header*)((char*)owner + owner->used);
  *taken = (header){owner, size};
  owner->used += size;
  owner->block_count++;
  slabs->live_size += size;
  return taken;
}

static void give_back(xgr_slabs* slabs, const header* block) {
  slab* owner = block->owner;
  slabs->live_size -= block->size;
  if ((const char*)block + block->size == (char*)owner + owner->used) {
    owner->used -= block->size;
  }
  if (--owner->block_count == 0) {
    slabs->current = slabs->current != owner ? slabs->current : NULL;
    free(owner);
  }
}

static void* reallocate(void* context, void* block, size_t size) {
  xgr_slabs* slabs = context;
  const header* old = block != NULL ? (const header*)block - 1 : NULL;
  xgr_mutex_lock(&slabs->mutex);
  header* fresh = size > 0 ? take(slabs, size) : NULL;
  if (old != NULL && fresh != NULL) {
    memcpy(fresh + 1, block, xgr_min_size(old->size - sizeof *old, size));
  }
  if (old != NULL && (fresh != NULL || size == 0)) {
    give_back(slabs, old);
  }
  xgr_mutex_unlock(&slabs->mutex);
  return fresh != NULL ? fresh + 1 : NULL;
}

xgr_allocator xgr_slabs_allocator(xgr_slabs* slabs) {
  return (xgr_allocator){.context = slabs, .reallocate = reallocate};
}
