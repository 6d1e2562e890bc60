#include "flatbuffer/native/file.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/native/fields.h"

xgr_status xgr_native_open(xgr_native_file* file, xgr_bytes bytes, xgr_error* error) {
  if (!xgr_is_native_payload(bytes)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the graph lacks the identifier " XGR_NATIVE_IDENTIFIER " at byte %d",
                    XGR_IDENTIFIER_OFFSET);
  }
  const xgr_fb_table root = xgr_fb_root(&file->reader, bytes);
  const xgr_fb_string version = xgr_fb_string_field(root, NPTG_Program_version);
  file->methods = xgr_fb_vector_field(root, NPTG_Program_methods, XGR_FB_REFERENCE);
  XGR_TRY(xgr_fb_check(&file->reader, "the graph", error));
  if (!xgr_fb_string_is(version, "1.0")) {
    return xgr_fail(error, XGR_UNSUPPORTED, "the graph has version '%.*s', and xgr reads version 1.0",
                    XGR_FB_TEXT(version));
  }
  if (file->methods.count > XGR_NATIVE_MOST_METHODS) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the graph has %" PRIu32 " methods, and the limit is %d",
                    file->methods.count, XGR_NATIVE_MOST_METHODS);
  }
  return file->methods.count > 0 ? XGR_OK : xgr_fail(error, XGR_INVALID_MODEL, "the graph has no method");
}

xgr_fb_string xgr_native_method_name(const xgr_native_file* file, size_t method) {
  return xgr_fb_string_field(xgr_fb_table_at(file->methods, method), NPTG_Method_name);
}

xgr_digest xgr_native_digest(xgr_fb_string name) {
  xgr_digest digest = {0};
  xgr_digest_add_int(&digest, (int64_t)name.size);
  xgr_digest_add(&digest, name.text, xgr_min_size(name.size, XGR_NATIVE_LONGEST_NAME));
  return digest;
}

static bool note_buffer(xgr_table* changed, xgr_fb_table buffer, uint32_t name_field) {
  return xgr_table_put(changed, xgr_native_digest(xgr_fb_string_field(buffer, name_field)), 0);
}

xgr_status xgr_native_note_changed_buffers(const xgr_native_file* file, xgr_table* changed, xgr_error* error) {
  bool ok = true;
  for (uint32_t m = 0; m < file->methods.count; m++) {
    const xgr_fb_table method = xgr_fb_table_at(file->methods, m);
    const xgr_fb_vector constants = xgr_fb_vector_field(method, NPTG_Method_constants, XGR_FB_REFERENCE);
    const xgr_fb_vector buffers = xgr_fb_vector_field(method, NPTG_Method_mutable_buffers, XGR_FB_REFERENCE);
    for (uint32_t i = 0; ok && i < constants.count; i++) {
      const xgr_fb_table constant = xgr_fb_table_at(constants, i);
      ok = xgr_fb_u8(constant, NPTG_NamedTensorRef_mutated) == 0 ||
           note_buffer(changed, constant, NPTG_NamedTensorRef_data_key);
    }
    for (uint32_t i = 0; ok && i < buffers.count; i++) {
      ok = note_buffer(changed, xgr_fb_table_at(buffers, i), NPTG_MutableBufferSpec_fqn);
    }
  }
  return ok ? xgr_fb_check(&file->reader, "the graph", error) : xgr_out_of_memory(error);
}
