#include "flatbuffer/ptn/zip.h"

#include "core/numbers.h"

/* Byte positions within the records, after PKWARE's APPNOTE.TXT. */
enum { END_COUNT = 10, END_DIRECTORY = 16, END_SIZE = 22 };
enum { LOCATOR_RECORD = 8, LOCATOR_SIZE = 20, END64_COUNT = 32, END64_DIRECTORY = 48, END64_SIZE = 56 };
enum { ENTRY_FLAGS = 8, ENTRY_METHOD = 10, ENTRY_STORED = 20, ENTRY_WHOLE = 24, ENTRY_NAME_LENGTH = 28 };
enum { ENTRY_EXTRA_LENGTH = 30, ENTRY_COMMENT_LENGTH = 32, ENTRY_HEADER = 42, ENTRY_SIZE = 46 };
enum { HEADER_NAME_LENGTH = 26, HEADER_EXTRA_LENGTH = 28, HEADER_SIZE = 30 };
enum { ZIP64_EXTRA = 1, ENCRYPTED = 1 };

static xgr_status check_record(xgr_bytes file, uint64_t at, size_t size, const char* magic, const char* what,
                               xgr_error* error) {
  XGR_TRY(xgr_container_check_range(file, at, size, what, error));
  return xgr_bytes_have_magic(file, (size_t)at, magic)
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_MODEL, "the zip archive is damaged: it lacks its %s at byte %zu", what,
                        (size_t)at);
}

static xgr_status find_directory(xgr_bytes file, uint64_t* out_start, uint64_t* out_count, xgr_error* error) {
  size_t back = END_SIZE;
  for (; back > file.size || !xgr_bytes_have_magic(file, file.size - back, "PK\5\6"); back++) {
    if (back >= xgr_min_size(file.size, END_SIZE + UINT16_MAX)) {
      return xgr_fail(error, XGR_INVALID_MODEL, "the file is cut short: it is a zip archive without its directory");
    }
  }
  const size_t end = file.size - back;
  *out_count = xgr_bytes_uint(file, end + END_COUNT, 2);
  *out_start = xgr_bytes_uint(file, end + END_DIRECTORY, 4);
  if (end >= LOCATOR_SIZE && xgr_bytes_have_magic(file, end - LOCATOR_SIZE, "PK\6\7")) {
    const uint64_t wide = xgr_bytes_uint(file, end - LOCATOR_SIZE + LOCATOR_RECORD, 8);
    XGR_TRY(check_record(file, wide, END64_SIZE, "PK\6\6", "zip64 record", error));
    *out_count = xgr_bytes_uint(file, (size_t)wide + END64_COUNT, 8);
    *out_start = xgr_bytes_uint(file, (size_t)wide + END64_DIRECTORY, 8);
  }
  return XGR_OK;
}

/* The numbers of an entry that have no room in 32 bits are in one of its extra fields, in the same order. */
static void widen_numbers(xgr_bytes extra, uint64_t* numbers, size_t count) {
  size_t at = 0;
  while (at < extra.size && xgr_bytes_uint(extra, at, 2) != ZIP64_EXTRA) {
    at += 4 + (size_t)xgr_bytes_uint(extra, at + 2, 2);
  }
  at += 4;
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] == UINT32_MAX && at + 8 <= extra.size) {
      numbers[i] = xgr_bytes_uint(extra, at, 8);
      at += 8;
    }
  }
}

static xgr_status locate(xgr_bytes file, size_t entry, xgr_bytes extra, const char* name, xgr_bytes* out_member,
                         xgr_error* error) {
  enum { WHOLE, STORED, HEADER };
  uint64_t numbers[] = {xgr_bytes_uint(file, entry + ENTRY_WHOLE, 4), xgr_bytes_uint(file, entry + ENTRY_STORED, 4),
                        xgr_bytes_uint(file, entry + ENTRY_HEADER, 4)};
  widen_numbers(extra, numbers, XGR_COUNT_OF(numbers));
  if (xgr_bytes_uint(file, entry + ENTRY_METHOD, 2) != 0 ||
      (xgr_bytes_uint(file, entry + ENTRY_FLAGS, 2) & ENCRYPTED) != 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "%s is compressed or encrypted, but a .ptn stores its members as they are",
                    name);
  }
  XGR_TRY(check_record(file, numbers[HEADER], HEADER_SIZE, "PK\3\4", "member's header", error));
  const size_t header = (size_t)numbers[HEADER];
  const uint64_t start = header + HEADER_SIZE + xgr_bytes_uint(file, header + HEADER_NAME_LENGTH, 2) +
                         xgr_bytes_uint(file, header + HEADER_EXTRA_LENGTH, 2);
  XGR_TRY(xgr_container_check_range(file, start, numbers[STORED], name, error));
  *out_member = (xgr_bytes){file.data + start, (size_t)numbers[STORED]};
  return XGR_OK;
}

xgr_status xgr_zip_find(xgr_bytes file, const char* name, xgr_bytes* out_member, xgr_error* error) {
  uint64_t at = 0;
  uint64_t count = 0;
  *out_member = (xgr_bytes){0};
  XGR_TRY(find_directory(file, &at, &count, error));
  for (; count > 0; count--) {
    XGR_TRY(check_record(file, at, ENTRY_SIZE, "PK\1\2", "directory", error));
    const size_t entry = (size_t)at;
    const size_t name_length = (size_t)xgr_bytes_uint(file, entry + ENTRY_NAME_LENGTH, 2);
    const size_t extra_length = (size_t)xgr_bytes_uint(file, entry + ENTRY_EXTRA_LENGTH, 2);
    XGR_TRY(xgr_container_check_range(file, at + ENTRY_SIZE, name_length + extra_length, "directory", error));
    const uint8_t* text = file.data + entry + ENTRY_SIZE;
    if (xgr_fb_string_is((xgr_fb_string){(const char*)text, name_length}, name)) {
      return locate(file, entry, (xgr_bytes){text + name_length, extra_length}, name, out_member, error);
    }
    at += ENTRY_SIZE + name_length + extra_length + xgr_bytes_uint(file, entry + ENTRY_COMMENT_LENGTH, 2);
  }
  return XGR_OK;
}
