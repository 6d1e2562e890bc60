/* What .pte and .ptd files have in common: an identifier, a flatbuffer, and segments of data after it. */
#ifndef XGR_FLATBUFFER_READER_CONTAINER_H
#define XGR_FLATBUFFER_READER_CONTAINER_H

#include "flatbuffer/reader/reader.h"

#define XGR_PTE_IDENTIFIER "ET12"
#define XGR_PTD_IDENTIFIER "FT01"
#define XGR_BPTE_IDENTIFIER "BP08"
#define XGR_IDENTIFIER_OFFSET 4

/* Fails unless the file has that identifier, saying what it seems to be instead of a file with that `extension`. */
xgr_status xgr_container_check_identifier(xgr_bytes file, const char* identifier, const char* extension,
                                          xgr_error* error);

/* Fails, calling the file cut short, unless it has `size` bytes from `offset` on. `what` names those bytes. */
xgr_status xgr_container_check_range(xgr_bytes file, uint64_t offset, uint64_t size, const char* what,
                                     xgr_error* error);

/* Of a DataSegment, in both formats. */
enum { XGR_SEGMENT_OFFSET_FIELD, XGR_SEGMENT_SIZE_FIELD };

typedef struct xgr_segments {
  xgr_bytes file;
  uint64_t base;      /* Where in the file the segments' offsets count from. 0: it has no segment data. */
  xgr_fb_vector list; /* Of DataSegment. */
} xgr_segments;

xgr_status xgr_segment_bytes(const xgr_segments* segments, uint64_t index, xgr_bytes* out_bytes, xgr_error* error);

/* Fails unless every segment lies within the file. */
xgr_status xgr_segments_check(const xgr_segments* segments, xgr_error* error);

#endif
