/* Calls whose translation needs a number that the program computes. Such a call is copied out of the file, and becomes
 * one `deferred` node. A run then replays the same translation on the copy, with its numbers as constants. */
#ifndef XGR_FLATBUFFER_ATEN_DEFERRED_H
#define XGR_FLATBUFFER_ATEN_DEFERRED_H

#include "flatbuffer/aten/aten.h"

/* Appends the node, and sets the call's results to its outputs. */
void xgr_aten_defer(xgr_aten* call);

#endif
