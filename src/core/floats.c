#include "core/floats.h"

#include <math.h>

typedef struct format {
  uint32_t mantissa_bits;
  int32_t bias;
  uint32_t sign;    /* The sign bit. */
  uint32_t largest; /* The largest finite magnitude. */
  uint32_t nan;     /* Equal to `sign` in the formats that have no negative zero. */
  bool has_infinity;
} format;

static const format float16 = {10, 15, 0x8000, 0x7BFF, 0x7E00, true};

static const format* float8(xgr_dtype dtype) {
  static const format formats[] = {
      {2, 15, 0x80, 0x7B, 0x7F, true},  /* e5m2 */
      {3, 7, 0x80, 0x7E, 0x7F, false},  /* e4m3fn */
      {2, 16, 0x80, 0x7F, 0x80, false}, /* e5m2fnuz */
      {3, 8, 0x80, 0x7F, 0x80, false},  /* e4m3fnuz */
  };
  return &formats[dtype - XGR_FLOAT8_E5M2];
}

static inline float power_of_two(int32_t exponent) { return xgr_float_from_bits((uint32_t)(exponent + 127) << 23); }

static inline float widen(const format* f, uint32_t bits) {
  const uint32_t magnitude = bits & (f->sign - 1);
  float value = 0;
  if (magnitude > f->largest || bits == f->nan) {
    value = f->has_infinity && magnitude == f->largest + 1 ? INFINITY : NAN;
  } else if (magnitude >> f->mantissa_bits == 0) {
    value = (float)magnitude * power_of_two(1 - f->bias - (int32_t)f->mantissa_bits);
  } else {
    value = xgr_float_from_bits((magnitude << (23 - f->mantissa_bits)) + ((uint32_t)(127 - f->bias) << 23));
  }
  return (bits & f->sign) != 0 ? -value : value;
}

static inline uint32_t narrow(const format* f, float value) {
  const float size = fabsf(value);
  const uint32_t sign = signbit(value) ? f->sign : 0;
  uint32_t magnitude = 0;
  if (size != size) {
    return f->nan;
  }
  if (size < power_of_two(1 - f->bias)) {
    magnitude = (uint32_t)lrintf(size * power_of_two(f->bias - 1 + (int32_t)f->mantissa_bits));
  } else {
    const uint32_t dropped = 23 - f->mantissa_bits;
    const uint32_t bits = xgr_float_bits(size) - ((uint32_t)(127 - f->bias) << 23);
    magnitude = (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1U)) >> dropped;
  }
  if (magnitude > f->largest) {
    return sign | (f->has_infinity ? f->largest + 1 : f->nan);
  }
  return magnitude == 0 && f->nan == f->sign ? 0 : sign | magnitude;
}

float xgr_from_float16(uint16_t bits) { return widen(&float16, bits); }
uint16_t xgr_to_float16(float value) { return (uint16_t)narrow(&float16, value); }
float xgr_from_float8(xgr_dtype dtype, uint8_t bits) { return widen(float8(dtype), bits); }
uint8_t xgr_to_float8(xgr_dtype dtype, float value) { return (uint8_t)narrow(float8(dtype), value); }
