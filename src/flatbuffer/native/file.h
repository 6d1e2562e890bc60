/* The NPTG flatbuffer, which holds whole methods as graphs of ATen operators: the payload of NativeBackend and of
 * CpuBackend, and the program of a .ptn. */
#ifndef XGR_FLATBUFFER_NATIVE_FILE_H
#define XGR_FLATBUFFER_NATIVE_FILE_H

#include "core/digest.h"
#include "flatbuffer/reader/container.h"

#define XGR_NATIVE_IDENTIFIER "NPTG"

enum {
  XGR_NATIVE_LONGEST_NAME = 4096,
  XGR_NATIVE_MOST_METHODS = 1024,
  XGR_NATIVE_MOST_ITEMS = 1 << 24 /* Values, nodes, arguments and items of lists that one method may have read. */
};

/* Borrows the bytes, and must not move once it is open. It needs no closing. */
typedef struct xgr_native_file {
  xgr_fb_reader reader;
  xgr_fb_vector methods;
} xgr_native_file;

static inline bool xgr_is_native_payload(xgr_bytes bytes) {
  return xgr_bytes_have_magic(bytes, XGR_IDENTIFIER_OFFSET, XGR_NATIVE_IDENTIFIER);
}

xgr_status xgr_native_open(xgr_native_file* file, xgr_bytes bytes, xgr_error* error);

xgr_fb_string xgr_native_method_name(const xgr_native_file* file, size_t method);

/* A method that only reads a buffer lists it as a constant. So this adds to `changed` the name of each buffer that any
 * method of the file changes. */
xgr_status xgr_native_note_changed_buffers(const xgr_native_file* file, xgr_table* changed, xgr_error* error);

/* What stands for a name in a table. */
xgr_digest xgr_native_digest(xgr_fb_string name);

#endif
