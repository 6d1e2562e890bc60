/* A kernel call that has been copied out of the file, and a replay of it: see aten/deferred.h. */
#ifndef XGR_FLATBUFFER_ATEN_RECORDING_H
#define XGR_FLATBUFFER_ATEN_RECORDING_H

#include "flatbuffer/pte/slots.h"

#define XGR_NO_OPERAND UINT32_MAX

/* One of the method's values. */
typedef struct xgr_aten_record {
  int64_t index;
  uint8_t kind;
  uint32_t mentions;       /* Among the arguments and their items. */
  bool is_returned;        /* It is the last argument, or one of its items. */
  bool is_changed;         /* The operator writes to it, though it is no out. */
  uint32_t input, output;  /* Of the node. */
  xgr_pte_tensor declared; /* Without its name. */
  xgr_shape known;         /* Of an input, at load. */
  xgr_fb_vector items;     /* In the recording's bytes, and with no reader. */
} xgr_aten_record;

/* It lies in the region of the graph that has the node. */
typedef struct xgr_aten_recording {
  const struct xgr_aten_operator* row;
  xgr_bytes bytes;
  xgr_fb_vector arguments;
  xgr_aten_record* records; /* By ascending index. */
  size_t count;
} xgr_aten_recording;

/* Orders two int64_t, or records by the index that they start with. */
int xgr_compare_indices(const void* a, const void* b);

/* NULL if the call does not mention that value. */
xgr_aten_record* xgr_find_record(const xgr_aten_recording* call, int64_t index);

typedef struct xgr_aten_replay {
  const xgr_aten_recording* call;
  xgr_fb_reader reader;
  xgr_value_id* values; /* One for each record. */
} xgr_aten_replay;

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
