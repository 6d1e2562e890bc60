/* Walks the instructions of one method into one graph. */
#ifndef XGR_FLATBUFFER_METHOD_METHOD_H
#define XGR_FLATBUFFER_METHOD_METHOD_H

#include "flatbuffer/method/backends.h"
#include "flatbuffer/ptd/data.h"
#include "flatbuffer/pte/file.h"

/* Fills the empty `graph`, which then borrows from the .pte and .ptd files' bytes, but not from `file` or `data`. */
xgr_status xgr_pte_decode_method(const xgr_pte_file* file, size_t method, xgr_data_map* data,
                                 const xgr_pte_backends* backends, xgr_graph* graph, xgr_error* error);

#endif
