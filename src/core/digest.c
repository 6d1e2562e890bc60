#include "core/digest.h"

#include <string.h>

#include "core/numbers.h"

enum { LANES = 4, STRIPE = LANES * sizeof(uint64_t) };

/* A bijection in which every input bit reaches every output bit. */
static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 32) * UINT64_C(0x9FB21C651E98DF25);
  x = (x ^ x >> 29) * UINT64_C(0xD6E8FEB86659FD93);
  return x ^ x >> 32;
}

/* The lanes are independent, so that their multiplications overlap. */
static void absorb(uint64_t lanes[LANES], const uint8_t* stripe) {
  for (size_t i = 0; i < LANES; i++) {
    uint64_t word = 0;
    memcpy(&word, stripe + i * sizeof word, sizeof word);
    lanes[i] = scramble(lanes[i] ^ word);
  }
}

void xgr_digest_add(xgr_digest* digest, const void* data, size_t size) {
  uint64_t lanes[LANES] = {digest->low + 1, digest->high + 2, ~digest->low - 3, ~digest->high - 4};
  const uint8_t* bytes = data;
  size_t at = 0;
  for (; size - at >= STRIPE; at += STRIPE) {
    absorb(lanes, bytes + at);
  }
  if (at < size) {
    uint8_t tail[STRIPE] = {0};
    memcpy(tail, bytes + at, size - at);
    absorb(lanes, tail);
  }
  uint64_t low = size;
  uint64_t high = ~(uint64_t)size;
  for (size_t i = 0; i < LANES; i++) {
    low = scramble(low + lanes[i]);
    high = scramble(high ^ lanes[LANES - 1 - i]);
  }
  *digest = (xgr_digest){.low = low, .high = high | 1U};
}

void xgr_digest_add_int(xgr_digest* digest, int64_t number) { xgr_digest_add(digest, &number, sizeof number); }

void xgr_digest_add_string(xgr_digest* digest, const char* text) { xgr_digest_add(digest, text, strlen(text)); }

struct xgr_table_slot {
  xgr_digest key;
  size_t index;
};

/* The slot that holds `key`, or the empty one where it belongs. The table is never more than half full. */
static struct xgr_table_slot* probe(const xgr_table* table, xgr_digest key) {
  size_t at = key.low & (table->capacity - 1);
  while (!xgr_digest_is_none(table->slots[at].key) && !xgr_digests_equal(table->slots[at].key, key)) {
    at = (at + 1) & (table->capacity - 1);
  }
  return &table->slots[at];
}

bool xgr_table_find(const xgr_table* table, xgr_digest key, size_t* out_index) {
  const struct xgr_table_slot* slot = table->count > 0 ? probe(table, key) : NULL;
  if (slot == NULL || xgr_digest_is_none(slot->key)) {
    return false;
  }
  *out_index = slot->index;
  return true;
}

static bool grow(xgr_table* table) {
  xgr_table larger = *table;
  larger.capacity = xgr_max_size(2 * table->capacity, 16);
  larger.slots = xgr_allocate(table->allocator, larger.capacity, sizeof *larger.slots);
  if (larger.slots == NULL) {
    return false;
  }
  for (size_t i = 0; i < table->capacity; i++) {
    if (!xgr_digest_is_none(table->slots[i].key)) {
      *probe(&larger, table->slots[i].key) = table->slots[i];
    }
  }
  xgr_free(table->allocator, table->slots);
  *table = larger;
  return true;
}

bool xgr_table_put(xgr_table* table, xgr_digest key, size_t index) {
  if (2 * (table->count + 1) > table->capacity && !grow(table)) {
    return false;
  }
  struct xgr_table_slot* slot = probe(table, key);
  table->count += xgr_digest_is_none(slot->key);
  *slot = (struct xgr_table_slot){.key = key, .index = index};
  return true;
}

void xgr_table_free(xgr_table* table) {
  xgr_free(table->allocator, table->slots);
  *table = (xgr_table){.allocator = table->allocator};
}
