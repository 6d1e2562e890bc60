#include "flatbuffer/pte/file.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/ptd/fields.h"
#include "flatbuffer/pte/fields.h"

_Static_assert(PTE_DataSegment_offset == (int)XGR_SEGMENT_OFFSET_FIELD &&
                   PTD_DataSegment_offset == (int)XGR_SEGMENT_OFFSET_FIELD &&
                   PTE_DataSegment_size == (int)XGR_SEGMENT_SIZE_FIELD &&
                   PTD_DataSegment_size == (int)XGR_SEGMENT_SIZE_FIELD,
               "one function reads the segments of both formats");
_Static_assert(PTE_NamedData_key == (int)PTD_NamedData_key &&
                   PTE_NamedData_segment_index == (int)PTD_NamedData_segment_index,
               "one function reads the named data of both formats");

/* Byte positions in a file that has an extended header. */
enum { HEADER_MAGIC = 8, HEADER_LENGTH = 12, TABLES_SIZE = 16, SEGMENT_BASE = 24, HEADER_END = 32 };

/* Of a BundledProgram, which is a program with cases to test it by. */
enum { BUNDLE_PROGRAM_FIELD = 2 };

static xgr_status unbundle(xgr_bytes* bytes, xgr_error* error) {
  if (!xgr_bytes_have_magic(*bytes, XGR_IDENTIFIER_OFFSET, XGR_BPTE_IDENTIFIER)) {
    return XGR_OK;
  }
  xgr_fb_reader reader;
  *bytes = xgr_fb_vector_bytes(xgr_fb_vector_field(xgr_fb_root(&reader, *bytes), BUNDLE_PROGRAM_FIELD, 1));
  XGR_TRY(xgr_fb_check(&reader, "the bundle", error));
  XGR_TRY_IN(xgr_container_check_identifier(*bytes, XGR_PTE_IDENTIFIER, ".pte", error), error, "the bundled program");
  return XGR_OK;
}

static xgr_status read_header(xgr_bytes bytes, xgr_bytes* out_tables, uint64_t* out_segment_base, xgr_error* error) {
  XGR_TRY(xgr_container_check_identifier(bytes, XGR_PTE_IDENTIFIER, ".pte", error));
  *out_tables = bytes;
  *out_segment_base = 0;
  if (!xgr_bytes_have_magic(bytes, HEADER_MAGIC, "eh00")) {
    return XGR_OK;
  }
  XGR_TRY(xgr_container_check_range(bytes, 0, HEADER_END, "header", error));
  const uint64_t length = xgr_bytes_uint(bytes, HEADER_LENGTH, sizeof(uint32_t));
  if (length < HEADER_END - HEADER_MAGIC) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the file is damaged: its header has %" PRIu64 " bytes, and needs %d",
                    length, HEADER_END - HEADER_MAGIC);
  }
  const uint64_t size = xgr_bytes_uint(bytes, TABLES_SIZE, sizeof size);
  XGR_TRY(xgr_container_check_range(bytes, 0, size, "tables", error));
  out_tables->size = (size_t)size;
  *out_segment_base = xgr_bytes_uint(bytes, SEGMENT_BASE, sizeof(uint64_t));
  return XGR_OK;
}

/* Every entry of these lists takes four bytes of the file, unless lists are shared, which no exporter does. Sharing
 * would let a small file ask for quadratic time and memory. */
static xgr_status check_list_sizes(const xgr_pte_file* file, xgr_error* error) {
  static const uint32_t lists[] = {PTE_ExecutionPlan_values, PTE_ExecutionPlan_inputs,    PTE_ExecutionPlan_outputs,
                                   PTE_ExecutionPlan_chains, PTE_ExecutionPlan_operators, PTE_ExecutionPlan_delegates};
  const uint64_t room = file->reader.bytes.size / XGR_FB_REFERENCE;
  uint64_t entries = 0;
  for (uint32_t m = 0; m < file->methods.count && entries <= room; m++) {
    const xgr_fb_table method = xgr_fb_table_at(file->methods, m);
    entries += xgr_fb_string_field(method, PTE_ExecutionPlan_name).size / XGR_FB_REFERENCE;
    for (size_t i = 0; i < XGR_COUNT_OF(lists); i++) {
      entries += xgr_fb_vector_field(method, lists[i], XGR_FB_REFERENCE).count;
    }
    const xgr_fb_vector chains = xgr_fb_vector_field(method, PTE_ExecutionPlan_chains, XGR_FB_REFERENCE);
    for (uint32_t c = 0; c < chains.count; c++) {
      entries += xgr_fb_vector_field(xgr_fb_table_at(chains, c), PTE_Chain_instructions, XGR_FB_REFERENCE).count;
    }
  }
  XGR_TRY(xgr_pte_check(file, error));
  if (entries > room) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the file is damaged: its methods list more than its %zu bytes can hold",
                    file->reader.bytes.size);
  }
  return XGR_OK;
}

