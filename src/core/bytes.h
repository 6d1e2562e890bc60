/* A run of bytes that someone else owns. */
#ifndef XGR_CORE_BYTES_H
#define XGR_CORE_BYTES_H

#include <stddef.h>
#include <stdint.h>

typedef struct xgr_bytes {
  const uint8_t* data;
  size_t size;
} xgr_bytes;

#endif
