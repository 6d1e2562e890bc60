/* A tensor as an NPTG graph describes it. */
#ifndef XGR_FLATBUFFER_NATIVE_META_H
#define XGR_FLATBUFFER_NATIVE_META_H

#include "flatbuffer/pte/tensor.h"

typedef struct xgr_native_meta {
  xgr_pte_tensor tensor; /* As the translations of operators want it. */
  xgr_shape known;       /* XGR_UNKNOWN for each dim that varies. */
  xgr_port port;
  xgr_fb_table quantization; /* A QuantSpec, which may be absent. */
} xgr_native_meta;

/* Decodes and checks a TensorMeta. */
xgr_status xgr_native_meta_decode(xgr_fb_table table, xgr_native_meta* out_meta, xgr_error* error);

/* XGR_DTYPE_NONE for a code that names no type. */
xgr_dtype xgr_native_dtype(uint8_t scalar_type);

#endif