xgr_status xgr_pte_open(xgr_pte_file* file, xgr_bytes bytes, xgr_error* error) {
  xgr_bytes tables;
  uint64_t base = 0;
  XGR_TRY(unbundle(&bytes, error));
  XGR_TRY(read_header(bytes, &tables, &base, error));
  file->root = xgr_fb_root(&file->reader, tables);
  file->segments = (xgr_segments){bytes, base, xgr_fb_vector_field(file->root, PTE_Program_segments, XGR_FB_REFERENCE)};
  file->methods = xgr_fb_vector_field(file->root, PTE_Program_execution_plan, XGR_FB_REFERENCE);
  file->named_data = xgr_fb_vector_field(file->root, PTE_Program_named_data, XGR_FB_REFERENCE);
  const uint32_t version = xgr_fb_u32(file->root, PTE_Program_version);
  XGR_TRY(xgr_pte_check(file, error));
  if (version != 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the program has version %" PRIu32 ", and xgr reads version 0", version);
  }
  if (file->methods.count == 0) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the program has no methods");
  }
  XGR_TRY(xgr_segments_check(&file->segments, error));
  return check_list_sizes(file, error);
}

xgr_fb_string xgr_pte_method_name(const xgr_pte_file* file, size_t method) {
  return xgr_fb_string_field(xgr_fb_table_at(file->methods, method), PTE_ExecutionPlan_name);
}

xgr_status xgr_pte_table_at(xgr_fb_vector vector, int64_t index, const char* what, xgr_fb_table* out_table,
                            xgr_error* error) {
  if (index < 0 || index >= vector.count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "there is no %s %" PRId64 "; the file lists %" PRIu32, what, index,
                    vector.count);
  }
  *out_table = xgr_fb_table_at(vector, (size_t)index);
  return xgr_fb_check(vector.reader, "the file", error);
}

/* Bytes inside the flatbuffer: the vector `field` of entry `index` of the root's `list`. */
static xgr_status inline_bytes(const xgr_pte_file* file, uint32_t list, uint32_t index, uint32_t field,
                               const char* what, xgr_bytes* out_bytes, xgr_error* error) {
  xgr_fb_table entry;
  XGR_TRY(xgr_pte_table_at(xgr_fb_vector_field(file->root, list, XGR_FB_REFERENCE), index, what, &entry, error));
  *out_bytes = xgr_fb_vector_bytes(xgr_fb_vector_field(entry, field, 1));
  return xgr_pte_check(file, error);
}

xgr_status xgr_pte_constant_bytes(const xgr_pte_file* file, bool is_mutable, uint32_t index, xgr_bytes* out_bytes,
                                  xgr_error* error) {
  const xgr_fb_table constants =
      is_mutable
          ? xgr_fb_table_at(xgr_fb_vector_field(file->root, PTE_Program_mutable_data_segments, XGR_FB_REFERENCE), 0)
          : xgr_fb_table_field(file->root, PTE_Program_constant_segment);
  const xgr_fb_vector offsets = xgr_fb_vector_field(constants, PTE_SubsegmentOffsets_offsets, sizeof(uint64_t));
  if (offsets.count == 0 && !is_mutable) {
    return inline_bytes(file, PTE_Program_constant_buffer, index, PTE_Buffer_storage, "constant", out_bytes, error);
  }
  if (index >= offsets.count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "there is no constant %" PRIu32 "; the file lists %" PRIu32, index,
                    offsets.count);
  }
  const uint64_t offset = xgr_fb_uint_at(offsets, index);
  xgr_bytes segment;
  XGR_TRY(
      xgr_segment_bytes(&file->segments, xgr_fb_u32(constants, PTE_SubsegmentOffsets_segment_index), &segment, error));
  if (offset > segment.size) {
    return xgr_fail(error, XGR_INVALID_MODEL, "constant %" PRIu32 " starts at byte %" PRIu64 " of a segment of %zu",
                    index, offset, segment.size);
  }
  *out_bytes = (xgr_bytes){segment.data + offset, segment.size - (size_t)offset};
  return XGR_OK;
}

xgr_status xgr_pte_payload_bytes(const xgr_pte_file* file, xgr_fb_table delegate, xgr_bytes* out_bytes,
                                 xgr_error* error) {
  const xgr_fb_table reference = xgr_fb_table_field(delegate, PTE_BackendDelegate_processed);
  const uint8_t location = xgr_fb_u8(reference, PTE_BackendDelegateDataReference_location);
  const uint32_t index = xgr_fb_u32(reference, PTE_BackendDelegateDataReference_index);
  XGR_TRY(xgr_pte_check(file, error));
  if (!reference.present) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the delegate has no payload");
  }
  if (location == PTE_DataLocation_SEGMENT) {
    return xgr_segment_bytes(&file->segments, index, out_bytes, error);
  }
  if (location != PTE_DataLocation_INLINE) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the delegate's payload has the unknown location %u", location);
  }
  return inline_bytes(file, PTE_Program_backend_delegate_data, index, PTE_BackendDelegateInlineData_data,
                      "inline payload", out_bytes, error);
}
