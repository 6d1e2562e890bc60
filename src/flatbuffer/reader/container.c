#include "flatbuffer/reader/container.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"

enum { SMALLEST_FILE = 8 };

/* Files that get mistaken for a model. */
static const struct {
  size_t offset;
  const char* signature;
  const char* description;
} lookalikes[] = {
    {XGR_IDENTIFIER_OFFSET, XGR_PTE_IDENTIFIER, "a .pte program"},
    {XGR_IDENTIFIER_OFFSET, XGR_PTD_IDENTIFIER, "a .ptd data file, which goes beside its program"},
    {XGR_IDENTIFIER_OFFSET, "ET", "a program in a version of the format other than " XGR_PTE_IDENTIFIER},
    {XGR_IDENTIFIER_OFFSET, XGR_BPTE_IDENTIFIER, "a bundled program"},
    {XGR_IDENTIFIER_OFFSET, "BP", "a bundled program in a version of the format other than " XGR_BPTE_IDENTIFIER},
    {XGR_IDENTIFIER_OFFSET, "NPTG", "the graph of a .ptn file, without the archive around it"},
    {0, "PK\3\4", "a zip archive, as torch.save and torch.export.save write; export the model with ExecuTorch"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file that it stands for"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "GGUF", "a GGUF model"},
    {0, "<", "a web page; its download may have failed"},
};

static const char* describe(xgr_bytes file) {
  for (size_t i = 0; i < XGR_COUNT_OF(lookalikes); i++) {
    const size_t size = strlen(lookalikes[i].signature);
    if (xgr_range_fits(lookalikes[i].offset, size, file.size) &&
        memcmp(file.data + lookalikes[i].offset, lookalikes[i].signature, size) == 0) {
      return lookalikes[i].description;
    }
  }
  return NULL;
}

xgr_status xgr_container_check_identifier(xgr_bytes file, const char* identifier, const char* extension,
                                          xgr_error* error) {
  if (xgr_bytes_have_magic(file, XGR_IDENTIFIER_OFFSET, identifier)) {
    return XGR_OK;
  }
  if (file.size == 0) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the file is empty");
  }
  if (file.size < SMALLEST_FILE) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the file is cut short, or is not a %s file: it has only %zu bytes",
                    extension, file.size);
  }
  const char* description = describe(file);
  if (description != NULL) {
    return xgr_fail(error, XGR_INVALID_MODEL, "not a %s file: it looks like %s", extension, description);
  }
  return xgr_fail(error, XGR_INVALID_MODEL, "not a %s file: it lacks the identifier %s at byte %d", extension,
                  identifier, XGR_IDENTIFIER_OFFSET);
}

xgr_status xgr_container_check_range(xgr_bytes file, uint64_t offset, uint64_t size, const char* what,
                                     xgr_error* error) {
  if (!xgr_range_fits(offset, size, file.size)) {
    return xgr_fail(error, XGR_INVALID_MODEL,
                    "the file is cut short: it has %zu bytes, but should hold %" PRIu64
                    " bytes of %s from byte %" PRIu64,
                    file.size, size, what, offset);
  }
  return XGR_OK;
}

xgr_status xgr_segment_bytes(const xgr_segments* segments, uint64_t index, xgr_bytes* out_bytes, xgr_error* error) {
  if (index >= segments->list.count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "there is no segment %" PRIu64 "; the file has %" PRIu32, index,
                    segments->list.count);
  }
  const xgr_fb_table segment = xgr_fb_table_at(segments->list, (size_t)index);
  const uint64_t offset = xgr_fb_u64(segment, XGR_SEGMENT_OFFSET_FIELD);
  const uint64_t size = xgr_fb_u64(segment, XGR_SEGMENT_SIZE_FIELD);
  XGR_TRY(xgr_fb_check(segments->list.reader, "the file", error));
  if (size == 0) {
    *out_bytes = (xgr_bytes){segments->file.data, 0};
    return XGR_OK;
  }
  if (segments->base == 0 || offset > UINT64_MAX - segments->base) {
    return xgr_fail(error, XGR_INVALID_MODEL, "segment %" PRIu64 " lies outside the file's segment data", index);
  }
  XGR_TRY(xgr_container_check_range(segments->file, segments->base + offset, size, "data", error));
  *out_bytes = (xgr_bytes){segments->file.data + segments->base + offset, (size_t)size};
  return XGR_OK;
}

xgr_status xgr_segments_check(const xgr_segments* segments, xgr_error* error) {
  for (uint32_t i = 0; i < segments->list.count; i++) {
    xgr_bytes bytes;
    XGR_TRY(xgr_segment_bytes(segments, i, &bytes, error));
  }
  return XGR_OK;
}
