/* What tells whether stored bytes are still as they were written. */
#ifndef XGR_CORE_CHECKSUM_H
#define XGR_CORE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* XXH3 of 64 bits. Files hold these, so it never changes. */
uint64_t xgr_checksum(const void* data, size_t size);

#endif
