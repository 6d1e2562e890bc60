/* What tells whether stored bytes are still as they were written: XXH3 of 64 bits. Files hold these, so it never
 * changes. xxHash picks its own vectors by the flags that it is compiled with. */
#ifndef XGR_KERNELS_ARRAYS_CHECKSUM_H
#define XGR_KERNELS_ARRAYS_CHECKSUM_H

#include "kernels/vector/variants.h"

typedef struct xgr_checksum_kernels {
  uint64_t (*of)(const void* data, size_t size);
} xgr_checksum_kernels;

XGR_VARIANTS(xgr_checksum_kernels)

static inline uint64_t xgr_checksum(const void* data, size_t size) {
  return xgr_checksum_kernels_for(xgr_cpu_detect())->of(data, size);
}

#endif
