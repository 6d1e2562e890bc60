#include "memory/packed_file.h"

#include <string.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/system.h"

enum { VERSION = 1 };
static const char MAGIC[8] = "XGRPACK";

typedef struct header {
  char magic[sizeof MAGIC];
  uint64_t version;
  xgr_digest build;
  uint64_t file_size;
  uint64_t entry_count;
  xgr_digest checksum;
} header;

typedef struct stored_entry {
  xgr_digest key;
  uint64_t offset;
  uint64_t size;
} stored_entry;

_Static_assert(sizeof(header) == 64 && sizeof(stored_entry) == 32, "these structs are the file's layout");

static const stored_entry* entries_of(const header* head) { return (const stored_entry*)(head + 1); }

static xgr_digest checksum_of(const header* head) {
  xgr_digest checksum = {0};
  xgr_digest_add(&checksum, head, offsetof(header, checksum));
  xgr_digest_add(&checksum, entries_of(head), (size_t)head->entry_count * sizeof(stored_entry));
  return checksum;
}

size_t xgr_packed_file_count(xgr_bytes file, xgr_digest build) {
  const header* head = (const header*)file.data;
  if (file.size < sizeof *head || memcmp(head->magic, MAGIC, sizeof MAGIC) != 0 || head->version != VERSION ||
      !xgr_digests_equal(head->build, build) || head->file_size != file.size ||
      head->entry_count > (file.size - sizeof *head) / sizeof(stored_entry) ||
      !xgr_digests_equal(head->checksum, checksum_of(head))) {
    return 0;
  }
  for (size_t i = 0; i < head->entry_count; i++) {
    const stored_entry* entry = &entries_of(head)[i];
    if (xgr_digest_is_none(entry->key) || entry->offset % XGR_ALIGNMENT != 0 ||
        !xgr_range_fits(entry->offset, entry->size, file.size - XGR_OVERREAD)) {
      return 0;
    }
  }
  return (size_t)head->entry_count;
}

xgr_packed_entry xgr_packed_file_entry(xgr_bytes file, size_t index) {
  const stored_entry* entry = &entries_of((const header*)file.data)[index];
  return (xgr_packed_entry){entry->key, {file.data + entry->offset, (size_t)entry->size}};
}

/* An empty file, or one cut short within the magic, counts as ours. */
static xgr_status check_replaceable(const char* path, xgr_error* error) {
  xgr_bytes file = {0};
  if (xgr_file_exists(path)) {
    XGR_TRY(xgr_file_map(path, &file, error));
  }
  const bool is_ours = file.size == 0 || memcmp(file.data, MAGIC, xgr_min_size(file.size, sizeof MAGIC)) == 0;
  xgr_file_unmap(file);
  return is_ours
             ? XGR_OK
             : xgr_fail(error, XGR_IO_ERROR, "%s is not one of xgr's packed-weights files, so it is left alone", path);
}

/* Fills in the entries after `head`, and the pieces of the file: the index, then each entry, each with its padding. */
static void lay_out(header* head, const xgr_packed_entry* entries, xgr_bytes* pieces) {
  static const uint8_t zeros[XGR_ALIGNMENT + XGR_OVERREAD];
  stored_entry* stored = (stored_entry*)(head + 1);
  for (size_t i = 0; i <= head->entry_count; i++) {
    const xgr_bytes bytes =
        i > 0 ? entries[i - 1].bytes
              : (xgr_bytes){(const uint8_t*)head, sizeof *head + (size_t)head->entry_count * sizeof *stored};
    if (i > 0) {
      stored[i - 1] = (stored_entry){entries[i - 1].key, head->file_size, bytes.size};
    }
    const size_t padded = xgr_round_up(bytes.size + XGR_OVERREAD, XGR_ALIGNMENT);
    pieces[2 * i] = bytes;
    pieces[2 * i + 1] = (xgr_bytes){zeros, padded - bytes.size};
    head->file_size += padded;
  }
  head->checksum = checksum_of(head);
}

xgr_status xgr_packed_file_write(const char* path, xgr_digest build, const xgr_packed_entry* entries, size_t count,
                                 xgr_allocator allocator, xgr_error* error) {
  XGR_TRY(check_replaceable(path, error));
  header* head = xgr_allocate(allocator, sizeof *head / sizeof(stored_entry) + count, sizeof(stored_entry));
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
