#include "array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

/* A float of 16 bits: a sign, an exponent, and a fraction of this many bits. */
enum { FLOAT16_FRACTION = 10, BFLOAT16_FRACTION = 7, SIGN_BIT = 0x8000 };

static int exponent_bias(int fraction_bits) { return (1 << (14 - fraction_bits)) - 1; }

static double widen(uint16_t bits, int fraction_bits) {
  const int bias = exponent_bias(fraction_bits);
  const int one = 1 << fraction_bits;
  const int exponent = (bits & ~SIGN_BIT) / one;
  const int fraction = bits % one;
  double magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) {
    magnitude = ldexp(fraction, 1 - bias - fraction_bits);
  } else if (exponent <= 2 * bias) {
    magnitude = ldexp(one + fraction, exponent - bias - fraction_bits);
  }
  return (bits & SIGN_BIT) != 0 ? -magnitude : magnitude;
}

static uint16_t narrow(double value, int fraction_bits) {
  const int bias = exponent_bias(fraction_bits);
  const int one = 1 << fraction_bits;
  const int infinity = (2 * bias + 1) * one;
  const double magnitude = fabs(value);
  int bits = isnan(value) ? infinity + one / 2 : infinity;
  if (magnitude < ldexp(1, bias + 1)) {
    const int exponent = magnitude < ldexp(1, 1 - bias) ? 1 - bias : ilogb(magnitude);
    /* The leading one, and any carry from rounding, add themselves to the exponent. */
    bits = (exponent + bias - 1) * one + (int)nearbyint(ldexp(magnitude, fraction_bits - exponent));
  }
  return (uint16_t)(signbit(value) ? bits | SIGN_BIT : bits);
}

#define NATIVE_TYPES(X)   \
  X(XGR_FLOAT32, float)   \
  X(XGR_FLOAT64, double)  \
  X(XGR_BOOL, uint8_t)    \
  X(XGR_INT8, int8_t)     \
  X(XGR_INT16, int16_t)   \
  X(XGR_INT32, int32_t)   \
  X(XGR_INT64, int64_t)   \
  X(XGR_UINT8, uint8_t)   \
  X(XGR_UINT16, uint16_t) \
  X(XGR_UINT32, uint32_t) \
  X(XGR_UINT64, uint64_t)

bool is_float(xgr_dtype dtype) {
  return dtype == XGR_FLOAT32 || dtype == XGR_FLOAT64 || dtype == XGR_FLOAT16 || dtype == XGR_BFLOAT16;
}

bool is_number(xgr_dtype dtype) { return is_float(dtype) || (dtype >= XGR_BOOL && dtype <= XGR_UINT64); }

static int fraction_bits_of(xgr_dtype dtype) { return dtype == XGR_FLOAT16 ? FLOAT16_FRACTION : BFLOAT16_FRACTION; }

double load_number(xgr_dtype dtype, const void* data, size_t index) {
#define LOAD(code, type)                       \
  if (dtype == (code)) {                       \
    return (double)((const type*)data)[index]; \
  }
  NATIVE_TYPES(LOAD)
#undef LOAD
  return widen(((const uint16_t*)data)[index], fraction_bits_of(dtype));
}

void store_number(xgr_dtype dtype, void* data, size_t index, double value) {
#define STORE(code, type)               \
  if (dtype == (code)) {                \
    ((type*)data)[index] = (type)value; \
    return;                             \
  }
  NATIVE_TYPES(STORE)
#undef STORE
  ((uint16_t*)data)[index] = narrow(value, fraction_bits_of(dtype));
}

size_t tensor_count(const xgr_tensor* tensor) {
  size_t count = 1;
  for (size_t i = 0; i < tensor->rank; i++) {
    count *= (size_t)tensor->dims[i];
  }
  return count;
}

bool array_measure(array* target) {
  size_t size = xgr_dtype_size(target->dtype);
  for (size_t i = 0; i < target->rank; i++) {
    if (__builtin_mul_overflow(size, target->dims[i], &size)) {
      return false;
    }
  }
  target->size = size;
  return true;
}

bool array_allocate(array* target) {
  target->data = calloc(target->size > 0 ? target->size : 1, 1);
  return target->data != NULL || FAIL("out of memory for a tensor of %zu bytes", target->size);
}

void array_free(array* target) {
  free(target->data);
  target->data = NULL;
}

xgr_tensor array_tensor(const array* source) {
  return (xgr_tensor){source->dtype, source->rank, source->dims, source->dim_order, source->data, source->size};
}

bool array_from_floats(const xgr_tensor* source, xgr_dtype dtype, array* out) {
  *out = (array){.dtype = dtype, .rank = source->rank};
  for (size_t i = 0; i < source->rank; i++) {
    out->dims[i] = source->dims[i];
    out->dim_order[i] = source->dim_order != NULL ? source->dim_order[i] : (uint8_t)i;
  }
  if (!array_measure(out)) {
    return OUT_OF_MEMORY();
  }
  if (!array_allocate(out)) {
    return false;
  }
  for (size_t i = 0, count = tensor_count(source); i < count; i++) {
    store_number(dtype, out->data, i, load_number(source->dtype, source->data, i));
  }
  return true;
}
