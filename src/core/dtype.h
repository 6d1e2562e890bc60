/* What each element type is. */
#ifndef XGR_CORE_DTYPE_H
#define XGR_CORE_DTYPE_H

#include "xgr/types.h"

/* In the order of PyTorch's type promotion. */
typedef enum xgr_dtype_class {
  XGR_CLASS_NONE,   /* Not a type. */
  XGR_CLASS_OPAQUE, /* Bits with no arithmetic. */
  XGR_CLASS_BOOL,
  XGR_CLASS_INTEGER,
  XGR_CLASS_FLOAT,
  XGR_CLASS_COMPLEX
} xgr_dtype_class;

typedef struct xgr_dtype_traits {
  const char* name;
  uint8_t bits;
  xgr_dtype_class category;
  int64_t min, max; /* Of bools and integers. uint64's is cut to INT64_MAX. */
} xgr_dtype_traits;

/* Never NULL: a value that names no type has XGR_CLASS_NONE. */
const xgr_dtype_traits* xgr_traits(xgr_dtype dtype);

static inline bool xgr_dtype_is_float(xgr_dtype dtype) { return xgr_traits(dtype)->category == XGR_CLASS_FLOAT; }
static inline bool xgr_dtype_is_half(xgr_dtype dtype) { return dtype == XGR_FLOAT16 || dtype == XGR_BFLOAT16; }
static inline bool xgr_dtype_is_integer(xgr_dtype dtype) { return xgr_traits(dtype)->category == XGR_CLASS_INTEGER; }

/* Bool, integer or float: the types whose elements core/elements.h reads and writes. */
static inline bool xgr_dtype_is_real(xgr_dtype dtype) {
  const xgr_dtype_class category = xgr_traits(dtype)->category;
  return category >= XGR_CLASS_BOOL && category <= XGR_CLASS_FLOAT;
}

#endif
