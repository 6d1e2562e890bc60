/* What the library asks of the operating system about files and memory. A port starts here and in threads.h. */
#ifndef XGR_CORE_SYSTEM_H
#define XGR_CORE_SYSTEM_H

#include "core/allocator.h"

/* Maps a file read-only. An empty file gives no bytes. Fails with XGR_IO_ERROR, naming the path. */
xgr_status xgr_file_map(const char* path, xgr_bytes* out_mapping, xgr_error* error);

/* True unless it is certain that nothing has that name. */
bool xgr_file_exists(const char* path);

/* Writes the pieces under a temporary name, syncs them, and renames them to `path`. A failure leaves nothing behind. */
xgr_status xgr_file_replace(const char* path, const xgr_bytes* pieces, size_t count, xgr_error* error);

/* Accepts all zeros. */
void xgr_file_unmap(xgr_bytes mapping);

/* Drops the resident pages that lie wholly within `part`. Those of xgr_file_map's come back from the file when they
 * are read; any others lose their contents. */
void xgr_system_drop_pages(xgr_bytes part);

/* For memory of the C library's that is about to be written in full: fewer faults, and fewer misses in the TLB. */
void xgr_system_prefer_huge_pages(void* data, size_t size);

#endif
