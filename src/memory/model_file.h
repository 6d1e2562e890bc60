/* The bytes of a .pte or a .ptd, at one address and unchanged, whatever happens to the file.
 *
 * While a model loads, the file is mapped under a lease, which makes writers wait. Where there is no lease to be had,
 * a private copy is mapped instead. The loader says which bytes runs will read. Sealing then puts memory in the place
 * of the mapping, with those bytes in it and zeros elsewhere. Bytes that are read sparsely stay in the file: sealing
 * takes their checksums, and each chunk is fetched and checked when it is first wanted.
 *
 * Where there is no copy to be had either, all of the file is read, and sealing gives back the pages that no run reads.
 */
#ifndef XGR_MEMORY_MODEL_FILE_H
#define XGR_MEMORY_MODEL_FILE_H

#include "core/digest.h"

typedef struct xgr_model_file xgr_model_file;

typedef enum xgr_file_guard {
  XGR_GUARD_BY_LEASE,
  XGR_GUARD_BY_COPY, /* For a load that might itself write the file, and so wait for its own lease. */
  XGR_GUARD_NOTHING  /* It stays mapped, and must not change. */
} xgr_file_guard;

typedef struct xgr_file_part {
  int descriptor;
  uint64_t offset;
  size_t size;
} xgr_file_part;

/* Destroy `*out_file` even if these fail. */
xgr_status xgr_model_file_open(const char* path, xgr_file_guard guard, xgr_allocator allocator,
                               xgr_model_file** out_file, xgr_error* error);
xgr_status xgr_model_file_open_part(const xgr_file_part* part, xgr_file_guard guard, xgr_allocator allocator,
                                    xgr_model_file** out_file, xgr_error* error);
xgr_status xgr_model_file_borrow(xgr_bytes bytes, xgr_allocator allocator, xgr_model_file** out_file, xgr_error* error);

/* Accepts NULL. */
void xgr_model_file_destroy(xgr_model_file* file);

xgr_bytes xgr_model_file_bytes(const xgr_model_file* file);

/* Says that `part` will be read after sealing. Here and below, bytes that lie outside the file are ignored. */
void xgr_model_file_keep(xgr_model_file* file, xgr_bytes part, bool is_read_sparsely);

/* To be called every so often before sealing. It gives back the resident pages, and lets a waiting writer go on. */
void xgr_model_file_relax(xgr_model_file* file);

xgr_status xgr_model_file_seal(xgr_model_file* file, bool needs_digest, xgr_error* error);

/* The rest are for a sealed file, and are thread-safe. */

/* Makes bytes that are read sparsely readable. Fails with XGR_IO_ERROR if the file no longer has them. */
xgr_status xgr_model_file_fetch(xgr_model_file* file, xgr_bytes part, xgr_error* error);

/* Stands for all of its bytes, and may read them all. Saved state holds it, so it never changes. The file must have
 * been sealed with `needs_digest`. */
xgr_digest xgr_model_file_digest(const xgr_model_file* file);

#endif
