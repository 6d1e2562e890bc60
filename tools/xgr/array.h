/* Tensors that the command owns, and their elements as numbers. */
#ifndef XGR_TOOL_ARRAY_H
#define XGR_TOOL_ARRAY_H

#include "xgr/types.h"

enum { ARRAY_MAX_RANK = 64 }; /* NumPy's limit. */

/* All zeros is one without data, which may be freed. */
typedef struct array {
  xgr_dtype dtype;
  size_t rank;
  int64_t dims[ARRAY_MAX_RANK];
  uint8_t dim_order[ARRAY_MAX_RANK];
  void* data;
  size_t size; /* The bytes that its dims need. */
} array;

/* Works out `size`. Returns false, reporting nothing, if that overflows. */
bool array_measure(array* target);

/* Gives it `size` bytes of zeros. */
bool array_allocate(array* target);
void array_free(array* target);

/* Lasts while the array neither moves nor changes. */
xgr_tensor array_tensor(const array* source);

/* Makes a copy with elements of another float type, rounded to nearest. */
bool array_from_floats(const xgr_tensor* source, xgr_dtype dtype, array* out);

size_t tensor_count(const xgr_tensor* tensor);

/* Of float16, bfloat16, float32 and float64. */
bool is_float(xgr_dtype dtype);

/* Those, the integers of a byte or more, and bool: the types that the next functions take. */
bool is_number(xgr_dtype dtype);
double load_number(xgr_dtype dtype, const void* data, size_t index);

/* `value` must be within the range of an integer type. */
void store_number(xgr_dtype dtype, void* data, size_t index, double value);

#endif
