#include "flatbuffer/ptd/data.h"

#include <inttypes.h>
#include <string.h>

#include "flatbuffer/ptd/fields.h"

/* Byte positions in a .ptd file. */
enum { HEADER_MAGIC = 8, HEADER_LENGTH = 12, TABLES_OFFSET = 16, TABLES_SIZE = 24, SEGMENT_BASE = 32, HEADER_END = 48 };

/* Release 0.6 wrote other tables under the same identifier. Only its root has this field. */
enum { RELEASE_0_6_SEGMENTS = 3 };

/* Real keys are names of parameters or hashes. Many entries can share one string, so a longer one could cost time out
 * of all proportion to the file. */
enum { LONGEST_KEY = 4096 };

xgr_data_map xgr_data_map_make(xgr_allocator allocator) {
  return (xgr_data_map){.readers.allocator = allocator, .index.allocator = allocator};
}

void xgr_data_map_free(xgr_data_map* map) {
  xgr_free(map->readers.allocator, map->blobs.items);
  xgr_table_free(&map->index);
  xgr_region_free(&map->readers);
}

static xgr_digest digest_of(xgr_fb_string key) {
  xgr_digest digest = {0};
  xgr_digest_add_int(&digest, (int64_t)key.size);
  xgr_digest_add(&digest, key.text, key.size);
  return digest;
}

xgr_status xgr_data_map_add(xgr_data_map* map, const xgr_blob* blob, xgr_error* error) {
  if (blob->key.size > LONGEST_KEY) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "its key has %zu bytes, and the limit is %d", blob->key.size,
                    LONGEST_KEY);
  }
  const xgr_digest digest = digest_of(blob->key);
  size_t earlier = 0;
  if (xgr_table_find(&map->index, digest, &earlier)) {
    return XGR_OK;
  }
  if (!XGR_VECTOR_PUSH(map->readers.allocator, &map->blobs, *blob) ||
      !xgr_table_put(&map->index, digest, map->blobs.count - 1)) {
    return xgr_out_of_memory(error);
  }
  return XGR_OK;
}

static xgr_status add_entry(xgr_data_map* map, const xgr_segments* segments, xgr_fb_table entry, xgr_error* error) {
  xgr_blob blob = {.key = xgr_fb_string_field(entry, PTD_NamedData_key),
                   .file = segments->file,
                   .layout = xgr_fb_table_field(entry, PTD_NamedData_tensor_layout)};
  const uint32_t segment = xgr_fb_u32(entry, PTD_NamedData_segment_index);
  XGR_TRY(xgr_fb_check(entry.reader, "the file", error));
  XGR_TRY(xgr_segment_bytes(segments, segment, &blob.bytes, error));
  return xgr_data_map_add(map, &blob, error);
}

xgr_status xgr_data_map_add_list(xgr_data_map* map, const xgr_segments* segments, xgr_fb_vector list,
                                 xgr_error* error) {
  for (uint32_t i = 0; i < list.count; i++) {
    XGR_TRY_IN(add_entry(map, segments, xgr_fb_table_at(list, i), error), error, "named data %" PRIu32, i);
  }
  return XGR_OK;
}

static xgr_status read_header(xgr_bytes file, xgr_bytes* out_tables, xgr_error* error) {
  XGR_TRY(xgr_container_check_identifier(file, XGR_PTD_IDENTIFIER, ".ptd", error));
  XGR_TRY(xgr_container_check_range(file, 0, HEADER_END, "header", error));
  if (!xgr_bytes_have_magic(file, HEADER_MAGIC, "FH01") ||
      xgr_bytes_uint(file, HEADER_LENGTH, sizeof(uint32_t)) < HEADER_END - HEADER_MAGIC) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the file is damaged: it lacks a whole FH01 header");
  }
  const uint64_t offset = xgr_bytes_uint(file, TABLES_OFFSET, sizeof offset);
  const uint64_t size = xgr_bytes_uint(file, TABLES_SIZE, sizeof size);
  XGR_TRY(xgr_container_check_range(file, offset, size, "tables", error));
  *out_tables = (xgr_bytes){file.data, (size_t)(offset + size)};
  return XGR_OK;
}

xgr_status xgr_data_map_add_ptd(xgr_data_map* map, xgr_bytes file, xgr_error* error) {
  xgr_bytes tables;
  XGR_TRY(read_header(file, &tables, error));
  xgr_fb_reader* reader = xgr_region_allocate(&map->readers, 1, sizeof *reader);
  if (reader == NULL) {
    return xgr_out_of_memory(error);
  }
  const xgr_fb_table root = xgr_fb_root(reader, tables);
  if (xgr_fb_has(root, RELEASE_0_6_SEGMENTS)) {
    return xgr_fail(error, XGR_UNSUPPORTED,
                    "this .ptd file has the tables of ExecuTorch 0.6; export it again with 0.7 or later");
  }
  const uint32_t version = xgr_fb_u32(root, PTD_FlatTensor_version);
  const xgr_segments segments = {.file = file,
                                 .base = xgr_bytes_uint(file, SEGMENT_BASE, sizeof(uint64_t)),
                                 .list = xgr_fb_vector_field(root, PTD_FlatTensor_segments, XGR_FB_REFERENCE)};
  const xgr_fb_vector list = xgr_fb_vector_field(root, PTD_FlatTensor_named_data, XGR_FB_REFERENCE);
  XGR_TRY(xgr_fb_check(reader, "the file", error));
  if (version != 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the .ptd file has version %" PRIu32 ", and xgr reads version 0", version);
  }
  XGR_TRY(xgr_segments_check(&segments, error));
  map->ptd_count++;
  return xgr_data_map_add_list(map, &segments, list, error);
}

xgr_status xgr_data_map_find(const xgr_data_map* map, xgr_fb_string key, const xgr_blob** out_blob, xgr_error* error) {
  size_t index = 0;
  if (key.size <= LONGEST_KEY && xgr_table_find(&map->index, digest_of(key), &index)) {
    const xgr_blob* blob = &map->blobs.items[index];
    if (blob->key.size == key.size && memcmp(blob->key.text, key.text, key.size) == 0) {
      *out_blob = blob;
      return XGR_OK;
    }
  }
  return xgr_fail(error, XGR_NOT_FOUND, "the data named '%.*s' is not in the program, %s", XGR_FB_TEXT(key),
                  map->ptd_count == 0 ? "and no .ptd file was supplied" : "nor in any .ptd file that was supplied");
}

static xgr_status find_bytes(void* context, xgr_fb_string key, xgr_bytes* out_bytes, xgr_error* error) {
  const xgr_blob* blob = NULL;
  XGR_TRY(xgr_data_map_find(context, key, &blob, error));
  *out_bytes = blob->bytes;
  return XGR_OK;
}

xgr_named_data xgr_data_map_for_delegates(xgr_data_map* map) { return (xgr_named_data){map, find_bytes}; }
