/* The header of a .npy file: a Python dict that gives the type, the order and the shape. */
#ifndef XGR_TOOL_NPY_HEADER_H
#define XGR_TOOL_NPY_HEADER_H

#include "array.h"

/* Sets all of `out` but its data. Fortran order becomes a reversed dim order. `*out_swap_size` is the size of the
 * units whose bytes must be reversed for this machine, or 1. `path` is for messages. */
bool npy_header_parse(const char* path, const char* text, array* out, size_t* out_swap_size);

enum { NPY_HEADER_ROOM = 128 + 22 * ARRAY_MAX_RANK };

/* The dict for a contiguous tensor. Returns false, reporting nothing, if NumPy lacks its type. */
bool npy_header_format(const xgr_tensor* tensor, char text[NPY_HEADER_ROOM]);

#endif
