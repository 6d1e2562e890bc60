/* NumPy's .npy files. */
#ifndef XGR_TOOL_NPY_H
#define XGR_TOOL_NPY_H

#include "array.h"

/* Reads format versions 1 to 3, in either byte order and either dim order. Free `out` even on failure. */
bool npy_read(const char* path, array* out);

/* `tensor` must be contiguous. bfloat16 is written as float32. The file appears whole, or not at all. */
bool npy_write(const char* path, const xgr_tensor* tensor);

#endif
