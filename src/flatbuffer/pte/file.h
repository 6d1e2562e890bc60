/* The layout of a .pte file: its header, its methods, and where its constants and payloads lie. */
#ifndef XGR_FLATBUFFER_PTE_FILE_H
#define XGR_FLATBUFFER_PTE_FILE_H

#include "flatbuffer/reader/container.h"

/* Borrows the file's bytes, and must not move once it is open. It needs no closing. */
typedef struct xgr_pte_file {
  xgr_fb_reader reader;
  xgr_fb_table root;
  xgr_segments segments;
  xgr_fb_vector methods;    /* Of ExecutionPlan. */
  xgr_fb_vector named_data; /* Of NamedData. */
} xgr_pte_file;

/* Takes a bundled program (.bpte) too. */
xgr_status xgr_pte_open(xgr_pte_file* file, xgr_bytes bytes, xgr_error* error);

/* Fails if anything that was read from the file so far was out of bounds. */
static inline xgr_status xgr_pte_check(const xgr_pte_file* file, xgr_error* error) {
  return xgr_fb_check(&file->reader, "the file", error);
}

xgr_fb_string xgr_pte_method_name(const xgr_pte_file* file, size_t method);

/* The file stores no sizes for constants, so this gives all that follows the constant's start in its segment.
 * The initial contents of mutable tensors are numbered apart. */
xgr_status xgr_pte_constant_bytes(const xgr_pte_file* file, bool is_mutable, uint32_t index, xgr_bytes* out_bytes,
                                  xgr_error* error);

/* `delegate` is a BackendDelegate. */
xgr_status xgr_pte_payload_bytes(const xgr_pte_file* file, xgr_fb_table delegate, xgr_bytes* out_bytes,
                                 xgr_error* error);

/* The table at `index` of a vector of tables, or a failure that calls it a `what`. */
xgr_status xgr_pte_table_at(xgr_fb_vector vector, int64_t index, const char* what, xgr_fb_table* out_table,
                            xgr_error* error);

#endif
