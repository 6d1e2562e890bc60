/* The packed-weights file, version 2. Numbers are little-endian.
 *
 *    0   8 bytes   "XGRPACK" and a NUL
 *    8   u64       version
 *   16   digest    the library's build and the CPU, which decide how weights are packed
 *   32   u64       size of the file
 *   40   u64       number of entries
 *   48   u64       checksum of the entries
 *   56   u64       checksum of the 56 bytes above
 *   64   entries   40 bytes each: the key (a digest), u64 offset, u64 size, u64 checksum of the weights
 *        weights   each at a multiple of 64, with XGR_OVERREAD bytes or more after it
 *
 * It is a cache: a file of another version, or that does not match in any other respect, reads as empty. */
#ifndef XGR_MEMORY_PACKED_FILE_H
#define XGR_MEMORY_PACKED_FILE_H

#include "core/digest.h"
#include "core/os/system.h"

typedef struct xgr_stored_weights {
  xgr_digest key;
  uint64_t offset, size, checksum;
} xgr_stored_weights;

/* All zeros is an empty one. */
typedef struct xgr_packed_file {
  xgr_file file;
  xgr_stored_weights* entries; /* Each lies within the file as it was opened. */
  size_t count;
} xgr_packed_file;

/* It has no entries unless it is whole, of this version, and of this `build`. Fails only for lack of memory.
 * Close it even then. */
xgr_status xgr_packed_file_open(const char* path, xgr_digest build, xgr_allocator allocator, xgr_packed_file* out_file,
                                xgr_error* error);
void xgr_packed_file_close(xgr_packed_file* file, xgr_allocator allocator);

/* Whether `data` holds the very weights that were written. */
bool xgr_stored_weights_match(const xgr_stored_weights* entry, const void* data);

typedef struct xgr_packed_entry {
  xgr_digest key;
  xgr_bytes bytes;
} xgr_packed_entry;

/* Replaces the file in one step. Fails with XGR_IO_ERROR, also if what is there is not a packed-weights file. */
xgr_status xgr_packed_file_write(const char* path, xgr_digest build, const xgr_packed_entry* entries, size_t count,
                                 xgr_allocator allocator, xgr_error* error);

#endif
