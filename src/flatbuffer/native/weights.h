/* The constants of an NPTG graph. Quantised ones stay as small as the file has them. */
#ifndef XGR_FLATBUFFER_NATIVE_WEIGHTS_H
#define XGR_FLATBUFFER_NATIVE_WEIGHTS_H

#include "flatbuffer/native/meta.h"
#include "ir/kernel.h"

/* Where a graph's constants and buffers come from. */
typedef struct xgr_native_data {
  xgr_named_data blobs;
  const xgr_table* changed_buffers; /* See xgr_native_note_changed_buffers. */
  xgr_constant_listener listener;   /* Is told of the bytes that have been copied. It may be all zeros. */
} xgr_native_data;

/* The bytes of a plain tensor, which are checked to be as many as it needs. */
xgr_status xgr_native_find_contents(const xgr_native_data* data, xgr_fb_string key, const xgr_native_meta* meta,
                                    xgr_bytes* out_bytes, xgr_error* error);

/* A quantised constant comes in a storage format. */
xgr_value_id xgr_native_emit_constant(xgr_emitter* emitter, const xgr_native_data* data, xgr_fb_string key,
                                      const xgr_native_meta* meta);

/* A matrix as XGR_UINT4, which the integer products take. XGR_NO_VALUE, with no failure, if it has no such form. */
xgr_value_id xgr_native_emit_nibbles(xgr_emitter* emitter, const xgr_native_data* data, xgr_fb_string key,
                                     const xgr_native_meta* meta);

/* The type of the numbers that a quantised tensor stands for. */
xgr_dtype xgr_native_decoded_dtype(const xgr_native_meta* meta);

#endif
