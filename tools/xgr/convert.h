/* Gives an input the type that a method takes. */
#ifndef XGR_TOOL_CONVERT_H
#define XGR_TOOL_CONVERT_H

#include "array.h"

/* Floats of another width are rounded, with a note. Any other number must keep its value, or the first that would not
 * is reported. Integers too wide for a float input are refused whatever their values, as they are mostly tokens in the
 * wrong place. A type that holds no plain numbers is left for the library to refuse. `path` names it in messages. */
bool convert_input(const char* path, xgr_dtype wanted, array* input);

#endif
