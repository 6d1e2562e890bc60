/* One method of an NPTG graph: its inputs, constants, buffers and outputs. */
#ifndef XGR_FLATBUFFER_NATIVE_METHOD_H
#define XGR_FLATBUFFER_NATIVE_METHOD_H

#include "flatbuffer/native/file.h"
#include "flatbuffer/native/weights.h"

/* Appends to `graph`, which then borrows from the blobs, but not from the file. With a `call`, the method's inputs and
 * outputs are the arguments of that. With NULL they are the graph's own ports. */
xgr_status xgr_native_decode_method(const xgr_native_file* file, size_t method, const xgr_native_data* data,
                                    const xgr_delegate_call* call, xgr_graph* graph, xgr_error* error);

#endif
