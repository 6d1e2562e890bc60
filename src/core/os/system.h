/* What the library asks of the operating system about files and memory. Each system has its files in this
 * folder, and the build takes those whose names start with its own, or with posix. Paths are UTF-8. */
#ifndef XGR_CORE_OS_SYSTEM_H
#define XGR_CORE_OS_SYSTEM_H

#include <stdbool.h>

#include "core/bytes.h"
#include "core/status.h"

/* A regular file, or a part of one, that is open for reading. All zeros is a closed one. */
typedef struct xgr_file {
  bool is_open;
  intptr_t handle;
  uint64_t start;
  uint64_t whole_size;
  uint64_t modified; /* Both when it was opened. */
  size_t size;       /* From `start` on. */
} xgr_file;

/* Fails with XGR_IO_ERROR, naming the path. */
xgr_status xgr_file_open(const char* path, xgr_file* out_file, xgr_error* error);

/* The same for a copy of the C library's descriptor, whose position it leaves alone. `name` is for messages. */
xgr_status xgr_file_duplicate(int descriptor, const char* name, xgr_file* out_file, xgr_error* error);
void xgr_file_close(xgr_file* file);

/* False unless all of the bytes could be read. Thread-safe. */
bool xgr_file_read(const xgr_file* file, size_t offset, size_t size, void* out_data);

/* By its size and the time of its last write. */
bool xgr_file_seems_unchanged(const xgr_file* file);

/* A lease makes whoever opens the file to write it wait, for 45 seconds as a rule, until the lease is ended. It is
 * given only on Linux, to the file's owner, on a local file system, and while no one has the file open for writing. */
bool xgr_file_begin_lease(const xgr_file* file);
bool xgr_file_lease_is_unchallenged(const xgr_file* file);
void xgr_file_end_lease(const xgr_file* file);

/* Copies it to a temporary file that has no name, so that nothing else can change that. Only on Linux. */
bool xgr_file_copy_aside(const xgr_file* file, xgr_file* out_copy);

/* Maps all of it read-only, over the mapping in `*mapping` if there is one. Reading past its present end kills the
 * process. An empty file gives no bytes. False also where files cannot be mapped, or `start` is within a page. */
bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping);

/* The same with `size` writable zeros, whose pages cost nothing until they are written. */
bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping);

/* True unless it is certain that nothing has that name. */
bool xgr_file_exists(const char* path);

/* Writes the pieces under a temporary name, syncs them, and renames them to `path`. A failure leaves nothing behind. */
xgr_status xgr_file_replace(const char* path, const xgr_bytes* pieces, size_t count, xgr_error* error);

/* Accepts all zeros. */
void xgr_file_unmap(xgr_bytes mapping);

/* Drops the resident pages that lie wholly within `part`. Those of a mapped file come back from the file when they
 * are read; any others lose their contents. */
void xgr_system_drop_pages(xgr_bytes part);

/* Drops pages that hold zeros, on a system where they then still read as zeros. */
void xgr_system_drop_zeros(xgr_bytes zeros);

/* For memory of the C library's that is about to be written in full: fewer faults, and fewer misses in the TLB. */
void xgr_system_prefer_huge_pages(void* data, size_t size);

/* The start of `unused`, up to the end of the huge page that it starts in, loses its contents and its memory. */
void xgr_system_drop_rest_of_huge_page(xgr_bytes unused);

/* `alignment` is a power of two, and at least a pointer's size. */
void* xgr_system_allocate_aligned(size_t alignment, size_t size);
void xgr_system_free_aligned(void* block);

/* Differs from call to call, and from process to process. */
uint64_t xgr_system_entropy(void);

/* Positive. A forked child has another. */
int xgr_system_process_id(void);

/* Lets other threads run. */
void xgr_system_pause(void);

#endif
