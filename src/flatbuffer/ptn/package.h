/* A .ptn file: a zip archive of an NPTG graph, its constants as safetensors, and further names for some of those. */
#ifndef XGR_FLATBUFFER_PTN_PACKAGE_H
#define XGR_FLATBUFFER_PTN_PACKAGE_H

#include "flatbuffer/ptd/data.h"
#include "flatbuffer/ptn/zip.h"

/* Gives the graph's bytes, and adds the constants to `data`. All stay where they lie in the file. */
xgr_status xgr_ptn_open(xgr_bytes file, xgr_data_map* data, xgr_bytes* out_graph, xgr_error* error);

#endif
