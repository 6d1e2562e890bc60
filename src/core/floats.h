/* The narrow floating-point formats. Narrowing rounds to nearest, ties to even, as PyTorch does. */
#ifndef XGR_CORE_FLOATS_H
#define XGR_CORE_FLOATS_H

#include <string.h>

#include "xgr/types.h"

static inline uint32_t xgr_float_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float xgr_float_from_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float xgr_from_bfloat16(uint16_t bits) { return xgr_float_from_bits((uint32_t)bits << 16); }

static inline uint16_t xgr_to_bfloat16(float value) {
  const uint32_t bits = xgr_float_bits(value);
  return value != value ? 0x7FC0 : (uint16_t)((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

float xgr_from_float16(uint16_t bits);
uint16_t xgr_to_float16(float value);

/* `dtype` is one of the four float8 types. */
float xgr_from_float8(xgr_dtype dtype, uint8_t bits);
uint8_t xgr_to_float8(xgr_dtype dtype, float value);

#endif
