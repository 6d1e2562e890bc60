#include "flatbuffer/ptn/zip.h"

#include <string.h>
#include <unzip.h>

#include "core/numbers.h"

enum { STORED_METHOD = 0, ENCRYPTED_FLAG = 1, CASE_SENSITIVE = 1, RAW = 1 };

/* What minizip takes for a file. */
typedef struct stream {
  xgr_bytes file;
  uint64_t position; /* It may lie past the end. */
  xgr_allocator allocator;
  bool is_out_of_memory;
} stream;

/* minizip has no allocator of its own to set, so cmake/third_party points its malloc and free here. */
static _Thread_local stream* stream_of_thread;

void* xgr_minizip_malloc(size_t size);
void xgr_minizip_free(void* block);

void* xgr_minizip_malloc(size_t size) {
  void* block = xgr_allocate(stream_of_thread->allocator, size, 1);
  stream_of_thread->is_out_of_memory |= block == NULL;
  return block;
}

void xgr_minizip_free(void* block) { xgr_free(stream_of_thread->allocator, block); }

static void* open_stream(void* self, const void* path, int mode) {
  (void)path;
  (void)mode;
  return self;
}

static uLong read_stream(void* self, void* handle, void* buffer, uLong size) {
  (void)handle;
  stream* source = self;
  if (source->position >= source->file.size) {
    return 0;
  }
  const size_t count = xgr_min_size(size, source->file.size - (size_t)source->position);
  memcpy(buffer, source->file.data + source->position, count);
  source->position += count;
  return count;
}

static ZPOS64_T tell_stream(void* self, void* handle) {
  (void)handle;
  return ((const stream*)self)->position;
}

static long seek_stream(void* self, void* handle, ZPOS64_T offset, int origin) {
  (void)handle;
  stream* source = self;
  if (origin != ZLIB_FILEFUNC_SEEK_CUR) {
    source->position = origin == ZLIB_FILEFUNC_SEEK_END ? source->file.size : 0;
  }
  source->position += offset;
  return 0;
}

static int close_stream(void* self, void* handle) {
  (void)self;
  (void)handle;
  return 0;
}

/* minizip asks only after a short read, which it would otherwise take for zeros. */
static int has_stream_failed(void* self, void* handle) {
  (void)self;
  (void)handle;
  return 1;
}

static xgr_status locate(unzFile archive, xgr_bytes file, const char* name, xgr_bytes* out_member, xgr_error* error) {
  int result = unzGoToFirstFile(archive);
  if (result == UNZ_OK) {
    result = unzLocateFile(archive, name, CASE_SENSITIVE);
  }
  if (result == UNZ_END_OF_LIST_OF_FILE) {
    return XGR_OK;
  }
  unz_file_info64 member;
  if (result != UNZ_OK || unzGetCurrentFileInfo64(archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the directory of the zip archive is damaged");
  }
  if (member.compression_method != STORED_METHOD || (member.flag & ENCRYPTED_FLAG) != 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "%s is compressed or encrypted, but a .ptn stores its members as they are",
                    name);
  }
  if (unzOpenCurrentFile2(archive, NULL, NULL, RAW) != UNZ_OK) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the header of %s does not match the directory of the zip archive", name);
  }
  const uint64_t start = unzGetCurrentFileZStreamPos64(archive);
  XGR_TRY(xgr_container_check_range(file, start, member.compressed_size, name, error));
  *out_member = (xgr_bytes){file.data + start, (size_t)member.compressed_size};
  return XGR_OK;
}

static xgr_status find_in_stream(stream* source, const char* name, xgr_bytes* out_member, xgr_error* error) {
  zlib_filefunc64_def functions = {.zopen64_file = open_stream,
                                   .zread_file = read_stream,
                                   .ztell64_file = tell_stream,
                                   .zseek64_file = seek_stream,
                                   .zclose_file = close_stream,
                                   .zerror_file = has_stream_failed,
                                   .opaque = source};
  unzFile archive = unzOpen2_64("", &functions);
  if (archive == NULL) {
    return xgr_fail(error, XGR_INVALID_MODEL,
                    "the file is cut short or damaged: it is a zip archive without its directory");
  }
  const xgr_status status = locate(archive, source->file, name, out_member, error);
  (void)unzClose(archive); /* It reports only a checksum, of a member that was not read. */
  return status;
}

xgr_status xgr_zip_find(xgr_bytes file, const char* name, xgr_allocator allocator, xgr_bytes* out_member,
                        xgr_error* error) {
  *out_member = (xgr_bytes){0};
  stream source = {.file = file, .allocator = allocator};
  stream_of_thread = &source;
  const xgr_status status = find_in_stream(&source, name, out_member, error);
  stream_of_thread = NULL;
  return source.is_out_of_memory ? xgr_out_of_memory(error) : status;
}
