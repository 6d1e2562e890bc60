/* Small arithmetic, and the checked kind that sizes from a model need. */
#ifndef XGR_CORE_NUMBERS_H
#define XGR_CORE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XGR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These return false on overflow. */
static inline bool xgr_add_sizes(size_t a, size_t b, size_t* out) { return !__builtin_add_overflow(a, b, out); }
static inline bool xgr_multiply_sizes(size_t a, size_t b, size_t* out) { return !__builtin_mul_overflow(a, b, out); }
static inline bool xgr_add_ints(int64_t a, int64_t b, int64_t* out) { return !__builtin_add_overflow(a, b, out); }
static inline bool xgr_multiply_ints(int64_t a, int64_t b, int64_t* out) { return !__builtin_mul_overflow(a, b, out); }

/* Whether [offset, offset + size) lies within [0, limit). */
static inline bool xgr_range_fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

static inline size_t xgr_min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t xgr_max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline int64_t xgr_min_int(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t xgr_max_int(int64_t a, int64_t b) { return a > b ? a : b; }
static inline size_t xgr_divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }
static inline size_t xgr_common_divisor(size_t a, size_t b) { return b == 0 ? a : xgr_common_divisor(b, a % b); }
static inline size_t xgr_round_up(size_t a, size_t multiple) { return xgr_divide_up(a, multiple) * multiple; }

#endif
