/* Named data: the blobs of a program's .ptd files and of the program itself, found by key. */
#ifndef XGR_FLATBUFFER_PTD_DATA_H
#define XGR_FLATBUFFER_PTD_DATA_H

#include "core/digest.h"
#include "core/region.h"
#include "flatbuffer/delegate_call.h"
#include "flatbuffer/reader/container.h"

typedef struct xgr_blob {
  xgr_fb_string key;
  xgr_bytes bytes;
  xgr_bytes file;      /* That holds the bytes. */
  xgr_fb_table layout; /* A TensorLayout. Absent unless the blob is a tensor in a .ptd file. */
} xgr_blob;

/* Where several blobs have one key, the first that was added stays. The files' bytes must outlive the map. */
typedef struct xgr_data_map {
  xgr_region readers; /* And whatever else the blobs point to. */
  xgr_table index;
  XGR_VECTOR(xgr_blob) blobs;
  size_t ptd_count;
} xgr_data_map;

xgr_data_map xgr_data_map_make(xgr_allocator allocator);
void xgr_data_map_free(xgr_data_map* map);

/* The blob's key must outlive the map. */
xgr_status xgr_data_map_add(xgr_data_map* map, const xgr_blob* blob, xgr_error* error);

/* Checks a .ptd file and adds its blobs. */
xgr_status xgr_data_map_add_ptd(xgr_data_map* map, xgr_bytes file, xgr_error* error);

/* Adds the blobs that a vector of NamedData lists. */
xgr_status xgr_data_map_add_list(xgr_data_map* map, const xgr_segments* segments, xgr_fb_vector list, xgr_error* error);

/* Fails with XGR_NOT_FOUND, naming the key. The result lasts until something is added. */
xgr_status xgr_data_map_find(const xgr_data_map* map, xgr_fb_string key, const xgr_blob** out_blob, xgr_error* error);

/* The map as delegates see it. */
xgr_named_data xgr_data_map_for_delegates(xgr_data_map* map);

#endif
