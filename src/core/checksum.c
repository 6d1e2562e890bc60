#include "core/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 gave other results before xxHash 0.8");

uint64_t xgr_checksum(const void* data, size_t size) { return XXH3_64bits(data, size); }
