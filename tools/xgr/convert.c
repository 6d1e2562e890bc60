#include "convert.h"

#include <float.h>
#include <math.h>

#include "report.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any integer of 64 bits");

/* The type of a complex number's two parts. Any other is its own. */
static xgr_dtype part_of(xgr_dtype dtype) {
  return dtype == XGR_COMPLEX32    ? XGR_FLOAT16
         : dtype == XGR_COMPLEX64  ? XGR_FLOAT32
         : dtype == XGR_COMPLEX128 ? XGR_FLOAT64
                                   : dtype;
}

static size_t part_count(xgr_dtype dtype) { return part_of(dtype) != dtype ? 2 : 1; }

static bool is_in_range(xgr_dtype dtype, long double value) {
  const bool is_signed = dtype == XGR_INT8 || dtype == XGR_INT16 || dtype == XGR_INT32 || dtype == XGR_INT64;
  const long double limit = dtype == XGR_BOOL ? 2 : ldexpl(1, 8 * (int)xgr_dtype_size(dtype) - is_signed);
  return is_float(dtype) || (value >= (is_signed ? -limit : 0) && value < limit);
}

/* Part 1 of a real number is 0. */
static long double load_part(const array* from, size_t index, size_t part) {
  const size_t count = part_count(from->dtype);
  return part < count ? load_exactly(part_of(from->dtype), from->data, index * count + part) : 0;
}

static bool copy_part(const array* from, size_t index, size_t part, const array* to) {
  const long double value = load_part(from, index, part);
  const size_t count = part_count(to->dtype);
  if (part < count && is_in_range(part_of(to->dtype), value)) {
    store_number(part_of(to->dtype), to->data, index * count + part, value);
  }
  const long double kept = load_part(to, index, part);
  return kept == value || (isnan(kept) && isnan(value));
}

static bool copy_exactly(const char* path, const array* from, const array* to) {
  for (size_t i = 0; i < from->size / xgr_dtype_size(from->dtype); i++) {
    for (size_t part = 0; part < 2; part++) {
      if (!copy_part(from, i, part, to)) {
        return FAIL("%s is %s and must be %s, which cannot hold the %s%.20Lg of element %zu", path,
                    xgr_dtype_name(from->dtype), xgr_dtype_name(to->dtype), part > 0 ? "imaginary part " : "",
                    load_part(from, i, part), i);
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
