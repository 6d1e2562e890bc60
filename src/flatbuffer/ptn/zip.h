/* Finds the members of an uncompressed zip archive where they lie, with minizip. Their checksums are not read. */
#ifndef XGR_FLATBUFFER_PTN_ZIP_H
#define XGR_FLATBUFFER_PTN_ZIP_H

#include "core/allocator.h"
#include "flatbuffer/reader/container.h"

static inline bool xgr_is_zip(xgr_bytes file) { return xgr_bytes_have_magic(file, 0, "PK\3\4"); }

/* The member's data is NULL if the archive has none of that name. */
xgr_status xgr_zip_find(xgr_bytes file, const char* name, xgr_allocator allocator, xgr_bytes* out_member,
                        xgr_error* error);

#endif
