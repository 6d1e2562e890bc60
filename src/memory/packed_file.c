#include "memory/packed_file.h"

#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "kernels/arrays/checksum.h"

enum { VERSION = 2 };
static const char MAGIC[8] = "XGRPACK";

typedef struct header {
  char magic[sizeof MAGIC];
  uint64_t version;
  xgr_digest build;
  uint64_t file_size;
  uint64_t entry_count;
  uint64_t entries_checksum;
  uint64_t checksum;
} header;

_Static_assert(sizeof(header) == 64 && sizeof(xgr_stored_weights) == 40, "these structs are the file's layout");

static bool read_header(const xgr_file* file, xgr_digest build, header* head) {
  return file->size >= sizeof *head && xgr_file_read(file, 0, sizeof *head, head) &&
         memcmp(head->magic, MAGIC, sizeof MAGIC) == 0 && head->version == VERSION &&
         head->checksum == xgr_checksum(head, offsetof(header, checksum)) && xgr_digests_equal(head->build, build) &&
         head->file_size == file->size && head->entry_count <= (file->size - sizeof *head) / sizeof(xgr_stored_weights);
}

static bool read_entries(const xgr_file* file, const header* head, xgr_stored_weights* entries) {
  const size_t size = (size_t)head->entry_count * sizeof *entries;
  bool ok = xgr_file_read(file, sizeof *head, size, entries) && head->entries_checksum == xgr_checksum(entries, size);
  for (size_t i = 0; ok && i < head->entry_count; i++) {
    ok = !xgr_digest_is_none(entries[i].key) && entries[i].offset % XGR_ALIGNMENT == 0 &&
         xgr_range_fits(entries[i].offset, entries[i].size, file->size - XGR_OVERREAD);
  }
  return ok;
}

xgr_status xgr_packed_file_open(const char* path, xgr_digest build, xgr_allocator allocator, xgr_packed_file* out_file,
                                xgr_error* error) {
  *out_file = (xgr_packed_file){0};
  header head;
  if (xgr_file_open(path, &out_file->file, NULL) == XGR_OK && read_header(&out_file->file, build, &head)) {
    out_file->entries = xgr_allocate(allocator, (size_t)head.entry_count, sizeof *out_file->entries);
    if (out_file->entries == NULL) {
      return xgr_out_of_memory(error);
    }
    out_file->count = read_entries(&out_file->file, &head, out_file->entries) ? (size_t)head.entry_count : 0;
  }
  if (out_file->count == 0) {
    xgr_packed_file_close(out_file, allocator);
  }
  return XGR_OK;
}

void xgr_packed_file_close(xgr_packed_file* file, xgr_allocator allocator) {
  xgr_file_close(&file->file);
  xgr_free(allocator, file->entries);
  *file = (xgr_packed_file){0};
}

bool xgr_stored_weights_match(const xgr_stored_weights* entry, const void* data) {
  return xgr_checksum(data, (size_t)entry->size) == entry->checksum;
}

/* An empty file, or one cut short within the magic, counts as ours. */
static xgr_status check_replaceable(const char* path, xgr_error* error) {
  xgr_file file = {0};
  if (xgr_file_exists(path)) {
    XGR_TRY(xgr_file_open(path, &file, error));
  }
  char start[sizeof MAGIC] = "";
  const size_t size = xgr_min_size(file.size, sizeof start);
  const bool is_ours = xgr_file_read(&file, 0, size, start) && memcmp(start, MAGIC, size) == 0;
  xgr_file_close(&file);
  return is_ours
             ? XGR_OK
             : xgr_fail(error, XGR_IO_ERROR, "%s is not one of xgr's packed-weights files, so it is left alone", path);
}

/* Fills in the entries after `head`, and the pieces of the file: the index, then each entry, each with its padding. */
static void lay_out(header* head, const xgr_packed_entry* entries, xgr_bytes* pieces) {
  static const uint8_t zeros[XGR_ALIGNMENT + XGR_OVERREAD];
  xgr_stored_weights* stored = (xgr_stored_weights*)(head + 1);
  for (size_t i = 0; i <= head->entry_count; i++) {
    const xgr_bytes bytes =
        i > 0 ? entries[i - 1].bytes
              : (xgr_bytes){(const uint8_t*)head, sizeof *head + (size_t)head->entry_count * sizeof *stored};
    if (i > 0) {
      stored[i - 1] =
          (xgr_stored_weights){entries[i - 1].key, head->file_size, bytes.size, xgr_checksum(bytes.data, bytes.size)};
    }
    const size_t padded = xgr_round_up(bytes.size + XGR_OVERREAD, XGR_ALIGNMENT);
    pieces[2 * i] = bytes;
    pieces[2 * i + 1] = (xgr_bytes){zeros, padded - bytes.size};
    head->file_size += padded;
  }
  head->entries_checksum = xgr_checksum(stored, (size_t)head->entry_count * sizeof *stored);
  head->checksum = xgr_checksum(head, offsetof(header, checksum));
}

xgr_status xgr_packed_file_write(const char* path, xgr_digest build, const xgr_packed_entry* entries, size_t count,
                                 xgr_allocator allocator, xgr_error* error) {
  XGR_TRY(check_replaceable(path, error));
  header* head = xgr_allocate(allocator, 1, sizeof *head + count * sizeof(xgr_stored_weights));
  xgr_bytes* pieces = xgr_allocate(allocator, 2 * (count + 1), sizeof *pieces);
  xgr_status status = XGR_OK;
  if (head != NULL && pieces != NULL) {
    *head = (header){.version = VERSION, .build = build, .entry_count = count};
    memcpy(head->magic, MAGIC, sizeof MAGIC);
    lay_out(head, entries, pieces);
    status = xgr_file_replace(path, pieces, 2 * (count + 1), error);
  } else {
    status = xgr_out_of_memory(error);
  }
  xgr_free(allocator, head);
  xgr_free(allocator, pieces);
  return status;
}
