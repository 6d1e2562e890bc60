/* The packed-weights file, version 1. Numbers are little-endian.
 *
 *    0   8 bytes   "XGRPACK" and a NUL
 *    8   u64       version
 *   16   digest    the library's build and the CPU, which decide how weights are packed
 *   32   u64       size of the file
 *   40   u64       number of entries
 *   48   digest    of the 48 bytes above and the entries
 *   64   entries   32 bytes each: the key (a digest), u64 offset, u64 size
 *        weights   each at a multiple of 64, with XGR_OVERREAD bytes or more after it
 *
 * It is a cache: a file that does not match in every respect reads as empty. The weights themselves have no checksum,
 * which would cost the reading that the file is there to spare. */
#ifndef XGR_MEMORY_PACKED_FILE_H
#define XGR_MEMORY_PACKED_FILE_H

#include "core/digest.h"

typedef struct xgr_packed_entry {
  xgr_digest key;
  xgr_bytes bytes;
} xgr_packed_entry;

/* 0 unless the file is whole, of this version, and of this `build`. */
size_t xgr_packed_file_count(xgr_bytes file, xgr_digest build);
xgr_packed_entry xgr_packed_file_entry(xgr_bytes file, size_t index);

/* Replaces the file in one step. Fails with XGR_IO_ERROR, also if what is there is not a packed-weights file. */
xgr_status xgr_packed_file_write(const char* path, xgr_digest build, const xgr_packed_entry* entries, size_t count,
                                 xgr_allocator allocator, xgr_error* error);

#endif
