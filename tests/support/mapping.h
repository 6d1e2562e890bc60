#ifndef XGR_TESTS_SUPPORT_MAPPING_H
#define XGR_TESTS_SUPPORT_MAPPING_H

#include "core/os/system.h"

/* Maps a file read-only. Free it with xgr_file_unmap. */
static inline xgr_status xgr_file_map(const char* path, xgr_bytes* out_mapping, xgr_error* error) {
  *out_mapping = (xgr_bytes){0};
  xgr_file file;
  XGR_TRY(xgr_file_open(path, &file, error));
  const bool is_mapped = xgr_file_map_open(&file, out_mapping);
  xgr_file_close(&file);
  return is_mapped ? XGR_OK : xgr_fail(error, XGR_IO_ERROR, "cannot map %s", path);
}

#endif
