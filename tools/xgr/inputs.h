/* The inputs of one call: read from files, or made up. */
#ifndef XGR_TOOL_INPUTS_H
#define XGR_TOOL_INPUTS_H

#include "arguments.h"
#include "array.h"

/* Free it even if making it failed. */
typedef struct input_set {
  array* arrays;
  xgr_tensor* tensors;
  size_t count;
} input_set;

/* Converts floats to the width that the method takes. Any other mismatch is left for the library to refuse. */
bool inputs_read(const xgr_method* method, const call_arguments* call, input_set* out);

/* Shapes at their upper bounds, without data. A dim that has no bound takes its least size, and at least 1. */
bool inputs_at_bounds(const xgr_method* method, input_set* out);

/* The call's inputs, or if it has none, seeded ones at their bounds: floats in [-1, 1), and integers that are valid as
 * indices, masks and positions. It holds those that --hold names. */
bool inputs_for_timing(xgr_instance* instance, const xgr_method* method, const arguments* parsed, input_set* out);

void inputs_free(input_set* inputs);

#endif
