#include "convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "report.h"

/* Any number of any type. An integer that a double may not hold has its low bits in `rest`. */
typedef struct exact {
  double value;
  uint64_t rest;
} exact;

enum { LOW_BITS = 0x7FF };
#define LARGEST_DENSE 0x1p53 /* Doubles have every integer up to here. */

/* The type of a complex number's two parts. Any other is its own. */
static xgr_dtype part_of(xgr_dtype dtype) {
  return dtype == XGR_COMPLEX32    ? XGR_FLOAT16
         : dtype == XGR_COMPLEX64  ? XGR_FLOAT32
         : dtype == XGR_COMPLEX128 ? XGR_FLOAT64
                                   : dtype;
}

static size_t part_count(xgr_dtype dtype) { return part_of(dtype) != dtype ? 2 : 1; }

static bool is_in_range(xgr_dtype dtype, double value) {
  const bool is_signed = dtype == XGR_INT8 || dtype == XGR_INT16 || dtype == XGR_INT32 || dtype == XGR_INT64;
  const double limit = dtype == XGR_BOOL ? 2 : ldexp(1, 8 * (int)xgr_dtype_size(dtype) - is_signed);
  return is_float(dtype) || (value >= (is_signed ? -limit : 0) && value < limit);
}

static bool is_long(xgr_dtype dtype) { return dtype == XGR_INT64 || dtype == XGR_UINT64; }

static exact load_exactly(xgr_dtype dtype, const void* data, size_t index) {
  const double value = load_number(dtype, data, index);
  if (!(fabs(value) >= LARGEST_DENSE && fabs(value) <= 0x1p64)) {
    return (exact){value, 0};
  }
  if (!is_long(dtype)) {
    const double high = floor(value / (LOW_BITS + 1)) * (LOW_BITS + 1);
    return (exact){high, (uint64_t)(value - high)};
  }
  const uint64_t bits = ((const uint64_t*)data)[index];
  const uint64_t high = bits & ~(uint64_t)LOW_BITS;
  return (exact){dtype == XGR_INT64 ? (double)(int64_t)high : (double)high, bits & LOW_BITS};
}

static void store_nearest(xgr_dtype dtype, void* data, size_t index, exact number) {
  store_number(dtype, data, index,
               is_long(dtype) || number.rest == 0 ? number.value : number.value + (double)number.rest);
  if (is_long(dtype)) {
    ((uint64_t*)data)[index] += number.rest;
  }
}

/* Part 1 of a real number is 0. */
static exact load_part(const array* from, size_t index, size_t part) {
  const size_t count = part_count(from->dtype);
  return part < count ? load_exactly(part_of(from->dtype), from->data, index * count + part) : (exact){0};
}

static bool copy_part(const array* from, size_t index, size_t part, const array* to) {
  const exact number = load_part(from, index, part);
  const size_t count = part_count(to->dtype);
  if (part < count && is_in_range(part_of(to->dtype), number.value)) {
    store_nearest(part_of(to->dtype), to->data, index * count + part, number);
  }
  const exact kept = load_part(to, index, part);
  return (kept.value == number.value && kept.rest == number.rest) || (isnan(kept.value) && isnan(number.value));
}

static bool refuse_element(const char* path, const array* from, xgr_dtype wanted, size_t index, size_t part) {
  const exact number = load_part(from, index, part);
  char text[32];
  if (number.rest == 0) {
    snprintf(text, sizeof text, "%.20g", number.value);
  } else if (number.value < 0) {
    snprintf(text, sizeof text, "-%" PRIu64,
             (uint64_t) - (number.value + (LOW_BITS + 1)) + (LOW_BITS + 1 - number.rest));
  } else {
    snprintf(text, sizeof text, "%" PRIu64, (uint64_t)number.value + number.rest);
  }
  return FAIL("%s is %s and must be %s, which cannot hold the %s%s of element %zu", path, xgr_dtype_name(from->dtype),
              xgr_dtype_name(wanted), part > 0 ? "imaginary part " : "", text, index);
}

static bool copy_exactly(const char* path, const array* from, const array* to) {
  for (size_t i = 0; i < from->size / xgr_dtype_size(from->dtype); i++) {
    for (size_t part = 0; part < 2; part++) {
      if (!copy_part(from, i, part, to)) {
        return refuse_element(path, from, to->dtype, i, part);
      }
    }
  }
  return true;
}

static bool round_floats(const char* path, const array* from, xgr_dtype wanted, array* out) {
  /* NumPy has no bfloat16, so float32 is that type's proper form. */
  if (from->dtype != XGR_FLOAT32 || wanted != XGR_BFLOAT16) {
    report("note: converting %s from %s to %s", path, xgr_dtype_name(from->dtype), xgr_dtype_name(wanted));
  }
  const xgr_tensor source = array_tensor(from);
  return array_from_floats(&source, wanted, out);
}

bool convert_input(const char* path, xgr_dtype wanted, array* input) {
  if (input->dtype == wanted || !is_number(part_of(input->dtype)) || !is_number(part_of(wanted))) {
    return true;
  }
  if (!is_float(part_of(input->dtype)) && is_float(part_of(wanted)) &&
      xgr_dtype_size(input->dtype) >= xgr_dtype_size(part_of(wanted))) {
    return FAIL("%s is %s and must be %s, which cannot hold every %s; convert it yourself if it is the right input",
                path, xgr_dtype_name(input->dtype), xgr_dtype_name(wanted), xgr_dtype_name(input->dtype));
  }
  array original = *input;
  input->dtype = wanted;
  input->data = NULL;
  const bool ok =
      is_float(original.dtype) && is_float(wanted)
          ? round_floats(path, &original, wanted, input)
          : (array_measure(input) || OUT_OF_MEMORY()) && array_allocate(input) && copy_exactly(path, &original, input);
  array_free(&original);
  return ok;
}
