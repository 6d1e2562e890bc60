/* A 128-bit hash for naming contents, and a table keyed by it. Not meant to resist an adversary. */
#ifndef XGR_CORE_DIGEST_H
#define XGR_CORE_DIGEST_H

#include "core/allocator.h"

/* All zeros is the starting value, and also means "none". */
typedef struct xgr_digest {
  uint64_t low, high;
} xgr_digest;

/* The same on every little-endian machine, as the packed-weights file stores digests. */
void xgr_digest_add(xgr_digest* digest, const void* data, size_t size);
void xgr_digest_add_int(xgr_digest* digest, int64_t number);
void xgr_digest_add_string(xgr_digest* digest, const char* text);

static inline xgr_digest xgr_digest_of_address(const void* address) {
  xgr_digest digest = {0};
  xgr_digest_add(&digest, &address, sizeof address);
  return digest;
}

static inline bool xgr_digests_equal(xgr_digest a, xgr_digest b) { return a.low == b.low && a.high == b.high; }
static inline bool xgr_digest_is_none(xgr_digest digest) { return digest.low == 0 && digest.high == 0; }

/* Maps digests other than "none" to indices. Set `allocator` and zero the rest. */
typedef struct xgr_table {
  xgr_allocator allocator;
  struct xgr_table_slot* slots;
  size_t capacity;
  size_t count;
} xgr_table;

bool xgr_table_find(const xgr_table* table, xgr_digest key, size_t* out_index);

/* Adds or replaces. False when memory runs out. */
bool xgr_table_put(xgr_table* table, xgr_digest key, size_t index);
void xgr_table_free(xgr_table* table);

#endif
