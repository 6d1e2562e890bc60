/* Reads and writes elements of any real type (xgr_dtype_is_real) as float, double or int64.
 *
 * Each call moves `count` elements. The first is `offset` elements from the array's data, and each next one is `stride`
 * further. Reading a quantised array gives real numbers, and writing one rounds to nearest and saturates. Writing a
 * plain integer truncates and wraps, as PyTorch does, and writing a bool tests for non-zero. Arrays that are quantised
 * per axis, per row or per block, those in a storage format, and uint4 arrays, can only be read. In a cancelled run a
 * long call may stop early. */
#ifndef XGR_CORE_ELEMENTS_H
#define XGR_CORE_ELEMENTS_H

#include "core/array.h"

void xgr_load_floats(const xgr_array* array, int64_t offset, int64_t stride, size_t count, float* out);
void xgr_load_doubles(const xgr_array* array, int64_t offset, int64_t stride, size_t count, double* out);
void xgr_store_floats(const xgr_array* array, int64_t offset, int64_t stride, size_t count, const float* values);
void xgr_store_doubles(const xgr_array* array, int64_t offset, int64_t stride, size_t count, const double* values);

/* These two ignore quantisation, unless it is a storage format. */
void xgr_load_ints(const xgr_array* array, int64_t offset, int64_t stride, size_t count, int64_t* out);
void xgr_store_ints(const xgr_array* array, int64_t offset, int64_t stride, size_t count, const int64_t* values);

static inline int64_t xgr_load_int(const xgr_array* array, int64_t offset) {
  int64_t value = 0;
  xgr_load_ints(array, offset, 1, 1, &value);
  return value;
}

static inline double xgr_load_double(const xgr_array* array, int64_t offset) {
  double value = 0;
  xgr_load_doubles(array, offset, 1, 1, &value);
  return value;
}

#endif
