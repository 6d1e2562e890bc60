/* Calls whose translation needs a number that the program computes. Such a call is copied out of the file, and becomes
 * one `deferred` node. A run then replays the same translation on the copy, with its numbers as constants. */
#ifndef XGR_FLATBUFFER_ATEN_DEFERRED_H
#define XGR_FLATBUFFER_ATEN_DEFERRED_H

#include "flatbuffer/aten/aten.h"

/* Appends the node, and sets the call's results to its outputs. */
void xgr_aten_defer(xgr_aten* call);

/* What the accessors of aten.h ask of a replay, in place of the file and its slots. `index` is that of one of the
 * method's values, among the call's arguments or their items. */

/* Its kind and its value. */
xgr_pte_slot xgr_replay_slot(xgr_aten_replay* replay, int64_t index);

/* The items of a list, or the characters of a string. */
xgr_fb_vector xgr_replay_items(xgr_aten_replay* replay, int64_t index);

xgr_status xgr_replay_declared(const xgr_aten_replay* replay, int64_t index, xgr_pte_tensor* out_tensor,
                               xgr_error* error);
xgr_status xgr_replay_read(const xgr_aten_replay* replay, int64_t index, xgr_value_id* out_value, xgr_error* error);
xgr_status xgr_replay_write(xgr_aten_replay* replay, int64_t index, xgr_value_id value, xgr_error* error);

#endif
